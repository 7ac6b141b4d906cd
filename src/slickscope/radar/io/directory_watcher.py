"""Polling of the directory that a radar writes to, for files that are new and complete."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from slickscope.core.errors import InputError
from slickscope.core.execution.progress import WarningCallback
from slickscope.radar.io.discovery import list_radar_files
from slickscope.radar.io.readers import list_frames
from slickscope.radar.settings import WatchSettings
from slickscope.radar.structures.frames import Frame
from slickscope.radar.structures.recording import MAX_TIME_GAP_S

POLL_INTERVAL_S = 0.2
CORRUPT_FILE_TIMEOUT_S = 5.0  # a file that stays unreadable and unchanged for this long is corrupt


class FileVersion(NamedTuple):
    """Distinguishes the images of a radar that writes all of them under the same name."""

    size: int
    modified_time_s: float


class ReadFailure(NamedTuple):
    """The first failed attempt to read one version of a file."""

    version: FileVersion
    monotonic_time_s: float
    message: str


class DirectoryWatcher:
    """Yields the frames of each new or rewritten file once it is complete."""

    def __init__(self, directory: Path, settings: WatchSettings, warn: WarningCallback) -> None:
        self._directory = directory
        self._settings = settings
        self._warn = warn
        paths = list_radar_files(directory)
        # Only the newest window of the existing files is processed.
        self._processed_versions = _read_versions(paths[: -settings.window])
        self._processed_count = len(self._processed_versions)  # determines an image's time
        self._failures: dict[Path, ReadFailure] = {}
        self._latest_frame_time: datetime | None = None  # as of the previous poll
        self._has_warned_about_archived_scan = False
        if not paths:
            warn(f"{directory}: no scans yet. Waiting for the first.")

    def poll_frames(self) -> Iterator[Frame]:
        """Yield the frames that are new since the previous call, after `POLL_INTERVAL_S`."""
        changed_versions = self._find_changed_files()
        # A copy can allocate its full size first, and is then readable while it is incomplete.
        time.sleep(POLL_INTERVAL_S)
        latest_frame_time = self._latest_frame_time
        for path, version in _read_versions(changed_versions).items():
            if version != changed_versions[path]:
                continue
            for frame in self._read_frames(path, version):
                latest_frame_time = frame.fix.time
                yield frame
        self._latest_frame_time = latest_frame_time

    def report_pending_failures(self) -> None:
        """Warn of the unreadable files whose timeout has not yet expired."""
        for path in _read_versions(self._failures):
            self._warn(self._failures[path].message)

    def _find_changed_files(self) -> dict[Path, FileVersion]:
        versions = _read_versions(list_radar_files(self._directory))
        # An empty listing can be a disconnected network drive, whose files will reappear.
        if versions:
            for removed_path in self._processed_versions.keys() - versions.keys():
                del self._processed_versions[removed_path]
        return {
            path: version
            for path, version in versions.items()
            if version != self._processed_versions.get(path)
        }

    def _read_frames(self, path: Path, version: FileVersion) -> list[Frame]:
        """Return the frames of a file, or none if it is unreadable or archived."""
        try:
            lazy_frames = list_frames(path, self._settings, self._processed_count)
            is_archived = self._is_archived(lazy_frames[-1].time, version)
            frames = [] if is_archived else [frame.load() for frame in lazy_frames]
        except InputError as error:
            self._record_failure(path, version, str(error))
            return []
        self._mark_processed(path, version)
        if is_archived and not self._has_warned_about_archived_scan:
            self._has_warned_about_archived_scan = True
            self._warn(
                f"{path}: skipped, because it is older than the processed scans. Use detect."
            )
        return frames

    def _is_archived(self, frame_time: datetime | None, version: FileVersion) -> bool:
        """Return whether a file is an old scan that was compressed or moved.

        Such a file keeps its modification time. A new scan after a clock reset has a recent one.
        """
        if frame_time is None or self._latest_frame_time is None:
            return False
        file_age_s = time.time() - version.modified_time_s
        return frame_time < self._latest_frame_time and file_age_s > MAX_TIME_GAP_S

    def _record_failure(self, path: Path, version: FileVersion, message: str) -> None:
        failure = self._failures.get(path)
        if failure is None or failure.version != version:
            self._failures[path] = ReadFailure(version, time.monotonic(), message)
        elif time.monotonic() - failure.monotonic_time_s > CORRUPT_FILE_TIMEOUT_S:
            self._warn(message)
            self._mark_processed(path, version)

    def _mark_processed(self, path: Path, version: FileVersion) -> None:
        self._failures.pop(path, None)
        self._processed_versions[path] = version
        self._processed_count += 1


def _read_versions(paths: Iterable[Path]) -> dict[Path, FileVersion]:
    """Return the version of each path that still exists."""
    versions = {}
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            versions[path] = FileVersion(status.st_size, status.st_mtime)
    return versions
