"""Aggregates item scores per measurement, and calibrates them on out-of-fold predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, Float64Array
from slickscope.fluorescence.models.feature_sets import CV_REPEAT_COUNT, FeatureSetClassifier
from slickscope.fluorescence.models.library import Library
from slickscope.fluorescence.preprocessing.numerics import (
    compute_softmax,
    count_previous_occurrences,
)

# The values are empirical.
INLIER_QUANTILE = 0.97  # of the held-out distances: the limit of the library's distribution
CLEAR_MAJORITY_FRACTION = 0.6  # if this fraction of spectra votes for one class, they agree
# The search grid of `fit_calibration`. Gains are relative to the scores' standard deviation.
RELATIVE_GAINS = np.geomspace(0.3, 12, 40)
UNIFORM_WEIGHT_COUNT = 20
MAX_UNIFORM_WEIGHT = 0.6
MAX_LABEL_SMOOTHING = 0.5


@dataclass(frozen=True)
class MeasurementPredictions:
    """Arrays with one entry per query measurement."""

    probabilities: Float64Array  # (measurements, classes)
    novelty_scores: Float64Array  # log of the distance to the library over the inlier limit
    distance_ranks: Float64Array  # fraction of held-out library measurements that are closer
    nearest_indices: AnyArray  # the most similar library measurement
    has_conflicting_votes: BoolArray  # its spectra disagree more than those of one oil do
    is_shape_only: BoolArray  # brightness was ignored, because it is unlike the library's

    def replace_where(
        self, mask: BoolArray, other: MeasurementPredictions
    ) -> MeasurementPredictions:
        """Return these predictions, with those of `other` where `mask` is set."""
        return MeasurementPredictions(
            np.where(mask[:, None], other.probabilities, self.probabilities),
            np.where(mask, other.novelty_scores, self.novelty_scores),
            np.where(mask, other.distance_ranks, self.distance_ranks),
            np.where(mask, other.nearest_indices, self.nearest_indices),
            np.where(mask, other.has_conflicting_votes, self.has_conflicting_votes),
            np.where(mask, other.is_shape_only, self.is_shape_only),
        )


@dataclass(frozen=True)
class Calibration:
    """Temperature scaling, mixed with a uniform distribution for oils that mimic another class."""

    gain: float  # the inverse temperature
    uniform_weight: float
    log_loss: float  # mean on the held-out scores

    def compute_probabilities(self, scores: Float64Array) -> Float64Array:
        return _mix_with_uniform(compute_softmax(self.gain * scores), self.uniform_weight)


def fit_calibration(scores: Float64Array, labels: AnyArray, cv_groups: AnyArray) -> Calibration:
    """Fit a calibration to held-out scores by grid search on the log loss.

    By the Jeffreys prior, n groups cannot demonstrate an error rate below 1 / (2n + 2), which
    bounds the uniform weight from below.
    """
    class_count = scores.shape[1]
    group_count = len(np.unique(cv_groups))
    centered_scores = scores - scores.mean(axis=1, keepdims=True)
    min_weight = min(class_count / (class_count - 1) / (2 * group_count + 2), MAX_LABEL_SMOOTHING)
    uniform_weights = np.geomspace(min_weight, MAX_UNIFORM_WEIGHT, UNIFORM_WEIGHT_COUNT)
    gains = RELATIVE_GAINS / (centered_scores.std() + 1e-12)
    # Without label smoothing, a few separable samples would drive the gain to infinity.
    targets = _mix_with_uniform(np.eye(class_count)[labels], min_weight)

    losses = np.empty((len(gains), len(uniform_weights)))
    for row, gain in enumerate(gains):
        probabilities = compute_softmax(gain * centered_scores)
        for column, weight in enumerate(uniform_weights):
            log_probabilities = np.log(_mix_with_uniform(probabilities, weight))
            losses[row, column] = -np.vdot(targets, log_probabilities)

    # A higher gain with a higher uniform weight fits almost equally well, so the minimum is
    # unstable. Use the likelihood-weighted geometric mean instead.
    likelihoods = np.exp((losses.min() - losses) / CV_REPEAT_COUNT)
    return Calibration(
        gain=np.exp(np.average(np.log(gains), weights=likelihoods.sum(axis=1))),
        uniform_weight=np.exp(np.average(np.log(uniform_weights), weights=likelihoods.sum(axis=0))),
        log_loss=float(losses.min() / len(scores)),
    )


def aggregate_predictions(
    library: Library, classifiers: Sequence[FeatureSetClassifier], measurement_count: int
) -> MeasurementPredictions:
    """Average each query measurement's item statistics, and calibrate the averages.

    The calibration data are held-out library measurements with the same number of items.
    """
    classifiers = [
        classifier
        for classifier in classifiers
        if np.isfinite(classifier.cv_predictions[0].nearest_distances).any()
    ]
    class_count = len(library.classes)
    sums = np.zeros((measurement_count, 2 * class_count + 1))
    item_counts = np.zeros((measurement_count, len(classifiers)), int)
    for index, classifier in enumerate(classifiers):
        np.add.at(sums, classifier.query_measurement_indices, classifier.compute_query_statistics())
        np.add.at(item_counts[:, index], classifier.query_measurement_indices, 1)

    probabilities = np.full((measurement_count, class_count), 1 / class_count)
    novelty_scores = np.full(measurement_count, np.nan)
    distance_ranks = np.full(measurement_count, np.nan)
    has_conflicting_votes = np.zeros(measurement_count, bool)
    for counts in set(map(tuple, item_counts[item_counts.any(axis=1)].tolist())):
        mask = (item_counts == counts).all(axis=1)
        scores, votes, distances = _split_statistics(sums[mask] / sum(counts))
        cv_indices, cv_statistics = _sample_held_out_statistics(library, classifiers, counts)
        cv_scores, cv_votes, cv_distances = _split_statistics(cv_statistics)

        calibration = fit_calibration(
            cv_scores, library.labels[cv_indices], library.cv_groups[cv_indices]
        )
        probabilities[mask] = calibration.compute_probabilities(scores)
        novelty_scores[mask] = distances - np.quantile(cv_distances, INLIER_QUANTILE)
        distance_ranks[mask] = np.searchsorted(np.sort(cv_distances), distances) / len(cv_distances)
        min_majority = np.quantile(cv_votes.max(axis=1), 1 - INLIER_QUANTILE)
        has_conflicting_votes[mask] = votes.max(axis=1) < min(min_majority, CLEAR_MAJORITY_FRACTION)
    return MeasurementPredictions(
        probabilities,
        novelty_scores,
        distance_ranks,
        _find_nearest_measurements(classifiers, measurement_count),
        has_conflicting_votes,
        is_shape_only=np.zeros(measurement_count, bool),
    )


def _mix_with_uniform(probabilities: Float64Array, weight: float) -> Float64Array:
    return np.asarray((1 - weight) * probabilities + weight / probabilities.shape[1])


def _split_statistics(statistics: Float64Array) -> tuple[Float64Array, Float64Array, Float64Array]:
    """Split item statistics into class scores, votes and log relative distances."""
    class_count = statistics.shape[1] // 2
    return statistics[:, :class_count], statistics[:, class_count:-1], statistics[:, -1]


def _find_nearest_measurements(
    classifiers: Sequence[FeatureSetClassifier], measurement_count: int
) -> AnyArray:
    nearest_indices = np.full(measurement_count, -1)
    for classifier in classifiers:
        predictions = classifier.query_predictions
        # In descending order of distance, each measurement's nearest item is assigned last.
        order = np.argsort(-predictions.nearest_distances)
        neighbors = classifier.reference_measurement_indices[predictions.nearest_indices[order]]
        nearest_indices[classifier.query_measurement_indices[order]] = neighbors
    return nearest_indices


def _sample_held_out_statistics(
    library: Library, classifiers: Sequence[FeatureSetClassifier], item_counts: tuple[int, ...]
) -> tuple[AnyArray, Float64Array]:
    """Return the indices and mean statistics of held-out measurements, once per CV repeat.

    Each is randomly subsampled to `item_counts` items per classifier, like the query.
    """
    rng = np.random.default_rng(library.seed)
    measurement_count = len(library.labels)
    indices = []
    means = []
    for repeat_index in range(CV_REPEAT_COUNT):
        sums = np.zeros((measurement_count, 2 * len(library.classes) + 1))
        counts = np.zeros(measurement_count)
        for classifier, item_count in zip(classifiers, item_counts, strict=True):
            predictions = classifier.cv_predictions[repeat_index % len(classifier.cv_predictions)]
            measurements = classifier.reference_measurement_indices
            order = np.lexsort((rng.random(len(measurements)), measurements))
            is_sampled = count_previous_occurrences(measurements[order]) < item_count
            items = order[is_sampled & np.isfinite(predictions.nearest_distances[order])]
            statistics = classifier.compute_reference_statistics(predictions)
            np.add.at(sums, measurements[items], statistics[items])
            np.add.at(counts, measurements[items], 1)
        held_out = np.flatnonzero(counts)
        indices.append(held_out)
        means.append(sums[held_out] / counts[held_out, None])
    return np.concatenate(indices), np.concatenate(means)
