"""Conversion of geometries to compact SVG path data."""

import numpy as np
import shapely

from slickscope.core.arrays import AnyArray
from slickscope.report.maps.viewport import HEIGHT_PX, WIDTH_PX, Geometries, Viewport

SIMPLIFY_TOLERANCE_PX = 1
SEAM_BUFFER_PX = 0.01  # rejoins the halves of a polygon that was split at the antimeridian
CLIP_MARGIN_PX = 9  # keeps the stroke along a clipped edge outside the view box


def encode_slicks(geometries: Geometries, viewport: Viewport) -> str:
    """Return the path data of polygons in longitude and latitude."""
    return _encode_polygons(_project_polygons(geometries, viewport))


def encode_footprints(footprints: Geometries, viewport: Viewport) -> str:
    """Return the path data of the union of `footprints`, clipped to the viewport."""
    # Simplification can make a polygon invalid, which a buffer of zero repairs.
    union = shapely.union_all(shapely.buffer(_project_polygons(footprints, viewport), 0))
    clipped = shapely.clip_by_rect(
        union.simplify(SIMPLIFY_TOLERANCE_PX),
        -CLIP_MARGIN_PX,
        -CLIP_MARGIN_PX,
        WIDTH_PX + CLIP_MARGIN_PX,
        HEIGHT_PX + CLIP_MARGIN_PX,
    )
    return _encode_polygons([clipped])


def encode_lines(lines_px: Geometries | AnyArray) -> str:
    """Return the path data of lines in pixels, with relative coordinates and no duplicates."""
    points, line_indices = shapely.get_coordinates(shapely.get_parts(lines_px), return_index=True)
    if not len(points):
        return ""
    line_starts = np.flatnonzero(np.diff(line_indices)) + 1
    subpaths = []
    for line in np.split(points.round().astype(int), line_starts):
        deltas = np.diff(line, axis=0).ravel().tolist()
        # In path data, a minus sign also separates two numbers.
        deltas_text = " ".join(map(str, deltas)).replace(" -", "-")
        subpaths.append(f"M{line[0, 0]} {line[0, 1]}l{deltas_text}")
    return "".join(dict.fromkeys(subpaths))


def _encode_polygons(polygons_px: Geometries | AnyArray) -> str:
    # With consistent winding, the nonzero fill rule leaves holes empty and overlaps filled.
    parts = shapely.get_parts(shapely.orient_polygons(polygons_px))
    return encode_lines(shapely.get_rings(parts))


def _project_polygons(geometries: Geometries, viewport: Viewport) -> AnyArray:
    """Project to pixels and simplify. A polygon that would vanish becomes its bounding box."""
    polygons = np.array(geometries, object)
    projected = shapely.transform(polygons, viewport.georeference.from_lonlat)
    longitude_bounds = shapely.bounds(polygons)[:, ::2]
    is_split = np.abs(longitude_bounds).max(axis=1, initial=0) == 180
    projected[is_split] = shapely.buffer(projected[is_split], SEAM_BUFFER_PX)
    simplified: AnyArray = shapely.simplify(
        projected, SIMPLIFY_TOLERANCE_PX, preserve_topology=False
    )
    is_collapsed = shapely.is_empty(simplified)
    simplified[is_collapsed] = shapely.envelope(projected[is_collapsed])
    return simplified
