"""Server-side state of each open page. A client has no access to another client's files."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Condition, Event
from typing import cast
from urllib.parse import quote
from uuid import uuid4

from slickscope.app.naming import RESULTS_DIRECTORY_NAME, OutputRoot, iterate_numbered_names
from slickscope.app.settings import AppSettings
from slickscope.app.uploads import Upload, UploadField, UploadQuota


@dataclass(frozen=True)
class StoredResult:
    """A result directory that the Report tab can include."""

    directory: Path
    input_key: object  # equal for results of the same inputs
    is_simulated: bool


class ClientState:
    """The uploads, outputs and cached values of one open page."""

    def __init__(
        self,
        page_id: str,
        directory: Path,
        *,
        upload_fields: Sequence[UploadField],
        upload_limit_mb: int,
        server_directories: Sequence[Path],
    ) -> None:
        self.page_id = page_id
        self.directory = directory
        self.output_directory = directory / "out"  # the only directory that is served
        self.examples_directory = directory / "examples"
        self._upload_directory = directory / "in"
        self._server_directories = server_directories

        quota = UploadQuota(upload_limit_mb)
        self.uploads = {
            field.name: Upload(field, self._upload_directory / field.name, quota)
            for field in upload_fields
        }
        quota.uploads.extend(self.uploads.values())

        self.results: dict[str, StoredResult] = {}  # by path relative to `output_directory`
        self.tab_state: dict[str, object] = {}  # values that persist between a tab's events
        self._cache: dict[str, tuple[object, object]] = {}  # name: (key, value)
        self.cancel_requested = Event()
        self.is_closed = False
        self.active_job_count = 0

    def get_cached[T](self, name: str, key: object, compute: Callable[[], T]) -> T:
        """Return the value cached under `name`, recomputing it if `key` has changed."""
        entry = self._cache.get(name)
        if entry is None or entry[0] != key:
            entry = (key, compute())
            self._cache[name] = entry
        return cast("T", entry[1])

    def replace_output_subdirectory(self, name: str) -> Path:
        """Delete the previous output subdirectory for `name`, and create one with a new URL."""
        parent = self.output_directory / name
        shutil.rmtree(parent, ignore_errors=True)
        directory = parent / uuid4().hex[:8]
        directory.mkdir(parents=True)
        return directory

    def get_run_directory(self, name: str, input_key: object) -> Path:
        """Return the directory for the results of the inputs that `input_key` identifies.

        It is `new-results/NAME`, with a number appended if other inputs' results are there.
        """
        keys_by_directory = {
            result.directory.parent: result.input_key for result in self.results.values()
        }
        candidates = (
            self.output_directory / RESULTS_DIRECTORY_NAME / numbered_name
            for numbered_name in iterate_numbered_names(name)
        )
        return next(
            directory
            for directory in candidates
            if keys_by_directory.get(directory, input_key) == input_key
        )

    def resolve_output_file(self, relative_path: str) -> Path | None:
        """Return the file at `relative_path`, or None if it is not in `output_directory`."""
        try:
            path = (self.output_directory / relative_path).resolve()
            is_output = path.is_relative_to(self.output_directory) and path.is_file()
        except OSError, ValueError:
            return None
        return path if is_output else None

    def get_download_url(self, path: Path) -> str:
        """Return the relative URL of an output file. It changes when the file is modified."""
        relative_path = quote(path.relative_to(self.output_directory).as_posix())
        return f"files/{self.page_id}/{relative_path}?v={path.stat().st_mtime_ns}"

    def redact_paths(self, text: str) -> str:
        """Remove server directories from `text`, so that files have their uploaded names."""
        directories = [
            *self.examples_directory.glob("*"),
            self._upload_directory,
            self.output_directory,
            *self._server_directories,
        ]
        for upload in self.uploads.values():
            directories += [*upload.loose_directories[:1], upload.directory]
        for directory in sorted(directories, key=lambda path: len(path.parts), reverse=True):
            if directory.name:  # the file system root would match every separator
                prefix = f"{directory}{os.sep}"
                escaped_prefix = prefix.replace("\\", "\\\\")  # as in the repr of a Windows path
                text = text.replace(prefix, "").replace(escaped_prefix, "")
        return text


class ClientRegistry:
    """All open pages, and the directories that they share."""

    def __init__(self, temporary_directory: Path, settings: AppSettings) -> None:
        self.output_root = OutputRoot(Path(settings.root).resolve())
        self.data_directory = Path(settings.data).resolve() if settings.data else None
        self.upload_fields: list[UploadField] = []  # registered while the page is built
        self._temporary_directory = temporary_directory.resolve()
        self._upload_limit_mb = settings.upload_mb
        self._clients: dict[tuple[str | None, str], ClientState] = {}  # by browser ID and page ID
        self._condition = Condition()  # guards `_clients` and their job counts

    def open_client(self, browser_id: str, page_id: str) -> ClientState:
        """Return the state of a page, creating it on the first call."""
        server_directories = [self.output_root.path.parent, self._temporary_directory]
        if self.data_directory:
            server_directories.append(self.data_directory)
        client = ClientState(
            page_id,
            self._temporary_directory / uuid4().hex,
            upload_fields=self.upload_fields,
            upload_limit_mb=self._upload_limit_mb,
            server_directories=server_directories,
        )
        with self._condition:
            return self._clients.setdefault((browser_id, page_id), client)

    def find_client(self, browser_id: str | None, page_id: str) -> ClientState | None:
        """Return the state of a page, or None if it is unknown or closed."""
        client = self._clients.get((browser_id, page_id))
        return None if client is None or client.is_closed else client

    @contextmanager
    def track_job(self, client: ClientState) -> Iterator[None]:
        """Defer the deletion of the client's files until the block exits."""
        with self._condition:
            client.output_directory.mkdir(parents=True, exist_ok=True)
            client.active_job_count += 1
        try:
            yield
        finally:
            with self._condition:
                client.active_job_count -= 1
                self._remove_closed_clients()

    def close_client(self, client: ClientState) -> None:
        with self._condition:
            client.is_closed = True
            self._remove_closed_clients()

    def close_all_clients(self) -> None:
        with self._condition:
            for client in self._clients.values():
                client.is_closed = True
            self._remove_closed_clients()

    def wait_until_empty(self) -> None:
        """Block until every client is closed and its jobs have finished."""
        with self._condition:
            self._condition.wait_for(lambda: not self._clients)

    def _remove_closed_clients(self) -> None:
        """Delete the files of closed clients without active jobs. Requires `_condition`."""
        for key, client in list(self._clients.items()):
            if client.is_closed and client.active_job_count == 0:
                del self._clients[key]
                shutil.rmtree(client.directory, ignore_errors=True)
        self._condition.notify_all()
