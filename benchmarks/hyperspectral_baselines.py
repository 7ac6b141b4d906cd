"""The hyperspectral paper's Table 2: its method and its baselines, on its split and new flights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.common import print_table
from benchmarks.hyperspectral_accuracy import (
    METRIC_TITLES,
    SEED_PAIRS,
    SEMI_SYNTHETIC,
    format_metric_cells,
    generate_scenes,
)
from slickscope.core.execution.progress import ignore_progress
from slickscope.core.masks import NOT_OBSERVED, OIL, compose_mask
from slickscope.core.metrics import (
    compute_confusion_counts,
    compute_metrics,
    compute_roc_auc,
    compute_score_histograms,
)
from slickscope.hyperspectral.io.datasets import LabelledCube, find_labelled_cubes
from slickscope.hyperspectral.models.detector import HyperspectralDetector, load_detector
from slickscope.hyperspectral.pipeline import predict_oil_map
from slickscope.hyperspectral.preprocessing.pca import COMPONENT_COUNT
from slickscope.hyperspectral.preprocessing.tiles import get_tile_boxes
from slickscope.hyperspectral.presets import PRESETS
from slickscope.hyperspectral.settings import FitSettings
from slickscope.hyperspectral.training.holdout import iterate_augmented_tiles
from slickscope.hyperspectral.training.scenes import TrainingScene, prepare_scenes
from slickscope.hyperspectral.training.splits import TEST, TRAINING, VALIDATION, DatasetSplit
from slickscope.hyperspectral.training.trainer import train_supervised_model

SETTINGS = FitSettings(sensor="aviris", method="paper")
PRESET = PRESETS["paper"]
SPLIT = DatasetSplit(seed=0, fractions=PRESET.split_fractions)
MIN_OIL_SCORE = 128  # a probability of 0.5
SMOOTHING_SIGMAS_PX = (0.5, 0.75, 1.0, 1.5, 2.0, 3.0)

# HybridSN classifies one patch per pixel, so it is trained and scored on samples of each scene.
PATCH_PX = 11
TRAINING_PATCHES_PER_SCENE = 2000
TEST_PATCHES_PER_SCENE = 2000

type PixelIndices = tuple[np.ndarray, ...]  # rows and columns
type PredictFunction = Callable[[np.ndarray], np.ndarray]


class Baselines(NamedTuple):
    """Functions that return oil probabilities. The networks take features / `feature_sigmas`."""

    xgboost: PredictFunction
    attention_unet: PredictFunction
    hybrid_sn: PredictFunction
    feature_sigmas: np.ndarray


@dataclass(frozen=True)
class ScoredScene:
    features: np.ndarray  # (rows, columns, components)
    forest_scores: np.ndarray
    network_scores: np.ndarray
    target_mask: np.ndarray


def compare_baselines() -> None:
    """Train every model on the paper's training split, and print both comparison tables."""
    rng = np.random.default_rng(0)
    training_sources, new_sources = (
        find_labelled_cubes(generate_scenes(seed), None, SETTINGS) for seed in SEED_PAIRS[0]
    )
    _seed_torch()
    detector = load_detector(
        train_supervised_model(training_sources, SPLIT, SETTINGS, ignore_progress, "auto")
    )
    _, training_scenes = prepare_scenes(training_sources, SPLIT, PRESET, ignore_progress)
    baselines = _train_baselines(training_scenes, rng)

    scenes = [_score_scene(detector, source) for source in training_sources]
    validation_scenes = _restrict_to_split(scenes, VALIDATION)
    sigma_px = max(
        SMOOTHING_SIGMAS_PX, key=lambda sigma: _evaluate_smoothing(validation_scenes, sigma)["f1"]
    )
    test_scenes = _restrict_to_split(scenes, TEST)
    title = "The paper's split: held-out tiles of the same flights"
    _print_comparison(title, test_scenes, baselines, sigma_px, rng)

    new_scenes = [_score_scene(detector, source) for source in new_sources]
    _print_comparison("The same models on ten new flights", new_scenes, baselines, sigma_px, rng)


def _seed_torch() -> None:
    import torch

    torch.manual_seed(0)


def _train_baselines(scenes: Sequence[TrainingScene], rng: Generator) -> Baselines:
    from xgboost import XGBClassifier

    from benchmarks.peers import networks

    tiles = list(iterate_augmented_tiles(scenes, rng))
    features = np.array([tile.features for tile in tiles], np.float32)
    is_oil = np.array([tile.target_mask for tile in tiles]) == OIL
    feature_sigmas = features.std(axis=(0, 1, 2))

    rows = rng.choice(is_oil.size, SETTINGS.forest_pixels, replace=False)
    xgboost = XGBClassifier().fit(features.reshape(is_oil.size, -1)[rows], is_oil.ravel()[rows])
    attention_unet = networks.train_network(
        networks.AttentionUNet(COMPONENT_COUNT),
        features / feature_sigmas,
        is_oil,
        epoch_count=20,
        batch_size=16,
    )
    hybrid_sn = networks.train_network(
        networks.build_hybrid_sn(COMPONENT_COUNT, PATCH_PX),
        *_sample_training_patches(scenes, feature_sigmas, rng),
        epoch_count=5,
        batch_size=64,
    )
    return Baselines(
        lambda pixels: xgboost.predict_proba(pixels)[:, 1],
        attention_unet,
        hybrid_sn,
        feature_sigmas,
    )


def _sample_training_patches(
    scenes: Sequence[TrainingScene], feature_sigmas: np.ndarray, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    patches = []
    labels = []
    for scene in scenes:
        centers = _sample_pixels(scene.split_map == TRAINING, TRAINING_PATCHES_PER_SCENE, rng)
        features = scene.model_inputs.candidate_features.reshape(*scene.target_mask.shape, -1)
        patches.append(_extract_patches(features / feature_sigmas, centers))
        labels.append(scene.target_mask[centers] == OIL)
    return np.concatenate(patches), np.concatenate(labels)


def _sample_pixels(mask: np.ndarray, count: int, rng: Generator) -> PixelIndices:
    return tuple(rng.choice(np.argwhere(mask), count, replace=False).T)


def _extract_patches(image: np.ndarray, centers: PixelIndices) -> np.ndarray:
    padding = (PATCH_PX // 2, PATCH_PX // 2)
    padded_image = np.pad(image, (padding, padding, (0, 0)), "reflect")
    return np.array(
        [
            padded_image[row : row + PATCH_PX, column : column + PATCH_PX]
            for row, column in zip(*centers, strict=True)
        ]
    )


def _score_scene(detector: HyperspectralDetector, source: LabelledCube) -> ScoredScene:
    cube = source.open_cube()
    oil_map = predict_oil_map(cube, detector)
    _, model_inputs = detector.extractor.extract_features(cube)
    return ScoredScene(
        features=model_inputs.candidate_features.reshape(*cube.shape[:2], -1).astype(np.float32),
        forest_scores=oil_map.forest_scores,
        network_scores=oil_map.network_scores,
        target_mask=source.read_target_mask(cube),
    )


def _restrict_to_split(scenes: Sequence[ScoredScene], split: int) -> list[ScoredScene]:
    """Return copies whose labels outside `split` are removed."""
    restricted_scenes = []
    for scene_index, scene in enumerate(scenes):
        is_in_split = SPLIT.compute_split_map(scene_index, scene.target_mask.shape) == split
        target_mask = np.where(is_in_split, scene.target_mask, NOT_OBSERVED)
        restricted_scenes.append(replace(scene, target_mask=target_mask))
    return restricted_scenes


def _print_comparison(
    title: str, scenes: Sequence[ScoredScene], baselines: Baselines, sigma_px: float, rng: Generator
) -> None:
    targets = [scene.target_mask for scene in scenes]
    xgboost_scores = [
        _quantize_probabilities(baselines.xgboost(scene.features.reshape(-1, COMPONENT_COUNT)))
        for scene in scenes
    ]
    unet_scores = [
        _predict_tiled(baselines.attention_unet, scene.features / baselines.feature_sigmas)
        for scene in scenes
    ]
    hybrid_title = f"HybridSN, on {TEST_PATCHES_PER_SCENE * len(scenes):,} pixels"
    metrics_by_model = {
        "Forest and CNN": _pool_metrics([scene.network_scores for scene in scenes], targets),
        f"Forest, smoothed (sigma {sigma_px:g} px)": _evaluate_smoothing(scenes, sigma_px),
        "Forest": _pool_metrics([scene.forest_scores for scene in scenes], targets),
        "XGBoost": _pool_metrics(xgboost_scores, targets),
        "Attention U-Net": _pool_metrics(unet_scores, targets),
        hybrid_title: _evaluate_hybrid_sn(scenes, baselines, rng),
    }
    print_table(
        title,
        ["Data", "Model", *METRIC_TITLES.values()],
        [
            [SEMI_SYNTHETIC, model_name, *format_metric_cells(metrics)]
            for model_name, metrics in metrics_by_model.items()
        ],
    )


def _evaluate_smoothing(scenes: Sequence[ScoredScene], sigma_px: float) -> dict[str, float]:
    scores = [cv2.GaussianBlur(scene.forest_scores, (0, 0), sigma_px) for scene in scenes]
    return _pool_metrics(scores, [scene.target_mask for scene in scenes])


def _evaluate_hybrid_sn(
    scenes: Sequence[ScoredScene], baselines: Baselines, rng: Generator
) -> dict[str, float]:
    scores = []
    targets = []
    for scene in scenes:
        centers = _sample_pixels(scene.target_mask != NOT_OBSERVED, TEST_PATCHES_PER_SCENE, rng)
        patches = _extract_patches(scene.features / baselines.feature_sigmas, centers)
        scores.append(_quantize_probabilities(baselines.hybrid_sn(patches)))
        targets.append(scene.target_mask[centers])
    return _pool_metrics(scores, targets)


def _predict_tiled(predict: PredictFunction, image: np.ndarray) -> np.ndarray:
    boxes = get_tile_boxes(image.shape)
    tile_probabilities = predict(np.array([image[box] for box in boxes]))
    probabilities = np.empty(image.shape[:2])
    for box, tile in zip(boxes, tile_probabilities, strict=True):
        probabilities[box] = tile
    return _quantize_probabilities(probabilities)


def _quantize_probabilities(probabilities: np.ndarray) -> np.ndarray:
    return (255 * probabilities).round().astype(np.uint8)


def _pool_metrics(scores: Sequence[np.ndarray], targets: Sequence[np.ndarray]) -> dict[str, float]:
    all_scores = np.concatenate(scores, axis=None)
    all_targets = np.concatenate(targets, axis=None)
    mask = compose_mask(all_scores >= MIN_OIL_SCORE)
    metrics = compute_metrics(compute_confusion_counts(mask, all_targets))
    auc = compute_roc_auc(compute_score_histograms(all_scores, all_targets))
    return {**metrics, "f1": metrics["dice"], "auc": auc}
