"""Reading stored results with `read_result`."""

import json
import shutil

import numpy as np
import pytest
import shapely
from result_builders import (
    EAST_M,
    START_TIME,
    make_detection,
    make_square_mask,
    update_manifest,
    write_detection,
    write_findings,
)

from slickscope import InputError, Series, read_result
from slickscope.core.io.results import write

TWO_SLICKS_MASK = make_square_mask(side_m=300) | make_square_mask(east_m=350, side_m=100)


def assert_same_geometries(result, detection):
    for stored, original in zip(result.slicks, detection.slicks, strict=True):
        assert stored.geometry.equals(original.geometry)


def test_detection_round_trips(tmp_path):
    detection = make_detection(TWO_SLICKS_MASK, observed_mask=EAST_M > -200)
    write(detection, tmp_path)

    result = read_result(tmp_path)

    assert (result.sensor, result.verdict, result.time) == ("radar", "oil", START_TIME)
    assert result.oil_area_m2 == detection.oil_area_m2
    assert [slick.area_m2 for slick in result.slicks] == pytest.approx([90_000, 10_000])
    assert_same_geometries(result, detection)
    assert all(result.observed.contains(slick.geometry) for slick in result.slicks)
    np.testing.assert_array_equal(result.mask, detection.mask)


def test_geometries_are_matched_after_features_are_reordered(tmp_path):
    detection = make_detection(TWO_SLICKS_MASK)
    write(detection, tmp_path)
    collection = json.loads((tmp_path / "slicks.geojson").read_text())
    collection["features"].reverse()
    (tmp_path / "slicks.geojson").write_text(json.dumps(collection))

    assert_same_geometries(read_result(tmp_path / "result.json"), detection)


def test_geo_interface_is_a_feature_collection(tmp_path):
    result = read_result(write_detection(tmp_path, make_square_mask(), class_name="thin_oil"))

    (feature,) = result.__geo_interface__["features"]

    assert feature["properties"]["class"] == "thin_oil"
    assert shapely.geometry.shape(feature).equals(result.slicks[0].geometry)


def test_result_without_georeference_has_no_geometry(tmp_path):
    result = read_result(write_detection(tmp_path, make_square_mask(), position=None))

    assert result.observed is None
    assert result.slicks[0].geometry is None


def test_series_has_all_windows_and_aggregate_verdict(tmp_path):
    windows = [make_detection(make_square_mask()), make_detection(minutes=1)]
    write(Series(len(windows), windows.__getitem__), tmp_path)

    series = read_result(tmp_path)

    assert [window.verdict for window in series.windows] == ["oil", "clear"]
    assert (series.verdict, series.slicks, series.oil_area_m2) == ("oil", [], 0)


def test_series_with_missing_window_is_rejected(tmp_path):
    write(Series(3, lambda index: make_detection(minutes=index)), tmp_path)
    shutil.rmtree(tmp_path / "0002")

    with pytest.raises(InputError, match="0002"):
        read_result(tmp_path)


def test_fluorescence_result_has_its_findings(tmp_path):
    write_findings(tmp_path / "result", "source", ("s1", "match", "Argo"))

    (match,) = read_result(tmp_path / "result").matches

    assert (match.sample, match.verdict, match.suspects[0].sample) == ("s1", "match", "Argo")


@pytest.mark.parametrize(
    ("key", "value"), [("oil_area_m2", -1), ("observed_fraction", "all"), ("time", "noon")]
)
def test_error_names_invalid_key_and_value(tmp_path, key, value):
    update_manifest(write_detection(tmp_path, make_square_mask()), **{key: value})

    with pytest.raises(InputError, match=f"{key}.*{value}"):
        read_result(tmp_path)
