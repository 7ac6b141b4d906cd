"""Grouping of input files and directories into sources, each of which gives one result."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from slickscope.core.errors import UsageError
from slickscope.core.io.images import IMAGE_SUFFIXES
from slickscope.core.io.paths import (
    get_natural_sort_key,
    get_stem,
    get_suffix,
    list_files,
    make_unique_names,
)
from slickscope.core.io.results import is_result_file
from slickscope.radar.io import wamos

RASTER_SUFFIXES = (*IMAGE_SUFFIXES, ".npy")


@dataclass(frozen=True)
class Source:
    """The input files of one result.

    Attributes
    ----------
    name
        Name of the result, unique among the sources of one call.
    paths
        The files, in natural order of their names.
    is_recording
        Whether the files are frames to average.
    """

    name: str
    paths: tuple[Path, ...]
    is_recording: bool


class _GroupKind(Enum):
    SCANS = auto()
    IMAGE_SEQUENCE = auto()
    SINGLE_FILE = auto()


def group_sources(input_paths: Iterable[Path], *, group_images: bool = False) -> list[Source]:
    """Group WaMoS scans, and optionally images, into one recording per directory.

    A path without usable data also becomes a source, so that only it fails, when it is read.
    """
    groups: dict[tuple[Path, _GroupKind], list[Path]] = defaultdict(list)
    for absolute_path, path in _expand_directories(input_paths).items():
        if get_suffix(path) == wamos.SUFFIX:
            groups[absolute_path.parent, _GroupKind.SCANS].append(path)
        elif group_images and not path.is_dir():
            groups[absolute_path.parent, _GroupKind.IMAGE_SEQUENCE].append(path)
        else:
            groups[absolute_path, _GroupKind.SINGLE_FILE].append(path)
    if not groups:
        raise UsageError("expected at least one input, got none.")

    names = make_unique_names([group_path for group_path, _ in groups])
    sources = []
    for name, ((_, kind), paths) in zip(names, groups.items(), strict=True):
        unique_paths = _drop_compressed_copies(sorted(paths, key=get_natural_sort_key))
        sources.append(Source(name, tuple(unique_paths), kind is not _GroupKind.SINGLE_FILE))
    return sources


def list_radar_files(directory: Path) -> list[Path]:
    """List the scans at any depth or, if there are none, the images directly in `directory`.

    Images next to scans are sidecar files.
    """
    scan_paths = _drop_compressed_copies(list_files(directory, [wamos.SUFFIX], recursive=True))
    if scan_paths:
        return scan_paths
    return [path for path in list_files(directory, RASTER_SUFFIXES) if not is_result_file(path)]


def _expand_directories(input_paths: Iterable[Path]) -> dict[Path, Path]:
    """Map the normalized absolute path of each distinct file to its first specified form."""
    files: dict[Path, Path] = {}
    for input_path in input_paths:
        paths = list_radar_files(input_path) if input_path.is_dir() else []
        for path in paths or [input_path]:
            files.setdefault(Path(os.path.normpath(path.absolute())), path)
    return files


def _drop_compressed_copies(paths: Iterable[Path]) -> list[Path]:
    """Keep the first of the paths that differ only in their compression suffix."""
    unique_paths: dict[tuple[Path, str, str], Path] = {}
    for path in paths:
        unique_paths.setdefault((path.parent, get_stem(path), get_suffix(path)), path)
    return list(unique_paths.values())
