import numpy as np
import pytest
from scipy.signal import find_peaks

from slickscope.fluorescence.simulation.simulator import (
    OILS,
    RAMAN_NM,
    THICKNESS_UM,
    WAVELENGTH_NM,
    compute_film_signal,
    simulate_library,
)

OPAQUE_THICKNESS_UM = 1e5


def interpolate_at(signal, wavelength_nm):
    return np.interp(wavelength_nm, WAVELENGTH_NM, signal)


def compute_pure_signal(name, thickness_um):
    return compute_film_signal((OILS[name],), 1, thickness_um)


@pytest.mark.parametrize(("name", "expected_nm"), [("gasoline", [290, 326, 336]), ("lube", [335])])
def test_peak_positions_match_paper(name, expected_nm):
    signal = compute_pure_signal(name, 400)
    peak_indices, _ = find_peaks(signal, prominence=signal.max() / 50)
    assert WAVELENGTH_NM[peak_indices] == pytest.approx(expected_nm, abs=1.5)


@pytest.mark.parametrize("name", OILS)
def test_saturation_thickness_matches_paper(name):
    thicknesses_um = np.arange(1, 300)
    totals = np.array([compute_pure_signal(name, value).sum() for value in thicknesses_um])
    is_saturated = totals > 0.95 * compute_pure_signal(name, OPAQUE_THICKNESS_UM).sum()
    expected_um = 20 if "crude" in name else 100
    assert thicknesses_um[is_saturated][0] == pytest.approx(expected_um, rel=0.3)


@pytest.mark.parametrize("name", OILS)
def test_red_shift_of_thick_film_follows_equation_5(name):
    thin_um = 1e-3
    attenuation = OILS[name].extinction_per_um + OILS[name].compute_extinction()
    attenuated_water = compute_pure_signal(name, 0) * (1 - thin_um * attenuation)
    thin_signal = compute_pure_signal(name, thin_um) - attenuated_water
    thick_signal = compute_pure_signal(name, OPAQUE_THICKNESS_UM)
    blue_nm, red_nm = (360, 420) if "crude" in name else (325, 390)

    def compute_red_ratio(values):
        return interpolate_at(values, red_nm) / interpolate_at(values, blue_nm)

    red_shift = compute_red_ratio(thick_signal) / compute_red_ratio(thin_signal)
    assert 1 < red_shift < 2
    assert red_shift == pytest.approx(1 / compute_red_ratio(attenuation), rel=0.01)


def test_energy_transfer_quenches_donor_in_blend():
    blend = compute_film_signal((OILS["lube"], OILS["gasoline"]), 0.5, 400)
    linear_mixture = (compute_pure_signal("lube", 400) + compute_pure_signal("gasoline", 400)) / 2
    assert interpolate_at(blend, 290) < 0.8 * interpolate_at(linear_mixture, 290)


def test_film_attenuates_water_raman_line():
    water = compute_pure_signal("light_crude", 0)
    film = compute_pure_signal("light_crude", 20)
    assert WAVELENGTH_NM[water.argmax()] == pytest.approx(278, abs=0.5)
    assert interpolate_at(film, RAMAN_NM) < 0.05 * interpolate_at(water, RAMAN_NM)


def test_library_dimensions_match_paper(rng):
    library = simulate_library(rng, 2)
    assert library.intensity.shape == (6 * 2 * 18, 2048)
    assert len(set(library.thickness_um)) == len(set(library.proportion)) == 9
    assert THICKNESS_UM[7] == pytest.approx(201.2, abs=0.05)  # 1.28 mL in a 90 mm dish
