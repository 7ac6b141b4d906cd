import numpy as np
import pytest
from hyperspectral_builders import (
    compute_f1,
    make_aviris_cube,
    make_sea,
    make_spill,
    simulate_flight,
)

from slickscope import hyperspectral
from slickscope.core.masks import NOT_OBSERVED, WATER
from slickscope.hyperspectral.preprocessing.scene_features import INPUT_CHANNEL_NAMES
from slickscope.hyperspectral.spectra import optics
from slickscope.hyperspectral.spectra.wavelengths import AVIRIS_NM


def test_input_channel_order_matches_stored_models():
    assert INPUT_CHANNEL_NAMES == (
        "forest_score",
        "anomaly_score",
        "thin_oil",
        "thick_oil",
        "red",
        "nir",
        "swir",
        "hydrocarbon",
        "green",
        "red_edge",
        "white",
    )


def test_nodata_cloud_and_land_are_not_observed():
    values, target_mask = make_spill((128, 192))
    values[:, :8] = -9999
    values[:8] = np.nan
    values[120:] = 0
    cloud_box = np.s_[90:115, 20:60]
    values[cloud_box] = 0.5 + values[cloud_box] / 10
    values[20:100, 130:155] += 0.8 * optics.compute_vegetation_reflectance(AVIRIS_NM)
    values[20:100, 155:180] += 0.3 * optics.compute_soil_reflectance(AVIRIS_NM)

    detection = hyperspectral.detect(make_aviris_cube(values))

    cloud_interior_box = np.s_[91:114, 21:59]
    land_box = np.s_[20:100, 130:180]
    for box in (np.s_[:, :8], np.s_[:8], np.s_[120:], cloud_interior_box, land_box):
        assert (detection.mask[box] == NOT_OBSERVED).all()
    assert (detection.mask[12:30, 12:120] == WATER).all()
    assert compute_f1(detection.mask, target_mask) > 0.95
    assert detection.observed_fraction == np.mean(detection.mask != NOT_OBSERVED)


def test_pixels_with_missing_bands_are_not_observed():
    values = make_sea()
    values[60:64, :, 32:96] = -9999
    detection = hyperspectral.detect(make_aviris_cube(values))
    assert detection.verdict == "clear"
    assert (detection.mask[60:64] == NOT_OBSERVED).all()


@pytest.mark.parametrize("nodata", [None, 0])
@pytest.mark.parametrize("seed", [1, 2])
def test_reflectance_clipped_at_zero_is_neither_nodata_nor_radiance(seed, nodata):
    values, target_mask = simulate_flight(seed, glint_reflectance=0.003)
    swir_median = np.median(values[..., 190:200])  # half of the water's SWIR values become 0
    stored_values = ((values - swir_median) * 1e4).clip(0).astype(np.uint16)
    stored_values[:4] = 0

    detection = hyperspectral.detect(make_aviris_cube(stored_values, nodata=nodata))

    assert detection.acquisition["quantity"] == "reflectance"
    assert (detection.mask[:4] == NOT_OBSERVED).all()
    assert detection.observed_fraction > 0.9
    assert compute_f1(detection.mask[4:], target_mask[4:]) > 0.8
