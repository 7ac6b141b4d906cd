"""Georeferencing: conversions between pixels, ground distances and WGS 84 coordinates."""

import math
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from numbers import Real
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np
from affine import Affine
from numpy.typing import ArrayLike

from slickscope.core.arrays import Float64Array
from slickscope.core.errors import InputError, UsageError
from slickscope.core.geo.crs import has_path_reference, open_wgs84_transformer

if TYPE_CHECKING:
    import pyproj

AFFINE_COEFFICIENT_COUNT = 6


@runtime_checkable
class SupportsWkt(Protocol):
    """A coordinate reference system object, such as `pyproj.CRS` or `rasterio.crs.CRS`."""

    def to_wkt(self) -> str:
        """Return the definition as well-known text."""


# Latitude and longitude in degrees.
type Position = tuple[float, float]
# An `Affine`, or its coefficients (a, b, c, d, e, f).
type TransformLike = Affine | Sequence[float] | Float64Array
# An authority string, WKT, a PROJ string, an EPSG code, or a CRS object.
type CrsLike = str | int | SupportsWkt


@dataclass(frozen=True, init=False)
class Georeference:
    """The affine transform and the coordinate reference system of a raster.

    Parameters
    ----------
    transform
        Maps (column, row), measured from the top left corner of the raster, to
        x = a * column + b * row + c and y = d * column + e * row + f.
    crs
        The coordinate reference system of x and y. If None, they are meters east and north of an
        unknown origin: the raster has a scale but no position.
    """

    transform: Affine
    crs: str | None

    def __init__(self, transform: TransformLike, crs: str | None = None) -> None:
        object.__setattr__(self, "transform", Affine(*transform))
        object.__setattr__(self, "crs", crs)

    @classmethod
    def from_arguments(
        cls, transform: TransformLike | None, crs: CrsLike | None
    ) -> Georeference | None:
        """Validate a public function's `transform` and `crs`. Return None if both are None."""
        if transform is None:
            if crs is not None:
                raise UsageError("`crs` requires `transform`.")
            return None
        affine = _parse_transform(transform)
        if crs is None:  # degrees taken for meters would put every slick below the minimum area
            raise UsageError("`crs` is required with `transform`, whose unit is otherwise unknown.")
        return cls(affine, _parse_crs(crs))

    @classmethod
    def from_position(
        cls,
        position: Position | None,
        at_px: tuple[float, float],
        pixel_m: float,
        up_deg: float = 0.0,
    ) -> Georeference:
        """Create a georeference with square pixels, in an azimuthal equidistant projection.

        Parameters
        ----------
        position
            The origin of the projection. If None, the georeference has only a scale.
        at_px
            The (column, row) of `position`.
        pixel_m
            The side length of a pixel.
        up_deg
            The bearing of the raster's upward direction, clockwise from north.
        """
        column, row = at_px
        cos_m = pixel_m * math.cos(math.radians(up_deg))
        sin_m = pixel_m * math.sin(math.radians(up_deg))
        corner_east_m = sin_m * row - cos_m * column
        corner_north_m = sin_m * column + cos_m * row
        transform = Affine(cos_m, -sin_m, corner_east_m, -sin_m, -cos_m, corner_north_m)
        if position is None:
            return cls(transform)
        latitude, longitude = position
        origin = f"+lat_0={latitude:.8f} +lon_0={longitude:.8f}"
        return cls(transform, f"+proj=aeqd {origin} +datum=WGS84 +units=m")

    def shift_origin(self, columns: float, rows: float) -> Georeference:
        """Return the georeference of a raster whose corner is at (`columns`, `rows`) of this."""
        transform = self.transform @ Affine.translation(columns, 0) @ Affine.translation(0, rows)
        return Georeference(transform, self.crs)

    def validate(self, shape: tuple[int, ...]) -> None:
        """Raise `InputError` if this cannot describe a raster of `shape` (rows, columns)."""
        coefficients = self.transform[:AFFINE_COEFFICIENT_COUNT]
        prefix = f"invalid georeference: the transform {coefficients}"
        if not _is_invertible(self.transform):
            raise InputError(f"{prefix} is singular or not finite. Correct or remove it.")
        if not self.crs:
            return
        rows, columns = shape[:2]
        corners = np.array([[0, 0], [0, rows], [columns, 0], [columns, rows]], np.float64)
        if not (np.abs(self.to_lonlat(corners)) <= (180, 90)).all():
            raise InputError(
                f"{prefix} puts the image corners outside longitude [-180, 180], "
                "latitude [-90, 90]. Correct or remove it."
            )

    def to_lonlat(self, pixels: Float64Array) -> Float64Array:
        """Convert (n, 2) columns and rows to (n, 2) longitudes and latitudes."""
        x, y = (pixels @ self._linear_part.T + self._translation).T
        with open_wgs84_transformer(self._require_crs()) as transformer:
            lonlat = np.column_stack(transformer.transform(x, y))
        # Some rasters use longitudes from 0 to 360. Values more than one revolution out of range
        # stay as they are, so that `validate` rejects them.
        magnitudes = np.abs(lonlat[:, 0])
        needs_wrapping = (magnitudes > 180) & (magnitudes < 180 + 360)
        lonlat[needs_wrapping, 0] -= 360 * np.sign(lonlat[needs_wrapping, 0])
        return lonlat

    def from_lonlat(self, lonlat: Float64Array) -> Float64Array:
        """Invert `to_lonlat`. Points outside the domain of the projection become NaN."""
        longitudes, latitudes = lonlat.T
        with open_wgs84_transformer(self._require_crs()) as transformer:
            x, y = transformer.transform(longitudes, latitudes, direction="INVERSE")
            source_crs = transformer.source_crs
            is_geographic = source_crs is not None and source_crs.is_geographic
        points = np.column_stack([x, y])
        offsets = np.where(np.isfinite(points), points - self._translation, np.nan)
        if is_geographic:
            offsets[:, 0] -= 360 * np.round(offsets[:, 0] / 360)
        pixels: Float64Array = offsets @ np.linalg.inv(self._linear_part).T
        return pixels

    def compute_pixel_scale_m(self, col: ArrayLike, row: ArrayLike) -> Float64Array:
        """Return the 2 x 2 Jacobian from (column, row) to meters (east, north) at each point.

        It is measured on the ellipsoid, because the scale factor of a projection can be far from 1.
        """
        points = np.stack([col, row], axis=-1)
        shape = (*points.shape, 2)
        if self.crs is None:
            return np.broadcast_to(self._linear_part, shape)
        starts = points.reshape(-1, 2).repeat(2, axis=0)
        ends = starts + np.tile(np.eye(2), (len(starts) // 2, 1))
        offsets_m = compute_offsets_m(self.to_lonlat(starts), self.to_lonlat(ends))
        return offsets_m.reshape(shape).swapaxes(-1, -2)

    def compute_pixel_area_m2(self, col: float, row: float) -> float:
        """Return the ground area of the pixel at (`col`, `row`)."""
        return abs(float(np.linalg.det(self.compute_pixel_scale_m(col, row))))

    @property
    def _linear_part(self) -> Float64Array:
        return np.reshape(self.transform[:], (3, 3))[:2, :2]

    @property
    def _translation(self) -> Float64Array:
        return np.array([self.transform.xoff, self.transform.yoff])

    def _require_crs(self) -> str:
        if self.crs is None:
            raise InputError("the georeference has a scale but no coordinate system.")
        return self.crs


def compute_offsets_m(start_lonlat: Float64Array, end_lonlat: Float64Array) -> Float64Array:
    """Return the geodesic offsets (east, north) between points. All shapes are (2,) or (n, 2)."""
    bearings_deg, _, distances_m = _get_ellipsoid().inv(*start_lonlat.T, *end_lonlat.T)
    bearings = np.radians(bearings_deg)
    return np.array([distances_m * np.sin(bearings), distances_m * np.cos(bearings)]).T


def compute_offset_m(origin: Position, position: Position) -> tuple[float, float]:
    """Return the meters east and north from `origin` to `position`."""
    start_lonlat = np.array(origin[::-1], np.float64)
    end_lonlat = np.array(position[::-1], np.float64)
    east_m, north_m = compute_offsets_m(start_lonlat, end_lonlat).tolist()
    return east_m, north_m


def offset_position(origin: Position, east_m: float, north_m: float) -> Position:
    """Return the position `east_m` east and `north_m` north of `origin`, along a geodesic."""
    bearing_deg = compute_bearing_deg(east_m, north_m)
    distance_m = math.hypot(east_m, north_m)
    longitude, latitude, _ = _get_ellipsoid().fwd(origin[1], origin[0], bearing_deg, distance_m)
    return latitude, longitude


def compute_bearing_deg(east: float, north: float) -> float:
    """Return the direction of a vector in degrees clockwise from north."""
    return math.degrees(math.atan2(east, north)) % 360


@cache
def _get_ellipsoid() -> pyproj.Geod:
    import pyproj

    return pyproj.Geod(ellps="WGS84")


def _is_invertible(transform: Affine) -> bool:
    return all(map(math.isfinite, transform)) and 0 < abs(transform.determinant) < math.inf


def _parse_transform(transform: object) -> Affine:
    """Convert the `transform` argument to an `Affine`, or raise `UsageError`."""
    if isinstance(transform, Affine):
        transform = transform[:AFFINE_COEFFICIENT_COUNT]
    elif isinstance(transform, np.ndarray):
        transform = transform.tolist()
    if not (
        isinstance(transform, list | tuple)
        and len(transform) == AFFINE_COEFFICIENT_COUNT
        and all(isinstance(coefficient, Real) for coefficient in transform)
    ):
        raise UsageError(
            "`transform` must be an affine.Affine or six numbers (a, b, c, d, e, f), "
            f"got {reprlib.repr(transform)}."
        )
    affine = Affine(*transform)
    if not _is_invertible(affine):
        raise UsageError(f"`transform` must be finite and invertible, got {transform}.")
    return affine


def _parse_crs(crs: CrsLike) -> str:
    """Convert the `crs` argument to well-known text, or raise `UsageError`."""
    import pyproj

    if has_path_reference(str(crs)):
        raise UsageError(f"`crs` must not refer to a file or a URL, got {reprlib.repr(crs)}.")
    try:
        wkt = pyproj.CRS.from_user_input(crs).to_wkt()
        with open_wgs84_transformer(wkt):
            return wkt
    except pyproj.exceptions.CRSError, InputError, TypeError:
        raise UsageError(
            "`crs` must be a coordinate reference system of Earth, such as 'EPSG:32631', 32631 or "
            f"a pyproj.CRS, got {reprlib.repr(crs)}."
        ) from None
