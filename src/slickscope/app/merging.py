"""Merge a staged batch into earlier uploads, without overwriting or duplicating any file."""

import filecmp
from collections.abc import Iterator
from pathlib import Path

from slickscope.app.naming import RESULTS_DIRECTORY_NAME, iterate_numbered_names


def merge_directory(staged_directory: Path, parent: Path) -> None:
    """Move `staged_directory` into `parent` as `NAME`, or `NAME-2` and so on after a collision.

    If `parent` has an identical copy under one of these names, nothing is moved.
    """
    for target in _iterate_targets(parent, staged_directory.name):
        if not target.exists():
            staged_directory.rename(target)
            return
        if _are_directories_identical(staged_directory, target):
            return


def merge_loose_files(staged_directory: Path, parent: Path, loose_directories: list[Path]) -> None:
    """Move the files of `staged_directory` into the last of `loose_directories`.

    If one of them collides with a different file, all go to a new directory in `parent`, which is
    appended to `loose_directories`. A duplicate of an earlier file is skipped unless it has the
    stem of a new file: two cubes can have identical headers, and two photos identical labels.
    """
    staged_files = sorted(staged_directory.iterdir())
    new_files = [file for file in staged_files if not _is_duplicate(file, loose_directories)]

    stems = {_get_group_stem(file) for file in new_files}
    if len(loose_directories) > 1:
        # A duplicate header may arrive in a later batch than its data file.
        stems.update(map(_get_group_stem, loose_directories[-1].iterdir()))
    files_to_move = [file for file in staged_files if _get_group_stem(file) in stems]
    if not files_to_move:
        return

    if not loose_directories or _has_collision(files_to_move, loose_directories[-1]):
        if not new_files:
            return
        loose_directories.append(_create_unique_directory(parent, staged_directory.name))
    for file in files_to_move:
        target = loose_directories[-1] / file.name
        if not target.exists():
            file.rename(target)


def compute_directory_size(directory: Path) -> int:
    """Return the total size in bytes of the files below `directory`."""
    return sum((directory / path).stat().st_size for path in _list_relative_files(directory))


def _iterate_targets(parent: Path, name: str) -> Iterator[Path]:
    for numbered_name in iterate_numbered_names(name):
        if numbered_name != RESULTS_DIRECTORY_NAME:
            yield parent / numbered_name


def _create_unique_directory(parent: Path, name: str) -> Path:
    directory = next(target for target in _iterate_targets(parent, name) if not target.exists())
    directory.mkdir()
    return directory


def _is_duplicate(file: Path, directories: list[Path]) -> bool:
    return any(_are_files_identical(file, directory / file.name) for directory in directories)


def _has_collision(files: list[Path], directory: Path) -> bool:
    """Return whether `directory` has different content under the name of any of `files`."""
    return any(
        (directory / file.name).exists() and not _is_duplicate(file, [directory]) for file in files
    )


def _are_directories_identical(first: Path, second: Path) -> bool:
    relative_paths = _list_relative_files(first)
    return relative_paths == _list_relative_files(second) and all(
        _are_files_identical(first / path, second / path) for path in relative_paths
    )


def _are_files_identical(first: Path, second: Path) -> bool:
    return second.is_file() and filecmp.cmp(first, second, shallow=False)


def _list_relative_files(directory: Path) -> set[Path]:
    return {path.relative_to(directory) for path in directory.rglob("*") if path.is_file()}


def _get_group_stem(file: Path) -> str:
    """Return the name up to the first dot: `a` for `a.img`, `a.img.hdr` and `a.json`."""
    return file.name.partition(".")[0].casefold()
