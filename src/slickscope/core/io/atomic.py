"""Write outputs atomically, and replace only files that match their manifest.

An output is built in a hidden staging directory, synced to disk and then renamed. A directory
contains its manifest. Single files, such as a report and its exports, have a hidden one.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from slickscope.core.errors import OutputError
from slickscope.core.io import staging
from slickscope.core.io.manifest import (
    RESULT_MANIFEST,
    SERIES_MANIFEST,
    build_document,
    compute_sha256,
    read_manifest,
    seal_document,
    walk_files,
)
from slickscope.core.io.text import write_json

# Files that file browsers, GIS programs and Ultralytics regenerate when they are missing.
CACHE_FILE_PATTERN = re.compile(
    r"Thumbs\.db|\.DS_Store|(labels|train|val|test)\.cache|.*\.(png|tif)\.aux\.xml"
)
# The same command writes either kind, depending on the length of its input.
DETECTION_MANIFESTS = (RESULT_MANIFEST, SERIES_MANIFEST)
PREVIOUS_DIGESTS_KEY = "previous_sha256"

type FileVerifier = Callable[[Path], bool]


@contextmanager
def translate_write_errors(path: Path) -> Iterator[None]:
    """Convert an `OSError` into an `OutputError` that names the output."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"{path} cannot be written: {error.strerror or error}.") from error


def check_output_directory(directory: Path, manifest_name: str, *, overwrite: bool) -> None:
    """Raise `OutputError` unless `directory` is absent, empty or replaceable.

    It is replaceable with `overwrite` if every file in it matches the manifest of that name.
    """
    with translate_write_errors(directory):
        _check_writable(directory)
        if not directory.exists():
            return
        if not directory.is_dir():
            raise OutputError(f"{directory} is a file, expected a directory.")
        entries = staging.list_output_entries(directory)
        if not entries:
            return
        names = DETECTION_MANIFESTS if manifest_name in DETECTION_MANIFESTS else (manifest_name,)
        manifest = next(filter(None, (read_manifest(directory / name) for name in names)), None)
        if manifest:
            manifest.check_has_digests()
            _check_unmodified(directory, manifest.path, manifest.verify_file)
        is_replaceable = manifest.is_replaceable if manifest else None
        for entry in entries:
            for path in walk_files(entry) if entry.is_dir(follow_symlinks=False) else [entry]:
                if not CACHE_FILE_PATTERN.fullmatch(path.name):
                    _check_unmodified(directory, path, is_replaceable)
        _check_overwrite(directory, overwrite=overwrite)


def check_output_files(
    paths: Sequence[Path], *, overwrite: bool, verify: FileVerifier | None = None
) -> None:
    """Raise `OutputError` unless each of `paths` is absent or replaceable. See `write_files`."""
    for path in paths:
        with translate_write_errors(path):
            _check_writable(path)
            if path.is_dir():
                raise OutputError(f"{path} is a directory, expected the name of a file.")
            if path.exists():
                _check_unmodified(path, path, verify or _load_sidecar_verifier(paths))
                _check_overwrite(path, overwrite=overwrite)


def _check_writable(path: Path) -> None:
    ancestor = next(filter(Path.exists, path.absolute().parents), None)
    if ancestor and not ancestor.is_dir():
        raise OutputError(f"{path} cannot be written, because {ancestor} is a file.")
    if path.exists() and not os.access(path, os.W_OK):
        raise OutputError(f"{path} is read-only. Choose another output.")


def _check_unmodified(output: Path, path: Path, verify: FileVerifier | None) -> None:
    if not (verify and path.is_file() and verify(path)):
        name = path.name if path == output else path.relative_to(output).as_posix()
        raise OutputError(
            f"Cannot overwrite {output}: {name} is not in the manifest or was modified. "
            "Move or delete it, or choose another output."
        )


def _check_overwrite(output: Path, *, overwrite: bool) -> None:
    if not overwrite:
        raise OutputError(f"{output} exists. Choose another output, or use `overwrite=True`.")


@dataclass(frozen=True)
class StagingArea:
    """A hidden directory in which one output is built, next to its final path."""

    output: Path
    root: Path

    @property
    def content_path(self) -> Path:
        """The file or directory that becomes the output."""
        return self.root / "content"

    @property
    def marker_path(self) -> Path:
        """Its absence shows that another process removed the area while it was in use."""
        return self.root / "marker"

    def create(self) -> None:
        self.root.mkdir(exist_ok=True)
        self.marker_path.touch()

    def check_present(self) -> None:
        if not self.marker_path.exists():
            raise OutputError(f"Another process wrote {self.output} at the same time.")

    def commit_directory(self, manifest_name: str, *, overwrite: bool) -> None:
        staging.sync_tree(self.content_path)
        self.check_present()
        # The output may have been edited while its replacement was being built.
        check_output_directory(self.output, manifest_name, overwrite=overwrite)
        staging.replace_directory(self.content_path, self.output, manifest_name)
        staging.sync_path(self.root.parent)


@contextmanager
def _open_staging_area(output: Path) -> Iterator[StagingArea]:
    area = StagingArea(output, staging.get_staging_path(output, uuid4().hex[:12]))
    with translate_write_errors(output), staging.create_parent_directories(output):
        try:
            area.create()
            yield area
        except OutputError as error:  # of a nested output, which the user knows by its final path
            raise OutputError(str(error).replace(str(area.content_path), str(output))) from error
        finally:
            staging.remove_path(area.root)


@contextmanager
def write_directory(
    directory: Path, manifest_name: str, *, overwrite: bool, remove_stale: bool = True
) -> Iterator[Path]:
    """Yield an empty staging directory that becomes `directory` if the block succeeds.

    The block must end with `write_manifest` of `manifest_name`. `remove_stale` lists the parent
    directory for the leftovers of killed runs, so a batch does that once instead.
    """
    check_output_directory(directory, manifest_name, overwrite=overwrite)
    with _open_staging_area(directory) as area:
        area.content_path.mkdir()
        yield area.content_path
        area.commit_directory(manifest_name, overwrite=overwrite)
    if remove_stale:
        staging.remove_stale_staging([directory])


@contextmanager
def write_files(
    paths: Sequence[Path], *, overwrite: bool, verify: FileVerifier | None = None
) -> Iterator[list[Path]]:
    """Yield a staging path for each of `paths`, and rename them all if the block succeeds.

    Their manifest is a hidden file named after the first path. A format that embeds its manifest
    passes `verify`, which checks an existing file against it.
    """
    check_output_files(paths, overwrite=overwrite, verify=verify)
    with ExitStack() as stack:
        areas = [stack.enter_context(_open_staging_area(path)) for path in paths]
        yield [area.content_path for area in areas]
        for area in areas:
            area.check_present()
            staging.sync_path(area.content_path)
        check_output_files(paths, overwrite=overwrite, verify=verify)
        with ExitStack() if verify else _update_sidecar(areas):
            for area in areas:
                staging.replace_file(area.content_path, area.output)
        staging.sync_path(areas[0].root.parent)
    staging.remove_stale_staging(paths)


def _get_sidecar_path(first_path: Path) -> Path:
    return first_path.with_name(f".{first_path.name}.manifest")


def _load_sidecar_verifier(paths: Sequence[Path]) -> FileVerifier | None:
    manifest = read_manifest(_get_sidecar_path(paths[0]))
    if not (manifest and manifest.is_intact):
        return None
    previous_digests = manifest.content.get(PREVIOUS_DIGESTS_KEY, {})

    def verify_file(path: Path) -> bool:
        known_digests = manifest.digests.get(path.name), previous_digests.get(path.name)
        return compute_sha256(path) in known_digests

    return verify_file


@contextmanager
def _update_sidecar(areas: Sequence[StagingArea]) -> Iterator[None]:
    """List both versions of each file while they are renamed, so that a kill orphans neither."""
    digests = {area.output.name: compute_sha256(area.content_path) for area in areas}
    previous_digests = {
        area.output.name: compute_sha256(area.output) for area in areas if area.output.exists()
    }

    def write_sidecar(content: dict[str, object]) -> None:
        staged_path = areas[0].root / "manifest"
        write_json(staged_path, seal_document(build_document(None, content, {}), digests))
        staging.sync_path(staged_path)
        staged_path.replace(_get_sidecar_path(areas[0].output))

    write_sidecar({PREVIOUS_DIGESTS_KEY: previous_digests} if previous_digests else {})
    yield
    if previous_digests:
        write_sidecar({})
