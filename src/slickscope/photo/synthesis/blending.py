"""Compositing of a pasted foreground with its background."""

import cv2
import numpy as np

from slickscope.core.arrays import AnyArray, Float32Array, UInt8Array

PYRAMID_LEVEL_COUNT = 4
MIN_PYRAMID_SIDE_PX = 4
MID_GRAY = 128  # the offset at which a signed difference is stored in uint8
RECOLOR_FIXED_POINT = 260  # slightly above white, so that the gain is finite for any color
RECOLOR_GAIN_RANGE = (0.5, 1.5)


def blend_alpha(background: UInt8Array, foreground: UInt8Array, alpha: UInt8Array) -> UInt8Array:
    """Composite as in the paper's section 3.6. An alpha of 0 or 255 copies one input exactly."""
    weights = cv2.cvtColor(alpha, cv2.COLOR_GRAY2RGB)
    foreground_term = cv2.multiply(foreground, weights, scale=1 / 255)
    background_term = cv2.multiply(background, cv2.bitwise_not(weights, weights), scale=1 / 255)
    blended: UInt8Array = cv2.add(foreground_term, background_term, foreground_term)
    return blended


def blend_pyramid(background: UInt8Array, foreground: UInt8Array, alpha: UInt8Array) -> UInt8Array:
    """Composite by Burt and Adelson's method: each band's transition is as wide as its detail."""
    difference = cv2.subtract(foreground, background, dtype=cv2.CV_32F)
    weighted_difference = _weight_bands(difference, alpha / np.float32(255), PYRAMID_LEVEL_COUNT)
    blended: UInt8Array = cv2.add(background, weighted_difference, dtype=cv2.CV_8U)
    return blended


def _weight_bands(image: Float32Array, weights: AnyArray, level_count: int) -> Float32Array:
    """Multiply the Laplacian pyramid of `image` by the Gaussian pyramid of `weights`."""
    channel_weights = cv2.cvtColor(weights, cv2.COLOR_GRAY2RGB)
    if level_count == 1 or min(weights.shape) < MIN_PYRAMID_SIDE_PX:
        coarsest_level: Float32Array = image * channel_weights
        return coarsest_level
    size = weights.shape[::-1]
    low_pass = cv2.pyrDown(image)
    weighted_detail = (image - cv2.pyrUp(low_pass, dstsize=size)) * channel_weights
    weighted_low_pass = _weight_bands(low_pass, cv2.pyrDown(weights), level_count - 1)
    weighted: Float32Array = weighted_detail + cv2.pyrUp(weighted_low_pass, dstsize=size)
    return weighted


def transfer_waves(
    background: UInt8Array,
    foreground: UInt8Array,
    transmittance: UInt8Array,
    source_water_color: Float32Array,
) -> UInt8Array:
    """Replace the water under thin oil with the color and the waves of `background`."""
    difference = cv2.add(background, (*(MID_GRAY - source_water_color).tolist(), 0))
    transferred = cv2.addWeighted(foreground, 1, difference, 1, -MID_GRAY)
    return blend_alpha(foreground, transferred, transmittance)


def recolor_water(pixels: UInt8Array, source_color: AnyArray, target_color: AnyArray) -> UInt8Array:
    """Apply the linear map that takes `source_color` to `target_color` and preserves white."""
    gains = (RECOLOR_FIXED_POINT - target_color) / (RECOLOR_FIXED_POINT - source_color)
    gains = gains.clip(*RECOLOR_GAIN_RANGE)
    matrix = np.column_stack([np.diag(gains), target_color - gains * source_color])
    recolored: UInt8Array = cv2.transform(pixels, matrix)
    return recolored
