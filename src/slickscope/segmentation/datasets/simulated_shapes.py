"""Random slick shapes on a square raster, for the simulators of all imaging sensors.

All constants are empirical. Each `_RANGE` holds the bounds of a random draw.
"""

from collections.abc import Callable
from itertools import pairwise

import cv2
import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import AnyArray, BoolArray, Float32Array, UInt8Array

# Maps (east, north) coordinates in meters to relative oil thickness: 0 on water, at most 1.
type ThicknessField = Callable[[AnyArray, AnyArray], Float32Array]

SHAPE_PROBABILITIES = {"trail": 0.5, "patch": 0.43, "windrows": 0.07}
PATCH_ASPECT_RATIO_RANGE = (1, 8)
TRAIL_ASPECT_RATIO_RANGE = (3, 14)
CANVAS_MARGIN_WIDTHS = 3  # in slick widths, for the displacement by eddies
CANVAS_MARGIN_PX = 4

WINDROW_COUNT_RANGE = (2, 5)  # the upper bound is exclusive
WINDROW_OFFSET_STD_WIDTHS = 1.3
WINDROW_SCALE = 0.7  # of the slick's length and width

TRAIL_POINT_COUNT = 48
TRAIL_CURVATURE_STD_RAD = 0.015  # of the mean change of direction per point
TRAIL_JITTER_STD_RAD = 0.05  # of each point's deviation from that mean
TRAIL_SKEW_EXPONENT_RANGE = (0.5, 2)  # moves the widest point along the trail
TRAIL_TAPER_EXPONENT_RANGE = (0.05, 0.8)
MIN_TRAIL_PROFILE = 0.02

LARGE_EDDY_WIDTHS = 3
SMALL_EDDIES_PER_WIDTH = 2.5
EDDY_DISPLACEMENT_RANGE = (0.01, 0.14)  # as a fraction of the eddy's size

FRAGMENTATION_PROBABILITY = 0.07
FRAGMENTATION_THRESHOLD_RANGE = (0.5, 1.3)  # oil is removed where a random field exceeds it


def draw_log_uniform(rng: Generator, low: float, high: float) -> float:
    """Draw a value between `low` and `high` whose logarithm is uniformly distributed."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def draw_random_field(rng: Generator, side_px: int, feature_size_px: float) -> Float32Array:
    """Draw smooth noise of shape (`side_px`, `side_px`), with a standard deviation of about 1."""
    knot_count = min(int(side_px / feature_size_px) + 3, side_px)
    knots = rng.standard_normal((knot_count, knot_count), np.float32)
    field: Float32Array = cv2.resize(knots, (side_px, side_px), interpolation=cv2.INTER_CUBIC)
    return field


def draw_slick(
    rng: Generator, side_px: int, center_px: tuple[float, float], width_px: float
) -> BoolArray:
    """Draw a mask of a trail, a patch or windrows about `width_px` wide at `center_px` (x, y)."""
    canvas = _draw_base_shape(rng, side_px, width_px)
    canvas = _displace_by_eddies(rng, canvas, width_px)
    if rng.random() < FRAGMENTATION_PROBABILITY:
        # Weathering breaks a slick into holes and fragments.
        field = draw_random_field(rng, len(canvas), width_px)
        canvas[field > rng.uniform(*FRAGMENTATION_THRESHOLD_RANGE)] = 0
    radius_px = len(canvas) // 2
    translation = np.array(
        [[1, 0, center_px[0] - radius_px], [0, 1, center_px[1] - radius_px]], np.float32
    )
    mask: BoolArray = cv2.warpAffine(canvas, translation, (side_px, side_px)) > 127
    return mask


def _draw_base_shape(rng: Generator, max_side_px: int, width_px: float) -> UInt8Array:
    """Return a square canvas with an undistorted shape of value 255 at its center."""
    shape_name = rng.choice(list(SHAPE_PROBABILITIES), p=list(SHAPE_PROBABILITIES.values()))
    if shape_name == "patch":
        length_px = width_px * rng.uniform(*PATCH_ASPECT_RATIO_RANGE)
    else:
        length_px = width_px * draw_log_uniform(rng, *TRAIL_ASPECT_RATIO_RANGE)
    required_radius_px = length_px / 2 + CANVAS_MARGIN_WIDTHS * width_px + CANVAS_MARGIN_PX
    radius_px = int(min(required_radius_px, max_side_px / 2))
    canvas = np.zeros((2 * radius_px, 2 * radius_px), np.uint8)
    direction_rad = rng.uniform(0, 2 * np.pi)

    if shape_name == "patch":
        ellipse = (radius_px, radius_px), (length_px, width_px), np.degrees(direction_rad)
        cv2.ellipse(canvas, ellipse, 255, cv2.FILLED)
    elif shape_name == "trail":
        _draw_trail(rng, canvas, np.full(2, radius_px), direction_rad, length_px, width_px)
    else:
        windrow_length_px = length_px * WINDROW_SCALE
        windrow_width_px = width_px * WINDROW_SCALE
        for _ in range(rng.integers(*WINDROW_COUNT_RANGE)):
            center_px = radius_px + rng.normal(0, WINDROW_OFFSET_STD_WIDTHS * width_px, 2)
            _draw_trail(rng, canvas, center_px, direction_rad, windrow_length_px, windrow_width_px)
    return canvas


def _draw_trail(
    rng: Generator,
    canvas: UInt8Array,
    center_px: AnyArray,
    direction_rad: float,
    length_px: float,
    width_px: float,
) -> None:
    """Draw a curved line that tapers toward both ends on `canvas`."""
    curvature_rad = rng.normal(0, TRAIL_CURVATURE_STD_RAD)
    direction_changes = rng.normal(curvature_rad, TRAIL_JITTER_STD_RAD, TRAIL_POINT_COUNT)
    directions = direction_rad + np.cumsum(direction_changes)
    points = np.cumsum(np.column_stack([np.cos(directions), np.sin(directions)]), axis=0)
    points = center_px + (points - points.mean(axis=0)) * length_px / TRAIL_POINT_COUNT

    skew_exponent = draw_log_uniform(rng, *TRAIL_SKEW_EXPONENT_RANGE)
    taper_exponent = rng.uniform(*TRAIL_TAPER_EXPONENT_RANGE)
    positions = np.linspace(0, 1, TRAIL_POINT_COUNT) ** skew_exponent
    width_factors = np.sin(np.pi * positions).clip(MIN_TRAIL_PROFILE) ** taper_exponent

    segments = pairwise(points.round().astype(int).tolist())
    for (start, end), width_factor in zip(segments, width_factors, strict=False):
        cv2.line(canvas, start, end, 255, max(round(width_factor * width_px), 1))


def _displace_by_eddies(rng: Generator, canvas: UInt8Array, width_px: float) -> UInt8Array:
    """Apply an elastic deformation at three scales, each with a proportional displacement."""
    side_px = len(canvas)
    coordinates = np.arange(side_px, dtype=np.float32)
    x, y = np.meshgrid(coordinates, coordinates)
    for eddy_size_px in (LARGE_EDDY_WIDTHS * width_px, width_px, width_px / SMALL_EDDIES_PER_WIDTH):
        displacement_px = eddy_size_px * rng.uniform(*EDDY_DISPLACEMENT_RANGE)
        x = x + displacement_px * draw_random_field(rng, side_px, eddy_size_px)
        y = y + displacement_px * draw_random_field(rng, side_px, eddy_size_px)
    displaced_canvas: UInt8Array = cv2.remap(canvas, x, y, cv2.INTER_LINEAR)
    return displaced_canvas
