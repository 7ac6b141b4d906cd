"""Writes a synthetic dataset in the YOLO and COCO formats, with masks and `manifest.jsonl`."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from slickscope.core.errors import InputError, OutputError, SlickscopeError
from slickscope.core.execution.parallel import map_parallel
from slickscope.core.execution.progress import ProgressCallback, WarningCallback
from slickscope.core.execution.thread_limits import limit_opencv_threads
from slickscope.core.io.atomic import check_output_directory
from slickscope.core.io.manifest import (
    SYNTHESIS_MANIFEST,
    build_document,
    read_manifest,
    write_manifest,
)
from slickscope.core.io.resuming import ResumableArea, Run, write_resumable_directory
from slickscope.core.io.text import to_json
from slickscope.photo.io.datasets import DatasetLike, list_input_paths
from slickscope.photo.io.label_writers import write_data_yaml, write_labels
from slickscope.photo.structures.photo import SENSOR, encode_jpeg
from slickscope.photo.synthesis.dataset import SyntheticDataset
from slickscope.photo.synthesis.settings import SynthesisSettings
from slickscope.segmentation.datasets.coco import format_annotation

SUFFIX_BY_DIRECTORY = {"images": ".jpg", "labels": ".txt", "masks": ".png"}
SUMMARY_KEYS = ("images", "clean", "classes")
# A batch is the unit of work of a worker, and the most work that an interruption loses.
MAX_BATCH_SIZE = 32
MIN_BATCH_COUNT = 64  # smaller datasets get smaller batches, which balances the load


class WrittenImage(NamedTuple):
    """A worker's record of an image whose files it has written."""

    number: int  # from 1, consecutive across the splits
    name: str  # such as "train/0000001"
    manifest_line: str
    coco_annotations: list[dict[str, Any]]


type BatchResult = list[WrittenImage] | SlickscopeError


@dataclass(frozen=True, kw_only=True)
class SynthesisJob:
    """The arguments of `photo.synthesize`."""

    dataset: DatasetLike
    backgrounds: DatasetLike | None
    settings: SynthesisSettings
    output_directory: Path
    overwrite: bool
    resume: bool
    workers: int | None
    scheduler: str | None


@limit_opencv_threads()
def export_dataset(
    job: SynthesisJob, progress: ProgressCallback, warn: WarningCallback
) -> dict[str, Any]:
    """Write the dataset atomically, and return its summary."""
    _check_output(job)
    images = SyntheticDataset(job.dataset, job.backgrounds, job.settings, warn, job.workers)
    run = Run(job.settings.serialize(), images.compute_digest())
    existing = read_manifest(job.output_directory / SYNTHESIS_MANIFEST) if job.resume else None
    if existing and run.can_keep(existing, overwrite=job.overwrite):
        return {key: existing.content[key] for key in SUMMARY_KEYS}

    split_counts = {name: image_count for name, image_count in images.counts.items() if image_count}
    with write_resumable_directory(
        job.output_directory, SYNTHESIS_MANIFEST, run, overwrite=job.overwrite, resume=job.resume
    ) as area:
        _create_layout(area.content_path, images.classes, split_counts)
        # Closing joins the workers, so that none writes to a directory that is being removed.
        with closing(_start_batches(job, images, run, area, warn)) as batches:
            oil_free_count = _write_indexes(
                area.content_path, images, split_counts, batches, progress
            )
        summary = {"images": split_counts, "clean": oil_free_count, "classes": list(images.classes)}
        content = {**summary, "sources": run.inputs_digest, "run": run.fingerprint}
        document = build_document(SENSOR, content, run.settings)
        write_manifest(area.content_path / SYNTHESIS_MANIFEST, document)
    return summary


def _check_output(job: SynthesisJob) -> None:
    directory = job.output_directory
    check_output_directory(directory, SYNTHESIS_MANIFEST, overwrite=job.overwrite or job.resume)
    for path in list_input_paths(job.dataset) + list_input_paths(job.backgrounds):
        if path.resolve().is_relative_to(directory.resolve()):
            raise OutputError(f"{directory} contains the input {path}. Choose another output.")


def _create_layout(directory: Path, class_names: tuple[str, ...], splits: Iterable[str]) -> None:
    """Create the subdirectories and `data.yaml`."""
    # Ultralytics requires a validation directory, even if it is empty.
    image_directories = {split: f"images/{split}" for split in (*splits, "val")}
    split_directories = [f"{name}/{split}" for name in SUFFIX_BY_DIRECTORY for split in splits]
    for subdirectory in ("annotations", image_directories["val"], *split_directories):
        (directory / subdirectory).mkdir(parents=True, exist_ok=True)
    write_data_yaml(directory, class_names, image_directories)


def _start_batches(
    job: SynthesisJob,
    images: SyntheticDataset,
    run: Run,
    area: ResumableArea,
    warn: WarningCallback,
) -> Generator[BatchResult]:
    """Write the images on threads or on a cluster, and yield the batches' results in order."""
    indices = range(len(images))
    batch_size = min(max(len(images) // MIN_BATCH_COUNT, 1), MAX_BATCH_SIZE)
    batches = (indices[start : start + batch_size] for start in indices[::batch_size])
    if not job.scheduler:
        return map_parallel(partial(_write_batch, images, area), batches, job.workers)

    from slickscope.core.execution.cluster import map_on_cluster

    create_task = partial(_create_worker_task, job, area, run.inputs_digest)
    return map_on_cluster(job.scheduler, create_task, batches, area.marker_path, warn)


def _create_worker_task(
    job: SynthesisJob, area: ResumableArea, expected_digest: str
) -> Callable[[range], list[WrittenImage]]:
    # The client has already reported the warnings.
    images = SyntheticDataset(job.dataset, job.backgrounds, job.settings, warn=lambda _: None)
    if images.compute_digest() != expected_digest:
        raise InputError("a worker's photos differ from the client's. Check its file system.")
    return partial(_write_batch, images, area)


def _write_batch(
    images: SyntheticDataset, area: ResumableArea, indices: range
) -> list[WrittenImage]:
    """Write the images at `indices`, unless an earlier run left a valid checkpoint of them."""
    checkpoint_name = str(indices[0])
    checkpoint = area.load_checkpoint(checkpoint_name)
    if checkpoint is not None:
        return [WrittenImage(*fields) for fields in checkpoint]
    batch = [_write_image(images, area.content_path, index) for index in indices]
    file_names = [
        f"{directory}/{image.name}{suffix}"
        for image in batch
        for directory, suffix in SUFFIX_BY_DIRECTORY.items()
    ]
    area.save_checkpoint(checkpoint_name, batch, file_names)
    return batch


def _write_image(images: SyntheticDataset, directory: Path, index: int) -> WrittenImage:
    image = images.render_image(index)
    number = index + 1
    name = f"{image.metadata['split']}/{_format_stem(number)}"
    file_name = f"images/{name}.jpg"
    (directory / file_name).write_bytes(encode_jpeg(image.pixels))
    instances = write_labels(directory, name, image.class_map, len(images.classes))
    annotations = [format_annotation(instance, image.class_map.shape) for instance in instances]
    return WrittenImage(number, name, to_json({"image": file_name, **image.metadata}), annotations)


def _format_stem(image_number: int) -> str:
    return f"{image_number:07d}"


def _write_indexes(
    directory: Path,
    images: SyntheticDataset,
    split_counts: Mapping[str, int],
    batches: Iterable[BatchResult],
    progress: ProgressCallback,
) -> int:
    """Stream `manifest.jsonl` and the COCO files, and return the number of oil-free images."""
    oil_free_count = 0

    def record_images(manifest_file: TextIO) -> Iterator[WrittenImage]:
        nonlocal oil_free_count
        for batch in batches:
            if isinstance(batch, SlickscopeError):
                raise batch
            for image in batch:
                manifest_file.write(image.manifest_line + "\n")
                if not image.coco_annotations:
                    oil_free_count += 1
                progress("Synthesizing", image.number / len(images))
                yield image

    with (directory / "manifest.jsonl").open("w", encoding="utf-8") as manifest_file:
        written_images = record_images(manifest_file)
        first_number = 1
        for split, image_count in split_counts.items():
            numbers = range(first_number, first_number + image_count)
            path = directory / f"annotations/instances_{split}.json"
            _write_coco(path, images, numbers, islice(written_images, image_count))
            first_number = numbers.stop
    return oil_free_count


def _write_coco(
    path: Path, images: SyntheticDataset, numbers: range, written_images: Iterable[WrittenImage]
) -> None:
    """Write one split's COCO file as a stream, so that memory does not grow with its size."""
    width, height = images.settings.size
    annotation_ids = count(1)
    header = {
        "info": {"description": "Synthetic images"},
        "licenses": [],
        "categories": [{"id": id_, "name": name} for id_, name in enumerate(images.classes, 1)],
    }
    annotations = (
        {"id": next(annotation_ids), "image_id": image.number, **annotation}
        for image in written_images
        for annotation in image.coco_annotations
    )
    image_entries = (
        {"id": number, "file_name": f"{_format_stem(number)}.jpg", "width": width, "height": height}
        for number in numbers
    )
    with path.open("w", encoding="utf-8") as file:
        file.write("{")
        for key, value in header.items():
            file.write(f"{to_json(key)}: {to_json(value)}, ")
        _write_array_member(file, "annotations", annotations)
        file.write(", ")
        _write_array_member(file, "images", image_entries)
        file.write("}\n")


def _write_array_member(file: TextIO, key: str, items: Iterable[object]) -> None:
    """Write a JSON object's member whose value is an array, with one item per line."""
    file.write(f"{to_json(key)}: [")
    separator = "\n"
    for item in items:
        file.write(separator + to_json(item))
        separator = ",\n"
    file.write("\n]")
