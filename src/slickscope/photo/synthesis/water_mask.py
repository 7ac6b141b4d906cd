"""Segmentation of open water in an oil-free thumbnail, excluding sky, boats, rigs and shore.

Colors are in OpenCV's 8-bit Lab, with a and b centered on 0. All thresholds are empirical.
"""

import cv2
import numpy as np

from slickscope.core.arrays import BoolArray, Float32Array, UInt8Array

MIN_SIDE_PX = 16  # a smaller thumbnail is assumed to be all water
MIN_REGION_FRACTION = 0.1  # of the image; a smaller water region is discarded
OPENING_SIZE_PX = (7, 7)

# The horizon as a straight edge.
HORIZON_TILTS_DEG = sorted(np.arange(-12, 12.1, 1.5), key=abs)
EDGE_CONTEXT_SIZE_PX = (9, 25)
MIN_EDGE_STRENGTH = 0.4  # from 0 to 1: how consistently the color changes along the line
MIN_RELATIVE_EDGE_STRENGTH = 0.85  # compared with the strongest edge
MAX_HORIZON_ROW_FRACTION = 0.85
HORIZON_MARGIN_PX = 2
MAX_GREEN_A = -18  # sky is never this green, but shallow water beyond a beach is

# The sky as smooth, bright rows, compared with the lowest third of the image.
MAX_SKY_ROUGHNESS_RATIO = 0.4
MIN_SKY_LIGHTNESS_EXCESS = 25
MIN_SKY_ROW_FRACTION = 0.05
SKY_MARGIN_ROW_FRACTION = 0.05

# Warmth is the projection of the color on this direction.
WARMTH_A_WEIGHT = 0.5
WARMTH_B_WEIGHT = 0.85
NEUTRAL_WARMTH = 3
MAX_WARMTH_EXCESS = 7
MIN_COOL_FRACTION = 0.2

# An object exceeds both a multiple of the water's median and an absolute minimum.
BACKGROUND_WINDOW_PX = 41
OBJECT_MEDIAN_RATIO = 5
MIN_OBJECT_CONTRAST = 32
MIN_OBJECT_TEXTURE = 12


def compute_water_mask(thumbnail: UInt8Array) -> UInt8Array:
    """Return 255 on water and 0 elsewhere.

    The mask is conservative, because missed water only reduces the area available for pasting.
    """
    lab = cv2.cvtColor(thumbnail, cv2.COLOR_RGB2LAB).astype(np.float32)
    lab[..., 1:] -= 128
    if min(lab.shape[:2]) < MIN_SIDE_PX:
        return np.full(lab.shape[:2], 255, np.uint8)
    surface_mask = _segment_below_horizon(lab)
    if surface_mask is None:
        surface_mask = _segment_below_hazy_sky(lab[..., 0])
    has_water_color = _segment_water_colors(lab, surface_mask)
    is_object = _segment_objects(lab[..., 0], surface_mask)
    return _remove_small_regions(surface_mask & has_water_color & ~is_object)


def _segment_below_horizon(lab: Float32Array) -> BoolArray | None:
    """Return the area below the lowest straight edge across the image, or None without one."""
    rows, columns = lab.shape[:2]
    strengths = _compute_edge_strengths(lab)
    row_strengths = strengths.max(axis=0)[: round(MAX_HORIZON_ROW_FRACTION * rows)]
    threshold = max(MIN_EDGE_STRENGTH, MIN_RELATIVE_EDGE_STRENGTH * row_strengths.max())
    edge_rows = np.flatnonzero(row_strengths > threshold)
    if not len(edge_rows):
        return None
    horizon_row = edge_rows[-1]
    slope = np.tan(np.radians(HORIZON_TILTS_DEG[strengths[:, horizon_row].argmax()]))
    y, x = np.indices((rows, columns), np.float32)
    is_below: BoolArray = y > horizon_row + slope * (x - columns / 2) + HORIZON_MARGIN_PX
    is_green = lab[..., 1] < MAX_GREEN_A
    if is_below.all() or is_green[~is_below].mean() < 0.5:
        return is_below
    return None


def _compute_edge_strengths(lab: Float32Array) -> Float32Array:
    """Return the strength of the line at each tilt and each center row, as (tilts, rows)."""
    rows, columns = lab.shape[:2]
    gradient = cv2.Sobel(cv2.blur(lab, (5, 1)), -1, 0, 1, ksize=5, scale=1 / 128)
    # Normalize by the local illumination gradient and the local wave contrast.
    gradient -= cv2.blur(gradient, EDGE_CONTEXT_SIZE_PX)
    gradient = np.tanh(gradient / (1.5 * cv2.blur(np.abs(gradient), EDGE_CONTEXT_SIZE_PX) + 1.5))
    strengths = []
    for slope in np.tan(np.radians(HORIZON_TILTS_DEG)):
        shear = np.array([[1, 0, 0], [-slope, 1, slope * columns / 2]])
        row_means = cv2.reduce(cv2.warpAffine(gradient, shear, (columns, rows)), 1, cv2.REDUCE_AVG)
        strengths.append(np.abs(row_means[:, 0]).max(axis=1))
    return np.array(strengths)


def _segment_below_hazy_sky(lightness: Float32Array) -> BoolArray:
    """Return the area below a sky that fades into the sea, or the entire image without one."""
    rows = lightness.shape[0]
    roughness = np.median(np.abs(lightness - cv2.blur(lightness, (3, 3))), axis=1)
    lowest_third = slice(2 * rows // 3, None)
    is_smooth = roughness < MAX_SKY_ROUGHNESS_RATIO * np.median(roughness[lowest_third])
    is_bright = lightness.mean(axis=1) > lightness[lowest_third].mean() + MIN_SKY_LIGHTNESS_EXCESS
    is_sky_row = is_smooth & is_bright
    sky_row_count = int(np.argmax(np.cumsum(np.where(is_sky_row, 1, -1)))) + 1
    if np.count_nonzero(is_sky_row[:sky_row_count]) <= MIN_SKY_ROW_FRACTION * rows:
        return np.ones(lightness.shape, bool)
    y, _ = np.indices(lightness.shape, np.float32)
    is_below: BoolArray = y > sky_row_count + SKY_MARGIN_ROW_FRACTION * rows
    return is_below


def _segment_water_colors(lab: Float32Array, surface_mask: BoolArray) -> BoolArray:
    """Return the pixels that are not much warmer than the surface's typical color.

    If enough of the surface is blue or green, only that part defines the typical color.
    """
    smoothed = cv2.blur(lab, (3, 3))
    warmth = WARMTH_B_WEIGHT * smoothed[..., 2] + WARMTH_A_WEIGHT * smoothed[..., 1]
    cool_mask = surface_mask & (warmth < NEUTRAL_WARMTH)
    has_cool_water = cool_mask.sum() > MIN_COOL_FRACTION * surface_mask.sum()
    samples = warmth[cool_mask if has_cool_water else surface_mask]
    median = float(np.median(samples)) if samples.size else 0.0
    threshold = max(median + MAX_WARMTH_EXCESS, min(median / 3, 0) + NEUTRAL_WARMTH)
    has_water_color: BoolArray = warmth < threshold
    return has_water_color


def _segment_objects(lightness: Float32Array, surface_mask: BoolArray) -> BoolArray:
    """Return the pixels whose contrast or texture is an outlier, with a margin of one pixel."""
    if not surface_mask.any():
        return surface_mask

    def find_outliers(values: Float32Array, minimum: float) -> BoolArray:
        return values > max(OBJECT_MEDIAN_RATIO * float(np.median(values[surface_mask])), minimum)

    background = cv2.medianBlur(lightness.astype(np.uint8), BACKGROUND_WINDOW_PX)
    contrast = np.abs(cv2.blur(lightness, (3, 3)) - background)
    texture = cv2.blur(np.abs(lightness - cv2.blur(lightness, (5, 5))), (5, 5))
    is_object = find_outliers(contrast, MIN_OBJECT_CONTRAST)
    is_object |= find_outliers(texture, MIN_OBJECT_TEXTURE)
    dilated: BoolArray = cv2.dilate(is_object.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    return dilated


def _remove_small_regions(mask: BoolArray) -> UInt8Array:
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, OPENING_SIZE_PX)
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, kernel)
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(opened, connectivity=4)
    is_large = statistics[:, cv2.CC_STAT_AREA] > MIN_REGION_FRACTION * opened.size
    return np.where(is_large[labels] & (opened > 0), np.uint8(255), np.uint8(0))
