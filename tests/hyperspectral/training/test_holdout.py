import numpy as np
import pytest
from hyperspectral_builders import make_aviris_cube, simulate_flight
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from slickscope.core.execution.progress import ignore_progress
from slickscope.core.masks import OIL, WATER
from slickscope.hyperspectral.io.datasets import find_labelled_cubes
from slickscope.hyperspectral.preprocessing.bands import PAPER_NOISY_BANDS
from slickscope.hyperspectral.presets import PRESETS
from slickscope.hyperspectral.settings import FitSettings
from slickscope.hyperspectral.training.holdout import (
    fit_forest_with_holdout,
    iterate_augmented_tiles,
)
from slickscope.hyperspectral.training.scenes import prepare_scenes
from slickscope.hyperspectral.training.splits import TRAINING, VALIDATION, DatasetSplit

PRESET = PRESETS["paper"]


@pytest.fixture(scope="module")
def flight():
    """A flight whose sides are not multiples of the tile size."""
    values, target_mask = simulate_flight(3, size_px=200)
    return values[:, :150], target_mask[:, :150]


@pytest.fixture(scope="module")
def extractor_and_scenes(flight):
    values, target_mask = flight
    sources = find_labelled_cubes(make_aviris_cube(values), target_mask, FitSettings())
    return prepare_scenes(sources, DatasetSplit(0, PRESET.split_fractions), PRESET, ignore_progress)


@pytest.fixture
def scene(extractor_and_scenes):
    _, (training_scene,) = extractor_and_scenes
    return training_scene


@pytest.fixture
def tiles(scene, rng):
    return list(iterate_augmented_tiles([scene], rng))


def test_paper_band_list_is_excluded(extractor_and_scenes):
    extractor, _ = extractor_and_scenes
    assert len(PAPER_NOISY_BANDS) == 31
    assert np.flatnonzero(~extractor.bands.used_bands).tolist() == PAPER_NOISY_BANDS


def test_components_match_scikit_learn_on_training_pixels(flight, scene):
    values, _ = flight
    is_training = scene.split_map == TRAINING
    spectra = np.delete(values[is_training], PAPER_NOISY_BANDS, axis=1).astype(float)
    expected = PCA(32).fit_transform(StandardScaler().fit_transform(spectra))
    features = scene.model_inputs.candidate_features[is_training.ravel()]
    assert features.shape == expected.shape
    # The sign of a component is arbitrary.
    np.testing.assert_allclose(abs(features[:, :4]), abs(expected[:, :4]), rtol=0.01, atol=0.02)


def test_only_tiles_with_oil_are_augmented(scene, tiles):
    corners = np.argwhere(scene.split_map[::64, ::64] == TRAINING) * 64
    oil_corners = [
        (top, left) for top, left in corners if OIL in scene.target_mask[top:, left:][:64, :64]
    ]
    assert oil_corners
    assert len(tiles) == len(corners) + 3 * len(oil_corners)
    assert {tile.features.shape for tile in tiles} == {(64, 64, 32)}


def test_augmentations_are_rotation_flip_and_noise(tiles):
    oil_tiles = [tile.features.astype(float) for tile in tiles if OIL in tile.target_mask]
    original, rotated, flipped, noisy = oil_tiles[:4]
    assert any(np.array_equal(np.rot90(original, count), rotated) for count in (1, 2, 3))
    assert any(np.array_equal(np.flip(original, axis), flipped) for axis in (0, 1))
    assert (noisy - original).std() == pytest.approx(0.05, rel=0.05)


def test_edge_tiles_are_padded_with_mean_water(tiles):
    features, target_mask = next(
        tile for tile in tiles if np.array_equal(tile.features[-1, -1], tile.features[-1, -2])
    )
    mean_water = features[target_mask == WATER].mean(axis=0, dtype=float)
    np.testing.assert_allclose(features[-1, -1], mean_water, atol=0.02)


def test_network_tiles_come_only_from_validation_split(scene, rng):
    forest, network_tiles = fit_forest_with_holdout([scene], PRESET.forest_config, 3000, rng)
    assert "".join(forest.parts).count("Tree=") == 100
    assert len(network_tiles) == np.count_nonzero(scene.split_map[::64, ::64] == VALIDATION)
