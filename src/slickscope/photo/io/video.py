"""Random access to the frames of a video file, which may be corrupt or truncated."""

import math
import re
from bisect import bisect_left
from pathlib import Path
from threading import Lock

import cv2
import numpy as np

from slickscope.core.arrays import UInt8Array
from slickscope.core.errors import InputError
from slickscope.core.io.input_files import FileSnapshot, InputFile
from slickscope.core.io.paths import PathLike
from slickscope.core.limits import IMAGE_PIXELS, VIDEO_FRAMES
from slickscope.photo.structures.photo import Photo, swap_red_blue

VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mts")
# The signatures of MP4, AVI, Matroska and MPEG transport streams. FFmpeg detects the format from
# the content, even after an ID3 tag, and would follow a playlist to other files.
CONTAINER_SIGNATURE = re.compile(
    rb"(?s)(?!ID3)(....(ftyp|moov|mdat|wide|free|skip)|RIFF|\x1aE\xdf\xa3|G.{187}G|....G.{191}G)"
)
SIGNATURE_BYTES = 200
MAX_SEQUENTIAL_FRAMES = 120  # up to this distance, decoding forward is faster than seeking
MAX_DECODE_FAILURES = 120  # while advancing to one frame
FRAME_COUNT_MARGIN = 3  # the container's frame count is an estimate, so the last frames are skipped


class Video:
    """An open video file.

    Parameters
    ----------
    path
        An MP4, QuickTime, AVI, Matroska, WebM or transport stream file.
    """

    def __init__(self, path: PathLike) -> None:
        """Open the file and validate its header."""
        self.path = Path(path)
        with self.path.open("rb") as file:
            if not CONTAINER_SIGNATURE.match(file.read(SIGNATURE_BYTES)):
                raise InputError("not a video: unknown container format. Save the footage as MP4.")
        self._snapshot = FileSnapshot.from_paths([self.path])
        self._input_file = InputFile.from_path(self.path)
        self._capture = cv2.VideoCapture(str(self.path.absolute()), cv2.CAP_FFMPEG)
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        self.frame_count = int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT))
        self.frame_rate_hz = float(self._capture.get(cv2.CAP_PROP_FPS))
        self._shape = (
            int(self._capture.get(cv2.CAP_PROP_FRAME_HEIGHT)),
            int(self._capture.get(cv2.CAP_PROP_FRAME_WIDTH)),
        )
        if min(self.frame_count, *self._shape) < 1 or not 0 < self.frame_rate_hz < math.inf:
            raise InputError("not a video, or a truncated one. Copy it again, or save it as MP4.")
        IMAGE_PIXELS.check(math.prod(self._shape))
        VIDEO_FRAMES.check(self.frame_count)

        self._lock = Lock()
        self._corrupt_indices: set[int] = set()
        self._decoded_index = -1.0  # infinite once the end of the stream is reached
        self._is_decoded_frame_valid = True

    def sample_frame_indices(self, interval_s: float) -> list[int]:
        """Return one frame index per `interval_s`. A truncated end contributes only its first."""
        step = max(interval_s * self.frame_rate_hz, 1)
        windows = range(max(math.ceil((self.frame_count - FRAME_COUNT_MARGIN) / step), 1))

        def is_corrupt(window: int) -> bool:
            return self._decode_frame(round(window * step)) is None

        if is_corrupt(windows[-1]):
            valid_window_count = bisect_left(windows, x=True, key=is_corrupt)
            if not valid_window_count:
                raise InputError(
                    f"{self.path}: no frame can be decoded. Copy the file again, or save it as MP4 "
                    "with H.264."
                )
            windows = windows[: valid_window_count + 1]
        return [round(window * step) for window in windows]

    def read_frame(self, index: int) -> Photo:
        """Decode one frame. A corrupt frame is all nodata, and every later frame has a warning."""
        pixels = self._decode_frame(index)
        self._snapshot.check_unchanged()
        alpha = None
        if pixels is None:
            self._corrupt_indices.add(index)
            pixels = np.zeros((*self._shape, 3), np.uint8)
            alpha = np.zeros(self._shape, np.uint8)
        warnings: tuple[str, ...] = ()
        first_corrupt_index = min(self._corrupt_indices, default=math.inf)
        if first_corrupt_index <= index:
            offset_s = first_corrupt_index / self.frame_rate_hz
            duration_s = self.frame_count / self.frame_rate_hz
            warnings = (
                f"the video is corrupt at {offset_s:.1f} s of {duration_s:.1f} s. The corrupt "
                "frames were not assessed. Copy the file again.",
            )
        return Photo(swap_red_blue(pixels), alpha, input_file=self._input_file, warnings=warnings)

    def _decode_frame(self, index: int) -> UInt8Array | None:
        """Return the frame in BGR order, or None if it is corrupt."""
        with self._lock:
            if not 0 < index - self._decoded_index <= MAX_SEQUENTIAL_FRAMES:
                self._capture.set(cv2.CAP_PROP_POS_FRAMES, index)
                self._decoded_index = -1
                self._is_decoded_frame_valid = True
            failure_count = 0
            while self._decoded_index < index:
                if not self._grab_frame():
                    failure_count += 1
                if failure_count > MAX_DECODE_FAILURES:
                    self._decoded_index = math.inf
            was_skipped = failure_count > 0 and self._decoded_index > index
            if was_skipped or not self._is_decoded_frame_valid:
                return None
            succeeded, pixels = self._capture.retrieve()
        return np.asarray(pixels, np.uint8) if succeeded else None

    def _grab_frame(self) -> bool:
        """Advance by one frame. After a failure, frames are invalid until the next key frame."""
        if not self._capture.grab():
            self._is_decoded_frame_valid = False
            return False
        # The decoder's frame counter omits corrupt frames, but their timestamps leave a gap.
        counted_index = self._capture.get(cv2.CAP_PROP_POS_FRAMES) - 1
        timed_index = round(self._capture.get(cv2.CAP_PROP_POS_MSEC) * self.frame_rate_hz / 1000)
        self._decoded_index = max(counted_index, timed_index)
        if self._capture.get(cv2.CAP_PROP_FRAME_TYPE) == ord("I"):
            self._is_decoded_frame_valid = True
        return True
