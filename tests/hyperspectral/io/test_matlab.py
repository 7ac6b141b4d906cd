import numpy as np
import scipy.io
from hyperspectral_builders import SMALL_CUBE, SMALL_CUBE_NM, write_mat73

from slickscope import hyperspectral
from slickscope.hyperspectral.spectra.wavelengths import AVIRIS_NM


def test_read_version_5_with_wavelengths(tmp_path):
    variables = {"img": SMALL_CUBE, "map": SMALL_CUBE[..., 0], "wavelength": SMALL_CUBE_NM}
    scipy.io.savemat(tmp_path / "a.mat", variables)
    cube = hyperspectral.read(tmp_path / "a.mat")
    np.testing.assert_array_equal(cube.read(), SMALL_CUBE)
    assert cube.wavelengths_nm.tolist() == SMALL_CUBE_NM


def test_read_version_7_3_selects_largest_array(tmp_path):
    write_mat73(tmp_path / "a.mat", any_name=SMALL_CUBE, map=SMALL_CUBE[..., 0])
    np.testing.assert_array_equal(hyperspectral.read(tmp_path / "a.mat").read(), SMALL_CUBE)


def test_read_reshapes_band_by_pixel_matrix(tmp_path):
    matrix = SMALL_CUBE.reshape(-1, 6, order="F").T
    scipy.io.savemat(tmp_path / "a.mat", {"Y": matrix, "nRow": 37, "nCol": 9})
    np.testing.assert_array_equal(hyperspectral.read(tmp_path / "a.mat").read(), SMALL_CUBE)


def test_sensor_sets_hosd_wavelengths_and_scale(tmp_path, rng):
    values = rng.integers(0, 900, (8, 8, 224)).astype("i2")
    scipy.io.savemat(tmp_path / "GM01.mat", {"img": values})
    cube = hyperspectral.read(tmp_path / "GM01.mat", sensor="AVIRIS")
    np.testing.assert_allclose(cube.read(), values / 1e4, rtol=1e-6)
    assert cube.wavelengths_nm is AVIRIS_NM
