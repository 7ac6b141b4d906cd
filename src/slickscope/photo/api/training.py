"""Train a detector, evaluate it, and compare kinds of training data."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from slickscope.core.detector import resolve_detector
from slickscope.core.execution.devices import resolve_device
from slickscope.core.execution.progress import (
    ProgressCallback,
    WarningCallback,
    emit_warning,
    ignore_progress,
)
from slickscope.core.io.paths import PathLike
from slickscope.core.model_files import Model
from slickscope.core.validation import validate_arguments
from slickscope.photo.io.datasets import DatasetLike
from slickscope.photo.models.detector import ModelLike, PhotoDetector
from slickscope.photo.settings import CompareSettings, EvaluateSettings, TrainSettings

if TYPE_CHECKING:
    from slickscope.photo.evaluation.comparison import Comparison
    from slickscope.photo.evaluation.scores import PhotoEvaluation


@validate_arguments
def train(
    datasets: DatasetLike,
    *,
    backgrounds: DatasetLike | None = None,
    classes: Sequence[str] | str | None = TrainSettings.classes,
    method: str = TrainSettings.method,
    network: str | None = TrainSettings.network,
    pretrained: bool = TrainSettings.pretrained,
    weights: PathLike | None = TrainSettings.weights,
    image_px: int = TrainSettings.image_px,
    minutes: float | None = TrainSettings.minutes,
    steps: int | None = TrainSettings.steps,
    seed: int = TrainSettings.seed,
    device: str | None = None,
    start_time_s: float | None = None,
    progress: ProgressCallback = ignore_progress,
    warn: WarningCallback = emit_warning,
) -> Model:
    """Train a detector on labelled photos, with synthetic images that are generated on demand.

    Parameters
    ----------
    datasets
        The path of a labelled dataset, or a list of paths, (image, mask) pairs or RGBA cutouts.
    backgrounds
        Oil-free photos: a path, or a list of paths or images. Defaults to simulated ones.
    classes
        The label classes that are oil, if their names are ambiguous.
    method
        "default" for a frozen DINOv2 with small heads, or "paper" for YOLO-seg.
    network
        "dinov2-small" or "dinov2-base", or for the paper's method "yolov8n-seg" to "yolo11x-seg".
    pretrained
        Whether to download Ultralytics' weights and initialize YOLO with them.
    weights
        The initial weights of `network`: a YOLO .pt file, or a timm .safetensors file.
    image_px
        The longer side of YOLO's input.
    minutes
        The time limit of the entire call. Defaults to 10, unless `steps` is specified.
    steps
        Train for this many steps without a time limit, so that the result is reproducible.
    seed
        The seed of all random number generators.
    device
        "auto", "cpu", "cuda" or "cuda:N". Defaults to the value of `slickscope.use_device`.
    start_time_s
        The `time.monotonic()` value from which `minutes` counts. Defaults to the current time.
    progress
        Called with the name of a stage and its completed fraction.
    warn
        Called with the text of each warning.

    Returns
    -------
    Model
        Its `scores` are from held-out photos, and `save` writes it.
    """
    settings = TrainSettings.from_arguments(locals())
    start_time_s = start_time_s or time.monotonic()
    from slickscope.photo.training.fitting import train_model

    return train_model(
        datasets,
        backgrounds,
        settings,
        device=resolve_device(device),
        start_time_s=start_time_s,
        progress=progress,
        warn=warn,
    )


@validate_arguments
def evaluate(
    labelled: DatasetLike,
    *,
    model: ModelLike,
    classes: Sequence[str] | str | None = EvaluateSettings.classes,
    split: str | None = EvaluateSettings.split,
    detail: int | None = EvaluateSettings.detail,
    seed: int = EvaluateSettings.seed,
    device: str | None = None,
    workers: int | None = None,
    progress: ProgressCallback = ignore_progress,
    warn: WarningCallback = emit_warning,
) -> PhotoEvaluation:
    """Score a model on labelled photos, including oil-free ones.

    Parameters
    ----------
    labelled
        The path of a labelled dataset, or a list of paths or (image, mask) pairs.
    model
        A model from `train`, or its path.
    classes
        The label classes that are oil, if their names are ambiguous.
    split
        "train", "val", "test" or "all". Defaults to test if it exists, else val, else all.
    detail
        As in `detect`.
    seed
        The seed of the bootstrap intervals.
    device
        "auto", "cpu", "cuda" or "cuda:N". Defaults to the value of `slickscope.use_device`.
    workers
        The number of threads. Defaults to the CPU count.
    progress
        Called with the name of a stage and its completed fraction.
    warn
        Called with the text of each warning.

    Returns
    -------
    Evaluation
        `scores` has the metrics, and `write` stores them.
    """
    settings = EvaluateSettings.from_arguments(locals())
    from slickscope.photo.evaluation.scores import evaluate_detector

    detector = resolve_detector(PhotoDetector, model, device=device)
    return evaluate_detector(
        labelled, detector, settings, workers=workers, progress=progress, warn=warn
    )


@validate_arguments
def compare(
    dataset: DatasetLike,
    *,
    test: DatasetLike,
    backgrounds: DatasetLike | None = None,
    classes: Sequence[str] | str | None = CompareSettings.classes,
    method: str = CompareSettings.method,
    network: str | None = CompareSettings.network,
    pretrained: bool = CompareSettings.pretrained,
    weights: PathLike | None = CompareSettings.weights,
    image_px: int = CompareSettings.image_px,
    seeds: int = CompareSettings.seeds,
    steps: int = CompareSettings.steps,
    images: int = CompareSettings.images,
    minutes: float | None = CompareSettings.minutes,
    seed: int = CompareSettings.seed,
    device: str | None = None,
    progress: ProgressCallback = ignore_progress,
    warn: WarningCallback = emit_warning,
) -> Comparison:
    """Train on four kinds of data with equal budgets, and score each on the same test photos.

    Parameters
    ----------
    dataset
        The training photos, as `datasets` in `train`.
    test
        The labelled test photos. Their duplicates are excluded from training.
    backgrounds, classes, method, network, pretrained, weights, image_px
        As in `train`.
    seeds
        The number of runs for each kind of training data.
    steps
        The training steps in each run.
    images
        The training images in each run.
    minutes
        A time limit, which reduces `steps` and `images` equally for all runs. Defaults to none.
    seed, device, progress, warn
        As in `train`.

    Returns
    -------
    Comparison
        `scores` has the metrics of each kind, and `write` stores them with their plots.
    """
    settings = CompareSettings.from_arguments(locals())
    from slickscope.photo.evaluation.comparison import run_comparison

    device = resolve_device(device)
    return run_comparison(
        dataset, test, backgrounds, settings, device=device, progress=progress, warn=warn
    )
