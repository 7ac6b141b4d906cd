import hashlib

import numpy as np
import pytest
from affine import Affine
from photo_builders import make_sea_image, make_spill_image, save_image, write_video
from PIL import Image

from slickscope import photo
from slickscope.core.errors import InputError, UsageError

BOX = (40, 40, 300, 220)
HALF_METER_TRANSFORM = Affine(0.5, 0, 500_000, 0, -0.5, 6e6)


@pytest.fixture(params=["detect", "outline"])
def find_oil(request, detector):
    """Either public function that segments one photo."""
    if request.param == "detect":
        return lambda data, **options: photo.detect(data, model=detector, **options)
    return lambda data, **options: photo.outline(data, box=BOX, **options)


def test_all_input_types_give_same_mask(tmp_path, find_oil):
    pixels, _ = make_spill_image()
    path = save_image(tmp_path / "a.png", pixels)
    expected = find_oil(pixels).mask
    assert expected.any()
    for data in (path, str(path), photo.read(path), Image.fromarray(pixels)):
        assert np.array_equal(find_oil(data).mask, expected)


def test_result_stores_input_name_and_digest(tmp_path, find_oil):
    path = save_image(tmp_path / "a.png", make_spill_image()[0])
    photo.write(find_oil(path), tmp_path / "out")
    text = (tmp_path / "out/result.json").read_text()
    assert '"a.png"' in text
    assert hashlib.sha256(path.read_bytes()).hexdigest() in text
    assert tmp_path.name not in text


def test_transform_and_crs_georeference_array(find_oil):
    pixels, mask = make_spill_image()
    detection = find_oil(pixels, transform=HALF_METER_TRANSFORM, crs="EPSG:32631")
    assert detection.oil_area_m2 == pytest.approx(mask.sum() / 4, rel=0.05)
    assert detection.slicks[0].centroid[0] == pytest.approx(3.001, abs=0.001)


@pytest.mark.parametrize(
    ("options", "parameter"),
    [({"crs": "EPSG:32631"}, "crs"), ({"altitude_m": "high"}, "altitude_m"), ({"time": 5}, "time")],
)
def test_invalid_argument_is_named(find_oil, options, parameter):
    with pytest.raises(UsageError) as raised:
        find_oil(make_sea_image(), **options)
    assert raised.value.parameter == parameter


def test_video_is_rejected_by_outline_and_with_transform(tmp_path, detector):
    path = tmp_path / "a.avi"
    write_video(path, "MJPG", frame_count=5)
    with pytest.raises(InputError, match="video"):
        photo.outline(path, box=BOX)
    with pytest.raises(UsageError) as raised:
        photo.detect(path, model=detector, transform=HALF_METER_TRANSFORM, crs=32631)
    assert raised.value.parameter == "transform"
