import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from slickscope.core.geo.geometry import project_to_lonlat
from slickscope.core.geo.georeference import Georeference
from slickscope.core.geo.rasterization import rasterize_polygons
from slickscope.core.regions import find_regions


def test_rasterize_polygons_inverts_project_to_lonlat():
    georeference = Georeference.from_position((56.0, 3.0), (40, 40), 5.0, up_deg=30)
    polygon = project_to_lonlat(shapely.box(10, 20, 30, 60), georeference)
    mask = rasterize_polygons([polygon], georeference, (80, 80))
    assert mask[20:60, 10:30].all()
    assert mask.sum() == 800


@given(
    coarse_mask=arrays(bool, (12, 14)),
    latitude=st.floats(-89, 89),
    longitude=st.sampled_from([-180, 179.9999, 180]) | st.floats(-180, 180),
    pixel_m=st.floats(1, 1000),
    up_deg=st.floats(0, 360),
)
def test_mask_round_trips_through_lonlat_polygons(
    coarse_mask, latitude, longitude, pixel_m, up_deg
):
    mask = coarse_mask.repeat(3, axis=0).repeat(3, axis=1)
    georeference = Georeference.from_position((latitude, longitude), (21, 18), pixel_m, up_deg)
    polygons = [
        project_to_lonlat(region.trace_outline(), georeference) for region in find_regions(mask)
    ]
    assert all(polygon.is_valid for polygon in polygons)
    assert (np.abs(shapely.get_coordinates(polygons)) <= (180, 90)).all()
    assert np.array_equal(rasterize_polygons(polygons, georeference, mask.shape), mask)
