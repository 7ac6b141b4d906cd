"""Novelty detection: whether a scene's water differs from that of a model's training scenes."""

from collections.abc import Sequence

import numpy as np

from slickscope.core.arrays import Float64Array
from slickscope.hyperspectral.preprocessing.background import WaterBackground

# Empirical thresholds. A color is novel if its distance exceeds both of the first two.
MAX_COLOR_DISTANCE = 0.025  # in reflectance
MAX_COLOR_DISTANCE_RATIO = 3  # to the median nearest-neighbor distance among the training scenes
MAX_NOISE_RATIO = 3.0  # to the noisiest training scene
FINGERPRINT_DECIMALS = 6

# The noise's standard deviation, followed by the reflectance of each channel without glint.
type Fingerprint = list[float]


def compute_fingerprint(background: WaterBackground) -> Fingerprint:
    noise_sigma = np.sqrt(np.median(np.linalg.eigvalsh(background.covariance)))
    color = background.reflectance - np.median(background.reflectance)
    return [round(float(value), FINGERPRINT_DECIMALS) for value in (noise_sigma, *color)]


def list_novelty_warnings(
    background: WaterBackground, training_fingerprints: Sequence[Fingerprint]
) -> list[str]:
    """Return one warning if the water's color is novel, and one if its noise is."""
    if not training_fingerprints:
        return []
    noise_sigma, *color = compute_fingerprint(background)
    references = np.array(training_fingerprints)
    reference_colors = references[:, 1:]

    differences = []
    color_distance = _compute_sorted_distances(reference_colors, np.array(color))[0]
    if color_distance > _compute_color_threshold(reference_colors):
        differences.append(f"the water reflectance differs by up to {color_distance:.2f}")
    noise_ratio = noise_sigma / references[:, 0].max()
    if noise_ratio > MAX_NOISE_RATIO:
        differences.append(f"the noise is {noise_ratio:.0f} times as high")
    return [
        f"the scene differs from the model's training scenes: {difference}. "
        "Check the map, or label part of this flight and train again."
        for difference in differences
    ]


def _compute_color_threshold(reference_colors: Float64Array) -> float:
    # The smallest distance is from a color to itself, so its nearest neighbor has the second.
    neighbor_distances = [
        _compute_sorted_distances(reference_colors, color)[:2].max() for color in reference_colors
    ]
    return max(MAX_COLOR_DISTANCE, MAX_COLOR_DISTANCE_RATIO * float(np.median(neighbor_distances)))


def _compute_sorted_distances(reference_colors: Float64Array, color: Float64Array) -> Float64Array:
    """Return the Chebyshev distances from `color` to the references, in ascending order."""
    distances: Float64Array = np.sort(np.abs(reference_colors - color).max(axis=1))
    return distances
