"""Classification of the ship's own wake. The paper removes it, but does not specify how."""

import numpy as np

from slickscope.core.regions import Region

# Empirical limits.
MAX_WIDTH_M = 45.0
MIN_ASPECT_RATIO = 5.0
MAX_START_DISTANCE_M = 60.0  # beyond the minimum range at which the sea is visible
MAX_ANGLE_FROM_ASTERN_DEG = 20.0


def is_own_wake(
    region: Region,
    antenna_px: tuple[float, float],
    pixel_m: float,
    min_range_m: float,
    astern_deg: float | None,
) -> bool:
    """Return whether `region` is a narrow strip that extends radially from the ship.

    `astern_deg` is clockwise from the top of the image, or None if the bow direction is unknown.
    """
    right_px, up_px = region.compute_offsets(antenna_px)
    right_m = pixel_m * right_px
    up_m = pixel_m * up_px
    if astern_deg is not None:
        bearing_deg = np.degrees(np.arctan2(right_m.mean(), up_m.mean()))
        if abs((bearing_deg - astern_deg + 180) % 360 - 180) >= MAX_ANGLE_FROM_ASTERN_DEG:
            return False
    distance_m = np.hypot(right_m, up_m)
    length_m = max(float(np.ptp(distance_m)), pixel_m)
    width_m = region.area_px * pixel_m**2 / length_m
    starts_at_ship = distance_m.min() < min_range_m + MAX_START_DISTANCE_M
    is_narrow = width_m < min(MAX_WIDTH_M, length_m / MIN_ASPECT_RATIO)
    return bool(starts_at_ship and is_narrow)
