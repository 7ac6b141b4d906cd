import json
from dataclasses import replace

import pytest
from photo_builders import make_color_detector, make_sea_image, make_spill_image

from slickscope import photo
from slickscope.photo.training.trainers import TrainingResult


class PartialColorTrainer:
    """Returns a color detector that misses a random fraction of the rows, without training."""

    def fit_detector(self, _data, _weights, rng, budget, _progress):
        detector = make_color_detector()
        missed_fraction = rng.uniform(0.3, 0.6)

        def predict_scores(pixels):
            scores = detector.network(pixels)
            scores[:, : int(missed_fraction * len(pixels))] = 0
            return scores

        return TrainingResult(replace(detector, network=predict_scores), [], [0.0], budget, bytes)


@pytest.fixture
def small_encoder(monkeypatch):
    """Replace DINOv2 with a narrow, untrained ViT, for tests that do not measure accuracy."""
    timm = pytest.importorskip("timm")

    def create_small_vit(_model_names, _weights_path, image_shape):
        name = "vit_small_patch14_dinov2"
        return name, timm.create_model(name, img_size=image_shape, embed_dim=16, num_heads=1)

    monkeypatch.setattr(
        "slickscope.segmentation.networks.probe.load_pretrained_model", create_small_vit
    )


@pytest.mark.usefixtures("small_encoder")
def test_every_arm_trains_with_same_budget(simulated, spills, tmp_path):
    comparison = photo.compare(
        spills[:2],
        test=simulated / "test",
        backgrounds=[make_sea_image(1), make_sea_image(2)],
        seeds=1,
        images=20,
        steps=3,
    )

    assert list(comparison.runs) == ["real", "real and seas", "paper", "default"]
    assert {len(run.losses) for runs in comparison.runs.values() for run in runs} == {3}
    comparison.write(tmp_path)
    scores = json.loads((tmp_path / "comparison.json").read_text())
    assert (scores["data"], scores["images"], scores["steps"]) == ("simulated", 20, 3)


def test_intervals_resample_seeds(monkeypatch, spills):
    monkeypatch.setattr(
        "slickscope.photo.evaluation.comparison.create_trainer",
        lambda *_arguments, **_options: PartialColorTrainer(),
    )

    comparison = photo.compare(
        spills[:2], test=[make_spill_image(9)], backgrounds=[make_sea_image(1)], seeds=2
    )

    arms = comparison.scores["arms"]
    assert arms["real and seas"]["intervals"]["iou_gain"] == [0, 0]
    for arm in arms.values():
        low_iou, high_iou = sorted(scores["iou"] for scores in arm["seeds"])
        assert low_iou < arm["iou"] < high_iou
        # With one test photo, only the choice of seeds varies between the resamples.
        assert arm["intervals"]["iou"] == pytest.approx([low_iou, high_iou], abs=0.001)
