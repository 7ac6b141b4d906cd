import json

import numpy as np
import pytest
from radar_builders import simulate_oil_free_scene

from slickscope import radar
from slickscope.core.errors import InputError
from slickscope.core.io.images import write_png

IMPLANTED_PPI_RANGE_M = 1389


def write_all_oil_dataset(directory, echo):
    (directory / "images").mkdir()
    (directory / "masks").mkdir()
    np.save(directory / "images/a.npy", echo)
    write_png(directory / "masks/a.png", np.full(echo.shape, 255, np.uint8))


def test_evaluate_weights_polar_cells_by_ground_area(tmp_path):
    write_all_oil_dataset(tmp_path, simulate_oil_free_scene().scans[0].echo)
    (metrics,) = radar.evaluate(tmp_path, range_m=1500, inner_m=500).scene_metrics
    assert metrics.counts.sum() == pytest.approx(np.pi * (1500**2 - 500**2))


def test_evaluate_rejects_unassessable_dataset_with_reason(tmp_path):
    write_all_oil_dataset(tmp_path, np.zeros((64, 64), np.uint8))
    with pytest.raises(InputError, match=r"1 of 1 .*blank") as error:
        radar.evaluate(tmp_path, geometry="map")
    assert error.value.parameter is None


def test_evaluate_matches_outlines_case_insensitively(tmp_path):
    radar.simulate(tmp_path, count=1, scans=2)
    expected_scores = radar.evaluate(tmp_path).scores
    (tmp_path / "recordings").rename(tmp_path / "Recordings")
    outline_path = tmp_path / "outlines/SCENE001.JSON"
    (tmp_path / "outlines/scene001.geojson").rename(outline_path)
    assert radar.evaluate(tmp_path).scores == expected_scores

    outline_path.unlink()
    with pytest.raises(InputError, match=r"scene001: .*scene001\.geojson"):
        radar.evaluate(tmp_path)


def test_evaluation_stores_scene_names_without_directories(tmp_path):
    radar.simulate(tmp_path / "dataset", count=1, geometry="map")
    radar.evaluate(tmp_path / "dataset", geometry="map").write(tmp_path / "scores")
    text = (tmp_path / "scores/evaluation.json").read_text()
    assert [scene["name"] for scene in json.loads(text)["cases"]] == ["scene001.png"]
    assert str(tmp_path) not in text


@pytest.mark.parametrize(("subdirectory", "min_dice"), [(".", 0.89), ("ppi", 0.8)])
def test_bundled_model_segments_slicks_implanted_in_real_scans(
    implanted_cases, subdirectory, min_dice
):
    scores = radar.evaluate(implanted_cases / subdirectory, range_m=IMPLANTED_PPI_RANGE_M).scores
    assert scores["dice"] > min_dice
    assert scores["clean_frames"] == 2
    assert scores["false_slicks"] == 0
