"""Hydrocarbon absorption features, which identify oil and indicate thick emulsion."""

from typing import NamedTuple

import numpy as np

from slickscope.core.arrays import BoolArray, Float32Array
from slickscope.hyperspectral.preprocessing.channels import BLUE, Channels, WavelengthRange

# Empirical multiples of `Absorption.emulsion_depth`.
MIN_HYDROCARBON_DEPTH = 0.95  # dry vegetation and soil seldom reach it
CONCLUSIVE_1730_NM_DEPTH = 2.0  # makes the feature at 1.2 um, which water vapor blurs, optional
MIN_CONTINUUM_REFLECTANCE = 0.01  # a darker pixel has a depth of 0


class Absorption(NamedTuple):
    window_nm: WavelengthRange
    shoulders_nm: tuple[WavelengthRange, ...]  # their mean is the continuum
    emulsion_depth: float  # the minimum band depth of thick emulsion

    def is_covered_by(self, channels: Channels) -> bool:
        return channels.covers_ranges(self.window_nm, *self.shoulders_nm)

    def compute_relative_depth(
        self, channels: Channels, residuals: Float32Array, glint: Float32Array
    ) -> Float32Array:
        """Return the band depth of (channels, pixels), as a multiple of `emulsion_depth`."""
        shoulder_weights = [channels.get_range_weights(shoulder) for shoulder in self.shoulders_nm]
        weights = [np.mean(shoulder_weights, axis=0), channels.get_range_weights(self.window_nm)]
        continuum, center = np.array(weights) @ residuals - glint
        depth: Float32Array = 1 - center / continuum.clip(MIN_CONTINUUM_REFLECTANCE)
        depth[continuum <= MIN_CONTINUUM_REFLECTANCE] = 0
        return depth / self.emulsion_depth


# The depths lie between those of the thin and thick Deepwater Horizon emulsions in the USGS
# Spectral Library. At 1200 nm the nearer shoulder is listed twice, to double its weight.
ABSORPTION_1200_NM = Absorption((1190, 1225), ((1040, 1090), (1250, 1290), (1250, 1290)), 0.055)
ABSORPTION_1730_NM = Absorption((1710, 1745), ((1625, 1680),), 0.145)
ABSORPTION_2310_NM = Absorption((2290, 2330), ((2170, 2250),), 0.30)


def list_strong_absorptions(channels: Channels) -> list[Absorption]:
    """Return those of the absorptions at 1730 and 2310 nm that `channels` cover."""
    absorptions = (ABSORPTION_1730_NM, ABSORPTION_2310_NM)
    return [absorption for absorption in absorptions if absorption.is_covered_by(channels)]


def can_detect_emulsion(channels: Channels) -> bool:
    absorptions = (ABSORPTION_1200_NM, ABSORPTION_1730_NM, ABSORPTION_2310_NM)
    return all(absorption.is_covered_by(channels) for absorption in absorptions)


def classify_absorptions(
    channels: Channels, residuals: Float32Array
) -> tuple[BoolArray, BoolArray]:
    """Return which of (channels, pixels) have hydrocarbon absorptions, and which are emulsion."""
    no_pixels = np.zeros(residuals.shape[1], bool)
    glint = _estimate_glint(channels, residuals)
    strong_depths = [
        absorption.compute_relative_depth(channels, residuals, glint)
        for absorption in list_strong_absorptions(channels)
    ]
    if not strong_depths:
        return no_pixels, no_pixels
    has_hydrocarbons = np.mean(strong_depths, axis=0) > MIN_HYDROCARBON_DEPTH
    if not can_detect_emulsion(channels):
        return has_hydrocarbons, no_pixels

    depth_1200_nm = ABSORPTION_1200_NM.compute_relative_depth(channels, residuals, glint)
    depth_1730_nm, depth_2310_nm = strong_depths
    is_confirmed = (depth_1200_nm > 1) | (depth_1730_nm > CONCLUSIVE_1730_NM_DEPTH)
    return has_hydrocarbons, (depth_1730_nm > 1) & (depth_2310_nm > 1) & is_confirmed


def _estimate_glint(channels: Channels, residuals: Float32Array) -> Float32Array:
    """Bound the glint by the blue residual, and by half of that in the deepest absorption."""
    ranges_nm = (BLUE, ABSORPTION_2310_NM.window_nm)
    weights = np.array([channels.get_range_weights(range_nm) for range_nm in ranges_nm])
    blue, absorption_center = weights @ residuals
    glint: Float32Array = np.minimum(blue, absorption_center / 2).clip(0)
    return glint
