from dataclasses import replace

import cv2
import pytest
from photo_builders import (
    compute_iou,
    make_color_model,
    make_sea_image,
    make_spill_image,
)

from slickscope import photo
from slickscope.core.errors import InputError, UsageError


@pytest.mark.parametrize("size", [(4400, 3300), (3000, 300), (200, 900), (40, 30)])
def test_tiled_inference_handles_any_size(detector, size):
    pixels = cv2.resize(make_spill_image()[0], size, interpolation=cv2.INTER_NEAREST_EXACT)
    detection = photo.detect(pixels, model=detector)
    assert compute_iou(detection.mask == 255, pixels[..., 0] == 255) > 0.93
    assert detection.oil_area_m2 is None


def test_detect_rejects_method_of_other_model(model_path):
    with pytest.raises(UsageError) as raised:
        photo.detect(make_sea_image(), model=model_path, method="paper")
    assert raised.value.parameter == "method"


@pytest.mark.parametrize("parameters", [{"network": "unknown"}, {"classes": []}, {"peak": None}])
def test_detect_rejects_incomplete_model(parameters):
    model = make_color_model()
    with pytest.raises(InputError, match="incomplete"):
        photo.detect(
            make_sea_image(), model=replace(model, parameters=model.parameters | parameters)
        )
