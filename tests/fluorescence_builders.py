"""Builders of small synthetic spectral libraries, whose classes differ in peak wavelength."""

import numpy as np

from slickscope.fluorescence import Spectra

WAVELENGTH_NM = np.arange(350.0, 651, 3)
CLASS_PEAKS_NM = {"diesel": 430, "bunker": 470, "lube": 510}
EXCITATIONS_NM = (280, 300, 320)
PEAK_SHIFTS_NM = (0, 10, 25)  # per excitation
SHOULDER_OFFSET_NM = 70
BASELINE = 2


def make_emission_peak(center_nm, width_nm=35):
    return 100 * np.exp(-0.5 * ((WAVELENGTH_NM - center_nm) / width_nm) ** 2)


def make_sample(rng, class_peak_nm, sample, label="", repeat_count=2):
    """Return repeated measurements of one oil, with a random peak position and shoulder height."""
    peak_nm = class_peak_nm + rng.normal(0, 3)
    shoulder = rng.uniform(0.1, 0.4) * make_emission_peak(peak_nm + SHOULDER_OFFSET_NM)
    matrix = [make_emission_peak(peak_nm + shift) + shoulder + BASELINE for shift in PEAK_SHIFTS_NM]
    signal = np.tile(matrix, (repeat_count, 1))
    gains = np.repeat(rng.lognormal(0, 0.05, repeat_count), len(EXCITATIONS_NM))[:, None]
    measurement_names = [f"{sample}-{index}" for index in range(repeat_count)]
    return Spectra.of(
        WAVELENGTH_NM,
        signal * gains + rng.normal(0, 0.2, signal.shape),
        sample=sample,
        label=label,
        measurement=np.repeat(measurement_names, len(EXCITATIONS_NM)),
        excitation_nm=EXCITATIONS_NM * repeat_count,
    )


def make_library(rng, samples_per_class=8, prefix="", repeat_count=2):
    """Return labelled samples, named such as "diesel0", with measurements such as "diesel0-1"."""
    samples = [
        make_sample(rng, peak_nm, f"{prefix}{label}{index}", label, repeat_count)
        for label, peak_nm in CLASS_PEAKS_NM.items()
        for index in range(samples_per_class)
    ]
    return Spectra.concatenate(samples)


def get_true_labels(spectra):
    """Return the label of each measurement."""
    return spectra.label[spectra.first_row_indices].tolist()


def get_field(findings, name):
    """Return the attribute `name` of each identification or ranking."""
    return [getattr(finding, name) for finding in findings]
