"""The bands that a model was trained on, and their matching to another cube's bands."""

from dataclasses import dataclass

import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, Float32Array, Float64Array
from slickscope.core.errors import InputError
from slickscope.hyperspectral.preprocessing.channels import Channels
from slickscope.hyperspectral.structures import Cube

MATCH_TOLERANCE_NM = 6.0
MAX_INTERPOLATED_FRACTION = 0.1  # of the model's bands, which may be unreadable in a cube


@dataclass(frozen=True, eq=False)
class BandSet:
    wavelengths_nm: Float64Array | None
    used_bands: BoolArray
    window_centers_nm: Float64Array | None = None  # None if the channels are groups of bands

    @property
    def used_band_count(self) -> int:
        return int(np.count_nonzero(self.used_bands))

    @property
    def channel_count(self) -> int:
        if self.window_centers_nm is None:
            return len(Channels.from_groups(self.used_band_count))
        return len(self.window_centers_nm)

    def find_nearest_bands(self, cube: Cube) -> tuple[AnyArray, BoolArray]:
        """Return the index of the cube's nearest band for each band, and whether it matches."""
        distances = np.abs(np.subtract.outer(*self._get_band_positions(cube)))
        return distances.argmin(axis=1), distances.min(axis=1) <= MATCH_TOLERANCE_NM

    def compute_resampling_weights(self, cube: Cube) -> Float32Array:
        """Return the linear interpolation weights, as (used bands, cube bands)."""
        model_positions, cube_positions = self._get_band_positions(cube)
        nearest_indices, is_matched = self.find_nearest_bands(cube)
        _reject_missing_wavelengths(model_positions[self.used_bands & ~is_matched])
        is_unreadable = ~cube.readable_bands[nearest_indices[self.used_bands]]
        if is_unreadable.mean() > MAX_INTERPOLATED_FRACTION:
            raise InputError(
                f"{np.count_nonzero(is_unreadable)} of the model's {len(is_unreadable)} bands are "
                f"empty or marked bad, expected at most {MAX_INTERPOLATED_FRACTION:.0%}. "
                "Train a model on cubes with these bands."
            )
        source_indices = np.flatnonzero(cube.readable_bands)
        source_indices = source_indices[np.argsort(cube_positions[source_indices])]
        source_positions = cube_positions[source_indices]
        target_positions = model_positions[self.used_bands]
        weights = np.zeros((len(target_positions), len(cube_positions)), np.float32)
        for index, one_hot in zip(source_indices, np.eye(len(source_indices)), strict=True):
            weights[:, index] = np.interp(target_positions, source_positions, one_hot)
        return weights

    def match_channels(self, cube: Cube) -> Channels:
        """Return the model's channels, with weights for the bands of `cube`."""
        if self.window_centers_nm is None:
            group_weights = Channels.from_groups(self.used_band_count).weights
            return Channels(group_weights @ self.compute_resampling_weights(cube))
        channels = Channels.from_windows(require_wavelengths(cube), cube.usable_bands)
        assert channels.centers_nm is not None
        _reject_missing_wavelengths(np.setdiff1d(self.window_centers_nm, channels.centers_nm))
        is_used = np.isin(channels.centers_nm, self.window_centers_nm)
        return Channels(channels.weights[is_used], channels.centers_nm[is_used])

    def _get_band_positions(self, cube: Cube) -> tuple[AnyArray, AnyArray]:
        """Return the wavelengths of the model and the cube, or indices if the model has none."""
        if self.wavelengths_nm is not None:
            return self.wavelengths_nm, require_wavelengths(cube)
        band_count = len(self.used_bands)
        if cube.band_count != band_count:
            raise InputError(
                f"the cube has {cube.band_count} bands, but the model has no wavelengths and "
                f"expects exactly {band_count}. Train with `sensor` or `wavelengths`."
            )
        return np.arange(band_count), np.arange(band_count)


def require_wavelengths(cube: Cube) -> Float64Array:
    if cube.wavelengths_nm is None:
        raise InputError("the cube has no wavelengths. Specify `sensor='aviris'` or `wavelengths`.")
    return cube.wavelengths_nm


def _reject_missing_wavelengths(missing_nm: Float64Array) -> None:
    if not len(missing_nm):
        return
    min_nm = missing_nm.min()
    max_nm = missing_nm.max()
    description = f"{len(missing_nm)} wavelengths from {min_nm:.0f} to {max_nm:.0f} nm"
    if min_nm == max_nm:
        description = f"{min_nm:.0f} nm"
    raise InputError(
        f"the model requires bands at {description}, where the cube has no usable band. "
        "Train a model on cubes from this sensor."
    )
