import json

import numpy as np
import pyproj
import pytest
import rasterio
from photo_builders import DJI_IMAGE_SIZE, DJI_LONLAT, render_disc, save_dji_photo
from PIL import Image

from slickscope import photo

RADIUS_M = 25
AREA_M2 = np.pi * RADIUS_M**2


def compute_nadir_offset_m(lonlat):
    bearing_deg, _, distance_m = pyproj.Geod(ellps="WGS84").inv(*DJI_LONLAT, *lonlat)
    bearing = np.radians(bearing_deg)
    return distance_m * np.sin(bearing), distance_m * np.cos(bearing)


@pytest.mark.parametrize(
    ("center_m", "pitch_deg", "yaw_deg", "roll_deg", "shows_sky"),
    [
        ((20, -10), -90, -132, 0, False),
        ((90, 60), -45, 70, 0, False),
        ((-40, -200), -20, 180, 8, True),
    ],
)
def test_rendered_disc_has_true_area_and_position(
    tmp_path, detector, center_m, pitch_deg, yaw_deg, roll_deg, shows_sky
):
    path = save_dji_photo(
        tmp_path / "a.jpg",
        render_disc(center_m, RADIUS_M, pitch_deg, yaw_deg, roll_deg),
        GimbalPitchDegree=pitch_deg,
        GimbalYawDegree=yaw_deg,
        GimbalRollDegree=roll_deg,
    )

    detection = photo.detect(path, model=detector)

    (slick,) = detection.slicks
    assert detection.oil_area_m2 == pytest.approx(AREA_M2, rel=0.03)
    assert slick.length_m == pytest.approx(2 * RADIUS_M, rel=0.05)
    assert compute_nadir_offset_m(slick.centroid) == pytest.approx(center_m, abs=1.5)
    assert (detection.mask[0] == 128).any() == shows_sky

    photo.write(detection, tmp_path / "out")
    assert Image.open(tmp_path / "out/mask.png").size == DJI_IMAGE_SIZE
    with rasterio.open(tmp_path / "out/mask.tif") as plan_view:
        rows, columns = np.nonzero(plan_view.read(1) == 255)
        assert len(rows) * plan_view.res[0] ** 2 == pytest.approx(AREA_M2, rel=0.05)
        assert plan_view.xy(rows.mean(), columns.mean()) == pytest.approx(center_m, abs=2)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_exif_orientation_does_not_change_measurements(tmp_path, detector, orientation):
    pixels = render_disc((30, 110), RADIUS_M, -45)
    path = save_dji_photo(
        tmp_path / "a.jpg", pixels, orientation=orientation, GimbalPitchDegree=-45
    )

    detection = photo.detect(path, model=detector)

    assert detection.oil_area_m2 == pytest.approx(AREA_M2, rel=0.03)
    assert compute_nadir_offset_m(detection.slicks[0].centroid) == pytest.approx((30, 110), abs=1.5)


def test_slick_near_horizon_has_only_lower_bound(tmp_path, detector):
    path = save_dji_photo(
        tmp_path / "a.jpg", render_disc((0, 700), 400, -20), GimbalPitchDegree=-20
    )

    detection = photo.detect(path, model=detector, appearance="oil=1")

    (slick,) = detection.slicks
    assert detection.verdict == "oil"
    assert (detection.oil_area_m2, slick.area_m2, slick.volume_m3) == (None, None, None)
    assert 0 < slick.least_area_m2 < np.pi * 400**2 / 2
    photo.write(detection, tmp_path / "out")
    assert len(json.loads((tmp_path / "out/slicks.geojson").read_text())["features"]) == 1
