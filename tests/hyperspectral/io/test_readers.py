import numpy as np
import pytest
import scipy.io
from hyperspectral_builders import SMALL_CUBE, SMALL_CUBE_NM

from slickscope import hyperspectral
from slickscope.core.errors import InputError
from slickscope.hyperspectral.io import envi


@pytest.mark.parametrize("memory_order", ["C", "F"])
def test_read_npy(tmp_path, memory_order):
    np.save(tmp_path / "a.npy", np.array(SMALL_CUBE, order=memory_order))
    np.testing.assert_array_equal(hyperspectral.read(tmp_path / "a.npy").read(), SMALL_CUBE)


def test_read_suggests_axis_order_for_band_first_array():
    with pytest.raises(InputError, match="reorder"):
        hyperspectral.read(SMALL_CUBE.transpose(2, 0, 1), wavelengths=SMALL_CUBE_NM)


def test_read_rejects_sensor_with_other_band_count():
    with pytest.raises(InputError, match=r"6 bands.*224") as error_info:
        hyperspectral.read(SMALL_CUBE, sensor="aviris")
    assert error_info.value.parameter == "sensor"


@pytest.mark.parametrize("file_name", ["a.mat", "a.npy", "a.tif", "a.hdr", "a.img", "a.txt"])
@pytest.mark.parametrize("content", [b"", b"not a cube at all " * 20], ids=["empty", "text"])
def test_read_error_names_invalid_file(tmp_path, file_name, content):
    (tmp_path / file_name).write_bytes(content)
    with pytest.raises(InputError, match=file_name):
        hyperspectral.read(tmp_path / file_name)


def test_find_cubes_skips_sidecar_files(tmp_path):
    envi.write_cube(tmp_path / "a.img", SMALL_CUBE, {})
    np.save(tmp_path / "depth.npy", SMALL_CUBE[..., 0])
    scipy.io.savemat(tmp_path / "a_gt.mat", {"gt": SMALL_CUBE[..., 0]})
    (tmp_path / "LICENSE").write_text("free")
    assert hyperspectral.find_cubes([tmp_path]) == [tmp_path / "a.hdr"]
    assert hyperspectral.find_cubes(str(tmp_path)) == [tmp_path / "a.hdr"]
