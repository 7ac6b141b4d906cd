import numpy as np
import pytest

from slickscope.core.regions import find_regions
from slickscope.radar.pipeline.wakes import is_own_wake


@pytest.mark.parametrize(
    ("pixels", "astern_deg", "expected"),
    [
        pytest.param(np.s_[330:450, 297:303], 180, True, id="narrow and astern"),
        pytest.param(np.s_[330:450, 297:303], None, True, id="bow direction unknown"),
        pytest.param(np.s_[330:450, 297:303], 90, False, id="abeam"),
        pytest.param(np.s_[330:450, 285:315], 180, False, id="too wide"),
        pytest.param(np.s_[400:520, 297:303], 180, False, id="detached from the ship"),
    ],
)
def test_is_own_wake_requires_narrow_strip_astern_of_ship(pixels, astern_deg, expected):
    mask = np.zeros((600, 600), bool)
    mask[pixels] = True
    (region,) = find_regions(mask)
    is_wake = is_own_wake(region, (300, 300), pixel_m=5, min_range_m=150, astern_deg=astern_deg)
    assert is_wake is expected
