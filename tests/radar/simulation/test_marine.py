import numpy as np
import pytest
from radar_builders import simulate_oil_free_scene

from slickscope.radar.simulation.implant import implant_slicks
from slickscope.radar.simulation.marine import Scenario, compute_ground_offsets_m, simulate_scene
from slickscope.radar.simulation.receiver import draw_k_distribution_table


def compute_last_scan_oil_mask(scene):
    """Return the cells of the last scan that are completely inside a slick."""
    last_scan = scene.scans[-1]
    east_m, north_m = compute_ground_offsets_m(last_scan, last_scan.fix)
    return scene.grid.sample_raster(scene.oil_mask.astype(np.float32), east_m, north_m) > 0.99


def test_clutter_table_has_k_distribution_moments(rng):
    shape_parameter = 2
    power = draw_k_distribution_table(rng, shape_parameter)
    assert power.mean() == pytest.approx(1, rel=0.06)
    assert np.square(power).mean() == pytest.approx(2 * (1 + 1 / shape_parameter), rel=0.06)


def test_simulate_scene_is_deterministic_for_seed():
    first_scene = simulate_scene(np.random.default_rng(3), Scenario(scan_count=1))
    second_scene = simulate_scene(np.random.default_rng(3), Scenario(scan_count=1))
    assert np.array_equal(first_scene.scans[0].echo, second_scene.scans[0].echo)


def test_clutter_decays_with_range_and_varies_with_bearing():
    mean_echo = np.mean([scan.echo for scan in simulate_oil_free_scene().scans], axis=0)
    range_means = [band.mean() for band in np.array_split(mean_echo, 5, axis=1)]
    sector_means = [sector.mean() for sector in np.array_split(mean_echo, 6)]
    assert range_means == sorted(range_means, reverse=True)
    assert max(sector_means) > 1.1 * min(sector_means)


def test_echo_is_attenuated_inside_ground_truth(rng):
    scene = simulate_scene(rng, Scenario(slick_count=4, has_blind_sector=False))
    echo = scene.scans[-1].echo
    relative_echo = echo / echo.mean(axis=0)
    assert relative_echo[compute_last_scan_oil_mask(scene)].mean() < 0.75


def test_implants_attenuate_echo_only_inside_ground_truth(rng):
    oil_free_scans = simulate_oil_free_scene().scans
    scene = implant_slicks(rng, oil_free_scans, slick_count=3)
    original_echo = oil_free_scans[-1].echo
    implanted_echo = scene.scans[-1].echo
    oil_mask = compute_last_scan_oil_mask(scene)
    assert implanted_echo[oil_mask].mean() < 0.8 * original_echo[oil_mask].mean()
    assert np.mean(np.abs(implanted_echo - original_echo)[~oil_mask] > 1) < 0.1
