import os

import pytest
from photo_builders import write_dataset

from slickscope.core.errors import InputError
from slickscope.photo.settings import NetworkSettings
from slickscope.photo.training.trainers import create_trainer

torch = pytest.importorskip("torch")


class DirectoryCreatingPickle:
    """Creates the directory `path` if it is unpickled without restrictions."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize(
    ("method", "network"), [("default", "dinov2-small"), ("paper", "yolo11n-seg")]
)
def test_pickled_weights_are_not_executed(tmp_path, run_cli, spills, method, network):
    marker_path = tmp_path / "executed"
    weights_path = tmp_path / "untrusted.pt"
    torch.save({"model": DirectoryCreatingPickle(marker_path)}, weights_path)
    dataset = write_dataset(tmp_path / "dataset", spills[:3])
    options = ("--method", method, "--network", network, "--weights", weights_path, "--steps", 1)

    status, _, err = run_cli("photo", "train", dataset, *options, "-o", tmp_path / "model.zip")

    assert status == 1
    assert "untrusted.pt" in err
    assert not marker_path.exists()


def test_yolo_download_is_logged_once_and_cached(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    settings = NetworkSettings(method="paper", pretrained=True)

    cached_path = create_trainer(settings, "cpu").weights_path
    assert cached_path.is_relative_to(tmp_path)
    cached_path.parent.mkdir(parents=True)
    cached_path.touch()

    assert create_trainer(settings, "cpu").weights_path == cached_path
    (message,) = caplog.messages
    assert "Downloading yolo11n-seg.pt" in message


def test_yolo_rejects_apostrophe_in_weights_path(tmp_path):
    path = tmp_path / "user's.pt"
    path.touch()
    settings = NetworkSettings(method="paper", network="yolo11n-seg", weights=path)
    with pytest.raises(InputError, match="apostrophe"):
        create_trainer(settings, "cpu")
