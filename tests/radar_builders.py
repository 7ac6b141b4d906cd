"""Builders of simulated marine radar recordings with slicks of specified shapes.

A shape is a function from arrays of east and north offsets in meters to a boolean mask.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from slickscope.core.masks import OIL
from slickscope.radar.io import wamos
from slickscope.radar.simulation.marine import Scenario, compute_ground_offsets_m, simulate_scene

DEFAULT_SEED = 5
OIL_FREE_SCENARIO = Scenario(slick_count=0, clutter_db=20, has_blind_sector=False)
NOISE_FLOOR_PERCENTILE = 2


@cache
def simulate_oil_free_scene(seed=DEFAULT_SEED, **scenario_overrides):
    scenario = replace(OIL_FREE_SCENARIO, **scenario_overrides)
    return simulate_scene(np.random.default_rng(seed), scenario)


def make_disc_shape(center_east_m, center_north_m, radius_m):
    def is_inside(east_m, north_m):
        return np.hypot(east_m - center_east_m, north_m - center_north_m) < radius_m

    return is_inside


def simulate_scans_with_slick(slick_shape, gain=0.4, drift_m_s=(0, 0), **scenario_overrides):
    """Return scans whose echo is multiplied by `gain` in a shape around the last position."""
    scans = simulate_oil_free_scene(**scenario_overrides).scans
    last_scan = scans[-1]
    noise_floor = np.percentile(last_scan.echo, NOISE_FLOOR_PERCENTILE)
    attenuated_scans = []
    for scan in scans:
        east_m, north_m = compute_ground_offsets_m(scan, last_scan.fix)
        age_s = (last_scan.fix.time - scan.fix.time).total_seconds()
        oil_mask = slick_shape(east_m + drift_m_s[0] * age_s, north_m + drift_m_s[1] * age_s)
        echo = np.where(oil_mask, noise_floor + gain * (scan.echo - noise_floor), scan.echo)
        attenuated_scans.append(replace(scan, echo=echo.astype(np.uint16)))
    return attenuated_scans


def write_scans(scans, directory):
    """Write one WaMoS file per scan, and return the paths."""
    directory.mkdir(parents=True, exist_ok=True)
    paths = [directory / f"scan{index}.pol" for index in range(len(scans))]
    for path, scan in zip(paths, scans, strict=True):
        path.write_bytes(wamos.encode_scan(scan))
    return paths


def compute_pixel_offsets_m(detection):
    """Return the east and north offsets from the antenna of each pixel of a north-up result."""
    layers = detection.chart
    rows, columns = np.indices(layers.mask.shape) + 0.5
    pixel_m = layers.georeference.transform.a
    antenna_x, antenna_y = layers.sensor_px
    return (columns - antenna_x) * pixel_m, (antenna_y - rows) * pixel_m


def compute_dice(mask, target_mask):
    oil_mask = mask == OIL
    return 2 * (oil_mask & target_mask).sum() / (oil_mask.sum() + target_mask.sum())
