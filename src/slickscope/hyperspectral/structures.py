"""The hyperspectral cube, which may be far larger than memory and is read in blocks."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from slickscope.core import limits
from slickscope.core.arrays import AnyArray, BoolArray, Float32Array, Float64Array
from slickscope.core.errors import InputError
from slickscope.core.geo.georeference import Georeference
from slickscope.core.io.input_files import FileSnapshot, InputFile, describe_inputs
from slickscope.hyperspectral.spectra import projection
from slickscope.hyperspectral.spectra.radiometry import infer_quantity

MIN_BAND_COUNT = 5  # an RGBA image has four
BLOCK_VALUE_COUNT = 2**23  # read at a time
MAX_NODATA_SENTINEL = -9999  # stored values at or below it are nodata, even if undeclared

SAMPLE_PIXEL_COUNT = 8192
MIN_SAMPLE_ROW_COUNT = 96
MIN_VALID_BAND_FRACTION = 0.5  # of a sampled pixel
MAX_MISSING_PIXEL_FRACTION = 0.1  # of a readable band
# The number of sample spectra from which the quantity is inferred.
MIN_QUANTITY_SPECTRA = 24
MAX_QUANTITY_SPECTRA = 512

ARRAY_NAME = "the array"  # in messages about a cube that has no file

type Box = tuple[slice, slice]  # rows and columns


class NotACubeError(InputError):
    """The input is valid, but is another kind of data, such as a mask or a photo."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Cube:
    """A hyperspectral image whose pixels are loaded on demand. `read` creates one.

    Loading pixels raises `InputError` if a source file has changed since the cube was opened.

    Attributes
    ----------
    shape
        The number of rows, columns and bands.
    read_raw_rows
        Returns the stored values of a slice of rows, as (rows, columns, bands).
    is_column_major
        Whether the values are in memory in Fortran order, as MATLAB stores them.
    wavelengths_nm
        The center wavelength of each band, if known.
    good_bands
        ENVI's bad band list: False for each band that is marked bad.
    gain, offset
        The calibration, per band or for all bands: a value is ``stored * gain + offset``.
    nodata
        The stored value that marks missing data.
    specified_quantity
        "reflectance" or "radiance", if the user specified it.
    quantity_hint
        The quantity that the header or the file name suggests.
    georeference
        The affine transform and coordinate reference system, if known.
    time
        The acquisition time in UTC, if known.
    source
        The path from which the cube was opened. None for an array.
    snapshot
        The state of the header and the data file when the cube was opened.
    """

    shape: tuple[int, int, int]
    read_raw_rows: Callable[[slice], AnyArray] = field(repr=False)
    is_column_major: bool = field(default=False, repr=False)
    wavelengths_nm: Float64Array | None = field(default=None, repr=False)
    good_bands: BoolArray | None = field(default=None, repr=False)
    gain: Float64Array | float = field(default=1.0, repr=False)
    offset: Float64Array | float = field(default=0.0, repr=False)
    nodata: float | None = None
    specified_quantity: str | None = None
    quantity_hint: str | None = field(default=None, repr=False)
    georeference: Georeference | None = field(default=None, repr=False)
    time: datetime | None = None
    source: str | None = None
    snapshot: FileSnapshot = field(default_factory=lambda: FileSnapshot({}), repr=False)

    def __post_init__(self) -> None:
        """Validate the shape, the band metadata and the georeference."""
        row_count, column_count, band_count = self.shape
        if min(row_count, column_count) < 1 or band_count < MIN_BAND_COUNT:
            raise NotACubeError(
                f"not a hyperspectral cube: it has {column_count} x {row_count} px and a band "
                f"count of {band_count}, expected at least {MIN_BAND_COUNT} bands."
            )
        check_size_limits(self.shape)
        self._check_band_metadata()
        if self.georeference:
            self.georeference.validate(self.shape)

    @classmethod
    def from_array(cls, values: AnyArray) -> Self:
        """Wrap an array of (rows, columns, bands). Masked values are nodata."""
        if values.ndim != 3 or values.dtype.kind not in "iuf":
            raise NotACubeError(
                "expected real numbers of shape (rows, columns, bands), "
                f"got {values.dtype} of shape {values.shape}."
            )
        if isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values.astype(np.float32), np.nan)
        return cls(
            shape=values.shape,
            read_raw_rows=values.__getitem__,
            is_column_major=abs(values.strides[0]) < abs(values.strides[1]),
        )

    @property
    def name(self) -> str:
        """The name of the cube in error messages."""
        return self.source or ARRAY_NAME

    @property
    def file_name(self) -> str:
        """The name of the cube in results and models, which has no directory."""
        return Path(self.name).name

    @property
    def band_count(self) -> int:
        """The number of bands."""
        return self.shape[2]

    @property
    def has_data(self) -> bool:
        """Whether any sampled pixel is not nodata."""
        return len(self.sample_spectra) > 0

    def read(self, rows: slice = slice(None)) -> Float32Array:
        """Read calibrated values.

        Parameters
        ----------
        rows
            The rows to read. Defaults to all.

        Returns
        -------
        numpy.ndarray
            float32 of shape (rows, columns, bands), with NaN for nodata.
        """
        row_indices = range(self.shape[0])[rows]
        row_span = slice(min(row_indices, default=0), max(row_indices, default=-1) + 1)
        with self._require_unchanged_files():
            return self._calibrate_values(self.read_raw_rows(row_span)[:: row_indices.step])

    def get_blocks(self) -> list[Box]:
        """Partition the cube into contiguous blocks whose projections fit in the CPU cache."""
        row_count, column_count, band_count = self.shape
        line_count, line_length = (
            (column_count, row_count) if self.is_column_major else (row_count, column_count)
        )
        lines_per_block = max(BLOCK_VALUE_COUNT // (line_length * band_count), 1)
        full_line = slice(0, line_length)
        blocks = []
        for start in range(0, line_count, lines_per_block):
            lines = slice(start, min(start + lines_per_block, line_count))
            blocks.append((full_line, lines) if self.is_column_major else (lines, full_line))
        return blocks

    def project_bands(self, box: Box, weights: Float32Array) -> Float32Array:
        """Compute weighted sums of the calibrated bands.

        Parameters
        ----------
        box
            The rows and columns to read, such as an item of `get_blocks`.
        weights
            An array of shape (outputs, bands).

        Returns
        -------
        numpy.ndarray
            float32 of shape (outputs, rows, columns), with NaN for nodata.
        """
        rows, columns = box
        raw_weights = (weights * self.gain).astype(np.float32)
        used_bands = np.flatnonzero(weights.any(axis=0))
        with self._require_unchanged_files():
            block = self.read_raw_rows(rows)[:, columns]
            # A line is a row or a column, whichever is contiguous in memory.
            lines = block.transpose(1, 2, 0) if self.is_column_major else block.transpose(0, 2, 1)
            projections = projection.project_lines(lines, raw_weights, used_bands, self.nodata)
        if np.any(self.offset):
            projections += (weights * self.offset).sum(axis=1)[:, None, None]
        return projections.swapaxes(1, 2) if self.is_column_major else projections

    def describe_files(self) -> tuple[InputFile, ...]:
        """Return the names and digests of the source files: for ENVI, the header and the data."""
        with self._require_unchanged_files():
            return describe_inputs(self.snapshot.signatures)

    @cached_property
    def sample_spectra(self) -> Float32Array:
        """Spectra from a staggered grid over the scene, as (pixels, bands), without nodata."""
        row_count, column_count, _ = self.shape
        sample_row_count = min(
            row_count, max(MIN_SAMPLE_ROW_COUNT, SAMPLE_PIXEL_COUNT // column_count)
        )
        sample_rows = np.linspace(0, row_count - 1, sample_row_count).round().astype(int)
        column_step = math.ceil(column_count * sample_row_count / SAMPLE_PIXEL_COUNT)
        raw_spectra = []
        with self._require_unchanged_files():
            for index, row in enumerate(sample_rows):
                first_column = index % min(column_step, column_count)
                row_values = self.read_raw_rows(slice(row, row + 1))[0]
                raw_spectra.append(np.array(row_values[first_column::column_step]))
        spectra = self._calibrate_values(np.concatenate(raw_spectra))
        is_valid = np.isfinite(spectra).mean(axis=1) > MIN_VALID_BAND_FRACTION
        return spectra.compress(is_valid, axis=0)

    @cached_property
    def readable_bands(self) -> BoolArray:
        """Which bands are neither marked bad nor empty."""
        missing_counts = np.count_nonzero(np.isnan(self.sample_spectra), axis=0)
        max_missing_count = MAX_MISSING_PIXEL_FRACTION * len(self.sample_spectra)
        has_values: BoolArray = missing_counts <= max_missing_count
        return has_values if self.good_bands is None else has_values & self.good_bands

    @cached_property
    def usable_bands(self) -> BoolArray:
        """Which bands are readable and not constant. If all are constant, the readable ones."""
        max_values = np.fmax.reduce(self.sample_spectra, initial=-np.inf)
        min_values = np.fmin.reduce(self.sample_spectra, initial=np.inf)
        is_varying: BoolArray = max_values > min_values
        return self.readable_bands & is_varying if is_varying.any() else self.readable_bands

    @cached_property
    def quantity(self) -> str | None:
        """Either "reflectance" or "radiance", or None if it cannot be determined.

        The user's value has priority, then the spectra. The header has the lowest priority, because
        reflectance products inherit its text from radiance products.
        """
        if self.specified_quantity:
            return self.specified_quantity
        if self.wavelengths_nm is None or len(self.sample_spectra) < MIN_QUANTITY_SPECTRA:
            return self.quantity_hint
        step = len(self.sample_spectra) // MAX_QUANTITY_SPECTRA + 1
        spectra = self.sample_spectra[::step, self.usable_bands]
        inferred_quantity = infer_quantity(spectra, self.wavelengths_nm[self.usable_bands])
        return inferred_quantity or self.quantity_hint or "reflectance"

    def _check_band_metadata(self) -> None:
        band_metadata = {
            "wavelengths": self.wavelengths_nm,
            "bad band list entries": self.good_bands,
            "gains": self.gain,
            "offsets": self.offset,
        }
        for description, values in band_metadata.items():
            if isinstance(values, np.ndarray) and values.ndim and len(values) != self.band_count:
                raise InputError(
                    f"the cube has {self.band_count} bands but {len(values)} {description}, "
                    "expected one for each band."
                )
        if not (np.isfinite(self.gain + np.asarray(self.offset)).all() and np.any(self.gain)):
            raise InputError(
                "invalid calibration: the gains are all 0, or a gain or offset is not finite."
            )

    @contextmanager
    def _require_unchanged_files(self) -> Iterator[None]:
        """Check the files before a read, as a truncated memory map would crash, and after it."""
        self.snapshot.check_unchanged()
        try:
            yield
        finally:
            self.snapshot.check_unchanged()

    def _calibrate_values(self, raw_values: AnyArray) -> Float32Array:
        """Apply the gain and offset to (..., bands), and replace nodata with NaN."""
        with np.errstate(invalid="ignore", over="ignore"):
            uncalibrated = projection.convert_to_float32(raw_values, self.nodata)
            values: Float32Array = uncalibrated * np.float32(self.gain) + np.float32(self.offset)
        all_bands = np.arange(self.band_count)
        is_constant = projection.find_constant_spectra(uncalibrated[..., None], all_bands)[..., 0]
        values[is_constant] = np.nan
        values[np.isinf(values) | (uncalibrated <= MAX_NODATA_SENTINEL)] = np.nan
        return values


def check_size_limits(shape: tuple[int, int, int]) -> None:
    """Raise `InputError` if a cube of `shape` exceeds a documented limit."""
    row_count, column_count, band_count = shape
    limits.CUBE_BANDS.check(band_count)
    limits.RASTER_PIXELS.check(row_count * column_count)
    limits.CUBE_VALUES.check(row_count * column_count * band_count)
    limits.CUBE_ROW_VALUES.check(column_count * band_count)
