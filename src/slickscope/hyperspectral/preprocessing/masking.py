"""Land and cloud masks, under which the sea is not observed. The thresholds are empirical."""

import cv2
import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, Float32Array
from slickscope.hyperspectral.preprocessing.channels import Channels
from slickscope.hyperspectral.preprocessing.spectral_indices import SpectralIndices

# Reflectance above the water's.
MIN_CLOUD_REFLECTANCE = 0.07
MIN_LAND_REFLECTANCE = 0.035
MIN_BRIGHT_REFLECTANCE = 0.03
MIN_VEGETATION_NIR_REFLECTANCE = 3 * MIN_LAND_REFLECTANCE  # for sensors without SWIR bands

MIN_VEGETATION_RED_EDGE_TO_NIR = 0.3
# Bare ground is brighter at 1.6 um than in this range. Oil is dark in the blue, so a pale pixel
# needs a smaller ratio to be classified as ground.
SOIL_REFERENCE_RANGE_NM = (990, 1090)
MIN_SOIL_SWIR_RATIO = 1.0
MIN_PALE_SOIL_SWIR_RATIO = 0.7

CLOUD_EROSION_RADIUS_PX = 2
CLOUD_DILATION_RADIUS_PX = 3
LAND_WINDOW_PX = 15
MIN_LAND_FRACTION = 0.22  # of the window
LAND_DILATION_RADIUS_PX = LAND_WINDOW_PX // 3
SHORE_WIDTH_PX = 2


def classify_white_pixels(indices: SpectralIndices) -> BoolArray:
    return indices.white > np.maximum(indices.nir / 2, MIN_CLOUD_REFLECTANCE)


def classify_bright_pixels(indices: SpectralIndices) -> BoolArray:
    return indices.white + np.maximum(indices.nir, indices.swir) > MIN_BRIGHT_REFLECTANCE


def classify_land_pixels(
    channels: Channels,
    indices: SpectralIndices,
    deglinted_residuals: Float32Array,
    has_hydrocarbons: BoolArray,
) -> BoolArray:
    """Return which of (channels, pixels) are vegetation or bare ground.

    Both remain bright at 1.6 um, where the water in seaweed and in emulsion absorbs.
    """
    is_vegetation = indices.red_edge > MIN_VEGETATION_RED_EDGE_TO_NIR * indices.nir
    if not indices.swir.any():
        return is_vegetation & (indices.nir > MIN_VEGETATION_NIR_REFLECTANCE)
    is_pale = indices.white > MIN_LAND_REFLECTANCE
    min_ratio = np.where(is_pale, MIN_PALE_SOIL_SWIR_RATIO, MIN_SOIL_SWIR_RATIO).astype(np.float32)
    reference = channels.get_range_weights(SOIL_REFERENCE_RANGE_NM) @ deglinted_residuals
    is_soil = (indices.swir > min_ratio * reference) & ~has_hydrocarbons
    is_land: BoolArray = (indices.swir > MIN_LAND_REFLECTANCE) & (is_vegetation | is_soil)
    return is_land


def compute_cloud_mask(is_white: BoolArray) -> BoolArray:
    """Select the large white regions. Erosion removes the small ones, which are glint."""
    if not is_white.any():
        return is_white
    cloud_interiors = cv2.erode(is_white.view(np.uint8), _make_disk(CLOUD_EROSION_RADIUS_PX))
    return _dilate_mask(cloud_interiors, CLOUD_DILATION_RADIUS_PX)


def compute_land_mask(is_land: BoolArray, is_bright: BoolArray) -> BoolArray:
    """Select dense clusters of land pixels, nearby bright pixels and the shore's mixed pixels."""
    if not is_land.any():
        return is_land
    density = cv2.blur(is_land.view(np.uint8) * np.uint8(255), (LAND_WINDOW_PX, LAND_WINDOW_PX))
    is_dense_land = (density > 255 * MIN_LAND_FRACTION) & is_land
    is_near_land = _dilate_mask(is_dense_land, LAND_DILATION_RADIUS_PX)
    return _dilate_mask(is_near_land & (is_bright | is_land), SHORE_WIDTH_PX)


def _dilate_mask(mask: AnyArray, radius_px: int) -> BoolArray:
    dilated_mask: BoolArray = cv2.dilate(mask.view(np.uint8), _make_disk(radius_px)).view(bool)
    return dilated_mask


def _make_disk(radius_px: int) -> AnyArray:
    diameter_px = 2 * radius_px + 1
    kernel: AnyArray = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter_px, diameter_px))
    return kernel
