"""Renders drone photos of a simulated sea, with slicks of three appearances and their true area."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import UInt8Array
from slickscope.photo.simulation.shading import shade_surface
from slickscope.photo.simulation.surface import (
    CLASS_THRESHOLDS,
    simulate_slicks,
    simulate_wave_slopes,
)
from slickscope.photo.structures.camera import Camera
from slickscope.photo.structures.image_record import THUMBNAIL_SIDE_PX, ImageRecord
from slickscope.photo.structures.photo import Photo, compute_fit_size, encode_jpeg
from slickscope.segmentation.datasets.class_masks import ClassMasks
from slickscope.segmentation.datasets.simulated_shapes import ThicknessField, draw_log_uniform

CLASS_NAMES = ("sheen", "rainbow", "true colour")

# Ranges of the random camera, which is a small drone over the North Sea.
FOCAL_RATIO_RANGE = (0.6, 0.9)  # focal length over the longer image side
ALTITUDE_RANGE_M = (40, 150)
NADIR_PITCH_DEG = -90
STEEP_PITCH_RANGE_DEG = (-70, -40)
SHALLOW_PITCH_RANGE_DEG = (-35, -15)
LATITUDE_RANGE_DEG = (55, 58)
LONGITUDE_RANGE_DEG = (1, 4)

MIN_DEPRESSION_SINE = 2e-3  # keeps the ground distance finite at and above the horizon
BACKGROUND_COUNT = 60
MAX_BACKGROUND_SIDE_PX = 960
BACKGROUND_STREAM = 7  # separates the backgrounds' random stream from others with the same seed


@dataclass(frozen=True, eq=False)
class RenderedPhoto:
    """A simulated photo and its ground truth."""

    pixels: UInt8Array
    class_map: UInt8Array  # 0 for water, or a class number from 1 in the order of CLASS_NAMES
    camera: Camera
    oil_area_m2: float  # inside the field of view


def render_random_photo(rng: Generator, size: tuple[int, int], slick_count: int) -> RenderedPhoto:
    """Render `slick_count` random slicks from a random camera."""
    focal_px = round(max(size) * rng.uniform(*FOCAL_RATIO_RANGE))
    altitude_m = round(draw_log_uniform(rng, *ALTITUDE_RANGE_M))
    steep_pitch_deg = rng.uniform(*STEEP_PITCH_RANGE_DEG)
    shallow_pitch_deg = rng.uniform(*SHALLOW_PITCH_RANGE_DEG)
    pitch_deg = round(rng.choice([NADIR_PITCH_DEG, steep_pitch_deg, shallow_pitch_deg]), 1)
    yaw_deg = round(rng.uniform(-180, 180), 1)
    latitude = round(rng.uniform(*LATITUDE_RANGE_DEG), 6)
    longitude = round(rng.uniform(*LONGITUDE_RANGE_DEG), 6)
    camera = Camera(
        focal_px=focal_px,
        centre_px=(size[0] / 2, size[1] / 2),
        altitude_m=altitude_m,
        pitch_deg=pitch_deg,
        yaw_deg=yaw_deg,
        position=(latitude, longitude),
    )
    return render_photo(rng, camera, size, slick_count)


def render_photo(
    rng: Generator, camera: Camera, size: tuple[int, int], oil: int | ThicknessField
) -> RenderedPhoto:
    """Render a photo of `size` (width, height).

    `oil` is a count of random slicks, or a thickness field whose origin is the camera's nadir.
    """
    shape = size[::-1]
    pixel_centers = np.indices(shape, np.float32)[::-1].reshape(2, -1).T + 0.5
    rays = camera.compute_rays(pixel_centers).astype(np.float32).T.reshape(3, *shape)
    depression_sine = np.maximum(-rays[2], MIN_DEPRESSION_SINE)
    ground_m = rays[:2] * (np.float32(camera.altitude_m) / depression_sine)
    footprint_m = np.float32(camera.altitude_m) / camera.focal_px / depression_sine**1.5
    if callable(oil):
        thickness = oil(*ground_m)
        jacobians = np.transpose(np.gradient(ground_m, axis=(1, 2)))
        pixel_areas_m2 = np.abs(np.linalg.det(jacobians).T)
        area_m2 = round(float(pixel_areas_m2[thickness > 0].sum()), 1)
    else:
        thickness, area_m2 = simulate_slicks(rng, camera, ground_m, depression_sine, oil)
    class_map = np.digitize(thickness, CLASS_THRESHOLDS).astype(np.uint8)
    slopes = simulate_wave_slopes(rng, ground_m, footprint_m, thickness)
    return RenderedPhoto(shade_surface(rng, rays, slopes, thickness), class_map, camera, area_m2)


def simulate_backgrounds(
    size: tuple[int, int], seed: int, count: int = BACKGROUND_COUNT
) -> list[ImageRecord]:
    """Return records of oil-free photos, which are rendered on demand."""
    records = []
    for index in range(count):
        loader = partial(_render_background, (seed, BACKGROUND_STREAM, index), size)
        thumbnail, _ = loader(THUMBNAIL_SIDE_PX)
        records.append(
            ImageRecord(
                f"simulated sea {index + 1}",
                loader,
                data_kind="simulated",
                thumbnail_jpeg=encode_jpeg(thumbnail.pixels),
            )
        )
    return records


def _render_background(
    seed: tuple[int, ...], size: tuple[int, int], max_side_px: int
) -> tuple[Photo, ClassMasks]:
    size = compute_fit_size(size[::-1], min(max_side_px, MAX_BACKGROUND_SIDE_PX))
    rendered = render_random_photo(np.random.default_rng(seed), size, slick_count=0)
    return Photo(rendered.pixels), {}
