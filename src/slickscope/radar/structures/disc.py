"""Detection of the radar disc in an image that has margins, a title bar or a side panel."""

from typing import NamedTuple

import cv2
import numpy as np

from slickscope.core.arrays import AnyArray

# The image is subsampled to about this side length before the search.
SEARCH_SIZE_PX = 256
# Empirical limits on the outline of the textured area, in pixels of the subsampled image.
RIM_TOLERANCE_PX = 2.5  # maximum distance of a rim point from the enclosing circle
OUTLINE_MARGIN_PX = 2  # by which the enclosing circle exceeds the disc
MIN_RADIUS_FRACTION = 0.25  # of the shorter image side
MIN_RIM_FRACTION = 0.6  # of the outline on the circle; a blanked sector accounts for the rest
MIN_UNCROPPED_FRACTION = 0.3  # of the outline away from the image border, where a crop cuts a disc


class Circle(NamedTuple):
    """A circle in image coordinates."""

    center_px: tuple[float, float]  # x, y
    radius_px: float


def find_disc(image: AnyArray) -> Circle | None:
    """Return the sharp-edged disc of speckle on a uniform background, or None if there is none."""
    step = max(min(image.shape) // SEARCH_SIZE_PX, 1)
    subsampled = np.nan_to_num(image[::step, ::step].astype(np.float32), posinf=0, neginf=0)
    gradient = cv2.morphologyEx(subsampled, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    is_textured = gradient > 0
    contours, _ = cv2.findContours(
        is_textured.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
    )
    if not contours:
        return None
    outline = max(contours, key=cv2.contourArea)
    center, radius = cv2.minEnclosingCircle(outline)
    if radius < MIN_RADIUS_FRACTION * min(subsampled.shape):
        return None

    points = outline[:, 0]
    is_on_rim = np.linalg.norm(points - center, axis=1) > radius - RIM_TOLERANCE_PX
    last_pixel = np.subtract(subsampled.shape[::-1], 1)
    is_uncropped = is_on_rim | ((points > 0) & (points < last_pixel)).all(axis=1)
    if is_uncropped.mean() < MIN_UNCROPPED_FRACTION:
        return None
    if is_on_rim[is_uncropped].mean() < MIN_RIM_FRACTION:
        return None
    return Circle((center[0] * step, center[1] * step), (radius - OUTLINE_MARGIN_PX) * step)
