"""The DINOv2 and YOLO trainers, which implement one protocol for `train` and `compare`."""

import logging
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import Float32Array, UInt8Array
from slickscope.core.errors import InputError, add_error_context, require_extra
from slickscope.core.execution.progress import ProgressCallback
from slickscope.core.masks import compose_mask
from slickscope.photo.models.detector import PhotoDetector
from slickscope.photo.models.networks import load_network
from slickscope.photo.presets import get_preset
from slickscope.photo.settings import NetworkSettings
from slickscope.photo.structures.image_record import ImageRecord
from slickscope.photo.structures.photo import resize_image, swap_red_blue
from slickscope.photo.training.data import TrainingData
from slickscope.photo.training.samples import SampleGenerator, SamplingWeights
from slickscope.segmentation.datasets.samples import Sample
from slickscope.segmentation.training.calibration import select_threshold
from slickscope.segmentation.training.inputs import IGNORE_INDEX, TrainingBudget, TrainingSample
from slickscope.segmentation.training.yolo import estimate_image_count, run_yolo_job
from slickscope.segmentation.training.yolo_job import YoloJob

if TYPE_CHECKING:
    from slickscope.segmentation.networks.probe import Head

# Fixed, because thresholds calibrated on a user's few photos performed worse.
DINOV2_THRESHOLD = 0.3
DINOV2_MIN_PEAK_PROBABILITY = 0.7
# A larger budget gained nothing on a dataset of fifty photos. Larger datasets get more steps.
DINOV2_IMAGES_PER_PHOTO = 60
DINOV2_STEPS_PER_PHOTO = 10
DINOV2_MIN_STEPS = 1500
DINOV2_IMAGES_PER_STEP = 2  # with an explicit step count; the ratio of the budget for fifty photos
# The export time is approximately quadratic in the encoder's width.
DINOV2_SMALL_EXPORT_S = 6
DINOV2_SMALL_CHANNELS = 384

YOLO_THRESHOLD = 0.25  # Ultralytics' default, for when no photo is available for calibration
YOLO_EXPORT_S = {"n": 9.0, "s": 13.5, "m": 27.0, "l": 36.0, "x": 63.0}  # by model size
UNLIMITED_COUNT = sys.maxsize
MAX_CALIBRATION_PHOTOS = 100

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class TrainingResult:
    """The outcome of one training run."""

    detector: PhotoDetector
    # Photos for validation, each with a detector that was not trained on it.
    held_out: Sequence[tuple[ImageRecord, PhotoDetector]]
    losses: Sequence[float]
    spent_budget: TrainingBudget
    export_graph: Callable[[], bytes]


class Trainer(Protocol):
    """Trains one architecture."""

    input_size: tuple[int, int]
    weights_name: str | None  # of the initial weights, or None for random initialization
    export_time_s: float  # an estimate
    exports_during_fit: bool

    def plan_budget(
        self, photo_count: int, step_count: int | None, deadline: float
    ) -> TrainingBudget:
        """Return the budget for a dataset of `photo_count`, with `step_count` if it is set."""

    def fit_detector(
        self,
        data: TrainingData,
        weights: SamplingWeights,
        rng: Generator,
        budget: TrainingBudget,
        progress: ProgressCallback,
    ) -> TrainingResult:
        """Train on samples of `data` until `budget` is exhausted."""


def create_trainer(
    settings: NetworkSettings, device: str, *, cache_features: bool = False
) -> Trainer:
    """Create the method's trainer. `cache_features` speeds up repeated scoring of an image."""
    if settings.weights:
        with add_error_context(settings.weights):
            Path(settings.weights).stat()
    preset = get_preset(settings.method)
    network_name = settings.network or preset.default_network
    with require_extra("train"):
        import_module("slickscope.segmentation.networks.torch_adapter")
        if preset.architecture == "yolo":
            return YoloTrainer(network_name, settings, device)
        return Dinov2Trainer(network_name, settings, device, cache_features=cache_features)


class Dinov2Trainer:
    """Trains one small head per fold on the features of a frozen DINOv2 encoder."""

    exports_during_fit = False

    def __init__(
        self, network_name: str, settings: NetworkSettings, device: str, *, cache_features: bool
    ) -> None:
        from slickscope.segmentation.networks.probe import VIEW_PX
        from slickscope.segmentation.training.probe import ProbeTrainer

        self._network_name = network_name
        self._probe = ProbeTrainer(
            network_name, settings.weights, cache_features=cache_features, device=device
        )
        self.input_size = VIEW_PX
        self.weights_name: str | None = f"timm/{self._probe.encoder.model_name}"
        relative_width = self._probe.encoder.channel_count / DINOV2_SMALL_CHANNELS
        self.export_time_s = DINOV2_SMALL_EXPORT_S * relative_width**2

    def plan_budget(
        self, photo_count: int, step_count: int | None, deadline: float
    ) -> TrainingBudget:
        image_count = DINOV2_IMAGES_PER_PHOTO * photo_count
        if step_count is None:
            step_count = max(DINOV2_STEPS_PER_PHOTO * photo_count, DINOV2_MIN_STEPS)
        else:
            image_count = min(image_count, DINOV2_IMAGES_PER_STEP * step_count)
        return TrainingBudget(image_count, step_count, deadline)

    def fit_detector(
        self,
        data: TrainingData,
        weights: SamplingWeights,
        rng: Generator,
        budget: TrainingBudget,
        progress: ProgressCallback,
    ) -> TrainingResult:
        samples = SampleGenerator(data, weights, self.input_size).generate_samples(rng)
        fitted = self._probe.fit_heads(
            samples, len(data.class_names), data.fold_count, rng, budget, progress
        )
        ensemble = self._create_detector(fitted.heads, data.class_names)
        if data.validation:
            held_out = [(photo, ensemble) for photo in data.validation]
        else:
            detectors = [self._create_detector([head], data.class_names) for head in fitted.heads]
            photos = _shuffle_scorable_photos(data, rng)
            held_out = [(photo, detectors[data.folds[photo]]) for photo in photos]
        export_graph = partial(self._probe.export_graph, fitted.heads)
        return TrainingResult(ensemble, held_out, fitted.losses, fitted.spent_budget, export_graph)

    def _create_detector(self, heads: list[Head], class_names: tuple[str, ...]) -> PhotoDetector:
        def predict_scores(pixels: UInt8Array) -> Float32Array:
            return self._probe.predict_scores(heads, resize_image(pixels, self.input_size))

        return PhotoDetector(
            self._network_name,
            predict_scores,
            class_names,
            DINOV2_THRESHOLD,
            DINOV2_MIN_PEAK_PROBABILITY,
        )


class YoloTrainer:
    """Trains YOLO-seg with Ultralytics, in a child process."""

    exports_during_fit = True

    def __init__(self, network_name: str, settings: NetworkSettings, device: str) -> None:
        self._network_name = network_name
        self._device = device
        self.input_size = (settings.image_px, settings.image_px * 3 // 4)
        self.weights_path = _resolve_yolo_weights(network_name, settings)
        self.weights_name = self.weights_path.name if self.weights_path else None
        self.export_time_s = YOLO_EXPORT_S[network_name.removesuffix("-seg")[-1]]

    def plan_budget(
        self, photo_count: int, step_count: int | None, deadline: float
    ) -> TrainingBudget:
        # YOLO keeps improving, so the size of the dataset does not limit its budget.
        image_count = estimate_image_count(deadline, step_count)
        return TrainingBudget(image_count, step_count or UNLIMITED_COUNT, deadline)

    def fit_detector(
        self,
        data: TrainingData,
        weights: SamplingWeights,
        rng: Generator,
        budget: TrainingBudget,
        progress: ProgressCallback,
    ) -> TrainingResult:
        held_out_fold = None if data.validation else 0
        image_count = min(budget.image_count, estimate_image_count(budget.deadline))
        job = YoloJob(
            network=self._network_name,
            weights=str(self.weights_path) if self.weights_path else None,
            class_count=len(data.class_names),
            side_px=self.input_size[0],
            augment=True,
            step_count=None if budget.step_count == UNLIMITED_COUNT else budget.step_count,
            device=self._device,
            seed=int(rng.integers(2**31)),
        )
        generator = SampleGenerator(data, weights, self.input_size, held_out_fold)
        arrays = map(_to_yolo_arrays, islice(generator.generate_samples(rng), image_count))
        graph, losses = run_yolo_job(job, arrays, budget.deadline, progress)

        photos = data.validation or [
            photo
            for photo in _shuffle_scorable_photos(data, rng)
            if data.folds[photo] == held_out_fold
        ]
        network = load_network(self._network_name, graph, self.input_size, self._device)
        detector = PhotoDetector(self._network_name, network, data.class_names, YOLO_THRESHOLD)
        detector = _calibrate_threshold(detector, data, photos)
        held_out = [(photo, detector) for photo in photos]
        spent_budget = replace(budget, image_count=image_count, step_count=len(losses))
        return TrainingResult(detector, held_out, losses, spent_budget, lambda: graph)


def _to_yolo_arrays(sample: TrainingSample) -> tuple[UInt8Array, UInt8Array]:
    """Convert to BGR. YOLO has no ignore index, so unlabelled pixels become background."""
    class_map = np.where(sample.class_map == IGNORE_INDEX, np.uint8(0), sample.class_map)
    return swap_red_blue(sample.image), class_map


def _resolve_yolo_weights(network_name: str, settings: NetworkSettings) -> Path | None:
    """Return the path of the initial weights. Ultralytics downloads its own to a missing path."""
    if not settings.weights and not settings.pretrained:
        return None
    cache_directory = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "slickscope")
    path = Path(settings.weights or cache_directory / f"{network_name}.pt").absolute()
    # Ultralytics strips apostrophes and trailing spaces, and then asks GitHub for the missing file.
    if "'" in str(path) or path.suffix != ".pt":
        raise InputError(
            f"{path}: Ultralytics requires a .pt file with no apostrophe in its path. Specify one "
            "with `weights`."
        )
    if not path.exists():
        logger.warning("Downloading %s from GitHub, once.", path.name)
    return path


def _shuffle_scorable_photos(data: TrainingData, rng: Generator) -> list[ImageRecord]:
    """Return the labelled photos and the real backgrounds, so that any prefix is a fair sample."""
    labelled_photos = set(data.photos)
    photos = [
        record
        for record in data.folds
        if not record.is_cutout and (record in labelled_photos or record.data_kind == "real")
    ]
    return [photos[index] for index in rng.permutation(len(photos))]


def _calibrate_threshold(
    detector: PhotoDetector, data: TrainingData, photos: Sequence[ImageRecord]
) -> PhotoDetector:
    scenes = [data.cache.get_scene(photo) for photo in photos[:MAX_CALIBRATION_PHOTOS]]
    if not any(scene.oil_mask.any() for scene in scenes):
        return detector
    scores = [detector.predict_scores(scene.pixels).oil_scores for scene in scenes]
    samples = [Sample(scene.pixels, compose_mask(scene.oil_mask)) for scene in scenes]
    return replace(detector, threshold=select_threshold(scores, samples))
