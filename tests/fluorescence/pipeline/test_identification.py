from dataclasses import replace

import numpy as np
import pytest
from fluorescence_builders import WAVELENGTH_NM, get_field, get_true_labels, make_sample

from slickscope import fluorescence
from slickscope.fluorescence import Spectra


def compute_match_rate(identifications):
    return get_field(identifications, "verdict").count("match") / len(identifications)


def test_identify_classifies_new_samples(model, query):
    identifications = fluorescence.identify(query, model)
    expected_names = query.measurement[query.first_row_indices].tolist()
    assert get_field(identifications, "label") == get_true_labels(query)
    assert get_field(identifications, "measurement") == expected_names
    assert compute_match_rate(identifications) > 0.7
    for identification in identifications:
        assert identification.nearest_sample.startswith(identification.label)
    assert not identifications.drift["drifted"]


@pytest.mark.parametrize("excitations_nm", [[280, 320], [300]])
def test_identify_accepts_subset_of_excitations(model, query, excitations_nm):
    subset = query[np.isin(query.excitation_nm, excitations_nm)]
    assert get_field(fluorescence.identify(subset, model), "label") == get_true_labels(query)


def test_probabilities_are_independent_of_labels_row_order_and_batch(model, query, rng):
    def predict_probabilities(spectra):
        return {
            identification.measurement: identification.candidates
            for identification in fluorescence.identify(spectra, model)
        }

    expected = predict_probabilities(query)
    shuffled = replace(query, label=np.full(len(query), "lube"))[rng.permutation(len(query))]
    assert predict_probabilities(shuffled) == expected
    assert predict_probabilities(query[:3]).items() <= expected.items()


def test_out_of_distribution_oil_is_unknown(model, rng):
    identifications = fluorescence.identify(make_sample(rng, 590, "novel"), model)
    assert get_field(identifications, "verdict") == ["unknown", "unknown"]


def test_indistinguishable_classes_give_no_match(rng):
    samples = [
        make_sample(rng, 450, f"{label}{index}", label) for label in "ab" for index in range(10)
    ]
    samples += [make_sample(rng, 520, f"c{index}", "c") for index in range(5)]
    model = fluorescence.train(Spectra.concatenate(samples))
    query = Spectra.concatenate([make_sample(rng, 450, f"query{index}") for index in range(6)])

    identifications = fluorescence.identify(query, model)

    assert "match" not in get_field(identifications, "verdict")
    assert np.mean(get_field(identifications, "confidence")) < 0.7


@pytest.mark.filterwarnings("ignore:This batch")
@pytest.mark.parametrize("gain", [0.01, 0.5, 3, 1000])
def test_label_is_invariant_to_gain(default_model, query, gain):
    scaled = replace(query, intensity=query.intensity * gain)
    identifications = fluorescence.identify(scaled, default_model)
    assert get_field(identifications, "label") == get_true_labels(query)
    assert compute_match_rate(identifications) > 0.7


def test_label_is_invariant_to_wavelength_grid(default_model, query):
    upsampled = query.resample(np.arange(350, 650.1, 0.7))
    identifications = fluorescence.identify(upsampled, default_model)
    assert get_field(identifications, "label") == get_true_labels(query)


def test_inferred_excitation_is_inconclusive(default_model, query):
    (identification,) = fluorescence.identify((WAVELENGTH_NM, query.intensity[0]), default_model)
    assert identification.label == "diesel"
    assert identification.verdict == "inconclusive"
    assert "excitation" in identification.reason


def test_measurement_of_two_different_oils_is_no_match(default_model, query):
    two_oils = query[np.isin(query.measurement, ["newdiesel0-0", "newlube0-0"])]
    names = np.full(len(two_oils), "merged")
    merged = replace(two_oils, sample=names, measurement=names)
    (identification,) = fluorescence.identify(merged, default_model)
    assert identification.verdict != "match"


def test_accuracy_on_real_oils_with_real_drift(shared_directory):
    directory = shared_directory / "data/fluorescence"
    model = fluorescence.train(directory / "kiost_library.csv")
    later_scores = fluorescence.evaluate(directory / "kiost_later.csv", model).scores
    assert later_scores["accuracy"] >= 0.75
    assert later_scores["wrong_match"] <= 0.05
    crude_scores = fluorescence.evaluate(directory / "kiost_crudes.csv", model).scores
    assert crude_scores["match"] <= 0.25
