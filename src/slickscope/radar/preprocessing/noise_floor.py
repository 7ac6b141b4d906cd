"""Estimation of the receiver's noise floor from one scan."""

from typing import NamedTuple

import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, Float32Array
from slickscope.radar.preprocessing import polar

MIN_BLIND_SPOKE_COUNT = 8  # to measure the noise in a blind sector
ONE_SIGMA_PERCENTILES = (16, 50, 84)  # the mean, and one sigma to each side, of normal noise
# Empirical parameters of the estimate from wave shadows.
DARKEST_PERCENTILE = 0.5
DARK_PERCENTILE = 5
MAX_SIGMA_PER_ROUGHNESS = 1.2  # limits sigma by the mean deviation from adjacent spokes
FLOOR_OFFSET_SIGMAS = 2.3  # from the darkest cells up to the floor
RESIDUAL_CLUTTER_WEIGHT = 1.5  # lowers the floor if the dark cells still decay with range


class NoiseFloor(NamedTuple):
    """The receiver's output without echo."""

    mean: float
    sigma: float  # standard deviation after a 3 x 3 mean filter


def estimate_noise_floor(
    echo: Float32Array, is_blind: BoolArray, valid_mask: BoolArray
) -> NoiseFloor:
    """Measure the noise in the blind sector if there is one, and otherwise in wave shadows."""
    smoothed = polar.blur_polar(echo, 3, 3)
    noise_floor = _estimate_from_blind_sector(smoothed, is_blind, valid_mask)
    return noise_floor or _estimate_from_wave_shadows(echo, smoothed, is_blind, valid_mask)


def select_valid_values(values: Float32Array, valid_mask: BoolArray) -> AnyArray:
    """Return the valid values, or all values if none is valid."""
    return values[valid_mask] if valid_mask.any() else values


def _estimate_from_blind_sector(
    smoothed: Float32Array, is_blind: BoolArray, valid_mask: BoolArray
) -> NoiseFloor | None:
    quarter_bin_count = smoothed.shape[1] // 4
    is_blind_interior = ~polar.dilate_spokes(~is_blind, 3)
    outer_half = np.s_[is_blind_interior, -2 * quarter_bin_count :: 2]
    if valid_mask[outer_half].any(axis=1).sum() < MIN_BLIND_SPOKE_COUNT:
        return None
    values = select_valid_values(smoothed[outer_half], valid_mask[outer_half])
    lower, median, upper = np.percentile(values, ONE_SIGMA_PERCENTILES)
    if median <= lower:  # the sector was blanked with a constant, and contains no noise
        return None
    return NoiseFloor(float(median), float(upper - lower) / 2)


def _estimate_from_wave_shadows(
    echo: Float32Array, smoothed: Float32Array, is_blind: BoolArray, valid_mask: BoolArray
) -> NoiseFloor:
    """Use the darkest cells at long range, which are wave shadows that contain only noise.

    They contain residual clutter if they still decay with range, or if they vary more slowly
    between spokes than noise does.
    """
    quarter_bin_count = smoothed.shape[1] // 4
    is_open = ~polar.dilate_spokes(is_blind, 2)
    last_quarter = np.s_[is_open, -quarter_bin_count:]
    third_quarter = np.s_[is_open, -2 * quarter_bin_count : -quarter_bin_count]
    far_values = select_valid_values(smoothed[last_quarter][::2], valid_mask[last_quarter][::2])
    near_values = select_valid_values(smoothed[third_quarter][::2], valid_mask[third_quarter][::2])

    darkest_echo, dark_echo = np.percentile(far_values, (DARKEST_PERCENTILE, DARK_PERCENTILE))
    deviation = np.abs(echo - polar.blur_polar(echo, 3, 1))
    roughness = deviation[last_quarter][smoothed[last_quarter] <= dark_echo].mean()
    sigma = min(dark_echo - darkest_echo, MAX_SIGMA_PER_ROUGHNESS * roughness)
    range_decay = max(np.percentile(near_values, DARK_PERCENTILE) - dark_echo, 0)
    floor = darkest_echo + FLOOR_OFFSET_SIGMAS * sigma - RESIDUAL_CLUTTER_WEIGHT * range_decay
    return NoiseFloor(float(max(floor, min(darkest_echo, 0))), float(sigma))
