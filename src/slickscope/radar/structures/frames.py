"""Single radar images: a polar scan, a plan position indicator (PPI) image and a SAR image."""

import math
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, Float64Array, UInt8Array
from slickscope.core.errors import InputError
from slickscope.core.geo.georeference import Georeference
from slickscope.core.io.input_files import InputFile
from slickscope.radar.structures.disc import Circle, find_disc

MIN_SIDE_PX = 32
MAX_SIDE_PX = 16_384
# A disc counts as cropped if its radius exceeds the distance to the nearest edge by this factor.
MIN_CROPPED_RADIUS_RATIO = 1.03
# Error of a disc center that was detected in a subsampled image, relative to the shorter side.
DISC_CENTER_TOLERANCE = 0.004


@dataclass(frozen=True)
class Fix:
    """A navigation fix of the antenna. None means unknown.

    Attributes
    ----------
    position
        Latitude and longitude in degrees.
    heading_deg
        True bearing of the top of an image, or of bearing zero of a scan.
    time
        Acquisition time.
    speed_m_s
        Speed of the ship.
    """

    position: tuple[float, float] | None = None
    heading_deg: float | None = 0.0
    time: datetime | None = None
    speed_m_s: float | None = None


@dataclass(frozen=True, eq=False)
class Scan:
    """One antenna rotation in polar coordinates.

    Attributes
    ----------
    echo
        Array of shape (spokes, bins). Spokes run clockwise and bins outwards.
    range_m
        Range of the outer edge of the last bin.
    inner_m
        Range of the inner edge of the first bin.
    bearing_deg
        Increasing bearing of each spoke. None means evenly spaced from zero.
    fix
        Position, heading and time of the antenna.
    source
        Path of the file that the scan was read from.
    input_file
        Name and digest of that file at the time that it was read.
    nodata_mask
        Cells without data. Set from the masked, NaN and infinite cells of `echo`.
    """

    echo: AnyArray
    range_m: float | None = None
    inner_m: float = 0.0
    bearing_deg: Float64Array | None = None
    fix: Fix = Fix()
    source: str | None = None
    input_file: InputFile | None = None
    nodata_mask: BoolArray | None = None

    def __post_init__(self) -> None:
        """Validate the echo and the ranges, and extract the nodata mask."""
        _validate_echo(self.echo)
        _extract_nodata_mask(self)
        if self.range_m is not None and self.inner_m >= self.range_m:
            raise InputError(
                f"`inner_m` must be less than `range_m` ({self.range_m:g}), got {self.inner_m:g}."
            )

    @property
    def max_range_m(self) -> float | None:
        """Range that the data covers."""
        return self.range_m

    @property
    def has_header(self) -> bool:
        """Whether the ranges and bearings come from a file header rather than from settings."""
        return self.bearing_deg is not None

    @property
    def layout(self) -> str:
        """Description of the range setting. Scans with equal layouts can be averaged."""
        bin_count = self.echo.shape[1]
        if self.range_m is None:
            return f"{bin_count} bins"
        return f"{bin_count} bins from {self.inner_m:.0f} to {self.range_m:.0f} m"


@dataclass(frozen=True, eq=False)
class Ppi:
    """One antenna rotation as a plan position indicator image.

    Attributes
    ----------
    echo
        Array of shape (rows, columns).
    range_m
        Distance from the antenna to the nearest image edge.
    centre
        Pixel (x, y) of the antenna, where (0, 0) is the center of the first pixel. Detected
        by default.
    fix
        Position, heading and time of the antenna.
    source
        Path of the file that the image was read from.
    input_file
        Name and digest of that file at the time that it was read.
    nodata_mask
        Pixels without data. Set from the masked, NaN and infinite pixels of `echo`.
    """

    echo: AnyArray
    range_m: float | None = None
    centre: tuple[float, float] | None = None
    fix: Fix = Fix()
    source: str | None = None
    input_file: InputFile | None = None
    nodata_mask: BoolArray | None = None

    def __post_init__(self) -> None:
        """Validate the echo and the antenna pixel, and extract the nodata mask."""
        _validate_echo(self.echo)
        _extract_nodata_mask(self)
        if self.edge_distance_px < MIN_SIDE_PX / 2:
            raise InputError(
                f"`centre` {self.center_px} is outside the {self.layout} or at its edge. "
                "Expected X,Y in pixels from the top left corner."
            )

    @cached_property
    def disc(self) -> Circle | None:
        """The radar disc, if the image has one on a uniform background."""
        return find_disc(self.echo)

    @property
    def center_px(self) -> tuple[float, float]:
        """The antenna pixel: `centre`, else the center of an off-center disc, else the image's."""
        if self.centre:
            return self.centre
        height, width = self.echo.shape
        image_center = ((width - 1) / 2, (height - 1) / 2)
        tolerance_px = DISC_CENTER_TOLERANCE * min(height, width) + 1
        if self.disc and math.dist(self.disc.center_px, image_center) > tolerance_px:
            return self.disc.center_px
        return image_center

    @property
    def edge_distance_px(self) -> float:
        """Distance from the antenna to the nearest image edge."""
        x, y = self.center_px
        height, width = self.echo.shape
        return float(min(x, y, width - 1 - x, height - 1 - y) + 0.5)

    @property
    def radius_px(self) -> float:
        """Radius that is read: to the nearest edge, or to the rim of a cropped disc."""
        if self.disc:
            rim_distance_px = self.disc.radius_px - math.dist(self.disc.center_px, self.center_px)
            if rim_distance_px > MIN_CROPPED_RADIUS_RATIO * self.edge_distance_px:
                return rim_distance_px
        return self.edge_distance_px

    @property
    def max_range_m(self) -> float | None:
        """Range that the data covers: `radius_px` in meters."""
        if self.range_m is None:
            return None
        return self.range_m * (self.radius_px / self.edge_distance_px)

    @property
    def layout(self) -> str:
        """Description of the size. Images with equal layouts can be averaged."""
        height, width = self.echo.shape
        return f"image of {width} x {height} px"


# Not a `type` statement, because `isinstance` rejects those aliases.
Frame = Scan | Ppi


@dataclass(frozen=True, eq=False)
class SarImage:
    """A Cartesian radar image, such as a SAR tile.

    Attributes
    ----------
    pixels
        8-bit amplitude of shape (rows, columns).
    valid_mask
        Pixels that have data. None if all do.
    georeference
        Transform and CRS of the pixels.
    time
        Acquisition time.
    source
        Path of the file that the image was read from.
    input_file
        Name and digest of that file at the time that it was read.
    """

    pixels: UInt8Array
    valid_mask: BoolArray | None = None
    georeference: Georeference | None = None
    time: datetime | None = None
    source: str | None = None
    input_file: InputFile | None = None


def _validate_echo(echo: AnyArray) -> None:
    """Raise InputError if `echo` cannot be one antenna rotation."""
    if echo.ndim != 2 or echo.dtype.kind not in "uif":
        raise InputError(
            f"expected one scan as a 2-D array of real numbers, got shape {echo.shape} "
            f"and dtype {echo.dtype}."
        )
    if not MIN_SIDE_PX <= min(echo.shape) <= max(echo.shape) <= MAX_SIDE_PX:
        raise InputError(
            f"expected a radar scan with {MIN_SIDE_PX} to {MAX_SIDE_PX} samples per side, got "
            f"{echo.shape[1]} x {echo.shape[0]}. For a SAR image, set `geometry='map'`."
        )


def _extract_nodata_mask(frame: Frame) -> None:
    """Record the masked, NaN and infinite cells in `nodata_mask`, and set their echo to 0."""
    echo = np.ma.getdata(frame.echo)
    nodata_mask = np.ma.getmask(frame.echo)
    if echo.dtype.kind == "f":
        nodata_mask = nodata_mask | ~np.isfinite(echo)
    if nodata_mask.any():
        echo = np.where(nodata_mask, 0, echo)
        object.__setattr__(frame, "nodata_mask", nodata_mask)
    object.__setattr__(frame, "echo", echo)
