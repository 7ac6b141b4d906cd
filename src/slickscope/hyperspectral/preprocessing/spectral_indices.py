"""Matched-filter outputs and band indices, computed from residuals over the water background."""

from typing import NamedTuple

import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, Float32Array
from slickscope.hyperspectral.preprocessing.absorptions import list_strong_absorptions
from slickscope.hyperspectral.preprocessing.background import WaterBackground
from slickscope.hyperspectral.preprocessing.channels import (
    BLUE,
    GREEN,
    NIR,
    RED,
    RED_EDGE,
    SWIR,
    Channels,
)

# Empirical thresholds for the pseudo-labels.
MIN_OIL_Z_SCORE = 5.0
MIN_OIL_REFLECTANCE = 0.008
MAX_WATER_Z_SCORE = MIN_OIL_Z_SCORE / 2
MAX_WATER_OIL_REFLECTANCE = MIN_OIL_REFLECTANCE / 3
MIN_WATER_LOOK_ALIKE_RATIO = 2

# The index value of each look-alike per unit of oil reflectance that it can imitate (empirical).
SEAWEED_RED_EDGE_RATIO = 0.35
SEDIMENT_GREEN_RATIO = 0.25
GLINT_WHITE_RATIO = 2


class SpectralIndices(NamedTuple):
    """Reflectance above the water's, per pixel. `white` is removed from all the other indices.

    The field order is the order of the network's input channels, so stored models depend on it.
    """

    thin_oil: Float32Array  # matched filter
    thick_oil: Float32Array  # matched filter
    red: Float32Array
    nir: Float32Array
    swir: Float32Array  # 0 if the sensor covers no strong hydrocarbon absorption
    hydrocarbon: Float32Array  # the absorptions at 1.73 and 2.3 um, or 0 if not covered
    green: Float32Array  # height above the line from blue to red: sediment and shallow water
    red_edge: Float32Array  # the step at 700 nm beyond the steady slope of oil: vegetation
    white: Float32Array  # glint, foam and cloud

    @classmethod
    def from_residuals(
        cls, background: WaterBackground, residuals: Float32Array
    ) -> SpectralIndices:
        """Compute the indices of (channels, pixels), with one matrix product."""
        weights = [*background.oil_filters, *_compute_index_weights(background.channels)]
        *index_values, visible_slope, nir_slope = np.array(weights, np.float32) @ residuals
        indices = cls(*index_values)
        indices.red_edge[:] -= np.maximum(np.maximum(visible_slope, nir_slope), 0)
        return indices

    def select_pixels(self, pixel_indices: AnyArray) -> SpectralIndices:
        return SpectralIndices(*(values[pixel_indices] for values in self))

    def compute_z_scores(self, background: WaterBackground) -> Float32Array:
        """Return the larger matched-filter output, in standard deviations of the water."""
        thin_sigma, thick_sigma = background.oil_filter_sigmas.tolist()
        z_scores: Float32Array = np.maximum(
            self.thin_oil / thin_sigma, self.thick_oil / thick_sigma
        )
        return z_scores

    def select_confident_pixels(self, background: WaterBackground) -> tuple[BoolArray, BoolArray]:
        """Return which pixels are confidently oil, and which are confidently not oil."""
        oil_reflectance = np.maximum(self.thin_oil, self.thick_oil)
        z_scores = self.compute_z_scores(background)
        look_alike_reflectance = np.maximum.reduce(
            [
                self.red_edge / SEAWEED_RED_EDGE_RATIO,
                self.green / SEDIMENT_GREEN_RATIO,
                self.white / GLINT_WHITE_RATIO,
            ]
        )
        is_oil = (
            (z_scores > MIN_OIL_Z_SCORE)
            & (oil_reflectance > MIN_OIL_REFLECTANCE)
            & (look_alike_reflectance < oil_reflectance)
        )
        is_water = (
            (z_scores < MAX_WATER_Z_SCORE)
            | (oil_reflectance < MAX_WATER_OIL_REFLECTANCE)
            | (look_alike_reflectance > MIN_WATER_LOOK_ALIKE_RATIO * oil_reflectance)
        )
        return is_oil, is_water


def _compute_index_weights(channels: Channels) -> list[Float32Array]:
    """Return weights for the fields from `red` to `white`, then for the slopes beside 700 nm."""
    ranges_nm = (BLUE, GREEN, RED, RED_EDGE, NIR, SWIR)
    blue, green, red, red_edge, nir, swir = map(channels.get_range_weights, ranges_nm)
    absorption_weights = [
        channels.get_range_weights(absorption.shoulders_nm[0])
        - channels.get_range_weights(absorption.window_nm)
        for absorption in list_strong_absorptions(channels)
    ]
    # Without an absorption feature, a high SWIR index would misclassify bright oil as land.
    swir_index = np.zeros_like(blue)
    hydrocarbon_index = np.zeros_like(blue)
    if absorption_weights:
        swir_index = swir - blue
        hydrocarbon_index = 2 * np.mean(absorption_weights, axis=0)
    green_index = green - 0.6 * blue - 0.4 * red
    visible_slope = red - green
    nir_slope = 1.4 * (nir - red_edge)  # extrapolated to the interval from red to the red edge
    return [
        red - blue,
        nir - blue,
        swir_index,
        hydrocarbon_index,
        green_index,
        red_edge - red,
        blue,
        visible_slope,
        nir_slope,
    ]
