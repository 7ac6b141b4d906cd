"""Converts predictions to a verdict per measurement, and tests a batch for instrument drift."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray
from slickscope.core.formatting import format_confidence
from slickscope.fluorescence.models.calibration import MeasurementPredictions
from slickscope.fluorescence.models.film_regression import Estimate, estimate_property
from slickscope.fluorescence.models.library import Library
from slickscope.fluorescence.preprocessing.films import PROPORTION, THICKNESS
from slickscope.fluorescence.preprocessing.quality_control import (
    ABNORMAL_BASELINE_REASON,
    detect_abnormal_baselines,
)
from slickscope.fluorescence.structures import Spectra

VERDICTS = ("match", "inconclusive", "unknown")
SHAPE_ONLY_NOTE = " (classified by shape only: its brightness is outside the library's range)"
PROBABILITY_DECIMALS = 4

# The values are empirical.
UNKNOWN_NOVELTY_SCORE = np.log(1.2)  # beyond 1.2 times the inlier limit, an oil is unknown
MIN_DRIFT_SAMPLE_COUNT = 4
DRIFT_SIGNIFICANCE_LEVEL = 0.01
MIN_DRIFT_MEDIAN_RANK = 0.65


@dataclass(frozen=True)
class Identification:
    """The class of oil of one measurement. It does not identify a ship or a tank.

    The field names are keys of `result.json`.
    """

    measurement: str
    sample: str
    label: str  # the most probable class, regardless of the verdict
    confidence: float
    verdict: str
    reason: str
    candidates: dict[str, float]  # the probability of every class, in descending order
    nearest_sample: str  # in the library
    thickness_um: Estimate | None = None
    proportion: Estimate | None = None

    def format_summary(self) -> str:
        """Return a one-line summary."""
        text = (
            f"{self.measurement}: {self.verdict}. The most probable class of oil is {self.label} "
            f"({format_confidence(self.confidence)}): {self.reason}."
        )
        if self.thickness_um:
            text += f" Film: {self.thickness_um.format_interval()} um, at the library's exposure."
        if self.proportion:
            text += f" Proportion: {self.proportion.format_interval()}."
        return text


def build_identifications(
    library: Library,
    query: Spectra,
    predictions: MeasurementPredictions,
    *,
    min_confidence: float,
    has_inferred_excitation: BoolArray,
    estimate_properties: bool = True,
) -> list[Identification]:
    """Return the identification of each query measurement."""
    labels = predictions.probabilities.argmax(axis=1)
    has_abnormal_baseline = detect_abnormal_baselines(query, library.spectra)
    verdicts = _decide_verdicts(
        library, predictions, min_confidence, has_inferred_excitation, has_abnormal_baseline
    )
    thicknesses: dict[int, Estimate] = {}
    proportions: dict[int, Estimate] = {}
    if estimate_properties:
        is_unreliable = predictions.is_shape_only | has_inferred_excitation | has_abnormal_baseline
        is_estimable = (predictions.novelty_scores <= UNKNOWN_NOVELTY_SCORE) & ~is_unreliable
        thicknesses = estimate_property(library, query, THICKNESS, labels, is_estimable)
        proportions = estimate_property(library, query, PROPORTION, labels, is_estimable)
    library_samples = library.spectra.sample[library.spectra.first_row_indices]

    identifications = []
    for index, row in enumerate(query.first_row_indices):
        probabilities = predictions.probabilities[index]
        candidates = {
            str(library.classes[label]): round(float(probabilities[label]), PROBABILITY_DECIMALS)
            for label in np.argsort(-probabilities, kind="stable")
        }
        best_class = str(library.classes[labels[index]])
        verdict, reason = verdicts[index]
        identification = Identification(
            measurement=str(query.measurement[row]),
            sample=str(query.sample[row]),
            label=best_class,
            confidence=candidates[best_class],
            verdict=verdict,
            reason=reason + SHAPE_ONLY_NOTE if predictions.is_shape_only[index] else reason,
            candidates=candidates,
            nearest_sample=str(library_samples[predictions.nearest_indices[index]]),
            thickness_um=thicknesses.get(index),
            proportion=proportions.get(index),
        )
        identifications.append(identification)
    return identifications


def detect_drift(
    library: Library, predictions: MeasurementPredictions, sample_ids: AnyArray
) -> dict[str, Any] | None:
    """Test whether a batch is farther from the library than held-out library oils are.

    Without drift, each sample's distance rank is uniform on [0, 1], so this is a one-sided
    rank-sum test. It returns None if the batch has too few samples.
    """
    is_out_of_range = predictions.is_shape_only | np.isnan(predictions.distance_ranks)
    measurement_ranks = np.where(is_out_of_range, 1, predictions.distance_ranks)
    ranks = np.bincount(sample_ids, measurement_ranks) / np.bincount(sample_ids)
    if len(ranks) < MIN_DRIFT_SAMPLE_COUNT:
        return None
    reference_count = len(np.unique(library.cv_groups[library.is_testable]))
    mean_rank_std = ((1 / len(ranks) + 1 / reference_count) / 12) ** 0.5
    p_value = NormalDist(0.5, mean_rank_std).cdf(1 - ranks.mean())
    median_rank = float(np.median(ranks))
    return {
        "drifted": p_value < DRIFT_SIGNIFICANCE_LEVEL and median_rank > MIN_DRIFT_MEDIAN_RANK,
        "median_rank": round(median_rank, 3),
        "p": float(f"{p_value:.2g}"),
    }


def _decide_verdicts(
    library: Library,
    predictions: MeasurementPredictions,
    min_confidence: float,
    has_inferred_excitation: BoolArray,
    has_abnormal_baseline: BoolArray,
) -> list[tuple[str, str]]:
    """Return (verdict, reason) per measurement, from the first rule that applies to it."""
    novelty_scores = predictions.novelty_scores
    is_novel = novelty_scores > UNKNOWN_NOVELTY_SCORE
    is_singleton = library.is_singleton_class[predictions.probabilities.argmax(axis=1)]
    is_uncertain = predictions.probabilities.max(axis=1) < min_confidence
    rules = [
        (np.isnan(novelty_scores), "unknown", "the library has too few comparable measurements"),
        (is_novel & has_abnormal_baseline, "unknown", ABNORMAL_BASELINE_REASON),
        (is_novel, "unknown", "it differs from every oil in the library"),
        (has_abnormal_baseline, "inconclusive", ABNORMAL_BASELINE_REASON),
        (
            novelty_scores > 0,
            "inconclusive",
            "its distance from the library exceeds the inlier limit",
        ),
        (is_singleton, "inconclusive", f"the library has one {library.split} of this class"),
        (
            has_inferred_excitation,
            "inconclusive",
            "its excitation is unspecified, and was inferred",
        ),
        (
            predictions.has_conflicting_votes,
            "inconclusive",
            "its spectra are classified differently",
        ),
        (is_uncertain, "inconclusive", "the library cannot rule out other classes"),
        (np.ones_like(is_novel), "match", "it is like the library's oils of this class"),
    ]
    outcomes = [(verdict, reason) for _, verdict, reason in rules]
    first_rule_indices = np.argmax([mask for mask, _, _ in rules], axis=0)
    return [outcomes[index] for index in first_rule_indices]
