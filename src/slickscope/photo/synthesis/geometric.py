"""Geometric augmentations of an entire photo: random crops and elastic deformation."""

import math
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import UInt8Array
from slickscope.photo.structures.image_record import Scene
from slickscope.photo.structures.photo import resize_image, resize_labels
from slickscope.segmentation.datasets.simulated_shapes import draw_random_field

# All ranges are empirical.
MIN_CROP_AREA_FRACTION = 0.3
MAX_LOG_ASPECT_RATIO = 0.25
DISPLACEMENT_GRID_SIDE = 128
# For each octave: its correlation length and its amplitude, as fractions of the image's side.
DISPLACEMENT_OCTAVES = ((0.47, 0.04), (0.12, 0.02), (0.04, 0.006))
DISPLACEMENT_GAIN_RANGE = (0.3, 1.7)
MAX_ROTATION_DEG = 35


class CropBox(NamedTuple):
    """A rectangle, in fractions of the image's width and height."""

    left: float
    top: float
    width: float
    height: float


def draw_crop_box(rng: Generator, min_area_fraction: float, aspect_ratio: float) -> CropBox:
    """Draw a box whose `width` over `height` is `aspect_ratio`."""
    side = math.sqrt(rng.uniform(min_area_fraction, 1))
    width = side * min(aspect_ratio, 1)
    height = side * min(1 / aspect_ratio, 1)
    return CropBox(rng.uniform(0, 1 - width), rng.uniform(0, 1 - height), width, height)


def crop_image(image: UInt8Array, box: CropBox, *, mirror: bool = False) -> UInt8Array:
    """Return at least one pixel of `image`, flipped horizontally if `mirror` is set."""
    rows, columns = image.shape[:2]
    left = int(box.left * columns)
    top = int(box.top * rows)
    width = max(round(box.width * columns), 1)
    height = max(round(box.height * rows), 1)
    crop = image[top : top + height, left : left + width]
    return np.asarray(cv2.flip(crop, 1)) if mirror else crop


def crop_randomly(rng: Generator, scene: Scene, size: tuple[int, int]) -> Scene:
    """Return a random crop of `scene`, randomly mirrored and resized to `size`."""
    aspect_ratio = math.exp(rng.uniform(-MAX_LOG_ASPECT_RATIO, MAX_LOG_ASPECT_RATIO))
    box = draw_crop_box(rng, MIN_CROP_AREA_FRACTION, aspect_ratio)
    mirror = rng.random() < 0.5
    return Scene(
        resize_image(crop_image(scene.pixels, box, mirror=mirror), size),
        resize_labels(crop_image(scene.class_map, box, mirror=mirror), size),
    )


def apply_elastic_deformation(rng: Generator, scene: Scene) -> Scene:
    """Warp the image and its labels by a random displacement field and a random rotation."""
    rows, columns = scene.class_map.shape
    grid_side = DISPLACEMENT_GRID_SIDE
    gain_px = rng.uniform(*DISPLACEMENT_GAIN_RANGE) * math.sqrt(rows * columns)
    coordinates = np.zeros((grid_side, grid_side, 2), np.float32)
    for correlation_length, amplitude in DISPLACEMENT_OCTAVES:
        x_field = draw_random_field(rng, grid_side, correlation_length * grid_side)
        y_field = draw_random_field(rng, grid_side, correlation_length * grid_side)
        coordinates += np.dstack([x_field, y_field]) * np.float32(amplitude * gain_px)

    angle_deg = rng.uniform(-1, 1) * MAX_ROTATION_DEG
    rotation = cv2.getRotationMatrix2D((columns / 2, rows / 2), angle_deg, 1)
    cell_centers = np.arange(grid_side) + 0.5
    x, y = np.meshgrid(
        cell_centers * columns / grid_side - 0.5, cell_centers * rows / grid_side - 0.5
    )
    coordinates += cv2.transform(np.dstack([x, y]).astype(np.float32), rotation)

    coordinate_map = cv2.resize(coordinates, (columns, rows))
    warp_image = partial(cv2.remap, map1=coordinate_map, map2=None, borderMode=cv2.BORDER_REFLECT)
    return Scene(
        warp_image(scene.pixels, interpolation=cv2.INTER_LINEAR),
        warp_image(scene.class_map, interpolation=cv2.INTER_NEAREST),
    )
