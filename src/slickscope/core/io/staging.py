"""File system operations behind atomic writes: hidden staging directories, sync and rename."""

import ctypes
import os
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from slickscope.core.io.text import compute_json_digest

STAGING_SUFFIX = ".partial"
PREFIX_DIGEST_LENGTH = 8
# Above this many entries, one sync of the file system is faster than one for each entry.
MAX_INDIVIDUAL_SYNCS = 64
# Arguments of Linux's renameat2.
AT_FDCWD = -100
RENAME_EXCHANGE = 2


def get_staging_prefix(output_name: str) -> str:
    """Return the start of the names of an output's staging directories."""
    return f".{compute_json_digest(output_name)[:PREFIX_DIGEST_LENGTH]}-"


def get_staging_path(output: Path, identifier: str) -> Path:
    name = f"{get_staging_prefix(output.resolve().name)}{identifier}{STAGING_SUFFIX}"
    return _get_staging_parent(output) / name


def find_staging_paths(output: Path) -> list[Path]:
    pattern = get_staging_path(output, "*")
    return sorted(pattern.parent.glob(pattern.name))


def _get_staging_parent(output: Path) -> Path:
    target = output.resolve()
    return target if _is_immovable(target) else target.parent


def _is_immovable(path: Path) -> bool:
    """A mount point cannot be renamed, and renaming the working directory would strand a shell."""
    return path.is_dir() and (path.is_mount() or path.samefile("."))


def list_output_entries(directory: Path) -> list[Path]:
    """List what replacing `directory` would remove."""
    entries = list(directory.iterdir())
    if not _is_immovable(directory.resolve()):
        return entries
    prefix = get_staging_prefix(directory.resolve().name)
    return [
        entry
        for entry in entries
        if not entry.name.startswith(prefix) and entry.name != "lost+found"
    ]


def remove_stale_staging(outputs: Iterable[Path]) -> None:
    """Remove what killed processes left of those `outputs` that now exist."""
    prefixes_by_parent = defaultdict(set)
    for output in filter(Path.exists, outputs):
        prefix = get_staging_prefix(output.resolve().name)
        prefixes_by_parent[_get_staging_parent(output)].add(prefix)
    for parent, prefixes in prefixes_by_parent.items():
        for path in parent.glob(f".*-*{STAGING_SUFFIX}"):
            if f"{path.name.partition('-')[0]}-" in prefixes:
                remove_path(path)


def remove_path(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def create_parent_directories(path: Path) -> Iterator[None]:
    """Create the directories above `path`, and remove them again if they remain empty."""
    new_parents = [parent for parent in path.resolve().parents if not parent.exists()]
    try:
        path.resolve().parent.mkdir(parents=True, exist_ok=True)
        yield
    finally:
        for parent in new_parents:
            with suppress(OSError):  # it is not empty
                parent.rmdir()


def sync_tree(root: Path) -> None:
    """Flush a directory tree to disk, so that a power failure after a rename cannot truncate it."""
    paths = [root, *root.rglob("*")]
    if len(paths) > MAX_INDIVIDUAL_SYNCS and sys.platform == "linux":
        with _open_descriptor(root) as descriptor:
            if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        return
    for path in paths:
        sync_path(path)


def sync_path(path: Path) -> None:
    # Windows cannot open a directory, and some network file systems cannot sync one.
    ignored_errors = (OSError,) if path.is_dir() else ()
    with suppress(*ignored_errors), _open_descriptor(path) as descriptor:
        os.fsync(descriptor)


@contextmanager
def _open_descriptor(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def replace_file(source: Path, output: Path) -> None:
    target = output.resolve()
    if target.exists():
        shutil.copymode(target, source)  # a private output stays private
    source.replace(target)


def replace_directory(source: Path, output: Path, manifest_name: str) -> None:
    """Move `source` to `output`. Previous content ends up in the directory above `source`."""
    target = output.resolve()
    backup = source.with_name("previous")
    if _is_immovable(target):
        _replace_entries(source, target, backup, manifest_name)
        return
    if not target.exists():
        source.rename(target)
        return
    shutil.copymode(target, source)  # a private output stays private
    if not _exchange_directories(source, target):
        _rename_all([(target, backup), (source, target)])


def _replace_entries(source: Path, target: Path, backup: Path, manifest_name: str) -> None:
    """Move entries one by one. The manifest marks a complete output, so it is absent meanwhile."""
    old_entries = sorted(list_output_entries(target), key=lambda path: path.name != manifest_name)
    new_entries = sorted(source.iterdir(), key=lambda path: path.name == manifest_name)
    backup.mkdir(exist_ok=True)
    moves = [(entry, backup / entry.name) for entry in old_entries]
    moves += [(entry, target / entry.name) for entry in new_entries]
    _rename_all(moves)


def _rename_all(moves: list[tuple[Path, Path]]) -> None:
    """Perform all (source, destination) renames, or undo them if one fails."""
    with ExitStack() as rollback:
        for source, destination in moves:
            source.rename(destination)
            rollback.callback(destination.rename, source)
        rollback.pop_all()


def _exchange_directories(first: Path, second: Path) -> bool:
    """Swap two directories in one system call, and return whether the platform could."""
    if sys.platform != "linux" or not hasattr(libc := ctypes.CDLL(None), "renameat2"):
        return False
    status: int = libc.renameat2(AT_FDCWD, bytes(first), AT_FDCWD, bytes(second), RENAME_EXCHANGE)
    return status == 0
