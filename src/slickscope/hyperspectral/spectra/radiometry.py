"""Inference of a cube's quantity (reflectance or radiance), scale and illumination."""

from typing import NamedTuple

import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, Float32Array, Float64Array
from slickscope.hyperspectral.spectra import optics
from slickscope.hyperspectral.spectra.wavelengths import is_aviris


class Window(NamedTuple):
    center_nm: float
    half_width_nm: float

    def contains(self, wavelengths_nm: Float64Array) -> BoolArray:
        is_inside: BoolArray = np.abs(wavelengths_nm - self.center_nm) < self.half_width_nm
        return is_inside

    def compute_mean(self, spectrum: AnyArray, wavelengths_nm: Float64Array) -> float:
        """Return NaN if the window has no band, so that every comparison with it is false."""
        values = spectrum[self.contains(wavelengths_nm)]
        return float(values.mean()) if len(values) else np.nan


BLUE_WINDOW = Window(470, 30)
RED_WINDOW = Window(650, 45)
NIR_WINDOW = Window(850, 45)
SWIR_WINDOW = Window(2200, 45)
OXYGEN_WINDOW = Window(762, 5.5)
OXYGEN_SHOULDERS = (Window(746, 6), Window(780, 6))
MAX_OXYGEN_TRANSMITTANCE = 0.85

# Empirical bounds on the ratio of a scene's variation at 2.2 um to that in the red and NIR.
# Sunlight at 2.2 um has a twentieth of its intensity in the red.
MAX_RADIANCE_SWIR_RATIO = 0.15
MIN_REFLECTANCE_SWIR_RATIO = 0.35

# The reflectance scale, by the exclusive upper bound on the scene's bright values.
SCALE_BY_MAX_BRIGHTNESS = {1.5e-4: 1e-4, 0.003: 0.01, 1.5: 1.0, 100: 100.0}
MAX_REFLECTANCE_SCALE = 10_000.0
BRIGHTNESS_PERCENTILE = 90

# AVIRIS multiplies integer radiance by these gains, and documents them only in a separate file.
AVIRIS_GAINS = (1, 2, 4)
AVIRIS_GAIN_BOUNDARIES_NM = (1385, 1875)
UNIT_GAIN_WINDOW = Window(1040, 50)
HIGH_GAIN_WINDOW = Window(2160, 50)
MIN_GAIN_VARIANCE_RATIO = 2


def infer_quantity(spectra: Float32Array, wavelengths_nm: Float64Array) -> str | None:
    """Classify (pixels, bands) as "radiance" or "reflectance", or return None if ambiguous.

    Radiance shows the oxygen absorption line and the sun's decline towards 2.2 um.
    """
    ranks = np.array([10, 50, 90, 99]) * len(spectra) // 100
    p10, median, p90, p99 = np.sort(np.nan_to_num(spectra), axis=0)[ranks]

    # A poor atmospheric correction leaves these features in the values, but not in their variation.
    # If the values are clipped at 0, only the bright pixels show the variation.
    is_clipped = SWIR_WINDOW.compute_mean(p10 == 0, wavelengths_nm) > 0
    variation = p99 - median if is_clipped else median - p10
    swir_variation = SWIR_WINDOW.compute_mean(variation, wavelengths_nm)
    vnir_variation = np.min(
        [window.compute_mean(variation, wavelengths_nm) for window in (RED_WINDOW, NIR_WINDOW)]
    )
    blue = BLUE_WINDOW.compute_mean(median, wavelengths_nm)
    red = RED_WINDOW.compute_mean(median, wavelengths_nm)
    has_skylight = blue > red > 0

    if _has_oxygen_line(p90, wavelengths_nm) and _has_oxygen_line(p90 - p10, wavelengths_nm):
        return "radiance"
    if swir_variation < MAX_RADIANCE_SWIR_RATIO * vnir_variation and has_skylight:
        return "radiance"
    if swir_variation > MIN_REFLECTANCE_SWIR_RATIO * vnir_variation:
        return "reflectance"
    return None


def _has_oxygen_line(spectrum: Float32Array, wavelengths_nm: Float64Array) -> bool:
    line_center = OXYGEN_WINDOW.compute_mean(spectrum, wavelengths_nm)
    return all(
        line_center <= MAX_OXYGEN_TRANSMITTANCE * shoulder.compute_mean(spectrum, wavelengths_nm)
        for shoulder in OXYGEN_SHOULDERS
    )


def estimate_reflectance_scale(spectra: Float64Array) -> float:
    """Return the value that represents a reflectance of 1 in (pixels, bands).

    It is below 1 if a header's scale factor was applied twice.
    """
    brightness = np.percentile(spectra.max(axis=1), BRIGHTNESS_PERCENTILE)
    for max_brightness, scale in SCALE_BY_MAX_BRIGHTNESS.items():
        if brightness < max_brightness:
            return scale
    return MAX_REFLECTANCE_SCALE


def estimate_illumination(
    radiance: Float32Array, wavelengths_nm: Float64Array, usable_bands: BoolArray
) -> Float64Array:
    """Return the spectrum of a white surface, up to a factor, for radiance of (pixels, bands)."""
    sunlight = optics.compute_solar_spectrum(wavelengths_nm)
    illumination = sunlight * optics.compute_air_transmittance(wavelengths_nm)
    if is_aviris(wavelengths_nm):
        apparent_reflectance = radiance / illumination.clip(1e-6)
        if _has_aviris_gains(apparent_reflectance, wavelengths_nm, usable_bands):
            gain_indices = np.digitize(wavelengths_nm, AVIRIS_GAIN_BOUNDARIES_NM)
            illumination *= np.take(AVIRIS_GAINS, gain_indices)
    return illumination


def _has_aviris_gains(
    spectra: AnyArray, wavelengths_nm: Float64Array, usable_bands: BoolArray
) -> bool:
    """Return whether the scene varies more at 2.2 um than at 1 um, which few surfaces do."""
    high_gain_bands = usable_bands & HIGH_GAIN_WINDOW.contains(wavelengths_nm)
    unit_gain_bands = usable_bands & UNIT_GAIN_WINDOW.contains(wavelengths_nm)
    high_gain_variance = _estimate_signal_variance(spectra[:, high_gain_bands])
    unit_gain_variance = _estimate_signal_variance(spectra[:, unit_gain_bands])
    return high_gain_variance > MIN_GAIN_VARIANCE_RATIO * unit_gain_variance


def _estimate_signal_variance(spectra: AnyArray) -> float:
    """Return the covariance of the even and odd bands, whose noise is independent."""
    spectra = spectra[np.isfinite(spectra).all(axis=1)]
    if min(spectra.shape) < 2:
        return np.nan
    return float(np.cov(spectra[:, ::2].mean(axis=1), spectra[:, 1::2].mean(axis=1))[0, 1])
