import json
import signal
import subprocess
import sys

import cv2
import numpy as np
import pyproj
import pytest
import rasterio
import rasterio.warp
import shapely
from radar_builders import (
    make_disc_shape,
    simulate_oil_free_scene,
    simulate_scans_with_slick,
    write_scans,
)

from slickscope.core.io.images import write_png
from slickscope.radar.simulation.marine import render_ppi

PROGRAM = [sys.executable, "-m", "slickscope"]
SLICK_SHAPE = make_disc_shape(-300, 600, 150)
RANGE_M = 1500
BASIC_FILE_NAMES = {"result.json", "mask.png", "overview.png"}
GIS_FILE_NAMES = {"slicks.geojson", "observed.geojson", "mask.tif", "probability.tif"}


@pytest.fixture(scope="module")
def scans():
    return simulate_scans_with_slick(SLICK_SHAPE)


@pytest.fixture
def output_directory(tmp_path):
    return tmp_path / "output"


def read_json(path):
    return json.loads(path.read_text())


def list_names(directory):
    return {path.name for path in directory.iterdir()}


def write_ppi(path, scan):
    path.parent.mkdir(exist_ok=True)
    write_png(path, render_ppi(scan, 512).echo)
    return path


def compute_geodesic_area_m2(feature):
    geometry = shapely.geometry.shape(feature["geometry"])
    area_m2, _ = pyproj.Geod(ellps="WGS84").geometry_area_perimeter(geometry)
    return area_m2


def sample_raster(path, longitude, latitude):
    with rasterio.open(path) as dataset:
        (x,), (y,) = rasterio.warp.transform("EPSG:4326", dataset.crs, [longitude], [latitude])
        return next(dataset.sample([(x, y)]))[0]


def test_detect_writes_consistent_files_for_recording(tmp_path, run_cli, scans, output_directory):
    write_scans(scans, tmp_path / "watch 1")
    status, stdout, stderr = run_cli(
        "radar", "detect", tmp_path / "watch 1", "-o", output_directory
    )
    result_directory = output_directory / "watch 1"
    assert (status, stderr) == (0, "")
    assert stdout.startswith("watch 1: oil: 1 slick")
    assert list_names(result_directory) == BASIC_FILE_NAMES | GIS_FILE_NAMES

    result = read_json(result_directory / "result.json")
    assert (result["format"], result["sensor"], result["verdict"]) == (1, "radar", "oil")
    assert result["time"].endswith("Z")
    assert result["inputs"] == [f"scan{index}.pol" for index in range(6)]
    (slick,) = result["slicks"]
    assert {"area_m2", "length_m", "centroid", "confidence", "class", "time"} < slick.keys()

    (slick_feature,) = read_json(result_directory / "slicks.geojson")["features"]
    assert slick_feature["properties"] == slick
    assert compute_geodesic_area_m2(slick_feature) == pytest.approx(result["oil_area_m2"], rel=0.01)
    observed_features = read_json(result_directory / "observed.geojson")["features"]
    observed_m2 = sum(map(compute_geodesic_area_m2, observed_features))
    assert observed_m2 == pytest.approx(result["observed_fraction"] * np.pi * RANGE_M**2, rel=0.01)

    assert sample_raster(result_directory / "mask.tif", *slick["centroid"]) == 255
    assert 0.9 < sample_raster(result_directory / "probability.tif", *slick["centroid"]) <= 1
    png_mask = cv2.imread(str(result_directory / "mask.png"), cv2.IMREAD_UNCHANGED)
    with rasterio.open(result_directory / "mask.tif") as dataset:
        assert dataset.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert np.array_equal(dataset.read(1), png_mask)


def test_detect_writes_no_gis_files_without_metadata(tmp_path, run_cli, scans, output_directory):
    path = write_ppi(tmp_path / "ø.png", scans[-1])
    _, stdout, _ = run_cli("radar", "detect", path, "-o", output_directory, "--json")
    assert list_names(output_directory / "ø") == BASIC_FILE_NAMES
    summary = json.loads(stdout)
    assert (summary["verdict"], summary["oil_area_m2"], summary["time"]) == ("oil", None, None)


def test_detect_georeferences_image_from_options(tmp_path, run_cli, scans, output_directory):
    path = write_ppi(tmp_path / "a.png", scans[-1])
    options = ["--range-m", RANGE_M, "--position", "-33.5,151", "--time", "2026-03-01T14:00+10:00"]
    run_cli("radar", "detect", path, "-o", output_directory, *options)
    result = read_json(output_directory / "a/result.json")
    assert result["time"] == "2026-03-01T04:00:00Z"
    assert result["slicks"][0]["centroid"] == pytest.approx([150.9968, -33.4946], abs=3e-4)


def test_detect_averages_images_only_with_recording_option(tmp_path, run_cli, scans):
    for index, scan in enumerate(scans[:3]):
        write_ppi(tmp_path / f"frames/{index}.png", scan)
    run_cli("radar", "detect", tmp_path / "frames", "-o", tmp_path / "separate")
    run_cli("radar", "detect", tmp_path / "frames", "-o", tmp_path / "averaged", "--recording")
    assert list_names(tmp_path / "separate") == {"0", "1", "2"}
    assert read_json(tmp_path / "averaged/frames/result.json")["acquisition"]["scans"] == 3


def test_detect_writes_windows_and_tracks_for_series(tmp_path, run_cli, scans, output_directory):
    write_scans(scans, tmp_path / "long")
    arguments = ["radar", "detect", tmp_path / "long", "-o", output_directory]
    result_directory = output_directory / "long"
    assert run_cli(*arguments, "--window", 2)[0] == 0
    assert list_names(result_directory) == {"0001", "0002", "0003", "tracks.geojson", "series.json"}
    (track,) = read_json(result_directory / "tracks.geojson")["features"]
    assert track["geometry"]["type"] == "LineString"
    assert track["properties"]["windows"] == 3

    assert run_cli(*arguments)[0] == 1
    assert run_cli(*arguments, "--overwrite")[0] == 0
    assert list_names(result_directory) == BASIC_FILE_NAMES | GIS_FILE_NAMES


def test_overwrite_ignores_cache_files_but_not_foreign_json(
    tmp_path, run_cli, scans, output_directory
):
    path = write_ppi(tmp_path / "a.png", scans[-1])
    arguments = ["radar", "detect", path, "-o", output_directory, "--overwrite"]
    run_cli(*arguments)
    (output_directory / "a/Thumbs.db").touch()
    assert run_cli(*arguments)[0] == 0

    result_path = output_directory / "a/result.json"
    result_path.write_text('{"user_key": 1}')
    assert run_cli(*arguments)[0] == 1
    assert read_json(result_path) == {"user_key": 1}


def test_detect_reports_invalid_inputs_and_writes_valid_ones(
    tmp_path, run_cli, scans, output_directory
):
    truncated_scan = write_scans(simulate_oil_free_scene().scans, tmp_path / "recording")[5]
    truncated_scan.write_bytes(truncated_scan.read_bytes()[:-1000])
    truncated_image = write_ppi(tmp_path / "truncated.png", scans[-1])
    truncated_image.write_bytes(truncated_image.read_bytes()[:9000])
    text_files = [tmp_path / f"notes.{suffix}" for suffix in ("pol", "txt", "png", "npy", "tif")]
    for path in text_files:
        path.write_text("Dear all,\nno oil today.\n")
    (tmp_path / "empty").mkdir()
    invalid_paths = [truncated_image, *text_files, tmp_path / "empty", tmp_path / "missing.png"]
    valid_paths = [write_ppi(tmp_path / parent / "valid.png", scans[-1]) for parent in "ab"]

    inputs = [truncated_scan.parent, *invalid_paths, *valid_paths]
    status, _, stderr = run_cli("radar", "detect", *inputs, "-o", output_directory, "--window", 2)
    assert status == 1
    error_prefixes = [line.split(": ")[:2] for line in stderr.splitlines()]
    assert error_prefixes == [["error", str(path)] for path in [truncated_scan, *invalid_paths]]
    assert list_names(output_directory) == {"a_valid", "b_valid"}


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("--range-m", "-5"),
        ("--range-m", "nan"),
        ("--inner-m", "100"),
        ("--position", "95,0"),
        ("--centre", "1"),
        ("--time", "noon"),
        ("--method", "best"),
    ],
)
def test_invalid_option_exits_with_status_2(run_cli, output_directory, option, value):
    status, _, stderr = run_cli(
        "radar", "detect", "a.png", "-o", output_directory, f"{option}={value}"
    )
    assert status == 2
    assert option in stderr
    assert not list_names(output_directory.parent)


def test_evaluate_scores_simulated_dataset(tmp_path, run_cli, output_directory):
    dataset_directory = tmp_path / "dataset"
    assert run_cli("radar", "simulate", "-o", dataset_directory)[0] == 0
    assert run_cli("radar", "simulate", "-o", dataset_directory, "--overwrite")[0] == 0
    status, stdout, _ = run_cli(
        "radar", "evaluate", dataset_directory, "-o", output_directory, "--json"
    )
    scores = json.loads(stdout)
    assert (status, scores["frames"], scores["clean_frames"]) == (0, 4, 1)
    assert scores["dice"] > 0.8
    assert list_names(output_directory) == {"evaluation.json", "scores.png"}


def test_watch_prints_json_lines_and_exits_on_sigterm(tmp_path, output_directory):
    write_scans(simulate_oil_free_scene().scans, tmp_path / "input")
    command = [*PROGRAM, "radar", "watch", tmp_path / "input", "-o", output_directory]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            first_line = process.stdout.readline()
        finally:
            process.send_signal(signal.SIGTERM)
    assert json.loads(first_line)["verdict"] == "clear"
    assert process.returncode == 0


def test_help_does_not_import_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "slickscope", "radar", "detect", "--help"]
    import_log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    module_names = {line.split("|")[-1].strip() for line in import_log.splitlines()}
    assert "slickscope.radar.settings" in module_names
    assert "numpy" not in module_names
