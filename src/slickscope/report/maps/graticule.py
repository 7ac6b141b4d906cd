"""The meridians and parallels of a map, and their labels."""

import math
from dataclasses import dataclass

import numpy as np
import shapely

from slickscope.core.arrays import Float64Array
from slickscope.report.formatting import Hemispheres, format_degrees
from slickscope.report.maps.svg_paths import encode_lines
from slickscope.report.maps.viewport import HEIGHT_PX, WIDTH_PX, Viewport
from slickscope.report.ticks import Tick, list_multiples, round_up_step

MAX_INTERVAL_COUNT = 5.5  # between lines, across the map
SAMPLE_SPACING_PX = 50  # of the points from which the geographic bounds are computed
VERTICES_PER_LINE = 65
OVERSHOOT_FRACTION = 0.02  # of the bounds, so that each line crosses the map's edges
SIMPLIFY_TOLERANCE_PX = 0.5
LABEL_MARGIN_PERCENT = 6  # a label nearer to a corner would extend beyond the map
LOG_TOLERANCE = 1e-9  # absorbs the rounding error of log10 at a power of ten


@dataclass(frozen=True, kw_only=True)
class Graticule:
    path: str
    meridian_ticks: list[Tick]  # along the bottom edge
    parallel_ticks: list[Tick]  # along the left edge


@dataclass(frozen=True, kw_only=True)
class _Axis:
    index: int  # in both (longitude, latitude) and (x, y)
    hemispheres: Hemispheres
    label_edge: shapely.LineString


LONGITUDE_AXIS = _Axis(
    index=0,
    hemispheres="EW",
    label_edge=shapely.LineString([(0, HEIGHT_PX), (WIDTH_PX, HEIGHT_PX)]),
)
LATITUDE_AXIS = _Axis(
    index=1, hemispheres="NS", label_edge=shapely.LineString([(0, 0), (0, HEIGHT_PX)])
)


def build_graticule(viewport: Viewport) -> Graticule:
    bounds_deg = _compute_bounds(viewport)
    meridians, meridian_ticks = _build_lines(LONGITUDE_AXIS, bounds_deg, viewport)
    parallels, parallel_ticks = _build_lines(LATITUDE_AXIS, bounds_deg, viewport)
    return Graticule(
        path=encode_lines([*meridians, *parallels]),
        meridian_ticks=meridian_ticks,
        parallel_ticks=parallel_ticks,
    )


def _compute_bounds(viewport: Viewport) -> Float64Array:
    """Return [[west, south], [east, north]], with longitudes unwrapped around the center."""
    columns = np.arange(0.0, WIDTH_PX + 1, SAMPLE_SPACING_PX)
    rows = np.arange(0.0, HEIGHT_PX + 1, SAMPLE_SPACING_PX)
    samples_px = np.stack(np.meshgrid(columns, rows), axis=-1).reshape(-1, 2)
    lonlat = viewport.georeference.to_lonlat(samples_px)
    center_longitude, _ = viewport.center
    lonlat[:, 0] = (lonlat[:, 0] - center_longitude + 180) % 360 - 180 + center_longitude
    return np.array([lonlat.min(axis=0), lonlat.max(axis=0)])


def _build_lines(
    axis: _Axis, bounds_deg: Float64Array, viewport: Viewport
) -> tuple[list[shapely.Geometry], list[Tick]]:
    """Return the lines along which the coordinate of `axis` is constant, and their labels."""
    min_deg, max_deg = bounds_deg[:, axis.index]
    step_deg = round_up_step((max_deg - min_deg) / MAX_INTERVAL_COUNT)
    decimals = max(-math.floor(math.log10(step_deg) + LOG_TOLERANCE), 0)
    lines = []
    ticks = []
    for angle_deg in list_multiples(step_deg, min_deg, max_deg):
        line = _project_line(axis, angle_deg, bounds_deg, viewport)
        simplified = line.simplify(SIMPLIFY_TOLERANCE_PX)
        lines.append(shapely.clip_by_rect(simplified, 0, 0, WIDTH_PX, HEIGHT_PX))
        for crossing_px in shapely.get_coordinates(line & axis.label_edge):
            position_percent = 100 * crossing_px[axis.index] / axis.label_edge.length
            if LABEL_MARGIN_PERCENT < position_percent < 100 - LABEL_MARGIN_PERCENT:
                label = format_degrees(angle_deg, axis.hemispheres, decimals)
                ticks.append(Tick(position_percent, label))
    return lines, ticks


def _project_line(
    axis: _Axis, angle_deg: float, bounds_deg: Float64Array, viewport: Viewport
) -> shapely.LineString:
    southwest, northeast = bounds_deg
    overshoot_deg = (northeast - southwest) * OVERSHOOT_FRACTION
    lonlat = np.linspace(southwest - overshoot_deg, northeast + overshoot_deg, VERTICES_PER_LINE)
    lonlat[:, axis.index] = angle_deg
    lonlat[:, 1] = lonlat[:, 1].clip(-90, 90)
    return shapely.LineString(viewport.georeference.from_lonlat(lonlat))
