"""A square scene with oil and its look-alikes, as an airborne spectrometer records it.

In all of the simulator's stages, the literals are the empirical ranges of random parameters.
They were set to span the real spectra that docs/hyperspectral.md lists.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import BoolArray, Float32Array, Float64Array, UInt8Array
from slickscope.core.masks import compose_mask
from slickscope.hyperspectral.simulation import occluders, sea_surface, slicks
from slickscope.hyperspectral.simulation.fields import mix_endmembers
from slickscope.hyperspectral.simulation.instrument import apply_instrument_effects
from slickscope.segmentation.datasets.simulated_shapes import draw_log_uniform

SEAWEED_PROBABILITY = 0.5
CLOUD_PROBABILITY = 0.4
LAND_PROBABILITY = 0.3
TURBIDITY_PROBABILITY = 0.3
STRUCTURE_PROBABILITY = 0.3
POOLED_OIL_PROBABILITY = 0.22
MAX_OBSERVED_OCCLUSION = 0.5


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """The contents of a simulated scene."""

    has_oil: bool = True
    has_seaweed: bool = False
    has_clouds: bool = False
    has_land: bool = False
    has_structures: bool = False  # a bridge, a pier or fish cages
    is_turbid: bool = False
    is_pooled: bool = False  # the oil has a uniform thickness, as behind a boom
    is_radiance: bool = False
    ship_count: int = 0
    glint_reflectance: float = 0.02  # on the sunward side

    @classmethod
    def draw(cls, rng: Generator, *, has_oil: bool, is_radiance: bool = False) -> Self:
        """Draw the other fields at random."""
        return cls(
            has_oil=has_oil,
            has_seaweed=rng.random() < SEAWEED_PROBABILITY,
            has_clouds=rng.random() < CLOUD_PROBABILITY,
            has_land=rng.random() < LAND_PROBABILITY,
            is_turbid=rng.random() < TURBIDITY_PROBABILITY,
            has_structures=rng.random() < STRUCTURE_PROBABILITY,
            is_pooled=rng.random() < POOLED_OIL_PROBABILITY,
            is_radiance=is_radiance,
            ship_count=int(draw_log_uniform(rng, 0.5, 40)),
            glint_reflectance=draw_log_uniform(rng, 0.002, 0.1),
        )

    @property
    def quantity(self) -> str:
        return "radiance" if self.is_radiance else "reflectance"


def simulate_scene(
    rng: Generator,
    wavelengths_nm: Float64Array,
    size_px: int,
    scenario: Scenario,
    oil_mask: BoolArray | None = None,
) -> tuple[Float32Array, UInt8Array]:
    """Return (rows, columns, bands) and the target mask. By default `oil_mask` is random."""
    if oil_mask is None:
        oil_mask = slicks.draw_slick_mask(rng, size_px) & scenario.has_oil
    values = _simulate_sea_surface(rng, wavelengths_nm, scenario, oil_mask)

    occlusion = np.zeros((size_px, size_px), np.float32)
    for occluder in _draw_occluders(rng, wavelengths_nm, size_px, scenario):
        occluder.blend_into(values)
        occlusion = np.maximum(occlusion, occluder.opacity)
    if scenario.has_clouds:
        occlusion = np.maximum(occlusion, occluders.add_clouds(rng, wavelengths_nm, values))

    apply_instrument_effects(rng, wavelengths_nm, values, is_radiance=scenario.is_radiance)
    observed_mask = occlusion < MAX_OBSERVED_OCCLUSION
    return values, compose_mask(oil_mask & observed_mask, observed_mask)


def _simulate_sea_surface(
    rng: Generator, wavelengths_nm: Float64Array, scenario: Scenario, oil_mask: BoolArray
) -> Float32Array:
    size_px = len(oil_mask)
    oil_abundance, thickness_classes = slicks.draw_oil_abundance(
        rng, oil_mask, is_pooled=scenario.is_pooled
    )
    endmembers = sea_surface.draw_water(rng, wavelengths_nm, size_px, is_turbid=scenario.is_turbid)
    water_spectrum = endmembers[0].spectrum
    endmembers += sea_surface.draw_glint_and_foam(
        rng, wavelengths_nm, scenario.glint_reflectance, oil_abundance
    )
    if scenario.has_seaweed:
        endmembers.append(sea_surface.draw_seaweed(rng, wavelengths_nm, size_px))
    oil_spectra = slicks.draw_oil_spectra(
        rng, wavelengths_nm, water_spectrum, is_pooled=scenario.is_pooled
    ).astype(np.float32)
    reflectance: Float32Array = (
        mix_endmembers(endmembers) + oil_abundance[..., None] * oil_spectra[thickness_classes]
    )
    return reflectance


def _draw_occluders(
    rng: Generator, wavelengths_nm: Float64Array, size_px: int, scenario: Scenario
) -> Iterator[occluders.Occluder]:
    for _ in range(scenario.ship_count):
        yield occluders.draw_ship(rng, wavelengths_nm, size_px)
    if scenario.has_structures:
        yield occluders.draw_structures(rng, wavelengths_nm, size_px)
    if scenario.has_land:
        yield occluders.draw_land(rng, wavelengths_nm, size_px)
