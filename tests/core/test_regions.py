import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays

from slickscope.core.regions import find_regions, regions_to_mask


@given(arrays(bool, (12, 14)))
def test_regions_partition_mask_and_have_valid_outlines(mask):
    regions = find_regions(mask)
    assert np.array_equal(regions_to_mask(mask.shape, regions), mask)
    assert sum(region.area_px for region in regions) == mask.sum()
    assert all(region.trace_outline().is_valid for region in regions)


def test_outline_follows_pixel_edges_and_preserves_holes():
    mask = np.zeros((60, 80), bool)
    mask[10:50, 20:70] = True
    mask[20:30, 30:40] = False
    outline = find_regions(mask)[0].trace_outline()
    assert outline.bounds == pytest.approx((20, 10, 70, 50), abs=0.01)
    assert len(outline.interiors) == 1
    assert outline.area == pytest.approx(1900, rel=0.01)


def test_outline_is_independent_of_block_size(monkeypatch, rng):
    mask = rng.random((50, 60)) > 0.3
    mask[10:35, 10:35] = True
    region = find_regions(mask)[0]
    expected = region.trace_outline()

    monkeypatch.setattr("slickscope.core.regions.CONTOUR_BLOCK_PX", 7)
    outline = region.trace_outline()
    assert outline.geom_type == "Polygon"
    assert len(outline.interiors) == len(expected.interiors)
    assert outline.area == pytest.approx(expected.area, rel=0.02)
