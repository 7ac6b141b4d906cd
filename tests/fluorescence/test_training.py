from dataclasses import replace

import numpy as np
import pytest
from fluorescence_builders import make_library, make_sample

from slickscope import fluorescence
from slickscope.core.errors import InputError
from slickscope.fluorescence import Spectra


@pytest.fixture
def singleton_library(rng):
    """One sample per class, measured four times."""
    return make_library(rng, 1, repeat_count=4)


def test_labels_are_case_insensitive(library, default_model):
    uppercase_labels = np.char.upper(library.label)
    mixed_labels = np.where(library.measurement_indices % 3, uppercase_labels, library.label)
    assert len(fluorescence.train(replace(library, label=mixed_labels)).scores["classes"]) == 3
    evaluation = fluorescence.evaluate(replace(library, label=uppercase_labels), default_model)
    assert evaluation.scores["accuracy"] == 1


def test_singleton_class_produces_warning_and_is_never_match(library, rng):
    rare_sample = make_sample(rng, 580, "only", "rare")
    with pytest.warns(UserWarning, match="class rare"):
        model = fluorescence.train(Spectra.concatenate([library, rare_sample]))
    identification = fluorescence.identify(rare_sample, model)[0]
    assert identification.label == "rare"
    assert identification.verdict == "inconclusive"


def test_only_singleton_classes_require_split_by_measurement(singleton_library):
    with pytest.raises(InputError, match="bunker, diesel, lube") as error:
        fluorescence.train(singleton_library)
    assert error.value.parameter == "split"
    assert fluorescence.train(singleton_library, split="measurement").scores["samples"] == 3


def test_single_class_is_rejected(singleton_library):
    with pytest.raises(InputError, match="two classes"):
        fluorescence.train(singleton_library[singleton_library.label == "lube"])


def test_sample_with_conflicting_labels_is_rejected(library):
    with pytest.raises(InputError, match="labelled both"):
        fluorescence.train(replace(library, sample=np.full(len(library), "same")))


def test_missing_sample_names_produce_warning(library):
    with pytest.warns(UserWarning, match="'sample'"):
        fluorescence.train(replace(library, sample=np.full(len(library), "")))


def test_paper_method_requires_series(library):
    with pytest.raises(InputError, match="series") as error:
        fluorescence.train(library[library.excitation_nm == 280], method="paper")
    assert error.value.parameter == "method"
    with pytest.raises(InputError, match="thickness_um") as error:
        fluorescence.train(library, method="paper", views="thickness,excitation")
    assert error.value.parameter == "views"
