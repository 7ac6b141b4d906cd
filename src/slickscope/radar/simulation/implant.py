"""Implanting of slicks with known outlines into oil-free scans, which gives labelled data."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import AnyArray, BoolArray
from slickscope.radar.preprocessing import polar
from slickscope.radar.preprocessing.antenna import estimate_antenna_profile
from slickscope.radar.preprocessing.averaging import interpolate_fixes
from slickscope.radar.preprocessing.projection import project_to_polar, project_valid_echo
from slickscope.radar.simulation.marine import (
    MAX_SLICK_RANGE_FRACTION,
    SLICK_INNER_MARGIN_M,
    Scene,
    compute_ground_offsets_m,
)
from slickscope.radar.simulation.surface import GRID_EXTENT_RATIO, SurfaceGrid, draw_slicks
from slickscope.radar.structures.frames import Frame, Scan

MAX_SLICK_RANGE_SPAN_M = 1800  # between the nearest and the farthest slick center
NOISE_CALIBRATION_BIN_COUNT = 32  # outermost bins, in which the added noise is measured


def implant_slicks(rng: Generator, frames: Sequence[Frame], slick_count: int) -> Scene:
    """Attenuate the echo inside random slicks that are stationary relative to the sea."""
    fixes = interpolate_fixes([frame.fix for frame in frames])
    scans = [
        replace(_convert_to_scan(frame), fix=fix) for frame, fix in zip(frames, fixes, strict=True)
    ]
    last_scan = scans[-1]
    assert last_scan.range_m is not None
    bin_m = (last_scan.range_m - last_scan.inner_m) / last_scan.echo.shape[1]
    first_recorded_bin = float(np.argmin(_find_blank_bins(last_scan)))
    min_range_m = last_scan.inner_m + bin_m * first_recorded_bin + SLICK_INNER_MARGIN_M
    max_range_m = min(
        MAX_SLICK_RANGE_FRACTION * last_scan.range_m, min_range_m + MAX_SLICK_RANGE_SPAN_M
    )

    grid = SurfaceGrid(GRID_EXTENT_RATIO * last_scan.range_m)
    oil_mask, damping = draw_slicks(rng, grid, slick_count, min_range_m, max_range_m)
    gains = [
        1 - grid.sample_raster(damping, *compute_ground_offsets_m(scan, last_scan.fix))
        for scan in scans
    ]
    return Scene(attenuate_scans(rng, scans, gains), grid, oil_mask, np.zeros_like(oil_mask))


def attenuate_scans(rng: Generator, scans: Sequence[Scan], gains: Sequence[AnyArray]) -> list[Scan]:
    """Multiply each scan's echo above the noise floor by its gains, and preserve its noise."""
    last_scan = scans[-1]
    echo, valid_mask = project_valid_echo(last_scan)
    noise_floor = estimate_antenna_profile(echo, echo, valid_mask).noise_floor
    # Measure unit noise as the noise floor was measured, to convert between their sigmas.
    unit_noise = project_to_polar(last_scan, _draw_noise(rng, last_scan.echo.shape))
    unit_sigma = polar.blur_polar(unit_noise, 3, 3)[:, -NOISE_CALIBRATION_BIN_COUNT:].std()
    noise_scale = float(noise_floor.sigma / unit_sigma)

    attenuated_scans = []
    for scan, gain in zip(scans, gains, strict=True):
        # The gain also scales the noise, so the lost variance is added again.
        noise = _draw_noise(rng, gain.shape) * np.sqrt(np.abs(1 - gain**2)) * noise_scale
        signal = scan.echo.astype(np.float32) - noise_floor.mean
        attenuated_echo = noise_floor.mean + gain * signal + noise
        attenuated_echo = np.where(_find_blank_bins(scan), scan.echo, attenuated_echo)
        attenuated_scans.append(replace(scan, echo=attenuated_echo))
    return attenuated_scans


def _draw_noise(rng: Generator, shape: tuple[int, ...]) -> AnyArray:
    """Draw Gaussian noise that is correlated between adjacent bins."""
    return np.asarray(cv2.blur(rng.standard_normal(shape, np.float32), (2, 1)))


def _find_blank_bins(scan: Scan) -> BoolArray:
    return np.asarray(np.ptp(scan.echo, axis=0) == 0)


def _convert_to_scan(frame: Frame) -> Scan:
    """Return `frame` as a scan. Without a scale, it gets the range that the networks assume."""
    range_m = frame.max_range_m or polar.DEFAULT_RANGE_M
    if isinstance(frame, Scan):
        return replace(frame, range_m=range_m)
    bearing_deg = 360 * polar.compute_midpoints(polar.SPOKE_COUNT)
    echo, valid_mask = project_valid_echo(frame)
    return Scan(np.where(valid_mask, echo, np.nan), range_m, bearing_deg=bearing_deg, fix=frame.fix)
