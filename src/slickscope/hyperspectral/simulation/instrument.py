"""The simulated atmosphere and spectrometer, whose parameters vary between flights."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import Float32Array, Float64Array
from slickscope.hyperspectral.simulation.fields import draw_spectral_gain, draw_spectral_noise
from slickscope.hyperspectral.spectra import optics
from slickscope.segmentation.datasets.simulated_shapes import draw_log_uniform

PEAK_RADIANCE = 52.0  # of a white surface under a high sun, in uW/cm2/nm/sr
MIN_CORRECTABLE_TRANSMITTANCE = 0.05  # atmospheric correction sets more opaque bands to 0
MISREGISTRATION_PROBABILITY = 0.4
STRIPE_COMPONENT_COUNT = 3
# The additional noise at both ends of the spectral range.
RANGE_END_NOISE = (optics.GaussianPeak(350, 60, 3), optics.GaussianPeak(2500, 150, 1.5))


class BandResponse(NamedTuple):
    """A band records `reflectance * gain + offset`, plus Gaussian noise."""

    gain: Float64Array
    offset: Float64Array
    noise_sigma: Float64Array


def apply_instrument_effects(
    rng: Generator, wavelengths_nm: Float64Array, values: Float32Array, *, is_radiance: bool
) -> None:
    """Convert `values` in place from surface reflectance to recorded reflectance or radiance."""
    response = _draw_band_response(rng, wavelengths_nm, is_radiance=is_radiance)
    if rng.random() < MISREGISTRATION_PROBABILITY:
        _apply_misregistration(rng, wavelengths_nm, values)
    stripes = _draw_stripes(rng, wavelengths_nm, len(values), response.noise_sigma)
    values *= response.gain.astype(np.float32)
    values += (response.offset + stripes).astype(np.float32)
    noise_sigma = response.noise_sigma.astype(np.float32)
    values += rng.standard_normal(values.shape, np.float32) * noise_sigma


def _draw_band_response(
    rng: Generator, wavelengths_nm: Float64Array, *, is_radiance: bool
) -> BandResponse:
    transmittance = optics.compute_air_transmittance(wavelengths_nm, draw_log_uniform(rng, 0.5, 2))
    rayleigh = rng.uniform(0.03, 0.1) * (450 / wavelengths_nm) ** rng.uniform(3, 4)
    haze = rng.uniform(0, 0.03) * (550 / wavelengths_nm) ** rng.uniform(0.3, 1.6)
    gain = _draw_calibration_error(rng, wavelengths_nm, is_radiance=is_radiance)
    noise_sigma = _draw_noise_sigma(rng, wavelengths_nm)
    if is_radiance:
        gain *= PEAK_RADIANCE * optics.compute_solar_spectrum(wavelengths_nm)
        surface_gain = gain * transmittance
        return BandResponse(surface_gain, surface_gain * (rayleigh + haze), gain * noise_sigma)

    # Atmospheric correction is imperfect, and amplifies the noise in absorbing bands.
    residual_offset = rng.uniform(0, 0.7) * rayleigh + haze - rng.uniform(0, 0.005)
    band_weights = np.where(transmittance > MIN_CORRECTABLE_TRANSMITTANCE, 1.0, 0.0)
    return BandResponse(
        gain=band_weights * (gain * transmittance**0.15),
        offset=band_weights * residual_offset,
        noise_sigma=band_weights * (noise_sigma / transmittance**0.7),
    )


def _draw_calibration_error(
    rng: Generator, wavelengths_nm: Float64Array, *, is_radiance: bool
) -> Float64Array:
    """Draw a gain near 1 with a constant, a broad, a narrow and a per-band component."""
    scale = rng.uniform(0.75, 1.25)
    gain = scale * draw_spectral_gain(rng, wavelengths_nm, log_sigma=0.06, correlation_nm=700)
    max_log_sigma = 0.1 if is_radiance else 0.03
    log_sigma = max_log_sigma * rng.random()
    gain *= draw_spectral_gain(rng, wavelengths_nm, log_sigma=log_sigma, correlation_nm=120)
    gain *= 1 + 0.015 * rng.standard_normal(len(wavelengths_nm))
    return gain


def _draw_noise_sigma(rng: Generator, wavelengths_nm: Float64Array) -> Float64Array:
    """Draw the noise per band. Narrow bands and the ends of the range collect less light."""
    band_ranks = wavelengths_nm.argsort().argsort()
    band_spacing_nm = np.abs(np.gradient(np.sort(wavelengths_nm)))[band_ranks]
    bandwidth_nm = np.clip(band_spacing_nm, 3, 50)
    noise_sigma: Float64Array = draw_log_uniform(rng, 3e-4, 2.5e-3) * np.sqrt(10 / bandwidth_nm)
    noise_sigma *= 1 + optics.sum_gaussian_peaks(wavelengths_nm, RANGE_END_NOISE)
    return noise_sigma


def _apply_misregistration(
    rng: Generator, wavelengths_nm: Float64Array, values: Float32Array
) -> None:
    """Shift the bands of each of four spectrometers by a fraction of a column, in place."""
    boundaries_nm = rng.uniform((600, 1000, 1800), (700, 1300, 1900))
    for start_nm, stop_nm in pairwise((0, *boundaries_nm, np.inf)):
        bands = (wavelengths_nm >= start_nm) & (wavelengths_nm < stop_nm)
        shift_px = np.float32(rng.uniform(0, 0.4))
        neighbors = np.roll(values[..., bands], rng.choice((-1, 1)), 1)
        values[..., bands] += shift_px * (neighbors - values[..., bands])


def _draw_stripes(
    rng: Generator, wavelengths_nm: Float64Array, size_px: int, noise_sigma: Float64Array
) -> Float64Array:
    """Draw an offset for each row or each column, shaped to broadcast against the scene."""
    coefficients = rng.standard_normal((size_px, STRIPE_COMPONENT_COUNT))
    spectra = [draw_spectral_noise(rng, wavelengths_nm, 300) for _ in range(STRIPE_COMPONENT_COUNT)]
    stripes = (coefficients @ spectra) * noise_sigma * draw_log_uniform(rng, 0.03, 1)
    return np.expand_dims(stripes, axis=int(rng.integers(2)))
