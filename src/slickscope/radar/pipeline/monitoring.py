"""Continuous detection in a directory while the radar writes to it."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from slickscope.core.detection import Detection
from slickscope.core.errors import OutputError
from slickscope.core.execution.progress import WarningCallback
from slickscope.core.io.paths import get_stem
from slickscope.core.io.text import to_json
from slickscope.core.tracking import Track, Tracker
from slickscope.radar.io.directory_watcher import DirectoryWatcher
from slickscope.radar.io.watch_output import prepare_watch_output, write_verdict
from slickscope.radar.models.detector import RadarDetector
from slickscope.radar.pipeline.stages import detect_marine_radar
from slickscope.radar.settings import WatchSettings
from slickscope.radar.structures.frames import Frame, Scan
from slickscope.radar.structures.recording import Recording, is_time_gap

FLUSH_TIMEOUT_S = 3.0  # after this long without a new scan, the pending scans get a verdict
MAX_TRACK_POINT_COUNT = 200
TRACK_KEYS = ("track", "drift_m_s", "drift_towards_deg")


@dataclass(frozen=True, eq=False)
class WatchUpdate:
    """One verdict of `watch`.

    Attributes
    ----------
    detection
        The result for the newest window.
    tracks
        The track of each slick. Empty without a georeference.
    """

    detection: Detection
    tracks: list[Track]

    def to_json_line(self) -> str:
        """Return the line of `verdicts.jsonl`, without its line ending."""
        summary = self.detection.get_summary()
        for slick, track in zip(summary["slicks"], self.tracks, strict=False):
            properties = track.get_properties()
            slick.update({key: properties[key] for key in TRACK_KEYS})
        newest_file = self.detection.inputs[-1]
        input_keys = {"input": newest_file.name, "input_file": newest_file.serialize()}
        return to_json({**summary, **self.detection.acquisition, **input_keys})


class _SlidingWindow:
    """The newest frames that can be averaged, and the number of them that have no verdict yet."""

    def __init__(self, max_frame_count: int, warn: WarningCallback) -> None:
        self._max_frame_count = max_frame_count
        self._warn = warn
        self._frames: list[Frame] = []
        self.pending_count = 0

    def add_frame(self, frame: Frame) -> Iterator[Recording]:
        """Add `frame`, and yield each window that requires a verdict before it loses a frame."""
        duplicate_index = self._find_duplicate_index(frame)
        if duplicate_index is not None:
            self._frames[duplicate_index] = frame
            return
        if self._frames and self._starts_new_average(frame):
            if self.pending_count:
                yield self.flush_pending()
            self._frames = []
        self._frames.append(frame)
        if all(frame.fix.time for frame in self._frames):  # files can complete out of order
            self._frames.sort(key=lambda frame: frame.fix.time or 0)
        self._frames = self._frames[-self._max_frame_count :]
        self.pending_count += 1
        if self.pending_count == self._max_frame_count:
            yield self.flush_pending()

    def flush_pending(self) -> Recording:
        """Return the current window, and reset `pending_count`."""
        self.pending_count = 0
        return Recording.from_frames(self._frames)

    def _find_duplicate_index(self, frame: Frame) -> int | None:
        """Return the index of the same scan from a file since compressed, moved or rewritten."""
        if not (isinstance(frame, Scan) and frame.has_header and frame.fix.time):
            return None
        keys = [_get_scan_key(other) for other in self._frames]
        key = _get_scan_key(frame)
        return keys.index(key) if key in keys else None

    def _starts_new_average(self, frame: Frame) -> bool:
        previous_frame = self._frames[-1]
        if frame.layout != previous_frame.layout:
            self._warn(f"{frame.source}: the range setting changed, so a new average starts.")
            return True
        return is_time_gap(previous_frame.fix.time, frame.fix.time)


def monitor_directory(
    input_directory: Path,
    output_directory: Path | None,
    detector: RadarDetector,
    settings: WatchSettings,
    warn: WarningCallback,
) -> Iterator[WatchUpdate]:
    """Yield the verdict on each window, after writing it to `output_directory` if specified."""
    if output_directory:
        prepare_watch_output(output_directory, warn)
    watcher = DirectoryWatcher(input_directory, settings, warn)
    tracker = Tracker(MAX_TRACK_POINT_COUNT)
    for window in _generate_windows(watcher, settings, warn):
        detection = detect_marine_radar(window, detector, settings)
        update = WatchUpdate(detection, tracker.update(detection))
        if output_directory:
            try:
                write_verdict(output_directory, detection, update.to_json_line())
            except OutputError as error:  # a full disk must not stop the verdicts
                warn(str(error))
        yield update


def _generate_windows(
    watcher: DirectoryWatcher, settings: WatchSettings, warn: WarningCallback
) -> Iterator[Recording]:
    """Yield a window after `settings.every` new frames or a timeout, until `settings.idle_s`."""
    window = _SlidingWindow(settings.window, warn)
    last_arrival_s = time.monotonic()
    while True:
        for frame in watcher.poll_frames():
            last_arrival_s = time.monotonic()
            yield from window.add_frame(frame)
        idle_s = time.monotonic() - last_arrival_s
        is_stopping = settings.idle_s is not None and idle_s > settings.idle_s
        min_pending_count = 1 if is_stopping or idle_s > FLUSH_TIMEOUT_S else settings.every
        if window.pending_count >= min_pending_count:
            yield window.flush_pending()
        elif is_stopping:
            watcher.report_pending_failures()
            return


def _get_scan_key(frame: Frame) -> tuple[str, datetime | None, str]:
    return get_stem(Path(str(frame.source))), frame.fix.time, frame.layout
