"""Rasterization of polygons onto the pixels of an image."""

import numpy as np
import shapely
from affine import Affine
from rasterio.features import geometry_mask
from shapely.affinity import translate

from slickscope.core.arrays import AnyArray, BoolArray, Float64Array
from slickscope.core.errors import InputError
from slickscope.core.geo.geometry import LONGITUDE_SHIFTS, project_to_lonlat
from slickscope.core.geo.georeference import Georeference

# A closed triangle.
MIN_POLYGON_COORDINATES = 4


def rasterize_polygons(
    polygons: list[shapely.Geometry], georeference: Georeference | None, shape: tuple[int, ...]
) -> BoolArray:
    """Return a mask of `shape` that is True where a pixel's center is inside a polygon.

    `polygons` are in longitude and latitude, or in pixels if `georeference` is None.
    """
    geometries = np.array(polygons, object)
    if georeference is not None:
        geometries = _project_to_pixels(geometries, georeference, shape)
    geometries = geometries[shapely.get_num_coordinates(geometries) >= MIN_POLYGON_COORDINATES]
    if len(geometries) == 0:
        return np.zeros(shape, bool)
    mask: BoolArray = geometry_mask(geometries, shape, Affine.identity(), invert=True)
    return mask


def _project_to_pixels(
    polygons: AnyArray, georeference: Georeference, shape: tuple[int, ...]
) -> AnyArray:
    """Convert the `polygons` near the image to pixels, and discard the others.

    A projection is discontinuous on the opposite side of the Earth, so a polygon from there could
    otherwise cover the image.
    """

    def project_points(lonlat: Float64Array) -> Float64Array:
        pixels = georeference.from_lonlat(lonlat)
        if not np.isfinite(pixels).all():
            raise InputError(
                "a polygon extends beyond the domain of the image's projection. "
                "Clip it to the area around the image."
            )
        return pixels

    footprint = _compute_footprint(georeference, shape)
    is_near = shapely.intersects(shapely.envelope(polygons), footprint)
    projected: AnyArray = shapely.transform(polygons[is_near], project_points)
    return projected


def _compute_footprint(georeference: Georeference, shape: tuple[int, ...]) -> shapely.Geometry:
    """Return the image's extent plus one pixel in degrees, also for longitudes from 0 to 360."""
    rows, columns = shape[:2]
    footprint = project_to_lonlat(shapely.box(-1, -1, columns + 1, rows + 1), georeference)
    return shapely.union_all([translate(footprint, shift) for shift in LONGITUDE_SHIFTS])
