"""Evaluation of the complete pipeline on labelled datasets."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import mode
from typing import Any, NamedTuple

import numpy as np

from slickscope.core.arrays import AnyArray
from slickscope.core.detection import Detection
from slickscope.core.errors import InputError, UsageError
from slickscope.core.evaluation import Evaluation
from slickscope.core.execution.parallel import map_parallel
from slickscope.core.execution.progress import ProgressCallback
from slickscope.core.metrics import SceneMetrics
from slickscope.radar.io.datasets import LabelledScene, find_labelled_scenes
from slickscope.radar.io.inputs import load_radar_data
from slickscope.radar.models.detector import RadarDetector
from slickscope.radar.pipeline.stages import detect_oil
from slickscope.radar.preprocessing import polar
from slickscope.radar.settings import SENSOR, EvaluateSettings
from slickscope.radar.structures.frames import Scan
from slickscope.radar.structures.recording import RadarData

# If a larger fraction of the scenes is `cannot_assess`, the scores are meaningless.
MAX_UNASSESSED_FRACTION = 0.8


class SceneResult(NamedTuple):
    """The parts of a detection that an evaluation retains."""

    metrics: SceneMetrics
    model_identity: Mapping[str, Any] | None
    cannot_assess_reason: str | None


def evaluate_datasets(
    dataset_directories: Sequence[Path],
    detector: RadarDetector | None,
    settings: EvaluateSettings,
    *,
    device: str,
    worker_count: int | None,
    progress: ProgressCallback,
) -> Evaluation:
    """Detect oil in the held-out scenes of each dataset, and compare it with the ground truth."""
    if not dataset_directories:
        raise UsageError("expected at least one labelled dataset, got none.")
    scenes = [
        scene
        for directory in dataset_directories
        for scene in _find_held_out_scenes(directory, settings)
    ]
    evaluate_scene = partial(_evaluate_scene, detector=detector, settings=settings, device=device)
    results = []
    for result in map_parallel(evaluate_scene, scenes, worker_count):
        results.append(result)
        progress("Scoring", len(results) / len(scenes))
    _check_assessed_fraction(results, dataset_directories[0], settings)
    metrics = tuple(result.metrics for result in results)
    return Evaluation(
        SENSOR, metrics, settings.serialize(), results[0].model_identity, settings.seed
    )


def _find_held_out_scenes(directory: Path, settings: EvaluateSettings) -> list[LabelledScene]:
    """Return the test split, or else the validation split, or else all scenes."""
    scenes = find_labelled_scenes(directory, settings, settings.classes)
    test_scenes = [scene for scene in scenes if scene.split == "test"]
    validation_scenes = [scene for scene in scenes if scene.split == "val"]
    return test_scenes or validation_scenes or scenes


def _evaluate_scene(
    scene: LabelledScene, detector: RadarDetector | None, settings: EvaluateSettings, device: str
) -> SceneResult:
    data = load_radar_data(scene.read_last_window(settings.window), settings)
    detection = detect_oil(data, detector, settings, device).last
    target_mask = scene.read_target_mask(detection.mask.shape, detection.chart.georeference)
    metrics = SceneMetrics.from_masks(
        Path(scene.name).name,
        detection.mask,
        target_mask,
        len(detection.slicks),
        _compute_cell_areas(data, detection),
    )
    return SceneResult(metrics, detection.model, detection.reason)


def _compute_cell_areas(data: RadarData, detection: Detection) -> AnyArray | float:
    """Return the area of the mask's cells in square meters, or in pixels if there is no scale."""
    row_count, column_count = detection.mask.shape
    georeference = detection.chart.georeference
    pixel_area = 1.0
    if georeference:
        pixel_area = georeference.compute_pixel_area_m2(column_count / 2, row_count / 2)
    if not isinstance(data, Scan):
        return pixel_area
    # The area of a polar cell increases with its range.
    radius_px = len(detection.chart.mask) / 2
    bin_edges_px = np.linspace(polar.compute_inner_fraction(data), 1, column_count + 1) * radius_px
    cell_areas: AnyArray = pixel_area * np.pi * np.diff(bin_edges_px**2) / row_count
    return cell_areas


def _check_assessed_fraction(
    results: Sequence[SceneResult], dataset_directory: Path, settings: EvaluateSettings
) -> None:
    reasons = [result.cannot_assess_reason for result in results if result.cannot_assess_reason]
    if len(reasons) <= MAX_UNASSESSED_FRACTION * len(results):
        return
    hint = "" if settings.geometry == "map" else " If they are SAR tiles, set `geometry='map'`."
    raise InputError(
        f"{dataset_directory}: {len(reasons)} of {len(results)} frames cannot be assessed "
        f"({mode(reasons)}).{hint}"
    )
