"""Association of slicks across the windows of a recording, and estimation of their drift."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import shapely

from slickscope.core.arrays import AnyArray, Float64Array
from slickscope.core.detection import Detection, Slick
from slickscope.core.geo.georeference import (
    compute_bearing_deg,
    compute_offset_m,
    compute_offsets_m,
)

# Two outlines can be the same slick if their distance is at most
# OUTLINE_ERROR_M + MAX_DRIFT_M_S * elapsed seconds. Both values are empirical.
MAX_DRIFT_M_S = 2.0
OUTLINE_ERROR_M = 30.0
# A track ends when its last point is more than this many windows old.
MAX_MISSED_WINDOWS = 3


@dataclass(frozen=True)
class TrackPoint:
    """A slick in one window. `centroid` is (longitude, latitude)."""

    time: datetime | None
    centroid: tuple[float, float]
    area_m2: float


@dataclass
class Track:
    """The observations of one slick, in window order. Tracks are numbered from 1."""

    number: int
    points: deque[TrackPoint] = field(default_factory=deque)

    @property
    def path(self) -> Float64Array:
        """The longitude and latitude of each point, as (n, 2)."""
        return np.array([point.centroid for point in self.points])

    @property
    def drift_m_s(self) -> tuple[float, float] | None:
        """The velocity (east, north), or None without two points of different times.

        It is the median over pairs of points that are half the track apart. The median is robust
        to the jump of the centroid when part of the slick leaves the observed area.
        """
        samples = [(point.time, point.centroid[::-1]) for point in self.points if point.time]
        lagged_samples = samples[len(samples) // 2 :]
        velocities = []
        for (start_time, start), (end_time, end) in zip(samples, lagged_samples, strict=False):
            elapsed_s = (end_time - start_time).total_seconds()
            if elapsed_s > 0:
                velocities.append(np.divide(compute_offset_m(start, end), elapsed_s))
        if not velocities:
            return None
        east_m_s, north_m_s = np.median(velocities, axis=0).tolist()
        return east_m_s, north_m_s

    def get_properties(self) -> dict[str, Any]:
        """Return the properties of the track's GeoJSON feature."""
        drift = self.drift_m_s
        return {
            "track": self.number,
            "windows": len(self.points),
            "start": self.points[0].time,
            "end": self.points[-1].time,
            "area_m2": self.points[-1].area_m2,
            "drift_m_s": round(math.hypot(*drift), 3) if drift else None,
            "drift_towards_deg": round(compute_bearing_deg(*drift), 1) if drift else None,
        }


class _ActiveTrack(NamedTuple):
    """A track that a later slick can extend."""

    track: Track
    last_slick: Slick
    last_window: int


class Tracker:
    """Assigns the slicks of consecutive windows to tracks.

    It stores one outline per active track, and at most `max_points` points of each.
    """

    def __init__(self, max_points: int | None = None) -> None:
        self._max_points = max_points
        self._window_count = 0
        self._track_count = 0
        self._active_tracks: list[_ActiveTrack] = []

    def update(self, detection: Detection) -> list[Track]:
        """Add the next window, and return the track of each slick in `detection`.

        The list is empty if the slicks have no geographic position.
        """
        self._window_count += 1
        slicks = detection.slicks
        points = [
            TrackPoint(slick.time, slick.centroid, slick.area_m2)
            for slick in slicks
            if slick.centroid and slick.area_m2
        ]
        if not slicks or len(points) < len(slicks):
            return []

        candidates = [
            active
            for active in self._active_tracks
            if self._window_count - active.last_window <= MAX_MISSED_WINDOWS
        ]
        previous_slicks = [candidate.last_slick for candidate in candidates]
        matches = _match_slicks(slicks, previous_slicks, points[0].centroid)
        matched_indices = set(matches.values())
        self._active_tracks = [
            candidate for index, candidate in enumerate(candidates) if index not in matched_indices
        ]

        tracks = []
        for index, (slick, point) in enumerate(zip(slicks, points, strict=True)):
            track = candidates[matches[index]].track if index in matches else self._create_track()
            track.points.append(point)
            self._active_tracks.append(_ActiveTrack(track, slick, self._window_count))
            tracks.append(track)
        return tracks

    def _create_track(self) -> Track:
        self._track_count += 1
        return Track(self._track_count, deque(maxlen=self._max_points))


def _match_slicks(
    current_slicks: Sequence[Slick],
    previous_slicks: Sequence[Slick],
    origin_lonlat: tuple[float, float],
) -> dict[int, int]:
    """Map indices of `current_slicks` to indices of `previous_slicks`, one to one.

    Pairs within drifting distance are matched greedily. The cost of a pair is the distance between
    its centroids plus the change in the square root of its area.
    """
    if not previous_slicks:
        return {}
    current = _project_outlines(current_slicks, origin_lonlat)
    previous = _project_outlines(previous_slicks, origin_lonlat)
    elapsed_s = np.array(
        [_compute_elapsed_s(slick.time, current_slicks[0].time) for slick in previous_slicks]
    )
    radii_m = OUTLINE_ERROR_M + MAX_DRIFT_M_S * elapsed_s
    previous_indices, current_indices = shapely.STRtree(current).query(previous, "dwithin", radii_m)

    displacements_m = shapely.distance(
        shapely.centroid(previous)[previous_indices], shapely.centroid(current)[current_indices]
    )
    current_sizes_m = np.sqrt(shapely.area(current))[current_indices]
    previous_sizes_m = np.sqrt(shapely.area(previous))[previous_indices]
    costs = displacements_m + np.abs(current_sizes_m - previous_sizes_m)

    matches: dict[int, int] = {}
    pairs = zip(costs, current_indices.tolist(), previous_indices.tolist(), strict=True)
    for _, current_index, previous_index in sorted(pairs):
        if current_index not in matches and previous_index not in matches.values():
            matches[current_index] = previous_index
    return matches


def _compute_elapsed_s(start: datetime | None, end: datetime | None) -> float:
    """Return the absolute time difference, or 0 if a time is unknown."""
    if start is None or end is None:
        return 0.0
    return abs((end - start).total_seconds())


def _project_outlines(slicks: Sequence[Slick], origin_lonlat: tuple[float, float]) -> AnyArray:
    """Return the outlines of `slicks` in meters east and north of `origin_lonlat`."""

    def project_points(lonlat: Float64Array) -> Float64Array:
        return compute_offsets_m(np.broadcast_to(origin_lonlat, lonlat.shape), lonlat)

    outlines: AnyArray = shapely.transform([slick.geometry for slick in slicks], project_points)
    return outlines
