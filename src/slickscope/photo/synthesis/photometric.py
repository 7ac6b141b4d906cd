"""Photometric augmentations: noise, blur, sharpness, contrast, white balance and equalization."""

from functools import lru_cache, partial

import cv2
import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import AnyArray, UInt8Array
from slickscope.photo.structures.photo import resize_image

# Noise is read from a precomputed uint8 table with mean 128, at a random offset.
NOISE_TABLE_STD = 32
NOISE_OFFSET_COUNT = 2**20
NOISE_PERIOD = NOISE_OFFSET_COUNT + 11
MIN_NOISE_TABLE_BITS = 22

# Limits of the downsampled image on which a wide blur is computed.
MIN_DOWNSAMPLED_SIGMA_PX = 1.2
MIN_DOWNSAMPLED_SIDE_PX = 8
RESAMPLING_VARIANCE = 0.25  # the blur that downsampling and upsampling add, in squared pixels

STATISTICS_ROW_COUNT = 96  # image statistics are estimated from about this many rows
LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114])  # ITU-R BT.601

# Standard deviations of the color jitter's log-gains. Empirical.
SATURATION_STD = 0.25
EXPOSURE_STD = 0.15
TINT_STD = 0.05


def apply_photometric_transforms(
    rng: Generator,
    pixels: UInt8Array,
    size: tuple[int, int],
    *,
    noise: float = 0,
    blur: float = 0,
    sharpness: float = 1,
    contrast: float = 1,
    white_balance: bool = False,
    equalize: bool = False,
) -> UInt8Array:
    """Apply the paper's transforms in the order of the parameters, and resize to `size`.

    `blur` is the sigma of equation 11, in pixels. A wide blur removes all fine detail, so noise,
    blur and sharpness are then applied to a downsampled image, with rescaled parameters.
    """
    rows, columns = pixels.shape[:2]
    factor = _select_downsampling_factor(blur, min(rows, columns))
    if factor > 1:
        pixels = resize_image(pixels, (columns // factor, rows // factor))
        blur = ((blur / factor) ** 2 - RESAMPLING_VARIANCE) ** 0.5
    pixels = add_noise(rng, pixels, noise / factor)
    if blur:
        pixels = cv2.GaussianBlur(pixels, (0, 0), blur, borderType=cv2.BORDER_REPLICATE)
    pixels = adjust_sharpness(pixels, 1 + (sharpness - 1) / factor**2)
    if factor > 1:
        # Upsample first, because the tone curves would make the coarse pixels visible.
        pixels = resize_image(pixels, (columns, rows))
    pixels = adjust_tones(pixels, contrast, white_balance=white_balance, equalize=equalize)
    return pixels if pixels.shape[1::-1] == size else resize_image(pixels, size)


def _select_downsampling_factor(sigma_px: float, shorter_side_px: int) -> int:
    """Return the largest power of two that respects the limits of the downsampled image."""
    limit = min(sigma_px / MIN_DOWNSAMPLED_SIGMA_PX, shorter_side_px / MIN_DOWNSAMPLED_SIDE_PX)
    factor = 1
    while 2 * factor <= limit:
        factor *= 2
    return factor


def add_noise(rng: Generator, pixels: UInt8Array, sigma: float) -> UInt8Array:
    """Add Gaussian noise (equation 10).

    It comes from a table, because sampling it would take longer than all other stages together.
    """
    if not sigma:
        return pixels
    offset = rng.integers(NOISE_OFFSET_COUNT)
    table = _create_noise_table(max(pixels.size.bit_length(), MIN_NOISE_TABLE_BITS))
    noise = table[offset : offset + pixels.size].reshape(pixels.shape)
    gain = sigma / NOISE_TABLE_STD
    noisy: UInt8Array = cv2.addWeighted(pixels, 1, noise, gain, -128 * gain)
    return noisy


@lru_cache(maxsize=2)
def _create_noise_table(size_bits: int) -> UInt8Array:
    """Return a table with `2**size_bits` values after every offset."""
    samples = np.random.default_rng(0).standard_normal(NOISE_PERIOD, np.float32)
    period = (128.5 + NOISE_TABLE_STD * samples).clip(1, 255).astype(np.uint8)
    return np.resize(period, 2**size_bits + NOISE_OFFSET_COUNT)


def adjust_sharpness(pixels: UInt8Array, factor: float) -> UInt8Array:
    """Sharpen like Pillow, whose smoothed image is 9/13 of the 3 x 3 mean and 4/13 of the pixel."""
    if factor == 1:
        return pixels
    weight = (1 - factor) * 9 / 13
    adjusted: UInt8Array = cv2.addWeighted(pixels, 1 - weight, cv2.blur(pixels, (3, 3)), weight, 0)
    return adjusted


def adjust_tones(
    pixels: UInt8Array, contrast: float, *, white_balance: bool, equalize: bool
) -> UInt8Array:
    """Apply contrast, gray-world balance (equations 13 to 15) and histogram equalization."""
    step = max(pixels.shape[0] // STATISTICS_ROW_COUNT, 1)
    scale = 1 / step if pixels.shape[1] >= step else 1
    subsample = partial(cv2.resize, dsize=None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST)
    if contrast != 1:
        mean_luma = float(LUMA_WEIGHTS @ cv2.mean(subsample(pixels))[:3])
        pixels = cv2.addWeighted(pixels, contrast, pixels, 0, (1 - contrast) * mean_luma)
    if white_balance:
        channel_means = np.maximum(cv2.mean(subsample(pixels))[:3], 1)
        pixels = mix_channels(pixels, np.diag(channel_means.mean() / channel_means))
    if equalize:
        grayscale = cv2.cvtColor(subsample(pixels), cv2.COLOR_RGB2GRAY)
        histogram = np.bincount(grayscale.ravel(), minlength=256)
        midpoint_ranks = np.cumsum(histogram) - histogram / 2
        pixels = cv2.LUT(pixels, (255 * midpoint_ranks / histogram.sum()).round().astype(np.uint8))
    return pixels


def apply_color_jitter(rng: Generator, pixels: UInt8Array) -> UInt8Array:
    """Change the saturation, the exposure and the tint at random."""
    saturation = rng.lognormal(0, SATURATION_STD)
    log_exposure = rng.normal(0, EXPOSURE_STD)
    gains = rng.lognormal(log_exposure, TINT_STD, (3, 1))
    return mix_channels(pixels, gains * (saturation * np.eye(3) + (1 - saturation) / 3))


def mix_channels(pixels: UInt8Array, matrix: AnyArray) -> UInt8Array:
    """Multiply each pixel's color by a 3 x 3 `matrix`, with saturation at 0 and 255."""
    mixed: UInt8Array = cv2.transform(pixels, np.column_stack([matrix, np.zeros(3)]))
    return mixed
