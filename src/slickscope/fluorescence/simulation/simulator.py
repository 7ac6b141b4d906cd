"""Simulates oil films on sea water under a 254 nm lamp, with the fluorescence lidar equation.

Peak positions and saturation depths come from the paper where it gives them. All other values are
plausible rather than measured.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import Float64Array
from slickscope.fluorescence.io.corrections import WATER_RAMAN_SHIFT_PER_NM
from slickscope.fluorescence.structures import Spectra

# The paper's experiment.
WAVELENGTH_NM = np.linspace(196, 1170, 2048).round(2)
EXCITATION_NM = 254.0
DISH_AREA_MM2 = np.pi * 45**2
# Equation 1. The paper lists eight volumes for nine thicknesses, so the smallest is assumed.
VOLUMES_ML = 0.01 * 2 ** np.arange(9)
THICKNESS_UM = (VOLUMES_ML * 1e6 / DISH_AREA_MM2).round(2)
PROPORTIONS = np.arange(1, 10) / 10
PROPORTION_SERIES_THICKNESS_UM = float(THICKNESS_UM[4])  # 0.16 mL
THICKNESS_SERIES_PROPORTION = 0.5

RAMAN_NM = 1 / (1 / EXCITATION_NM - WATER_RAMAN_SHIFT_PER_NM)
FULL_YIELD_COUNTS = 1e5  # signal of a film that converts all excitation light into one nanometer
READ_NOISE_COUNTS = 17.0
ENERGY_TRANSFER_RATE = 1.2  # from the shorter-wavelength oil of a blend to the longer one
# Evaporation removes the volatile, blue-emitting compounds first: a logistic loss by wavelength.
WEATHERING_EDGE_NM = 330
WEATHERING_WIDTH_NM = 20

# Standard deviations of the random variation. All but the first are per film.
BATCH_STD = 0.01
FILM_STD = 0.075
PROPORTION_STD = 0.02
LOG_THICKNESS_STD = 0.08
WEATHERING_STD = 0.12
LOG_GAIN_STD = 0.05
PEAK_SHIFT_NM = 6  # standard deviation of a peak's center, per unit of relative variation


class Peak(NamedTuple):
    """A Gaussian emission peak."""

    center_nm: float
    width_nm: float
    height: float

    def compute_intensity(self) -> Float64Array:
        z_scores = (WAVELENGTH_NM - self.center_nm) / self.width_nm
        return np.asarray(self.height * np.exp(-0.5 * z_scores**2))


WATER_RAMAN_PEAK = Peak(RAMAN_NM, 3, 4e-4)
WATER_FLUORESCENCE_PEAK = Peak(420, 55, 2e-5)


@dataclass(frozen=True)
class Oil:
    peaks: tuple[Peak, ...]
    extinction_per_um: float  # k_e, at the excitation wavelength
    extinction_decay_nm: float  # e-folding length of the extinction towards longer wavelengths
    quantum_yield: float

    def compute_emission(self) -> Float64Array:
        """Return the fraction of the absorbed light that is emitted per nanometer."""
        shape = sum(peak.compute_intensity() for peak in self.peaks)
        return np.asarray(self.quantum_yield * shape / np.trapezoid(shape, WAVELENGTH_NM))

    def compute_extinction(self) -> Float64Array:
        """Return k_f per wavelength. It never exceeds k_e, as the paper's equation 5 requires."""
        shift_nm = np.maximum(WAVELENGTH_NM - EXCITATION_NM, 0)
        return np.asarray(self.extinction_per_um * np.exp(-shift_nm / self.extinction_decay_nm))

    def draw_batch(self, rng: Generator, relative_std: float) -> Self:
        """Draw another batch of this oil, with perturbed peaks and extinction."""
        peaks = tuple(
            Peak(
                peak.center_nm + PEAK_SHIFT_NM * relative_std * rng.normal(),
                peak.width_nm,
                peak.height * rng.lognormal(0, relative_std),
            )
            for peak in self.peaks
        )
        extinction_per_um = self.extinction_per_um * rng.lognormal(0, relative_std)
        return replace(self, peaks=peaks, extinction_per_um=extinction_per_um)


OILS = {
    "gasoline": Oil(
        peaks=(Peak(290, 7, 1), Peak(326, 3.6, 0.8), Peak(336.3, 3.8, 0.75), Peak(345, 22, 0.25)),
        extinction_per_um=0.024,
        extinction_decay_nm=45,
        quantum_yield=0.5,
    ),
    "diesel_35": Oil(
        peaks=(Peak(325, 7, 0.75), Peak(339, 9, 1), Peak(362, 22, 0.42)),
        extinction_per_um=0.023,
        extinction_decay_nm=50,
        quantum_yield=0.42,
    ),
    "diesel_20": Oil(
        peaks=(Peak(325, 7, 0.62), Peak(339, 9, 1), Peak(364, 23, 0.52)),
        extinction_per_um=0.036,
        extinction_decay_nm=52,
        quantum_yield=0.4,
    ),
    "lube": Oil(
        peaks=(Peak(334, 14, 1), Peak(368, 26, 0.3)),
        extinction_per_um=0.027,
        extinction_decay_nm=55,
        quantum_yield=0.45,
    ),
    "light_crude": Oil(
        peaks=(Peak(362, 22, 0.5), Peak(415, 38, 1), Peak(475, 50, 0.5)),
        extinction_per_um=0.11,
        extinction_decay_nm=110,
        quantum_yield=0.2,
    ),
    "medium_crude": Oil(
        peaks=(Peak(364, 22, 0.42), Peak(419, 39, 1), Peak(480, 52, 0.6)),
        extinction_per_um=0.15,
        extinction_decay_nm=118,
        quantum_yield=0.18,
    ),
}
# A mixture's proportion is the fraction of its first oil.
MIXTURES = (
    ("diesel_20", "diesel_35"),
    ("lube", "diesel_20"),
    ("lube", "diesel_35"),
    ("lube", "gasoline"),
    ("lube", "light_crude"),
    ("lube", "medium_crude"),
)


def compute_film_signal(
    oils: tuple[Oil, ...], proportion: float, thickness_um: float
) -> Float64Array:
    """Return the noise-free counts from a film of one oil, or of a blend of two.

    The oil emits eta (1 - exp(-(k_e + k_f) L)) / (k_e + k_f), where k_f is reabsorption. The film
    attenuates the water's signal in both directions.
    """
    is_blend = len(oils) == 2
    fractions = np.array([proportion, 1 - proportion] if is_blend else [1.0])
    absorption = fractions * [oil.extinction_per_um for oil in oils]
    emission = np.array([oil.compute_emission() for oil in oils])
    attenuation = absorption.sum() + fractions @ [oil.compute_extinction() for oil in oils]
    if is_blend:
        mean_wavelength_nm = emission @ WAVELENGTH_NM / emission.sum(axis=1)
        donor, acceptor = np.argsort(mean_wavelength_nm)
        transfer_odds = ENERGY_TRANSFER_RATE * absorption[acceptor] / absorption.sum()
        transferred_energy = absorption[donor] * transfer_odds / (1 + transfer_odds)
        absorption[donor] -= transferred_energy
        absorption[acceptor] += transferred_energy
    transmittance = np.exp(-attenuation * thickness_um)
    oil_signal = absorption @ emission * (1 - transmittance) / attenuation
    water = WATER_RAMAN_PEAK.compute_intensity() + WATER_FLUORESCENCE_PEAK.compute_intensity()
    return np.asarray(FULL_YIELD_COUNTS * (oil_signal + water * transmittance))


def simulate_spectrum(
    rng: Generator, oils: tuple[Oil, ...], proportion: float, thickness_um: float
) -> Float64Array:
    """Return the dark-subtracted counts of one film, with random variation and detector noise."""
    film_oils = tuple(oil.draw_batch(rng, FILM_STD) for oil in oils)
    film_proportion = float(np.clip(proportion + rng.normal(0, PROPORTION_STD), 0, 1))
    film_thickness_um = thickness_um * rng.lognormal(0, LOG_THICKNESS_STD)
    signal = compute_film_signal(film_oils, film_proportion, film_thickness_um)
    weathering_offset = (WAVELENGTH_NM - WEATHERING_EDGE_NM) / WEATHERING_WIDTH_NM
    weathering_loss = abs(rng.normal(0, WEATHERING_STD)) / (1 + np.exp(weathering_offset))
    signal *= np.exp(-weathering_loss) * rng.lognormal(0, LOG_GAIN_STD)
    noise = np.sqrt(signal + READ_NOISE_COUNTS**2) * rng.standard_normal(len(signal))
    return np.asarray(signal + noise)


def draw_sample(rng: Generator, oil_names: tuple[str, ...]) -> tuple[Oil, ...]:
    """Draw one physical sample: a new batch of each named oil."""
    return tuple(OILS[name].draw_batch(rng, BATCH_STD) for name in oil_names)


def simulate_measurement(
    rng: Generator, oils: tuple[Oil, ...], *, sample: str = "", label: str = ""
) -> Spectra:
    """Simulate nine thicknesses and, for a blend, nine proportions. Each spectrum is a new film."""
    steps: list[tuple[float, float]]
    if len(oils) == 2:
        steps = [(THICKNESS_SERIES_PROPORTION, thickness_um) for thickness_um in THICKNESS_UM]
        steps += [(proportion, PROPORTION_SERIES_THICKNESS_UM) for proportion in PROPORTIONS]
    else:
        steps = [(np.nan, thickness_um) for thickness_um in THICKNESS_UM]
    intensity = [
        simulate_spectrum(rng, oils, np.nan_to_num(proportion), thickness_um).round()
        for proportion, thickness_um in steps
    ]
    proportions, thicknesses_um = np.transpose(steps)
    return Spectra.of(
        WAVELENGTH_NM,
        intensity,
        measurement=sample,
        sample=sample,
        label=label,
        thickness_um=thicknesses_um,
        proportion=proportions,
        excitation_nm=EXCITATION_NM,
    )


def simulate_library(
    rng: Generator, sample_count: int, mixtures: tuple[tuple[str, ...], ...] = MIXTURES
) -> Spectra:
    """Simulate `sample_count` physical samples of each mixture, each measured once."""
    measurements = []
    for oil_names in mixtures:
        label = "+".join(oil_names)
        for number in range(1, sample_count + 1):
            oils = draw_sample(rng, oil_names)
            sample = f"{label}_{number:02d}"
            measurements.append(simulate_measurement(rng, oils, sample=sample, label=label))
    return Spectra.concatenate(measurements)
