"""The simulated sea surface: wind, slicks, wakes, ships and land on a square grid.

Numbers in random draws are the parameters of empirical distributions.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import AnyArray, BoolArray, Float32Array
from slickscope.segmentation.datasets.simulated_shapes import (
    ThicknessField,
    draw_log_uniform,
    draw_random_field,
    draw_slick,
)

GRID_SIDE_PX = 640
GRID_CENTER_PX = (GRID_SIDE_PX - 1) / 2
GRID_EXTENT_RATIO = 1.1  # half the side length of the grid, relative to the radar's range

# Damping is the attenuation of capillary waves, from 0 (none) to 1.
DAMPING_LIMITS = (0.2, 0.95)  # inside a random slick
TYPICAL_SLICK_PROBABILITY = 0.94  # the other slicks are very wide
# A film with a specified thickness field has a damping that is linear in the thickness.
FILM_BASE_DAMPING = 0.4
FILM_DAMPING_PER_THICKNESS = 0.2
FILM_EDGE_SIGMA_M = 5

CALM_OUTLINE_VARIATION = 0.15  # relative standard deviation of a calm's radius
WAKE_WIDENING_RATE = 0.01  # meters of half width per meter astern
SHIP_ASPECT_RATIO = 6
MIN_SHIP_BEAM_PX = 1.5


@dataclass(frozen=True)
class SurfaceGrid:
    """A north-up square of GRID_SIDE_PX pixels, centered on the origin of east and north."""

    half_side_m: float

    @property
    def pixel_m(self) -> float:
        """Side length of a pixel."""
        return 2 * self.half_side_m / GRID_SIDE_PX

    def convert_to_pixel(self, east_m: float, north_m: float) -> tuple[float, float]:
        """Return the x and y of a position."""
        return GRID_CENTER_PX + east_m / self.pixel_m, GRID_CENTER_PX - north_m / self.pixel_m

    def sample_raster(
        self, raster: AnyArray, east_m: Float32Array, north_m: Float32Array
    ) -> AnyArray:
        """Interpolate a raster on this grid at the specified positions."""
        x_map = GRID_CENTER_PX + east_m / self.pixel_m
        y_map = GRID_CENTER_PX - north_m / self.pixel_m
        values: AnyArray = cv2.remap(
            raster, x_map, y_map, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        return values

    def blur_raster(self, raster: AnyArray, sigma_m: float) -> Float32Array:
        """Apply a Gaussian filter to a raster on this grid."""
        sigma_px = sigma_m / self.pixel_m
        blurred: Float32Array = cv2.GaussianBlur(raster.astype(np.float32), (0, 0), sigma_px)
        return blurred

    def draw_field(self, rng: Generator, scale_m: float) -> Float32Array:
        """Draw a smooth random field with features of about `scale_m`."""
        return draw_random_field(rng, GRID_SIDE_PX, scale_m / self.pixel_m)

    def draw_pixel(
        self, rng: Generator, min_distance_m: float, max_distance_m: float
    ) -> tuple[float, float]:
        """Draw the x and y of a position at a uniform distance and bearing from the center."""
        distance_m = rng.uniform(min_distance_m, max_distance_m)
        bearing = rng.uniform(0, 2 * np.pi)
        return self.convert_to_pixel(distance_m * np.sin(bearing), distance_m * np.cos(bearing))


def draw_slicks(
    rng: Generator, grid: SurfaceGrid, slick_count: int, min_range_m: float, max_range_m: float
) -> tuple[BoolArray, Float32Array]:
    """Return the oil mask and the damping of random slicks with centers between two ranges."""
    oil_mask = np.zeros((GRID_SIDE_PX, GRID_SIDE_PX), bool)
    damping = np.zeros(oil_mask.shape, np.float32)
    for _ in range(slick_count):
        is_typical = rng.random() < TYPICAL_SLICK_PROBABILITY
        width_m = draw_log_uniform(rng, 55, 240) if is_typical else rng.uniform(240, 600)
        center_px = grid.draw_pixel(rng, min_range_m, max_range_m)
        slick_mask = draw_slick(rng, GRID_SIDE_PX, center_px, width_m / grid.pixel_m)
        variation_sigma = rng.uniform(0, 0.08)
        variation = variation_sigma * grid.draw_field(rng, rng.uniform(60, 300))[slick_mask]
        mean_damping = rng.triangular(0.3, 0.38, 0.85)
        damping[slick_mask] = (mean_damping + variation).clip(*DAMPING_LIMITS)
        oil_mask |= slick_mask
    return oil_mask, grid.blur_raster(damping, sigma_m=draw_log_uniform(rng, 2.5, 12))


def rasterize_film(grid: SurfaceGrid, film: ThicknessField) -> tuple[BoolArray, Float32Array]:
    """Return the oil mask and the damping of a film with a specified thickness field."""
    east_m = (np.arange(GRID_SIDE_PX, dtype=np.float32) - GRID_CENTER_PX) * grid.pixel_m
    thickness = film(*np.meshgrid(east_m, -east_m))
    oil_mask = thickness > 0
    damping = np.where(oil_mask, FILM_BASE_DAMPING + FILM_DAMPING_PER_THICKNESS * thickness, 0)
    return oil_mask, grid.blur_raster(damping, FILM_EDGE_SIGMA_M)


def draw_wind_db(rng: Generator, grid: SurfaceGrid, calm_count: int) -> Float32Array:
    """Draw the backscatter change from gusts at three scales and from calms.

    The edge of a calm is hundreds of meters wide, whereas that of a slick is sharp.
    """
    wind_db = draw_log_uniform(rng, 0.1, 1) * grid.draw_field(rng, draw_log_uniform(rng, 200, 900))
    wind_db += draw_log_uniform(rng, 0.1, 0.8) * grid.draw_field(
        rng, draw_log_uniform(rng, 50, 200)
    )
    wind_db += rng.uniform(0.2, 2.5) * grid.draw_field(rng, draw_log_uniform(rng, 15, 40))
    x, y = _create_pixel_coordinates()
    for _ in range(calm_count):
        center_x, center_y = grid.draw_pixel(rng, 0.4 * grid.half_side_m, grid.half_side_m)
        radius_m = rng.uniform(350, 800)
        relative_distance = np.hypot(x - center_x, y - center_y) * (grid.pixel_m / radius_m)
        relative_distance *= 1 + CALM_OUTLINE_VARIATION * grid.draw_field(rng, scale_m=600)
        depth_db = rng.uniform(8, 25)
        wind_db -= depth_db * np.exp(-np.square(relative_distance))
    return wind_db


def draw_wake_db(
    rng: Generator, grid: SurfaceGrid, stern_px: tuple[float, float], course_deg: float
) -> Float32Array:
    """Draw a wake: a smooth center between two rough edges, which widens and decays astern."""
    x, y = _create_pixel_coordinates()
    east_m = (x - stern_px[0]) * grid.pixel_m
    north_m = (stern_px[1] - y) * grid.pixel_m
    course_sin = float(np.sin(np.radians(course_deg)))
    course_cos = float(np.cos(np.radians(course_deg)))
    astern_m = -(east_m * course_sin + north_m * course_cos)
    abeam_m = east_m * course_cos - north_m * course_sin

    half_width_m = rng.uniform(6, 14) + WAKE_WIDENING_RATE * np.abs(astern_m)
    squared_offset = np.square(abeam_m / half_width_m).clip(max=60)
    rough_edges = rng.uniform(0.1, 0.7) * np.exp(-np.square(squared_offset - 3) / 4)
    cross_section = rough_edges - np.exp(-squared_offset)
    decay_length_m = rng.uniform(250, 900)
    decay = np.where(astern_m > 0, np.exp(-np.abs(astern_m) / decay_length_m), 0)
    depth_db = rng.uniform(4, 10)
    wake_db: Float32Array = depth_db * cross_section * decay
    return wake_db


def draw_ship_mask(
    rng: Generator, grid: SurfaceGrid, center_px: tuple[float, float], course_deg: float
) -> BoolArray:
    """Draw an elliptical hull of random length."""
    length_px = draw_log_uniform(rng, 10, 180) / grid.pixel_m
    beam_px = max(length_px / SHIP_ASPECT_RATIO, MIN_SHIP_BEAM_PX)
    hull = np.zeros((GRID_SIDE_PX, GRID_SIDE_PX), np.uint8)
    cv2.ellipse(hull, (center_px, (beam_px, length_px + 1), course_deg), 1, cv2.FILLED)
    return hull.view(bool)


def draw_land_mask(rng: Generator, grid: SurfaceGrid) -> BoolArray:
    """Draw an irregular coast or an island, at least a few hundred meters from the center."""
    x, y = _create_pixel_coordinates()
    radius_m = draw_log_uniform(rng, 150, 8000)
    coast_distance_m = rng.uniform(0.35, 0.8) * grid.half_side_m
    center_distance_m = coast_distance_m + radius_m
    center_x, center_y = grid.draw_pixel(rng, center_distance_m, center_distance_m)
    coarse_offset_m = 60 * grid.draw_field(rng, scale_m=500)
    fine_offset_m = 15 * grid.draw_field(rng, scale_m=90)
    distance_m = np.hypot(x - center_x, y - center_y) * grid.pixel_m
    land_mask: BoolArray = distance_m + (coarse_offset_m + fine_offset_m) < radius_m
    return land_mask


def _create_pixel_coordinates() -> tuple[Float32Array, Float32Array]:
    """Return the x and y of every pixel of a `SurfaceGrid`."""
    indices = np.arange(GRID_SIDE_PX, dtype=np.float32)
    x, y = np.meshgrid(indices, indices)
    return x, y
