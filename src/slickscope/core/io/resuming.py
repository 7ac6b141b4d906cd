"""Resume an interrupted run: keep the outputs and checkpoints that verify against a manifest."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

from slickscope import __version__
from slickscope.core.errors import ClusterError, OutputError
from slickscope.core.io import staging
from slickscope.core.io.atomic import StagingArea, check_output_directory, translate_write_errors
from slickscope.core.io.manifest import (
    Manifest,
    build_document,
    compute_file_digests,
    read_manifest,
    seal_document,
)
from slickscope.core.io.text import compute_json_digest, to_json, write_json

RUN_MANIFEST = "run.json"
# A result records the value that its model chose if these were not specified.
MODEL_DEFAULT_SETTINGS = ("method", "threshold")


class ResumeConflictError(OutputError):
    """An output was produced with other settings, so the batch must stop."""


@dataclass(frozen=True)
class Run:
    """Everything that determines an output."""

    settings: Mapping[str, Any]
    inputs_digest: str
    # Of what else all outputs of the run depend on, such as the model.
    dependencies_digest: str = ""

    @property
    def fingerprint(self) -> dict[str, str]:
        """The value of a manifest's `run` key."""
        settings_digest = compute_json_digest(self.settings, self.dependencies_digest, __version__)
        return {"settings": settings_digest, "inputs": self.inputs_digest}

    def can_keep(self, manifest: Manifest, *, overwrite: bool) -> bool:
        """Return whether an existing output is this run's and verifies against its manifest.

        If it is not, it must be produced again, so this raises `OutputError` without `overwrite`.
        """
        manifest.check_has_digests()
        invalid_name = manifest.find_invalid_file()
        if manifest.content.get("run") == self.fingerprint and not invalid_name:
            return True
        if overwrite:
            return False
        output = manifest.path.parent
        self.check_same_run(manifest, output)
        raise OutputError(
            f"Cannot resume {output}: {invalid_name} is missing or was modified. "
            "Move or delete it, and use `overwrite=True` to write the output again."
        )

    def check_same_run(self, manifest: Manifest, output: Path) -> None:
        stored_fingerprint = manifest.content.get("run")
        if not isinstance(stored_fingerprint, dict):  # written from Python, outside a batch
            stored_fingerprint = {}
        if stored_fingerprint.get("settings") != self.fingerprint["settings"]:
            raise ResumeConflictError(
                f"Cannot resume {output}: it was produced with {self._describe_change(manifest)}. "
                "Use the same arguments, or choose another output."
            )
        if stored_fingerprint.get("inputs") != self.inputs_digest:
            raise OutputError(
                f"Cannot resume {output}: its inputs have changed. `overwrite=True` replaces it."
            )

    def _describe_change(self, manifest: Manifest) -> str:
        settings = json.loads(to_json(self.settings))
        for name, stored_value in manifest.content["settings"].items():
            value = settings.get(name)
            if value == stored_value or (value is None and name in MODEL_DEFAULT_SETTINGS):
                continue
            return f"no `{name}`" if stored_value is None else f"`{name}={stored_value!r}`"
        return "another model, version, setting or file"


@dataclass(frozen=True)
class ResumableArea(StagingArea):
    """A staging area that outlasts an interruption, with checkpoints of the finished work."""

    def save_checkpoint(self, name: str, value: object, file_names: Iterable[str] = ()) -> None:
        """Record `value` and the digests of `file_names`, which are relative to `content_path`."""
        digests = compute_file_digests(
            self.root, (f"{self.content_path.name}/{file_name}" for file_name in file_names)
        )
        self.save_document(f"{name}.json", build_document(None, {"value": value}, {}), digests)

    def load_checkpoint(self, name: str) -> list[Any] | None:
        """Return the saved value, or None if the checkpoint or one of its files is invalid."""
        manifest = read_manifest(self.root / f"{name}.json")
        return manifest.content["value"] if manifest and not manifest.find_invalid_file() else None

    def save_document(
        self, name: str, document: Mapping[str, Any], digests: Mapping[str, str]
    ) -> None:
        """Write atomically, since two workers of a cluster can finish the same task."""
        temporary_path = self.root / uuid4().hex
        write_json(temporary_path, seal_document(document, digests), indent=None)
        temporary_path.replace(self.root / name)


@contextmanager
def write_resumable_directory(
    directory: Path, manifest_name: str, run: Run, *, overwrite: bool, resume: bool
) -> Iterator[ResumableArea]:
    """As `write_directory`, but an interrupted run leaves its staging area for the next.

    The area is named after `run`, so runs with other settings or inputs never share one. With
    `resume`, finding only such another run's area is an error.
    """
    from filelock import FileLock, Timeout

    check_output_directory(directory, manifest_name, overwrite=overwrite)
    identifier = compute_json_digest(run.fingerprint)[:12]
    area = ResumableArea(directory, staging.get_staging_path(directory, identifier))
    is_new = not area.root.exists()
    if is_new and resume:
        for other_root in staging.find_staging_paths(directory):
            if manifest := read_manifest(other_root / RUN_MANIFEST):
                run.check_same_run(manifest, directory)
    with translate_write_errors(directory), staging.create_parent_directories(directory):
        area.create()
        lock = FileLock(area.root / "lock", blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise OutputError(f"Another process is writing {directory}. Wait for it.") from None
        try:
            document = build_document(None, {"run": run.fingerprint}, run.settings)
            area.save_document(RUN_MANIFEST, document, {})
            area.content_path.mkdir(exist_ok=True)
            yield area
            area.commit_directory(manifest_name, overwrite=overwrite)
        except Exception as error:
            # A full disk or a lost cluster can be fixed and the run resumed. Other errors recur.
            if is_new and not isinstance(error, OSError | ClusterError):
                staging.remove_path(area.root)
            raise
        finally:
            lock.release()
    staging.remove_stale_staging([directory])
