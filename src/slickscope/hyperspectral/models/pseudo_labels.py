"""Unsupervised classification: a forest fitted to the pixels with confident spectral indices."""

import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import AnyArray, BoolArray, UInt8Array
from slickscope.hyperspectral.models.forest import Forest, draw_forest_seed
from slickscope.hyperspectral.preprocessing.scene_features import SceneFeatures

MIN_SAMPLES_PER_CLASS = 40
MAX_SAMPLES_PER_CLASS = 2000


def predict_from_pseudo_labels(scene: SceneFeatures, rng: Generator) -> UInt8Array:
    """Fit a random forest to pseudo-labels, and return an oil score (0-255) per candidate pixel.

    If either class has fewer than `MIN_SAMPLES_PER_CLASS` pixels, return the pseudo-labels.
    """
    inputs = scene.model_inputs
    is_oil = inputs.select_candidates(scene.confident_oil_mask)
    is_water = inputs.select_candidates(scene.confident_water_mask)
    oil_indices = sample_indices(is_oil, MAX_SAMPLES_PER_CLASS, rng)
    water_indices = sample_indices(is_water, MAX_SAMPLES_PER_CLASS, rng)
    if min(len(oil_indices), len(water_indices)) < MIN_SAMPLES_PER_CLASS:
        return np.where(is_oil, np.uint8(255), np.uint8(0))

    indices = np.concatenate([oil_indices, water_indices])
    features = inputs.candidate_features
    forest = Forest.fit(features[indices], is_oil[indices], "scene", draw_forest_seed(rng))
    return forest.predict_scores(features)


def sample_indices(mask: BoolArray, max_count: int, rng: Generator) -> AnyArray:
    """Return the indices where `mask` is true, subsampled without replacement to `max_count`."""
    indices = np.flatnonzero(mask)
    if len(indices) <= max_count:
        return indices
    return rng.choice(indices, max_count, replace=False)
