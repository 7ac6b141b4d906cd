import numpy as np
import pytest

from slickscope.core.errors import InputError
from slickscope.fluorescence import Spectra


def test_constructor_sorts_wavelengths():
    assert Spectra.of([3, 1, 2], [30, 10, 20]).intensity.tolist() == [[10, 20, 30]]


@pytest.mark.parametrize(
    ("wavelength_nm", "intensity", "columns", "parameter"),
    [
        ([1, 2], [1, 2, 3], {}, "intensity"),
        ([1, 1], [1, 2], {}, "wavelength_nm"),
        ([1, 2], [1, 2], {"sample": ["a", "b"]}, "sample"),
        ([1, 2], [1, 2], {"thickness_um": "thin"}, "thickness_um"),
    ],
)
def test_constructor_rejects_invalid_argument(wavelength_nm, intensity, columns, parameter):
    with pytest.raises(InputError) as error:
        Spectra.of(wavelength_nm, intensity, **columns)
    assert error.value.parameter == parameter


def test_missing_values_become_empty_labels():
    spectra = Spectra.of([1, 2], np.ones((4, 2)), label=[None, np.nan, "crude ", 7])
    assert spectra.label.tolist() == ["", "", "crude", "7"]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"sample": list("aabb"), "measurement": "1"}, [0, 0, 1, 1]),
        ({"sample": "a", "excitation_nm": [300, 310, 300, 310]}, [0, 0, 1, 1]),
        ({"sample": "a"}, [0, 1, 2, 3]),
        ({"excitation_nm": [300, 310, 320, 330]}, [0, 1, 2, 3]),
    ],
)
def test_rows_are_grouped_by_measurement_name_or_repeated_step(columns, expected):
    assert Spectra.of([1, 2], np.ones((4, 2)), **columns).measurement_indices.tolist() == expected


@pytest.mark.parametrize("target_nm", [np.arange(390.0, 511, 0.1), np.arange(394.0, 511, 8)])
def test_resample_interpolates_gaps_without_extrapolating(target_nm):
    source_nm = np.arange(400.0, 500.1, 0.25)
    intensity = np.where((source_nm > 440) & (source_nm < 445), np.nan, 2 * source_nm)

    resampled = Spectra.of(source_nm, intensity).resample(target_nm).intensity[0]

    is_interior = (target_nm > 405) & (target_nm < 495)
    assert resampled[is_interior] == pytest.approx(2 * target_nm[is_interior], rel=0.005)
    assert np.isnan(resampled[(target_nm < 399) | (target_nm > 501)]).all()


def test_downsampling_averages_noise(rng):
    noise = Spectra.of(np.arange(1.0, 2001), rng.normal(size=2000))
    downsampled = noise.resample(np.arange(20.0, 1990, 16))
    assert downsampled.intensity.std() == pytest.approx(1 / np.sqrt(16), rel=0.2)
