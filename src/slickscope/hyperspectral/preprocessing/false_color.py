"""False-color images of a cube: sea is blue, oil yellow to orange, plants green, cloud white."""

import cv2
import numpy as np

from slickscope.core.arrays import Float32Array, UInt8Array
from slickscope.hyperspectral.preprocessing.channels import BLUE, NIR, RED, Channels
from slickscope.hyperspectral.structures import Cube

COLOR_COUNT = 3
SATURATION_REFLECTANCE = 0.3  # displayed as 255
GAMMA = 0.6
GAMMA_TABLE = (255 * np.linspace(0, 1, 256) ** GAMMA).round().astype(np.uint8)


def compute_display_weights(channels: Channels) -> Float32Array:
    """Return (3, channels): the weights of the displayed blue, green and red."""
    if not channels.has_color:
        return Channels.from_groups(len(channels), COLOR_COUNT).weights
    blue, red, nir = map(channels.get_range_weights, (BLUE, RED, NIR))
    return np.array([blue, 0.3 * blue + 0.7 * nir, 1.3 * red])


def render_reflectance(reflectance: Float32Array) -> UInt8Array:
    """Convert (3, rows, columns) to a BGR image. Nodata is black."""
    color_planes = [
        cv2.convertScaleAbs(np.fmax(plane, 0), alpha=255 / SATURATION_REFLECTANCE)
        for plane in reflectance
    ]
    image: UInt8Array = cv2.LUT(cv2.merge(color_planes), GAMMA_TABLE)
    return image


def render_quicklook(cube: Cube) -> UInt8Array:
    """Render a cube that has no water background, scaled to its brightest sample pixels."""
    image = np.zeros((*cube.shape[:2], COLOR_COUNT), np.uint8)
    usable_band_count = int(np.count_nonzero(cube.usable_bands))
    if not cube.has_data or usable_band_count < COLOR_COUNT:
        return image
    group_weights = Channels.from_groups(usable_band_count, COLOR_COUNT).weights
    weights = group_weights @ np.eye(cube.band_count, dtype=np.float32)[cube.usable_bands]
    sample_colors = Channels(weights).bin_spectra(cube.sample_spectra)
    max_values = np.abs(sample_colors).max(axis=0, initial=1e-12)
    scales = (SATURATION_REFLECTANCE / max_values).astype(np.float32)[:, None, None]
    for box in cube.get_blocks():
        image[box] = render_reflectance(cube.project_bands(box, weights) * scales)
    return image
