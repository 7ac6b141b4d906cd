"""A time series of frames that are loaded on demand."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import Self

from slickscope.core.errors import InputError
from slickscope.radar.structures.frames import Frame, SarImage

# Slicks drift, so scans that are further apart in time are never averaged.
MAX_TIME_GAP_S = 30.0


@dataclass(frozen=True)
class LazyFrame:
    """The source and time of a frame, and a function that loads it."""

    source: str
    time: datetime | None
    load: Callable[[], Frame]

    @classmethod
    def from_frame(cls, frame: Frame, default_source: str) -> Self:
        """Wrap a frame that is in memory."""
        return cls(frame.source or default_source, frame.fix.time, lambda: frame)


@dataclass(frozen=True)
class Recording:
    """Frames of one radar in chronological order.

    Attributes
    ----------
    frames
        The frames, which are loaded during iteration.
    reference_frame
        The frame whose layout all others must have. Defaults to the first. In a window, it is
        the first frame of the complete recording.
    """

    frames: tuple[LazyFrame, ...]
    reference_frame: LazyFrame | None = None

    def __post_init__(self) -> None:
        """Reject an empty recording."""
        if not self.frames:
            raise InputError("a recording requires at least one scan, got none.")

    @classmethod
    def from_frames(cls, frames: Iterable[Frame]) -> Self:
        """Create a recording from frames that are in memory."""
        return cls(
            tuple(
                LazyFrame.from_frame(frame, f"scan {number}")
                for number, frame in enumerate(frames, 1)
            )
        )

    def __len__(self) -> int:
        """Return the number of frames."""
        return len(self.frames)

    def __iter__(self) -> Iterator[Frame]:
        """Load the frames one at a time. Raise InputError at one with a different layout."""
        reference = self.reference_frame or self.frames[0]
        expected_layout = self.reference_frame.load().layout if self.reference_frame else None
        for lazy_frame in self.frames:
            frame = lazy_frame.load()
            expected_layout = expected_layout or frame.layout
            if frame.layout != expected_layout:
                raise InputError(
                    f"{lazy_frame.source}: its range setting ({frame.layout}) differs from that "
                    f"of {reference.source} ({expected_layout}). Use one directory per setting."
                )
            yield frame

    def split_windows(self, max_frame_count: int) -> list[Recording]:
        """Split at time gaps, then into near-equal windows of at most `max_frame_count` frames."""
        gap_indices = [
            index
            for index, (previous, current) in enumerate(pairwise(self.frames), 1)
            if is_time_gap(previous.time, current.time)
        ]
        boundaries = [0]
        for start, stop in pairwise([0, *gap_indices, len(self)]):
            frame_count = stop - start
            window_count = math.ceil(frame_count / max_frame_count)
            for number in range(1, window_count + 1):
                boundaries.append(start + frame_count * number // window_count)
        return [
            Recording(self.frames[start:stop], reference_frame=self.frames[0])
            for start, stop in pairwise(boundaries)
        ]


# Everything that the readers return.
type RadarData = Frame | Recording | SarImage


def is_time_gap(earlier: datetime | None, later: datetime | None) -> bool:
    """Return whether both times are known and more than `MAX_TIME_GAP_S` apart."""
    if earlier is None or later is None:
        return False
    return abs((later - earlier).total_seconds()) > MAX_TIME_GAP_S
