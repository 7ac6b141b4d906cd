"""Simulated objects that occlude the sea: ships, structures, land and clouds."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import BoolArray, Float32Array, Float64Array, UInt8Array
from slickscope.hyperspectral.simulation.fields import (
    Endmember,
    blur_image,
    draw_fractal_field,
    draw_spectral_gain,
    mix_endmembers,
)
from slickscope.hyperspectral.simulation.slicks import draw_slick_mask
from slickscope.hyperspectral.spectra import optics
from slickscope.segmentation.datasets.simulated_shapes import draw_log_uniform, draw_random_field

SHIP_ASPECT_RATIO = 5
MIN_OPAQUE_SHIP_LENGTH_PX = 8  # a shorter ship covers only part of its pixels
FISH_CAGE_PROBABILITY = 0.6
PLASTIC_PROBABILITY = 0.4
REEF_PROBABILITY = 0.15
MAX_SHALLOWS_ABUNDANCE = 0.45
MIN_LAND_OPACITY = 1e-3
CLOUD_OCCLUSION_FACTOR = 2.5  # a cloud occludes the sea well before it is opaque


class Occluder(NamedTuple):
    opacity: Float32Array  # (rows, columns), in [0, 1]
    endmembers: list[Endmember]

    def blend_into(self, reflectance: Float32Array) -> None:
        """Alpha-blend the occluder over `reflectance`, of (rows, columns, bands), in place."""
        is_covered = self.opacity > 0
        surface = mix_endmembers(
            [Endmember(abundance[is_covered], spectrum) for abundance, spectrum in self.endmembers]
        )
        alpha = self.opacity[is_covered, None]
        reflectance[is_covered] += alpha * (surface - reflectance[is_covered])


def draw_ship(rng: Generator, wavelengths_nm: Float64Array, size_px: int) -> Occluder:
    length_px = draw_log_uniform(rng, 2, 30)
    beam_px = max(length_px / SHIP_ASPECT_RATIO, 1)
    center = rng.uniform(0, size_px, 2)
    heading_deg = rng.uniform(0, 180)
    corners = cv2.boxPoints((center, (length_px, beam_px), heading_deg))
    hull_mask = np.zeros((size_px, size_px), np.uint8)
    cv2.fillConvexPoly(hull_mask, corners.round().astype(np.int32), 1)

    redness = rng.uniform(0, 0.85)
    absorption_edge_nm = rng.uniform(500, 750)
    exponent = np.minimum((wavelengths_nm - absorption_edge_nm) / 30, optics.MAX_EXPONENT)
    paint_spectrum = 1 - redness / (1 + np.exp(exponent))
    deck_spectrum = draw_log_uniform(rng, 0.08, 0.5) * paint_spectrum
    deck_spectrum *= draw_spectral_gain(rng, wavelengths_nm, log_sigma=0.2, correlation_nm=400)
    texture = np.exp(0.3 * draw_random_field(rng, size_px, 2))
    opacity = blur_image(hull_mask, 0.6) * min(length_px / MIN_OPAQUE_SHIP_LENGTH_PX, 1)
    return Occluder(opacity, [Endmember(texture, deck_spectrum)])


def draw_structures(rng: Generator, wavelengths_nm: Float64Array, size_px: int) -> Occluder:
    """Draw a bridge or pier as an elliptic arc, and sometimes a grid of fish cages."""
    structure_mask = np.zeros((size_px, size_px), np.uint8)
    axes_px = rng.uniform(0.3, 3, 2) * size_px
    center = size_px / 2 + axes_px / 2 * rng.choice((-1, 1), 2) * rng.dirichlet((1, 1)) ** 0.5
    width_px = int(rng.integers(1, 7))
    cv2.ellipse(structure_mask, (center, axes_px, 0), 1, width_px)
    if rng.random() < FISH_CAGE_PROBABILITY:
        _add_fish_cages(rng, structure_mask)

    spectrum = optics.compute_soil_reflectance(
        wavelengths_nm, redness=rng.uniform(0.2, 0.8), water_mm=draw_log_uniform(rng, 0.01, 0.5)
    )
    if rng.random() < PLASTIC_PROBABILITY:
        spectrum = _draw_plastic_spectrum(rng, wavelengths_nm)
    albedo = draw_log_uniform(rng, 0.04, 0.45)
    spectrum *= albedo * draw_spectral_gain(rng, wavelengths_nm, log_sigma=0.12, correlation_nm=350)
    texture = np.exp(0.3 * draw_random_field(rng, size_px, 3))
    opacity = blur_image(structure_mask, rng.uniform(0.5, 1.1))
    return Occluder(opacity, [Endmember(texture, spectrum)])


def _add_fish_cages(rng: Generator, structure_mask: UInt8Array) -> None:
    lattice_basis = rng.uniform(3, 8) * np.eye(2) + rng.normal(0, 1.5, (2, 2))
    origin = rng.uniform(0, len(structure_mask), 2)
    lattice_indices = np.indices(rng.integers(3, 16, 2).tolist()).reshape(2, -1).T
    corners = origin + lattice_indices @ lattice_basis
    cage_size_px = rng.integers(0, 4, 2)
    for corner in corners.round().astype(int):
        opposite_corner = corner + cage_size_px
        cv2.rectangle(structure_mask, corner.tolist(), opposite_corner.tolist(), 1, cv2.FILLED)


def _draw_plastic_spectrum(rng: Generator, wavelengths_nm: Float64Array) -> Float64Array:
    """Draw pale plastic, which has the same hydrocarbon absorptions as oil."""
    absorption = optics.sum_gaussian_peaks(wavelengths_nm, optics.HYDROCARBON_ABSORPTION_PER_MM)
    absorption *= draw_log_uniform(rng, 0.1, 1)
    continuum = 1 - rng.uniform(0, 0.7) * np.exp((400 - wavelengths_nm) / 90)
    spectrum: Float64Array = continuum / (1 + absorption)
    return spectrum


class LandCoverSpectra(NamedTuple):
    green_vegetation: Float64Array
    dry_vegetation: Float64Array
    soil: Float64Array
    sand: Float64Array


BEACH_COVER_INDICES = (2, 3)  # soil and sand, in `LandCoverSpectra`


def draw_land(rng: Generator, wavelengths_nm: Float64Array, size_px: int) -> Occluder:
    """Draw land with four cover types, surrounded by shallow water."""
    land_mask = _draw_land_mask(rng, size_px)
    land_fraction = blur_image(land_mask, rng.uniform(0.5, 1.5))
    shore_weight = 1 - blur_image(land_mask, draw_log_uniform(rng, 1, 6))
    cover_spectra = _draw_land_cover_spectra(rng, wavelengths_nm)
    cover_abundances = _draw_land_cover_abundances(rng, shore_weight, len(cover_spectra))
    endmembers = []
    for abundance, spectrum in zip(cover_abundances, cover_spectra, strict=True):
        gain = draw_spectral_gain(rng, wavelengths_nm, log_sigma=0.07, correlation_nm=300)
        endmembers.append(Endmember(land_fraction * abundance, spectrum * gain))

    # The seabed is visible in shallow water, and bright land illuminates the haze above it.
    shallows = rng.uniform(0, 1.2) * blur_image(land_mask, draw_log_uniform(rng, 2, 10))
    shallows_fraction = np.minimum(shallows, MAX_SHALLOWS_ABUNDANCE) * (1 - land_fraction)
    path_length_m = draw_log_uniform(rng, 0.2, 3)
    transmittance = np.exp(-path_length_m * optics.compute_water_absorption_per_m(wavelengths_nm))
    adjacency = rng.uniform(0, 0.15) * cover_spectra.green_vegetation
    endmembers.append(Endmember(shallows_fraction, cover_spectra.soil * transmittance + adjacency))

    opacity = np.maximum(land_fraction + shallows_fraction, 1e-6)
    return Occluder(
        np.where(opacity > MIN_LAND_OPACITY, opacity, 0),
        [Endmember(abundance / opacity, spectrum) for abundance, spectrum in endmembers],
    )


def _draw_land_mask(rng: Generator, size_px: int) -> BoolArray:
    correlation_px = draw_log_uniform(rng, 40, 250)
    elevation = draw_fractal_field(rng, size_px, correlation_px, rng.uniform(0.15, 0.5))
    area_fraction = draw_log_uniform(rng, 0.03, 0.75)
    if rng.random() < REEF_PROBABILITY:  # reefs and mud banks can have a slick's shape
        return draw_slick_mask(rng, size_px)
    land_mask: BoolArray = elevation > np.quantile(elevation, 1 - area_fraction)
    return land_mask


def _draw_land_cover_spectra(rng: Generator, wavelengths_nm: Float64Array) -> LandCoverSpectra:
    green_vegetation = optics.compute_vegetation_reflectance(
        wavelengths_nm,
        chlorophyll=rng.uniform(0.8, 2),
        brown_pigment=0.3,
        water_mm=rng.uniform(0.3, 1),
    )
    green_vegetation *= rng.uniform(0.4, 1)
    dry_vegetation = optics.compute_vegetation_reflectance(
        wavelengths_nm,
        chlorophyll=rng.uniform(0, 0.3),
        brown_pigment=rng.uniform(1, 3),
        water_mm=0.15,
    )
    dry_vegetation *= rng.uniform(0.4, 0.9)
    soil = optics.compute_soil_reflectance(
        wavelengths_nm, redness=rng.uniform(0.6, 0.9), water_mm=draw_log_uniform(rng, 0.01, 0.6)
    )
    soil *= rng.uniform(0.07, 0.4)
    sand = optics.compute_soil_reflectance(wavelengths_nm, redness=rng.uniform(0.1, 0.6))
    sand *= draw_log_uniform(rng, 0.08, 0.5)
    return LandCoverSpectra(green_vegetation, dry_vegetation, soil, sand)


def _draw_land_cover_abundances(
    rng: Generator, shore_weight: Float32Array, cover_count: int
) -> Float32Array:
    """Draw (covers, rows, columns) as a textured softmax of random fields."""
    size_px = len(shore_weight)
    logits = [
        draw_fractal_field(rng, size_px, draw_log_uniform(rng, 5, 60), 0.6) + rng.normal()
        for _ in range(cover_count)
    ]
    beach_index = rng.choice(BEACH_COVER_INDICES)
    logits[beach_index] += rng.uniform(0, 8) * shore_weight
    abundances: Float32Array = np.exp(2 * np.array(logits))
    texture = np.exp(0.25 * draw_random_field(rng, size_px, 2))
    abundances *= texture / abundances.sum(axis=0)
    return abundances


def add_clouds(
    rng: Generator, wavelengths_nm: Float64Array, reflectance: Float32Array
) -> Float32Array:
    """Add clouds and their shadows to `reflectance` in place, and return each pixel's occlusion."""
    size_px = len(reflectance)
    field = draw_fractal_field(rng, size_px, draw_log_uniform(rng, 25, 120), rng.uniform(0.2, 0.5))
    area_fraction = draw_log_uniform(rng, 0.02, 0.3)
    thickness = (field - np.quantile(field, 1 - area_fraction)).clip(0)
    opacity: Float32Array = 1 - np.exp(-draw_log_uniform(rng, 0.15, 3) * thickness)

    shadow_offset_px = rng.integers(-size_px // 3, size_px // 3, 2).tolist()
    shadow = np.roll(opacity, shadow_offset_px, (0, 1))[..., None] * rng.uniform(0, 1)
    direct_light_fraction = 1 - 0.3 * (400 / wavelengths_nm) ** 3
    reflectance *= 1 - shadow * direct_light_fraction.astype(np.float32)
    path_reflectance = rng.uniform(0, 0.015) * (450 / wavelengths_nm) ** 3
    reflectance -= shadow * path_reflectance.astype(np.float32)

    cloud_spectrum = _draw_cloud_spectrum(rng, wavelengths_nm)
    reflectance += opacity[..., None] * (cloud_spectrum.astype(np.float32) - reflectance)
    return (CLOUD_OCCLUSION_FACTOR * opacity).clip(0, 1)


def _draw_cloud_spectrum(rng: Generator, wavelengths_nm: Float64Array) -> Float64Array:
    path_length_m = draw_log_uniform(rng, 1e-5, 4e-4)
    spectrum = 1 / (1 + path_length_m * optics.compute_water_absorption_per_m(wavelengths_nm))
    slope = (wavelengths_nm / 800) ** rng.uniform(-0.15, 0.25)
    spectrum *= slope * draw_spectral_gain(rng, wavelengths_nm, log_sigma=0.07, correlation_nm=200)
    return rng.uniform(0.2, 0.7) * spectrum
