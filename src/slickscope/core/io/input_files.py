"""Identify input files by name and digest, and detect changes to them during a run."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from slickscope.core.errors import InputError
from slickscope.core.io.manifest import (
    DEMO_MANIFEST,
    SIMULATION_MANIFEST,
    compute_sha256,
    read_cached_manifest,
)
from slickscope.core.io.paths import PathLike

# Hashing all of a large cube would take about half as long as detecting oil in it, so a file above
# this size is identified by evenly spaced blocks.
MAX_FULLY_HASHED_BYTES = 64 * 2**20
SAMPLE_BLOCK_COUNT = 256
SAMPLE_BLOCK_BYTES = 64 * 2**10
# How many directories above a simulated file its manifest can be.
MAX_SIMULATION_DEPTH = 4

type FileSignature = tuple[int, int, int]  # inode, size, modification time in ns


@dataclass(frozen=True)
class InputFile:
    """The description of an input that results and models store. It has no directory."""

    name: str
    size: int | None = None  # None, like the digest, if the file was removed after it was read
    sha256: str | None = None
    is_simulated: bool = False

    @classmethod
    def from_path(cls, path: PathLike) -> Self:
        path = Path(path).absolute()
        signature = _read_signature(path)
        if signature is None or not path.is_file():
            return cls(path.name)
        _, size, _ = signature
        try:
            return cls(path.name, size, _hash_file(path, signature), _is_simulated(path))
        except OSError:
            return cls(path.name)

    def serialize(self) -> dict[str, Any]:
        is_sampled = (self.size or 0) > MAX_FULLY_HASHED_BYTES
        digest_key = "sampled_sha256" if is_sampled else "sha256"
        return {"name": self.name, "size": self.size, digest_key: self.sha256}


def describe_inputs(paths: Iterable[PathLike | None]) -> tuple[InputFile, ...]:
    """Describe each distinct path. Data without a source file has None or an empty string."""
    return tuple(InputFile.from_path(path) for path in dict.fromkeys(paths) if path)


@dataclass(frozen=True)
class FileSnapshot:
    """The state of files before they are read."""

    signatures: dict[Path, FileSignature | None]

    @classmethod
    def from_paths(cls, paths: Iterable[Path]) -> Self:
        return cls({path.absolute(): _read_signature(path) for path in paths})

    def check_unchanged(self) -> None:
        """Raise `InputError` if a file was modified, replaced or removed since the snapshot."""
        for path, signature in self.signatures.items():
            if _read_signature(path) != signature:
                raise InputError(
                    f"{path.name} changed while it was being read. Run again when it is complete."
                )


def _read_signature(path: Path) -> FileSignature | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


@lru_cache(maxsize=256)  # every window of a video or a live recording describes the same files
def _hash_file(path: Path, signature: FileSignature) -> str:
    _, size, _ = signature
    if size <= MAX_FULLY_HASHED_BYTES:
        return compute_sha256(path)
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for block_index in range(SAMPLE_BLOCK_COUNT):
            file.seek(block_index * (size - SAMPLE_BLOCK_BYTES) // (SAMPLE_BLOCK_COUNT - 1))
            digest.update(file.read(SAMPLE_BLOCK_BYTES))
    return digest.hexdigest()


def _is_simulated(path: Path) -> bool:
    """Return whether `simulate` or `demo` wrote the file, so that no report calls it real."""
    manifests = (
        read_cached_manifest(directory / name)
        for directory in path.parents[:MAX_SIMULATION_DEPTH]
        for name in (SIMULATION_MANIFEST, DEMO_MANIFEST)
    )
    return any(manifest and manifest.lists_file(path) for manifest in manifests)
