import pytest

from slickscope.core.errors import UsageError
from slickscope.photo.settings import TrainSettings


@pytest.mark.parametrize(
    ("arguments", "parameter"),
    [
        ({"network": "yolo11m-seg"}, "network"),
        ({"weights": "a.pt"}, "weights"),
        ({"steps": 10, "minutes": 1}, "steps"),
    ],
)
def test_train_settings_reject_contradictions(arguments, parameter):
    with pytest.raises(UsageError) as raised:
        TrainSettings(**arguments)
    assert raised.value.parameter == parameter


def test_step_count_removes_default_time_limit():
    assert TrainSettings().minutes == 10
    assert TrainSettings(steps=10).minutes is None


def test_serialized_weights_have_no_directory(tmp_path):
    settings = TrainSettings(network="dinov2-small", weights=tmp_path / "a.safetensors")
    assert settings.serialize()["weights"] == "a.safetensors"
