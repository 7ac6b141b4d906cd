"""The pipeline of `photo compare`: a controlled experiment on the kinds of training data.

Each kind is one arm of the experiment. All arms get the same numbers of images and steps.
"""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import AnyArray, Float64Array
from slickscope.core.errors import InputError
from slickscope.core.execution.progress import ProgressCallback, WarningCallback
from slickscope.core.io.atomic import write_directory
from slickscope.core.io.manifest import COMPARISON_MANIFEST, build_document, write_manifest
from slickscope.core.io.paths import PathLike
from slickscope.core.metrics import compute_percentile_interval, draw_bootstrap_weights
from slickscope.core.validation import validate_arguments
from slickscope.photo.evaluation.scores import select_test_photos
from slickscope.photo.io.dataset_index import index_labelled_images, resolve_oil_classes
from slickscope.photo.io.datasets import DatasetLike
from slickscope.photo.plotting import plot_comparison
from slickscope.photo.settings import CompareSettings
from slickscope.photo.structures.image_record import format_data_kinds
from slickscope.photo.structures.photo import SENSOR
from slickscope.photo.training.data import prepare_training_data
from slickscope.photo.training.metrics import (
    FULL_RESOLUTION_PX,
    SCORE_DECIMALS,
    PhotoMetrics,
    aggregate_metrics,
    compute_slick_curves,
    evaluate_image,
)
from slickscope.photo.training.samples import SAMPLING_WEIGHTS, SamplingWeights
from slickscope.photo.training.trainers import Trainer, create_trainer
from slickscope.segmentation.training.curves import plot_training_runs
from slickscope.segmentation.training.inputs import TrainingBudget

CONTROL_ARM = "real and seas"
# Empirical estimates that divide a time limit between the runs.
SCORING_TIME_PER_PHOTO_S = 0.12
WRITING_TIME_S = 5
TIME_SAFETY_FACTOR = 0.85


class TrainingRun(NamedTuple):
    """The test metrics and the training losses of one arm with one seed."""

    metrics: tuple[PhotoMetrics, ...]
    losses: Sequence[float]


class BootstrapScores(NamedTuple):
    """One value per bootstrap resample."""

    iou: Float64Array
    false_alarm_rate: Float64Array


@dataclass(frozen=True, eq=False)
class Comparison:
    """The result of `compare`."""

    runs: Mapping[str, Sequence[TrainingRun]] = field(repr=False)  # by arm, one per seed
    data_kinds: str  # of the test photos
    network_name: str
    budget: TrainingBudget  # of each run
    settings: CompareSettings

    @cached_property
    def scores(self) -> dict[str, Any]:
        """The means over the seeds. The 95% intervals resample both seeds and test photos."""
        rng = np.random.default_rng(self.settings.seed)
        photo_count = len(self.runs[CONTROL_ARM][0].metrics)
        photo_weights = draw_bootstrap_weights(rng, photo_count)
        resamples = {
            name: _compute_bootstrap_scores(runs, photo_weights, rng)
            for name, runs in self.runs.items()
        }
        arms = {
            name: _summarize_arm(runs, resamples[name], resamples[CONTROL_ARM])
            for name, runs in self.runs.items()
        }
        for arm in arms.values():
            arm["iou_gain"] = round(arm["iou"] - arms[CONTROL_ARM]["iou"], SCORE_DECIMALS)
        return {
            "data": self.data_kinds,
            "test_photos": photo_count,
            "network": self.network_name,
            "images": self.budget.image_count,
            "steps": self.budget.step_count,
            "control": CONTROL_ARM,
            "arms": arms,
        }

    @validate_arguments
    def write(self, output_directory: PathLike, *, overwrite: bool = False) -> None:
        """Write `comparison.json`, `comparison.png` and `curves.png`.

        Parameters
        ----------
        output_directory
            The directory to write.
        overwrite
            Whether to replace an existing, unmodified comparison.
        """
        curves = {
            name: (
                compute_slick_curves([photo for run in runs for photo in run.metrics]),
                np.mean([run.losses for run in runs], axis=0).tolist(),
            )
            for name, runs in self.runs.items()
        }
        curves_png = plot_training_runs(curves, f"{self.data_kinds} test photos")
        document = build_document(SENSOR, self.scores, self.settings.serialize())
        directory = Path(output_directory)
        with write_directory(directory, COMPARISON_MANIFEST, overwrite=overwrite) as staged:
            (staged / "comparison.png").write_bytes(plot_comparison(self.scores))
            (staged / "curves.png").write_bytes(curves_png)
            write_manifest(staged / COMPARISON_MANIFEST, document)


def run_comparison(
    dataset: DatasetLike,
    test_dataset: DatasetLike,
    backgrounds: DatasetLike | None,
    settings: CompareSettings,
    *,
    arms: Mapping[str, SamplingWeights] = SAMPLING_WEIGHTS,
    device: str,
    progress: ProgressCallback,
    warn: WarningCallback,
) -> Comparison:
    """Train every arm with every seed, and score on `test_dataset`. The control is always run."""
    start_time = time.monotonic()
    test_photos = select_test_photos(index_labelled_images(test_dataset, warn), None, warn)
    class_names = resolve_oil_classes(test_photos, settings.classes)
    if not class_names:
        raise InputError("`test`: expected at least one photo with labelled oil, got none.")
    data = prepare_training_data(dataset, backgrounds, settings, warn, test_photos)
    trainer = create_trainer(settings, device, cache_features=True)
    if CONTROL_ARM not in arms:
        arms = {CONTROL_ARM: SAMPLING_WEIGHTS[CONTROL_ARM], **arms}

    schedule = list(product(range(settings.seeds), arms))
    budget = TrainingBudget(settings.images, settings.steps)
    if settings.minutes:
        end_time = start_time + 60 * settings.minutes
        deadline = _compute_first_deadline(end_time, len(schedule), len(test_photos), trainer)
        budget = replace(budget, deadline=deadline)

    runs: dict[str, list[TrainingRun]] = {name: [] for name in arms}
    for run_index, (seed_index, name) in enumerate(schedule):
        progress("Runs", run_index / len(schedule))
        rng = np.random.default_rng([settings.seed, seed_index])
        result = trainer.fit_detector(data, arms[name], rng, budget, progress)
        # Only the first run has a deadline. The others repeat the work that it completed.
        budget = replace(result.spent_budget, deadline=math.inf)
        metrics = []
        for photo in test_photos:
            scene = photo.load_scene(class_names, FULL_RESOLUTION_PX)
            metrics.append(evaluate_image(photo.name, result.detector, scene, class_names))
        runs[name].append(TrainingRun(tuple(metrics), result.losses))
    network_name = result.detector.network_name
    return Comparison(runs, format_data_kinds(test_photos), network_name, budget, settings)


def _compute_first_deadline(
    end_time: float, run_count: int, test_photo_count: int, trainer: Trainer
) -> float:
    """Return when the first run must stop training, so that all runs finish by `end_time`."""
    now = time.monotonic()
    run_time_s = TIME_SAFETY_FACTOR * (end_time - now - WRITING_TIME_S) / run_count
    export_time_s = trainer.export_time_s if trainer.exports_during_fit else 0
    return now + run_time_s - SCORING_TIME_PER_PHOTO_S * test_photo_count - export_time_s


def _summarize_arm(
    runs: Sequence[TrainingRun], resamples: BootstrapScores, control_resamples: BootstrapScores
) -> dict[str, Any]:
    seed_scores = [aggregate_metrics(run.metrics) for run in runs]
    slick_scores = [scores["slicks"] for scores in seed_scores]
    return {
        "iou": _average_score(seed_scores, "iou"),
        "false_alarm_rate": _average_score(seed_scores, "false_alarm_rate"),
        "map50": _average_score(seed_scores, "map50"),
        "slicks": {key: _average_score(slick_scores, key) for key in slick_scores[0]},
        "intervals": {
            "iou": compute_percentile_interval(resamples.iou),
            "false_alarm_rate": compute_percentile_interval(resamples.false_alarm_rate),
            "iou_gain": compute_percentile_interval(resamples.iou - control_resamples.iou),
        },
        "seeds": [
            {"iou": scores["iou"], "false_alarm_rate": scores["false_alarm_rate"]}
            for scores in seed_scores
        ],
    }


def _compute_bootstrap_scores(
    runs: Sequence[TrainingRun], photo_weights: AnyArray, rng: Generator
) -> BootstrapScores:
    """Score each resample of the photos, as the mean over a resample of the seeds."""
    counts = np.array([[_list_counts(photo) for photo in run.metrics] for run in runs])
    # Axes: r is the resample, p the photo, s the seed, and c the count.
    intersections, unions, false_alarms, oil_free = np.einsum("rp,spc->crs", photo_weights, counts)
    seed_weights = draw_bootstrap_weights(rng, len(runs)) / len(runs)
    with np.errstate(invalid="ignore"):
        return BootstrapScores(
            iou=(intersections / unions * seed_weights).sum(axis=1),
            false_alarm_rate=(false_alarms / oil_free * seed_weights).sum(axis=1),
        )


def _list_counts(photo: PhotoMetrics) -> list[int]:
    """Return the numerator and the denominator of the IoU, and then of the false-alarm rate."""
    true_positives, false_positives, false_negatives = photo.counts[:3]
    union = true_positives + false_positives + false_negatives
    return [true_positives, union, int(photo.is_false_alarm), int(photo.is_oil_free)]


def _average_score(seed_scores: Sequence[Mapping[str, Any]], key: str) -> float | None:
    values = [scores[key] for scores in seed_scores]
    return None if None in values else round(float(np.mean(values)), SCORE_DECIMALS)
