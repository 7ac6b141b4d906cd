"""Estimation of a `WaterBackground` from a cube's sample spectra. The thresholds are empirical."""

from typing import NamedTuple

import numpy as np

from slickscope.core.arrays import BoolArray, Float64Array
from slickscope.hyperspectral.preprocessing.background import WaterBackground
from slickscope.hyperspectral.preprocessing.channels import BLUE, GREEN, NIR, RED, SWIR, Channels
from slickscope.hyperspectral.spectra.radiometry import (
    estimate_illumination,
    estimate_reflectance_scale,
)
from slickscope.hyperspectral.structures import Cube

MIN_WATER_PIXELS = 24
INITIAL_WATER_FRACTION = 1 / 3  # the least oily third is water, even in a large spill
REFINEMENT_ITERATIONS = 3

# The top-of-atmosphere reflectance of water, which sets the scale of radiance.
APPARENT_WATER_REFLECTANCE = 0.11
# Water's visible reflectance minus its NIR reflectance, which checks a guessed scale.
MIN_WATER_CONTRAST = 0.012
TYPICAL_WATER_CONTRAST = 0.05
MAX_WATER_CONTRAST = 0.14

# Water, unlike land and cloud, is darker in the NIR than in the visible.
MAX_WATER_NIR_REFLECTANCE = 0.2
MAX_RADIANCE_NIR_TO_VISIBLE = 0.8
MIN_RADIANCE_BLUE_TO_RED = 0.5  # blue skylight is present over all water
MIN_REFLECTANCE_BLUE_TO_RED = 0.3  # only muddy water is redder
MAX_MUDDY_NIR_TO_RED = 0.4

# Standard deviations, in reflectance.
NOISE_FLOOR_SIGMA = 1.5e-4
WEAK_GLINT_SIGMA = 1e-3
MIN_GLINT_TO_NOISE_VARIANCE = 8
WHITE_CORRECTION_RANGE = (0.3, 3)


class WaterCandidates(NamedTuple):
    values: Float64Array  # (pixels, channels)
    white_reference: Float64Array  # an initial estimate
    outlier_scores: Float64Array  # the lowest are the most likely to be water


def estimate_background(cube: Cube, channels: Channels) -> WaterBackground | None:
    """Return None if the scene has fewer than `MIN_WATER_PIXELS` samples of open water."""
    values = channels.bin_spectra(cube.sample_spectra)
    if len(values) < MIN_WATER_PIXELS:
        return None
    if not channels.has_color:
        candidates = _select_colorless_candidates(values)
    elif cube.quantity == "radiance":
        candidates = _select_radiance_candidates(cube, channels, values)
    else:
        candidates = _select_reflectance_candidates(channels, values)
    values, white_reference, outlier_scores = candidates
    if len(values) < MIN_WATER_PIXELS:
        return None

    initial_fraction = max(INITIAL_WATER_FRACTION, MIN_WATER_PIXELS / len(values))
    is_water = outlier_scores <= np.quantile(outlier_scores, initial_fraction)
    for _ in range(REFINEMENT_ITERATIONS):
        background = _fit_background(channels, values[is_water], white_reference)
        is_water |= background.classify_water_pixels(values)
    return _fit_background(channels, values[is_water], white_reference)


def _select_colorless_candidates(values: Float64Array) -> WaterCandidates:
    """Without color channels, assume that the median spectrum is water."""
    median_spectrum = np.median(values, axis=0)
    scale = max(np.abs(median_spectrum).max(), 1e-12) / APPARENT_WATER_REFLECTANCE
    white_reference = np.full(values.shape[1], scale)
    return WaterCandidates(values, white_reference, (values - median_spectrum).std(axis=1))


class Colors(NamedTuple):
    """Each pixel's mean reflectance in four wavelength ranges."""

    blue: Float64Array
    green: Float64Array
    red: Float64Array
    nir: Float64Array

    @classmethod
    def from_reflectance(cls, channels: Channels, reflectance: Float64Array) -> Colors:
        weights = [channels.get_range_weights(range_nm) for range_nm in (BLUE, GREEN, RED, NIR)]
        return cls(*np.array(weights) @ reflectance.T)

    @property
    def max_visible(self) -> Float64Array:
        maximum: Float64Array = np.maximum.reduce([self.blue, self.green, self.red])
        return maximum

    @property
    def oil_index(self) -> Float64Array:
        return self.red + self.nir - 2 * self.blue


def _select_radiance_candidates(
    cube: Cube, channels: Channels, values: Float64Array
) -> WaterCandidates:
    assert cube.wavelengths_nm is not None
    illumination = estimate_illumination(
        cube.sample_spectra, cube.wavelengths_nm, cube.usable_bands
    )
    white_reference = channels.weights @ illumination
    colors = Colors.from_reflectance(channels, values / white_reference)
    is_candidate = colors.nir < MAX_RADIANCE_NIR_TO_VISIBLE * colors.max_visible
    is_candidate &= colors.blue > MIN_RADIANCE_BLUE_TO_RED * colors.red
    if is_candidate.any():
        water_brightness = np.quantile(colors.max_visible[is_candidate], 0.25)
        white_reference *= water_brightness / APPARENT_WATER_REFLECTANCE
    return WaterCandidates(values[is_candidate], white_reference, colors.oil_index[is_candidate])


def _select_reflectance_candidates(channels: Channels, values: Float64Array) -> WaterCandidates:
    scale = estimate_reflectance_scale(values)
    white_reference = np.full(len(channels), scale)
    colors = Colors.from_reflectance(channels, values / white_reference)
    is_dark_in_nir = colors.nir < np.minimum(colors.max_visible, MAX_WATER_NIR_REFLECTANCE)
    is_blue = colors.blue > MIN_REFLECTANCE_BLUE_TO_RED * colors.red
    is_muddy = colors.nir < MAX_MUDDY_NIR_TO_RED * colors.red
    is_candidate = is_dark_in_nir & (is_blue | is_muddy)
    if scale != 1 and is_candidate.any():
        white_reference *= _estimate_scale_correction(colors, is_candidate)
    return WaterCandidates(values[is_candidate], white_reference, colors.oil_index[is_candidate])


def _estimate_scale_correction(colors: Colors, is_candidate: BoolArray) -> float:
    """Return a factor for a guessed reflectance scale, or 1 if the water's contrast confirms it."""
    contrasts = (colors.max_visible - colors.nir)[is_candidate]
    lower_quartile, upper_quartile = np.quantile(contrasts, (0.25, 0.75))
    is_scale_too_low = lower_quartile > MAX_WATER_CONTRAST
    # Oil reduces the contrast, so only the clearest water can show that the scale is too high.
    is_scale_too_high = (
        upper_quartile < MIN_WATER_CONTRAST
        and np.quantile(colors.nir, 0.99) * TYPICAL_WATER_CONTRAST < lower_quartile
    )
    if is_scale_too_low or is_scale_too_high:
        return float(lower_quartile / TYPICAL_WATER_CONTRAST)
    return 1.0


def _fit_background(
    channels: Channels, water_values: Float64Array, white_reference: Float64Array
) -> WaterBackground:
    pixel_count, channel_count = water_values.shape
    mean = water_values.mean(axis=0)
    residuals = (water_values - mean) / white_reference
    white_correction = _estimate_white_correction(channels, residuals)
    covariance = residuals.T @ residuals / pixel_count
    covariance /= np.outer(white_correction, white_correction)
    # Diagonal loading: a small sample underestimates the smallest eigenvalues.
    sampling_variance = np.median(np.linalg.eigvalsh(covariance)) * 2 * channel_count / pixel_count
    covariance += (NOISE_FLOOR_SIGMA**2 + sampling_variance) * np.eye(channel_count)
    return WaterBackground(channels, mean, white_reference * white_correction, covariance)


def _estimate_white_correction(channels: Channels, residuals: Float64Array) -> Float64Array:
    """Regress each channel on the glint, which has the spectrum of the sun.

    The regression is shrunk towards 1, more strongly if the glint is close to the noise.
    """
    if channels.has_color:
        dark_range_nm = SWIR if channels.covers_ranges(SWIR) else NIR
        glint = residuals @ channels.get_range_weights(dark_range_nm)
    else:
        glint = residuals.mean(axis=1)
    # The variation that adjacent channels do not have in common is noise.
    noise_variance = np.median(np.diff(residuals, axis=1).var(axis=0)) / 2
    shrinkage = WEAK_GLINT_SIGMA**2
    if glint.var() < MIN_GLINT_TO_NOISE_VARIANCE * noise_variance:
        shrinkage += 2 * noise_variance
    glint_covariance = glint @ residuals / len(residuals)
    slopes: Float64Array = (glint_covariance + shrinkage) / (glint.var() + shrinkage)
    return slopes.clip(*WHITE_CORRECTION_RANGE)
