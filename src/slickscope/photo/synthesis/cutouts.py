"""Extraction of a spill from its photo (the paper's equations 1 to 3)."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from slickscope.core.arrays import BoolArray, Float32Array, UInt8Array
from slickscope.photo.structures.image_record import Scene
from slickscope.segmentation.datasets.simulated_shapes import draw_random_field

LABEL_ALPHA_THRESHOLD = 128  # pixels with at least this alpha are labelled as oil

# The remaining constants are empirical.
SHEEN_CONTRAST = 45.0  # gray levels from the water's color; oil of higher contrast counts as thick
MIN_TRANSMITTANCE = 0.2
WATER_SAMPLE_SIDE_PX = 128
WATER_SAMPLE_KERNEL = np.ones((15, 15), np.uint8)
MIN_WATER_SAMPLE_COUNT = 31
FEATHER_MARGIN = 32  # distance between a feathered alpha and LABEL_ALPHA_THRESHOLD
MIN_TRUNCATED_FRACTION = 0.02  # of an image edge that oil must cover to count as truncated
# The irregular edge that replaces a truncated one, in fractions of the cutout's shorter side.
EDGE_INSET_MEAN = 0.11
EDGE_INSET_AMPLITUDE = 0.1
EDGE_RAMP_WIDTH = 0.04


@dataclass(frozen=True, eq=False)
class Cutout:
    """A spill with an alpha channel, cropped to its bounding box.

    Colors and class numbers extend under the transparent area, so resampling leaves no fringe.
    """

    rgba: UInt8Array
    class_map: UInt8Array | int  # an integer if the spill has only one class
    water_color: Float32Array | None  # of the water around it in its source photo
    source_fraction: float = 1.0  # its longer side over that of its source photo
    max_opacity: int = 255  # lower for a PNG without any opaque pixel

    @cached_property
    def mean_color(self) -> Float32Array:
        """The mean RGB color of the visible pixels."""
        return np.array(cv2.mean(self.rgba, self.rgba[..., 3].copy())[:3], np.float32)

    @cached_property
    def transmittance(self) -> UInt8Array:
        """The visibility of the background, which is 255 where the oil has the water's color."""
        if self.water_color is None:
            return np.full(self.rgba.shape[:2], round(255 * MIN_TRANSMITTANCE), np.uint8)
        differences = cv2.absdiff(cv2.blur(self.rgba, (5, 5)), (*self.water_color.tolist(), 0))
        contrast = cv2.transform(differences, np.array([[1 / 3, 1 / 3, 1 / 3, 0]]))
        curve = np.exp(-((np.arange(256) / SHEEN_CONTRAST) ** 2)).clip(MIN_TRANSMITTANCE)
        transmittance: UInt8Array = cv2.LUT(contrast, (255 * curve).astype(np.uint8))
        return transmittance


def extract_cutout(scene: Scene, *, feather: bool) -> Cutout | None:
    """Return the oil of `scene`, or None if no oil pixel remains at the scene's resolution."""
    oil_mask = scene.oil_mask.view(np.uint8)
    if not oil_mask.any():
        return None
    if scene.alpha is None:
        max_opacity = 255
        alpha = oil_mask * np.uint8(255)
        pixels = scene.pixels
        water_color = _estimate_water_color(scene)
    else:
        max_opacity = int(scene.alpha.max())
        alpha = cv2.convertScaleAbs(scene.alpha, alpha=255 / max(max_opacity, 1))
        pixels = _fill_from_nearest(scene.pixels, alpha >= min(LABEL_ALPHA_THRESHOLD, alpha.max()))
        water_color = None
    if feather:
        alpha = _feather_alpha(alpha)

    left, top, width, height = cv2.boundingRect(alpha)
    if not width:
        return None
    window = np.s_[top : top + height, left : left + width]
    class_numbers = np.flatnonzero(cv2.calcHist([scene.class_map], [0], oil_mask, [256], [0, 256]))
    class_map = (
        int(class_numbers[0])
        if len(class_numbers) == 1
        else _fill_from_nearest(scene.class_map[window], oil_mask[window] > 0)
    )
    rgba = cv2.merge([*cv2.split(pixels[window]), alpha[window]])
    source_fraction = max(width, height) / max(oil_mask.shape)
    return Cutout(rgba, class_map, water_color, source_fraction, max_opacity)


def _estimate_water_color(scene: Scene) -> Float32Array | None:
    """Return the median color next to the oil, or None if too little water is visible."""
    step = max(max(scene.class_map.shape) // WATER_SAMPLE_SIDE_PX, 1)
    class_map = scene.class_map[::step, ::step]
    is_near_oil = cv2.dilate((class_map > 0).view(np.uint8), WATER_SAMPLE_KERNEL) > 0
    samples = scene.pixels[::step, ::step][is_near_oil & (class_map == 0)]
    if len(samples) < MIN_WATER_SAMPLE_COUNT:
        return None
    color: Float32Array = np.median(samples, axis=0).astype(np.float32)
    return color


def _fill_from_nearest(image: UInt8Array, valid_mask: BoolArray) -> UInt8Array:
    """Replace each pixel outside `valid_mask` with the nearest pixel inside it."""
    if not valid_mask.any():
        return image
    _, nearest_labels = cv2.distanceTransformWithLabels(
        (~valid_mask).view(np.uint8), cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    filled: UInt8Array = image[valid_mask].take(nearest_labels - 1, axis=0)
    return filled


def _feather_alpha(alpha: UInt8Array) -> UInt8Array:
    """Soften the outline, and make it irregular where the image frame truncates the oil."""
    softened = _soften_outline(alpha)
    distances = _compute_truncation_distances(alpha)
    if np.isinf(distances[0, 0]):
        return softened
    rng = np.random.default_rng(int(alpha.sum()))
    coarse_noise = draw_random_field(rng, 128, 22)
    fine_noise = draw_random_field(rng, 128, 6)
    noise = cv2.resize(np.tanh(coarse_noise + 0.35 * fine_noise), alpha.shape[::-1])
    shorter_side_px = min(cv2.boundingRect(alpha)[2:])
    inset_px = shorter_side_px * (EDGE_INSET_MEAN + EDGE_INSET_AMPLITUDE * noise)
    ramp = ((distances - inset_px) / (EDGE_RAMP_WIDTH * shorter_side_px) + 0.5).clip(0, 1)
    feathered: UInt8Array = np.minimum(softened, (255 * ramp).astype(np.uint8))
    return feathered if (feathered >= LABEL_ALPHA_THRESHOLD).any() else softened


def _soften_outline(alpha: UInt8Array) -> UInt8Array:
    """Blur `alpha` without moving any pixel across `LABEL_ALPHA_THRESHOLD`."""
    sigma_px = max(alpha.shape) / 500 + 0.3
    blurred = cv2.GaussianBlur(alpha, (0, 0), sigma_px)
    softened: UInt8Array = np.where(
        alpha >= LABEL_ALPHA_THRESHOLD,
        blurred.clip(LABEL_ALPHA_THRESHOLD + FEATHER_MARGIN),
        blurred.clip(0, LABEL_ALPHA_THRESHOLD - FEATHER_MARGIN),
    )
    return softened


def _compute_truncation_distances(alpha: UInt8Array) -> Float32Array:
    """Return the distance to the nearest image edge that truncates the oil, or infinity."""
    rows, columns = alpha.shape
    strip_px = max(rows, columns) // 200 + 1
    y = np.arange(rows, dtype=np.float32)[:, None]
    x = np.arange(columns, dtype=np.float32)
    edges = (
        (alpha[:strip_px].T, y),
        (alpha[-strip_px:].T, y[::-1]),
        (alpha[:, :strip_px], x),
        (alpha[:, -strip_px:], x[::-1]),
    )
    distances = np.full(alpha.shape, np.inf, np.float32)
    for strip, edge_distances in edges:
        if (strip.max(axis=1) >= LABEL_ALPHA_THRESHOLD).mean() > MIN_TRUNCATED_FRACTION:
            np.minimum(distances, edge_distances, out=distances)
    return distances
