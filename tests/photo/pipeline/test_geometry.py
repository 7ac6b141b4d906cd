import numpy as np
import pytest
from photo_builders import DJI_ALTITUDE_M, render_disc, save_dji_photo

from slickscope import photo


@pytest.mark.parametrize(("gray_level", "keyword"), [(3, "dark"), (255, "overexposed")])
def test_uniform_extreme_exposure_cannot_be_assessed(detector, gray_level, keyword):
    detection = photo.detect(np.full((90, 120, 3), gray_level, np.uint8), model=detector)
    assert detection.verdict == "cannot_assess"
    assert detection.observed_fraction == 0
    assert keyword in detection.reason


def test_altitude_argument_replaces_invalid_tag(tmp_path, detector):
    pixels = render_disc((0, 100), 25, -45)
    path = save_dji_photo(tmp_path / "a.jpg", pixels, GimbalPitchDegree=-45, RelativeAltitude="-3")

    detection = photo.detect(path, model=detector)
    assert detection.oil_area_m2 is None
    assert "`altitude_m`" in detection.warnings[0]

    detection = photo.detect(path, model=detector, altitude_m=DJI_ALTITUDE_M)
    assert detection.oil_area_m2 == pytest.approx(np.pi * 25**2, rel=0.03)
