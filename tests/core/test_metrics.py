import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from slickscope.core.masks import NOT_OBSERVED, OIL, WATER, compose_mask
from slickscope.core.metrics import (
    SceneMetrics,
    compute_confusion_counts,
    compute_metrics,
    compute_pooled_scores,
    compute_roc_auc,
    compute_score_histograms,
)


def test_compute_metrics_matches_definitions():
    expected = {
        "accuracy": 0.94,
        "precision": 0.75,
        "recall": 0.6,
        "specificity": 88 / 90,
        "dice": 2 / 3,
    }
    assert compute_metrics(np.array([6.0, 2, 4, 88])) == pytest.approx(expected)


def test_confusion_counts_treat_unobserved_oil_as_missed_and_ignore_unobserved_water():
    mask = np.array([[OIL, OIL, NOT_OBSERVED, NOT_OBSERVED, WATER, WATER, OIL]], np.uint8)
    target_mask = np.array([[OIL, WATER, OIL, WATER, OIL, WATER, NOT_OBSERVED]], np.uint8)
    column_areas = np.arange(1, 8)
    assert compute_confusion_counts(mask, target_mask).tolist() == [1, 1, 2, 1]
    assert compute_confusion_counts(mask, target_mask, column_areas).tolist() == [1, 2, 8, 6]


def test_pooled_scores_weight_by_area_and_count_false_slicks_in_oil_free_scenes():
    scenes = [
        SceneMetrics("detected", np.array([90.0, 0, 0, 10]), slick_count=1),
        SceneMetrics("missed", np.array([0.0, 0, 10, 90]), slick_count=0),
        SceneMetrics("oil_free", np.array([0.0, 10, 0, 90]), slick_count=2),
    ]
    scores = compute_pooled_scores(scenes)
    assert scores["dice"] == 0.9
    assert scores["clean_frames"] == 1
    assert scores["false_slicks"] == 2
    assert scores["clean_frames_with_false_slicks"] == 1
    lower_bound, upper_bound = scores["intervals"]["dice"]
    assert lower_bound < 0.9 < upper_bound


def test_pooled_dice_is_none_without_positives():
    scene = SceneMetrics("oil_free", np.array([0.0, 0, 0, 9]), slick_count=0)
    assert compute_pooled_scores([scene])["dice"] is None


def test_roc_auc_matches_scikit_learn(rng):
    is_oil = rng.random((20, 20)) < 0.3
    score = (rng.integers(0, 10, is_oil.shape) + np.where(is_oil, 4, 0)).astype(np.uint8)
    histograms = compute_score_histograms(score, compose_mask(is_oil))
    expected = roc_auc_score(is_oil.ravel(), score.ravel())
    assert compute_roc_auc(histograms) == pytest.approx(expected)
