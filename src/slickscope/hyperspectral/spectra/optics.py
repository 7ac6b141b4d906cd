"""Physical models of the spectra of light, air, water, oil, vegetation and soil.

Every function takes wavelengths in nanometers. The literals inside a formula are the empirical
coefficients of that model.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from slickscope.core.arrays import Float64Array


class GaussianPeak(NamedTuple):
    center_nm: float
    sigma_nm: float
    amplitude: float


class OilLayer(NamedTuple):
    """A layer of water-in-oil emulsion."""

    thickness_mm: float
    oil_fraction: float = 0.6
    absorption_per_mm: float = 150.0  # of the oil, at 500 nm
    absorption_decay_nm: float = 100.0  # the interval over which the absorption falls by 1/e
    scattering_exponent: float = 1.0  # scattering is proportional to wavelength ** -exponent


# Absorption of pure water by wavelength, rounded from Pope and Fry (1997) and Kou et al. (1993).
WATER_ABSORPTION_PER_M = {
    350: 0.01, 420: 0.005, 450: 0.009, 500: 0.02, 550: 0.057, 580: 0.09, 600: 0.22, 650: 0.34,
    700: 0.62, 720: 1.2, 740: 2.5, 760: 2.6, 800: 2.0, 820: 2.3, 840: 3.9, 900: 6.8, 940: 20,
    970: 46, 1000: 40, 1070: 14, 1120: 27, 1150: 95, 1200: 125, 1270: 108, 1300: 135,
    1350: 370, 1400: 1400, 1450: 3000, 1500: 1900, 1550: 1050, 1600: 690, 1680: 530,
    1800: 820, 1850: 1200, 1930: 12500, 2000: 6800, 2100: 2600, 2200: 1900, 2300: 2400,
    2500: 8500,
}  # fmt: skip
HYDROCARBON_ABSORPTION_PER_MM = (
    GaussianPeak(1205, 26, 0.4),
    GaussianPeak(1400, 35, 0.09),
    GaussianPeak(1725, 20, 1.0),
    GaussianPeak(1765, 22, 0.6),
    GaussianPeak(1900, 150, 0.3),
    GaussianPeak(2310, 22, 7.0),
    GaussianPeak(2360, 28, 5.0),
    GaussianPeak(2450, 70, 4.0),
)
WATER_VAPOR_OPTICAL_DEPTH = (
    GaussianPeak(720, 10, 0.12),
    GaussianPeak(820, 12, 0.12),
    GaussianPeak(942, 22, 0.9),
    GaussianPeak(1132, 24, 1.2),
    GaussianPeak(1385, 42, 7.0),
    GaussianPeak(1875, 50, 8.0),
    GaussianPeak(2560, 90, 4.0),
)
DRY_AIR_OPTICAL_DEPTH = (
    GaussianPeak(762, 4.5, 0.5),
    GaussianPeak(1268, 7, 0.1),
    GaussianPeak(2008, 10, 0.7),
    GaussianPeak(2060, 10, 0.3),
)
CHLOROPHYLL_ABSORPTION = (
    GaussianPeak(435, 45, 1.0),
    GaussianPeak(490, 35, 0.35),
    GaussianPeak(625, 30, 0.15),
    GaussianPeak(672, 14, 0.5),
)
LEAF_GREEN_PEAK = (GaussianPeak(550, 28, 1),)
CELLULOSE_ABSORPTION = (
    GaussianPeak(1730, 50, 0.08),
    GaussianPeak(2100, 60, 0.35),
    GaussianPeak(2320, 110, 0.5),
)
CLAY_ABSORPTION = (GaussianPeak(2205, 30, 0.1), GaussianPeak(2600, 280, 0.35))

# Planck's law at the sun's 5,778 K.
SOLAR_PEAK_NM = 501.5
SOLAR_PLANCK_NM = 2490.1  # hc / kT
WIEN_EXPONENT = 4.965  # hc / (kT * peak wavelength)

# These keep exponentials finite.
MAX_OPTICAL_DEPTH = 30
MAX_EXPONENT = 50


def sum_gaussian_peaks(wavelengths_nm: Float64Array, peaks: Sequence[GaussianPeak]) -> Float64Array:
    centers_nm, sigmas_nm, amplitudes = np.array(peaks, float).T
    profiles = np.exp(-0.5 * ((wavelengths_nm[:, None] - centers_nm) / sigmas_nm) ** 2)
    spectrum: Float64Array = profiles @ amplitudes
    return spectrum


def compute_solar_spectrum(wavelengths_nm: Float64Array) -> Float64Array:
    """Return the sun's black-body radiance, normalized to a maximum of 1."""
    radiance: Float64Array = (
        (SOLAR_PEAK_NM / wavelengths_nm) ** 5
        * np.expm1(WIEN_EXPONENT)
        / np.expm1(SOLAR_PLANCK_NM / wavelengths_nm)
    )
    return radiance


def compute_air_transmittance(
    wavelengths_nm: Float64Array, vapor_factor: float = 1.0
) -> Float64Array:
    vapor_depth = sum_gaussian_peaks(wavelengths_nm, WATER_VAPOR_OPTICAL_DEPTH)
    dry_air_depth = sum_gaussian_peaks(wavelengths_nm, DRY_AIR_OPTICAL_DEPTH)
    return np.exp(-vapor_factor * vapor_depth - dry_air_depth)


def compute_water_absorption_per_m(wavelengths_nm: Float64Array) -> Float64Array:
    """Interpolate `WATER_ABSORPTION_PER_M` logarithmically."""
    table_nm = list(WATER_ABSORPTION_PER_M)
    log_absorption = np.log(list(WATER_ABSORPTION_PER_M.values()))
    absorption: Float64Array = np.exp(np.interp(wavelengths_nm, table_nm, log_absorption))
    return absorption


def compute_water_reflectance(
    wavelengths_nm: Float64Array,
    chlorophyll_mg_m3: float = 0.2,
    dissolved_absorption_per_m: float = 0.02,
    sediment_g_m3: float = 0.1,
) -> Float64Array:
    """Return the reflectance of sea water, from its absorption and backscatter."""
    dissolved_at_440_nm = dissolved_absorption_per_m + 0.03 * sediment_g_m3
    dissolved_absorption = dissolved_at_440_nm * np.exp(-0.014 * (wavelengths_nm - 440))
    chlorophyll_profile = sum_gaussian_peaks(wavelengths_nm, CHLOROPHYLL_ABSORPTION)
    plankton_absorption = 0.06 * chlorophyll_mg_m3**0.65 * chlorophyll_profile
    water_absorption = compute_water_absorption_per_m(wavelengths_nm)
    absorption = water_absorption + plankton_absorption + dissolved_absorption

    particles_at_550_nm = 0.004 * chlorophyll_mg_m3**0.6 + 0.012 * sediment_g_m3
    particle_backscatter = particles_at_550_nm * (550 / wavelengths_nm) ** 0.7
    backscatter = 0.0014 * (500 / wavelengths_nm) ** 4.3 + particle_backscatter
    reflectance: Float64Array = 0.17 * backscatter / (absorption + backscatter)
    return reflectance


def compute_oil_layer_optics(
    wavelengths_nm: Float64Array, layer: OilLayer
) -> tuple[Float64Array, Float64Array]:
    """Return the reflectance and transmittance of `layer`, by the Kubelka-Munk model."""
    offset_nm = 500 - wavelengths_nm
    asphaltene_edge = np.exp(offset_nm / layer.absorption_decay_nm)
    asphaltene_tail = 0.05 * np.exp(offset_nm / (2.2 * layer.absorption_decay_nm))
    hydrocarbon_absorption = sum_gaussian_peaks(wavelengths_nm, HYDROCARBON_ABSORPTION_PER_MM)
    oil_absorption = (
        layer.absorption_per_mm * (asphaltene_edge + asphaltene_tail) + hydrocarbon_absorption
    )
    water_fraction = 1 - layer.oil_fraction
    water_absorption = water_fraction * compute_water_absorption_per_m(wavelengths_nm) / 1000
    absorption = layer.oil_fraction * oil_absorption + water_absorption + 0.005
    scattering = 20 * water_fraction**1.4 * (800 / wavelengths_nm) ** layer.scattering_exponent

    # `a` and `b` are Kubelka's auxiliary variables.
    a = 1 + absorption / scattering
    b = np.sqrt(a**2 - 1)
    optical_depth = np.minimum(b * scattering * layer.thickness_mm, MAX_OPTICAL_DEPTH)
    denominator = a * np.sinh(optical_depth) + b * np.cosh(optical_depth)
    return np.sinh(optical_depth) / denominator, b / denominator


def compute_vegetation_reflectance(
    wavelengths_nm: Float64Array,
    chlorophyll: float = 1.0,
    brown_pigment: float = 0.0,
    water_mm: float = 0.4,
) -> Float64Array:
    """Return the reflectance of leaves or seaweed, from their pigment and water content."""
    chlorophyll_profile = (
        4
        + 5 * sum_gaussian_peaks(wavelengths_nm, CHLOROPHYLL_ABSORPTION)
        - 1.7 * sum_gaussian_peaks(wavelengths_nm, LEAF_GREEN_PEAK)
    )
    red_edge = 1 + np.exp(np.minimum((wavelengths_nm - 706) / 11, MAX_EXPONENT))
    absorption = (
        chlorophyll * (chlorophyll_profile / red_edge)
        + brown_pigment * np.exp((500 - wavelengths_nm) / 170)
        + sum_gaussian_peaks(wavelengths_nm, CELLULOSE_ABSORPTION)
        + water_mm * compute_water_absorption_per_m(wavelengths_nm) / 1000
    )
    reflectance: Float64Array = 0.5 / (1 + 2.2 * absorption)
    return reflectance


def compute_soil_reflectance(
    wavelengths_nm: Float64Array, redness: float = 0.7, water_mm: float = 0.05
) -> Float64Array:
    """Return the reflectance of soil, sand or pavement, scaled to about 1 in the SWIR."""
    continuum = 1 - redness * np.exp((400 - wavelengths_nm) / 520)
    clay_transmittance = 1 - sum_gaussian_peaks(wavelengths_nm, CLAY_ABSORPTION)
    water_absorption = water_mm * compute_water_absorption_per_m(wavelengths_nm) / 1000
    reflectance: Float64Array = continuum * clay_transmittance / (1 + water_absorption)
    return reflectance
