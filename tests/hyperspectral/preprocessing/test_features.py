import numpy as np
import pytest
from hyperspectral_builders import (
    compute_f1,
    make_aviris_cube,
    make_sea,
    make_spill,
    simulate_flight,
)

from slickscope import hyperspectral
from slickscope.core.errors import InputError
from slickscope.hyperspectral.spectra.wavelengths import AVIRIS_NM

DESCENDING_NM = np.arange(2500.0, 360, -5)


@pytest.fixture(params=["default_model", "paper_model"])
def model(request):
    return request.getfixturevalue(request.param)


def test_unsupervised_detection_requires_wavelengths():
    with pytest.raises(InputError, match="no wavelengths") as error_info:
        hyperspectral.detect(make_sea())
    assert error_info.value.parameter == "sensor"


def test_unsupervised_detection_requires_visible_bands():
    with pytest.raises(InputError, match="450 to 850 nm"):
        hyperspectral.detect(make_sea()[..., 60:], wavelengths=AVIRIS_NM[60:])
    with pytest.raises(InputError, match="marked bad"):
        hyperspectral.detect(make_aviris_cube(make_sea(), good_bands=AVIRIS_NM > 600))


def test_model_matches_bands_by_wavelength(model):
    values, target_mask = make_spill(wavelengths_nm=DESCENDING_NM)
    detection = hyperspectral.detect(values * 1e4, wavelengths=DESCENDING_NM, model=model)
    assert compute_f1(detection.mask, target_mask) > 0.9


def test_model_rejects_cube_with_missing_bands(model):
    wavelengths_nm = DESCENDING_NM[DESCENDING_NM < 1000]
    values = make_sea(wavelengths_nm=wavelengths_nm)
    with pytest.raises(InputError, match=r"\d+ wavelengths from 10\d\d to"):
        hyperspectral.detect(values, wavelengths=wavelengths_nm, model=model)


def test_model_rejects_cube_without_wavelengths(model):
    with pytest.raises(InputError, match="no wavelengths"):
        hyperspectral.detect(make_sea(), model=model)


def test_reflectance_model_rejects_radiance(model):
    radiance, _ = simulate_flight(0, is_radiance=True)
    with pytest.raises(InputError, match=r"radiance.*reflectance") as error_info:
        hyperspectral.detect(make_aviris_cube(radiance), model=model)
    assert error_info.value.parameter == "quantity"
