"""Selects the training and validation images, and assigns them to cross-validation folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from slickscope.core.errors import InputError
from slickscope.core.execution.progress import WarningCallback
from slickscope.photo.io.dataset_index import (
    compute_dataset_digest,
    exclude_spills,
    index_backgrounds,
    index_labelled_images,
    resolve_oil_classes,
)
from slickscope.photo.io.datasets import DatasetLike
from slickscope.photo.preprocessing.duplicates import find_duplicate_groups
from slickscope.photo.preprocessing.matting import get_matting_function
from slickscope.photo.preprocessing.splitting import split_records
from slickscope.photo.presets import get_preset
from slickscope.photo.settings import NetworkSettings
from slickscope.photo.simulation.renderer import simulate_backgrounds
from slickscope.photo.structures.image_record import ImageRecord
from slickscope.photo.synthesis.cache import ImageCache
from slickscope.photo.synthesis.settings import AugmentationSettings
from slickscope.segmentation.datasets.class_masks import UNLABELLED

MAX_FOLD_COUNT = 5
MIN_DISTINCT_SPILLS = 2
MIN_OIL_FREE_IMAGES = 10  # with fewer, and without `backgrounds`, simulated ones are added
MIN_VALIDATION_SPILLS = 5  # with fewer, cross-validation replaces the validation split
MIN_CACHED_SIDE_PX = 640


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The images of one training run."""

    cache: ImageCache
    photos: Sequence[ImageRecord]  # the labelled training images
    backgrounds: Sequence[ImageRecord]  # the oil-free ones among those, and the unlabelled ones
    validation: Sequence[ImageRecord]  # the validation split, or empty if it is too small
    folds: dict[ImageRecord, int]

    @property
    def class_names(self) -> tuple[str, ...]:
        """The oil classes."""
        return self.cache.class_names

    @property
    def fold_count(self) -> int:
        """The number of cross-validation folds."""
        return max(self.folds.values()) + 1

    @property
    def can_validate(self) -> bool:
        """False if a synthetic training image may show a real photo of another fold."""
        return bool(self.validation) or not _mixes_synthetic_and_other(self.photos)

    def describe_sources(self) -> list[dict[str, Any]]:
        """Return counts and digests for the model card. Models get shared, so it has no names."""
        labelled_photos = set(self.photos)
        records_by_role = {
            "labelled": self.photos,
            "backgrounds": [record for record in self.backgrounds if record not in labelled_photos],
            "validation": self.validation,
        }
        descriptions = []
        for role, records in records_by_role.items():
            for data_kind in sorted({record.data_kind for record in records}):
                subset = [record for record in records if record.data_kind == data_kind]
                digest = compute_dataset_digest(subset)
                descriptions.append(
                    {"kind": data_kind, "role": role, "images": len(subset), "digest": digest}
                )
        return descriptions


def prepare_training_data(
    datasets: DatasetLike,
    backgrounds: DatasetLike | None,
    settings: NetworkSettings,
    warn: WarningCallback,
    test_photos: Sequence[ImageRecord] = (),
) -> TrainingData:
    """Index the inputs, excluding their test split, `test_photos` and all duplicates of those."""
    labelled = index_labelled_images(datasets, warn, matting=get_matting_function(settings.method))
    class_names = resolve_oil_classes(labelled, settings.classes)
    unlabelled = [] if backgrounds is None else index_backgrounds(backgrounds, warn)
    unlabelled = exclude_spills(unlabelled, _select_spills(labelled, class_names), warn)
    groups = find_duplicate_groups([*labelled, *unlabelled, *test_photos])

    test_split = _select_held_out(labelled, "test")
    test_groups = {groups[photo] for photo in (*test_split, *test_photos)}
    candidates = [
        record for record in (*labelled, *unlabelled) if groups[record] not in test_groups
    ]
    if duplicate_count := len(labelled) + len(unlabelled) - len(test_split) - len(candidates):
        warn(f"duplicates of test photos are excluded from training: {duplicate_count} found.")

    validation_split = _select_held_out(labelled, "val")
    training = [record for record in candidates if record not in validation_split]
    training_groups = {groups[record] for record in training}
    validation = [record for record in candidates if groups[record] not in training_groups]
    if _mixes_synthetic_and_other(labelled):
        validation = [record for record in validation if record.data_kind != "implanted"]
    if len(_select_spills(validation, class_names)) < MIN_VALIDATION_SPILLS:
        validation = []

    labelled_records = set(labelled)
    photos = [record for record in training if record in labelled_records]
    spills = _select_spills(photos, class_names)
    fold_count = _count_folds(spills, groups)
    oil_free = [
        record for record in training if not record.contains_classes([*class_names, UNLABELLED])
    ]
    lacks_backgrounds = backgrounds is None and len(oil_free) < MIN_OIL_FREE_IMAGES
    if lacks_backgrounds and get_preset(settings.method).simulates_backgrounds:
        warn("using simulated backgrounds. Real `backgrounds` reduce false alarms.")
        simulated = simulate_backgrounds(AugmentationSettings().size, settings.seed)
        # Negative group numbers cannot collide with those of the real images.
        groups |= {record: -number for number, record in enumerate(simulated, 1)}
        oil_free += simulated

    rng = np.random.default_rng(settings.seed)
    folds = split_records(rng, (spills, oil_free, photos), groups, [1] * fold_count)
    cache = ImageCache(class_names, max(MIN_CACHED_SIDE_PX, settings.image_px))
    return TrainingData(cache, photos, oil_free, validation, folds)


def _select_spills(records: Sequence[ImageRecord], class_names: Sequence[str]) -> list[ImageRecord]:
    return [record for record in records if record.contains_classes(class_names)]


def _select_held_out(records: Sequence[ImageRecord], split: str) -> set[ImageRecord]:
    """Return the records of `split`. A dataset without training images is used for training."""
    if not any(record.split in ("train", None) for record in records):
        return set()
    return {record for record in records if record.split == split}


def _count_folds(spills: Sequence[ImageRecord], groups: Mapping[ImageRecord, int]) -> int:
    distinct_count = len({groups[spill] for spill in spills})
    if distinct_count < MIN_DISTINCT_SPILLS:
        raise InputError(
            f"training requires at least {MIN_DISTINCT_SPILLS} photos with oil that are neither "
            f"duplicates nor held out, got {distinct_count}. Label more photos."
        )
    return min(distinct_count, MAX_FOLD_COUNT)


def _mixes_synthetic_and_other(records: Sequence[ImageRecord]) -> bool:
    data_kinds = {record.data_kind for record in records}
    return "implanted" in data_kinds and len(data_kinds) > 1
