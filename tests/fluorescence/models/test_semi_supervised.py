from dataclasses import replace

import numpy as np
from fluorescence_builders import WAVELENGTH_NM, make_emission_peak, make_library

from slickscope import fluorescence
from slickscope.fluorescence import Spectra


def make_multimodal_library(rng, samples_per_class, labelled_per_class):
    """Return two classes of 24 narrow peaks each. A sample has a random one per excitation."""
    samples = []
    for label, first_peak_nm in (("a", 356), ("b", 362)):
        for index in range(samples_per_class):
            peaks_nm = first_peak_nm + 12 * rng.integers(24, size=2)
            signal = [make_emission_peak(peak_nm, width_nm=2) for peak_nm in peaks_nm]
            sample = Spectra.of(
                WAVELENGTH_NM,
                signal + rng.normal(5, 0.1, np.shape(signal)),
                sample=f"{label}{index}",
                label=label if index < labelled_per_class else "",
                excitation_nm=(280, 300),
            )
            samples.append(sample)
    return Spectra.concatenate(samples)


def test_only_paper_method_uses_pseudo_labels_without_gain():
    separable = make_library(np.random.default_rng(1), 10)
    labels = np.where(np.char.endswith(separable.sample, "9"), "", separable.label)
    partly_labelled = replace(separable, label=labels)
    assert fluorescence.train(partly_labelled).scores["unlabelled_used"] == 0
    assert fluorescence.train(partly_labelled, method="paper").scores["unlabelled_used"] == 6


def test_pseudo_labels_improve_accuracy_on_multimodal_classes(rng):
    train_spectra = make_multimodal_library(rng, 150, labelled_per_class=16)
    test_spectra = make_multimodal_library(rng, 50, labelled_per_class=50)

    supervised = fluorescence.train(train_spectra[train_spectra.label != ""])
    semi_supervised = fluorescence.train(train_spectra)

    assert semi_supervised.scores["unlabelled_used"] > 100
    baseline = fluorescence.evaluate(test_spectra, supervised).scores["accuracy"]
    assert fluorescence.evaluate(test_spectra, semi_supervised).scores["accuracy"] > baseline + 0.02
