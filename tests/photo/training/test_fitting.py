import json

import pytest
from photo_builders import make_sea_image

from slickscope import photo
from slickscope.core.model_files import load_model


def test_default_method_learns_simulated_classes(simulated, tmp_path):
    with pytest.warns(UserWarning, match="after 32 steps"):
        trained = photo.train(simulated / "train", backgrounds=simulated / "train/seas", steps=32)
    trained.save(tmp_path / "model.zip")

    model = load_model(tmp_path / "model.zip", "photo")
    assert model.parameters["classes"] == ["sheen", "rainbow", "true colour"]
    assert model.scores["data"] == "simulated"
    assert (model.scores["steps"], model.scores["images"]) == (32, 64)
    assert model.scores["minutes"] is None
    assert model.scores["validation"]["frames"] == 12
    assert simulated.name not in json.dumps(model.get_card())

    scores = photo.evaluate(simulated / "test", model=model).scores
    assert scores["iou"] > 0.65
    assert scores["class_iou"]["true colour"] > 0.4
    assert scores["false_alarms"] == 0


def test_paper_method_trains_usable_yolo(simulated):
    warnings = []
    model = photo.train(
        simulated / "train",
        backgrounds=simulated / "train/seas",
        method="paper",
        network="yolov8n-seg",
        image_px=64,
        steps=2,
        warn=warnings.append,
    )

    initialization_warning, step_count_warning = warnings
    assert "from scratch" in initialization_warning
    assert "`steps`" in step_count_warning
    assert (model.method, model.parameters["network"]) == ("paper", "yolov8n-seg")
    assert model.scores["steps"] == 2
    assert photo.detect(make_sea_image(size=(200, 130)), model=model).mask.shape == (130, 200)
