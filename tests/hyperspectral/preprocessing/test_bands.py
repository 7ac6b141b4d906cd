import numpy as np
from hyperspectral_builders import make_sea

from slickscope.hyperspectral.preprocessing.bands import find_noisy_bands


def test_find_noisy_bands_returns_constant_and_uncorrelated_bands(rng):
    spectra = make_sea(wavelengths_nm=np.linspace(400, 2400, 60)).reshape(-1, 60)
    spectra[:, 20] = 0
    spectra[:, [5, 41]] += rng.normal(0, 0.03, (len(spectra), 2))
    assert np.flatnonzero(find_noisy_bands(spectra)).tolist() == [5, 20, 41]
