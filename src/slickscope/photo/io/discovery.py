"""Finds the photos in a directory, excluding label masks and Slickscope's own outputs."""

from collections.abc import Sequence
from pathlib import Path

from slickscope.core.errors import InputError
from slickscope.core.io.images import IMAGE_SUFFIXES
from slickscope.core.io.manifest import (
    SIMULATION_MANIFEST,
    SYNTHESIS_MANIFEST,
    find_output_directories,
    is_manifest,
)
from slickscope.core.io.paths import list_files
from slickscope.core.io.results import is_result_file
from slickscope.segmentation.datasets.image_index import (
    LABEL_DIRECTORIES,
    MASK_STEM_SUFFIX,
    exclude_directories,
)

DATA_KIND_BY_MANIFEST = {SYNTHESIS_MANIFEST: "implanted", SIMULATION_MANIFEST: "simulated"}
MAX_MANIFEST_DEPTH = 3  # parent directories that are searched for a manifest


def infer_data_kind(directory: Path) -> str:
    """Return "implanted" or "simulated" inside a dataset that Slickscope wrote, else "real"."""
    for ancestor in (directory, *directory.absolute().parents[:MAX_MANIFEST_DEPTH]):
        for manifest_name, data_kind in DATA_KIND_BY_MANIFEST.items():
            if is_manifest(ancestor / manifest_name):
                return data_kind
    return "real"


def find_photos(paths: Sequence[Path], suffixes: Sequence[str] = IMAGE_SUFFIXES) -> list[Path]:
    """Expand each directory of `paths` recursively, keep each file, and remove repetitions."""
    photo_paths = []
    for path in paths:
        photo_paths += _list_photos(path, suffixes) if path.is_dir() else [path]
    return list({path.resolve(): path for path in photo_paths}.values())


def _list_photos(directory: Path, suffixes: Sequence[str]) -> list[Path]:
    paths = list_files(directory, suffixes, recursive=True)
    photo_paths = [
        path
        for path in exclude_directories(paths, find_output_directories(directory))
        if not _is_mask(path.relative_to(directory)) and not is_result_file(path)
    ]
    if not photo_paths:
        raise InputError(f"{directory}: no photos found. Expected JPEG, PNG, TIFF or WebP files.")
    return photo_paths


def _is_mask(relative_path: Path) -> bool:
    *directories, stem = (part.lower() for part in relative_path.with_suffix("").parts)
    return stem.endswith(MASK_STEM_SUFFIX) or not set(directories).isdisjoint(LABEL_DIRECTORIES)
