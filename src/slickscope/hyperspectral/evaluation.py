"""The paper's Table 2 and Figure 7: scores of the forest alone, and with the network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from slickscope.core.arrays import Float64Array, UInt8Array
from slickscope.core.errors import InputError, add_error_context
from slickscope.core.evaluation import Evaluation
from slickscope.core.execution.progress import ProgressCallback
from slickscope.core.masks import NOT_OBSERVED, OIL, WATER, compose_mask
from slickscope.core.metrics import (
    SceneMetrics,
    compute_confusion_counts,
    compute_metrics,
    compute_pooled_scores,
    compute_roc_auc,
    compute_score_histograms,
)
from slickscope.hyperspectral.io.datasets import LabelledCube
from slickscope.hyperspectral.models.detector import HyperspectralDetector
from slickscope.hyperspectral.models.novelty import compute_fingerprint
from slickscope.hyperspectral.pipeline import predict_oil_map
from slickscope.hyperspectral.plotting import plot_stage_scores
from slickscope.hyperspectral.preprocessing.tiles import get_tile_boxes
from slickscope.hyperspectral.presets import PAPER_SPLIT_FRACTIONS
from slickscope.hyperspectral.settings import SENSOR, EvaluateSettings
from slickscope.hyperspectral.training.splits import TEST, DatasetSplit

# The keys of the two stages in the scores.
FOREST_STAGE = "forest"
NETWORK_STAGE = "forest_cnn"
STAGE_TITLES = {FOREST_STAGE: "Forest alone", NETWORK_STAGE: "Forest and CNN"}

MIN_FOREST_OIL_SCORE = 128  # a probability of 0.5
POOR_TILE_F1 = 0.7
BIN_COUNT = 10  # of the tile F1 histogram and of the calibration error
SCORE_DECIMALS = 4
# A probability of 0.05. The many water pixels near 0 would dominate the calibration error.
MIN_CALIBRATION_SCORE = 13


@dataclass(frozen=True, eq=False)
class StageResult:
    """The metrics of one stage on one scene."""

    metrics: SceneMetrics
    score_histograms: Float64Array  # (2, 256), for water and oil
    tile_f1_scores: list[float]  # of the tiles that contain oil

    @classmethod
    def from_masks(
        cls,
        name: str,
        mask: UInt8Array,
        scores: UInt8Array,
        target_mask: UInt8Array,
        slick_count: int = 0,
    ) -> Self:
        tile_f1_scores = [
            float(compute_metrics(compute_confusion_counts(mask[box], target_mask[box]))["dice"])
            for box in get_tile_boxes(target_mask.shape)
            if OIL in target_mask[box]
        ]
        return cls(
            SceneMetrics.from_masks(name, mask, target_mask, slick_count),
            compute_score_histograms(scores, target_mask),
            tile_f1_scores,
        )


class SceneResult(NamedTuple):
    forest: StageResult
    network: StageResult
    is_training_scene: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class StageEvaluation(Evaluation):
    """The scores of the complete pipeline, and a row of the paper's Table 2 for each stage.

    Attributes
    ----------
    stages
        The per-scene results of "forest" and of "forest_cnn".
    training_scene_count
        The number of evaluated scenes on which the model was trained.
    """

    stages: Mapping[str, Sequence[StageResult]] = field(repr=False)
    training_scene_count: int

    @cached_property
    def scores(self) -> dict[str, Any]:
        """The pooled metrics, with those of each stage under its key."""
        stage_scores = {
            stage: _pool_stage_results(results, self.seed) for stage, results in self.stages.items()
        }
        return {
            **compute_pooled_scores(self.scene_metrics, self.seed),
            **stage_scores,
            "familiar_scenes": self.training_scene_count,
        }

    def plot(self) -> bytes:
        """Return a PNG that compares the two stages."""
        return plot_stage_scores(
            {title: self.scores[stage] for stage, title in STAGE_TITLES.items()}
        )


def create_evaluation_split(settings: EvaluateSettings, scene_count: int) -> DatasetSplit:
    """Return the split for a model that is trained during the evaluation."""
    split = DatasetSplit(settings.seed, PAPER_SPLIT_FRACTIONS)
    return split.assign_scenes(scene_count) if settings.split == "scenes" else split


def evaluate_detector(
    detector: HyperspectralDetector,
    scenes: Sequence[LabelledCube],
    split: DatasetSplit,
    settings: EvaluateSettings,
    progress: ProgressCallback,
) -> StageEvaluation:
    """Score `detector` on the test split of `scenes`."""
    results = []
    for scene_index, scene in enumerate(scenes):
        if split.has_test_pixels(scene_index):
            results.append(_evaluate_scene(detector, scene, split, scene_index))
        progress("Scoring", (scene_index + 1) / len(scenes))
    if not any(result.network.score_histograms.any() for result in results):
        raise InputError(
            "the test split has no labelled pixels. Check the labels' coordinates, or add more."
        )
    return StageEvaluation(
        sensor=SENSOR,
        scene_metrics=tuple(result.network.metrics for result in results),
        settings=settings.serialize() | {"method": detector.method},
        model=detector.identity,
        seed=settings.seed,
        stages={
            FOREST_STAGE: [result.forest for result in results],
            NETWORK_STAGE: [result.network for result in results],
        },
        training_scene_count=len([result for result in results if result.is_training_scene]),
    )


def _evaluate_scene(
    detector: HyperspectralDetector, scene: LabelledCube, split: DatasetSplit, scene_index: int
) -> SceneResult:
    cube = scene.open_cube()
    name = cube.file_name
    target_mask = scene.read_target_mask(cube)
    if scene.has_only_oil_polygons(target_mask):  # the polygons are assumed to be complete
        target_mask[target_mask != OIL] = WATER
    target_mask[split.compute_split_map(scene_index, cube.shape) != TEST] = NOT_OBSERVED
    with add_error_context(cube.name):
        oil_map = predict_oil_map(cube, detector, split.seed)
    if oil_map is None:
        mask = np.full_like(target_mask, NOT_OBSERVED)
        result = StageResult.from_masks(name, mask, np.zeros_like(mask), target_mask)
        return SceneResult(result, result, is_training_scene=False)

    is_forest_oil = oil_map.forest_scores >= MIN_FOREST_OIL_SCORE
    forest_mask = compose_mask(is_forest_oil, oil_map.scene.observed_mask)
    tested_regions = [
        region
        for region in oil_map.regions
        if (region.get_values(target_mask) != NOT_OBSERVED).any()
    ]
    fingerprint = compute_fingerprint(oil_map.scene.background)
    return SceneResult(
        forest=StageResult.from_masks(name, forest_mask, oil_map.forest_scores, target_mask),
        network=StageResult.from_masks(
            name, oil_map.mask, oil_map.network_scores, target_mask, len(tested_regions)
        ),
        is_training_scene=fingerprint in detector.training_fingerprints,
    )


def _pool_stage_results(results: Sequence[StageResult], seed: int) -> dict[str, Any]:
    pooled_scores = compute_pooled_scores([result.metrics for result in results], seed)
    histograms = np.sum([result.score_histograms for result in results], axis=0)
    auc = compute_roc_auc(histograms)
    tile_f1_scores = np.concatenate([result.tile_f1_scores for result in results])
    tile_f1_histogram, _ = np.histogram(tile_f1_scores, np.linspace(0, 1, BIN_COUNT + 1))
    poor_tile_fraction = None
    if len(tile_f1_scores):
        poor_tile_fraction = round(float(np.mean(tile_f1_scores < POOR_TILE_F1)), SCORE_DECIMALS)
    return {
        "accuracy": pooled_scores["accuracy"],
        "precision": pooled_scores["precision"],
        "recall": pooled_scores["recall"],
        "f1": pooled_scores["dice"],
        "auc": auc and round(auc, SCORE_DECIMALS),
        "f1_interval": pooled_scores["intervals"]["dice"],
        "calibration_error": compute_calibration_error(histograms),
        "poor_tile_share": poor_tile_fraction,
        "tile_f1_histogram": tile_f1_histogram.tolist(),
    }


def compute_calibration_error(histograms: Float64Array) -> float | None:
    """Return the expected calibration error of the pixels from `MIN_CALIBRATION_SCORE` up."""
    scores = np.arange(MIN_CALIBRATION_SCORE, 256)
    water_counts, oil_counts = histograms[:, scores]
    pixel_counts = water_counts + oil_counts
    if not pixel_counts.sum():
        return None
    expected_oil_counts = pixel_counts * scores / 255
    bin_errors = np.bincount(scores * BIN_COUNT // 256, expected_oil_counts - oil_counts)
    return round(float(np.abs(bin_errors).sum() / pixel_counts.sum()), SCORE_DECIMALS)
