import numpy as np
from hyperspectral_builders import make_aviris_cube, make_sea, simulate_flight

from slickscope import hyperspectral
from slickscope.hyperspectral.spectra.wavelengths import AVIRIS_NM


def test_spectra_override_header_hint():
    radiance, _ = simulate_flight(0, is_radiance=True)
    assert make_aviris_cube(radiance, quantity_hint="reflectance").quantity == "radiance"
    assert make_aviris_cube(make_sea(), quantity_hint="radiance").quantity == "reflectance"


def test_quantity_parameter_overrides_spectra():
    cube = hyperspectral.read(make_sea(), sensor="aviris", quantity="radiance")
    assert cube.quantity == "radiance"


def test_real_reflectance_is_inferred(shared_directory):
    path = shared_directory / "data/hyperspectral/jasperRidge2_R198.mat"
    assert hyperspectral.read(path, sensor="aviris").quantity == "reflectance"


def test_real_radiance_is_inferred(shared_directory):
    wavelengths_nm = AVIRIS_NM[np.r_[6:106, 113:152, 158:224]]  # assumed: the file lists none
    path = shared_directory / "data/hyperspectral/abu-beach-2.mat"
    assert hyperspectral.read(path, wavelengths=wavelengths_nm).quantity == "radiance"
