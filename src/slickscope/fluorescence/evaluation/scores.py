"""Classification metrics from the paper, and metrics of the verdicts and their calibration."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, Float64Array
from slickscope.core.metrics import (
    compute_percentile_interval,
    compute_wilson_interval,
    draw_bootstrap_weights,
)
from slickscope.fluorescence.pipeline.verdicts import VERDICTS, Identification

CALIBRATION_BIN_COUNT = 5
METRIC_DECIMALS = 4


def compute_confusion_matrix(
    true_labels: AnyArray, predicted_labels: AnyArray, class_count: int
) -> Float64Array:
    """Return the counts, with a row per true class and a column per predicted class."""
    counts = np.bincount(true_labels * class_count + predicted_labels, minlength=class_count**2)
    return counts.reshape(class_count, -1).astype(float)


def compute_classification_metrics(confusion: Float64Array) -> dict[str, float]:
    """Return accuracy, Cohen's kappa, and macro averages over the true or predicted classes."""
    correct_counts = confusion.diagonal()
    true_counts = confusion.sum(axis=1)
    predicted_counts = confusion.sum(axis=0)
    is_present = true_counts + predicted_counts > 0
    precisions = correct_counts / np.maximum(predicted_counts, 1)
    recalls = correct_counts / np.maximum(true_counts, 1)
    f1_scores = 2 * correct_counts / np.maximum(true_counts + predicted_counts, 1)
    accuracy = correct_counts.sum() / true_counts.sum()
    chance_accuracy = true_counts @ predicted_counts / true_counts.sum() ** 2
    kappa = (accuracy - chance_accuracy) / (1 - chance_accuracy) if chance_accuracy < 1 else 1
    return {
        "accuracy": float(accuracy),
        "precision": float(precisions[is_present].mean()),
        "recall": float(recalls[is_present].mean()),
        "f1": float(f1_scores[is_present].mean()),
        "kappa": float(kappa),
    }


def round_metrics(metrics: Mapping[str, float]) -> dict[str, float]:
    return {name: round(float(value), METRIC_DECIMALS) for name, value in metrics.items()}


def score_identifications(
    identifications: Sequence[Identification], true_names: AnyArray, sample_ids: AnyArray, seed: int
) -> dict[str, Any]:
    """Return the scores, with 95% intervals from a bootstrap over the physical samples."""
    predicted_names = [identification.label for identification in identifications]
    classes, labels = np.unique([*true_names, *predicted_names], return_inverse=True)
    true_labels, predicted_labels = np.split(labels, [len(true_names)])
    confusion = compute_confusion_matrix(true_labels, predicted_labels, len(classes))
    is_correct = true_labels == predicted_labels

    verdicts = np.array([identification.verdict for identification in identifications])
    event_masks = {"accuracy": is_correct} | {verdict: verdicts == verdict for verdict in VERDICTS}
    event_masks["wrong_match"] = event_masks["match"] & ~is_correct
    confidences = np.array([identification.confidence for identification in identifications])
    calibration_error, calibration_curve = _compute_calibration(confidences, is_correct)

    metrics = compute_classification_metrics(confusion)
    metrics |= {name: mask.mean() for name, mask in event_masks.items()}
    metrics["calibration_error"] = calibration_error
    return {
        **round_metrics(metrics),
        "intervals": _compute_intervals(event_masks, sample_ids, seed),
        "measurements": len(identifications),
        "samples": len(np.unique(sample_ids)),
        "classes": classes.tolist(),
        "confusion": confusion.astype(int).tolist(),
        "calibration": calibration_curve,
    }


def _compute_intervals(
    event_masks: Mapping[str, BoolArray], sample_ids: AnyArray, seed: int
) -> dict[str, Any]:
    unique_ids, sample_indices = np.unique(sample_ids, return_inverse=True)
    sample_count = len(unique_ids)
    weights = draw_bootstrap_weights(np.random.default_rng(seed), sample_count)[:, sample_indices]
    intervals: dict[str, Any] = {}
    for name, mask in event_masks.items():
        if mask.any() and not mask.all():
            intervals[name] = compute_percentile_interval(weights @ mask / weights.sum(axis=1))
        else:  # the bootstrap of a constant has no variance
            intervals[name] = compute_wilson_interval(
                sample_count if mask.all() else 0, sample_count
            )
    return intervals


def _compute_calibration(
    confidences: Float64Array, is_correct: BoolArray
) -> tuple[float, list[list[float]]]:
    """Return the expected calibration error, and [confidence, accuracy] per equal-sized bin."""
    bin_count = min(CALIBRATION_BIN_COUNT, len(confidences))
    bins = np.array_split(np.argsort(confidences, kind="stable"), bin_count)
    outcomes = is_correct.astype(float)
    residuals = confidences - outcomes
    error = sum(abs(residuals[indices].sum()) for indices in bins) / len(confidences)
    curve = [
        [round(values[indices].mean(), METRIC_DECIMALS) for values in (confidences, outcomes)]
        for indices in bins
    ]
    return error, curve
