import numpy as np
import pyproj
import pytest
import rasterio
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st

from slickscope.core.errors import InputError, UsageError
from slickscope.core.geo.georeference import Georeference, compute_offset_m, offset_position

# The corner is on the equator, at the central meridian of UTM zone 31 (3 degrees east).
COEFFICIENTS = (10, 0, 500_000, 0, -10, 0)


@given(
    latitude=st.floats(-80, 80),
    longitude=st.floats(-180, 180),
    east_m=st.floats(-5e3, 5e3),
    north_m=st.floats(-5e3, 5e3),
)
def test_compute_offset_inverts_offset_position(latitude, longitude, east_m, north_m):
    origin = (latitude, longitude)
    position = offset_position(origin, east_m, north_m)
    assert compute_offset_m(origin, position) == pytest.approx((east_m, north_m), abs=1e-3)


def test_from_position_rotates_upward_direction_to_bearing():
    georeference = Georeference.from_position((10.0, 20.0), (100, 100), 2.0, up_deg=90)
    ((longitude, latitude),) = georeference.to_lonlat(np.array([[100.0, 0.0]]))
    assert compute_offset_m((10, 20), (latitude, longitude)) == pytest.approx((200, 0), abs=0.01)


def test_shift_origin_translates_along_pixel_axes():
    georeference = Georeference((3, 4, 100, 4, -3, 200)).shift_origin(2, 1)
    assert georeference.transform == Affine(3, 4, 110, 4, -3, 205)


@pytest.mark.parametrize(
    ("transform", "crs"),
    [(COEFFICIENTS, "EPSG:4326"), ((10, 10, 0, 10, 10, 0), None), ((np.nan, 0, 0, 0, 1, 0), None)],
    ids=["out_of_range", "singular", "nan"],
)
def test_validate_rejects_impossible_georeference(transform, crs):
    with pytest.raises(InputError, match="georeference"):
        Georeference(transform, crs).validate((10, 10))


@pytest.mark.parametrize(
    "transform", [Affine(*COEFFICIENTS), COEFFICIENTS, list(COEFFICIENTS), np.array(COEFFICIENTS)]
)
def test_from_arguments_accepts_transform_types(transform):
    assert Georeference.from_arguments(transform, 32631).transform == Affine(*COEFFICIENTS)


@pytest.mark.parametrize(
    "crs",
    [
        "EPSG:32631",
        "+proj=utm +zone=31 +datum=WGS84",
        32631,
        np.int64(32631),
        pyproj.CRS(32631),
        rasterio.CRS.from_epsg(32631),
    ],
    ids=["authority", "proj", "int", "numpy_int", "pyproj", "rasterio"],
)
def test_from_arguments_accepts_crs_types(crs):
    georeference = Georeference.from_arguments(COEFFICIENTS, crs)
    assert georeference.to_lonlat(np.zeros((1, 2)))[0] == pytest.approx((3, 0))


def test_from_arguments_returns_none_without_arguments():
    assert Georeference.from_arguments(None, None) is None


@pytest.mark.parametrize(
    ("transform", "crs", "parameter"),
    [
        (None, 32631, "crs"),
        (COEFFICIENTS, None, "crs"),
        (COEFFICIENTS, "EPSG:0", "crs"),
        (COEFFICIENTS, 3.5, "crs"),
        (COEFFICIENTS, True, "crs"),
        (COEFFICIENTS, "IAU_2015:49900", "crs"),
        (COEFFICIENTS, "+proj=longlat +ellps=bessel +nadgrids=grids/datum.gsb", "crs"),
        ("123456", None, "transform"),
        (10, None, "transform"),
        (COEFFICIENTS[:5], None, "transform"),
        (["1"] * 6, None, "transform"),
        ((0, 0, 0, 0, 0, 0), None, "transform"),
    ],
)
def test_from_arguments_rejects_invalid_argument(transform, crs, parameter):
    with pytest.raises(UsageError) as error:
        Georeference.from_arguments(transform, crs)
    assert error.value.parameter == parameter
