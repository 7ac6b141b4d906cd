"""The geometry operations that prepare slicks for OpenDrift."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from slickscope.core.regions import find_regions
from slickscope.report.shapefile import open_holes

PIXEL_DEG = 1e-4


@given(seed=st.integers(0, 1000))
def test_open_holes_removes_interior_rings_and_preserves_area(seed):
    oil_mask = np.random.default_rng(seed).random((20, 20)) > 0.2
    outline_px = find_regions(oil_mask)[0].trace_outline()
    polygon = shapely.transform(outline_px, lambda pixels: pixels * PIXEL_DEG)
    assert polygon.interiors

    opened = open_holes(polygon)

    assert opened.is_valid
    assert not shapely.get_num_interior_rings(shapely.get_parts(opened)).any()
    assert opened.area == pytest.approx(polygon.area, rel=0.01)
