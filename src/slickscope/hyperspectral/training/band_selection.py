"""Selection of the bands and channels that all training cubes support."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from slickscope.core.arrays import BoolArray, Float64Array
from slickscope.core.errors import InputError, add_error_context
from slickscope.hyperspectral.preprocessing.background_estimation import estimate_background
from slickscope.hyperspectral.preprocessing.band_matching import BandSet
from slickscope.hyperspectral.preprocessing.bands import find_noisy_bands, get_paper_noisy_bands
from slickscope.hyperspectral.preprocessing.channels import Channels
from slickscope.hyperspectral.preprocessing.features import FeatureExtractor
from slickscope.hyperspectral.presets import Preset
from slickscope.hyperspectral.structures import MIN_BAND_COUNT, Cube


@dataclass(frozen=True, eq=False)
class BandAvailability:
    """The usable and noisy bands of one cube, indexed like the reference bands."""

    cube_name: str
    quantity: str | None
    usable_bands: BoolArray
    noisy_bands: BoolArray
    window_centers_nm: Float64Array | None  # None if the cube has no color channels
    has_water: bool

    @classmethod
    def from_cube(cls, cube: Cube, reference_bands: BandSet) -> Self:
        if not cube.has_data:
            raise InputError("the cube contains only nodata. Exclude it from training.")
        if (cube.wavelengths_nm is None) != (reference_bands.wavelengths_nm is None):
            raise InputError(
                "only some scenes have wavelengths. Specify `sensor` or `wavelengths`."
            )
        nearest_indices, is_matched = reference_bands.find_nearest_bands(cube)
        channels = _find_color_channels(cube)
        return cls(
            cube_name=cube.name,
            quantity=cube.quantity,
            usable_bands=cube.readable_bands[nearest_indices] & is_matched,
            noisy_bands=find_noisy_bands(cube.sample_spectra)[nearest_indices],
            window_centers_nm=None if channels is None else channels.centers_nm,
            has_water=channels is not None and estimate_background(cube, channels) is not None,
        )


def select_common_bands(cubes: Iterable[Cube], preset: Preset) -> FeatureExtractor:
    """Select the first cube's bands, except those that any cube lacks or that are noisy in all."""
    reference_bands = None
    availabilities = []
    for cube in cubes:
        if reference_bands is None:
            reference_bands = BandSet(cube.wavelengths_nm, np.ones(cube.band_count, bool))
        with add_error_context(cube.name):
            availabilities.append(BandAvailability.from_cube(cube, reference_bands))
    assert reference_bands is not None

    quantity = _require_common_quantity(availabilities)
    wavelengths_nm = reference_bands.wavelengths_nm
    noisy_bands = None
    if preset.uses_paper_band_list:
        noisy_bands = get_paper_noisy_bands(len(reference_bands.used_bands), wavelengths_nm)
    if noisy_bands is None:
        noisy_bands = np.all([bands.noisy_bands for bands in availabilities], axis=0)
    used_bands = np.all([bands.usable_bands for bands in availabilities], axis=0) & ~noisy_bands
    common_bands = BandSet(wavelengths_nm, used_bands, _intersect_windows(availabilities))
    if common_bands.used_band_count < MIN_BAND_COUNT:
        raise InputError(
            f"the scenes have {common_bands.used_band_count} usable bands in common, expected at "
            f"least {MIN_BAND_COUNT}. Use scenes from one sensor."
        )
    return FeatureExtractor(common_bands, quantity)


def _find_color_channels(cube: Cube) -> Channels | None:
    if cube.wavelengths_nm is None:
        return None
    channels = Channels.from_windows(cube.wavelengths_nm, cube.usable_bands)
    return channels if channels.has_color else None


def _require_common_quantity(availabilities: Sequence[BandAvailability]) -> str | None:
    name_by_quantity = {
        bands.quantity: bands.cube_name for bands in availabilities if bands.quantity
    }
    if len(name_by_quantity) > 1:
        raise InputError(
            f"{name_by_quantity['radiance']} contains radiance, but "
            f"{name_by_quantity['reflectance']} contains reflectance. "
            "Train a separate model for each quantity."
        )
    return next(iter(name_by_quantity), None)


def _intersect_windows(availabilities: Sequence[BandAvailability]) -> Float64Array | None:
    """Return the common windows, or None if a cube has no color or no cube has visible water."""
    windows = [
        bands.window_centers_nm for bands in availabilities if bands.window_centers_nm is not None
    ]
    if len(windows) < len(availabilities) or not any(bands.has_water for bands in availabilities):
        return None
    common_windows: Float64Array = reduce(np.intersect1d, windows)
    return common_windows
