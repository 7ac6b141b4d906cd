"""The paper's stacking: the forest trains on one split, and the network on another (4.3.2)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import AnyArray, UInt8Array
from slickscope.core.masks import NOT_OBSERVED, OIL, WATER
from slickscope.hyperspectral.models.forest import Forest
from slickscope.hyperspectral.preprocessing.tiles import TILE_PX, get_tile_boxes, pad_to_tiles
from slickscope.hyperspectral.training.samples import extract_labelled_tiles, fit_two_class_forest
from slickscope.hyperspectral.training.scenes import TrainingScene
from slickscope.hyperspectral.training.splits import TRAINING, VALIDATION
from slickscope.segmentation.datasets.samples import Sample

PAPER_FOREST_SEED = 42
NOISE_SIGMA = 0.05  # of the noise augmentation, in standardized units
AUGMENTED_COPY_COUNT = 3  # rotated, flipped and noisy


class FeatureTile(NamedTuple):
    features: AnyArray  # (TILE_PX, TILE_PX, features)
    target_mask: UInt8Array


def fit_forest_with_holdout(
    scenes: Sequence[TrainingScene], config_name: str, max_pixel_count: int, rng: Generator
) -> tuple[Forest, list[Sample]]:
    """Fit a forest to the training tiles, and return it with its scores on the validation tiles."""
    labelled_count = _count_augmented_pixels(scenes)
    feature_count = scenes[0].model_inputs.candidate_features.shape[1]
    feature_batches = [np.zeros((0, feature_count))]
    label_batches = [np.zeros(0, bool)]
    for features, target_mask in iterate_augmented_tiles(scenes, rng):
        is_sampled = rng.random(target_mask.shape) * labelled_count < max_pixel_count
        is_sampled &= target_mask != NOT_OBSERVED
        feature_batches.append(features[is_sampled])
        label_batches.append(target_mask[is_sampled] == OIL)
    forest = fit_two_class_forest(
        np.concatenate(feature_batches, dtype=np.float32)[:max_pixel_count],
        np.concatenate(label_batches)[:max_pixel_count],
        config_name,
        PAPER_FOREST_SEED,
    )
    return forest, [tile for scene in scenes for tile in _predict_validation_tiles(forest, scene)]


def iterate_augmented_tiles(
    scenes: Sequence[TrainingScene], rng: Generator
) -> Iterator[FeatureTile]:
    """Yield each training tile, followed by three copies if it contains oil (section 3.5)."""
    for tile in _iterate_training_tiles(scenes):
        yield tile
        features, target_mask = tile
        if OIL not in target_mask:
            continue
        quarter_turns = int(rng.integers(1, 4))
        flip_axis = int(rng.integers(2))
        yield FeatureTile(np.rot90(features, quarter_turns), np.rot90(target_mask, quarter_turns))
        yield FeatureTile(np.flip(features, flip_axis), np.flip(target_mask, flip_axis))
        noise = NOISE_SIGMA * rng.standard_normal(features.shape, np.float32)
        yield FeatureTile(features + noise, target_mask)


def _count_augmented_pixels(scenes: Sequence[TrainingScene]) -> int:
    """Return the number of labelled pixels that `iterate_augmented_tiles` yields."""
    pixel_count = 0
    for _, target_mask in _iterate_training_tiles(scenes):
        tile_count = 1 + AUGMENTED_COPY_COUNT if OIL in target_mask else 1
        pixel_count += tile_count * int(np.count_nonzero(target_mask != NOT_OBSERVED))
    return pixel_count


def _iterate_training_tiles(scenes: Sequence[TrainingScene]) -> Iterator[FeatureTile]:
    for scene in scenes:
        shape = scene.target_mask.shape
        feature_image = scene.model_inputs.candidate_features.reshape(*shape, -1)
        for box in get_tile_boxes(shape):
            if scene.split_map[box][0, 0] == TRAINING:
                yield _pad_with_water(feature_image[box], scene.target_mask[box])


def _pad_with_water(features: AnyArray, target_mask: UInt8Array) -> FeatureTile:
    """Pad an edge tile with the mean of its water pixels (section 3.4)."""
    if target_mask.shape == (TILE_PX, TILE_PX):
        return FeatureTile(features, target_mask)
    water_features = features[target_mask == WATER]
    if not len(water_features):
        return FeatureTile(pad_to_tiles(features, 0), pad_to_tiles(target_mask, NOT_OBSERVED))
    mean_water = water_features.mean(axis=0, dtype=float)
    return FeatureTile(pad_to_tiles(features, mean_water), pad_to_tiles(target_mask, WATER))


def _predict_validation_tiles(forest: Forest, scene: TrainingScene) -> list[Sample]:
    inputs = scene.model_inputs
    validation_mask = scene.split_map == VALIDATION
    is_validation = validation_mask.ravel()
    scores = np.zeros(len(is_validation), np.uint8)
    scores[is_validation] = forest.predict_scores(inputs.candidate_features[is_validation])
    target_mask = np.where(validation_mask, scene.target_mask, np.uint8(NOT_OBSERVED))
    return extract_labelled_tiles(inputs.compose_network_input(scores), target_mask)
