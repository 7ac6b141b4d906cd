import json

import numpy as np
import pytest
from label_builders import write_file
from photo_builders import (
    make_color_model,
    make_sea_image,
    make_spill_image,
    save_image,
    write_dataset,
)


@pytest.fixture
def model_option(tmp_path):
    path = tmp_path / "model.zip"
    make_color_model().save(path)
    return "--model", path


def test_detect_continues_after_invalid_input(run_cli, tmp_path, model_option):
    save_image(tmp_path / "in/a/x.png", make_spill_image()[0])
    save_image(tmp_path / "in/b/x.png", make_sea_image())
    (tmp_path / "in/bad.jpg").touch()
    (tmp_path / "in/LICENSE").touch()

    status, out, err = run_cli(
        "photo", "detect", tmp_path / "in", *model_option, "-o", tmp_path / "out"
    )

    assert status == 1
    assert err.count("error:") == 1
    assert "bad.jpg: " in err
    assert "a_x: oil: 1 slick" in out
    result = json.loads((tmp_path / "out/b_x/result.json").read_text())
    assert (result["sensor"], result["verdict"], result["oil_area_m2"]) == ("photo", "clear", None)


def test_evaluate_prints_and_writes_scores(run_cli, tmp_path, model_option):
    dataset = write_dataset(
        tmp_path / "dataset", [make_spill_image(), (make_sea_image(), np.zeros((240, 320), bool))]
    )

    status, out, _ = run_cli("photo", "evaluate", dataset, *model_option, "-o", tmp_path / "scores")

    assert status == 0
    assert "2 photos, 1 of them oil-free, with 0 false alarms" in out
    evaluation = json.loads((tmp_path / "scores/evaluation.json").read_text())
    assert evaluation["iou"] > 0.95
    assert [case["name"] for case in evaluation["cases"]] == ["images/0.png", "images/1.png"]


def test_outline_result_is_input_of_synthesize_and_audit(run_cli, tmp_path):
    path = save_image(tmp_path / "spill.jpg", make_spill_image()[0])
    points = ("--point", "185,135", "--point", "80,105")
    assert run_cli("photo", "outline", path, *points, "-o", tmp_path / "outlines")[0] == 0

    options = ("--count", 5, "--size", "96x64", "-o", tmp_path / "dataset")
    command = ("photo", "synthesize", tmp_path / "outlines", *options)
    status, out, err = run_cli(*command, "--json")
    assert status == 0
    assert json.loads(out)["images"] == {"train": 5}
    assert "warning: there is no val or test split" in err
    assert run_cli(*command)[0] == 1
    assert run_cli(*command, "--overwrite", "--blur", "30")[0] == 2

    assert "train: 5 photos" in run_cli("photo", "audit", tmp_path / "dataset")[1]


def test_outline_names_option_in_error(run_cli, tmp_path):
    path = save_image(tmp_path / "spill.jpg", make_spill_image()[0])
    status, _, err = run_cli("photo", "outline", path, "--point", "400,10", "-o", tmp_path / "out")
    assert status != 0
    assert "--point: " in err


def test_synthesize_rejects_bounding_box_labels(run_cli, tmp_path):
    save_image(tmp_path / "dataset/images/a.png", make_sea_image())
    write_file(tmp_path / "dataset/labels/a.txt", "0 .5 .5 .2 .2")

    status, _, err = run_cli("photo", "synthesize", tmp_path / "dataset", "-o", tmp_path / "out")

    assert status == 1
    assert "a.txt: line 1" in err
    assert "box" in err.partition("a.txt")[2]
    assert not (tmp_path / "out").exists()
