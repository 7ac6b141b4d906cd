"""Detection of blind sectors and mast shadows from the mean echo in bands of range.

`band_means` has shape (spokes, len(RANGE_BANDS)) throughout. The thresholds are empirical.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from slickscope.core.arrays import AnyArray, BoolArray, Float32Array
from slickscope.radar.preprocessing import polar

# Start and end of each band, as fractions of the first MAX_SHADOW_BIN_COUNT bins.
RANGE_BANDS = ((0, 0.08), (0, 0.22), (0.22, 0.45), (0.45, 0.7), (0.7, 1))
NEAR_BANDS = slice(None, 2)
FAR_BANDS = slice(3, None)
MAX_SHADOW_BIN_COUNT = 300  # at longer range, shadows are below the noise

MAX_BLIND_GAIN = 0.15  # relative to the echo on the brightest bearings
BRIGHT_PERCENTILE = 90  # defines the brightest bearings

# Depth is the fraction of its echo that a spoke has lost at middle range.
MIN_SHADOW_DEPTH = 0.07
MAX_CORRECTABLE_DEPTH = 0.5  # a deeper shadow leaves too little echo, and counts as blind
SHARP_SHADOW_MARGIN = 0.1  # subtracted from the depth that the narrow filter measures
DEPTH_OFFSET = 0.04  # added to the depth of a detected shadow
MIN_DEPTH_LIMIT = 0.25  # depth that is allowed without confirmation from the nearest band
SHADOW_BASELINE_RADIUS = 40  # spokes
SPILL_BASELINE_RADIUS = 96  # spokes
BASELINE_STRIDE = 8  # spokes
MAX_SPILL = 0.22  # fraction of the echo that sea beside a shadow may lack at short range only
SPILL_RADIUS = 6  # spokes
# Linear model of a shadow's depth against range, relative to its depth at middle range.
DEPTH_FACTOR_INTERCEPT = 0.65
DEPTH_FACTOR_SLOPE = 0.7


def compute_band_means(echo: Float32Array, bin_count: int) -> Float32Array:
    """Return the mean of each spoke in each of `RANGE_BANDS` of the first `bin_count` bins."""
    return np.column_stack(
        [
            echo[:, int(start * bin_count) : int(stop * bin_count)].mean(axis=1)
            for start, stop in RANGE_BANDS
        ]
    )


def find_blind_spokes(band_means: Float32Array, dark_echo: np.floating) -> BoolArray:
    """Return the spokes that are dark in the near bands, where any sea returns an echo."""
    near_signal = band_means[:, NEAR_BANDS] - dark_echo
    thresholds = MAX_BLIND_GAIN * np.percentile(near_signal, BRIGHT_PERCENTILE, axis=0)
    is_dark = (near_signal <= thresholds).all(axis=1)
    min_far_signal = MAX_BLIND_GAIN * np.percentile(near_signal[:, 1], BRIGHT_PERCENTILE)
    is_blind: BoolArray = is_dark & ~_find_runs_with_far_echo(is_dark, band_means, min_far_signal)
    return is_blind


def interpolate_blind_spokes(band_means: Float32Array, is_blind: BoolArray) -> Float32Array:
    """Replace the values of blind spokes by periodic linear interpolation."""
    spokes = np.arange(len(band_means))
    columns = [
        np.interp(spokes, spokes[~is_blind], band[~is_blind], period=len(band_means))
        for band in band_means.T
    ]
    return np.column_stack(columns).astype(np.float32)


def estimate_shadow_depth(band_means: Float32Array) -> Float32Array:
    """Return the shadow depth of each spoke relative to its neighbors, or 0 outside shadows.

    A mast darkens every band. Most slicks that lie along a spoke leave at least one unchanged.
    """
    loss = 1 - _compute_neighbor_ratio(band_means, SHADOW_BASELINE_RADIUS, quantile=0.5)
    loss /= compute_depth_factor(np.mean(RANGE_BANDS, axis=1)).astype(np.float32)
    # A narrow filter detects sharp shadows. Faint ones require a wide filter.
    narrow_loss = polar.blur_polar(loss, 3, 1)
    wide_loss = polar.blur_polar(loss, 9, 1)
    depth = np.maximum(
        narrow_loss[:, 1:].min(axis=1) - SHARP_SHADOW_MARGIN, wide_loss[:, 1:].min(axis=1)
    )
    # Only the nearest band distinguishes a deep shadow from a slick that spans all ranges.
    depth_limit = np.maximum(narrow_loss[:, 0], MIN_DEPTH_LIMIT)
    limited_depth = np.minimum(depth + np.float32(DEPTH_OFFSET), depth_limit)
    return np.where(depth > MIN_SHADOW_DEPTH, limited_depth, np.float32(0))


def find_constant_width_runs(
    is_dark: BoolArray, band_means: Float32Array, is_blind: BoolArray
) -> BoolArray:
    """Return the runs of dark spokes whose neighbors are dark too, but only at short range.

    A shadow is a wedge. A slick of constant width covers more bearings as it nears the ship.
    """
    ratio = _compute_neighbor_ratio(band_means, SPILL_BASELINE_RADIUS, quantile=2 / 3)
    ratio = polar.blur_polar(ratio, 5, 1)
    spill = ratio[:, FAR_BANDS].mean(axis=1).clip(max=1) - ratio[:, NEAR_BANDS].max(axis=1)
    has_spill = (spill > MAX_SPILL) & ~polar.dilate_spokes(is_blind, 2)
    run_labels = _label_runs(is_dark)
    return is_dark & np.isin(run_labels, run_labels[polar.dilate_spokes(has_spill, SPILL_RADIUS)])


def compute_depth_factor(range_fraction: AnyArray) -> AnyArray:
    """Return a shadow's depth at `range_fraction`, relative to its depth at middle range.

    A logarithmic receiver loses the same counts at every range: a larger fraction at long range.
    """
    return DEPTH_FACTOR_INTERCEPT + DEPTH_FACTOR_SLOPE * range_fraction


def _label_runs(spoke_mask: BoolArray) -> AnyArray:
    """Label each run of true spokes from 1, and the other spokes with 0."""
    labels: AnyArray = np.cumsum(spoke_mask & ~np.roll(spoke_mask, 1))
    labels[labels == 0] = labels[-1]  # the last run may continue past 360 degrees
    return np.where(spoke_mask, labels, 0)


def _find_runs_with_far_echo(
    is_dark: BoolArray, band_means: Float32Array, min_signal: float
) -> BoolArray:
    """Return the dark runs with far echo on over a third of their spokes. These are not blind."""
    far_signal = band_means[:, FAR_BANDS].mean(axis=1)
    far_signal -= far_signal.min()
    has_echo = far_signal > max(min_signal, 0.5 * np.median(far_signal))
    run_labels = _label_runs(is_dark)
    echo_counts = np.bincount(run_labels, weights=has_echo)
    run_has_echo: BoolArray = 3 * echo_counts > np.bincount(run_labels)
    return is_dark & run_has_echo[run_labels]


def _compute_neighbor_ratio(band_means: Float32Array, radius: int, quantile: float) -> Float32Array:
    """Divide each spoke's echo by a quantile of the echo within `radius` spokes of it."""
    padded = polar.pad_azimuth(polar.blur_polar(band_means, 9, 1), radius)
    windows = sliding_window_view(padded, 2 * radius + 1, axis=0)
    neighbors = np.sort(windows[..., ::BASELINE_STRIDE], axis=-1)
    baseline = neighbors[..., int(quantile * neighbors.shape[-1])]
    epsilon = 1e-6 * np.abs(band_means).max() + 1e-30
    ratio: Float32Array = band_means / np.maximum(baseline, epsilon)
    return ratio
