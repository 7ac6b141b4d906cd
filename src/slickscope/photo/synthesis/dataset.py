"""A synthetic dataset whose images are rendered on demand."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self, cast

import numpy as np

from slickscope.core.arrays import UInt8Array
from slickscope.core.errors import InputError, UsageError
from slickscope.core.execution.parallel import map_parallel
from slickscope.core.execution.progress import WarningCallback
from slickscope.core.splitting import apportion_counts
from slickscope.core.validation import validate_arguments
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
from slickscope.photo.preprocessing.splitting import find_held_out_groups, split_records
from slickscope.photo.settings import SPLIT_NAMES
from slickscope.photo.simulation.renderer import simulate_backgrounds
from slickscope.photo.structures.image_record import ImageRecord
from slickscope.photo.synthesis.cache import ImageCache
from slickscope.photo.synthesis.composer import Composer, SyntheticImage
from slickscope.photo.synthesis.settings import AugmentationSettings, SynthesisSettings


@dataclass
class _Epoch:
    """A mutable counter that a dataset shares with its splits."""

    number: int = 0


class _Sources(NamedTuple):
    """The strata that are divided between the splits, in the order of their assignment."""

    spills: list[ImageRecord]
    water_backgrounds: list[ImageRecord]
    backgrounds: list[ImageRecord]


class SyntheticDataset:
    """The implementation of `photo.SyntheticSet`, constructed from a settings object."""

    def __init__(
        self,
        dataset: DatasetLike,
        backgrounds: DatasetLike | None,
        settings: SynthesisSettings,
        warn: WarningCallback,
        workers: int | None = None,
    ) -> None:
        self._dataset = dataset
        self._backgrounds = backgrounds
        self._memo: dict[str, tuple[object, object]] = {}  # by name: a key, and its value
        self._apply_settings(settings, warn, workers)

    def __len__(self) -> int:
        """Return the number of images."""
        return len(self._indices)

    def __getitem__(self, index: int) -> tuple[UInt8Array, UInt8Array]:
        """Return an RGB image and its class map."""
        image = self.render_image(index)
        return np.ascontiguousarray(image.pixels), image.class_map

    def render_image(self, index: int) -> SyntheticImage:
        """Return an image with its metadata: its split, its sources and its parameters."""
        global_index = self._indices[index]
        split = next(name for name in SPLIT_NAMES if global_index in self._get_split_range(name))
        rng = np.random.default_rng([self.settings.seed, self._epoch.number, global_index])
        # Oil-free images are evenly spaced, so that a small split has the requested fraction too.
        split_index = global_index - self._get_split_range(split).start
        fraction = self.settings.clean
        is_oil_free = int((split_index + 1) * fraction) > int(split_index * fraction)
        image = self._composers[split].compose_image(rng, is_oil_free=is_oil_free)
        image.metadata = {"split": split, **image.metadata}
        return image

    @validate_arguments
    def part(self, split: str) -> Self:
        """Return a view of one split.

        Parameters
        ----------
        split
            "train", "val" or "test".
        """
        if split not in SPLIT_NAMES:
            raise UsageError(f"`split`: expected one of {', '.join(SPLIT_NAMES)}, got {split!r}.")
        view = copy.copy(self)
        view._indices = self._get_split_range(split)
        return view

    @validate_arguments
    def set_epoch(self, epoch: int) -> None:
        """Render different images from the same sources, here and in the views of the splits.

        A data loader with `persistent_workers` does not receive the change.

        Parameters
        ----------
        epoch
            A non-negative number, which is part of each image's random seed.
        """
        if epoch < 0:
            raise UsageError(f"`epoch`: expected a number of at least 0, got {epoch}.")
        self._epoch.number = epoch

    def compute_digest(self) -> str:
        """Return a digest of the source images and their labels."""
        return compute_dataset_digest(self._records)

    def _copy_with(
        self, settings: SynthesisSettings, warn: WarningCallback, workers: int | None
    ) -> Self:
        dataset = copy.copy(self)
        dataset._memo = dict(self._memo)
        dataset._apply_settings(settings, warn, workers)
        return dataset

    def _get_split_range(self, split: str) -> range:
        start = sum(self.counts[name] for name in SPLIT_NAMES[: SPLIT_NAMES.index(split)])
        return range(start, start + self.counts[split])

    def _get_memoized[Value](self, name: str, key: object, compute: Callable[[], Value]) -> Value:
        """Return the stored value of `name`, and recompute it only if `key` has changed."""
        if name not in self._memo or self._memo[name][0] != key:
            self._memo[name] = (key, compute())
        return cast("Value", self._memo[name][1])

    def _apply_settings(
        self, settings: SynthesisSettings, warn: WarningCallback, workers: int | None
    ) -> None:
        self.settings = settings
        photos = self._index_photos(warn, workers)
        self.classes = resolve_oil_classes(photos, settings.classes, keep_separate=True)
        if not self.classes:
            raise InputError("no photo has labelled oil, so there is nothing to paste.")
        spills = [photo for photo in photos if photo.contains_classes(self.classes)]
        backgrounds = exclude_spills(self._index_backgrounds(warn, workers), spills, warn)
        self._records = [*photos, *backgrounds]

        cache_key = (self.classes, max(settings.size))
        cache = self._get_memoized("cache", cache_key, lambda: ImageCache(*cache_key))
        water_backgrounds = select_water_backgrounds(backgrounds, cache, settings, workers)
        if not water_backgrounds:
            raise InputError(
                "no image in `backgrounds` shows open water. Use photos of the sea, or set "
                "`on_water='no'`."
            )

        groups = self._find_groups(photos, workers)
        sources = _Sources(spills, water_backgrounds, backgrounds)
        fixed_splits = find_held_out_groups(photos, groups)
        self._composers = {
            name: Composer(
                settings, cache, split.spills, split.backgrounds, split.water_backgrounds
            )
            for name, split in _split_sources(sources, groups, fixed_splits, settings).items()
        }
        self.counts = self._count_images(warn)
        self._indices = range(settings.count)
        self._epoch = _Epoch()

    def _index_photos(self, warn: WarningCallback, workers: int | None) -> list[ImageRecord]:
        matting = get_matting_function(self.settings.method)
        return self._get_memoized(
            "photos",
            matting,
            lambda: index_labelled_images(self._dataset, warn, workers, matting=matting),
        )

    def _index_backgrounds(self, warn: WarningCallback, workers: int | None) -> list[ImageRecord]:
        backgrounds = self._backgrounds
        if backgrounds is None:
            key = (self.settings.size, self.settings.seed)
            return self._get_memoized("backgrounds", key, lambda: simulate_backgrounds(*key))
        return self._get_memoized(
            "backgrounds", None, lambda: index_backgrounds(backgrounds, warn, workers)
        )

    def _find_groups(
        self, photos: list[ImageRecord], workers: int | None
    ) -> dict[ImageRecord, int]:
        """Search for duplicates only if there is a validation or test split."""
        records = self._records
        singleton_groups = {record: index for index, record in enumerate(records)}
        if not any(self.settings.split[1:]) and not find_held_out_groups(photos, singleton_groups):
            return singleton_groups
        return self._get_memoized(
            "groups", records, lambda: find_duplicate_groups(records, workers)
        )

    def _count_images(self, warn: WarningCallback) -> dict[str, int]:
        """Divide `count` between the splits that have sources, and warn about the others."""
        weights = dict(zip(SPLIT_NAMES, self.settings.split, strict=True))
        missing_splits = [name for name in weights if weights[name] and name not in self._composers]
        if missing_splits:
            warn(
                f"there is no {' or '.join(missing_splits)} split: each split requires a spill and "
                "a background that no other split uses."
            )
        usable_weights = [0 if name in missing_splits else weights[name] for name in SPLIT_NAMES]
        counts = apportion_counts(self.settings.count, usable_weights)
        return dict(zip(SPLIT_NAMES, counts, strict=True))


def select_water_backgrounds(
    backgrounds: Sequence[ImageRecord],
    cache: ImageCache,
    settings: AugmentationSettings,
    workers: int | None = None,
) -> list[ImageRecord]:
    """Return the backgrounds on which `settings` allow oil to be pasted."""
    if not settings.on_water:
        return list(backgrounds)
    water_masks = map_parallel(cache.get_water_mask, backgrounds, workers)
    return [record for record, mask in zip(backgrounds, water_masks, strict=True) if mask.any()]


def _split_sources(
    sources: _Sources,
    groups: dict[ImageRecord, int],
    fixed_splits: dict[int, int],
    settings: SynthesisSettings,
) -> dict[str, _Sources]:
    """Divide the sources between the splits. Duplicates stay together, even across strata.

    If a split would lack a spill or a background, the test split is dropped, and then the
    validation split.
    """
    for weights in (settings.split, (*settings.split[:2], 0), (1, 0, 0)):
        rng = np.random.default_rng(settings.seed)
        split_indices = split_records(rng, sources, groups, weights, fixed_splits)
        splits = {}
        for index, name in enumerate(SPLIT_NAMES):
            if weights[index]:
                splits[name] = _Sources._make(
                    [record for record in stratum if split_indices[record] == index]
                    for stratum in sources
                )
        if all(stratum for split in splits.values() for stratum in split):
            return splits
    raise InputError(
        "every spill, or every background, is a duplicate of a validation or test photo. Add "
        "other photos for the training split."
    )
