"""Storage of a client's uploaded files, per file input.

Files arrive in batches. Each is validated and moved to a staging directory, and the complete batch
is then merged into the upload's directory. A *loose* file is one that was uploaded without a
directory or ZIP around it.
"""

import shutil
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path, PureWindowsPath
from uuid import uuid4

from slickscope.app import archives, merging
from slickscope.core.errors import InputError, UsageError, add_error_context
from slickscope.core.io.atomic import translate_write_errors
from slickscope.core.io.paths import get_natural_sort_key, get_suffix, list_files
from slickscope.core.io.text import read_json, write_json

BYTES_PER_MB = 1_000_000
# Subdirectories of the staging directory.
STAGED_LOOSE_FILES = "loose"
STAGED_DIRECTORIES = "directories"
STAGED_ARCHIVES = "archives"


@dataclass(frozen=True)
class UploadField:
    """The declaration of one file input."""

    name: str  # also names the directory of loose files, and thus a radar recording's result
    label: str
    hint: str = ""
    _: KW_ONLY
    multiple: bool = True  # accepts several files and directories, and extracts ZIPs


@dataclass
class UploadQuota:
    """The limit on the total decompressed size of one client's uploads."""

    limit_mb: int
    uploads: list[Upload] = field(default_factory=list)

    def check_size(self, name: str, size_bytes: int) -> None:
        """Raise InputError if the file `name` with `size_bytes` would exceed the limit."""
        used_bytes = sum(upload.size_bytes for upload in self.uploads)
        if used_bytes + size_bytes > self.limit_mb * BYTES_PER_MB:
            raise InputError(
                f"{name}: total upload size would exceed the limit of {self.limit_mb:,} MB. "
                "Clear other uploads, or restart the app with a higher upload limit or with a "
                "data directory for large cubes."
            )


class Upload:
    """The files of one `UploadField` for one client, or the simulated example used instead."""

    def __init__(self, upload_field: UploadField, directory: Path, quota: UploadQuota) -> None:
        self.field = upload_field
        self.directory = directory  # has one subdirectory per ZIP, directory or set of loose files
        self.quota = quota
        self.version = 0  # incremented on every change
        self._batch_id = ""
        self._reset_state()

    def _reset_state(self) -> None:
        self.size_bytes = 0
        self.errors: dict[str, str] = {}  # of the last batch, by file name
        self.loose_directories: list[Path] = []  # more than one only after name collisions
        self.example_paths: Sequence[Path] = ()
        self.example_command: str | None = None
        self.has_result = False

    @property
    def is_example(self) -> bool:
        return bool(self.example_paths)

    @property
    def _staging_directory(self) -> Path:
        return self.directory.with_name(f".{self.field.name}{self._batch_id}")

    def list_top_level_paths(self) -> list[Path]:
        """Return the example's paths, or else the subdirectories of `directory`."""
        return list(self.example_paths) or _list_children(self.directory)

    def list_input_paths(self) -> list[Path]:
        """Return the paths that a command would take: each loose file, then each directory."""
        loose_files = [
            file for directory in self.loose_directories for file in _list_children(directory)
        ]
        other_paths = [
            _skip_wrapper_directories(path)
            for path in self.list_top_level_paths()
            if path not in self.loose_directories
        ]
        return loose_files + other_paths

    def require_input_paths(self) -> list[Path]:
        """Return `list_input_paths()`, or raise UsageError if there are none."""
        paths = self.list_input_paths()
        if not paths:
            raise UsageError(f"“{self.field.label}” is empty. Upload a file first.")
        return paths

    def clear(self) -> None:
        shutil.rmtree(self.directory, ignore_errors=True)
        shutil.rmtree(self._staging_directory, ignore_errors=True)
        self._reset_state()
        self.version += 1

    def set_example(self, paths: Sequence[Path], command: str) -> None:
        """Replace the uploaded files with simulated `paths`, which `command` generates."""
        self.clear()
        self.example_paths = paths
        self.example_command = command

    def begin_batch(self) -> None:
        """Start a batch.

        Batches accumulate until they have produced a result, so that an ENVI header and its data
        file can be uploaded separately.
        """
        if self.has_result or self.is_example or not self.field.multiple:
            self.clear()
        self.errors = {}
        self.version += 1

    def add_file(self, source: Path, name: str) -> None:
        """Atomically move `source` into the current batch, under the relative path `name`."""
        with add_error_context(name), translate_write_errors(Path(name)):
            parts = archives.split_relative_path(name)
            is_in_directory = len(parts) > 1
            if is_in_directory and archives.is_hidden_entry(parts):
                return
            # Not `Path.suffix`, which is empty for a name such as `...zip`.
            is_archive = parts[-1].lower().endswith(".zip")
            if is_in_directory:
                self._stage_file(source, Path(STAGED_DIRECTORIES, *parts), depth=len(parts))
            elif is_archive and self.field.multiple:
                self._stage_archive(source, parts[0])
            else:
                self._stage_file(source, Path(STAGED_LOOSE_FILES, self.field.name, *parts), depth=1)

    def end_batch(self) -> None:
        """Merge the staged files as a unit, so that related files stay in one directory."""
        staging_directory = self._staging_directory
        self._batch_id = uuid4().hex
        self.directory.mkdir(parents=True, exist_ok=True)
        for staged_directory in _list_children(staging_directory / STAGED_LOOSE_FILES):
            merging.merge_loose_files(staged_directory, self.directory, self.loose_directories)
        for category in (STAGED_DIRECTORIES, STAGED_ARCHIVES):
            for staged_directory in _list_children(staging_directory / category):
                merging.merge_directory(staged_directory, self.directory)
        # Only duplicates remain, and they do not count against the quota.
        self.size_bytes -= merging.compute_directory_size(staging_directory)
        shutil.rmtree(staging_directory, ignore_errors=True)
        self.version += 1

    def _stage_file(self, source: Path, relative_path: Path, depth: int) -> None:
        size_bytes = source.stat().st_size
        if relative_path.name.lower().endswith(".json") or get_suffix(relative_path) == ".json":
            _sanitize_labelme_file(source, depth)
        self._move_to_staging(source, relative_path, size_bytes)

    def _stage_archive(self, archive_path: Path, name: str) -> None:
        # The stem becomes a directory name, and that of `...zip` is `..`.
        (stem,) = archives.split_relative_path(name.rpartition(".")[0])
        size_bytes = archives.read_uncompressed_size(archive_path)
        self.quota.check_size(name, size_bytes)
        directory = archive_path.parent / "extracted" / stem
        archives.extract_archive(archive_path, directory)
        for path in list_files(directory, [".json"], recursive=True):
            _sanitize_labelme_file(path, depth=len(path.relative_to(directory).parts))
        self._move_to_staging(directory, Path(STAGED_ARCHIVES, stem), size_bytes)

    def _move_to_staging(self, source: Path, relative_path: Path, size_bytes: int) -> None:
        if (self._staging_directory / relative_path).exists():
            self.end_batch()  # a name collision within the batch starts a new batch
        target = self._staging_directory / relative_path
        target.parent.mkdir(parents=True, exist_ok=True)
        source.replace(target)
        self.size_bytes += size_bytes


def _sanitize_labelme_file(path: Path, depth: int) -> None:
    """Reduce `imagePath` to a file name if it could refer to an image outside the upload.

    `depth` is the number of components in the file's path within the upload.
    """
    try:
        document = read_json(path)
    except InputError:
        return  # the dataset reader reports malformed JSON
    if not isinstance(document, dict) or "imagePath" not in document:
        return
    image_path = PureWindowsPath(str(document["imagePath"]))  # parses both kinds of separator
    if image_path.anchor or image_path.parts.count("..") >= depth:
        write_json(path, document | {"imagePath": image_path.name})


def _list_children(directory: Path) -> list[Path]:
    return sorted(directory.iterdir(), key=get_natural_sort_key) if directory.is_dir() else []


def _skip_wrapper_directories(path: Path) -> Path:
    """Descend while `path` contains a single directory and nothing else, as ZIPs often do."""
    while len(children := _list_children(path)) == 1 and children[0].is_dir():
        path = children[0]
    return path
