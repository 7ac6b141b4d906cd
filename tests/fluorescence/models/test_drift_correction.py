from dataclasses import replace

import numpy as np
import pytest
from fluorescence_builders import WAVELENGTH_NM

from slickscope import fluorescence
from slickscope.core.errors import InputError

SHIFT_NM = 4


def apply_drift(spectra):
    """Shift the wavelengths, and apply a linear gain and an offset."""
    shifted = [np.interp(WAVELENGTH_NM - SHIFT_NM, WAVELENGTH_NM, row) for row in spectra.intensity]
    gain = np.linspace(1.3, 0.6, len(WAVELENGTH_NM))
    return replace(spectra, intensity=shifted * gain + 3)


def test_drift_is_detected(default_model, query):
    with pytest.warns(UserWarning, match="drifted"):
        assert fluorescence.identify(apply_drift(query), default_model).drift["drifted"]


def test_standards_correct_drift(default_model, library, query):
    standards = apply_drift(library[np.isin(library.sample, ["diesel0", "lube0", "bunker0"])])

    result = fluorescence.identify(apply_drift(query), default_model, standards=standards)

    assert not result.drift["drifted"]
    assert result.correction["shift_nm"] == pytest.approx(SHIFT_NM, abs=0.6)
    expected = query.resample(result.query.wavelength_nm).intensity
    assert np.abs(result.query.intensity - expected).mean() < 1


def test_standard_absent_from_library_is_rejected(default_model, query):
    with pytest.raises(InputError, match="newdiesel0") as error:
        fluorescence.identify(query, default_model, standards=query)
    assert error.value.parameter == "standards"


def test_misnamed_standard_is_rejected(default_model, library, query):
    lube = library[library.sample == "lube1"]
    misnamed = replace(lube, sample=np.full(len(lube), "diesel1"))
    with pytest.raises(InputError, match="sample names") as error:
        fluorescence.identify(query, default_model, standards=misnamed)
    assert error.value.parameter == "standards"
