import json
import shutil

import numpy as np
import pytest
import rasterio
import scipy.io
from hyperspectral_builders import (
    MAP_INFO,
    PIXEL_M,
    SLICK_AREA_PX,
    make_spill,
    make_spill_tile,
)

from slickscope.core.io.images import read_grayscale
from slickscope.core.masks import OIL
from slickscope.hyperspectral.io import envi
from slickscope.hyperspectral.io.raw import RawFile
from slickscope.hyperspectral.spectra.wavelengths import AVIRIS_NM

ACQUISITION_TIME = "2026-06-01T12:00:00Z"


@pytest.fixture
def data_path(tmp_path):
    """The data file of a rotated ENVI spill, with a space in its name."""
    values, _ = make_spill()
    entries = {
        "map info": [*MAP_INFO, "rotation=-27"],
        "wavelength": AVIRIS_NM.tolist(),
        "acquisition time": ACQUISITION_TIME,
    }
    path = tmp_path / "a line.img"
    envi.write_cube(path, values, entries)
    return path


@pytest.fixture
def hosd_directory(tmp_path):
    """Two scenes in HOSD's format, each of 3 x 4 tiles."""
    values, target_mask = make_spill_tile()
    variables = {
        "img": np.tile(values * 1e4, (3, 4, 1))[:170].astype(np.int16),
        "map": np.tile(target_mask // OIL, (3, 4))[:170],
    }
    for name in ("GM01.mat", "GM02.mat"):
        scipy.io.savemat(tmp_path / name, variables)
    return tmp_path


def test_detect_writes_georeferenced_result(run_cli, data_path, tmp_path):
    output_directory = tmp_path / "out"
    pair_paths = (data_path.with_suffix(".hdr"), data_path)
    status, stdout, _ = run_cli("hyperspectral", "detect", *pair_paths, "-o", output_directory)
    assert status == 0
    assert len(stdout.splitlines()) == 1

    result_directory = output_directory / "a line"
    expected_area_m2 = pytest.approx(SLICK_AREA_PX * PIXEL_M**2, rel=0.05)
    result = json.loads((result_directory / "result.json").read_text())
    assert result["verdict"] == "oil"
    assert result["time"] == ACQUISITION_TIME
    assert result["oil_area_m2"] == expected_area_m2
    (feature,) = json.loads((result_directory / "slicks.geojson").read_text())["features"]
    assert feature["properties"]["class"] == "thick_emulsion"
    assert feature["properties"]["emulsion_area_m2"] == expected_area_m2

    with rasterio.open(data_path) as cube:
        expected_transform = cube.transform
    for layer_name in ("mask", "emulsion"):
        png_pixels = read_grayscale(result_directory / f"{layer_name}.png")
        with rasterio.open(result_directory / f"{layer_name}.tif") as layer:
            assert layer.transform.almost_equals(expected_transform)
            np.testing.assert_array_equal(layer.read(1), png_pixels)

    status, _, _ = run_cli(
        "hyperspectral", "detect", tmp_path, "-o", output_directory, "--overwrite"
    )
    assert status == 0


def test_detect_continues_after_truncated_cube(run_cli, tmp_path):
    values, _ = make_spill()
    np.save(tmp_path / "valid.npy", values)
    envi.write_cube(tmp_path / "truncated.img", values, {})
    (tmp_path / "truncated.img").write_bytes(bytes(100))
    output_directory = tmp_path / "out"

    status, stdout, stderr = run_cli(
        "hyperspectral", "detect", tmp_path, "-o", output_directory, "--sensor=aviris", "--json"
    )

    assert status == 1
    assert "truncated.img has 100 bytes" in stderr
    assert str(values.nbytes) in stderr
    assert json.loads(stdout)["oil_area_m2"] is None
    assert [path.name for path in output_directory.iterdir()] == ["valid"]


def test_detect_writes_no_result_for_cube_replaced_during_run(
    run_cli, data_path, tmp_path, monkeypatch
):
    copy_path = shutil.copy2(data_path, tmp_path / "copy")
    read_rows = RawFile.read_rows

    def replace_file_and_read_rows(raw_file, rows):
        if rows.start > 0 and copy_path.exists():
            copy_path.replace(data_path)
        return read_rows(raw_file, rows)

    monkeypatch.setattr(RawFile, "read_rows", replace_file_and_read_rows)
    status, _, stderr = run_cli("hyperspectral", "detect", data_path, "-o", tmp_path / "out")
    assert status == 1
    assert "changed" in stderr
    assert not (tmp_path / "out/a line").exists()


def test_evaluate_rejects_scene_split_of_two_scenes(run_cli, hosd_directory):
    status, _, stderr = run_cli("hyperspectral", "evaluate", hosd_directory, "--sensor=aviris")
    assert status == 1
    assert "--split tiles" in stderr


@pytest.mark.parametrize("method", ["default", "paper"])
def test_evaluate_hosd_layout_with_tile_split(run_cli, hosd_directory, method):
    output_directory = hosd_directory / "scores"
    options = f"--sensor aviris --method {method} --split tiles --forest-pixels 2000 --epochs 2"
    status, stdout, _ = run_cli(
        "hyperspectral", "evaluate", hosd_directory, *options.split(), "-o", output_directory
    )
    assert status == 0
    assert stdout.split()[:5] == ["Accuracy", "Precision", "Recall", "F1", "AUC"]
    scores = json.loads((output_directory / "evaluation.json").read_text())
    assert scores["forest"]["f1"] > 0.95
    assert sum(scores["forest_cnn"]["tile_f1_histogram"]) == 2 * 3  # 3 test tiles per scene
    assert (output_directory / "scores.png").exists()


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        ("simulate --size 640x8000", "2048"),
        ("detect a.hdr --sensor aviris --wavelengths a.txt", "--wavelengths"),
    ],
)
def test_invalid_options_are_usage_errors(run_cli, tmp_path, arguments, expected_text):
    status, _, stderr = run_cli("hyperspectral", *arguments.split(), "-o", tmp_path / "out")
    assert status == 2
    assert expected_text in stderr


def test_simulate_is_deterministic_and_preserves_foreign_files(run_cli, tmp_path):
    def run_simulate(directory_name):
        options = ["--count=1", "--size=64x48", "--overwrite"]
        status, _, _ = run_cli(
            "hyperspectral", "simulate", *options, "-o", tmp_path / directory_name
        )
        return status

    assert [run_simulate(name) for name in ("a", "b", "b")] == [0, 0, 0]
    assert (tmp_path / "a/scene001.img").read_bytes() == (tmp_path / "b/scene001.img").read_bytes()
    assert read_grayscale(tmp_path / "a/scene001_truth.png").shape == (48, 64)
    (tmp_path / "a/scene002.hdr").write_text("user data")
    assert run_simulate("a") == 1
