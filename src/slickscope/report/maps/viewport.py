"""Selection of the regions that the maps show."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import pyproj
import shapely
from scipy.cluster.hierarchy import fcluster, linkage

from slickscope.core.geo.georeference import Georeference
from slickscope.incident.records import LonLat

# The size of the SVG view box. Path coordinates are rounded to integers in it.
WIDTH_PX = 2000
HEIGHT_PX = 1500
MARGIN_FACTOR = 1.12  # map size over content size
MIN_WIDTH_M = 100.0
# More distant observations get separate maps, on which a slick is larger than a dot.
SITE_SEPARATION_M = 25_000
MAX_SITE_COUNT = 6

type Geometries = Sequence[shapely.Geometry | None]  # in longitude and latitude


@dataclass(frozen=True)
class Viewport:
    """A north-up azimuthal equidistant projection onto `WIDTH_PX` by `HEIGHT_PX` pixels."""

    georeference: Georeference
    pixel_size_m: float

    @classmethod
    def from_geometries(cls, geometries: Geometries) -> Self:
        """Return the smallest viewport that contains `geometries` and a margin."""
        longitude, latitude = _compute_center(geometries)
        position = (latitude, longitude)
        metric_projection = Georeference.from_position(position, (0, 0), 1)
        points_m = metric_projection.from_lonlat(shapely.get_coordinates(geometries))
        size_px = np.array([WIDTH_PX, HEIGHT_PX])
        min_pixel_sizes_m = MARGIN_FACTOR * np.ptp(points_m, axis=0) / size_px
        pixel_size_m = max(*min_pixel_sizes_m, MIN_WIDTH_M / WIDTH_PX)
        content_center_m = (points_m.min(axis=0) + points_m.max(axis=0)) / 2
        column, row = size_px / 2 - content_center_m / pixel_size_m
        return cls(Georeference.from_position(position, (column, row), pixel_size_m), pixel_size_m)

    @property
    def center(self) -> LonLat:
        center_px = np.array([[WIDTH_PX / 2, HEIGHT_PX / 2]])
        longitude, latitude = self.georeference.to_lonlat(center_px)[0]
        return longitude, latitude


def cluster_sites(extents: Sequence[Geometries]) -> list[list[int]]:
    """Cluster `extents` by distance, and return the indices of each cluster's members.

    The separation is `SITE_SEPARATION_M`, or more if there would be over `MAX_SITE_COUNT` clusters.
    """
    if not extents:
        return []
    longitudes, latitudes = np.transpose([_compute_center(extent) for extent in extents])
    centers_m = np.column_stack(
        _get_geocentric_transformer().transform(longitudes, latitudes, np.zeros(len(extents)))
    )
    # Single linkage is quadratic in the number of points, so merge those in the same kilometer.
    points_m, point_indices = np.unique(centers_m.round(-3), axis=0, return_inverse=True)
    if len(points_m) == 1:
        return [list(range(len(extents)))]
    dendrogram = linkage(points_m, "single")
    required_merge_count = max(len(points_m) - MAX_SITE_COUNT, 0)
    merge_distances_m = dendrogram[:required_merge_count, 2]
    separation_m = max([SITE_SEPARATION_M, *merge_distances_m])
    labels = fcluster(dendrogram, separation_m, "distance")[point_indices]
    return [np.flatnonzero(labels == label).tolist() for label in dict.fromkeys(labels)]


def _compute_center(geometries: Geometries) -> LonLat:
    """Return the center of the geocentric bounding box, which is continuous across 180 degrees."""
    transformer = _get_geocentric_transformer()
    longitudes, latitudes = shapely.get_coordinates(geometries).T
    points_m = np.array(transformer.transform(longitudes, latitudes, np.zeros(len(longitudes))))
    x_m, y_m, z_m = (points_m.min(axis=1) + points_m.max(axis=1)) / 2
    longitude, latitude, _ = transformer.transform(x_m, y_m, z_m, direction="INVERSE")
    return longitude, latitude


@cache
def _get_geocentric_transformer() -> pyproj.Transformer:
    """Return the transformer from longitude, latitude and height to Earth-centered meters."""
    return pyproj.Transformer.from_pipeline("+proj=cart +ellps=WGS84")
