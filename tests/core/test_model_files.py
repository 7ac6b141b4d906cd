import json
import zipfile

import pytest

from slickscope.core.errors import InputError, OutputError, UsageError
from slickscope.core.model_files import Model, load_model, resolve_model

MODEL = Model(
    sensor="radar",
    method="default",
    preprocessing={"map": "grey-1"},
    parameters={"threshold": 0.4},
    training_data=[{"kind": "simulated"}],
    scores={},
    members={"network.onnx": b"graph"},
)


def write_archive(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def test_save_and_load_round_trip(tmp_path):
    MODEL.save(tmp_path / "model")
    MODEL.save(tmp_path / "model", overwrite=True)
    loaded = load_model(tmp_path / "model", "radar")
    assert loaded.get_card() == MODEL.get_card()
    assert loaded.members == MODEL.members
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.parametrize(
    ("card_changes", "extra_members", "expected_message"),
    [
        ({"format": 2}, {}, "Upgrade"),
        ({"sensor": "photo"}, {}, "for photo, not radar"),
        ({"method": "other"}, {}, "method"),
        ({"parameters": 3}, {}, "parameters"),
        ({}, {"weights.pkl": b""}, "weights.pkl"),
    ],
)
def test_load_rejects_invalid_model(tmp_path, card_changes, extra_members, expected_message):
    card = json.dumps(MODEL.get_card() | card_changes)
    write_archive(tmp_path / "m.zip", {"card.json": card, **extra_members})
    with pytest.raises(InputError, match=rf"m\.zip: .*{expected_message}"):
        load_model(tmp_path / "m.zip", "radar")


@pytest.mark.parametrize(
    ("name", "old", "new"), [("card.json", b"0.4", b"0.5"), ("network.onnx", b"graph", b"tuned")]
)
def test_overwrite_rejects_edited_model(tmp_path, name, old, new):
    MODEL.save(tmp_path / "m.zip")
    with zipfile.ZipFile(tmp_path / "m.zip") as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    write_archive(tmp_path / "m.zip", members | {name: members[name].replace(old, new)})
    with pytest.raises(OutputError, match="modified"):
        MODEL.save(tmp_path / "m.zip", overwrite=True)


def test_overwrite_rejects_foreign_archive_with_a_card(tmp_path):
    write_archive(tmp_path / "foreign.zip", {"card.json": json.dumps({"format": 1})})
    with pytest.raises(OutputError, match="manifest"):
        MODEL.save(tmp_path / "foreign.zip", overwrite=True)


def test_unrelated_file_is_neither_loaded_nor_replaced(tmp_path):
    (tmp_path / "thesis.zip").write_text("user data")
    with pytest.raises(InputError, match="not a Slickscope model"):
        load_model(tmp_path / "thesis.zip", "radar")
    with pytest.raises(OutputError):
        MODEL.save(tmp_path / "thesis.zip", overwrite=True)
    assert (tmp_path / "thesis.zip").read_text() == "user data"


def test_resolve_model_defaults_to_the_bundled_model(tmp_path):
    MODEL.save(tmp_path / "bundled.zip")
    assert resolve_model(None, "radar", bundled_path=tmp_path / "bundled.zip").name == "bundled.zip"


@pytest.mark.parametrize(
    ("model", "method", "parameter"),
    [(None, None, "model"), (3, None, "model"), (MODEL, "paper", "method")],
)
def test_resolve_model_rejects_invalid_arguments(model, method, parameter):
    with pytest.raises(UsageError) as error:
        resolve_model(model, "radar", method=method)
    assert error.value.parameter == parameter


def test_resolve_model_rejects_loaded_model_of_another_sensor():
    with pytest.raises(InputError, match="not photo"):
        resolve_model(MODEL, "photo")
