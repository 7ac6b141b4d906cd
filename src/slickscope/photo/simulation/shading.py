"""Shades the simulated surface: upwelling light, plus each facet's reflection of sky and sun.

Colors are RGB gray levels, in arrays of shape (3, rows, columns). The parameters are empirical.
"""

import cv2
import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import AnyArray, Float32Array, UInt8Array
from slickscope.photo.simulation.surface import CLASS_THRESHOLDS
from slickscope.photo.structures.photo import resize_image
from slickscope.segmentation.datasets.simulated_shapes import draw_random_field

WATER_COLORS = np.array(
    [(8, 48, 92), (6, 78, 104), (26, 92, 88), (18, 44, 58), (62, 82, 76), (20, 70, 130)]
)
ZENITH_COLORS = np.array([(90, 140, 205), (150, 165, 180), (125, 155, 195)])
CRUDE_COLORS = np.array([(22, 18, 16), (64, 38, 20), (132, 62, 26)])
COLOR_GAIN_RANGE = (0.85, 1.15)

HAZE_LEVEL_RANGE = (195, 225)
HAZE_TINT = np.array([-4, 2, 8], np.float32)
SKY_HAZE_DECAY = 4  # per unit of the sine of the elevation
SEA_HAZE_DECAY = 40  # per unit of the sine of the depression
SEA_HAZE_OPACITY = 0.3
CLOUD_LEVEL = 240
CLOUD_OPACITY = 0.45

SUN_ELEVATION_RANGE_RAD = (0.45, 1)
MAX_GLINT_INTENSITY = 2500
GLINT_CONCENTRATION = 150
AUREOLE_INTENSITY = 330
AUREOLE_CONCENTRATION = 3

NORMAL_REFLECTANCE = 0.09  # in Schlick's approximation
MIN_INCIDENCE_COSINE = 0.02
REFLECTION_GAIN = 0.85
FILM_REFLECTANCE = 0.12  # in addition to that of water
RGB_WAVELENGTHS_UM = np.array([0.61, 0.54, 0.46], np.float32)
FRINGE_AMPLITUDE = 0.06
# Fringes and opacity ramp up from these relative thicknesses, with these slopes.
FRINGE_ONSET = 0.36
FRINGE_SLOPE = 14
OPACITY_ONSET = 0.58
OPACITY_SLOPE = 12


def shade_surface(
    rng: Generator, rays: Float32Array, slopes: Float32Array, thickness: Float32Array
) -> UInt8Array:
    """Return the RGB image for the view `rays`, the wave `slopes` and the film's `thickness`."""
    water_color = _draw_color(rng, WATER_COLORS)
    zenith_color = _draw_color(rng, ZENITH_COLORS)
    crude_color = _draw_color(rng, CRUDE_COLORS)
    haze_color = np.float32(rng.uniform(*HAZE_LEVEL_RANGE)) + HAZE_TINT[:, None, None]

    def compute_sky_color(directions: AnyArray) -> AnyArray:
        haze_weight = np.exp(-SKY_HAZE_DECAY * np.abs(directions[2]))
        color: AnyArray = zenith_color + (haze_color - zenith_color) * haze_weight
        return color

    incidence_cosine, reflected_rays = _reflect_rays(rays, slopes)
    reflected_light = compute_sky_color(reflected_rays) + _draw_sunlight(rng, reflected_rays)
    reflectance, upwelling_light = _compute_surface_optics(
        incidence_cosine, thickness, water_color, crude_color
    )
    reflection = (reflected_light - upwelling_light) * reflectance.clip(0, 1) * REFLECTION_GAIN
    image = upwelling_light + reflection
    horizon_weight = np.exp(SEA_HAZE_DECAY * np.minimum(rays[2], 0))
    image += (haze_color - image) * horizon_weight * SEA_HAZE_OPACITY

    sky_mask = rays[2] > 0
    if sky_mask.any():
        clouds = _draw_clouds(rng, thickness.shape)
        sky = compute_sky_color(rays)
        image = np.where(sky_mask, sky + (CLOUD_LEVEL - sky) * clouds * CLOUD_OPACITY, image)
    sensor_noise = rng.standard_normal(thickness.shape, np.float32)
    pixels: UInt8Array = cv2.merge(list((image + sensor_noise).clip(0, 255).astype(np.uint8)))
    return pixels


def _draw_color(rng: Generator, palette: AnyArray) -> Float32Array:
    base_color = rng.choice(palette)
    color: Float32Array = (base_color * rng.uniform(*COLOR_GAIN_RANGE, 3)).astype(np.float32)
    return color[:, None, None]


def _reflect_rays(rays: Float32Array, slopes: Float32Array) -> tuple[AnyArray, AnyArray]:
    """Return the cosine of the angle of incidence, and the unit direction of the reflection."""
    cosine = (slopes[0] * rays[0] + slopes[1] * rays[1] - rays[2]).clip(MIN_INCIDENCE_COSINE, 1)
    normals = np.stack([-slopes[0], -slopes[1], np.ones_like(cosine)])
    reflected_rays = rays + 2 * cosine * normals
    reflected_rays /= np.sqrt((reflected_rays**2).sum(axis=0))
    return cosine, reflected_rays


def _draw_sunlight(rng: Generator, directions: AnyArray) -> AnyArray:
    """Return the light of a random sun in each direction: a narrow glint and a wide aureole."""
    azimuth = rng.uniform(0, 2 * np.pi)
    elevation = rng.uniform(*SUN_ELEVATION_RANGE_RAD)
    sun_direction = np.array([np.sin(azimuth), np.cos(azimuth), np.tan(elevation)], np.float32)
    sun_direction *= float(np.cos(elevation))
    cosine_offset = np.tensordot(sun_direction, directions, 1) - 1
    glint = MAX_GLINT_INTENSITY * rng.random() ** 2 * np.exp(cosine_offset * GLINT_CONCENTRATION)
    sunlight: AnyArray = glint + AUREOLE_INTENSITY * np.exp(cosine_offset * AUREOLE_CONCENTRATION)
    return sunlight


def _compute_surface_optics(
    incidence_cosine: AnyArray,
    thickness: Float32Array,
    water_color: Float32Array,
    crude_color: Float32Array,
) -> tuple[AnyArray, AnyArray]:
    """Return the reflectance and the upwelling light.

    A thin film reflects more than water, with interference fringes where its thickness is near
    the wavelength of light. A thick film has the color of the crude.
    """
    fresnel = NORMAL_REFLECTANCE + (1 - NORMAL_REFLECTANCE) * (1 - incidence_cosine) ** 5
    reflectance = np.repeat(fresnel[None], 3, axis=0)
    upwelling_light = np.broadcast_to(water_color, reflectance.shape).copy()

    oil_mask = thickness > CLASS_THRESHOLDS[0]
    film = thickness[oil_mask]
    # A relative thickness of 1 corresponds to an optical path difference of 5 / 1.5 micrometers.
    fringes = np.cos(2 * np.pi * 5 * film / RGB_WAVELENGTHS_UM[:, None] / 1.5)
    fringe_visibility = ((film - FRINGE_ONSET) * FRINGE_SLOPE).clip(0, 1)
    opacity = ((film - OPACITY_ONSET) * OPACITY_SLOPE).clip(0, 1)
    film_reflectance = FILM_REFLECTANCE + FRINGE_AMPLITUDE * fringes * fringe_visibility
    reflectance[:, oil_mask] += film_reflectance * (1 - opacity)
    upwelling_light[:, oil_mask] += (crude_color[:, 0] - upwelling_light[:, oil_mask]) * opacity
    return reflectance, upwelling_light


def _draw_clouds(rng: Generator, shape: tuple[int, ...]) -> AnyArray:
    """Return the cloud density. Stretching a narrow strip elongates the clouds horizontally."""
    strip = draw_random_field(rng, 128, 14)[:, :40]
    return resize_image(strip, (shape[1], shape[0])).clip(0, 1.5)
