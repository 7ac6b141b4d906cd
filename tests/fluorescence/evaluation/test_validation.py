from dataclasses import replace

import pytest
from fluorescence_builders import make_library

from slickscope import fluorescence
from slickscope.core.errors import UsageError

KNN_COUPLING_COLUMN = 6


@pytest.mark.parametrize("settings", [{}, {"method": "paper", "runs": 5}])
def test_repeats_leak_only_with_split_by_measurement(rng, settings):
    spectra = make_library(rng, 8, repeat_count=8)
    sample_labels = rng.permutation(list("ab" * 12))
    row_sample_ids = spectra.physical_sample_ids[spectra.measurement_indices]
    randomly_labelled = replace(spectra, label=sample_labels[row_sample_ids])

    def compute_accuracy(split):
        scores = fluorescence.evaluate(randomly_labelled, split=split, **settings).scores
        if "table2" in scores:
            return scores["table2"][KNN_COUPLING_COLUMN]["accuracy"]
        return scores["accuracy"]

    grouped_accuracy = compute_accuracy("sample")
    assert grouped_accuracy < 0.7
    assert compute_accuracy("measurement") > grouped_accuracy + 0.15


def test_evaluate_counts_samples_seen_in_training(library, query, default_model):
    assert fluorescence.evaluate(library, default_model).scores["familiar_samples"] == 24
    assert fluorescence.evaluate(query, default_model).scores["familiar_samples"] == 0


@pytest.mark.parametrize(("parameter", "value"), [("method", "paper"), ("folds", 3)])
def test_evaluate_rejects_training_setting_with_model(library, default_model, parameter, value):
    with pytest.raises(UsageError) as error:
        fluorescence.evaluate(library, default_model, **{parameter: value})
    assert error.value.parameter == parameter
