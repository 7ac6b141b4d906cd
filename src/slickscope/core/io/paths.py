"""Listing of input files, and derivation of result names from their paths."""

import os
import re
import reprlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

from slickscope.core.errors import UsageError

type PathLike = str | os.PathLike[str]

COMPRESSION_SUFFIXES = (".zst", ".gz")
HIDDEN_DIRECTORY_PREFIXES = (".", "__MACOSX")
# For a path without a usable name, such as the root directory or `...hdr`, whose stem is `..`.
DEFAULT_RESULT_NAME = "result"


def to_paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """Convert one path, or an iterable of paths, to a list."""
    if isinstance(paths, str | os.PathLike):
        return [Path(paths)]
    items = list(paths)
    for item in items:
        if not isinstance(item, str | os.PathLike):
            raise UsageError(f"expected a path, got {reprlib.repr(item)}.")
    return [Path(item) for item in items]


def get_file_signatures(paths: Iterable[Path]) -> list[tuple[str, int, int]]:
    """Return each file's name, size and modification time, to detect changes without reading it.

    Inaccessible files are omitted, because their reader reports the error.
    """
    signatures = []
    for path in paths:
        try:
            status = path.stat()
        except OSError:
            continue
        signatures.append((path.name, status.st_size, status.st_mtime_ns))
    return signatures


def get_suffix(path: Path) -> str:
    """Return the suffix of the file format in lowercase: `.pol` for `a.POL.zst`."""
    return _strip_compression_suffix(path).suffix.lower()


def get_stem(path: Path) -> str:
    """Return the name without the format and compression suffixes: `a` for `a.POL.zst`."""
    return _strip_compression_suffix(path).stem


def get_natural_sort_key(path: Path) -> list[str | int]:
    """Return a key that sorts `scan2` before `scan10`."""
    # The captured digit sequences are at the odd indices.
    parts = re.split(r"([0-9]+)", str(path))
    return [int(part) if index % 2 == 1 else part for index, part in enumerate(parts)]


def list_files(
    directory: Path, suffixes: Collection[str], *, recursive: bool = False
) -> list[Path]:
    """Return the files with one of `suffixes` in natural order, skipping hidden entries.

    Symbolic links are followed, and each directory is listed once.
    """
    paths: list[Path] = []
    visited_directories = set()
    for root, directory_names, file_names in os.walk(directory, followlinks=True):
        real_path = os.path.realpath(root)
        if real_path in visited_directories:
            directory_names.clear()
            continue
        visited_directories.add(real_path)
        directory_names[:] = _select_subdirectories(root, directory_names) if recursive else []
        paths.extend(Path(root, name) for name in file_names if not name.startswith("."))
    matching_paths = [path for path in paths if get_suffix(path) in suffixes]
    return sorted(matching_paths, key=get_natural_sort_key)


def make_unique_names(inputs: Sequence[Path], stem: Callable[[Path], str] = get_stem) -> list[str]:
    """Return a distinct result name for each input file or directory.

    A name starts as the directory's name or as `stem(file)`. Colliding names are extended with the
    file's suffix, then with the names of parent directories, and finally with the input's number.
    """
    paths = [Path(os.path.normpath(path.absolute())) for path in inputs]
    stems = (path.name if path.is_dir() else stem(path) for path in paths)
    names = [name if name.strip(".") else DEFAULT_RESULT_NAME for name in stems]

    # Files with the same directory and stem differ only in their suffix.
    sibling_counts = Counter((path.parent, name) for path, name in zip(paths, names, strict=True))
    for index in _find_collisions(names):
        if sibling_counts[paths[index].parent, names[index]] > 1:
            names[index] = paths[index].name.replace(".", "_")

    max_depth = max((len(path.parents) for path in paths), default=0)
    for depth in range(max_depth):
        for index in _find_collisions(names):
            named_parents = paths[index].parents[:-1]
            if depth < len(named_parents):
                names[index] = f"{named_parents[depth].name}_{names[index]}"

    for index in _find_collisions(names):
        names[index] += f"_{index + 1}"
    return names


def _strip_compression_suffix(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSION_SUFFIXES else path


def _select_subdirectories(root: str, names: list[str]) -> list[str]:
    """Return the `names` that are not hidden, with links last so that real paths take priority."""
    visible_names = [name for name in names if not name.startswith(HIDDEN_DIRECTORY_PREFIXES)]
    return sorted(visible_names, key=lambda name: (Path(root, name).is_symlink(), name))


def _find_collisions(names: list[str]) -> list[int]:
    """Return the indices of duplicate `names`, ignoring case as Windows and macOS do."""
    counts = Counter(name.casefold() for name in names)
    return [index for index, name in enumerate(names) if counts[name.casefold()] > 1]
