"""The antenna profile: recorded ranges, receiver noise, blind sectors and mast shadows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from slickscope.core.arrays import BoolArray, Float32Array
from slickscope.radar.preprocessing import polar, shadows
from slickscope.radar.preprocessing.noise_floor import (
    DARK_PERCENTILE,
    NoiseFloor,
    estimate_noise_floor,
    select_valid_values,
)

# With fewer bins or open spokes than these, the antenna counts as blind on all bearings.
MIN_RECORDED_BIN_COUNT = 32
MIN_OPEN_SPOKE_COUNT = 16
# Margins around blind sectors and shadows, in spokes.
BLIND_MARGIN = 2
SHADOW_MARGIN = 3
RANK_ONE_ITERATION_COUNT = 3
# A ring is blank if its range between these percentiles is below a fraction of the largest.
RING_RANGE_PERCENTILES = (3, 97)
MIN_RELATIVE_RING_RANGE = 1e-3
MIN_EDGE_BIN_COUNT = 2  # discarded next to a blank ring
MAX_RINGING_BIN_COUNT = 12  # slightly more than one JPEG block
RINGING_END_FRACTION = 0.7  # of the maximum echo in those bins


@dataclass(frozen=True, eq=False)
class AntennaProfile:
    """The properties of an image that are fixed to the ship, by spoke from the bow."""

    noise_floor: NoiseFloor
    recorded_mask: BoolArray  # (spokes, bins): the cells that have data
    is_blind: BoolArray  # (spokes,)
    is_shadowed: BoolArray  # (spokes,)
    is_attenuated: BoolArray  # (spokes,): dark at all ranges, because of a shadow or a slick
    gain: Float32Array  # 1 outside shadows; broadcasts to (spokes, bins)
    decay_fraction: float  # of the open spokes, on which the echo decays with range

    @classmethod
    def create_blind(cls, recorded_mask: BoolArray) -> Self:
        """Return the profile of an antenna that is blind on all bearings."""
        spoke_count = len(recorded_mask)
        return cls(
            noise_floor=NoiseFloor(0.0, 0.0),
            recorded_mask=recorded_mask,
            is_blind=np.ones(spoke_count, bool),
            is_shadowed=np.zeros(spoke_count, bool),
            is_attenuated=np.zeros(spoke_count, bool),
            gain=np.ones((spoke_count, 1), np.float32),
            decay_fraction=0.0,
        )

    @property
    def coverage_mask(self) -> BoolArray:
        """The recorded cells outside blind sectors."""
        return ~self.is_blind[:, None] & self.recorded_mask


def estimate_antenna_profile(
    mean_echo: Float32Array, single_echo: Float32Array, valid_mask: BoolArray
) -> AntennaProfile:
    """Estimate the profile from the bow-up mean of several scans and from any one of them."""
    is_recorded_bin = _find_recorded_bins(mean_echo)
    recorded_mask = valid_mask & is_recorded_bin
    if recorded_mask.any(axis=0).sum() < MIN_RECORDED_BIN_COUNT:
        return AntennaProfile.create_blind(recorded_mask)
    mean_echo = mean_echo[:, is_recorded_bin]
    single_echo = single_echo[:, is_recorded_bin]
    valid_mask = valid_mask[:, is_recorded_bin]

    dark_echo = _estimate_dark_echo(single_echo, valid_mask)
    if not valid_mask.all():
        imputed_echo = dark_echo + _fit_rank_one_model(mean_echo - dark_echo, valid_mask)
        mean_echo = np.where(valid_mask, mean_echo, imputed_echo)
    shadow_bin_count = min(mean_echo.shape[1], shadows.MAX_SHADOW_BIN_COUNT)
    band_means = shadows.compute_band_means(mean_echo, shadow_bin_count)

    is_blind = shadows.find_blind_spokes(band_means, dark_echo)
    if np.count_nonzero(~polar.dilate_spokes(is_blind, BLIND_MARGIN)) < MIN_OPEN_SPOKE_COUNT:
        return AntennaProfile.create_blind(recorded_mask)
    noise_floor = estimate_noise_floor(single_echo, is_blind, valid_mask)

    signal = shadows.interpolate_blind_spokes(band_means - np.float32(noise_floor.mean), is_blind)
    depth = shadows.estimate_shadow_depth(signal)
    is_attenuated = polar.dilate_spokes(depth > 0, SHADOW_MARGIN)
    depth[shadows.find_constant_width_runs(depth > 0, signal, is_blind)] = 0
    is_blind = polar.dilate_spokes(is_blind | (depth > shadows.MAX_CORRECTABLE_DEPTH), BLIND_MARGIN)

    is_decaying = band_means[:, 1] > band_means[:, -1] + noise_floor.sigma
    return AntennaProfile(
        noise_floor=noise_floor,
        recorded_mask=recorded_mask,
        is_blind=is_blind,
        is_shadowed=polar.dilate_spokes(depth > 0, SHADOW_MARGIN) & ~is_blind,
        is_attenuated=is_attenuated & ~is_blind,
        gain=_compute_shadow_gain(depth, is_recorded_bin, shadow_bin_count),
        decay_fraction=0.0 if is_blind.all() else float(is_decaying[~is_blind].mean()),
    )


def _estimate_dark_echo(echo: Float32Array, valid_mask: BoolArray) -> np.floating:
    """Return a low percentile of the outer quarter of the bins: a first estimate of the floor."""
    outer_quarter = np.s_[:, -echo.shape[1] // 4 :]
    smoothed = polar.blur_polar(echo[outer_quarter], 3, 3)
    values = select_valid_values(smoothed[::2], valid_mask[outer_quarter][::2])
    dark_echo: np.floating = np.percentile(values, DARK_PERCENTILE)
    return dark_echo


def _fit_rank_one_model(signal: Float32Array, valid_mask: BoolArray) -> Float32Array:
    """Approximate the valid cells as a gain per spoke times an intensity per bin.

    In cells without data, the model continues both the decay with range and any shadow.
    """
    weights = valid_mask.astype(np.float32)
    spoke_gains = np.ones(len(signal), np.float32)
    for _ in range(RANK_ONE_ITERATION_COUNT):
        bin_intensities = spoke_gains @ (signal * weights) / (spoke_gains @ weights).clip(1e-9)
        expected_sums = weights @ bin_intensities
        actual_sums = (signal * weights).sum(axis=1)
        np.divide(actual_sums, expected_sums, out=spoke_gains, where=expected_sums > 0)
    return np.outer(spoke_gains, bin_intensities)


def _compute_shadow_gain(
    depth: Float32Array, is_recorded_bin: BoolArray, shadow_bin_count: int
) -> Float32Array:
    """Return the fraction of the echo that remains in each cell, given each spoke's `depth`."""
    bin_numbers = np.cumsum(is_recorded_bin, dtype=np.float32)
    range_fraction = bin_numbers.clip(max=shadow_bin_count) / shadow_bin_count
    smoothed_depth = polar.blur_polar(depth[:, None].clip(max=shadows.MAX_CORRECTABLE_DEPTH), 3, 1)
    gain: Float32Array = 1 - smoothed_depth * shadows.compute_depth_factor(range_fraction)
    return gain


def _find_recorded_bins(echo: Float32Array) -> BoolArray:
    """Return all bins except the blank rings at the center and the rim, and their neighbors."""
    subsampled = echo[::4]
    lower, upper = np.percentile(subsampled, RING_RANGE_PERCENTILES, axis=0)
    intensity_range = upper - lower
    varying_bins = np.flatnonzero(intensity_range > MIN_RELATIVE_RING_RANGE * intensity_range.max())
    is_recorded = np.zeros(echo.shape[1], bool)
    if not len(varying_bins):
        return is_recorded
    start = varying_bins[0]
    stop = varying_bins[-1] + 1
    range_profile = subsampled[:, start:stop].mean(axis=0) - lower.min()
    start += _count_edge_bins(range_profile)
    if stop < echo.shape[1]:
        stop -= _count_edge_bins(range_profile[::-1])
    is_recorded[start:stop] = True
    return is_recorded


def _count_edge_bins(range_profile: Float32Array) -> int:
    """Count the bins before the echo has risen. JPEG ringing leaks echo into a blank ring."""
    edge = range_profile[:MAX_RINGING_BIN_COUNT]
    ringing_bin_count = int(np.argmax(edge >= RINGING_END_FRACTION * edge.max()))
    return max(ringing_bin_count, MIN_EDGE_BIN_COUNT)
