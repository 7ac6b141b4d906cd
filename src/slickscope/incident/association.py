"""Association of slicks across sensors and times, by the overlap of their geometries."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import shapely
from scipy.cluster.hierarchy import DisjointSet

from slickscope.core.arrays import AnyArray, Float64Array
from slickscope.incident.records import IMAGING_SENSORS, Incident, Observation, SlickObservation

# The three thresholds are empirical.
# After a longer interval, oil at the same position may be different oil.
MAX_TIME_GAP_S = 3 * 3600
# Minimum intersection of two associated slicks, as a fraction of the smaller one's area.
MIN_OVERLAP_FRACTION = 0.1
# Minimum fraction of a slick's area that a later observation must cover to supersede it.
MIN_REOBSERVED_FRACTION = 2 / 3


@dataclass(frozen=True)
class SensorView:
    """One physical slick in one observation, which may have detected it as several fragments."""

    observation: Observation
    fragments: tuple[SlickObservation, ...]

    @property
    def area_m2(self) -> float | None:
        """The total area of the fragments, or None if that of any fragment is unknown."""
        areas_m2 = [fragment.slick.area_m2 for fragment in self.fragments]
        return None if None in areas_m2 else sum(filter(None, areas_m2))


type MultisensorSlick = tuple[SensorView, ...]  # the latest view of each sensor that detected it


@dataclass(frozen=True, kw_only=True)
class Associations:
    """The relations between the georeferenced slicks of an incident."""

    multisensor_slicks: tuple[MultisensorSlick, ...]  # largest first
    corroborated: frozenset[SlickObservation]  # also detected by another sensor
    superseded: frozenset[SlickObservation]  # the same sensor observed the position again later
    current: frozenset[SlickObservation]  # exactly one for each physical slick


def associate_slicks(incident: Incident) -> Associations:
    """Associate the incident's slicks. Those without a georeference are ignored."""
    slicks = incident.georeferenced_slicks
    groups = _group_corroborated_slicks(slicks)
    superseded = frozenset(_find_superseded_slicks(incident))
    current = _deduplicate_slicks([item for item in slicks if item not in superseded])
    return Associations(
        multisensor_slicks=tuple(sorted(map(_select_latest_views, groups), key=_get_size_sort_key)),
        corroborated=frozenset().union(*groups),
        superseded=superseded,
        current=frozenset(current),
    )


def _group_corroborated_slicks(slicks: Sequence[SlickObservation]) -> list[set[SlickObservation]]:
    """Return the corroborated slick observations, in one set for each physical slick."""
    slicks_by_sensor: dict[str, list[SlickObservation]] = {}
    for item in slicks:
        slicks_by_sensor.setdefault(item.observation.sensor, []).append(item)

    components = DisjointSet(slicks)
    corroborated: set[SlickObservation] = set()
    for queries, references in permutations(slicks_by_sensor.values(), 2):
        for pair in _pair_nearest_in_time(queries, references):
            components.merge(*pair)
            corroborated.update(pair)

    # Merge each sensor's consecutive detections too, so that a slick that two sensors detect
    # repeatedly counts once.
    for sensor_slicks in slicks_by_sensor.values():
        if not corroborated.isdisjoint(sensor_slicks):
            for pair in _pair_nearest_in_time(sensor_slicks, sensor_slicks, later_only=True):
                components.merge(*pair)

    groups = (component & corroborated for component in components.subsets())
    return [group for group in groups if group]


def _pair_nearest_in_time(
    queries: Sequence[SlickObservation],
    references: Sequence[SlickObservation],
    *,
    later_only: bool = False,
) -> Iterator[tuple[SlickObservation, SlickObservation]]:
    """Pair each query with the overlapping references that have the smallest time gap to it.

    With `later_only`, references that are not later than the query are ignored.
    """
    tree = shapely.STRtree(_get_geometries(references))
    reference_times_s = _get_timestamps(references)
    for query, time_s in zip(queries, _get_timestamps(queries), strict=True):
        geometry = query.slick.geometry
        neighbors = tree.query(geometry)
        if later_only:
            neighbors = neighbors[reference_times_s[neighbors] > time_s]
        gaps_s = np.abs(reference_times_s[neighbors] - time_s)
        for gap_s in np.unique(gaps_s[gaps_s <= MAX_TIME_GAP_S]):
            candidates = neighbors[gaps_s == gap_s]
            matches = candidates[_compute_overlap_mask(geometry, tree.geometries[candidates])]
            if len(matches):
                yield from ((query, references[index]) for index in matches)
                break


def _select_latest_views(group: set[SlickObservation]) -> MultisensorSlick:
    chronological = sorted(group, key=lambda item: item.number)
    latest_by_sensor = {item.observation.sensor: item.observation for item in chronological}
    views = []
    for sensor in IMAGING_SENSORS:
        if observation := latest_by_sensor.get(sensor):
            fragments = tuple(item for item in chronological if item.observation is observation)
            views.append(SensorView(observation, fragments))
    return tuple(views)


def _get_size_sort_key(views: MultisensorSlick) -> tuple[float, int]:
    """Sort by descending area, and break ties by slick number."""
    max_area_m2 = max(view.area_m2 or 0 for view in views)
    return -max_area_m2, views[0].fragments[0].number


def _find_superseded_slicks(incident: Incident) -> Iterator[SlickObservation]:
    """Yield the slicks whose position the same sensor observed again later.

    Another sensor's observation supersedes nothing, because it may be insensitive to that oil.
    """
    slicks = incident.georeferenced_slicks
    geometries = _get_geometries(slicks)
    interior_points = shapely.point_on_surface(geometries)
    times_s = _get_timestamps(slicks)
    sensors = np.array([item.observation.sensor for item in slicks], str)
    is_superseded = np.zeros(len(slicks), bool)
    for observation in reversed(incident.observations):
        footprint = observation.footprint
        if observation.time is None or footprint is None:
            continue
        shapely.prepare(footprint)
        is_earlier = times_s < observation.time.timestamp()
        candidates = np.flatnonzero(~is_superseded & (sensors == observation.sensor) & is_earlier)
        for index in candidates[shapely.contains(footprint, interior_points[candidates])]:
            if _is_reobserved(geometries[index], footprint):
                is_superseded[index] = True
                yield slicks[index]


def _is_reobserved(geometry: shapely.Geometry, footprint: shapely.Geometry) -> bool:
    if footprint.contains(geometry):  # much faster than the intersection
        return True
    return bool((footprint & geometry).area >= MIN_REOBSERVED_FRACTION * geometry.area)


def _deduplicate_slicks(slicks: Sequence[SlickObservation]) -> Iterator[SlickObservation]:
    """Yield one slick of each overlapping set.

    It is the largest, because the others may be partial detections, unless another is more than
    `MAX_TIME_GAP_S` newer.
    """
    geometries = _get_geometries(slicks)
    times_s = _get_timestamps(slicks)
    tree = shapely.STRtree(geometries)
    is_pending = np.ones(len(slicks), bool)
    for index in np.argsort(-shapely.area(geometries), kind="stable"):
        if not is_pending[index]:
            continue
        is_pending[index] = False
        observation = slicks[index].observation
        neighbors = tree.query(geometries[index])
        is_candidate = [
            is_pending[neighbor] and slicks[neighbor].observation is not observation
            for neighbor in neighbors
        ]
        candidates = neighbors[is_candidate]
        duplicates = candidates[_compute_overlap_mask(geometries[index], geometries[candidates])]
        has_newer_duplicate = (times_s[duplicates] - times_s[index] > MAX_TIME_GAP_S).any()
        if not has_newer_duplicate:
            is_pending[duplicates] = False
            yield slicks[index]


def _compute_overlap_mask(geometry: shapely.Geometry, candidates: AnyArray) -> AnyArray:
    """Return whether each candidate overlaps `geometry` by at least `MIN_OVERLAP_FRACTION`."""
    smaller_areas = np.minimum(shapely.area(geometry), shapely.area(candidates))
    intersection_areas = shapely.area(shapely.intersection(geometry, candidates))
    return np.asarray(intersection_areas >= MIN_OVERLAP_FRACTION * smaller_areas)


def _get_geometries(slicks: Sequence[SlickObservation]) -> AnyArray:
    return np.array([item.slick.geometry for item in slicks], object)


def _get_timestamps(slicks: Sequence[SlickObservation]) -> Float64Array:
    """Return POSIX timestamps. An unknown time is NaN, so that every comparison with it fails."""
    times = (item.observation.time for item in slicks)
    return np.array([time.timestamp() if time else math.nan for time in times])
