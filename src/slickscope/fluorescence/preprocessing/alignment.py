"""Resamples spectra to a library's grid, and rejects those that cannot be compared on it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray
from slickscope.core.errors import InputError
from slickscope.core.execution.progress import WarningCallback
from slickscope.fluorescence.io.corrections import compute_scatter_mask
from slickscope.fluorescence.preprocessing.quality_control import (
    detect_noise_only_rows,
    get_rejection_reasons,
)
from slickscope.fluorescence.preprocessing.spectral_grid import (
    SpectralGrid,
    format_measurement_name,
)
from slickscope.fluorescence.structures import Spectra

# The values are empirical.
MAX_EXTRAPOLATION_NM = 2.0  # how far a spectrum may end inside the library's range
MAX_GAP_NM = 25  # the widest gap that is interpolated ...
MAX_GAP_BANDS = 3  # ... unless this many of the grid's bands are wider
SCATTER_HALF_WIDTHS_NM = (30, 30, 30)  # a gap this close to a scatter line is a scatter mask
MAX_WARNING_COUNT = 5


@dataclass(frozen=True)
class Selection:
    """The result of aligning spectra to a grid."""

    spectra: Spectra  # the valid rows, resampled
    valid_mask: BoolArray  # per input row
    errors: list[str]  # one message per measurement that has no valid row


def select_valid_spectra(spectra: Spectra, grid: SpectralGrid, warn: WarningCallback) -> Selection:
    """Align `spectra` to `grid` and drop invalid rows. Raise `InputError` if none is valid."""
    aligned, reasons = _align_spectra(spectra, grid)
    valid_mask = reasons == ""
    messages = _format_rejections(spectra, reasons)
    valid_measurements = set(spectra.measurement_indices[valid_mask].tolist())
    if not valid_measurements:
        message = messages[0]
        if len(messages) > 1:
            message += f" The other {len(messages) - 1} measurements are also unusable."
        raise InputError(message)

    warnings = [messages.pop(index) for index in sorted(valid_measurements & set(messages))]
    for message in warnings[:MAX_WARNING_COUNT]:
        warn(message)
    if (omitted_count := len(warnings) - MAX_WARNING_COUNT) > 0:
        warn(f"{omitted_count} more measurements have rejected spectra.")
    valid_spectra = aligned if valid_mask.all() else aligned[valid_mask]
    return Selection(valid_spectra, valid_mask, list(messages.values()))


def align_or_skip(spectra: Spectra, grid: SpectralGrid, warn: WarningCallback) -> Spectra:
    """Return the valid rows on `grid`, with a warning for each measurement that has none."""
    selection = select_valid_spectra(spectra, grid, warn)
    for message in selection.errors:
        warn(f"{message} It was skipped.")
    return selection.spectra


def _align_spectra(spectra: Spectra, grid: SpectralGrid) -> tuple[Spectra, AnyArray]:
    """Return all rows on `grid`, and each row's first rejection reason or the empty string."""
    excitation_indices = grid.find_excitation_indices(spectra)
    required_mask = grid.coverage_mask[excitation_indices]
    resampled = spectra.resample(grid.wavelength_nm, MAX_EXTRAPOLATION_NM)
    intensity = np.where(required_mask, resampled.intensity, np.nan)
    aligned = replace(
        spectra,
        wavelength_nm=grid.wavelength_nm,
        intensity=intensity,
        excitation_nm=grid.excitation_nm[excitation_indices],
    )

    reasons = get_rejection_reasons(spectra)
    is_incomplete = (np.isnan(intensity) & required_mask).any(axis=1)
    for row in np.flatnonzero(is_incomplete & (reasons == "")):
        measured_nm = spectra.wavelength_nm[np.isfinite(spectra.intensity[row])]
        required_nm = grid.wavelength_nm[required_mask[row]]
        reasons[row] = (
            f"covers {measured_nm[0]:g} to {measured_nm[-1]:g} nm, but the reference wavelengths "
            f"are {required_nm[0]:.0f} to {required_nm[-1]:.0f} nm. Measure that range"
        )
    for row in np.flatnonzero((excitation_indices < 0) & (reasons == "")):
        reasons[row] = _describe_excitation_mismatch(spectra.excitation_nm[row], grid)
    for gap_row, center_nm in _find_gaps(spectra, aligned):
        if not reasons[gap_row]:
            reasons[gap_row] = f"has a wide gap around {center_nm:.0f} nm. Measure that range"
    reasons = np.where(reasons == "", get_rejection_reasons(aligned), reasons)
    is_noise = detect_noise_only_rows(intensity, spectra.measurement_indices)
    reasons[is_noise & (reasons == "")] = "has no fluorescence above its noise floor"
    return aligned, reasons


def _describe_excitation_mismatch(excitation_nm: float, grid: SpectralGrid) -> str:
    expected = ", ".join(f"{nm:g}" for nm in grid.excitation_nm)
    if np.isnan(excitation_nm):
        return f"has no 'excitation_nm'. Specify one of the references' excitations: {expected} nm"
    return f"was excited at {excitation_nm:g} nm. Use a reference excitation: {expected} nm"


def _find_gaps(spectra: Spectra, aligned: Spectra) -> Iterator[tuple[int, float]]:
    """Yield (row, center wavelength) for gaps too wide to interpolate, except at scatter lines."""
    grid_nm = aligned.wavelength_nm
    max_gap_nm = max(MAX_GAP_NM, MAX_GAP_BANDS * np.median(np.diff(grid_nm)))
    for rows, bands in spectra.group_by_valid_bands():
        measured_nm = spectra.wavelength_nm[bands]
        precedes_gap = np.append(np.diff(measured_nm) > max_gap_nm, values=False)
        if not precedes_gap.any():
            continue
        previous_bands = np.searchsorted(measured_nm, grid_nm, "right") - 1
        gap_masks = precedes_gap[previous_bands] & np.isfinite(aligned.intensity[rows])
        gap_masks &= ~compute_scatter_mask(aligned[rows], SCATTER_HALF_WIDTHS_NM)
        for row, gap_mask in zip(rows.tolist(), gap_masks, strict=True):
            if gap_mask.sum() > 1:
                yield row, np.median(grid_nm[gap_mask])


def _format_rejections(spectra: Spectra, reasons: AnyArray) -> dict[int, str]:
    """Return one message per measurement that has a rejected row, by measurement index."""
    is_rejected = reasons != ""
    row_counts = np.bincount(spectra.measurement_indices)
    rejected_counts = np.bincount(spectra.measurement_indices, is_rejected).astype(int)
    messages: dict[int, str] = {}
    for row in np.flatnonzero(is_rejected).tolist():
        index = int(spectra.measurement_indices[row])
        subject = format_measurement_name(spectra, row)
        if rejected_counts[index] < row_counts[index]:
            subject += f": {rejected_counts[index]} of {row_counts[index]} spectra skipped. One"
        messages.setdefault(index, f"{subject} {reasons[row]}.")
    return messages
