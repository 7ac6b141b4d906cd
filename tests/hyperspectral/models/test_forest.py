import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from slickscope.core.masks import compose_mask
from slickscope.core.metrics import compute_roc_auc, compute_score_histograms
from slickscope.hyperspectral.models.forest import Forest


def test_full_depth_forest_matches_scikit_learn(rng):
    features = rng.standard_normal((3000, 32))
    is_oil = features[:, 0] + features[:, 1] * features[:, 2] + rng.standard_normal(3000) > 1
    training_features, test_features = np.split(features, [2000])
    training_labels, test_labels = np.split(is_oil, [2000])
    reference = RandomForestClassifier(100, random_state=42).fit(training_features, training_labels)
    expected_probabilities = reference.predict_proba(test_features)[:, 1]

    forest = Forest.fit(training_features, training_labels, "full_depth", seed=42)
    scores = forest.predict_scores(test_features)

    assert np.corrcoef(scores, expected_probabilities)[0, 1] > 0.9
    auc = compute_roc_auc(compute_score_histograms(scores, compose_mask(test_labels)))
    assert auc == pytest.approx(roc_auc_score(test_labels, scores))
    assert auc == pytest.approx(roc_auc_score(test_labels, expected_probabilities), abs=0.02)
