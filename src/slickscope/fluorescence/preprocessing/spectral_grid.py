"""The emission and excitation wavelengths on which a library and its queries are compared."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, Float64Array
from slickscope.core.errors import InputError
from slickscope.fluorescence.preprocessing.quality_control import get_rejection_reasons
from slickscope.fluorescence.structures import EXCITATION_TOLERANCE_NM, Spectra

# The values are empirical.
MIN_BAND_COUNT = 8
MAX_EXCITATION_OFFSET_NM = 1.5  # between a query and the library excitation it is compared with
MIN_BAND_COVERAGE = 0.8  # fraction of the library's spectra that must have a band
MIN_EMISSION_FRACTION = 0.01  # of a class's peak; ends of the range below it are trimmed
# These two bound the cost of finding the emission range.
MAX_COARSE_BAND_COUNT = 128
MAX_ROWS_PER_CLASS = 200


@dataclass(frozen=True, eq=False)
class SpectralGrid:
    """The wavelengths at which a library was measured."""

    wavelength_nm: Float64Array
    excitation_nm: Float64Array  # a single NaN if the library specifies none
    coverage_mask: BoolArray  # (excitations, bands)

    @classmethod
    def from_aligned_spectra(cls, spectra: Spectra) -> Self:
        """Recover the grid of spectra that were already aligned to one."""
        excitation_nm, first_rows = np.unique(spectra.excitation_nm, return_index=True)
        return cls(spectra.wavelength_nm, excitation_nm, np.isfinite(spectra.intensity[first_rows]))

    def find_excitation_indices(self, spectra: Spectra) -> AnyArray:
        """Return each row's index in `excitation_nm`, or -1 if none matches."""
        return _find_excitation_indices(self.excitation_nm, spectra)


def select_grid(spectra: Spectra, max_band_count: int | None) -> SpectralGrid:
    """Select the bands and excitations that nearly all valid rows cover.

    With `max_band_count`, the ends without emission are trimmed, and the remaining range is
    downsampled to at most that many bands.
    """
    reasons = get_rejection_reasons(spectra)
    valid_spectra = spectra[reasons == ""]
    if not len(valid_spectra):
        raise InputError(f"No usable spectrum: {format_measurement_name(spectra, 0)} {reasons[0]}.")
    wavelength_nm = _select_wavelengths(valid_spectra)
    if max_band_count:
        wavelength_nm = _reduce_wavelengths(valid_spectra, wavelength_nm, max_band_count)
    excitation_nm = _select_excitations(valid_spectra)
    coverage_mask = _compute_coverage_mask(valid_spectra, wavelength_nm, excitation_nm)

    has_enough_bands = coverage_mask.sum(axis=1) >= MIN_BAND_COUNT
    if not has_enough_bands.any():
        raise InputError(
            f"The spectra have fewer than {MIN_BAND_COUNT} wavelengths in common. "
            "Use spectra that cover the same wavelength range."
        )
    coverage_mask = coverage_mask[has_enough_bands]
    is_band_used = coverage_mask.any(axis=0)
    return SpectralGrid(
        wavelength_nm[is_band_used], excitation_nm[has_enough_bands], coverage_mask[:, is_band_used]
    )


def format_measurement_name(spectra: Spectra, row: int) -> str:
    """Return the name by which messages refer to a row's measurement."""
    measurement = spectra.measurement[row]
    sample = spectra.sample[row]
    if measurement and sample and measurement != sample:
        return f"measurement {measurement} of {sample}"
    return str(measurement or sample or f"spectrum {row + 1}")


def _find_excitation_indices(excitation_nm: Float64Array, spectra: Spectra) -> AnyArray:
    if np.isnan(excitation_nm[0]):
        return np.zeros(len(spectra), int)
    offsets_nm = np.abs(spectra.excitation_nm[:, None] - excitation_nm)
    is_close = offsets_nm.min(axis=1) <= MAX_EXCITATION_OFFSET_NM
    # A row without an excitation is unambiguous if the library has only one.
    is_implied = np.isnan(offsets_nm[:, 0]) & (len(excitation_nm) == 1)
    return np.where(is_close, offsets_nm.argmin(axis=1), np.where(is_implied, 0, -1))


def _select_wavelengths(spectra: Spectra) -> Float64Array:
    """Return the wavelengths of the row with the median number of bands."""
    is_finite = np.isfinite(spectra.intensity)
    median_row = np.argsort(is_finite.sum(axis=1))[len(spectra) // 2]
    wavelength_nm: Float64Array = spectra.wavelength_nm[is_finite[median_row]]
    # The rows of an excitation-emission matrix can start at different wavelengths.
    if len(np.unique(spectra.excitation_nm)) > 1:
        first_nm, last_nm = spectra.wavelength_nm[is_finite.any(axis=0)][[0, -1]]
        if (first_nm, last_nm) != (wavelength_nm[0], wavelength_nm[-1]):
            wavelength_nm = np.arange(first_nm, last_nm, np.median(np.diff(wavelength_nm)))
    return wavelength_nm


def _reduce_wavelengths(
    spectra: Spectra, wavelength_nm: Float64Array, max_band_count: int
) -> Float64Array:
    first_nm, last_nm = _find_emission_range(spectra, wavelength_nm)
    wavelength_nm = wavelength_nm[(wavelength_nm >= first_nm) & (wavelength_nm <= last_nm)]
    if len(wavelength_nm) > max_band_count:
        return np.linspace(wavelength_nm[0], wavelength_nm[-1], max_band_count)
    return wavelength_nm


def _find_emission_range(spectra: Spectra, wavelength_nm: Float64Array) -> tuple[float, float]:
    """Return the first and last wavelengths at which any class fluoresces."""
    band_count = min(len(wavelength_nm), MAX_COARSE_BAND_COUNT)
    coarse_nm = np.linspace(wavelength_nm[0], wavelength_nm[-1], band_count)
    has_emission = np.zeros(band_count, bool)
    for label in set(spectra.label):
        rows = np.random.default_rng(0).permutation(np.flatnonzero(spectra.label == label))
        intensity = spectra[rows[:MAX_ROWS_PER_CLASS]].resample(coarse_nm).intensity
        mean = np.nan_to_num(intensity).mean(axis=0)
        has_emission |= mean > MIN_EMISSION_FRACTION * mean.max()
    emission_bands = np.flatnonzero(has_emission)
    if len(emission_bands) < MIN_BAND_COUNT:
        return 0, np.inf
    first, last = np.clip((emission_bands[0] - 1, emission_bands[-1] + 1), 0, band_count - 1)
    return coarse_nm[first], coarse_nm[last]


def _select_excitations(spectra: Spectra) -> Float64Array:
    """Return the distinct excitation wavelengths, or a single NaN if none is specified."""
    excitation_nm = np.unique(spectra.excitation_nm[np.isfinite(spectra.excitation_nm)])
    if not len(excitation_nm):
        return np.array([np.nan])
    return excitation_nm[np.diff(excitation_nm, prepend=-np.inf) > EXCITATION_TOLERANCE_NM]


def _compute_coverage_mask(
    spectra: Spectra, wavelength_nm: Float64Array, excitation_nm: Float64Array
) -> BoolArray:
    excitation_indices = _find_excitation_indices(excitation_nm, spectra)
    is_finite = np.isfinite(spectra.resample(wavelength_nm).intensity)
    coverage = [
        is_finite[excitation_indices == index].mean(axis=0) for index in range(len(excitation_nm))
    ]
    return np.array(coverage) >= MIN_BAND_COVERAGE
