import numpy as np
import pytest
import rasterio
from radar_builders import compute_dice
from rasterio.control import GroundControlPoint

from slickscope import radar
from slickscope.core.errors import InputError
from slickscope.core.masks import NOT_OBSERVED
from slickscope.core.settings import METHODS

ROWS, COLUMNS = np.indices((300, 400))
OIL_MASK = np.hypot(ROWS - 100, COLUMNS - 250) < 40
UTM_PROFILE = {"crs": "EPSG:32631", "transform": rasterio.Affine(10, 0, 500_000, 0, -10, 6_000_000)}
PIXEL_AREA_M2 = 100


@pytest.fixture
def power(rng):
    """Five-look speckle with a mean of 0.02, damped to a fifth inside `OIL_MASK`."""
    return rng.gamma(5, 0.02 / 5, OIL_MASK.shape) * np.where(OIL_MASK, 0.2, 1)


def write_geotiff(path, values, **profile):
    height, width = values.shape
    profile |= {"height": height, "width": width, "count": 1, "dtype": values.dtype}
    with rasterio.open(path, "w", driver="GTiff", **profile) as dataset:
        dataset.write(values, 1)
    return path


@pytest.mark.parametrize(
    ("encode_power", "fill_value", "declared_nodata"),
    [
        pytest.param(lambda power: power.astype(np.float32), np.nan, None, id="power"),
        pytest.param(lambda power: 10 * np.log10(power), -9999, -9999, id="decibels"),
        pytest.param(lambda power: (3000 * power**0.5).astype(np.uint16), 0, None, id="amplitude"),
        pytest.param(lambda power: (800 * power**0.5).astype(np.uint8), 0, None, id="8-bit"),
    ],
)
def test_detect_reads_geotiff_in_any_unit_with_nodata(
    tmp_path, power, encode_power, fill_value, declared_nodata
):
    values = encode_power(power)
    values[:, :60] = fill_value
    path = write_geotiff(tmp_path / "scene.tif", values, nodata=declared_nodata, **UTM_PROFILE)
    detection = radar.detect(path)
    (slick,) = detection.slicks
    assert compute_dice(detection.mask, OIL_MASK) > 0.95
    assert slick.area_m2 == pytest.approx(PIXEL_AREA_M2 * OIL_MASK.sum(), rel=0.06)
    assert slick.centroid == pytest.approx((3.0384, 54.1391), abs=3e-4)
    assert (detection.mask[:, :60] == NOT_OBSERVED).all()
    assert detection.observed_fraction == pytest.approx(0.85)


def test_detect_applies_scale_to_integer_decibels(tmp_path, power):
    centibels = (1000 * np.log10(power)).astype(np.int16)
    path = write_geotiff(tmp_path / "scene.tif", centibels, **UTM_PROFILE)
    with rasterio.open(path, "r+") as dataset:
        dataset.scales = [0.01]
    detection = radar.detect(path)
    assert compute_dice(detection.mask, OIL_MASK) > 0.95
    assert detection.observed_fraction == 1


def test_circular_sar_image_is_not_classified_as_ppi(power):
    power[np.hypot(ROWS - 150, COLUMNS - 200) > 145] = np.nan
    assert compute_dice(radar.detect(power, geometry="map").mask, OIL_MASK) > 0.95


def test_ground_control_points_georeference_image(tmp_path, power):
    points = [
        GroundControlPoint(row, column, 3 + column * 1e-4, 54 + row * 1e-4)
        for row in (0, 300)
        for column in (0, 400)
    ]
    path = write_geotiff(tmp_path / "a.tif", power.astype(np.float32), gcps=points, crs="EPSG:4326")
    assert radar.detect(path).slicks[0].centroid == pytest.approx((3.025, 54.01), abs=2e-4)


@pytest.mark.parametrize("method", METHODS)
def test_array_without_scale_gives_mask_but_no_area(power, method):
    detection = radar.detect(power, geometry="map", method=method, position=(54, 3))
    assert compute_dice(detection.mask, OIL_MASK) > 0.85
    assert detection.oil_area_m2 is None
    assert "`range_m`" in detection.warnings[0]


@pytest.mark.parametrize("gray_level", [0, 90])
def test_constant_image_is_not_assessed(gray_level):
    image = np.full((64, 64), gray_level, np.uint8)
    assert radar.detect(image, geometry="map").verdict == "cannot_assess"


def test_read_rejects_truncated_geotiff(tmp_path, power):
    path = write_geotiff(tmp_path / "scene.tif", power, **UTM_PROFILE)
    path.write_bytes(path.read_bytes()[:200_000])
    with pytest.raises(InputError, match=r"scene\.tif: .*corrupt"):
        radar.read(path)
