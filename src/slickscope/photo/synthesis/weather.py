"""Weather augmentations: fog, rain, low light and sun glint.

The ranges are empirical, and limited so that labelled oil remains visible.
"""

import cv2
import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import UInt8Array
from slickscope.photo.synthesis.blending import blend_alpha
from slickscope.photo.synthesis.photometric import add_noise, mix_channels
from slickscope.segmentation.datasets.simulated_shapes import draw_random_field

FOG_GRID_SIDE = 64
FOG_OPACITY_RANGE = (0.2, 0.45)
FOG_GRADIENT = np.linspace(1.3, 0.6, FOG_GRID_SIDE)[:, None]  # the top rows are more distant
FOG_VARIATION = 0.05
FOG_CORRELATION_LENGTH = 24  # in grid cells
MAX_FOG_OPACITY = 0.7
FOG_LEVEL_RANGE = (175, 220)

RAIN_STREAK_COUNT_RANGE = (300, 1200)
RAIN_SLOPE_RANGE = (-0.35, 0.35)
RAIN_LENGTH_RANGE = (0.015, 0.05)  # fraction of the image height
RAIN_STREAK_ALPHA_RANGE = (60, 110)
RAIN_BASE_ALPHA = 35
RAIN_LEVEL = 185
RAIN_BRIGHTNESS = 0.8

LOW_LIGHT_GAIN_RANGE = (0.35, 0.6)
LOW_LIGHT_TINT_RANGE = (-0.15, 0.15)  # positive is red and negative is blue
LOW_LIGHT_NOISE_RANGE = (1.5, 4)

# The Gaussian envelope of the glint, in fractions of the image's width and height.
GLINT_X_RANGE = (0.1, 0.9)
GLINT_Y_RANGE = (0.1, 0.7)
GLINT_WIDTH_RANGE = (0.1, 0.25)
GLINT_HEIGHT = 0.4
GLINT_BASE_ALPHA = 45
GLINT_CREST_ALPHA = 55  # of a crest with the mean contrast
GLINT_CONTRAST_OFFSET = 0.7  # limits the gain on smooth water
GLINT_LEVEL = 250


def add_fog(rng: Generator, pixels: UInt8Array) -> UInt8Array:
    """Add patchy fog that is denser toward the top."""
    opacity = rng.uniform(*FOG_OPACITY_RANGE) * FOG_GRADIENT
    variation = FOG_VARIATION * draw_random_field(rng, FOG_GRID_SIDE, FOG_CORRELATION_LENGTH)
    opacity = (opacity + variation).clip(0, MAX_FOG_OPACITY)
    alpha = cv2.resize((255 * opacity).astype(np.uint8), pixels.shape[1::-1])
    return blend_alpha(pixels, np.full_like(pixels, rng.integers(*FOG_LEVEL_RANGE)), alpha)


def add_rain(rng: Generator, pixels: UInt8Array) -> UInt8Array:
    """Darken the image and add slanted streaks."""
    rows, columns = pixels.shape[:2]
    streak_count = int(rng.integers(*RAIN_STREAK_COUNT_RANGE))
    slope = rng.uniform(*RAIN_SLOPE_RANGE)
    starts = rng.random((streak_count, 2)) * (columns, rows)
    ends = starts + rng.uniform(*RAIN_LENGTH_RANGE, (streak_count, 1)) * rows * (slope, 1)
    streaks = np.stack([starts, ends], axis=1).astype(np.int32)
    streak_alpha = int(rng.integers(*RAIN_STREAK_ALPHA_RANGE))
    alpha = np.full((rows, columns), RAIN_BASE_ALPHA, np.uint8)
    thickness_px = max(columns // 1000, 1)
    cv2.polylines(alpha, streaks, isClosed=False, color=streak_alpha, thickness=thickness_px)
    darkened = cv2.convertScaleAbs(pixels, alpha=RAIN_BRIGHTNESS)
    return blend_alpha(darkened, np.full_like(pixels, RAIN_LEVEL), cv2.blur(alpha, (2, 3)))


def apply_low_light(rng: Generator, pixels: UInt8Array) -> UInt8Array:
    """Darken and tint the image, and add sensor noise."""
    gain = rng.uniform(*LOW_LIGHT_GAIN_RANGE)
    tint = rng.uniform(*LOW_LIGHT_TINT_RANGE) * np.array([1, 0, -1])
    darkened = mix_channels(pixels, np.diag(gain * (1 + tint)))
    return add_noise(rng, darkened, rng.uniform(*LOW_LIGHT_NOISE_RANGE))


def add_glint(rng: Generator, pixels: UInt8Array, water_mask: UInt8Array) -> UInt8Array:
    """Brighten a region of `water_mask`, most strongly on the image's wave crests."""
    size = pixels.shape[1::-1]
    center_x = rng.uniform(*GLINT_X_RANGE)
    width = rng.uniform(*GLINT_WIDTH_RANGE)
    center_y = rng.uniform(*GLINT_Y_RANGE)
    y, x = np.ogrid[0:1:64j, 0:1:64j]
    gaussian = np.exp(-(((x - center_x) / width) ** 2) - ((y - center_y) / GLINT_HEIGHT) ** 2)
    envelope = cv2.resize((255 * gaussian).astype(np.uint8), size)
    envelope = cv2.multiply(envelope, cv2.resize(cv2.blur(water_mask, (3, 3)), size), scale=1 / 255)

    green = cv2.extractChannel(pixels, 1)
    crests = cv2.subtract(green, cv2.blur(green, (7, 7)))
    gain = GLINT_CREST_ALPHA / (cv2.mean(crests, envelope)[0] + GLINT_CONTRAST_OFFSET)
    highlights = cv2.convertScaleAbs(crests, alpha=gain, beta=GLINT_BASE_ALPHA)
    alpha = cv2.multiply(highlights, envelope, scale=1 / 255)
    return blend_alpha(pixels, np.full_like(pixels, GLINT_LEVEL), alpha)
