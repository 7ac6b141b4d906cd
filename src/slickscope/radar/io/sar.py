"""Conversion of a SAR image of any dtype and unit to the 8-bit amplitude that the networks read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, UInt8Array
from slickscope.core.errors import InputError
from slickscope.core.geo.georeference import Georeference
from slickscope.core.io.images import reject_multipage_tiff
from slickscope.core.regions import find_regions, regions_to_mask
from slickscope.radar.structures.disc import find_disc
from slickscope.radar.structures.frames import SarImage

PREVIEW_SIDE_PX = 1024
MEDIAN_GRAY_LEVEL = 128
NODATA_THRESHOLD = -999  # values at or below it, such as -9999, are undeclared nodata
MAX_DB_FROM_MEDIAN = 99  # prevents overflow in the conversion to amplitude
BLACK_FILL_SIDE_PX = 24  # a pure black square of this size marks its region as nodata
# Mean gray level of a disc's inner quarter over that of its outer quarter. Empirical.
MIN_PPI_DECAY_RATIO = 1.4


@dataclass(frozen=True)
class _AmplitudeScaler:
    """Maps stored values to 8-bit amplitude with the median at `MEDIAN_GRAY_LEVEL`.

    8-bit images are unchanged. Other integers are interpreted as amplitude, floats as power, and
    values with a negative median as decibels.
    """

    median: float
    is_power: bool
    scale: float  # with `offset`, as a GeoTIFF declares them for its stored values
    offset: float

    @classmethod
    def from_preview(cls, preview: AnyArray, scale: float = 1, offset: float = 0) -> Self:
        """Estimate the median from a subsampled copy of the complete image."""
        values, valid_mask = _decode_values(preview, scale, offset)
        median = float(np.median(values[valid_mask])) if valid_mask.any() else 1.0
        return cls(median, preview.dtype.kind == "f", scale, offset)

    def convert_values(self, stored_values: AnyArray) -> tuple[UInt8Array, BoolArray]:
        """Return the gray levels and the mask of valid pixels."""
        values, valid_mask = _decode_values(stored_values, self.scale, self.offset)
        if values.dtype == np.uint8:
            return values, valid_mask
        values = np.where(valid_mask, values, self.median).astype(np.float32)
        if self.median <= 0:
            relative_db = (values - self.median).clip(-MAX_DB_FROM_MEDIAN, MAX_DB_FROM_MEDIAN)
            amplitude = np.exp(relative_db * np.float32(np.log(10) / 20))
        else:
            amplitude = (values / self.median).clip(0) ** (0.5 if self.is_power else 1)
        return (amplitude * MEDIAN_GRAY_LEVEL + 0.5).clip(1, 255).astype(np.uint8), valid_mask


def convert_array(values: AnyArray) -> SarImage:
    """Convert a 2-D array of amplitude, power, decibels or complex values."""
    if values.ndim != 2 or values.dtype.kind not in "uifc" or not values.size:
        raise InputError(
            f"expected a 2-D array of numbers, got shape {values.shape} and dtype {values.dtype}."
        )
    step = _compute_preview_step(values)
    scaler = _AmplitudeScaler.from_preview(values[::step, ::step])
    return _build_sar_image(*scaler.convert_values(values))


def read_tiff(path: Path) -> SarImage:
    """Read the first band in strips, so that only the 8-bit image is completely in memory."""
    from slickscope.core.io.geotiff import open_raster

    with path.open("rb") as file:
        reject_multipage_tiff(file)
    with open_raster(path) as raster:
        bands = raster.read_band_metadata()
        preview = raster.read_preview(PREVIEW_SIDE_PX)
        scaler = _AmplitudeScaler.from_preview(preview, bands.scales[0], bands.offsets[0])
        pixels = np.empty(raster.shape, np.uint8)
        valid_mask = np.empty(raster.shape, bool)
        for rows, values in raster.iterate_strips():
            pixels[rows], valid_mask[rows] = scaler.convert_values(values)
        return _build_sar_image(pixels, valid_mask, raster.georeference)


def is_ppi(image: SarImage) -> bool:
    """Return whether `image` shows a disc that darkens outwards, as only a marine radar's does."""
    disc = find_disc(image.pixels)
    if disc is None:
        return False
    step = _compute_preview_step(image.pixels)
    preview = image.pixels[::step, ::step]
    rows, columns = np.indices(preview.shape) * step
    is_on_disc = preview != preview[0, 0]  # the corner has the value of the background
    distance_px = np.hypot(columns - disc.center_px[0], rows - disc.center_px[1])
    values_by_distance = preview[is_on_disc][distance_px[is_on_disc].argsort()]
    inner_quarter, _, _, outer_quarter = np.array_split(values_by_distance, 4)
    if not outer_quarter.size:
        return False
    return bool(inner_quarter.mean() > MIN_PPI_DECAY_RATIO * outer_quarter.mean())


def _compute_preview_step(image: AnyArray) -> int:
    return max(int(max(image.shape)) // PREVIEW_SIDE_PX, 1)


def _decode_values(
    stored_values: AnyArray, scale: float, offset: float
) -> tuple[AnyArray, BoolArray]:
    """Return real physical values and the mask of valid pixels."""
    values = np.ma.getdata(stored_values)
    if values.dtype.kind == "c":
        values = np.abs(values)
    valid_mask = ~np.ma.getmaskarray(stored_values) & np.isfinite(values)
    if values.dtype == np.uint8:
        return values, valid_mask
    valid_mask &= values != 0  # speckle rounds to zero only at 8 bits, so this is undeclared nodata
    if (scale, offset) != (1, 0):
        values = values * np.float32(scale) + np.float32(offset)
    return values, valid_mask & (values > NODATA_THRESHOLD)


def _build_sar_image(
    pixels: UInt8Array, valid_mask: BoolArray, georeference: Georeference | None = None
) -> SarImage:
    """Mark black fill and constant images as nodata, and replace nodata with the median."""
    if pixels.min() == pixels.max():
        valid_mask = np.zeros_like(valid_mask)
    else:
        valid_mask = valid_mask & ~_find_black_fill(pixels)
    if valid_mask.all():
        return SarImage(pixels, None, georeference)
    # The network would classify black as oil, and misclassify the sea next to it.
    step = _compute_preview_step(pixels)
    valid_values = pixels[::step, ::step][valid_mask[::step, ::step]]
    fill_value = np.uint8(np.median(valid_values) if valid_values.size else MEDIAN_GRAY_LEVEL)
    return SarImage(np.where(valid_mask, pixels, fill_value), valid_mask, georeference)


def _find_black_fill(pixels: UInt8Array) -> BoolArray:
    """Return the wide areas of pure black. Even the darkest slick contains noise."""
    kernel = np.ones((BLACK_FILL_SIDE_PX, BLACK_FILL_SIDE_PX), np.uint8)
    core_mask: BoolArray = cv2.dilate(pixels, kernel) == 0
    if not core_mask.any():
        return core_mask
    black_regions = find_regions(pixels == 0, BLACK_FILL_SIDE_PX**2)
    fill_regions = [region for region in black_regions if region.get_values(core_mask).any()]
    return regions_to_mask(pixels.shape, fill_regions)
