"""Layout of the chart of oil area against time. Positions are percentages of the chart's size."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise

from slickscope.core.formatting import format_significant
from slickscope.incident.records import Incident, Observation
from slickscope.report.ticks import Tick, list_multiples, round_up_step

MINUTE_S = 60
HOUR_S = 3600
DAY_S = 86_400
M2_PER_KM2 = 1e6

# Tick intervals shorter than a day that divide the clock evenly.
TIME_STEPS_S = (
    *(5, 15, 30),
    *(minutes * MINUTE_S for minutes in (1, 2, 5, 10, 15, 30)),
    *(hours * HOUR_S for hours in (1, 3, 6, 12)),
)
TIME_MARGIN_FRACTION = 1 / 16  # of the observations' time span, on each side
MAX_TICK_INTERVALS = 5
MAX_TICK_INTERVALS_WITH_LONG_LABELS = 4  # for labels that include seconds or a date
MIN_SPAN_FOR_YEAR_LABELS_S = 300 * DAY_S
AREA_HEADROOM = 1.03  # keeps the highest point below the top edge
ROUNDING_TOLERANCE = 1.001  # keeps the top tick despite floating-point error


@dataclass(frozen=True)
class TimelinePoint:
    observation: Observation
    x_percent: float
    y_percent: float | None  # None if the area is unknown, which must not be plotted as zero


@dataclass(frozen=True, kw_only=True)
class Timeline:
    points: list[TimelinePoint]
    segments: list[tuple[TimelinePoint, TimelinePoint]]  # consecutive windows of one recording
    time_ticks: list[Tick]
    area_ticks: list[Tick]
    area_unit: str


def build_timeline(incident: Incident) -> Timeline | None:
    """Lay out the chart. Return None unless two observations have a time and one has an area."""
    timestamps_s = {
        observation: observation.time.timestamp()
        for observation in incident.observations
        if observation.time
    }
    max_area_m2 = max((observation.area_m2 or 0 for observation in timestamps_s), default=0)
    if len(timestamps_s) < 2 or not max_area_m2:
        return None

    first_s = min(timestamps_s.values())
    last_s = max(timestamps_s.values())
    margin_s = (last_s - first_s) * TIME_MARGIN_FRACTION or MINUTE_S
    start_s = first_s - margin_s
    span_s = last_s - first_s + 2 * margin_s

    step_m2 = round_up_step(max_area_m2 / MAX_TICK_INTERVALS)
    top_m2 = step_m2 * math.ceil(AREA_HEADROOM * max_area_m2 / step_m2)
    area_unit, unit_m2 = ("km²", M2_PER_KM2) if top_m2 >= M2_PER_KM2 else ("m²", 1)

    points = []
    for observation, time_s in timestamps_s.items():
        area_m2 = observation.area_m2
        y_percent = None if area_m2 is None else _scale_area(area_m2, top_m2)
        points.append(TimelinePoint(observation, _scale_time(time_s, start_s, span_s), y_percent))
    area_ticks = [
        Tick(_scale_area(tick_m2, top_m2), format_significant(tick_m2 / unit_m2))
        for tick_m2 in list_multiples(step_m2, 0, ROUNDING_TOLERANCE * top_m2)
    ]
    return Timeline(
        points=points,
        segments=_connect_windows(points),
        time_ticks=_build_time_ticks(start_s, span_s),
        area_ticks=area_ticks,
        area_unit=area_unit,
    )


def _scale_time(time_s: float, start_s: float, span_s: float) -> float:
    return 100 * (time_s - start_s) / span_s


def _scale_area(area_m2: float, top_m2: float) -> float:
    """Return the distance from the top edge, because SVG's y axis points down."""
    return 100 - 100 * area_m2 / top_m2


def _connect_windows(points: list[TimelinePoint]) -> list[tuple[TimelinePoint, TimelinePoint]]:
    """Pair the consecutive windows of each recording, unless the area of either is unknown."""
    by_recording = sorted(points, key=lambda point: point.observation.recording_name)
    return [
        (start, end)
        for start, end in pairwise(by_recording)
        if start.observation.recording_name == end.observation.recording_name
        and start.y_percent is not None
        and end.y_percent is not None
    ]


def _build_time_ticks(start_s: float, span_s: float) -> list[Tick]:
    step_s = _select_time_step(span_s)
    time_format = _select_time_format(step_s, span_s)
    return [
        Tick(
            _scale_time(time_s, start_s, span_s),
            datetime.fromtimestamp(time_s, UTC).strftime(time_format),
        )
        for time_s in list_multiples(step_s, start_s, start_s + span_s)
    ]


def _select_time_step(span_s: float) -> float:
    has_long_labels = span_s < MAX_TICK_INTERVALS * MINUTE_S or span_s > DAY_S
    max_intervals = MAX_TICK_INTERVALS_WITH_LONG_LABELS if has_long_labels else MAX_TICK_INTERVALS
    min_step_s = span_s / max_intervals
    for step_s in TIME_STEPS_S:
        if step_s >= min_step_s:
            return step_s
    return DAY_S * round_up_step(max(min_step_s / DAY_S, 1))


def _select_time_format(step_s: float, span_s: float) -> str:
    if step_s < MINUTE_S:
        return "%H:%M:%S"
    if step_s < DAY_S:
        return "%H:%M" if span_s < DAY_S else "%d %b %H:%M"
    return "%d %b" if span_s < MIN_SPAN_FOR_YEAR_LABELS_S else "%b %Y"
