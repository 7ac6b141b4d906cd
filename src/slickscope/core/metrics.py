"""Segmentation metrics (equations 20 to 24 of the radar paper) and their confidence intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from slickscope.core.arrays import AnyArray, Float64Array, UInt8Array
from slickscope.core.masks import OIL, WATER

METRIC_NAMES = ("accuracy", "precision", "recall", "specificity", "dice")
BOOTSTRAP_COUNT = 1000
INTERVAL_PERCENTILES = (2.5, 97.5)
METRIC_DECIMALS = 4
SCORE_BIN_COUNT = 256


@dataclass(frozen=True, eq=False)
class SceneMetrics:
    """The confusion counts of one labelled scene, and the number of slicks detected in it."""

    name: str
    counts: Float64Array
    slick_count: int

    @classmethod
    def from_masks(
        cls,
        name: str,
        mask: UInt8Array,
        target_mask: UInt8Array,
        slick_count: int,
        area: AnyArray | float = 1.0,
    ) -> SceneMetrics:
        """Compare `mask` with `target_mask`, as `compute_confusion_counts` does."""
        return cls(name, compute_confusion_counts(mask, target_mask, area), slick_count)

    @property
    def is_oil_free(self) -> bool:
        """Whether the ground truth contains no oil."""
        true_positives, _, false_negatives, _ = self.counts
        return bool(true_positives + false_negatives == 0)


def compute_confusion_counts(
    mask: UInt8Array, target_mask: UInt8Array, area: AnyArray | float = 1.0
) -> Float64Array:
    """Return the true positives, false positives, false negatives and true negatives.

    Each pixel has the weight `area`, which is a scalar or one value per column. Oil that `mask`
    marks as unobserved is a false negative, and such water is not counted. Pixels that are
    unobserved in `target_mask` are not counted either.
    """
    is_predicted_oil = mask == OIL
    is_oil = target_mask == OIL
    is_water = target_mask == WATER
    outcomes = (
        is_predicted_oil & is_oil,
        is_predicted_oil & is_water,
        ~is_predicted_oil & is_oil,
        (mask == WATER) & is_water,
    )
    if np.ndim(area) == 0:
        return np.array([np.count_nonzero(outcome) * area for outcome in outcomes], float)
    return np.array([outcome.sum(axis=0) @ np.asarray(area) for outcome in outcomes], float)


def compute_metrics(counts: Float64Array) -> dict[str, Any]:
    """Return each of `METRIC_NAMES` for confusion counts of shape (..., 4). 0 / 0 gives NaN."""
    tp, fp, fn, tn = np.moveaxis(counts, -1, 0)
    with np.errstate(invalid="ignore"):
        return {
            "accuracy": (tp + tn) / (tp + fp + fn + tn),
            "precision": tp / (tp + fp),
            "recall": tp / (tp + fn),
            "specificity": tn / (tn + fp),
            "dice": 2 * tp / (2 * tp + fp + fn),
        }


def serialize_metrics(counts: Float64Array) -> dict[str, float | None]:
    """Return the metrics of `counts` for JSON: rounded, and with None instead of NaN."""
    return {
        name: round(float(value), METRIC_DECIMALS) if np.isfinite(value) else None
        for name, value in compute_metrics(counts).items()
    }


def compute_pooled_scores(scenes: Sequence[SceneMetrics], seed: int = 0) -> dict[str, Any]:
    """Return the metrics of the summed counts, with 95% bootstrap intervals over `scenes`."""
    counts = np.array([scene.counts for scene in scenes])
    weights = draw_bootstrap_weights(np.random.default_rng(seed), len(scenes))
    intervals = {
        name: compute_percentile_interval(estimates) if len(scenes) > 1 else None
        for name, estimates in compute_metrics(weights @ counts).items()
    }
    false_slick_counts = [scene.slick_count for scene in scenes if scene.is_oil_free]
    return {
        **serialize_metrics(counts.sum(axis=0)),
        "intervals": intervals,
        "frames": len(scenes),
        "clean_frames": len(false_slick_counts),
        "false_slicks": sum(false_slick_counts),
        "clean_frames_with_false_slicks": len(false_slick_counts) - false_slick_counts.count(0),
    }


def draw_bootstrap_weights(rng: np.random.Generator, count: int) -> AnyArray:
    """Return the multiplicities of `count` items per resample, as (`BOOTSTRAP_COUNT`, count)."""
    return rng.multinomial(count, np.full(count, 1 / count), BOOTSTRAP_COUNT)


def compute_percentile_interval(estimates: Float64Array) -> list[float] | None:
    """Return the 95% percentile interval of the finite bootstrap `estimates`, if there are any."""
    finite_estimates = estimates[np.isfinite(estimates)]
    if len(finite_estimates) == 0:
        return None
    bounds = np.percentile(finite_estimates, INTERVAL_PERCENTILES).round(METRIC_DECIMALS)
    return [float(bound) for bound in bounds]


def compute_wilson_interval(count: int, total: int) -> list[float]:
    """Return the 95% Wilson score interval of the proportion `count` / `total`.

    Unlike a bootstrap interval, it has a nonzero width when the proportion is 0 or 1.
    """
    from scipy.stats import binomtest

    interval = binomtest(count, total).proportion_ci(method="wilson")
    return [round(float(bound), METRIC_DECIMALS) for bound in interval]


def compute_score_histograms(score: UInt8Array, target_mask: UInt8Array) -> Float64Array:
    """Return the histograms of `score` over water pixels and over oil pixels, as (2, 256)."""
    histograms = [
        np.bincount(score[target_mask == label], minlength=SCORE_BIN_COUNT)
        for label in (WATER, OIL)
    ]
    return np.array(histograms, float)


def compute_roc_auc(histograms: Float64Array) -> float | None:
    """Return the ROC AUC from `compute_score_histograms`, or None if a class has no pixels."""
    water_counts, oil_counts = histograms
    if not (water_counts.any() and oil_counts.any()):
        return None
    # The Mann-Whitney statistic, in which a tie counts as one half.
    lower_water_counts = np.cumsum(water_counts) - water_counts / 2
    return float(oil_counts @ lower_water_counts / (oil_counts.sum() * water_counts.sum()))
