"""The pipeline of `photo audit`: counts a dataset, and finds invalid labels and data leakage."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import Any

from slickscope.core.execution.parallel import map_parallel
from slickscope.core.io.atomic import write_directory
from slickscope.core.io.manifest import AUDIT_MANIFEST, build_document, write_manifest
from slickscope.core.io.paths import PathLike
from slickscope.core.validation import validate_arguments
from slickscope.photo.io.dataset_index import (
    compute_dataset_digest,
    index_labelled_images,
    list_class_names,
    resolve_oil_classes,
)
from slickscope.photo.io.datasets import DatasetLike, list_input_paths
from slickscope.photo.io.input_names import InputNames
from slickscope.photo.overlays import CELL_IMAGE_WIDTH_PX, draw_contact_sheet
from slickscope.photo.preprocessing.duplicates import find_duplicate_groups
from slickscope.photo.settings import LabelSettings
from slickscope.photo.structures.image_record import ImageRecord
from slickscope.photo.structures.photo import SENSOR, encode_jpeg

PHOTOS_PER_SHEET = 48

type DuplicateGroup = tuple[ImageRecord, ...]


@dataclass(frozen=True, eq=False)
class Audit:
    """The result of `audit`."""

    photos: Sequence[ImageRecord] = field(repr=False)
    classes: tuple[str, ...]  # the classes that count as oil
    errors: tuple[str, ...]  # one message for each invalid photo or label
    duplicates: tuple[DuplicateGroup, ...] = field(repr=False)

    @property
    def leaks(self) -> list[DuplicateGroup]:
        """The groups of duplicates that span more than one split."""
        return [group for group in self.duplicates if len({photo.split for photo in group}) > 1]

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The content of `audit.json`."""
        return {
            "photos": len(self.photos),
            "splits": self._count_by_split(),
            "classes": {name: self._describe_class(name) for name in list_class_names(self.photos)},
            "faults": list(self.errors),
            "copies_of_training_photos": self._count_training_duplicates(),
            "leaks": _serialize_groups(self.leaks),
            "duplicates": _serialize_groups(self.duplicates),
            "sources": compute_dataset_digest(self.photos),
        }

    @validate_arguments
    def write(self, output_directory: PathLike, *, overwrite: bool = False) -> None:
        """Write `audit.json` and contact sheets of all labels and of the duplicates.

        Parameters
        ----------
        output_directory
            The directory to write.
        overwrite
            Whether to replace an existing, unmodified audit.
        """
        duplicates = [photo for group in self.duplicates for photo in group]
        document = build_document(SENSOR, self.summary, {"classes": self.classes})
        with write_directory(Path(output_directory), AUDIT_MANIFEST, overwrite=overwrite) as staged:
            for prefix, photos in (("overlays", self.photos), ("duplicates", duplicates)):
                for number, batch in enumerate(batched(photos, PHOTOS_PER_SHEET, strict=False), 1):
                    (staged / f"{prefix}{number:03d}.jpg").write_bytes(self._render_sheet(batch))
            write_manifest(staged / AUDIT_MANIFEST, document)

    def _count_by_split(self) -> dict[str, dict[str, int]]:
        splits: dict[str, dict[str, int]] = {}
        for photo in self.photos:
            counts = splits.setdefault(
                photo.split or "all", {"photos": 0, "with_oil": 0, "clean": 0}
            )
            counts["photos"] += 1
            counts["with_oil" if photo.contains_classes(self.classes) else "clean"] += 1
        return splits

    def _describe_class(self, name: str) -> dict[str, Any]:
        photos = [photo for photo in self.photos if photo.contains_classes([name])]
        pixel_count = sum(photo.class_pixel_counts[name] for photo in photos)
        return {"oil": name in self.classes, "photos": len(photos), "pixels": pixel_count}

    def _count_training_duplicates(self) -> dict[str, int]:
        """Count the photos of each held-out split that have a duplicate in the training split."""
        counts = Counter[str]()
        for group in self.leaks:
            splits = [photo.split for photo in group if photo.split]
            if "train" in splits:
                counts.update(split for split in splits if split != "train")
        return dict(counts)

    def _render_sheet(self, photos: Sequence[ImageRecord]) -> bytes:
        scenes = map_parallel(
            lambda photo: photo.load_scene(self.classes, CELL_IMAGE_WIDTH_PX), photos
        )
        captions = [f"{photo.split or ''} {Path(photo.name).name}".strip() for photo in photos]
        return encode_jpeg(draw_contact_sheet(list(scenes), captions, self.classes))


def audit_dataset(dataset: DatasetLike, settings: LabelSettings, workers: int | None) -> Audit:
    """Read every photo and label of `dataset`."""
    errors: list[str] = []
    photos = index_labelled_images(dataset, errors.append, workers)
    class_names = resolve_oil_classes(photos, settings.classes, keep_separate=True)
    groups = defaultdict(list)
    for photo, group in find_duplicate_groups(photos, workers, include_synthetic=True).items():
        groups[group].append(photo)
    duplicates = tuple(tuple(group) for group in groups.values() if len(group) > 1)
    names = InputNames(list_input_paths(dataset))
    return Audit(photos, class_names, tuple(map(names.remove_directories, errors)), duplicates)


def _serialize_groups(groups: Sequence[DuplicateGroup]) -> list[list[dict[str, str | None]]]:
    return [[{"image": photo.name, "split": photo.split} for photo in group] for group in groups]
