"""Detects unusable spectra: no signal, only noise, saturation, or an unsubtracted dark."""

import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, Float64Array
from slickscope.fluorescence.structures import Spectra

# The noise and baseline tests compare the means of equal segments. The values are empirical.
SEGMENT_COUNT = 12
MIN_SEGMENT_BANDS = 4  # with narrower segments the noise test is skipped
MIN_CONTRAST_SIGMAS = 6.5  # range of the segment means, in standard errors, that counts as signal
MIN_MEAN_SIGMAS = 3  # mean intensity, in standard errors, that counts as above zero
BASELINE_MARGIN = 0.1  # as a fraction of a spectrum's highest segment
BASELINE_PERCENTILES = (1, 99)  # the references' normal range

# For unit Gaussian noise, the median absolute second difference is 0.6745 * sqrt(6).
MEDIAN_ABSOLUTE_SECOND_DIFFERENCE = 1.65

ABNORMAL_BASELINE_REASON = (
    "its baseline differs from that of the references, so check the dark and the blank"
)


def get_rejection_reasons(spectra: Spectra) -> AnyArray:
    """Return why each row is unusable, or the empty string. Later checks take precedence."""
    intensity = spectra.intensity
    maximum = np.fmax.reduce(intensity, axis=1)
    minimum = np.fmin.reduce(intensity, axis=1)
    has_signal = np.nansum(intensity, axis=1) > 0
    reasons = np.full(len(spectra), "", object)
    reasons[~has_signal] = "has no signal above zero. Check the dark and blank"
    reasons[maximum == minimum] = "is flat, with no fluorescence. Measure it again"
    reasons[(maximum == 0) & (minimum == 0)] = "is all zero. Check the lamp and the shutter"
    reasons[np.isnan(maximum)] = "has no values. Export it again"
    reasons[spectra.saturated] = "is saturated. Measure it again with a shorter exposure"
    return reasons


def detect_noise_only_rows(intensity: Float64Array, measurement_indices: AnyArray) -> BoolArray:
    """Return which rows have segment means that differ by no more than their noise explains.

    The faintest step of a series passes if its mean is significantly above zero.
    """
    segment_width = intensity.shape[1] // SEGMENT_COUNT
    if segment_width < MIN_SEGMENT_BANDS:
        return np.zeros(len(intensity), bool)
    means = _compute_segment_means(intensity)
    contrast = np.fmax.reduce(means, axis=1) - np.fmin.reduce(means, axis=1)
    standard_error = estimate_noise(intensity) / segment_width**0.5
    # Both are False for NaN.
    is_flat = contrast < MIN_CONTRAST_SIGMAS * standard_error
    has_contrast = contrast >= MIN_CONTRAST_SIGMAS * standard_error
    series_has_contrast = (np.bincount(measurement_indices, has_contrast) > 0)[measurement_indices]
    is_above_zero = np.nansum(means, axis=1) > MIN_MEAN_SIGMAS * SEGMENT_COUNT**0.5 * standard_error
    return np.asarray(is_flat & ~(series_has_contrast & is_above_zero))


def detect_abnormal_baselines(query: Spectra, references: Spectra) -> BoolArray:
    """Return, per measurement, whether most baseline ratios are outside the references' range.

    A dark that was subtracted on only one side can make one oil match another.
    """
    query_ratios = _compute_baseline_ratios(query.intensity)
    reference_ratios = _compute_baseline_ratios(references.intensity)
    low, high = np.percentile(np.nan_to_num(reference_ratios), BASELINE_PERCENTILES)
    is_abnormal = (query_ratios < low - BASELINE_MARGIN) | (query_ratios > high + BASELINE_MARGIN)
    abnormal_counts = np.bincount(query.measurement_indices, is_abnormal)
    return np.asarray(2 * abnormal_counts > np.bincount(query.measurement_indices))


def estimate_noise(intensity: Float64Array) -> Float64Array:
    """Estimate the standard deviation of each row's band-to-band noise, ignoring NaN."""
    differences = np.sort(np.abs(np.diff(intensity, 2)), axis=1)
    median_indices = np.isfinite(differences).sum(axis=1) // 2
    medians = differences[np.arange(len(intensity)), median_indices]
    return np.asarray(medians / MEDIAN_ABSOLUTE_SECOND_DIFFERENCE)


def _compute_baseline_ratios(intensity: Float64Array) -> Float64Array:
    """Divide each row's lowest segment mean, clipped at zero, by its highest."""
    means = _compute_segment_means(intensity)
    minimum = np.fmin.reduce(means, axis=1)
    maximum = np.fmax.reduce(means, axis=1)
    return np.asarray(np.maximum(minimum, 0) / np.where(maximum > 0, maximum, np.nan))


def _compute_segment_means(intensity: Float64Array) -> Float64Array:
    """Return the means of each row's equal segments. A segment with a gap is NaN."""
    width = max(intensity.shape[1] // SEGMENT_COUNT, 1)
    segments = intensity[:, : width * SEGMENT_COUNT].reshape(len(intensity), -1, width)
    return np.asarray(segments.mean(axis=2))
