import numpy as np
import pytest
from photo_builders import compute_iou, make_spill_image
from PIL import Image

from slickscope import photo
from slickscope.core.errors import UsageError

PIXELS, TARGET_MASK = make_spill_image(0, (70, 50, 30))
BOX = "40,40,300,220"


@pytest.mark.parametrize(
    "hints", [{"box": BOX}, {"box": (900, 900, -5, -5)}, {"points": [(185, 135), "80,105"]}]
)
def test_outline_segments_slick_from_box_or_points(hints):
    assert compute_iou(photo.outline(PIXELS, **hints).mask == 255, TARGET_MASK) > 0.92


def test_pixels_outside_box_are_not_oil():
    oil_mask = photo.outline(PIXELS, box=(50, 50, 150, 200), points=[(80, 105)]).mask == 255
    assert not oil_mask[:, 150:].any()
    assert compute_iou(oil_mask[:, :150], TARGET_MASK[:, :150]) > 0.85


def test_water_point_removes_look_alike():
    pixels = PIXELS.copy()
    pixels[170:215, 50:110] = (200, 190, 150)
    sand_interior = np.s_[175:210, 55:105]
    assert photo.outline(pixels, box=BOX).mask[sand_interior].mean() > 200
    assert not photo.outline(pixels, box=BOX, water=[(80, 190)]).mask[sand_interior].any()


def test_cutout_contains_only_oil_and_is_valid_input(tmp_path):
    detection = photo.outline(PIXELS, box=BOX)
    oil_mask = detection.mask == 255
    photo.write(detection, tmp_path / "result")

    cutout = np.asarray(Image.open(tmp_path / "result/cutout.png"))
    expected = np.where(oil_mask[..., None], np.dstack([PIXELS, detection.mask]), 0)
    assert np.array_equal(cutout, expected)
    assert np.array_equal(photo.outline(cutout).mask == 255, oil_mask)

    warnings = []
    images = photo.SyntheticSet(
        tmp_path, size="96x72", count=1, clean=0, split="1,0,0", warn=warnings.append
    )
    _, class_map = images[0]
    assert class_map.any()
    assert warnings == []


@pytest.mark.parametrize(
    ("hints", "parameter", "keyword"),
    [
        ({}, "box", "required"),
        ({"points": ["400,10"]}, "points", "outside"),
        ({"box": BOX, "water": ["1,2,3"]}, "water", "expected"),
        ({"box": "400,400,500,500"}, "box", "overlap"),
        ({"box": "1,2,3"}, "box", "corners"),
        ({"box": "0,0,50,50", "points": ["90,90"]}, "points", "`box`"),
        ({"brush": "20,30"}, "brush", "width"),
        ({"box": BOX, "method": "paper"}, "method", "rembg"),
    ],
)
def test_outline_rejects_invalid_hints(hints, parameter, keyword):
    with pytest.raises(UsageError, match=keyword) as raised:
        photo.outline(PIXELS, **hints)
    assert raised.value.parameter == parameter


def test_brush_paints_and_erases_exact_pixels():
    oil_mask = photo.outline(PIXELS, brush="21,50,30,250,30/-41,150,30/3,300,200").mask == 255
    assert oil_mask[21:40, 50:128].all()
    assert not oil_mask[:, 135:165].any()
    assert oil_mask[200, 300]  # a painted region has no minimum size
    assert not oil_mask[45:195].any()


def test_brush_erases_predicted_oil():
    mask = photo.outline(PIXELS, box=BOX, brush=[(-100, 270, 0, 270, 240)]).mask
    assert not mask[:, 222:].any()
    assert compute_iou(mask[:, :218] == 255, TARGET_MASK[:, :218]) > 0.9
