import numpy as np
import pytest
from hyperspectral_builders import (
    SLICK_BOX,
    compute_f1,
    make_aviris_cube,
    make_emulsion_spectrum,
    make_sea,
    make_spill,
    simulate_flight,
)

from slickscope import hyperspectral
from slickscope.core.masks import OIL
from slickscope.hyperspectral.spectra import optics
from slickscope.hyperspectral.spectra.wavelengths import AVIRIS_NM


def test_background_is_estimated_when_oil_covers_most_of_scene():
    values = make_sea()
    values[30:] += 0.15 * make_emulsion_spectrum()
    target_mask = np.zeros((128, 128), np.uint8)
    target_mask[30:] = OIL
    assert compute_f1(hyperspectral.detect(make_aviris_cube(values)).mask, target_mask) > 0.95


def test_z_scores_are_relative_to_scene_water():
    values = make_sea() + np.float32(optics.compute_water_reflectance(AVIRIS_NM, 2, 0.5, 20))
    assert abs(hyperspectral.oil_evidence(make_aviris_cube(values)).mean()) < 1
    values[SLICK_BOX] += 0.1 * make_emulsion_spectrum()
    assert hyperspectral.oil_evidence(make_aviris_cube(values))[SLICK_BOX].min() > 5


@pytest.mark.parametrize("scale", [1e-4, 0.01, 1000, 65535])
def test_nonstandard_reflectance_scale_is_inferred(scale):
    values, target_mask = make_spill()
    detection = hyperspectral.detect(make_aviris_cube(values * scale))
    assert compute_f1(detection.mask, target_mask) > 0.9
    assert hyperspectral.detect(make_aviris_cube(make_sea() * scale)).verdict == "clear"


@pytest.mark.parametrize("gains", [(1, 1, 1), (1, 2, 4)])
def test_integer_radiance_is_invariant_to_aviris_gains(gains):
    radiance, _ = simulate_flight(0, is_radiance=True)
    band_gains = np.take(gains, np.digitize(AVIRIS_NM, (1385, 1875)))
    stored_values = (radiance * 300 * band_gains).round().astype(np.int16)
    mask = hyperspectral.detect(make_aviris_cube(stored_values)).mask
    expected_mask = hyperspectral.detect(make_aviris_cube(radiance)).mask
    assert np.mean(mask != expected_mask) < 0.01
