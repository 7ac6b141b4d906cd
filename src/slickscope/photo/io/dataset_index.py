"""Indexes datasets: decodes each image once, for its class counts and its thumbnail."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from slickscope.core.errors import InputError, SlickscopeError, add_error_context
from slickscope.core.execution.parallel import map_capturing_errors
from slickscope.core.execution.progress import WarningCallback
from slickscope.core.io.text import compute_json_digest
from slickscope.photo.io.datasets import (
    DatasetLike,
    MattingFunction,
    format_first_and_count,
    list_backgrounds,
    list_labelled_images,
)
from slickscope.photo.structures.image_record import THUMBNAIL_SIDE_PX, ImageRecord
from slickscope.photo.structures.photo import compute_fit_size, encode_jpeg, resize_image
from slickscope.segmentation.datasets.class_masks import UNLABELLED, count_class_pixels
from slickscope.segmentation.datasets.classes import select_oil_classes
from slickscope.segmentation.training.inputs import IGNORE_INDEX


def index_labelled_images(
    dataset: DatasetLike,
    warn: WarningCallback,
    workers: int | None = None,
    *,
    matting: MattingFunction | None = None,
) -> list[ImageRecord]:
    """Index the valid images of `dataset`, and report each invalid one to `warn`.

    `matting` labels the images that have neither labels nor transparency.
    """
    errors: list[str] = []
    records = list_labelled_images(dataset, errors.append, matting)
    valid_records = _index_records(records, errors.append, workers)
    if not valid_records:
        if not errors:
            raise InputError("the dataset is empty: expected at least one labelled photo.")
        suffix = f" ({len(errors) - 1} more cannot be used.)" if len(errors) > 1 else ""
        raise InputError(errors[0] + suffix)
    for error in errors:
        warn(error)
    return _unify_class_names(valid_records)


def index_backgrounds(
    backgrounds: DatasetLike, warn: WarningCallback, workers: int | None = None
) -> list[ImageRecord]:
    """Index the readable `backgrounds`, and report each unreadable one to `warn`."""
    records = _index_records(list_backgrounds(backgrounds), warn, workers)
    if not records:
        raise InputError("`backgrounds` has no readable image. Expected JPEG, PNG, TIFF or WebP.")
    return records


def exclude_spills(
    backgrounds: Sequence[ImageRecord], spills: Sequence[ImageRecord], warn: WarningCallback
) -> list[ImageRecord]:
    """Remove the backgrounds that are labelled spills, whose oil would be trained on as water."""
    spill_thumbnails = {spill.thumbnail_jpeg for spill in spills}
    oil_free_backgrounds = []
    excluded_names = []
    for background in backgrounds:
        if background.thumbnail_jpeg in spill_thumbnails:
            excluded_names.append(background.display_name)
        else:
            oil_free_backgrounds.append(background)
    if excluded_names:
        message = f"{format_first_and_count(excluded_names)}: a labelled spill is in `backgrounds`"
        if not oil_free_backgrounds:
            raise InputError(f"{message}. Expected oil-free photos.")
        warn(f"{message}, and is skipped. Check that the other backgrounds are oil-free.")
    return oil_free_backgrounds


def resolve_oil_classes(
    records: Sequence[ImageRecord],
    requested_classes: Sequence[str] | None,
    *,
    keep_separate: bool = False,
) -> tuple[str, ...]:
    """Return the oil classes that have labelled pixels, in the datasets' order.

    With `keep_separate`, a mask's numbers or colors are accepted as separate oil classes.
    """
    all_names = list_class_names(records)
    present_names = [
        name for name in all_names if any(record.contains_classes([name]) for record in records)
    ]
    if all(record.is_fully_labelled for record in records):
        keep_separate = False  # one of the classes must be the water
    candidates = all_names if requested_classes else present_names
    oil_names = select_oil_classes(candidates, requested_classes, keep_separate=keep_separate)
    if len(oil_names) >= IGNORE_INDEX:
        raise InputError(
            f"the labels have {len(oil_names)} classes, expected fewer than {IGNORE_INDEX}. "
            "Select the oil classes with `classes`."
        )
    return tuple(name for name in present_names if name in oil_names)


def list_class_names(records: Sequence[ImageRecord]) -> list[str]:
    """Return every declared class, in order of first occurrence."""
    return list(dict.fromkeys(name for record in records for name in record.class_pixel_counts))


def compute_dataset_digest(records: Iterable[ImageRecord]) -> str:
    """Return a digest of the records' names, splits, labels and thumbnails."""
    return compute_json_digest(
        [
            (
                record.name,
                record.split,
                record.class_pixel_counts,
                record.label_checksum,
                zlib.crc32(record.thumbnail_jpeg),
            )
            for record in records
        ]
    )


def _index_records(
    records: Iterable[ImageRecord], warn: WarningCallback, workers: int | None
) -> list[ImageRecord]:
    indexed_records = []
    for result in map_capturing_errors(_index_record, list(records), workers):
        if isinstance(result, InputError):
            warn(str(result))
        elif isinstance(result, SlickscopeError):
            raise result
        else:
            indexed_records.append(result)
    return indexed_records


def _index_record(record: ImageRecord) -> ImageRecord:
    with add_error_context(record.display_name):
        photo, class_masks = record.loader(THUMBNAIL_SIDE_PX)
    size = compute_fit_size(photo.pixels.shape, THUMBNAIL_SIDE_PX)
    thumbnail = resize_image(photo.pixels, size)
    if photo.alpha is not None:
        thumbnail[resize_image(photo.alpha, size) == 0] = 0
    pixel_counts = count_class_pixels(class_masks)
    labelled_pixel_count = sum(pixel_counts.values())
    packed_masks = [
        np.packbits(class_masks[name]).tobytes() for name, count in pixel_counts.items() if count
    ]
    return replace(
        record,
        class_pixel_counts=pixel_counts,
        is_fully_labelled=any(labelled_pixel_count >= mask.size for mask in class_masks.values()),
        label_checksum=zlib.crc32(b"".join(packed_masks)),
        thumbnail_jpeg=encode_jpeg(thumbnail),
    )


def _unify_class_names(records: list[ImageRecord]) -> list[ImageRecord]:
    """Merge names that differ only in case, and the class of 0/1 masks with that of 0/255 masks."""
    spellings = list_class_names(records)
    first_spellings = {spelling.casefold(): spelling for spelling in reversed(spellings)}
    canonical_names = {spelling: first_spellings[spelling.casefold()] for spelling in spellings}
    if set(spellings) - {UNLABELLED} == {"1", "oil"}:
        canonical_names["1"] = "oil"
    unified_records = []
    for record in records:
        counts = Counter[str]()
        for spelling, count in record.class_pixel_counts.items():
            counts[canonical_names[spelling]] += count
        unified_records.append(
            replace(record, class_pixel_counts=dict(counts), canonical_class_names=canonical_names)
        )
    return unified_records
