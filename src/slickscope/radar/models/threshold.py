"""The paper's fine segmentation: one gray-level threshold inside the coarse regions."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import AnyArray, BoolArray, Float64Array, UInt8Array
from slickscope.radar.ngo import Ngo, Objective, minimise

GRAY_LEVEL_COUNT = 256

# Maps a histogram of GRAY_LEVEL_COUNT bins to a threshold.
type ThresholdSearch = Callable[[AnyArray, Generator], float]


def compute_otsu_costs(histogram: AnyArray) -> Float64Array:
    """Return Otsu's between-class variance, negated, for each threshold."""
    pixel_count = max(histogram.sum(), 1)
    dark_fraction = np.cumsum(histogram) / pixel_count
    dark_moment = np.cumsum(histogram * np.arange(GRAY_LEVEL_COUNT)) / pixel_count
    numerator = np.square(dark_moment[-1] * dark_fraction - dark_moment)
    numerator[dark_fraction >= 1] = 0
    costs: Float64Array = -numerator / np.maximum(dark_fraction * (1 - dark_fraction), 1e-12)
    return costs


def create_otsu_objective(histogram: AnyArray) -> Objective:
    """Return `compute_otsu_costs` as a function of one-dimensional positions."""
    costs = compute_otsu_costs(histogram)
    return lambda positions: costs.take(positions[:, 0].astype(np.intp))


def search_exhaustively(histogram: AnyArray, rng: Generator) -> float:
    """Return Otsu's threshold. `rng` is unused, and part of the `ThresholdSearch` signature."""
    return float(compute_otsu_costs(histogram).argmin())


def create_ngo_search(ngo: Ngo) -> ThresholdSearch:
    """Return a search that minimizes the Otsu cost with the optimizer settings `ngo`."""

    def search_threshold(histogram: AnyArray, rng: Generator) -> float:
        optimum = minimise(create_otsu_objective(histogram), 0, GRAY_LEVEL_COUNT - 1, rng, ngo)
        return float(optimum.position[0])

    return search_threshold


def refine_regions(
    image: UInt8Array, region_mask: BoolArray, search_threshold: ThresholdSearch, rng: Generator
) -> BoolArray:
    """Return the pixels of `region_mask` that are at or below the threshold of their histogram."""
    if not region_mask.any():
        return region_mask
    histogram = np.bincount(image[region_mask], minlength=GRAY_LEVEL_COUNT)
    return region_mask & (image <= int(search_threshold(histogram, rng)))
