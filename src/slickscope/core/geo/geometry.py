"""Polygons and lines in WGS 84 longitude and latitude, split at the antimeridian."""

import numpy as np
import shapely
import shapely.affinity

from slickscope.core.arrays import AnyArray, Float64Array
from slickscope.core.geo.georeference import Georeference

# About one centimeter.
DEGREE_DECIMALS = 7
# A straight edge in pixels is a curve in degrees, so longer edges are subdivided.
MAX_SEGMENT_PX = 100
# The shifts that map a longitude to its equivalents on either side of [-180, 180].
LONGITUDE_SHIFTS = (-360, 0, 360)


def project_to_lonlat(
    outlines_px: shapely.Geometry | AnyArray, georeference: Georeference
) -> shapely.Geometry | AnyArray:
    """Convert a polygon, or an array of polygons, from pixels to longitude and latitude.

    The results are valid, counterclockwise and split at the antimeridian, as RFC 7946 specifies.
    """

    def project_points(pixels: Float64Array) -> Float64Array:
        return _unwrap_longitudes(georeference.to_lonlat(pixels))

    segmented = shapely.segmentize(np.atleast_1d(outlines_px), MAX_SEGMENT_PX)
    polygons = shapely.transform(segmented, project_points)

    is_invalid = ~shapely.is_valid(polygons)
    polygons[is_invalid] = shapely.make_valid(
        polygons[is_invalid], method="structure", keep_collapsed=False
    )

    west, _, east, _ = shapely.bounds(polygons).T
    for index in np.flatnonzero((west < -180) | (east > 180)):
        polygons[index] = split_at_antimeridian(polygons[index])

    polygons = shapely.orient_polygons(polygons)
    return polygons[0] if np.ndim(outlines_px) == 0 else polygons


def make_track_geometry(lonlat: Float64Array) -> shapely.Geometry:
    """Return the line through the (n, 2) points `lonlat`, or a point if they are all equal."""
    if not np.ptp(lonlat, axis=0).any():
        return shapely.Point(lonlat[0])
    return split_at_antimeridian(shapely.LineString(_unwrap_longitudes(lonlat)))


def split_at_antimeridian(geometry: shapely.Geometry) -> shapely.Geometry:
    """Split a line or polygon with unwrapped longitudes into parts within [-180, 180]."""
    west, _, east, _ = geometry.bounds
    if west >= -180 and east <= 180:
        return geometry
    world = shapely.box(-180, -90, 180, 90)
    clipped = [shapely.affinity.translate(geometry, shift) & world for shift in LONGITUDE_SHIFTS]
    # Where the geometry only touches the boundary, the intersection has a lower dimension.
    dimension = shapely.get_dimensions(geometry)
    parts = [
        part
        for part in shapely.get_parts(clipped)
        if not part.is_empty and shapely.get_dimensions(part) == dimension
    ]
    return shapely.MultiPolygon(parts) if dimension == 2 else shapely.MultiLineString(parts)


def _unwrap_longitudes(lonlat: Float64Array) -> Float64Array:
    """Shift each longitude to within 180 degrees of the first, and round the coordinates."""
    longitudes, latitudes = lonlat.T
    revolutions = np.round((longitudes - longitudes[:1]) / 360)
    return np.column_stack([longitudes - 360 * revolutions, latitudes]).round(DEGREE_DECIMALS)
