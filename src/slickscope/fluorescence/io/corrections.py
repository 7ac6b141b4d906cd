"""Saturation flags, scatter masks, and the matching of a dark or a blank to spectra."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from slickscope.core.arrays import BoolArray, Float64Array
from slickscope.core.errors import InputError
from slickscope.fluorescence.structures import EXCITATION_TOLERANCE_NM, Spectra

WATER_RAMAN_SHIFT_PER_NM = 3400e-7  # the O-H stretch, 3400 per cm
MIN_FULL_SCALE = 1023  # of a 10-bit detector

# The values below are empirical.
# Clipping this close to the first-order, second-order and Raman lines is attributed to scatter.
CLIPPED_SCATTER_HALF_WIDTHS_NM = (15.0, 15.0, 5.0)
MIN_PLATEAU_BANDS = 3
MIN_EDGE_PLATEAU_BANDS = 16  # array detectors repeat one value in the masked pixels at their ends
MIN_DROP_ROUNDING_STEPS = 6  # beside a clipped plateau
SHORT_PLATEAU_BANDS = 8  # a shorter plateau can be due to chance, so it also needs ...
MIN_SHORT_PLATEAU_DROP = 0.01  # ... a drop of this fraction of its height
ROUNDING_SAMPLE_LEVELS = 4  # minimum number of distinct values that give the rounding step
ROUNDING_STEP_TOLERANCE = 0.01  # relative; gaps that differ by less are equal


def detect_clipped_peaks(intensity: ArrayLike) -> BoolArray:
    """Return whether the peak of each row of (rows, bands) is clipped, ignoring NaN."""
    rows = np.atleast_2d(np.asarray(intensity, float))
    maximum = np.fmax.reduce(rows, axis=1)
    maximum_counts = (rows == maximum[:, None]).sum(axis=1)
    is_clipped: BoolArray = (maximum > 0) & (maximum_counts >= MIN_PLATEAU_BANDS)
    for row in np.flatnonzero(is_clipped):
        is_clipped[row] = _has_clipped_plateau(rows[row][np.isfinite(rows[row])])
    return is_clipped


def detect_saturation(spectra: Spectra, full_scale: float | None = None) -> BoolArray:
    """Return which rows clip, overflow (infinity) or reach `full_scale` outside scatter lines."""
    scatter_mask = compute_scatter_mask(spectra, CLIPPED_SCATTER_HALF_WIDTHS_NM)
    intensity = np.where(scatter_mask, np.nan, spectra.intensity)
    reaches_full_scale: BoolArray = np.fmax.reduce(intensity, axis=1) >= (full_scale or np.inf)
    return reaches_full_scale | detect_clipped_peaks(intensity)


def mask_scatter(spectra: Spectra, half_width_nm: float) -> Spectra:
    """Set the bands near the scatter lines to NaN. Rows of unknown excitation are unchanged."""
    scatter_mask = compute_scatter_mask(spectra, (half_width_nm, half_width_nm, half_width_nm))
    return replace(spectra, intensity=np.where(scatter_mask, np.nan, spectra.intensity))


def compute_scatter_mask(spectra: Spectra, half_widths_nm: tuple[float, float, float]) -> BoolArray:
    """Mask the first-order Rayleigh, second-order Rayleigh and water Raman lines of each row."""
    excitation_nm, excitation_indices = np.unique(spectra.excitation_nm, return_inverse=True)
    with np.errstate(all="ignore"):
        raman_nm = 1 / (1 / excitation_nm - WATER_RAMAN_SHIFT_PER_NM)
        lines_nm = np.array([excitation_nm, 2 * excitation_nm, raman_nm])
    distances_nm = np.abs(spectra.wavelength_nm - lines_nm[..., None])
    line_masks = distances_nm <= np.reshape(half_widths_nm, (3, 1, 1))
    return np.asarray(line_masks.any(axis=0))[excitation_indices]


def align_background(spectra: Spectra, background: Spectra) -> Float64Array:
    """Return a dark's or a blank's intensity at each row and band of `spectra`.

    Replicates are averaged. An error message continues a sentence whose subject is the background.
    """
    resampled = background.resample(spectra.wavelength_nm).intensity
    is_stack_in_same_order = (
        np.isnan(background.excitation_nm).all()
        and len(background) == len(spectra)
        and background.measurement_count == 1
    )
    if is_stack_in_same_order:
        aligned = resampled
    else:
        aligned = np.empty_like(spectra.intensity)
        excitations_nm, excitation_indices = np.unique(spectra.excitation_nm, return_inverse=True)
        for index, excitation_nm in enumerate(excitations_nm):
            replicates = resampled[_match_excitation(background, excitation_nm)]
            counts = np.isfinite(replicates).sum(axis=0)
            mean = np.nansum(replicates, axis=0) / np.where(counts, counts, np.nan)
            aligned[excitation_indices == index] = mean

    is_uncovered = (np.isnan(aligned) & np.isfinite(spectra.intensity)).any(axis=0)
    if is_uncovered.any():
        uncovered_nm = spectra.wavelength_nm[is_uncovered]
        raise InputError(
            f"spans {background.wavelength_nm[0]:g} to {background.wavelength_nm[-1]:g} nm, and "
            f"does not cover {uncovered_nm.size} of the spectrum's wavelengths, from "
            f"{uncovered_nm[0]:g} nm. Measure it with the same settings, or set `grid` to a range "
            "that both cover."
        )
    return aligned


def _match_excitation(background: Spectra, excitation_nm: float) -> BoolArray:
    """Return the background rows at `excitation_nm`, or else those of unspecified excitation."""
    is_equal: BoolArray = (
        np.abs(background.excitation_nm - excitation_nm) <= EXCITATION_TOLERANCE_NM
    )
    if is_equal.any():
        return is_equal
    is_unspecified = np.isnan(background.excitation_nm)
    if np.isnan(excitation_nm) and len(np.unique(background.excitation_nm[~is_unspecified])) == 1:
        return np.ones(len(background), bool)
    if is_unspecified.any():
        return is_unspecified
    if np.isnan(excitation_nm):
        raise InputError(
            "has several excitations, but the spectrum has none. Specify `excitation`."
        )
    raise InputError(
        f"has no scan at {excitation_nm:g} nm excitation. Measure it with the same settings."
    )


def _has_clipped_plateau(values: Float64Array) -> bool:
    """Distinguish clipping from rounding, whose plateau has sides of only a few rounding steps."""
    if not values.size:
        return True  # every value is an overflow
    maximum = values.max()
    if maximum == values.min():
        return bool(maximum >= MIN_FULL_SCALE)
    runs = np.flatnonzero(np.diff(values == maximum, prepend=False, append=False)).reshape(-1, 2)
    start, end = runs[np.argmax(runs[:, 1] - runs[:, 0])]
    width = end - start
    is_at_edge = start == 0 or end == len(values)
    if width < (MIN_EDGE_PLATEAU_BANDS if is_at_edge else MIN_PLATEAU_BANDS):
        return False

    offset = (width - 1) // 2
    sides = values.take([start - offset, end - 1 + offset], mode="clip")
    drop = maximum - sides[sides < maximum].max(initial=values.min())
    min_drop = MIN_DROP_ROUNDING_STEPS * _estimate_rounding_step(values)
    if width < SHORT_PLATEAU_BANDS:
        min_drop = max(min_drop, MIN_SHORT_PLATEAU_DROP * maximum)
    return bool(drop > min_drop)


def _estimate_rounding_step(values: Float64Array) -> float:
    """Return the step of which the gaps between the highest values are multiples."""
    levels = np.unique(values)
    upper_half_start = int(np.searchsorted(levels, levels[-1] / 2))
    levels = levels[min(upper_half_start, max(len(levels) - ROUNDING_SAMPLE_LEVELS, 0)) :]
    gaps = np.sort(np.diff(levels))
    gap_differences = np.diff(gaps)
    is_significant = gap_differences > ROUNDING_STEP_TOLERANCE * gaps[0]
    step = float(gap_differences[is_significant].min(initial=gaps[0]))
    # With a fixed number of significant digits, the step is ten times larger above a power of ten.
    power_of_ten = 10 ** np.floor(np.log10(abs(levels[-1]) or 1))
    return step * 10 if levels[0] < power_of_ten else step
