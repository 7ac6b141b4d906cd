"""Training tiles for the bundled network: simulated scenes, passed through the earlier stages."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import Float32Array, Float64Array
from slickscope.core.masks import NOT_OBSERVED, OIL, WATER
from slickscope.hyperspectral.models.pseudo_labels import predict_from_pseudo_labels
from slickscope.hyperspectral.preprocessing.background import WaterBackground
from slickscope.hyperspectral.preprocessing.background_estimation import estimate_background
from slickscope.hyperspectral.preprocessing.channels import WINDOWS_NM, Channels
from slickscope.hyperspectral.preprocessing.scene_features import compute_scene_features
from slickscope.hyperspectral.simulation.scenes import Scenario, simulate_scene
from slickscope.hyperspectral.structures import Cube
from slickscope.hyperspectral.training.samples import extract_labelled_tiles
from slickscope.segmentation.datasets.samples import Sample

SCENE_SIZE_PX = 128
# Separates these scenes' random numbers from those that `simulate` draws with the same seed.
RANDOM_STREAM = 5
OIL_PROBABILITY = 0.75
RADIANCE_PROBABILITY = 0.4
SWATH_EDGE_PROBABILITY = 0.15
SCALE_ERROR_PROBABILITY = 0.3  # a cube's scale is sometimes a guess
SCALE_ERROR_LOG_SIGMA = 0.3
# Many sensors have a shorter range, and many products mark the longest wavelengths as bad.
PROBABILITY_BY_CUTOFF_NM = {2500: 0.58, 2280: 0.06, 1800: 0.06, 1700: 0.04, 1350: 0.04, 1000: 0.22}


def simulate_training_tiles(seed: int, scene_index: int) -> list[Sample]:
    """Return the tiles of one scene, or none if it has too little open water."""
    rng = np.random.default_rng([seed, RANDOM_STREAM, scene_index])
    has_oil = rng.random() < OIL_PROBABILITY
    is_radiance = rng.random() < RADIANCE_PROBABILITY
    scenario = Scenario.draw(rng, has_oil=has_oil, is_radiance=is_radiance)
    wavelengths_nm = _draw_wavelengths(rng)
    values, simulated_mask = simulate_scene(rng, wavelengths_nm, SCENE_SIZE_PX, scenario)
    if rng.random() < SWATH_EDGE_PROBABILITY:
        _add_swath_edge(rng, values)

    cube = replace(
        Cube.from_array(values), wavelengths_nm=wavelengths_nm, specified_quantity=scenario.quantity
    )
    background = estimate_background(cube, Channels.from_windows(wavelengths_nm, cube.usable_bands))
    if background is None:
        return []
    if rng.random() < SCALE_ERROR_PROBABILITY:
        background = _perturb_scale(rng, background)
    scene = compute_scene_features(cube, background, worker_count=1)

    # Cloud, and land that the land mask misses, are negative examples.
    target_mask = np.where(simulated_mask == OIL, OIL, WATER).astype(np.uint8)
    target_mask[~scene.model_inputs.eligible_mask] = NOT_OBSERVED
    forest_scores = predict_from_pseudo_labels(scene, rng)
    return extract_labelled_tiles(
        scene.model_inputs.compose_network_input(forest_scores), target_mask
    )


def _draw_wavelengths(rng: Generator) -> Float64Array:
    """Draw a sensor with one band per channel, which is much faster to simulate than AVIRIS."""
    centers_nm: Float64Array = np.mean(WINDOWS_NM, axis=1)
    probabilities = list(PROBABILITY_BY_CUTOFF_NM.values())
    cutoff_nm = int(rng.choice(list(PROBABILITY_BY_CUTOFF_NM), p=probabilities))
    return centers_nm[centers_nm < cutoff_nm]


def _add_swath_edge(rng: Generator, values: Float32Array) -> None:
    """Set a slanted left margin to nodata, as in an orthorectified flight line."""
    rows, columns = np.indices(values.shape[:2])
    intercept_px = rng.uniform(0, 60)
    slope = rng.uniform(-0.5, 0.5)
    values[columns < intercept_px + slope * rows] = np.nan


def _perturb_scale(rng: Generator, background: WaterBackground) -> WaterBackground:
    factor = rng.lognormal(0, SCALE_ERROR_LOG_SIGMA)
    return replace(
        background,
        white_reference=background.white_reference * factor,
        covariance=background.covariance / factor**2,
    )
