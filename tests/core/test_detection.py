import json
from datetime import UTC, datetime

import numpy as np
import pyproj
import pytest
import shapely
from hypothesis import given
from hypothesis.extra.numpy import arrays

from slickscope.core.detection import Detection, RasterLayers, Slick
from slickscope.core.geo.georeference import Georeference
from slickscope.core.geo.rasterization import rasterize_polygons
from slickscope.core.masks import compose_mask
from slickscope.core.regions import find_regions

ELLIPSOID = pyproj.Geod(ellps="WGS84")
TIME = datetime(2026, 6, 1, 12, tzinfo=UTC)
SHAPE = (200, 200)


def make_detection(georeference):
    """Return a detection with one square slick of 100 x 100 pixels."""
    is_oil = np.zeros(SHAPE, bool)
    is_oil[50:150, 50:150] = True
    mask = compose_mask(is_oil)
    layers = RasterLayers(mask, mask, mask, georeference)
    slicks = Slick.from_regions(find_regions(is_oil), layers, TIME)
    return Detection(sensor="radar", slicks=slicks, observed_fraction=1, mask=mask, chart=layers)


@given(arrays(bool, (12, 14)))
def test_from_regions_matches_from_region(is_oil):
    mask = compose_mask(is_oil)
    georeference = Georeference.from_position((56.5, 179.9999), (7, 6), 5.0, up_deg=30)
    layers = RasterLayers(mask, mask, mask, georeference)
    regions = find_regions(is_oil)
    for region, slick in zip(regions, Slick.from_regions(regions, layers, None), strict=True):
        expected = Slick.from_region(region, layers, None)
        assert slick.get_properties() == expected.get_properties()
        assert slick.outline_px.equals(expected.outline_px)
        assert (slick.geometry ^ expected.geometry).area < 1e-3 * expected.geometry.area


@pytest.mark.parametrize(
    ("transform", "crs"),
    [
        pytest.param((10, 0, 500_000, 0, -10, 6_600_000), "EPSG:32631", id="utm"),
        pytest.param((20, 0, 0, 0, -20, 8_400_000), "EPSG:3857", id="mercator_scale_factor_2"),
        pytest.param((1e-4, 0, 3, 0, -1e-4, 60), "EPSG:4326", id="degrees"),
        pytest.param((30, 0, 1_000_000, 0, -30, 200_000), "EPSG:2263", id="feet"),
    ],
)
def test_slick_area_matches_geodesic_area(transform, crs):
    (slick,) = make_detection(Georeference(transform, crs)).slicks
    # The signed area is positive only for a counterclockwise polygon.
    expected_m2, _ = ELLIPSOID.geometry_area_perimeter(slick.geometry)
    assert slick.area_m2 == pytest.approx(expected_m2, rel=0.01)


def test_slick_with_only_scale_has_size_but_no_position():
    (slick,) = make_detection(Georeference.from_position(None, (0, 0), 2.0)).slicks
    assert slick.area_m2 == 40_000
    assert slick.length_m == pytest.approx(200 * 2**0.5, abs=3)
    assert slick.centroid is None
    assert slick.geometry is None


def test_slick_without_georeference_has_no_area():
    detection = make_detection(None)
    assert detection.slicks[0].area_m2 is None
    assert detection.oil_area_m2 is None


def test_slick_is_split_at_antimeridian():
    georeference = Georeference.from_position((-17.0, 180.0), (100, 100), 10.0)
    (slick,) = make_detection(georeference).slicks
    assert sorted(round(part.centroid.x) for part in slick.geometry.geoms) == [-180, 180]
    area_m2, _ = ELLIPSOID.geometry_area_perimeter(slick.geometry)
    assert area_m2 == pytest.approx(1e6, rel=0.01)
    mask = rasterize_polygons([slick.geometry], georeference, SHAPE)
    assert mask.sum() == pytest.approx(10_000, rel=0.01)


def test_geo_interface_is_serializable_geojson():
    detection = make_detection(Georeference.from_position((56.0, 3.0), (100, 100), 10.0))
    (slick,) = detection.slicks
    assert shapely.geometry.shape(slick).equals(slick.geometry)

    collection = json.loads(json.dumps(detection.__geo_interface__))
    assert collection["type"] == "FeatureCollection"
    (feature,) = collection["features"]
    assert feature["type"] == "Feature"
    assert shapely.geometry.shape(feature["geometry"]).equals(slick.geometry)
    assert feature["properties"]["class"] == "oil"
    assert feature["properties"]["centroid"] == [3.0, 56.0]
    assert feature["properties"]["time"] == "2026-06-01T12:00:00Z"


def test_geo_interface_has_null_geometry_without_georeference():
    feature = make_detection(None).slicks[0].__geo_interface__
    assert feature["geometry"] is None
    assert feature["properties"]["area_px"] == 10_000
