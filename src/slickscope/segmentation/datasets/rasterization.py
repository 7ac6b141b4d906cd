"""Clip label polygons to an image and draw them into boolean masks."""

import cv2
import numpy as np

from slickscope.core.arrays import BoolArray, Float64Array
from slickscope.core.errors import InputError
from slickscope.core.limits import OUTLINE_LENGTH

MIN_VERTEX_COUNT = 3
SUBPIXEL_BITS = 8  # fractional bits of OpenCV's fixed-point coordinates
MAX_COORDINATE_PX = 2**20
CLIP_MARGIN_PX = 64  # clipping this far outside the image cannot affect its pixels


def fill_polygon(mask: BoolArray, points: Float64Array) -> None:
    """Add a polygon of (x, y) `points` to `mask`. Integer coordinates are pixel centers."""
    points = clip_polygon(points, mask.shape)
    if not len(points):
        return
    # OpenCV misplaces edges that leave its canvas, so draw on a canvas that contains the polygon.
    origin = np.floor(points.min(axis=0)).astype(int)
    fixed_points = ((points - origin) * 2**SUBPIXEL_BITS).round().astype(np.int32)
    width, height = (fixed_points.max(axis=0) >> SUBPIXEL_BITS) + 2
    canvas = np.zeros((height, width), np.uint8)
    cv2.fillPoly(canvas, [fixed_points], 1, shift=SUBPIXEL_BITS)
    left, top = origin.tolist()
    paste_mask(mask, canvas.view(bool), left, top)


def paste_mask(target: BoolArray, source: BoolArray, left: int, top: int) -> None:
    """Add `source` to `target` at (`left`, `top`), ignoring the part that lies outside `target`."""
    source = source[max(-top, 0) :, max(-left, 0) :]
    window = target[max(top, 0) :, max(left, 0) :][: source.shape[0], : source.shape[1]]
    window |= source[: window.shape[0], : window.shape[1]]


def clip_polygon(points: Float64Array, shape: tuple[int, ...]) -> Float64Array:
    """Clip a polygon to an image of `shape` plus a margin. Drawing time grows with its perimeter.

    This is the Sutherland-Hodgman algorithm. Shapely clips only valid polygons, and labels often
    intersect themselves.
    """
    max_coordinate = np.abs(points).max()
    if not max_coordinate < MAX_COORDINATE_PX:  # also true for NaN
        raise InputError(
            f"a shape has a coordinate of magnitude {max_coordinate:g}, expected less than "
            f"{MAX_COORDINATE_PX}. Draw it again."
        )
    if max_coordinate > CLIP_MARGIN_PX:
        points = _clip_to_half_plane(points, axis=0, direction=-1, boundary=0)
        points = _clip_to_half_plane(points, axis=1, direction=-1, boundary=0)
        points = _clip_to_half_plane(points, axis=0, direction=1, boundary=shape[1])
        points = _clip_to_half_plane(points, axis=1, direction=1, boundary=shape[0])
    # An edge is at most about two image sides long, so fewer vertices cannot exceed the limit.
    if len(points) > OUTLINE_LENGTH.maximum / 2:
        outline_length_px = np.abs(np.diff(points, axis=0)).max(axis=1).sum()
        OUTLINE_LENGTH.check(outline_length_px / max(shape))
    return points


def _clip_to_half_plane(
    points: Float64Array, *, axis: int, direction: int, boundary: int
) -> Float64Array:
    """Remove the part that is more than `CLIP_MARGIN_PX` past `boundary` in `direction`."""
    distances = direction * (points[:, axis] - boundary) - CLIP_MARGIN_PX
    is_outside = distances > 0
    if not is_outside.any():
        return points
    edges = np.roll(points, -1, axis=0) - points
    is_crossing = is_outside != np.roll(is_outside, -1)
    edge_fractions = distances / np.where(is_crossing, -direction * edges[:, axis], 1)
    intersections = points + edge_fractions[:, None] * edges
    # Each edge contributes its first vertex if that is inside, and then its intersection if any.
    candidates = np.stack([points, intersections], axis=1)
    return candidates[np.column_stack([~is_outside, is_crossing])]
