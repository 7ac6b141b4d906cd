from dataclasses import replace
from itertools import compress

import numpy as np
import pytest
from fluorescence_builders import get_field

from slickscope import fluorescence
from slickscope.fluorescence.simulation import simulator

MIXTURES = simulator.MIXTURES[3:5]
SATURATED_THICKNESS_UM = 3000


def compute_coverage(estimates, true_values):
    pairs = zip(estimates, true_values, strict=True)
    return np.mean([estimate.low <= value <= estimate.high for estimate, value in pairs])


@pytest.mark.filterwarnings("ignore:This batch")
def test_intervals_cover_true_thickness_and_proportion(rng):
    model = fluorescence.train(simulator.simulate_library(rng, 6, MIXTURES))
    thicknesses_um = np.concatenate([np.geomspace(3, 20, 30), np.full(10, SATURATED_THICKNESS_UM)])
    proportions = rng.uniform(0.2, 0.8, len(thicknesses_um))
    intensity = [
        simulator.simulate_spectrum(rng, simulator.draw_sample(rng, MIXTURES[0]), *properties)
        for properties in zip(proportions, thicknesses_um, strict=True)
    ]

    identifications = fluorescence.identify((simulator.WAVELENGTH_NM, intensity), model)

    is_estimable = [
        identification.verdict != "unknown" and "shape" not in identification.reason
        for identification in identifications
    ]
    identifications = list(compress(identifications, is_estimable))
    thicknesses_um = thicknesses_um[is_estimable]
    proportions = proportions[is_estimable]
    assert len(identifications) > 30

    thickness_estimates = np.array(get_field(identifications, "thickness_um"))
    is_thin = thicknesses_um < SATURATED_THICKNESS_UM
    assert compute_coverage(thickness_estimates[is_thin], thicknesses_um[is_thin]) >= 0.8
    assert (
        np.median([estimate.low / estimate.high for estimate in thickness_estimates[is_thin]])
        > 0.25
    )
    for estimate in thickness_estimates[~is_thin]:
        assert estimate.value is None
        assert estimate.high is None
        assert estimate.low > 25

    proportion_estimates = get_field(identifications, "proportion")
    assert compute_coverage(proportion_estimates, proportions) >= 0.8
    assert np.corrcoef(get_field(proportion_estimates, "value"), proportions)[0, 1] > 0.7


def test_percentages_and_fractions_give_same_estimate(rng):
    library = simulator.simulate_library(rng, 3, MIXTURES)
    percentage_library = replace(library, proportion=library.proportion * 100)
    row = 12
    query = (simulator.WAVELENGTH_NM, library.intensity[row])

    expected = fluorescence.identify(query, fluorescence.train(library))[0].proportion
    actual = fluorescence.identify(query, fluorescence.train(percentage_library))[0].proportion

    assert actual == expected
    assert actual.low <= library.proportion[row] <= actual.high < 1


def test_library_without_series_gives_no_estimate(default_model, query):
    estimates = get_field(fluorescence.identify(query, default_model), "thickness_um")
    assert estimates == [None] * query.measurement_count
