"""The pipeline of `photo evaluate`: scores a detector against labelled photos."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from slickscope.core.errors import InputError
from slickscope.core.evaluation import Evaluation
from slickscope.core.execution.parallel import map_parallel
from slickscope.core.execution.progress import ProgressCallback, WarningCallback
from slickscope.photo.io.dataset_index import index_labelled_images, resolve_oil_classes
from slickscope.photo.io.datasets import DatasetLike
from slickscope.photo.models.detector import PhotoDetector
from slickscope.photo.settings import EvaluateSettings
from slickscope.photo.structures.image_record import ImageRecord, format_data_kinds
from slickscope.photo.structures.photo import SENSOR
from slickscope.photo.training.metrics import (
    FULL_RESOLUTION_PX,
    PhotoMetrics,
    aggregate_metrics,
    evaluate_image,
)


@dataclass(frozen=True, eq=False)
class PhotoEvaluation(Evaluation):
    """The result of `evaluate`."""

    scene_metrics: tuple[PhotoMetrics, ...]
    data_kinds: str = "real"

    @cached_property
    def scores(self) -> dict[str, Any]:
        """The pooled metrics with their confidence intervals."""
        return {"data": self.data_kinds, **aggregate_metrics(self.scene_metrics, self.seed)}


def evaluate_detector(
    dataset: DatasetLike,
    detector: PhotoDetector,
    settings: EvaluateSettings,
    *,
    workers: int | None,
    progress: ProgressCallback,
    warn: WarningCallback,
) -> PhotoEvaluation:
    """Score every photo of the selected split at full resolution."""
    photos = select_test_photos(index_labelled_images(dataset, warn, workers), settings.split, warn)
    class_names = resolve_oil_classes(photos, settings.classes)

    def evaluate_photo(photo: ImageRecord) -> PhotoMetrics:
        scene = photo.load_scene(class_names, FULL_RESOLUTION_PX)
        return evaluate_image(photo.name, detector, scene, class_names, settings.detail)

    metrics = []
    for photo_metrics in map_parallel(evaluate_photo, photos, workers):
        metrics.append(photo_metrics)
        progress("Scoring", len(metrics) / len(photos))
    return PhotoEvaluation(
        sensor=SENSOR,
        scene_metrics=tuple(metrics),
        settings=settings.serialize(),
        model=detector.model_identity,
        seed=settings.seed,
        data_kinds=format_data_kinds(photos),
    )


def select_test_photos(
    photos: list[ImageRecord], split: str | None, warn: WarningCallback
) -> list[ImageRecord]:
    """Return the photos of `split`. The default is the test split, else validation, else all."""
    if cutout := next((photo for photo in photos if photo.is_cutout), None):
        raise InputError(
            f"{cutout.display_name}: a cutout cannot be scored, because it has no water around "
            "the oil. Use entire photos with labels."
        )
    available_splits = {photo.split for photo in photos} - {None}
    if split is None and len(available_splits) > 1:
        split = "test" if "test" in available_splits else "val"
        warn(f"only the {split} split is scored. Set `split='all'` to score every photo.")
        return [photo for photo in photos if photo.split in (split, None)]
    if split in (None, "all"):
        return photos
    if split not in available_splits:
        raise InputError(f"`split={split!r}`: the labelled photos have no such split.")
    return [photo for photo in photos if photo.split == split]
