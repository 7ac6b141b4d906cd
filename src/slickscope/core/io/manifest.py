"""The manifest: the JSON file that describes an output and lists its files' SHA-256 digests.

It decides what `overwrite` may replace and what `resume` may keep.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from slickscope import __version__
from slickscope.core.errors import OutputError
from slickscope.core.io.paths import list_files
from slickscope.core.io.text import MALFORMED_JSON_ERRORS, to_json, write_json

RESULT_FORMAT = 1

RESULT_MANIFEST = "result.json"
SERIES_MANIFEST = "series.json"
EVALUATION_MANIFEST = "evaluation.json"
AUDIT_MANIFEST = "audit.json"
COMPARISON_MANIFEST = "comparison.json"
SYNTHESIS_MANIFEST = "synthesis.json"
SIMULATION_MANIFEST = "simulation.json"
DEMO_MANIFEST = "demo.json"
DERIVED_OUTPUT_MANIFESTS = (
    RESULT_MANIFEST,
    EVALUATION_MANIFEST,
    AUDIT_MANIFEST,
    COMPARISON_MANIFEST,
    SYNTHESIS_MANIFEST,
)

REQUIRED_KEYS = frozenset({"format", "sensor", "settings", "version"})
DIGESTS_KEY = "sha256"
MANIFEST_DIGEST_KEY = "manifest_sha256"
# An empty file of these formats is corrupt. An empty text file can be an edit, as of a YOLO label.
IMAGE_SUFFIXES = (".png", ".tif", ".jpg")


@dataclass(frozen=True)
class Manifest:
    """A parsed manifest. File names are relative to its directory."""

    path: Path
    content: Mapping[str, Any]

    @cached_property
    def digests(self) -> Mapping[str, str]:
        digests = self.content.get(DIGESTS_KEY)
        return digests if isinstance(digests, dict) else {}

    @cached_property
    def is_intact(self) -> bool:
        """Whether the content matches its own digest, and so was not edited."""
        content = dict(self.content)
        stored_digest = content.pop(MANIFEST_DIGEST_KEY, None)
        try:
            return bool(stored_digest == _compute_document_digest(content))
        except ValueError:  # NaN, which Slickscope never writes
            return False

    def verify_file(self, path: Path) -> bool:
        """Return whether `path` is this manifest or a listed file, and is unmodified."""
        if not (self.is_intact and path.is_file()):  # reading a named pipe would block
            return False
        expected_digest = self.digests.get(self._get_name(path))
        if expected_digest is None:
            return path == self.path
        return compute_sha256(path) == expected_digest

    def is_replaceable(self, path: Path) -> bool:
        """Return whether `path` is unmodified, or a listed image that was truncated to nothing."""
        is_listed_image = path.suffix in IMAGE_SUFFIXES and self._get_name(path) in self.digests
        return (is_listed_image and path.stat().st_size == 0) or self.verify_file(path)

    def find_invalid_file(self) -> str | None:
        """Return the name of the first missing or modified file, or None if all are valid."""
        names = (self.path.name, *self.digests)
        return next((name for name in names if not self.verify_file(self.path.parent / name)), None)

    def check_has_digests(self) -> None:
        """Raise `OutputError` if the manifest cannot verify files, as in release 0.1.0."""
        if DIGESTS_KEY not in self.content:
            raise OutputError(
                f"Cannot overwrite or resume {self.path.parent}: an earlier release wrote "
                f"{self.path.name} without digests, so edits cannot be ruled out. "
                "Move or delete the directory, or choose another output."
            )

    def lists_file(self, path: Path) -> bool:
        """Return whether `path` is listed with its current size. Its content is not read."""
        sizes = self.content.get("files")
        return isinstance(sizes, dict) and sizes.get(self._get_name(path)) == path.stat().st_size

    def _get_name(self, path: Path) -> str:
        return path.relative_to(self.path.parent).as_posix()


def compute_sha256(source: Path | bytes) -> str:
    if isinstance(source, bytes):
        return hashlib.sha256(source).hexdigest()
    with source.open("rb", buffering=0) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def compute_file_digests(directory: Path, names: Iterable[str]) -> dict[str, str]:
    return {name: compute_sha256(directory / name) for name in names}


def seal_document(content: Mapping[str, Any], digests: Mapping[str, str]) -> dict[str, Any]:
    """Add the digests of the files that `content` describes, and then its own digest."""
    document = {**content, DIGESTS_KEY: digests}
    return document | {MANIFEST_DIGEST_KEY: _compute_document_digest(document)}


def _compute_document_digest(document: Mapping[str, Any]) -> str:
    return compute_sha256(to_json(document).encode())


def build_document(
    sensor: str | None, content: Mapping[str, Any], settings: Mapping[str, Any]
) -> dict[str, Any]:
    """Add the keys that every manifest has to `content`."""
    return {
        "format": RESULT_FORMAT,
        "sensor": sensor,
        **content,
        "settings": settings,
        "version": __version__,
    }


def write_manifest(path: Path, document: Mapping[str, Any]) -> None:
    """Write `document` with the size and digest of every file under its directory.

    Call it after all other files are written.
    """
    directory = path.parent
    names = sorted(file.relative_to(directory).as_posix() for file in walk_files(directory))
    sizes = {name: (directory / name).stat().st_size for name in names}
    digests = compute_file_digests(directory, names)
    write_json(path, seal_document({**document, "files": sizes}, digests))


def walk_files(directory: Path) -> Iterator[Path]:
    """Yield everything under `directory` but its subdirectories. Links are not followed."""
    for parent, _, names in directory.walk():
        yield from map(parent.joinpath, names)


def read_manifest(path: Path) -> Manifest | None:
    """Return None if `path` is absent, malformed or another program's JSON."""
    if not path.is_file():
        return None
    try:
        content = json.loads(path.read_bytes())
        return Manifest(path, content) if content.keys() >= REQUIRED_KEYS else None
    except (OSError, RecursionError, *MALFORMED_JSON_ERRORS):
        return None


def read_cached_manifest(path: Path) -> Manifest | None:
    """As `read_manifest`, for callers that ask about each file of a directory in turn."""
    try:
        status = path.stat()
    except OSError:
        return None
    return _read_manifest_version(path, (status.st_ino, status.st_size, status.st_mtime_ns))


@lru_cache(maxsize=8)
def _read_manifest_version(path: Path, file_signature: tuple[int, ...]) -> Manifest | None:
    return read_manifest(path)


def is_manifest(path: Path) -> bool:
    return read_cached_manifest(path) is not None


def find_output_directories(directory: Path) -> dict[Path, str]:
    """Map each subdirectory that Slickscope derived from other data to its manifest's name."""
    return {
        path.parent: path.name
        for path in list_files(directory, [".json"], recursive=True)
        if path.name in DERIVED_OUTPUT_MANIFESTS and path.parent != directory and is_manifest(path)
    }
