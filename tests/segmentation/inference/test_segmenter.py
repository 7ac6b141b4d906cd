from importlib.resources import files

import numpy as np
import pytest

from slickscope.core.errors import UsageError
from slickscope.core.model_files import load_model
from slickscope.segmentation.datasets.simulated_shapes import draw_slick
from slickscope.segmentation.inference.segmenter import Segmenter


@pytest.fixture(scope="module")
def sar_model():
    return load_model(files("slickscope") / "radar/weights/map.zip", "radar")


def test_tiled_and_untiled_masks_agree(rng, sar_model):
    slick_mask = draw_slick(rng, 700, (256, 256), 60) | draw_slick(rng, 700, (512, 512), 60)
    speckle = rng.gamma(4, 1 / 4, slick_mask.shape)
    amplitude = 128 * np.sqrt(np.where(slick_mask, 0.2, 1) * speckle)
    image = amplitude.clip(0, 255).astype(np.uint8)[:, :650]

    segmenter = Segmenter.from_model(sar_model)
    untiled_mask = segmenter.predict_scores(image, tile_px=1024) > 127
    tiled_mask = segmenter.predict_scores(image, tile_px=256) > 127
    assert untiled_mask.mean() > 0.02
    assert (untiled_mask != tiled_mask).mean() < 0.002


def test_get_parameters_returns_stored_keys(sar_model):
    assert Segmenter.from_model(sar_model).get_parameters() == sar_model.parameters


def test_predict_scores_rejects_unavailable_device(monkeypatch, sar_model):
    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: ["CPUExecutionProvider"])
    segmenter = Segmenter.from_model(sar_model, "cuda:7")
    with pytest.raises(UsageError) as raised:
        segmenter.predict_scores(np.zeros((32, 32), np.uint8))
    assert raised.value.parameter == "device"
