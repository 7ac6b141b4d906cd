"""Results and models that release 426f131 wrote still open. See released/README.md."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely
from PIL import Image

import slickscope
from slickscope import fluorescence, hyperspectral, photo, radar
from slickscope.report import report

RELEASED_DIRECTORY = Path(__file__).parent / "released"
INPUTS = RELEASED_DIRECTORY / "inputs"
MODELS = RELEASED_DIRECTORY / "models"
RESULTS = RELEASED_DIRECTORY / "results"

IMAGING_RESULT_NAMES = [
    "radar/sar",
    "radar/scans/0001",
    "radar/scans/0002",
    "hyperspectral/cube",
    "photo/photo",
    "outline/photo",
]
FLUORESCENCE_RESULT_NAMES = ["identify-default", "identify-paper", "match"]


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def assert_contains(actual, expected):
    """Assert that every key and value of the JSON document `expected` is in `actual`."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value)
    elif isinstance(expected, list):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_contains(actual_item, expected_item)
    else:
        assert actual == expected


def assert_detection_matches(detection, result_name):
    """Compare with the stored result, allowing for rounding differences between CPUs."""
    directory = RESULTS / result_name
    expected = read_json(directory / "result.json")
    assert detection.verdict == expected["verdict"] == "oil"
    assert detection.model["sha256"] == expected["model"]["sha256"]
    assert detection.oil_area_m2 == pytest.approx(expected["oil_area_m2"], rel=0.01)
    for slick, expected_slick in zip(detection.slicks, expected["slicks"], strict=True):
        assert slick.kind == expected_slick["class"]
        assert slick.confidence == pytest.approx(expected_slick["confidence"], abs=0.005)
    expected_mask = np.asarray(Image.open(directory / "mask.png"))
    assert np.mean(detection.mask != expected_mask) < 0.002


def assert_scores_match(detection, result_name):
    with rasterio.open(RESULTS / result_name / "probability.tif") as dataset:
        np.testing.assert_allclose(detection.chart.score / 255, dataset.read(1), atol=0.01)


@pytest.mark.parametrize("name", IMAGING_RESULT_NAMES + FLUORESCENCE_RESULT_NAMES)
def test_read_result_preserves_every_stored_value(name):
    document = slickscope.read_result(RESULTS / name).model_dump(mode="json", by_alias=True)
    assert_contains(document, read_json(RESULTS / name / "result.json"))


@pytest.mark.parametrize("name", IMAGING_RESULT_NAMES)
def test_read_result_loads_mask_and_geometries(name):
    result = slickscope.read_result(RESULTS / name)
    assert np.array_equal(result.mask, Image.open(RESULTS / name / "mask.png"))
    features = read_json(RESULTS / name / "slicks.geojson")["features"]
    assert features
    for slick, feature in zip(result.slicks, features, strict=True):
        assert slick.geometry.equals(shapely.geometry.shape(feature["geometry"]))
        assert result.observed.intersects(slick.geometry)


def test_read_result_loads_every_window_of_series():
    series = slickscope.read_result(RESULTS / "radar/scans")
    assert series.verdict == "oil"
    assert [window.window.number for window in series.windows] == [1, 2]


def test_report_includes_every_result(tmp_path):
    report(RESULTS, tmp_path / "report.html")

    with (tmp_path / "report.csv").open(encoding="utf-8-sig", newline="") as file:
        areas_m2 = [float(row["area_m2"]) for row in csv.DictReader(file)]
    expected_areas_m2 = [
        slick["area_m2"]
        for name in IMAGING_RESULT_NAMES
        for slick in read_json(RESULTS / name / "result.json")["slicks"]
    ]
    assert sorted(areas_m2) == pytest.approx(sorted(expected_areas_m2))

    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    for method in ("default", "paper"):
        assert f"fluorescence-{method}.zip" in html
    for match in read_json(RESULTS / "match/result.json")["matches"]:
        assert match["reason"] in html.lower()


def test_radar_model_reproduces_released_prediction():
    detection = radar.detect(
        INPUTS / "sar.png",
        model=MODELS / "radar.zip",
        geometry="map",
        range_m=1600,
        position=(56.5, 3.2),
    )
    assert_detection_matches(detection, "radar/sar")
    assert_scores_match(detection, "radar/sar")


def test_hyperspectral_model_reproduces_released_prediction():
    cube = hyperspectral.read(INPUTS / "cube.tif", wavelengths=INPUTS / "wavelengths.txt")
    detection = hyperspectral.detect(cube, model=MODELS / "hyperspectral.zip")
    assert_detection_matches(detection, "hyperspectral/cube")
    assert_scores_match(detection, "hyperspectral/cube")


def test_photo_model_reproduces_released_prediction():
    detection = photo.detect(photo.read(INPUTS / "photo.jpg"), model=MODELS / "photo.zip")
    assert_detection_matches(detection, "photo/photo")


@pytest.mark.parametrize("method", ["default", "paper"])
def test_fluorescence_model_reproduces_released_prediction(method):
    spectra = fluorescence.read(INPUTS / "spills.csv")
    identifications = fluorescence.identify(spectra, MODELS / f"fluorescence-{method}.zip")
    document = read_json(RESULTS / f"identify-{method}" / "result.json")
    for actual, expected in zip(identifications, document["identifications"], strict=True):
        assert actual.label == expected["label"]
        assert actual.verdict == expected["verdict"]
        assert actual.confidence == pytest.approx(expected["confidence"], abs=0.002)
