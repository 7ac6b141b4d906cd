"""Spectral binning: the few broad channels to which a cube's bands are reduced."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from slickscope.core.arrays import BoolArray, Float32Array, Float64Array

type WavelengthRange = tuple[float, float]  # in nm

# The windows avoid water vapor, and isolate the absorptions of chlorophyll and oil.
WINDOWS_NM = (
    (410, 445), (445, 485), (485, 520), (520, 560), (560, 600), (600, 645), (645, 690),
    (705, 740), (740, 790), (790, 840), (840, 890), (990, 1040), (1040, 1090), (1190, 1225),
    (1250, 1290), (1540, 1625), (1625, 1680), (1710, 1745), (2070, 2170), (2170, 2250),
    (2290, 2330),
)  # fmt: skip
BLUE = (445, 520)
GREEN = (520, 600)
RED = (645, 690)
RED_EDGE = (740, 790)
NIR = (790, 890)
SWIR = (1540, 1680)

MIN_COLOR_CHANNELS = 9  # with fewer, seaweed and sediment are misclassified as oil
MAX_GROUP_COUNT = 20  # groups of adjacent bands, for cubes to which the windows do not apply


@dataclass(frozen=True, eq=False)
class Channels:
    weights: Float32Array  # (channels, bands): each row averages a subset of the bands
    centers_nm: Float64Array | None = None

    @classmethod
    def from_windows(cls, wavelengths_nm: Float64Array, usable_bands: BoolArray) -> Self:
        """Create a channel for each of `WINDOWS_NM` that contains a usable band."""
        starts_nm, stops_nm = np.array(WINDOWS_NM, float).T[..., None]
        membership = (wavelengths_nm >= starts_nm) & (wavelengths_nm < stops_nm) & usable_bands
        has_bands = membership.any(axis=1)
        centers_nm = (starts_nm + stops_nm)[has_bands, 0] / 2
        return cls(_compute_averaging_weights(membership[has_bands]), centers_nm)

    @classmethod
    def from_groups(cls, band_count: int, group_count: int | None = None) -> Self:
        """Create channels from equally sized groups of adjacent bands."""
        group_count = group_count or min(MAX_GROUP_COUNT, band_count)
        edges = np.linspace(0, band_count, group_count + 1)[:, None] // 1
        starts = edges[:-1]
        stops = np.maximum(edges[1:], starts + 1)  # groups overlap if they outnumber the bands
        band_indices = np.arange(band_count)
        return cls(_compute_averaging_weights((band_indices >= starts) & (band_indices < stops)))

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def has_color(self) -> bool:
        """Whether the channels suffice to separate oil from water without labels."""
        if len(self) < MIN_COLOR_CHANNELS:
            return False
        return self.covers_ranges(BLUE, GREEN, RED, RED_EDGE, NIR)

    def covers_ranges(self, *ranges_nm: WavelengthRange) -> bool:
        return all(self.get_range_weights(range_nm).any() for range_nm in ranges_nm)

    def get_range_weights(self, range_nm: WavelengthRange) -> Float32Array:
        """Return weights that average the channels in `range_nm`, or zeros if there are none."""
        if self.centers_nm is None:
            return np.zeros(len(self), np.float32)
        start_nm, stop_nm = range_nm
        is_inside = (self.centers_nm > start_nm) & (self.centers_nm < stop_nm)
        return _compute_averaging_weights(is_inside)

    def bin_spectra(self, spectra: Float32Array) -> Float64Array:
        """Convert (pixels, bands) to (pixels, channels), dropping pixels with a missing value."""
        used_bands = self.weights.any(axis=0)
        values: Float64Array = (spectra[:, used_bands] @ self.weights[:, used_bands].T).astype(
            float
        )
        return values[np.isfinite(values).all(axis=1)]


def _compute_averaging_weights(membership: BoolArray) -> Float32Array:
    member_counts = np.count_nonzero(membership, axis=-1, keepdims=True)
    weights: Float32Array = np.where(membership, 1 / member_counts.clip(1), 0).astype(np.float32)
    return weights
