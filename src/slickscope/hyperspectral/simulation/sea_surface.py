"""Endmembers of the simulated sea: water, glint, foam and floating seaweed."""

import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import Float32Array, Float64Array
from slickscope.hyperspectral.simulation.fields import (
    Endmember,
    blur_image,
    draw_fractal_field,
    draw_spectral_gain,
    draw_spectral_noise,
    draw_windrows,
)
from slickscope.hyperspectral.simulation.slicks import draw_slick_mask
from slickscope.hyperspectral.spectra import optics
from slickscope.segmentation.datasets.simulated_shapes import draw_log_uniform, draw_random_field

CLEAR_SEDIMENT_RANGE_G_M3 = (0.02, 0.5)
TURBID_SEDIMENT_RANGE_G_M3 = (0.5, 15)
CALM_STREAK_PROBABILITY = 0.3
# Some seaweed rafts have a slick's shape, so that only the spectrum distinguishes them.
SLICK_SHAPED_SEAWEED_PROBABILITY = 0.2


def draw_water(
    rng: Generator, wavelengths_nm: Float64Array, size_px: int, *, is_turbid: bool
) -> list[Endmember]:
    """Draw the water. The first endmember is uniform, and the others are deviations from it."""
    sediment_range = TURBID_SEDIMENT_RANGE_G_M3 if is_turbid else CLEAR_SEDIMENT_RANGE_G_M3
    sediment_g_m3 = draw_log_uniform(rng, *sediment_range)
    chlorophyll_mg_m3 = draw_log_uniform(rng, 0.05, 3)
    dissolved_absorption_per_m = draw_log_uniform(rng, 0.01, 0.3)
    constituents = np.array([chlorophyll_mg_m3, dissolved_absorption_per_m, sediment_g_m3])
    water_spectrum = optics.compute_water_reflectance(wavelengths_nm, *constituents)
    endmembers = [Endmember(np.ones((size_px, size_px)), water_spectrum)]

    for one_hot in np.eye(len(constituents)):  # one plume for each constituent
        plume_constituents = constituents * (1 + one_hot * draw_log_uniform(rng, 0.3, 4))
        plume_spectrum = optics.compute_water_reflectance(wavelengths_nm, *plume_constituents)
        endmembers.append(Endmember(_draw_plume(rng, size_px), plume_spectrum - water_spectrum))

    texture_spectra = (
        np.exp((400 - wavelengths_nm) / 90),
        (450 / wavelengths_nm) ** 2,
        draw_spectral_noise(rng, wavelengths_nm, 250) / 3,
    )
    for spectrum in texture_spectra:
        coarse_texture = draw_random_field(rng, size_px, draw_log_uniform(rng, 5, 80))
        fine_texture = draw_random_field(rng, size_px, 1)
        amplitude = draw_log_uniform(rng, 1e-4, 3e-3)
        endmembers.append(Endmember((coarse_texture + fine_texture) * amplitude, spectrum))
    return endmembers


def _draw_plume(rng: Generator, size_px: int) -> Float32Array:
    field = draw_fractal_field(rng, size_px, draw_log_uniform(rng, 25, 250), rng.uniform(0.2, 0.6))
    edge_sharpness = draw_log_uniform(rng, 0.5, 12)
    abundance: Float32Array = 0.5 + 0.5 * np.tanh(edge_sharpness * (field - rng.uniform(0, 1)))
    return abundance


def draw_glint_and_foam(
    rng: Generator, wavelengths_nm: Float64Array, reflectance: float, oil_abundance: Float32Array
) -> list[Endmember]:
    """Draw glint, which has `reflectance` on the sunward side of the swath, and foam."""
    size_px = len(oil_abundance)
    cross_track_ramp = np.linspace(rng.uniform(0.2, 1), 1, size_px)
    cross_track_factor = cross_track_ramp[:: rng.choice((-1, 1))] ** 2
    facet_sigma = rng.uniform(0.1, 0.6)
    log_facet_factor = facet_sigma * draw_random_field(rng, size_px, draw_log_uniform(rng, 1, 4))

    # A slick, or any calm streak, has more or less glint than the surrounding sea.
    calm_streaks = blur_image(draw_windrows(rng, size_px, 0.1), 1.5)
    if rng.random() >= CALM_STREAK_PROBABILITY:
        calm_streaks.fill(0)
    wave_damping = np.maximum(np.minimum(oil_abundance, 1), calm_streaks)
    log_damping_factor = rng.uniform(-0.7, 0.7) * wave_damping
    glint = reflectance * cross_track_factor * np.exp(log_facet_factor + log_damping_factor)

    whitecap_mask = rng.random((size_px, size_px)) < draw_log_uniform(rng, 1e-5, 3e-3)
    glint_spectrum = (550 / wavelengths_nm) ** rng.uniform(-0.1, 0.2)
    glint_spectrum *= draw_spectral_gain(rng, wavelengths_nm, log_sigma=0.05, correlation_nm=300)
    foam = rng.uniform(0.05, 0.4) * blur_image(whitecap_mask, 0.6)
    foam_spectrum = 1 / (1 + 0.02 * optics.compute_water_absorption_per_m(wavelengths_nm) ** 0.7)
    return [Endmember(glint, glint_spectrum), Endmember(foam, foam_spectrum)]


def draw_seaweed(rng: Generator, wavelengths_nm: Float64Array, size_px: int) -> Endmember:
    raft_mask = draw_windrows(rng, size_px, draw_log_uniform(rng, 0.003, 0.06))
    if rng.random() < SLICK_SHAPED_SEAWEED_PROBABILITY:
        raft_mask = draw_slick_mask(rng, size_px)
    rafts = blur_image(raft_mask, rng.uniform(0.4, 1))
    density = draw_log_uniform(rng, 0.02, 0.4) * np.exp(0.4 * draw_random_field(rng, size_px, 5))
    spectrum = optics.compute_vegetation_reflectance(
        wavelengths_nm,
        chlorophyll=rng.uniform(0.4, 1.3),
        brown_pigment=rng.uniform(0, 3),
        water_mm=draw_log_uniform(rng, 0.4, 8),
    )
    spectrum *= draw_spectral_gain(rng, wavelengths_nm, log_sigma=0.08, correlation_nm=300)
    return Endmember(rafts * density, spectrum)
