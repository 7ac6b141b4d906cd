"""The result of a radar recording or a video that spans several windows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from slickscope.core.detection import Detection, Slick, Verdict
from slickscope.core.tracking import Track, Tracker


def aggregate_verdicts(verdicts: list[Verdict]) -> Verdict:
    """Return "oil" if any verdict is "oil", and "clear" only if all are "clear"."""
    if "oil" in verdicts:
        return "oil"
    return "cannot_assess" if "cannot_assess" in verdicts else "clear"


@dataclass(frozen=True)
class _SeriesTotals:
    """The results that a series caches after a complete iteration."""

    verdicts: list[Verdict]
    tracks: list[Track]
    last: Detection


class Series:
    """A lazy sequence with one `Detection` per window of a recording or video.

    Iteration computes each detection on demand and retains only the last, so a long recording
    needs no more rasters in memory than a short one. The properties require one complete
    iteration, and run it if there has been none.

    Parameters
    ----------
    count
        The number of windows, at least 1.
    detect
        Returns the detection of the window with the given index.
    """

    def __init__(self, count: int, detect: Callable[[int], Detection]) -> None:
        self._count = count
        self._detect = detect
        self._totals: _SeriesTotals | None = None

    def __len__(self) -> int:
        """Return the number of windows."""
        return self._count

    def __iter__(self) -> Iterator[Detection]:
        """Compute and yield the detection of each window, in order."""
        tracker = Tracker()
        tracks_by_number: dict[int, Track] = {}
        verdicts: list[Verdict] = []
        for index in range(self._count):
            detection = self._detect(index)
            for track in tracker.update(detection):
                tracks_by_number[track.number] = track
            verdicts.append(detection.verdict)
            yield detection
        self._totals = _SeriesTotals(verdicts, list(tracks_by_number.values()), last=detection)

    @property
    def last(self) -> Detection:
        """The detection of the last window."""
        return self._get_totals().last

    @property
    def slicks(self) -> tuple[Slick, ...]:
        """The slicks of the last window."""
        return self.last.slicks

    @property
    def oil_area_m2(self) -> float | None:
        """The oil area of the last window."""
        return self.last.oil_area_m2

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        """The slicks of the last window as a GeoJSON feature collection."""
        return self.last.__geo_interface__

    @property
    def tracks(self) -> list[Track]:
        """The track of each slick across the windows. It is empty without a georeference."""
        return self._get_totals().tracks

    @property
    def verdict(self) -> Verdict:
        """The verdict: "oil" if any window has oil, and "clear" only if all windows are clear."""
        return aggregate_verdicts(self._get_totals().verdicts)

    def get_summary(self) -> dict[str, Any]:
        """Return the verdicts, the tracks and the summary of the last window."""
        return {
            "sensor": self.last.sensor,
            "verdict": self.verdict,
            "windows": self._get_totals().verdicts,
            "tracks": [track.get_properties() for track in self.tracks],
            "last": self.last.get_summary(),
        }

    def format_summary(self) -> str:
        """Describe the verdict and the last window in one line."""
        matching_count = self._get_totals().verdicts.count(self.verdict)
        verdict_text = self.verdict.replace("_", " ")
        return (
            f"{verdict_text} in {matching_count} of {len(self)} windows. "
            f"The last: {self.last.format_summary()}"
        )

    def _get_totals(self) -> _SeriesTotals:
        if self._totals is None:
            for _ in self:
                pass
        assert self._totals is not None
        return self._totals
