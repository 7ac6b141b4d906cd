import numpy as np
import pytest
from hyperspectral_builders import (
    FAST_TRAINING_SETTINGS,
    compute_f1,
    make_aviris_cube,
    make_spill,
    simulate_flights,
)

from slickscope import hyperspectral
from slickscope.core.errors import UsageError
from slickscope.core.masks import OIL
from slickscope.hyperspectral.evaluation import compute_calibration_error


def test_scores_match_masks_from_detect(default_model):
    arrays, target_masks = simulate_flights(range(4, 6))
    cubes = [make_aviris_cube(values) for values in arrays]
    masks = [hyperspectral.detect(cube, model=default_model).mask for cube in cubes]
    tiles = np.reshape(target_masks, (2, 2, 64, 2, 64))
    oil_tile_count = np.count_nonzero((tiles == OIL).any(axis=(2, 4)))

    evaluation = hyperspectral.evaluate(
        arrays, labels=target_masks, model=default_model, sensor="aviris"
    )

    scores = evaluation.scores
    assert scores["forest_cnn"]["f1"] == pytest.approx(compute_f1(masks, target_masks), abs=1e-4)
    assert scores["familiar_scenes"] == 0
    assert sum(scores["forest"]["tile_f1_histogram"]) == oil_tile_count


def test_training_scenes_are_counted(default_model):
    (values,), target_masks = simulate_flights([0])
    cube = make_aviris_cube(values)
    evaluation = hyperspectral.evaluate(cube, labels=target_masks, model=default_model)
    assert evaluation.scores["familiar_scenes"] == 1


def test_tile_split_is_rejected_with_model(default_model):
    values, target_mask = make_spill()
    with pytest.raises(UsageError) as error_info:
        hyperspectral.evaluate(values, labels=target_mask, model=default_model, split="tiles")
    assert error_info.value.parameter == "split"


def test_held_out_labels_do_not_affect_model():
    _, target_mask = make_spill()
    cubes = [make_aviris_cube(make_spill(seed=seed)[0], source=str(seed)) for seed in range(3)]
    target_masks = [target_mask] * 3
    evaluation = hyperspectral.evaluate(cubes, labels=target_masks, **FAST_TRAINING_SETTINGS)

    (held_out_scene,) = evaluation.scene_metrics
    target_masks[int(held_out_scene.name)] = OIL - target_mask
    inverted_evaluation = hyperspectral.evaluate(
        cubes, labels=target_masks, **FAST_TRAINING_SETTINGS
    )

    assert inverted_evaluation.model == evaluation.model
    assert evaluation.scores["forest_cnn"]["f1"] > 0.95
    assert inverted_evaluation.scores["forest_cnn"]["f1"] < 0.05


def test_scene_names_have_no_directory(spill_path):
    _, target_mask = make_spill()
    evaluation = hyperspectral.evaluate(spill_path, labels=target_mask, split="none")
    assert [scene.name for scene in evaluation.scene_metrics] == ["line.img"]


def test_calibration_error_ignores_scores_near_zero():
    histograms = np.zeros((2, 256))
    histograms[:, 0] = (1e6, 0)
    histograms[:, 51] = (80, 20)  # probability 0.2, with an error of 0
    histograms[:, 204] = (50, 50)  # probability 0.8, with an error of 0.3
    assert compute_calibration_error(histograms) == pytest.approx(0.15)
