"""Plots a measurement's spectra over those of its best candidates."""

from collections.abc import Mapping

import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, Float64Array
from slickscope.core.visualization.plots import create_figure, render_png
from slickscope.fluorescence.structures import SERIES_COLUMNS, Spectra

MAX_PANEL_COUNT = 3
FIGURE_WIDTH_INCHES = 10
MIN_PANEL_DIVISOR = 1.3  # makes a single panel narrower than the full width
BAND_PERCENTILES = (10, 50, 90)
STEP_TOLERANCE = 0.02  # relative
STEP_FORMATS = ("{:.3g} µm", "{:.0%}", "{:g} nm")  # in the order of `SERIES_COLUMNS`
EXCITATION_COLUMN = SERIES_COLUMNS.index("excitation_nm")
MIN_EMISSION_FRACTION = 0.01  # of the peak; the wavelength axis omits ends below it
# If the emission covers less than the first fraction of the range, the second is added as a margin.
NARROW_EMISSION_FRACTION = 0.8
MARGIN_FRACTION = 0.05


def plot_overlay(
    title: str, query: Spectra, references: Spectra, candidates: Mapping[str, BoolArray]
) -> bytes:
    """Plot up to three `query` spectra over the median and spread of each candidate, normalized.

    `candidates` maps each legend label to a mask of the rows of `references`.
    """
    rows = select_evenly_spaced(len(query), MAX_PANEL_COUNT)
    panel_width = FIGURE_WIDTH_INCHES / max(len(rows), MIN_PANEL_DIVISOR)
    figure, panels = create_figure(len(rows), width=panel_width)
    wavelength_nm = query.wavelength_nm
    limits_nm = compute_wavelength_limits(wavelength_nm, references.intensity)
    for panel, row in zip(panels, rows, strict=True):
        step = query.series_values[row]
        for index, (label, row_mask) in enumerate(candidates.items()):
            intensity = _select_step(references[row_mask], step)
            if not len(intensity):
                continue
            low, median, high = np.percentile(_normalize_rows(intensity), BAND_PERCENTILES, axis=0)
            color = f"C{index}"
            panel.fill_between(wavelength_nm, low, high, color=color, alpha=0.2, linewidth=0)
            panel.plot(wavelength_nm, median, color=color, label=label)
        query_shape = _normalize_rows(query.intensity[row])
        panel.plot(wavelength_nm, query_shape, "k", linewidth=1.2, label="This measurement")
        panel.set(xlabel="Wavelength (nm)", title=_format_step(step), xlim=limits_nm)
    panels[0].set_ylabel("Mean-normalized intensity")
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=2, frameon=False)
    figure.suptitle(title)
    return render_png(figure)


def select_evenly_spaced(count: int, max_count: int) -> AnyArray:
    """Return at most `max_count` indices below `count`, including the first and the last."""
    return np.unique(np.linspace(0, count - 1, max_count).round().astype(int))


def compute_wavelength_limits(wavelength_nm: AnyArray, intensity: AnyArray) -> tuple[float, float]:
    """Return axis limits that omit the ends without emission."""
    mean = np.nan_to_num(intensity).reshape(-1, len(wavelength_nm)).mean(axis=0)
    emission_nm = wavelength_nm[mean >= MIN_EMISSION_FRACTION * mean.max()]
    is_narrow = len(emission_nm) < NARROW_EMISSION_FRACTION * len(wavelength_nm)
    margin_nm = MARGIN_FRACTION * np.ptp(wavelength_nm) if is_narrow else 0
    first_nm = max(emission_nm[0] - margin_nm, wavelength_nm[0])
    last_nm = min(emission_nm[-1] + margin_nm, wavelength_nm[-1])
    return first_nm, last_nm


def _select_step(spectra: Spectra, step: Float64Array) -> Float64Array:
    """Return the intensities measured at `step` or, if there are none, at its excitation."""
    series_values = spectra.series_values
    is_unspecified = np.isnan(step) | np.isnan(series_values)
    is_compatible = np.isclose(series_values, step, rtol=STEP_TOLERANCE) | is_unspecified
    row_mask = is_compatible.all(axis=1)
    if not row_mask.any():
        row_mask = is_compatible[:, EXCITATION_COLUMN]
    return np.asarray(spectra.intensity[row_mask])


def _format_step(step: Float64Array) -> str:
    pairs = zip(STEP_FORMATS, step, strict=True)
    return ", ".join(template.format(value) for template, value in pairs if value >= 0)


def _normalize_rows(intensity: Float64Array) -> Float64Array:
    return np.asarray(intensity / np.nanmean(intensity, axis=-1, keepdims=True))
