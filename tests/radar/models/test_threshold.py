import cv2
import numpy as np
import pytest

from slickscope.radar.models.threshold import (
    compute_otsu_costs,
    create_ngo_search,
    search_exhaustively,
)
from slickscope.radar.ngo import Ngo


def draw_bimodal_pixels(rng):
    means = rng.uniform([40, 120], [110, 200])
    pixel_counts = rng.integers(300, 3000, 2)
    return rng.normal(np.repeat(means, pixel_counts), 15).clip(0, 255).astype(np.uint8)


def test_otsu_costs_are_minimal_at_opencv_threshold(rng):
    for _ in range(10):
        pixels = draw_bimodal_pixels(rng)
        costs = compute_otsu_costs(np.bincount(pixels, minlength=256))
        opencv_threshold, _ = cv2.threshold(pixels, 0, 255, cv2.THRESH_OTSU)
        assert costs[int(opencv_threshold)] == pytest.approx(costs.min())


def test_ngo_search_reaches_exhaustive_optimum(rng):
    search_with_ngo = create_ngo_search(Ngo())
    for _ in range(100):
        histogram = np.bincount(draw_bimodal_pixels(rng), minlength=256)
        costs = compute_otsu_costs(histogram)
        ngo_threshold = int(search_with_ngo(histogram, rng))
        optimal_threshold = int(search_exhaustively(histogram, rng))
        assert costs[ngo_threshold] == pytest.approx(costs[optimal_threshold], rel=1e-12)
