import pytest
from sklearn.metrics import cohen_kappa_score, precision_recall_fscore_support

from slickscope.fluorescence.evaluation.scores import (
    compute_classification_metrics,
    compute_confusion_matrix,
)


def test_metrics_match_scikit_learn_when_one_class_is_absent(rng):
    true_labels, predicted_labels = rng.integers(4, size=(2, 200))
    predicted_labels[:120] = true_labels[:120]

    confusion = compute_confusion_matrix(true_labels, predicted_labels, class_count=5)
    metrics = compute_classification_metrics(confusion)

    expected = precision_recall_fscore_support(true_labels, predicted_labels, average="macro")[:3]
    assert [metrics[name] for name in ("precision", "recall", "f1")] == pytest.approx(expected)
    assert metrics["kappa"] == pytest.approx(cohen_kappa_score(true_labels, predicted_labels))
