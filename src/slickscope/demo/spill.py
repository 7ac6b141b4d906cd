"""The simulated spill: a long trail and a small, thick patch, which drift and spread.

Offsets are meters east and north of `ORIGIN`, and times are minutes after `START_TIME`. The
constants define the scenario; none is a measurement.
"""

from datetime import UTC, datetime, timedelta

import cv2
import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import AnyArray, Float32Array
from slickscope.core.geo.georeference import Position, offset_position
from slickscope.segmentation.datasets.simulated_shapes import ThicknessField, draw_random_field

type Offset = tuple[float, float] | AnyArray

START_TIME = datetime(2026, 6, 1, 12, tzinfo=UTC)
ORIGIN = (56.5, 3.2)  # latitude and longitude, in the North Sea
DRIFT_M_PER_MIN = np.array([5.0, 2.0])
GROWTH_PER_MIN = 0.005  # as a fraction of the initial length

GRID_SIZE_PX = 1024
GRID_PIXEL_M = 2.0
EDDY_SCALES_M = (300, 110, 40, 15)
EDDY_AMPLITUDE = 0.1  # displacement as a fraction of the eddy's scale
STREAK_SCALE_M = 30
STREAK_AMPLITUDE = 0.25  # of the logarithm of the thickness

TRAIL_HALF_LENGTH_M = 560
TRAIL_HALF_WIDTH_M = 95  # at the center
TRAIL_WIDENING_M = 60  # change in half-width from the center to the eastern end
TRAIL_RISE_M = 130  # northward offset of the eastern end
MEANDER_AMPLITUDE_M = 55
MEANDER_PHASE_RAD = 3.5  # from the center to the eastern end
PATCH_CENTER_M = np.array([430.0, -230.0])
PATCH_SEMIAXES_M = (85, 48)

# Relative thickness, in [0, 1], as a linear function of the shape's profile.
EDGE_THICKNESS = 0.45
THICKNESS_GAIN = 0.6


class Spill:
    """The thickness of the oil as a function of position and time."""

    def __init__(self, rng: Generator) -> None:
        east_m, north_m = _draw_warped_grid(rng)
        profile = np.maximum(
            _compute_trail_profile(east_m, north_m), _compute_patch_profile(east_m, north_m)
        )
        streaks = STREAK_AMPLITUDE * _draw_noise(rng, STREAK_SCALE_M)
        self._profile = (profile * np.exp(streaks)).astype(
            np.float32
        )  # positive where there is oil

    def make_thickness_field(self, minutes: float, origin_m: Offset = (0, 0)) -> ThicknessField:
        """Return the thickness at `minutes`, as a function of the offset from `origin_m`."""

        def sample_thickness(east_m: AnyArray, north_m: AnyArray) -> Float32Array:
            undrifted_m = np.dstack([east_m, north_m]) + origin_m - DRIFT_M_PER_MIN * minutes
            initial_m = undrifted_m / (1 + GROWTH_PER_MIN * minutes)
            pixels = (initial_m / GRID_PIXEL_M + GRID_SIZE_PX / 2).astype(np.float32)
            profile = cv2.remap(self._profile, pixels, None, cv2.INTER_LINEAR)
            thickness = (EDGE_THICKNESS + THICKNESS_GAIN * profile).clip(0, 1)
            return np.asarray(np.where(profile > 0, thickness, 0), np.float32)

        return sample_thickness


def advect_offset(initial_m: AnyArray, minutes: float) -> AnyArray:
    """Return the offset at `minutes` of the oil that started at `initial_m`."""
    offset_m: AnyArray = initial_m * (1 + GROWTH_PER_MIN * minutes) + DRIFT_M_PER_MIN * minutes
    return offset_m


def convert_to_position(offset_m: Offset) -> Position:
    return offset_position(ORIGIN, *offset_m)


def convert_to_time(minutes: float) -> datetime:
    return START_TIME + timedelta(minutes=minutes)


def _draw_warped_grid(rng: Generator) -> tuple[AnyArray, AnyArray]:
    """Return each pixel's east and north offset, displaced by random eddies."""
    rows, columns = np.indices((GRID_SIZE_PX, GRID_SIZE_PX), np.float32)
    east_m = (columns - GRID_SIZE_PX / 2) * GRID_PIXEL_M
    north_m = (rows - GRID_SIZE_PX / 2) * GRID_PIXEL_M
    for scale_m in EDDY_SCALES_M:
        east_m = east_m + EDDY_AMPLITUDE * scale_m * _draw_noise(rng, scale_m)
        north_m = north_m + EDDY_AMPLITUDE * scale_m * _draw_noise(rng, scale_m)
    return east_m, north_m


def _draw_noise(rng: Generator, scale_m: float) -> AnyArray:
    return draw_random_field(rng, GRID_SIZE_PX, scale_m / GRID_PIXEL_M)


def _compute_trail_profile(east_m: AnyArray, north_m: AnyArray) -> AnyArray:
    """Return a paraboloid along a meandering axis: 1 at its center and 0 on its outline."""
    along = east_m / TRAIL_HALF_LENGTH_M
    meander_m = MEANDER_AMPLITUDE_M * np.sin(MEANDER_PHASE_RAD * along)
    half_width_m = TRAIL_HALF_WIDTH_M + TRAIL_WIDENING_M * along.clip(-1, 1)
    across = (north_m - TRAIL_RISE_M * along - meander_m) / half_width_m
    profile: AnyArray = 1 - along**2 - across**2
    return profile


def _compute_patch_profile(east_m: AnyArray, north_m: AnyArray) -> AnyArray:
    """Return an elliptic paraboloid: 1 at its center and 0 on its outline."""
    normalized_offsets = (np.dstack([east_m, north_m]) - PATCH_CENTER_M) / PATCH_SEMIAXES_M
    squared_radii: AnyArray = (normalized_offsets**2).sum(axis=2)
    return 1 - squared_radii
