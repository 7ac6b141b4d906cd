from dataclasses import replace

import numpy as np
import pytest
from fluorescence_builders import (
    WAVELENGTH_NM,
    get_field,
    get_true_labels,
    make_emission_peak,
)

from slickscope import fluorescence
from slickscope.core.errors import InputError
from slickscope.fluorescence import Spectra

PEAK = make_emission_peak(430)


@pytest.mark.parametrize(
    ("intensity", "excitation_nm", "keyword"),
    [
        (np.zeros_like(PEAK), 280, "all zero"),
        (np.full_like(PEAK, 5), 280, "flat"),
        (-PEAK, 280, "no signal"),
        (np.minimum(PEAK, 60), 280, "saturated"),
        (np.random.default_rng(0).normal(3, 1, len(PEAK)), 280, "noise"),
        (np.where(abs(WAVELENGTH_NM - 450) < 40, np.nan, PEAK), 280, "gap around 4"),
        (PEAK[:40], 280, "350 to 467 nm"),
        (PEAK, 365, "365 nm"),
    ],
)
def test_invalid_spectrum_is_rejected_without_affecting_others(
    default_model, query, intensity, excitation_nm, keyword
):
    invalid = Spectra.of(
        WAVELENGTH_NM[: len(intensity)],
        intensity,
        sample="invalid",
        measurement="invalid",
        excitation_nm=excitation_nm,
    )
    with pytest.raises(InputError, match=f"^invalid .*{keyword}"):
        fluorescence.identify(invalid, default_model)

    identifications = fluorescence.identify(Spectra.concatenate([invalid, query]), default_model)
    assert get_field(identifications, "label") == get_true_labels(query)
    assert keyword in identifications.errors[0]


@pytest.mark.filterwarnings("ignore:This batch")
def test_unsubtracted_dark_prevents_match(default_model, library, query):
    raw_query = replace(query, intensity=query.intensity + 40)
    raw_library = replace(library, intensity=library.intensity + 40)
    for findings in (
        fluorescence.identify(raw_query, default_model),
        fluorescence.identify(query, fluorescence.train(raw_library)),
        fluorescence.match(raw_query, library),
    ):
        assert "match" not in get_field(findings, "verdict")
        assert all("baseline" in reason for reason in get_field(findings, "reason"))
