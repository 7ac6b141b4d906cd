"""`Spectra`, the in-memory form of a spectra table, which every reader returns."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from slickscope.core.arrays import AnyArray, BoolArray, Float64Array
from slickscope.core.errors import InputError
from slickscope.core.io.paths import PathLike
from slickscope.core.limits import SPECTRA_VALUES

if TYPE_CHECKING:
    from pandas import DataFrame

type SpectraFiles = PathLike | Iterable[PathLike] | DataFrame  # files or directories
type SpectraLike = (
    Spectra | tuple[ArrayLike, ArrayLike] | SpectraFiles
)  # (wavelength_nm, intensity)

EXCITATION_TOLERANCE_NM = 0.5  # excitation wavelengths this close count as equal
NAME_COLUMNS = ("measurement", "sample", "label")
SERIES_COLUMNS = ("thickness_um", "proportion", "excitation_nm")
METADATA_COLUMNS = (*NAME_COLUMNS, *SERIES_COLUMNS, "saturated")
MIN_BANDS_TO_AVERAGE = 3  # a target band that spans fewer source bands is interpolated instead


@dataclass(frozen=True)
class SourceFile:
    """An input file, with the digest of the bytes that were read from it."""

    path: Path
    sha256: str


def serialize_inputs(inputs: Iterable[SourceFile]) -> list[dict[str, str]]:
    """Return the form that results and model cards store: file names without directories."""
    return [{"path": source.path.name, "sha256": source.sha256} for source in inputs]


@dataclass(frozen=True, eq=False)
class Spectra:
    """Fluorescence spectra, one per row. Use `Spectra.of` to build them from arrays.

    Attributes
    ----------
    wavelength_nm
        Ascending emission wavelengths, of shape (bands,).
    intensity
        Shape (rows, bands). NaN where a band was not measured or is masked.
    measurement
        Measurement name per row. A sample's rows with the same name form one measurement.
    sample
        Name of the physical oil per row.
    label
        Oil class per row, or the empty string if it is unknown.
    thickness_um, proportion, excitation_nm
        Position of each row in a series. NaN where it is unknown.
    saturated
        Whether the detector was saturated, determined before any correction.
    inputs
        The path and SHA-256 digest of each input file.
    """

    wavelength_nm: Float64Array
    intensity: Float64Array
    measurement: AnyArray
    sample: AnyArray
    label: AnyArray
    thickness_um: Float64Array
    proportion: Float64Array
    excitation_nm: Float64Array
    saturated: BoolArray
    inputs: tuple[SourceFile, ...] = ()

    @classmethod
    def of(
        cls,
        wavelength_nm: ArrayLike,
        intensity: ArrayLike,
        *,
        measurement: ArrayLike = "",
        sample: ArrayLike = "",
        label: ArrayLike = "",
        thickness_um: ArrayLike = np.nan,
        proportion: ArrayLike = np.nan,
        excitation_nm: ArrayLike = np.nan,
        saturated: ArrayLike = False,
    ) -> Self:
        """Build spectra from arrays. Each keyword takes one value, or one value per row.

        Parameters
        ----------
        wavelength_nm
            Unique positive emission wavelengths in any order, of shape (bands,).
        intensity
            Shape (bands,) for one spectrum, or (rows, bands).
        measurement
            Measurement name. A sample's rows with the same name form one measurement.
        sample
            Name of the physical oil.
        label
            Oil class.
        thickness_um
            Film thickness in micrometers.
        proportion
            Mixing proportion of a blend.
        excitation_nm
            Excitation wavelength in nanometers.
        saturated
            Whether the detector was saturated.
        """
        sorted_wavelength_nm, values = _sort_bands(wavelength_nm, intensity)
        row_count = len(values)
        return cls(
            wavelength_nm=sorted_wavelength_nm,
            intensity=values,
            measurement=_make_column("measurement", measurement, str, row_count),
            sample=_make_column("sample", sample, str, row_count),
            label=_make_column("label", label, str, row_count),
            thickness_um=_make_column("thickness_um", thickness_um, float, row_count),
            proportion=_make_column("proportion", proportion, float, row_count),
            excitation_nm=_make_column("excitation_nm", excitation_nm, float, row_count),
            saturated=_make_column("saturated", saturated, bool, row_count),
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Stack rows on the union of their wavelengths, with NaN at the bands that a row lacks."""
        if len(parts) == 1:
            return parts[0]
        wavelength_nm = np.unique(np.concatenate([part.wavelength_nm for part in parts]))
        row_count = sum(map(len, parts))
        SPECTRA_VALUES.check(row_count * len(wavelength_nm))
        intensity = np.full((row_count, len(wavelength_nm)), np.nan)
        start = 0
        for part in parts:
            band_indices = np.searchsorted(wavelength_nm, part.wavelength_nm)
            intensity[start : start + len(part), band_indices] = part.intensity
            start += len(part)
        columns = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in METADATA_COLUMNS
        }
        inputs = tuple(dict.fromkeys(source for part in parts for source in part.inputs))
        return cls(wavelength_nm, intensity, **columns, inputs=inputs)

    def __len__(self) -> int:
        """Return the number of rows."""
        return len(self.intensity)

    def __getitem__(self, rows: AnyArray | slice | list[int]) -> Self:
        """Select rows by mask, slice or indices."""
        columns = {name: getattr(self, name)[rows] for name in ("intensity", *METADATA_COLUMNS)}
        return replace(self, **columns)

    @property
    def series_values(self) -> Float64Array:
        """The thickness, proportion and excitation of each row, of shape (rows, 3)."""
        return np.column_stack([getattr(self, name) for name in SERIES_COLUMNS])

    @cached_property
    def measurement_indices(self) -> AnyArray:
        """The measurement index of each row, in order of first appearance.

        Where `measurement` is empty, the nth occurrence of a series step belongs to the sample's
        nth measurement. A row that has no sample name either is a measurement by itself.
        """
        index_by_key: dict[tuple[str, str | int], int] = {}
        occurrence_counts = Counter[tuple[Any, ...]]()
        steps = np.nan_to_num(self.series_values, nan=-1).tolist()
        names = zip(self.sample.tolist(), self.measurement.tolist(), strict=True)
        indices = []
        for row, (sample, measurement) in enumerate(names):
            if measurement:
                key = (sample, measurement)
            elif sample:
                step = (sample, *steps[row])
                occurrence_counts[step] += 1
                key = (sample, occurrence_counts[step])
            else:
                key = (sample, row)
            indices.append(index_by_key.setdefault(key, len(index_by_key)))
        return np.array(indices)

    @cached_property
    def first_row_indices(self) -> AnyArray:
        """The index of each measurement's first row."""
        return np.unique(self.measurement_indices, return_index=True)[1]

    @property
    def measurement_count(self) -> int:
        """The number of measurements."""
        return len(self.first_row_indices)

    @cached_property
    def physical_sample_ids(self) -> AnyArray:
        """An integer per measurement that identifies its sample. Unnamed samples are distinct."""
        names = self.sample[self.first_row_indices]
        named_ids = np.unique(names, return_inverse=True)[1]
        unnamed_ids = -1 - np.arange(len(names))
        return np.unique(np.where(names == "", unnamed_ids, named_ids), return_inverse=True)[1]

    def name_measurements(self) -> Self:
        """Name unnamed measurements #1, #2, ..., so that dropping rows cannot regroup the rest."""
        default_names = np.char.add("#", (self.measurement_indices + 1).astype(str))
        names = np.where(self.measurement == "", default_names, self.measurement)
        return replace(self, measurement=names)

    def group_by_valid_bands(self) -> list[tuple[AnyArray, AnyArray]]:
        """Return (row indices, band indices) for each distinct pattern of finite values."""
        is_finite = np.isfinite(self.intensity)
        rows_by_pattern: dict[bytes, list[int]] = {}
        for row, pattern in enumerate(np.packbits(is_finite, axis=1)):
            rows_by_pattern.setdefault(pattern.tobytes(), []).append(row)
        return [
            (np.array(rows), np.flatnonzero(is_finite[rows[0]]))
            for rows in rows_by_pattern.values()
        ]

    def resample(self, wavelength_nm: Float64Array, extrapolation_nm: float = 0) -> Self:
        """Resample to `wavelength_nm`, interpolating across gaps within a row.

        A row's edge value extends by half a band step or by `extrapolation_nm`, whichever is
        larger; beyond that the result is NaN. A target band that spans several source bands gets
        their mean, so that downsampling uses every value.
        """
        if np.array_equal(wavelength_nm, self.wavelength_nm) and np.isfinite(self.intensity).all():
            return self
        intensity = np.full((len(self), len(wavelength_nm)), np.nan)
        for rows, bands in self.group_by_valid_bands():
            if len(bands) > 1:
                values = self.intensity[rows].take(bands, axis=1)
                intensity[rows] = _resample_rows(
                    values, self.wavelength_nm[bands], wavelength_nm, extrapolation_nm
                )
        return replace(self, wavelength_nm=wavelength_nm, intensity=intensity)


def normalize_proportions(proportions: Float64Array) -> Float64Array:
    """Return a column of proportions as fractions. If any exceeds 1, all are percentages."""
    out_of_range = proportions[(proportions < 0) | (proportions > 100)]
    if len(out_of_range):
        raise InputError(
            f"Invalid proportion {out_of_range[0]:g}: expected a fraction from 0 to 1, "
            "or a percentage."
        )
    return proportions / 100 if (proportions > 1).any() else proportions


def _sort_bands(
    wavelength_nm: ArrayLike, intensity: ArrayLike
) -> tuple[Float64Array, Float64Array]:
    """Validate both arrays, and return them as floats in ascending order of wavelength."""
    try:
        bands = np.asarray(wavelength_nm, float)
        values = np.array(intensity, float, ndmin=2)
    except (TypeError, ValueError) as error:
        raise InputError(f"`wavelength_nm` and `intensity` must be numeric: {error}.") from None
    if bands.ndim != 1 or values.shape[1:] != bands.shape or not values.size:
        raise InputError(
            f"`intensity` must have shape (rows, {bands.size}), with one value per wavelength, "
            f"got {values.shape}."
        )
    order = np.argsort(bands)
    if not (np.isfinite(bands).all() and bands.min() > 0 and np.diff(bands[order]).all()):
        raise InputError("`wavelength_nm` must contain unique, finite, positive numbers.")
    is_sorted = (np.diff(order) > 0).all()
    return bands[order], values if is_sorted else values[:, order]


def _make_column(name: str, values: ArrayLike, dtype: type, row_count: int) -> AnyArray:
    """Convert one value, or one value per row, to an array of length `row_count`."""
    if dtype is str:
        cells = np.asarray(values, object)
        column = np.array([_convert_to_name(cell) for cell in cells.flat], str).reshape(cells.shape)
    else:
        try:
            column = np.asarray(values, dtype)
        except (TypeError, ValueError) as error:
            raise InputError(f"`{name}` must be of type {dtype.__name__}: {error}.") from None
    if column.shape not in ((), (row_count,)):
        raise InputError(f"`{name}` must have 1 or {row_count} values, got {column.size}.")
    return np.broadcast_to(column, row_count)


def _convert_to_name(value: object) -> str:
    """Convert a cell to text. None, NaN and pandas' NA become the empty string."""
    is_missing = value is None or (not isinstance(value, str) and str(value) in ("nan", "<NA>"))
    return "" if is_missing else str(value).strip()


def _resample_rows(
    values: Float64Array, source_nm: Float64Array, target_nm: Float64Array, extrapolation_nm: float
) -> Float64Array:
    position = np.interp(target_nm, source_nm, np.arange(len(source_nm)))
    left = np.minimum(position.astype(int), len(source_nm) - 2)
    resampled: Float64Array = values[:, left]
    resampled += (position - left) * (values[:, left + 1] - resampled)

    if len(target_nm) > 1:
        half_step_nm = np.gradient(target_nm) / 2
        start, end = np.searchsorted(
            source_nm, (target_nm - half_step_nm, target_nm + half_step_nm)
        )
        band_counts = end - start
        is_averaged = band_counts >= MIN_BANDS_TO_AVERAGE
        if is_averaged.any():
            cumulative = np.pad(np.cumsum(values, axis=1), ((0, 0), (1, 0)))
            sums = cumulative[:, end[is_averaged]] - cumulative[:, start[is_averaged]]
            resampled[:, is_averaged] = sums / band_counts[is_averaged]

    margin_nm = max(np.median(np.diff(source_nm)) / 2, extrapolation_nm)
    is_outside = (target_nm < source_nm[0] - margin_nm) | (target_nm > source_nm[-1] + margin_nm)
    resampled[:, is_outside] = np.nan
    return resampled
