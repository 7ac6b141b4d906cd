"""Simulated satellite SAR tiles: dark slicks in multi-look speckle.

Numbers in random draws are the parameters of empirical distributions.
"""

import cv2
import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import AnyArray, BoolArray, UInt8Array
from slickscope.segmentation.datasets.simulated_shapes import (
    draw_log_uniform,
    draw_random_field,
    draw_slick,
)

MIN_RELATIVE_THICKNESS = 0.3  # inside a slick
MEAN_TARGET_COUNT = 0.4  # ships and platforms per tile
TARGET_BACKSCATTER_DB = 15


def simulate_sar_tile(
    rng: Generator, slick_count: int, side_px: int = 256
) -> tuple[UInt8Array, BoolArray]:
    """Return a square 8-bit tile with a side length of `side_px`, and its oil mask."""
    oil_mask, damping_db = _draw_slicks(rng, slick_count, side_px)
    backscatter_db = _draw_backscatter_db(rng, damping_db)
    power = _add_speckle(rng, backscatter_db)
    return _convert_to_gray_levels(rng, power, backscatter_db), oil_mask


def _draw_slicks(rng: Generator, slick_count: int, side_px: int) -> tuple[BoolArray, AnyArray]:
    """Return the oil mask and the damping in decibels."""
    oil_mask = np.zeros((side_px, side_px), bool)
    damping_db = np.zeros(oil_mask.shape, np.float32)
    typical_damping_db = draw_log_uniform(rng, 1.3, 10)  # depends on the wind and the radar band
    for _ in range(slick_count):
        x, y = rng.uniform(0, side_px, 2)
        slick_mask = draw_slick(rng, side_px, (x, y), draw_log_uniform(rng, 6, 130))
        variation_sigma = rng.uniform(0, 0.5)
        variation_scale_px = draw_log_uniform(rng, 5, 60)
        variation = 1 + variation_sigma * draw_random_field(rng, side_px, variation_scale_px)
        # The thickness decreases towards the edge.
        edge_distance_px = cv2.distanceTransform(slick_mask.view(np.uint8), cv2.DIST_L2, 3)
        taper = np.minimum(edge_distance_px / draw_log_uniform(rng, 1, 7), 1)
        thickness = taper * variation.clip(MIN_RELATIVE_THICKNESS)
        damping_db = np.maximum(damping_db, typical_damping_db * rng.uniform(0.6, 1.3) * thickness)
        oil_mask |= slick_mask
    return oil_mask, damping_db


def _draw_backscatter_db(rng: Generator, damping_db: AnyArray) -> AnyArray:
    """Combine the damping with wind variation at two scales and with bright targets."""
    side_px = len(damping_db)
    backscatter_db: AnyArray = -cv2.GaussianBlur(damping_db, (0, 0), draw_log_uniform(rng, 0.6, 3))
    coarse_scale_px = rng.uniform(80, 300)
    fine_scale_px = draw_log_uniform(rng, 3, 40)
    backscatter_db += rng.uniform(0, 0.9) * draw_random_field(rng, side_px, coarse_scale_px)
    backscatter_db += rng.uniform(0, 0.5) * draw_random_field(rng, side_px, fine_scale_px)
    for _ in range(rng.poisson(MEAN_TARGET_COUNT)):
        center_px = rng.integers(side_px, size=2).tolist()
        radius_px = int(rng.integers(1, 4))
        cv2.circle(backscatter_db, center_px, radius_px, TARGET_BACKSCATTER_DB, cv2.FILLED)
    return backscatter_db


def _add_speckle(rng: Generator, backscatter_db: AnyArray) -> AnyArray:
    """Return the linear power with thermal noise and spatially correlated speckle."""
    look_count = draw_log_uniform(rng, 1, 16)
    speckle = rng.gamma(look_count, 1 / look_count, backscatter_db.shape).astype(np.float32)
    noise_power = draw_log_uniform(rng, 0.01, 0.3)
    power = (10 ** (backscatter_db / 10) + noise_power) * speckle
    return np.asarray(cv2.GaussianBlur(power, (0, 0), draw_log_uniform(rng, 0.25, 1.4)))


def _convert_to_gray_levels(
    rng: Generator, power: AnyArray, backscatter_db: AnyArray
) -> UInt8Array:
    """Apply a random tone curve: products are amplitude, intensity or decibels, at any stretch."""
    brightness = 10 ** (rng.uniform(0.5, 1) * backscatter_db.mean() / 10)
    gamma = rng.uniform(0.2, 0.8)
    relative_intensity = (power / power.mean() * brightness) ** gamma
    sea_gray_level = rng.uniform(95, 170)
    contrast = rng.uniform(0.8, 1.4)
    gray_levels = sea_gray_level * (1 + (relative_intensity - 1) * contrast)
    tile: UInt8Array = gray_levels.round().clip(0, 255).astype(np.uint8)
    return tile
