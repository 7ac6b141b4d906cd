"""Random training crops, with only those augmentations that the sensor could have produced."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import UInt8Array
from slickscope.core.masks import NOT_OBSERVED
from slickscope.segmentation.datasets.samples import Sample


class Crop(NamedTuple):
    image: UInt8Array
    mask: UInt8Array
    first_column: int  # the crop's column offset in its source image


class _IntensityJitter(NamedTuple):
    """The distribution of the transform `(value - pivot) * gain + pivot + offset`."""

    gain_range: tuple[float, float]
    offset_std: float
    pivot: int


# Empirical augmentation strengths.
POLAR_JITTER = _IntensityJitter(gain_range=(0.85, 1.15), offset_std=1.5, pivot=144)
CARTESIAN_JITTER = _IntensityJitter(gain_range=(0.8, 1.25), offset_std=4, pivot=0)
MAX_LOG_ZOOM = 0.3
BORDER_OVERSAMPLING_DIVISOR = 8  # offsets are drawn up to `side_px` / 8 outside the valid range


def generate_random_crops(
    rng: Generator, samples: Sequence[Sample], side_px: int
) -> Iterator[Crop]:
    """Yield square crops indefinitely. A sample's probability is proportional to its mean side."""
    weights = [max(sample.mask.size, side_px**2) ** 0.5 for sample in samples]
    cumulative_weights = np.cumsum(weights)
    while True:
        index = np.searchsorted(cumulative_weights, rng.uniform(0, cumulative_weights[-1]))
        yield _draw_crop(rng, samples[index], side_px)


def _draw_crop(rng: Generator, sample: Sample, side_px: int) -> Crop:
    if sample.is_polar:
        crop = _draw_polar_crop(rng, sample, side_px)
        image = _jitter_intensity(rng, crop.image, POLAR_JITTER)
    else:
        crop = _draw_cartesian_crop(rng, sample, side_px)
        image = _jitter_intensity(rng, crop.image, CARTESIAN_JITTER)
    padding = 0, side_px - crop.mask.shape[0], 0, side_px - crop.mask.shape[1]
    return Crop(
        cv2.copyMakeBorder(image, *padding, cv2.BORDER_REFLECT),
        cv2.copyMakeBorder(crop.mask, *padding, cv2.BORDER_CONSTANT, value=NOT_OBSERVED),
        crop.first_column,
    )


def _draw_polar_crop(rng: Generator, sample: Sample, side_px: int) -> Crop:
    """Crop from a random azimuth, in a random direction of rotation, with wraparound."""
    row_count, column_count = sample.image.shape[:2]
    first_row = rng.integers(row_count)
    row_step = rng.choice((-1, 1))
    rows = (first_row + row_step * np.arange(side_px)) % row_count
    left = _draw_offset(rng, column_count, side_px)
    columns = slice(left, left + side_px)
    return Crop(sample.image[rows, columns], sample.mask[rows, columns], left)


def _draw_cartesian_crop(rng: Generator, sample: Sample, side_px: int) -> Crop:
    """Crop with a random zoom, a random multiple of 90 degrees of rotation, and a random flip."""
    zoom = float(np.exp(rng.uniform(-MAX_LOG_ZOOM, MAX_LOG_ZOOM)))
    source_side_px = round(side_px / zoom)
    top = _draw_offset(rng, sample.mask.shape[0], source_side_px)
    left = _draw_offset(rng, sample.mask.shape[1], source_side_px)
    rotation_count = int(rng.integers(4))
    row_step = rng.choice((-1, 1))

    def transform_array(array: UInt8Array) -> UInt8Array:
        window = array[top : top + source_side_px, left : left + source_side_px]
        window = np.rot90(window, rotation_count)[::row_step]
        # Nearest-neighbor interpolation does not blur the speckle.
        resized: UInt8Array = cv2.resize(
            window, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST_EXACT
        )
        return resized[:side_px, :side_px]

    return Crop(transform_array(sample.image), transform_array(sample.mask), left)


def _draw_offset(rng: Generator, length: int, side_px: int) -> int:
    """Draw a crop's offset, oversampling the borders, which uniform crops would rarely cover."""
    max_offset = max(length - side_px, 0)
    offset = rng.integers(
        -side_px // BORDER_OVERSAMPLING_DIVISOR, max_offset + side_px // BORDER_OVERSAMPLING_DIVISOR
    )
    return int(np.clip(offset, 0, max_offset))


def _jitter_intensity(rng: Generator, image: UInt8Array, jitter: _IntensityJitter) -> UInt8Array:
    gain = rng.uniform(*jitter.gain_range)
    offset = rng.normal(0, jitter.offset_std)
    values = (np.arange(256) - jitter.pivot) * gain + jitter.pivot + offset
    lookup_table = values.round().clip(0, 255).astype(np.uint8)
    jittered_image: UInt8Array = cv2.LUT(np.ascontiguousarray(image), lookup_table)
    return jittered_image
