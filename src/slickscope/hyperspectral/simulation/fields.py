"""Random spatial fields, random spectra and linear mixing, shared by the simulator's stages."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import AnyArray, BoolArray, Float32Array, Float64Array
from slickscope.segmentation.datasets.simulated_shapes import draw_log_uniform, draw_random_field

OCTAVE_COUNT = 3
LACUNARITY = 2.7  # ratio of the correlation lengths of successive octaves
FIRST_KNOT_NM = 300
LAST_KNOT_NM = 2700
CONVERGENCE_LINE_PROBABILITY = 0.5


class Endmember(NamedTuple):
    """One component of a linear spectral mixture."""

    abundance: AnyArray  # per pixel
    spectrum: Float64Array


def mix_endmembers(endmembers: list[Endmember]) -> Float32Array:
    """Return the abundance-weighted sum of the spectra, with the bands on the last axis."""
    abundances, spectra = zip(*endmembers, strict=True)
    abundance_stack = np.stack(abundances, -1, dtype=np.float32)
    mixture: Float32Array = abundance_stack @ np.array(spectra, np.float32)
    return mixture


def blur_image(image: AnyArray, sigma_px: float) -> Float32Array:
    blurred_image: Float32Array = cv2.GaussianBlur(image.astype(np.float32), (0, 0), sigma_px)
    return blurred_image


def draw_fractal_field(
    rng: Generator, size_px: int, correlation_px: float, persistence: float
) -> Float32Array:
    """Draw square fractal noise with a standard deviation of about 1."""
    amplitudes = persistence ** np.arange(OCTAVE_COUNT)
    octaves = [
        draw_random_field(rng, size_px, max(correlation_px / LACUNARITY**octave, 1))
        for octave in range(OCTAVE_COUNT)
    ]
    return np.tensordot((amplitudes / np.linalg.norm(amplitudes)).astype(np.float32), octaves, 1)


def draw_spectral_noise(
    rng: Generator, wavelengths_nm: Float64Array, correlation_nm: float
) -> Float64Array:
    """Draw a spectrum with a standard deviation of about 1, to represent unmodeled variation."""
    knots_nm = np.arange(FIRST_KNOT_NM, LAST_KNOT_NM + correlation_nm, correlation_nm)
    noise: Float64Array = np.interp(wavelengths_nm, knots_nm, rng.standard_normal(len(knots_nm)))
    return noise


def draw_spectral_gain(
    rng: Generator, wavelengths_nm: Float64Array, *, log_sigma: float, correlation_nm: float
) -> Float64Array:
    """Draw a log-normal factor near 1 for each band."""
    return np.exp(log_sigma * draw_spectral_noise(rng, wavelengths_nm, correlation_nm))


def draw_windrows(rng: Generator, size_px: int, area_fraction: float) -> BoolArray:
    """Draw a mask of clustered streaks that cover about `area_fraction` of the scene."""
    correlation_px = draw_log_uniform(rng, 4, 40)
    elongation = draw_log_uniform(rng, 1, 4)
    field = draw_fractal_field(rng, 2 * size_px, correlation_px, rng.uniform(0.15, 0.7))
    warp = cv2.getRotationMatrix2D((size_px / 2, size_px / 2), rng.uniform(0, 180), 1)
    warp[0] /= elongation
    warp[:, 2] += size_px / 2
    warp_flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    field = cv2.warpAffine(field, warp, (size_px, size_px), flags=warp_flags)
    if rng.random() < CONVERGENCE_LINE_PROBABILITY:  # floating matter collects where currents meet
        field = 0.25 * draw_random_field(rng, size_px, correlation_px) - 2 * np.abs(field)
    clustering = rng.uniform(0.1, 0.8)
    field += clustering * draw_random_field(rng, size_px, draw_log_uniform(rng, 50, 200))
    windrow_mask: BoolArray = field > np.quantile(field, 1 - area_fraction)
    return windrow_mask
