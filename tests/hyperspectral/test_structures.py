import os

import numpy as np
import pytest
import rasterio
import scipy.io
from hyperspectral_builders import SMALL_CUBE

from slickscope import hyperspectral
from slickscope.core.errors import InputError
from slickscope.hyperspectral import structures
from slickscope.hyperspectral.io import envi
from slickscope.hyperspectral.structures import Cube


@pytest.mark.parametrize("rows", [np.s_[5:11], np.s_[3:30:4], np.s_[::-3], np.s_[9:2], np.s_[-2:]])
def test_read_slices_rows_like_numpy(tmp_path, rows):
    envi.write_cube(tmp_path / "a.img", SMALL_CUBE, {})
    cube = hyperspectral.read(tmp_path / "a.img")
    np.testing.assert_array_equal(cube.read(rows), SMALL_CUBE[rows])


@pytest.mark.parametrize("memory_order", ["C", "F"])
def test_project_equals_matrix_product_with_nan_for_nodata(monkeypatch, rng, memory_order):
    monkeypatch.setattr(structures, "BLOCK_VALUE_COUNT", 2000)
    values = np.array(rng.random((20, 15, 40)), "f4", order=memory_order)
    values[..., 7] = np.nan  # an unused band
    values[3, 4] = -50  # a constant spectrum
    values[5, 6, 12] = np.nan  # a missing value in a used band
    weights = np.zeros((9, 40), "f4")
    weights[np.arange(9), np.arange(4, 40, 4)] = 1
    weights[0, 8] = 1
    expected = np.nan_to_num(values) @ weights.T
    expected[3, 4] = np.nan
    expected[5, 6] = np.nan

    cube = Cube.from_array(values)
    projections = np.zeros_like(expected)
    for box in cube.get_blocks():
        projections[box] = cube.project_bands(box, weights).transpose(1, 2, 0)

    np.testing.assert_allclose(projections, expected, rtol=1e-6)


def write_cube_file(path, values):
    match path.suffix:
        case ".img":
            envi.write_cube(path, values, {})
        case ".npy":
            np.save(path, np.asfortranarray(values))  # read through a memory map
        case ".mat":
            scipy.io.savemat(path, {"img": values})
        case ".tif":
            with rasterio.open(path, "w", "GTiff", 9, 37, 6, dtype="int16") as dataset:
                dataset.write(values.transpose(2, 0, 1))


def modify_file(path):
    """Edit one byte in place. The timestamp is set explicitly, as its resolution may be coarse."""
    status = path.stat()
    with path.open("r+b") as file:
        file.seek(status.st_size // 2)
        file.write(b"\x7f")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns + 10**9))


def replace_file(path):
    """Replace the file with another that has the same size and timestamp."""
    status = path.stat()
    replacement_path = path.with_stem("replacement")
    write_cube_file(replacement_path, SMALL_CUBE[::-1])
    os.utime(replacement_path, ns=(status.st_atime_ns, status.st_mtime_ns))
    replacement_path.replace(path)


def truncate_file(path):
    os.truncate(path, 10)


@pytest.mark.parametrize("suffix", [".img", ".npy", ".mat", ".tif"])
@pytest.mark.parametrize("change_file", [modify_file, replace_file, truncate_file, os.remove])
def test_cube_rejects_file_changed_after_opening(tmp_path, suffix, change_file):
    path = tmp_path / f"a{suffix}"
    write_cube_file(path, SMALL_CUBE)
    cube = hyperspectral.read(path)
    change_file(path)
    with pytest.raises(InputError, match="changed"):
        cube.read()
    with pytest.raises(InputError, match="changed"):
        cube.project_bands(cube.get_blocks()[0], np.eye(6, dtype="f4"))
    with pytest.raises(InputError, match="changed"):
        cube.describe_files()
