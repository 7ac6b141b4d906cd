"""Averaging of scans, with compensation for the ship's translation and rotation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from slickscope.core.arrays import BoolArray, Float32Array
from slickscope.core.geo.georeference import compute_offset_m
from slickscope.radar.preprocessing import polar
from slickscope.radar.preprocessing.antenna import AntennaProfile
from slickscope.radar.structures.frames import Fix

# Two positions are inconsistent if a ship at this speed, with this GPS error, cannot have both.
MAX_SPEED_M_S = 25.0
MAX_GPS_ERROR_M = 60.0
MIN_COVERAGE_FRACTION = 0.4  # of the scans, which must cover a cell of the average


@dataclass(frozen=True, eq=False)
class AveragedEcho:
    """The echo above the noise floor, on the last scan's grid. It is 0 outside `coverage_mask`."""

    mean: Float32Array
    # Wave shadows are as dark as oil, but only oil-free sea has bright crests. The cubic mean
    # emphasizes the crests, and leaves about a fifth less wave pattern than the arithmetic mean.
    cubic_mean: Float32Array
    coverage_mask: BoolArray


def interpolate_fixes(fixes: Sequence[Fix]) -> list[Fix]:
    """Replace compass dropouts, GPS dropouts and GPS outliers with interpolated values."""
    fixes = _remove_position_outliers(fixes)
    headings = _interpolate_missing_angles([fix.heading_deg for fix in fixes])
    latitudes = _interpolate_missing_angles([fix.position and fix.position[0] for fix in fixes])
    longitudes = _interpolate_missing_angles([fix.position and fix.position[1] for fix in fixes])
    interpolated_fixes = []
    for fix, heading, latitude, longitude in zip(
        fixes, headings, latitudes, longitudes, strict=True
    ):
        heading_deg = None if heading is None else heading % 360
        position = None
        if latitude is not None and longitude is not None:
            position = (latitude, (longitude + 180) % 360 - 180)
        interpolated_fixes.append(replace(fix, heading_deg=heading_deg, position=position))
    return interpolated_fixes


def average_echoes(
    echoes: Sequence[Float32Array],
    fixes: Sequence[Fix],
    antenna: AntennaProfile,
    max_range_m: float | None,
) -> AveragedEcho:
    """Correct each azimuth-range image for shadows, register it to the last one, and average."""
    coverage = antenna.coverage_mask.astype(np.float32)
    correction = coverage / antenna.gain
    signal_sum = (echoes[-1] - antenna.noise_floor.mean) * correction
    if len(echoes) == 1:
        return AveragedEcho(signal_sum, signal_sum, antenna.coverage_mask)

    last_fix = fixes[-1]
    cube_sum = signal_sum * signal_sum * signal_sum
    weight_sum = coverage.copy()
    east, north = polar.compute_cell_centers(coverage.shape, last_fix.heading_deg or 0.0)
    for echo, fix in zip(echoes[:-1], fixes[:-1], strict=True):
        signal = (echo - antenna.noise_floor.mean) * correction
        weight = coverage
        east_shift, north_shift = _compute_displacement(fix, last_fix, max_range_m)
        if east_shift or north_shift or fix.heading_deg != last_fix.heading_deg:
            spoke_map, bin_map = polar.compute_cell_indices(
                east + east_shift, north + north_shift, coverage.shape, fix.heading_deg or 0.0
            )
            signal = polar.sample_polar(signal, spoke_map, bin_map)
            weight = polar.sample_polar(weight, spoke_map, bin_map)
        signal_sum += signal
        cube_sum += signal * signal * signal
        weight_sum += weight

    coverage_mask = weight_sum > MIN_COVERAGE_FRACTION * len(echoes)
    scale = coverage_mask.astype(np.float32) / weight_sum.clip(0.1)
    return AveragedEcho(signal_sum * scale, np.cbrt(cube_sum * scale), coverage_mask)


def _remove_position_outliers(fixes: Sequence[Fix]) -> list[Fix]:
    """Set each position to None that is inconsistent with more than half of the fixes."""
    filtered_fixes = []
    for fix in fixes:
        consistent_fixes = [other for other in fixes if _are_consistent(fix, other)]
        is_outlier = 2 * len(consistent_fixes) < len(fixes)
        filtered_fixes.append(replace(fix, position=None) if is_outlier else fix)
    return filtered_fixes


def _are_consistent(first: Fix, second: Fix) -> bool:
    if not (first.position and first.time and second.position and second.time):
        return True
    elapsed_s = abs((first.time - second.time).total_seconds())
    distance_m = math.hypot(*compute_offset_m(first.position, second.position))
    return distance_m <= MAX_GPS_ERROR_M + MAX_SPEED_M_S * elapsed_s


def _interpolate_missing_angles(angles_deg: list[float | None]) -> list[float | None]:
    valid_indices = [index for index, angle in enumerate(angles_deg) if angle is not None]
    if len(valid_indices) in (0, len(angles_deg)):
        return angles_deg
    valid_deg = np.unwrap([angle for angle in angles_deg if angle is not None], period=360)
    indices = np.arange(len(angles_deg))
    # Interpolating the residuals of a linear trend extrapolates past the first and last value.
    degree = min(len(valid_indices) - 1, 1)
    trend = np.polyval(np.polyfit(valid_indices, valid_deg, degree), indices)
    return list(trend + np.interp(indices, valid_indices, valid_deg - trend[valid_indices]))


def _compute_displacement(start: Fix, end: Fix, max_range_m: float | None) -> tuple[float, float]:
    """Return the east and north displacement in units of `max_range_m`, or zeros if unknown."""
    if start.position is None or end.position is None or end.heading_deg is None or not max_range_m:
        return 0.0, 0.0
    east_m, north_m = compute_offset_m(start.position, end.position)
    return east_m / max_range_m, north_m / max_range_m
