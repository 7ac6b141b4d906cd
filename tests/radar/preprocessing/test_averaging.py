import pytest

from slickscope.radar.preprocessing.averaging import interpolate_fixes
from slickscope.radar.structures.frames import Fix


def test_interpolate_fixes_fills_dropouts_across_north_and_antimeridian():
    dropout = Fix(position=None, heading_deg=None)
    fixes = interpolate_fixes([Fix((1, 179.9), 358), dropout, Fix((3, -179.7), 4), dropout])
    assert [fix.heading_deg for fix in fixes] == pytest.approx([358, 1, 4, 7])
    assert fixes[1].position == pytest.approx((2, -179.9))
