"""The default method's stacking: the network trains on the forest's out-of-fold scores.

It therefore learns to correct the errors that the forest makes on a new flight.
"""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import AnyArray, BoolArray, UInt8Array
from slickscope.core.masks import NOT_OBSERVED, OIL, WATER
from slickscope.core.splitting import assign_folds
from slickscope.hyperspectral.models.detector import load_detector
from slickscope.hyperspectral.models.forest import Forest, draw_forest_seed
from slickscope.hyperspectral.models.pseudo_labels import sample_indices
from slickscope.hyperspectral.preprocessing.tiles import TILE_PX
from slickscope.hyperspectral.training.samples import extract_labelled_tiles, fit_two_class_forest
from slickscope.hyperspectral.training.scenes import TrainingScene
from slickscope.segmentation.datasets.samples import Sample

FOLD_COUNT = 3
PSEUDO_LABEL_FRACTION = 0.1  # of the pixels outside the polygons


def fit_forest_out_of_fold(
    scenes: Sequence[TrainingScene],
    config_name: str,
    max_pixel_count: int,
    rng: Generator,
    device: str,
) -> tuple[Forest, list[Sample]]:
    """Fit a forest to all scenes, and return it with tiles of out-of-fold scores."""
    features = np.concatenate([scene.model_inputs.candidate_features for scene in scenes])
    targets = np.concatenate([scene.candidate_targets for scene in scenes])

    def fit_subset(is_selected: BoolArray) -> Forest:
        rows = sample_indices(is_selected & (targets != NOT_OBSERVED), max_pixel_count, rng)
        seed = draw_forest_seed(rng)
        return fit_two_class_forest(features[rows], targets[rows] == OIL, config_name, seed)

    forest = fit_subset(np.ones(len(targets), bool))
    folds = _assign_candidate_folds(scenes)
    scores = np.zeros(len(targets), np.uint8)
    for fold in range(FOLD_COUNT):
        is_in_fold = folds == fold
        training_targets = targets[~is_in_fold]
        has_both_classes = OIL in training_targets and WATER in training_targets
        fold_forest = fit_subset(~is_in_fold) if has_both_classes else forest
        scores[is_in_fold] = fold_forest.predict_scores(features[is_in_fold])

    tiles = []
    scene_ends = np.cumsum([len(scene.model_inputs.candidate_features) for scene in scenes])
    for scene, scene_scores in zip(scenes, np.split(scores, scene_ends[:-1]), strict=True):
        network_input = scene.model_inputs.compose_network_input(scene_scores)
        target_mask = scene.target_mask
        if scene.has_polygon_labels:
            target_mask = _add_pseudo_labels(scene, network_input, rng, device)
        tiles += extract_labelled_tiles(network_input, target_mask)
    return forest, tiles


def _assign_candidate_folds(scenes: Sequence[TrainingScene]) -> AnyArray:
    """Assign folds by scene, or by diagonal of the tile grid if there are too few scenes."""
    groups = []
    for scene_index, scene in enumerate(scenes):
        candidate_indices = np.asarray(scene.model_inputs.candidate_indices)
        scene_groups = np.full(len(candidate_indices), scene_index)
        if len(scenes) < FOLD_COUNT:
            rows, columns = np.divmod(candidate_indices, scene.target_mask.shape[1])
            scene_groups += rows // TILE_PX + columns // TILE_PX
        groups.append(scene_groups)
    return assign_folds(np.concatenate(groups), FOLD_COUNT)


def _add_pseudo_labels(
    scene: TrainingScene, network_input: UInt8Array, rng: Generator, device: str
) -> UInt8Array:
    """Label some uncovered pixels with the bundled network, as polygons seldom follow an edge."""
    detector = load_detector(None, device=device)
    is_oil = detector.predict_scores(network_input) >= detector.network.threshold_uint8
    is_sampled = (scene.target_mask == NOT_OBSERVED) & scene.model_inputs.eligible_mask
    is_sampled &= rng.random(is_oil.shape) < PSEUDO_LABEL_FRACTION
    return np.where(is_sampled, np.where(is_oil, OIL, WATER), scene.target_mask).astype(np.uint8)
