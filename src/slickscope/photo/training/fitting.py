"""The pipeline of `photo train`: prepares the data, fits a network and validates it."""

import math
import time

import numpy as np

from slickscope.core.execution.progress import ProgressCallback, WarningCallback
from slickscope.core.model_files import Model
from slickscope.photo.io.datasets import DatasetLike
from slickscope.photo.presets import get_preset
from slickscope.photo.settings import TrainSettings
from slickscope.photo.structures.image_record import format_data_kinds
from slickscope.photo.structures.photo import SENSOR
from slickscope.photo.training.data import TrainingData, prepare_training_data
from slickscope.photo.training.metrics import (
    PhotoMetrics,
    aggregate_metrics,
    compute_slick_curves,
    evaluate_image,
)
from slickscope.photo.training.samples import SAMPLING_WEIGHTS
from slickscope.photo.training.trainers import Trainer, TrainingResult, create_trainer
from slickscope.segmentation.inference.segmenter import GRAPH_MEMBER
from slickscope.segmentation.training.curves import plot_training_runs
from slickscope.segmentation.training.fitting import CURVES_MEMBER

MIN_USEFUL_STEPS = 50  # a network with fewer steps may classify every photo as clear
# The part of a time limit that is reserved for validation.
VALIDATION_TIME_FRACTION = 0.06
MAX_VALIDATION_TIME_S = 30.0


def train_model(
    datasets: DatasetLike,
    backgrounds: DatasetLike | None,
    settings: TrainSettings,
    *,
    device: str,
    start_time_s: float,
    progress: ProgressCallback,
    warn: WarningCallback,
) -> Model:
    """Train a model. A time limit counts from `start_time_s`, a value of `time.monotonic()`."""
    data = prepare_training_data(datasets, backgrounds, settings, warn)
    trainer = create_trainer(settings, device)
    if trainer.weights_name is None:
        warn(
            "YOLO is trained from scratch. It is far more accurate with `pretrained` or `weights`."
        )

    deadline = math.inf
    validation_time_s = math.inf
    if settings.minutes:
        time_limit_s = 60 * settings.minutes
        validation_time_s = min(VALIDATION_TIME_FRACTION * time_limit_s, MAX_VALIDATION_TIME_S)
        deadline = start_time_s + time_limit_s - trainer.export_time_s - validation_time_s
    budget = trainer.plan_budget(len(data.photos), settings.steps, deadline)
    preset = get_preset(settings.method)
    sampling = preset.sampling_without_backgrounds if backgrounds is None else preset.sampling
    rng = np.random.default_rng(settings.seed)
    result = trainer.fit_detector(data, SAMPLING_WEIGHTS[sampling], rng, budget, progress)
    if result.spent_budget.step_count < MIN_USEFUL_STEPS:
        warn(
            f"training ended after {result.spent_budget.step_count} steps, so the model may find "
            f"no oil. Increase `{'steps' if settings.steps else 'minutes'}`."
        )

    metrics = []
    if data.can_validate:
        metrics = _validate_result(result, data, validation_time_s, progress)
    else:
        warn(
            "validation is skipped: synthetic images may contain real photos. Use 'photo evaluate'."
        )
    return _build_model(result, metrics, data, trainer, settings)


def _validate_result(
    result: TrainingResult, data: TrainingData, time_limit_s: float, progress: ProgressCallback
) -> list[PhotoMetrics]:
    """Score the held-out photos in order, until the time limit."""
    deadline = time.monotonic() + time_limit_s
    metrics = []
    for photo, detector in result.held_out:
        scene = data.cache.get_scene(photo)
        metrics.append(evaluate_image(photo.name, detector, scene, data.class_names, detail=1))
        progress("Validating", len(metrics) / len(result.held_out))
        if time.monotonic() > deadline:
            break
    return metrics


def _build_model(
    result: TrainingResult,
    metrics: list[PhotoMetrics],
    data: TrainingData,
    trainer: Trainer,
    settings: TrainSettings,
) -> Model:
    data_kinds = format_data_kinds(photo for photo, _ in result.held_out[: len(metrics)])
    curves_png = plot_training_runs(
        {"": (compute_slick_curves(metrics), result.losses)}, f"{data_kinds} validation photos"
    )
    sources = data.describe_sources()
    if trainer.weights_name:
        sources.append({"kind": "pretrained weights", "name": trainer.weights_name})
    return Model(
        sensor=SENSOR,
        method=settings.method,
        preprocessing={"view_px": trainer.input_size},
        parameters=result.detector.get_parameters(),
        training_data=list(sources),
        scores={
            "data": data_kinds,
            "validation": aggregate_metrics(metrics) if metrics else None,
            "images": result.spent_budget.image_count,
            "steps": result.spent_budget.step_count,
            "minutes": settings.minutes,
            "seed": settings.seed,
        },
        members={GRAPH_MEMBER: result.export_graph(), CURVES_MEMBER: curves_png},
    )
