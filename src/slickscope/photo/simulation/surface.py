"""The simulated sea surface: film thickness and wave slopes. The parameters are empirical."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import Float32Array
from slickscope.photo.structures.camera import MIN_DEPRESSION_DEG, Camera
from slickscope.segmentation.datasets.simulated_shapes import draw_random_field, draw_slick

# The relative thickness, from 0 to 1, at which each class begins.
CLASS_THRESHOLDS = (0.02, 0.4, 0.62)

# Slicks are drawn on a square grid on the water. Lengths are in its cells.
FILM_GRID_SIDE = 512
SLICK_CENTER_STD = 25
SLICK_RADIUS_RANGE = (25, 70)
PEAK_THICKNESS_RANGE = (0.35, 1)
STREAK_AMPLITUDE = 0.09
MIN_THICKNESS = 0.06
# Margins above MIN_DEPRESSION_DEG, so that every simulated slick has a measurable area.
GRID_DEPRESSION_DEG = MIN_DEPRESSION_DEG + 4
FILM_DEPRESSION_DEG = MIN_DEPRESSION_DEG + 2
PIXEL_SAMPLE_STEP = 7

WAVE_TILE_SIDE = 512
RMS_SLOPE_RANGE = (0.035, 0.09)
FINEST_CELL_RANGE_M = (0.08, 0.16)
# For each wave scale: its cell size relative to the finest, and the fraction that oil damps.
WAVE_SCALES = ((1, 0.85), (3.3, 0.5), (13, 0.1))
WAVE_DIRECTION_STD_RAD = 0.3
DAMPING_GAIN = 8  # damping saturates at the reciprocal of this thickness
# The wave spectrum is a band-limited power law. Wavenumbers are in cycles per cell.
SPECTRUM_EXPONENT = -2.1
MIN_WAVENUMBER = 0.02
MAX_WAVENUMBER = 0.25
ISOTROPIC_WEIGHT = 0.25


def simulate_slicks(
    rng: Generator,
    camera: Camera,
    ground_m: Float32Array,
    depression_sine: Float32Array,
    slick_count: int,
) -> tuple[Float32Array, float]:
    """Return the relative thickness at each pixel, and the oil area in view in square meters.

    `ground_m` has the shape (2, rows, columns): each pixel's position east and north of the nadir.
    """
    if not slick_count:
        return np.zeros_like(depression_sine), 0.0
    is_near = depression_sine > np.sin(np.radians(GRID_DEPRESSION_DEG))
    near_points_m = ground_m[:, is_near][:, ::PIXEL_SAMPLE_STEP]
    center_m = np.median(near_points_m, axis=1)
    median_deviation_m = float(np.median(np.abs(near_points_m.T - center_m)))
    cell_m = 8 * median_deviation_m / FILM_GRID_SIDE  # the grid spans 4 deviations on each side

    film = _draw_film(rng, slick_count)
    rows, columns = np.indices(film.shape).reshape(2, -1)
    cells_m = (np.column_stack([columns, rows]) - FILM_GRID_SIDE / 2) * cell_m + center_m
    max_range_m = (camera.altitude_m or 0) / np.tan(np.radians(FILM_DEPRESSION_DEG))
    film.ravel()[np.hypot(*cells_m.T) > max_range_m] = 0

    oil_points_px = camera.project_to_image(cells_m[film.ravel() > 0])
    image_size = depression_sine.shape[::-1]
    is_in_view = ((oil_points_px >= 0) & (oil_points_px < image_size)).all(axis=1)
    area_m2 = round(float(is_in_view.sum() * cell_m**2), 1)

    x, y = ((ground_m.T - center_m).T / cell_m + FILM_GRID_SIDE / 2).clip(-2, FILM_GRID_SIDE + 1)
    thickness = cv2.remap(film, x, y, cv2.INTER_LINEAR)
    coverage = cv2.remap(np.sign(film), x, y, cv2.INTER_LINEAR)
    return np.where(coverage >= 0.5, thickness, 0), area_m2


def _draw_film(rng: Generator, slick_count: int) -> Float32Array:
    """Draw streaked slicks that thicken toward their centers."""
    film = np.zeros((FILM_GRID_SIDE, FILM_GRID_SIDE), np.float32)
    for _ in range(slick_count):
        x, y = FILM_GRID_SIDE / 2 + rng.normal(0, SLICK_CENTER_STD, 2)
        radius = rng.uniform(*SLICK_RADIUS_RANGE)
        mask = draw_slick(rng, FILM_GRID_SIDE, (x, y), radius).view(np.uint8)
        edge_distances = cv2.distanceTransform(mask, cv2.DIST_L2, 3)
        coarse_streaks = draw_random_field(rng, FILM_GRID_SIDE, 24)
        fine_streaks = draw_random_field(rng, FILM_GRID_SIDE, 7)
        streaks = coarse_streaks + 0.5 * fine_streaks
        profile = np.sqrt(edge_distances / max(edge_distances.max(), 1))
        thickness = profile * rng.uniform(*PEAK_THICKNESS_RANGE) + STREAK_AMPLITUDE * streaks
        film = np.maximum(film, mask * thickness.clip(MIN_THICKNESS, 1))
    return film


def simulate_wave_slopes(
    rng: Generator, ground_m: Float32Array, footprint_m: Float32Array, thickness: Float32Array
) -> Float32Array:
    """Return the east and north surface slopes at each pixel, summed over `WAVE_SCALES`.

    Oil damps the short waves, and a pixel averages out the waves shorter than its `footprint_m`.
    """
    damping = np.minimum(thickness * DAMPING_GAIN, 1)
    wind_direction = rng.uniform(0, 2 * np.pi)
    rms_slope = rng.uniform(*RMS_SLOPE_RANGE)
    finest_cell_m = rng.uniform(*FINEST_CELL_RANGE_M)
    slopes = np.zeros((2, *thickness.shape), np.float32)
    for relative_cell_size, max_damping in WAVE_SCALES:
        cell_m = finest_cell_m * relative_cell_size
        direction = wind_direction + rng.normal(0, WAVE_DIRECTION_STD_RAD)
        cosine = np.cos(direction)
        sine = np.sin(direction)
        rotation = np.array([[cosine, sine], [-sine, cosine]], np.float32)
        offset = np.float32(rng.uniform(0, WAVE_TILE_SIDE))
        coordinates = np.tensordot(rotation / np.float32(cell_m), ground_m, 1) + offset
        x, y = coordinates - WAVE_TILE_SIDE * np.floor(coordinates / WAVE_TILE_SIDE)
        waves = cv2.remap(_create_wave_tile(), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        attenuation = 1 + (footprint_m / (3 * cell_m)) ** 2
        amplitude = rms_slope * (1 - max_damping * damping) / attenuation
        slopes += np.tensordot(rotation.T, waves, (1, 2)) * amplitude
    return slopes


@cache
def _create_wave_tile() -> Float32Array:
    """Return a periodic tile of the two slopes of a wind sea, with unit standard deviation."""
    frequencies = np.fft.fftfreq(WAVE_TILE_SIDE)
    kx, ky = np.meshgrid(frequencies, frequencies)
    wavenumber = np.hypot(kx, ky) + 1e-9
    band_pass = np.exp(-((MIN_WAVENUMBER / wavenumber) ** 2) - (wavenumber / MAX_WAVENUMBER) ** 2)
    directivity = ISOTROPIC_WEIGHT + (kx / wavenumber) ** 2
    spectrum = wavenumber**SPECTRUM_EXPONENT * band_pass * directivity
    white_noise = np.random.default_rng(0).standard_normal(wavenumber.shape)
    height_spectrum = spectrum * np.fft.fft2(white_noise)
    slopes = np.dstack(
        [np.fft.ifft2(1j * component * height_spectrum).real for component in (kx, ky)]
    )
    tile: Float32Array = (slopes / slopes.std()).astype(np.float32)
    return tile
