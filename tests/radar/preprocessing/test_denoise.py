import numpy as np
import pytest
from radar_builders import simulate_oil_free_scene

from slickscope.radar.preprocessing.denoise import remove_interference, remove_speckle
from slickscope.radar.preprocessing.projection import project_to_polar


@pytest.fixture
def sea_echo():
    return project_to_polar(simulate_oil_free_scene().scans[0])


@pytest.mark.parametrize("spoke", [0, 200, 511])
def test_remove_interference_removes_streak_and_preserves_sea(sea_echo, spoke):
    expected_echo = remove_interference(sea_echo)
    streak = np.s_[spoke, 100:220]
    noisy_echo = expected_echo.copy()
    noisy_echo[streak] += 1500
    denoised_echo = remove_interference(noisy_echo)
    assert abs((denoised_echo - expected_echo)[streak].mean()) < 150
    assert (denoised_echo != expected_echo).mean() < 0.01


def test_remove_speckle_removes_ship_and_preserves_sea(sea_echo):
    ship_mask = np.zeros(sea_echo.shape, bool)
    ship_mask[[-2, -1, 0, 1], 200:205] = True
    denoised_echo = remove_speckle(np.where(ship_mask, np.float32(4095), sea_echo))
    assert denoised_echo[ship_mask].max() < 2 * sea_echo[:, 200].mean()
    assert (denoised_echo != sea_echo)[~ship_mask].mean() < 0.002
