from dataclasses import replace

import numpy as np
import pytest
from fluorescence_builders import get_field, make_library, make_sample

from slickscope import fluorescence
from slickscope.core.errors import InputError
from slickscope.fluorescence.pipeline.matching import Suspect

ROWS_PER_MEASUREMENT = 3


@pytest.fixture(scope="module")
def repeated_samples():
    """30 samples, each measured four times."""
    return make_library(np.random.default_rng(2), 10, repeat_count=4)


@pytest.fixture(scope="module")
def spills(repeated_samples):
    """The first measurement of each sample."""
    return repeated_samples[np.char.endswith(repeated_samples.measurement, "-0")]


@pytest.fixture(scope="module")
def suspects(repeated_samples):
    """The other measurements of each sample."""
    return repeated_samples[~np.char.endswith(repeated_samples.measurement, "-0")]


@pytest.mark.parametrize("gain", [1, 0.02, 7])
def test_true_source_ranks_first_at_any_gain(spills, suspects, gain):
    rankings = fluorescence.match(replace(spills, intensity=spills.intensity * gain), suspects)

    is_correct = np.array([ranking.suspects[0].sample == ranking.sample for ranking in rankings])
    is_match = np.array(get_field(rankings, "verdict")) == "match"
    assert is_correct.mean() > 0.9
    assert is_correct[is_match].all()
    assert is_match.mean() > 0.2
    for ranking in rankings:
        assert get_field(ranking.suspects, "rank") == list(range(1, 31))
        assert (np.diff(get_field(ranking.suspects, "score")) <= 0).all()
        assert (np.diff(get_field(ranking.suspects, "false_match_rate")) >= 0).all()


def test_false_match_rate_is_calibrated_on_unrelated_oils(suspects, rng):
    rankings = fluorescence.match(make_library(rng, 20, "other", repeat_count=1), suspects)
    rates = np.array([get_field(ranking.suspects, "false_match_rate") for ranking in rankings])
    for threshold in (0.02, 0.1, 0.5):
        assert (rates <= threshold).mean() == pytest.approx(threshold, rel=0.5)


def test_spill_unlike_all_suspects_is_unknown(suspects, rng):
    rankings = fluorescence.match(make_sample(rng, 570, "novel"), suspects)
    assert get_field(rankings, "verdict") == ["unknown", "unknown"]


def test_few_suspects_require_library_for_match(spills, suspects):
    spill = spills[:ROWS_PER_MEASUREMENT]
    few_suspects = suspects[np.isin(suspects.measurement, ["diesel0-1", "bunker0-1", "lube3-1"])]

    (without_library,) = fluorescence.match(spill, few_suspects)
    (with_library,) = fluorescence.match(spill, few_suspects, library=suspects)

    assert without_library.suspects[0].sample == "diesel0"
    assert without_library.verdict == "inconclusive"
    assert without_library.suspects[0].false_match_rate > 0.14  # three oils form six pairs
    assert with_library.suspects[0].sample == "diesel0"
    assert with_library.verdict == "match"
    assert len(with_library.suspects) == 3


def test_single_suspect_is_rejected(spills, suspects):
    with pytest.raises(InputError) as error:
        fluorescence.match(spills[:ROWS_PER_MEASUREMENT], suspects[:ROWS_PER_MEASUREMENT])
    assert error.value.parameter == "suspects"


def test_similar_suspects_rarely_match_absent_source(suspects, rng):
    diesel_suspects = suspects[np.isin(suspects.sample, ["diesel0", "diesel1", "diesel2"])]
    unrelated = make_library(rng, 60, "other", repeat_count=1)
    unrelated_diesels = unrelated[unrelated.label == "diesel"]
    rankings = fluorescence.match(unrelated_diesels, diesel_suspects, library=suspects)
    assert get_field(rankings, "verdict").count("match") <= 0.05 * len(rankings)


def test_spill_duplicated_in_suspects_is_inconclusive(suspects):
    (ranking,) = fluorescence.match(suspects[:ROWS_PER_MEASUREMENT], suspects)
    assert ranking.suspects[0].sample == "diesel0"
    assert ranking.verdict == "inconclusive"


def test_suspect_without_valid_spectrum_is_reported(spills, suspects):
    intensity = np.where((suspects.sample == "lube3")[:, None], 0, suspects.intensity)
    with pytest.warns(UserWarning, match="all zero"):
        rankings = fluorescence.match(
            spills[:ROWS_PER_MEASUREMENT], replace(suspects, intensity=intensity)
        )
    assert "lube3" in rankings.errors[0]


@pytest.mark.parametrize(("rate", "expected"), [(1, "100%"), (0.032258, "3.2%"), (0.0005, "0.05%")])
def test_suspect_label_formats_rate_as_percentage(rate, expected):
    assert Suspect("ship", 1, 1, rate).format_label() == f"ship (false-match rate {expected})"


def test_top_k_accuracy_on_real_repeats(shared_directory):
    spectra = fluorescence.read(shared_directory / "data/fluorescence/kiost_library.csv")
    first_measurements = np.unique(spectra.physical_sample_ids, return_index=True)[1]
    is_spill = np.isin(spectra.measurement_indices, first_measurements)

    rankings = fluorescence.match(spectra[is_spill], spectra[~is_spill])

    true_source_indices = np.array(
        [get_field(ranking.suspects, "sample").index(ranking.sample) for ranking in rankings]
    )
    assert (true_source_indices < 1).mean() > 0.75
    assert (true_source_indices < 5).mean() > 0.97
