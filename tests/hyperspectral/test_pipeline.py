import csv

import numpy as np
import pytest
from hyperspectral_builders import (
    compute_f1,
    make_aviris_cube,
    make_emulsion_spectrum,
    make_sea,
    make_spill,
    simulate_flight,
)
from sklearn.metrics import roc_auc_score

from slickscope import hyperspectral
from slickscope.hyperspectral import structures
from slickscope.hyperspectral.spectra import optics
from slickscope.hyperspectral.spectra.wavelengths import AVIRIS_NM


def detect_aviris(source):
    return hyperspectral.detect(source, sensor="aviris")


@pytest.mark.parametrize("quantity", ["reflectance", "radiance"])
def test_detect_segments_simulated_spills(quantity):
    flights = [
        simulate_flight(seed, has_seaweed=True, ship_count=2, is_radiance=quantity == "radiance")
        for seed in range(4)
    ]
    detections = [detect_aviris(values) for values, _ in flights]
    masks = [detection.mask for detection in detections]
    assert compute_f1(masks, [target_mask for _, target_mask in flights]) > 0.8
    assert {detection.acquisition["quantity"] for detection in detections} == {quantity}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "look_alike", ["has_seaweed", "has_clouds", "has_land", "is_turbid", "has_structures"]
)
def test_look_alikes_cause_no_false_alarm(look_alike, seed):
    scenario = {"has_oil": False, "ship_count": 3, "glint_reflectance": 0.05, look_alike: True}
    values, _ = simulate_flight(seed, **scenario)
    assert detect_aviris(values).verdict == "clear"


@pytest.mark.parametrize(
    ("spectrum", "reason_keyword"),
    [
        pytest.param(optics.compute_vegetation_reflectance(AVIRIS_NM), "open water", id="land"),
        pytest.param(0.6, "open water", id="cloud"),
        pytest.param(make_emulsion_spectrum(), "open water", id="oil"),
        pytest.param(np.nan, "nodata", id="nodata"),
    ],
)
def test_scene_without_water_cannot_be_assessed(spectrum, reason_keyword):
    detection = detect_aviris(make_sea((40, 40)) + np.float32(spectrum))
    assert detection.verdict == "cannot_assess"
    assert detection.observed_fraction == 0
    assert reason_keyword in detection.reason


def test_mask_is_invariant_to_scale_band_order_and_memory_layout(monkeypatch):
    values, _ = simulate_flight(1, has_seaweed=True, has_clouds=True)
    expected_mask = detect_aviris(values).mask

    def compute_mismatch(detection):
        return np.mean(detection.mask != expected_mask)

    assert compute_mismatch(detect_aviris(values * 100)) < 1e-3
    assert compute_mismatch(detect_aviris((values * 1e4).round().astype(np.int16))) < 1e-2
    reversed_detection = hyperspectral.detect(values[..., ::-1], wavelengths=AVIRIS_NM[::-1])
    assert compute_mismatch(reversed_detection) < 1e-3
    monkeypatch.setattr(structures, "BLOCK_VALUE_COUNT", 2**18)
    assert compute_mismatch(detect_aviris(np.asfortranarray(values))) < 1e-3


@pytest.mark.parametrize("cutoff_nm", [1350, 1700, 1800, 2280])
def test_thick_oil_is_detected_with_truncated_spectral_range(cutoff_nm):
    values, target_mask = make_spill(thickness_mm=2.0)
    cube = make_aviris_cube(values, good_bands=cutoff_nm > AVIRIS_NM)
    assert compute_f1(hyperspectral.detect(cube).mask, target_mask) > 0.9


def test_prediction_with_threshold_equals_detect(tmp_path):
    directory = tmp_path / "flights"
    hyperspectral.simulate(directory, count=1, size="192x160")
    prediction = hyperspectral.examine(directory)
    areas_m2 = []
    for threshold in (0.1, 0.8):
        detection = prediction.detection(threshold)
        expected = hyperspectral.detect(directory, threshold=threshold)
        np.testing.assert_array_equal(detection.mask, expected.mask)
        assert detection.get_summary() == expected.get_summary()
        assert detection.settings == expected.settings
        areas_m2.append(detection.oil_area_m2)
    assert areas_m2[0] > areas_m2[1] > 0


@pytest.mark.parametrize(("brightness", "expected_verdict"), [(0, "clear"), (0.6, "cannot_assess")])
def test_prediction_does_not_read_file_again(tmp_path, brightness, expected_verdict):
    path = tmp_path / "a.npy"
    np.save(path, make_sea((40, 40)) + brightness)
    prediction = hyperspectral.examine(path, sensor="aviris")
    path.unlink()
    detection = prediction.detection(0.7)
    assert detection.verdict == expected_verdict
    assert detection.inputs[0].sha256


def test_z_scores_separate_real_hosd_pixels(shared_directory):
    with (shared_directory / "data/hyperspectral/hosd_pixels.csv").open() as file:
        _, *rows = csv.reader(file)
    is_oil = [row[0] == "1" for row in rows]
    spectra = np.array([row[2:] for row in rows], np.float32)
    z_scores = hyperspectral.oil_evidence(spectra[None], sensor="aviris")[0]
    assert roc_auc_score(is_oil, z_scores) >= 0.97


def test_real_jasper_ridge_is_clear_and_mostly_land(shared_directory):
    detection = detect_aviris(shared_directory / "data/hyperspectral/jasperRidge2_R198.mat")
    assert detection.verdict == "clear"
    assert 0.2 < detection.observed_fraction < 0.35


def test_real_laboratory_cube_cannot_be_assessed(shared_directory):
    path = shared_directory / "data/hyperspectral/envi/corn-kernel-hyperspectral.hdr"
    assert hyperspectral.detect(path).verdict == "cannot_assess"


def test_real_undeclared_nodata_is_recognized(shared_directory):
    path = (
        shared_directory
        / "data/hyperspectral/envi/ang20140912t192359_corr_v1c_img_400-410_10-20.img"
    )
    assert "only nodata" in hyperspectral.detect(path).reason
