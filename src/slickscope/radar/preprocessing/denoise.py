"""Removal of interference and bright targets from one scan (the paper's section 2.2, b and c)."""

import cv2
import numpy as np

from slickscope.core.arrays import Float32Array
from slickscope.radar.preprocessing import polar

# The thresholds and kernel sizes are empirical.
STREAK_SIGMAS = 4.0
STREAK_KERNEL = (31, 1)  # bins, spokes: waves are short in range and streaks are long
STREAK_MARGIN_BINS = 4
SIGMA_PER_MEAN_DEVIATION = 1.25  # sqrt(pi / 2), for a normal distribution
SPOT_CORE_SIGMAS = 4.5
SPOT_EDGE_SIGMAS = 2.0
SPOT_RADIUS_CELLS = 4
RING_VARIANCE_PERCENTILE = 75
MEDIAN_DOWNSAMPLING_FACTOR = 4
MEDIAN_KERNEL_SIZE = 5


def remove_interference(echo: Float32Array) -> Float32Array:
    """Replace radial streaks from other radars with the mean of the neighboring spokes."""
    # Resampling can spread a streak over two spokes, so the Laplacian uses a spacing of two.
    padded = polar.pad_azimuth(echo, 2)
    previous_spokes = padded[:-4]
    next_spokes = padded[4:]
    neighbor_mean = cv2.addWeighted(previous_spokes, 0.5, next_spokes, 0.5, 0)
    laplacian = cv2.blur(echo - neighbor_mean, STREAK_KERNEL)
    sigma = SIGMA_PER_MEAN_DEVIATION * np.abs(laplacian).mean(axis=0)
    is_streak = laplacian > STREAK_SIGMAS * sigma
    # The edge of a blind sector also has a large Laplacian, but its two sides differ.
    is_streak &= laplacian > cv2.blur(cv2.absdiff(previous_spokes, next_spokes), STREAK_KERNEL)
    return np.where(polar.dilate_polar(is_streak, 0, STREAK_MARGIN_BINS), neighbor_mean, echo)


def remove_speckle(echo: Float32Array) -> Float32Array:
    """Replace ships, buoys and other bright spots with the local median.

    Spots are found by hysteresis thresholding. Land remains, because its local median is land.
    """
    residual = echo - echo.mean(axis=0)
    # One sigma for all ranges: at long range, wave crests are many local sigmas high.
    ring_variances = np.square(residual).mean(axis=0)
    sigma = np.sqrt(np.percentile(ring_variances, RING_VARIANCE_PERCENTILE))
    is_core = residual > SPOT_CORE_SIGMAS * sigma
    if not is_core.any():
        return echo
    is_near_core = polar.dilate_polar(is_core, SPOT_RADIUS_CELLS, SPOT_RADIUS_CELLS)
    is_spot = is_near_core & (residual > SPOT_EDGE_SIGMAS * sigma)
    return np.where(is_spot, _compute_local_median(echo), echo)


def _compute_local_median(echo: Float32Array) -> Float32Array:
    spoke_count, bin_count = echo.shape
    downsampled = polar.resize_polar(
        echo, spoke_count // MEDIAN_DOWNSAMPLING_FACTOR, bin_count // MEDIAN_DOWNSAMPLING_FACTOR
    )
    margin = MEDIAN_KERNEL_SIZE // 2
    median = cv2.medianBlur(polar.pad_azimuth(downsampled, margin), MEDIAN_KERNEL_SIZE)
    return polar.resize_polar(median[margin:-margin], spoke_count, bin_count)
