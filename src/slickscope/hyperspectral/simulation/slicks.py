"""The shape, abundance and spectra of simulated oil."""

import cv2
import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import AnyArray, BoolArray, Float32Array, Float64Array
from slickscope.hyperspectral.simulation.fields import blur_image, draw_fractal_field, draw_windrows
from slickscope.hyperspectral.spectra.optics import OilLayer, compute_oil_layer_optics
from slickscope.segmentation.datasets.simulated_shapes import (
    draw_log_uniform,
    draw_random_field,
    draw_slick,
)

THICKNESS_CLASS_COUNT = 24  # oil spectra per scene, ordered from thin to thick
WINDROW_PROBABILITY = 0.8
BOOM_PROBABILITY = 0.15
MIN_THICKNESS_MM = 0.025
THICKNESS_RATIO = 100  # of the thickest class to the thinnest

# Even the palest emulsion is brown: its blue reflectance is well below its maximum.
BLUE_NM = 465
MAX_RELATIVE_BLUE_REFLECTANCE = 0.45
MAX_DARKENING_STEPS = 8


def draw_slick_mask(rng: Generator, size_px: int) -> BoolArray:
    """Draw windrows and up to three compact slicks. At least one of the two is present."""
    oil_mask = np.zeros((size_px, size_px), bool)
    if rng.random() < WINDROW_PROBABILITY:
        oil_mask |= draw_windrows(rng, size_px, draw_log_uniform(rng, 0.01, 0.35))
    min_slick_count = 0 if oil_mask.any() else 1
    for _ in range(rng.integers(min_slick_count, 4)):
        center = rng.uniform(0.1, 0.9, 2) * size_px
        if rng.random() < BOOM_PROBABILITY:  # booms give a slick straight edges
            rotation_deg = rng.choice((0, rng.uniform(0, 90)))
            side_lengths_px = np.exp(rng.uniform(2, 4.8, 2))
            corners = cv2.boxPoints((center, side_lengths_px, rotation_deg))
            cv2.fillConvexPoly(oil_mask.view(np.uint8), corners.round().astype(np.int32), 1)
        else:
            radius_px = draw_log_uniform(rng, 3, 70)
            oil_mask |= draw_slick(rng, size_px, (center[0], center[1]), radius_px)
    return oil_mask


def draw_oil_abundance(
    rng: Generator, oil_mask: BoolArray, *, is_pooled: bool
) -> tuple[Float32Array, AnyArray]:
    """Draw each pixel's oil abundance and thickness class.

    The sensor blurs a slick's edge, and sheen surrounds it, which maps of recoverable oil omit.
    A pooled slick, as behind a boom, has one thickness class and no sheen.
    """
    size_px = len(oil_mask)
    edge_sigma_px = rng.uniform(0.1, 0.9) if is_pooled else rng.uniform(0.4, 1.2)
    slick = blur_image(oil_mask, edge_sigma_px)
    sheen = blur_image(oil_mask, draw_log_uniform(rng, 2, 10)) * rng.uniform(0, 0.35)
    sheen_sigma = rng.uniform(0.2, 0.7)
    sheen *= np.exp(sheen_sigma * draw_random_field(rng, size_px, draw_log_uniform(rng, 3, 15)))
    texture_sigma = rng.uniform(0.1, 0.5)
    log_texture = texture_sigma * draw_random_field(rng, size_px, draw_log_uniform(rng, 1.5, 8))
    if is_pooled:
        abundance = slick * np.exp(rng.uniform(0, 0.4) * log_texture)
        return abundance, np.full(oil_mask.shape, rng.integers(THICKNESS_CLASS_COUNT))
    return (slick + sheen) * np.exp(log_texture), _draw_thickness_classes(rng, oil_mask)


def _draw_thickness_classes(rng: Generator, oil_mask: BoolArray) -> AnyArray:
    """Draw class indices that increase towards the interior of each slick."""
    interior_score = blur_image(oil_mask, draw_log_uniform(rng, 1, 5)) - rng.uniform(0.4, 0.9)
    trend = rng.uniform(2, 6) * interior_score
    noise = draw_fractal_field(rng, len(oil_mask), draw_log_uniform(rng, 10, 60), 0.3)
    class_indices: AnyArray = (THICKNESS_CLASS_COUNT - 1) / (1 + np.exp(-1.4 * (trend + noise)))
    return class_indices.round().astype(int)


def draw_oil_spectra(
    rng: Generator, wavelengths_nm: Float64Array, water_spectrum: Float64Array, *, is_pooled: bool
) -> Float64Array:
    """Draw the reflectance that each thickness class adds to the water, as (classes, bands)."""
    absorption_per_mm = draw_log_uniform(rng, 40, 400)
    absorption_decay_nm = rng.uniform(55, 130)
    class_positions = np.linspace(0, 1, THICKNESS_CLASS_COUNT)
    contrasts = _draw_contrasts(rng, class_positions, is_pooled=is_pooled)
    mean_oil_fraction = rng.uniform(0.05, 0.9)

    spectra = []
    for position, contrast in zip(class_positions, contrasts, strict=True):
        layer = OilLayer(
            thickness_mm=MIN_THICKNESS_MM * THICKNESS_RATIO**position * rng.lognormal(0, 0.4),
            scattering_exponent=rng.uniform(0, 1.2) + rng.uniform(0, 1.8) ** 2 * (1 - position),
            oil_fraction=np.clip(rng.normal(mean_oil_fraction, 0.2), 0.03, 0.93),
            absorption_per_mm=absorption_per_mm * rng.lognormal(0, 0.3),
            absorption_decay_nm=absorption_decay_nm * rng.lognormal(0, 0.2),
        )
        reflectance, transmittance = _compute_brown_layer_optics(wavelengths_nm, layer)
        skylight = rng.uniform(0, 0.05) * (450 / wavelengths_nm) ** 3
        difference = reflectance + (transmittance**2 - 1) * (water_spectrum + skylight)
        # Oil covers the fraction of a pixel that yields the target contrast.
        target_contrast = contrast * rng.lognormal(0, 0.25)
        pixel_fraction = np.minimum(target_contrast / difference.max().clip(1e-3), 1)
        spectra.append(difference * pixel_fraction)
    return np.array(spectra)


def _draw_contrasts(
    rng: Generator, class_positions: Float64Array, *, is_pooled: bool
) -> Float64Array:
    """Draw the maximum reflectance above the water's for each thickness class."""
    min_contrast = draw_log_uniform(rng, 0.004, 0.02)
    contrast_ratio = draw_log_uniform(rng, 3, 35)
    exponent = rng.uniform(1, 2.2)
    if is_pooled:
        return np.exp(rng.uniform(np.log(0.012), 0, THICKNESS_CLASS_COUNT))
    return min_contrast * contrast_ratio ** (class_positions**exponent)


def _compute_brown_layer_optics(
    wavelengths_nm: Float64Array, layer: OilLayer
) -> tuple[Float64Array, Float64Array]:
    """Double the absorption until `layer` is brown, and return reflectance and transmittance."""
    blue_band = np.abs(wavelengths_nm - BLUE_NM).argmin()
    for factor in 2.0 ** np.arange(MAX_DARKENING_STEPS):
        darker_layer = layer._replace(absorption_per_mm=layer.absorption_per_mm * factor)
        reflectance, transmittance = compute_oil_layer_optics(wavelengths_nm, darker_layer)
        if reflectance[blue_band] < MAX_RELATIVE_BLUE_REFLECTANCE * reflectance.max():
            break
    return reflectance, transmittance
