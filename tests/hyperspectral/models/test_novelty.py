import numpy as np
from hyperspectral_builders import make_aviris_cube, make_sea, simulate_flight

from slickscope import hyperspectral
from slickscope.hyperspectral.spectra import optics
from slickscope.hyperspectral.spectra.wavelengths import AVIRIS_NM


def test_training_scene_has_no_warning(default_model):
    values, _ = simulate_flight(0, has_seaweed=True)
    assert not hyperspectral.detect(make_aviris_cube(values), model=default_model).warnings


def test_novel_water_color_causes_warning(default_model):
    muddy_water = 2 * optics.compute_water_reflectance(AVIRIS_NM, 2, 0.5, 60)
    cube = make_aviris_cube(make_sea() + np.float32(muddy_water))
    assert "reflectance" in hyperspectral.detect(cube, model=default_model).warnings[0]


def test_high_noise_causes_warning(default_model):
    cube = make_aviris_cube(make_sea(noise_sigma=0.02))
    summary = hyperspectral.detect(cube, model=default_model).get_summary()
    assert "noise" in summary["warnings"][-1]
