"""A classifier for one feature set, with its out-of-fold predictions and novelty distances.

An item is the unit that a method classifies: a film, a series matrix or a single spectrum.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, Float64Array
from slickscope.fluorescence.models.library import NO_FOLD, Library
from slickscope.fluorescence.preprocessing.numerics import compute_squared_distances

# The values are empirical.
CV_REPEAT_COUNT = 4  # the folds of a small library are noisy, so they are reshuffled
MAX_ITEMS_FOR_REPEATED_CV = 1000
MIN_LOG_NOISE_RANGE = np.log(8)  # below it, one typical distance serves all noise levels
NOISE_RANGE_PERCENTILES = (5, 95)
MIN_ITEMS_PER_NOISE_BIN = 12
MAX_NOISE_BIN_COUNT = 12

DISTANCE_EPSILON = 1e-6
NEIGHBOR_SEARCH_BATCH_SIZE = 256  # bounds the size of the distance matrix

# Arguments: indices of the training items, and of the library items to predict. With None in
# place of the latter, the query items are predicted.
type FitPredict = Callable[[AnyArray, AnyArray | None], ItemPredictions]


@dataclass(frozen=True)
class ItemPredictions:
    """Per item: the class scores, and the distance and index of the nearest training item."""

    scores: Float64Array
    nearest_distances: Float64Array
    nearest_indices: AnyArray

    @classmethod
    def from_features(
        cls, scores: Float64Array, train_features: Float64Array, test_features: Float64Array
    ) -> Self:
        """Combine `scores` with a search for each test item's nearest training item."""
        references = train_features.astype(np.float32)
        boundaries = range(
            NEIGHBOR_SEARCH_BATCH_SIZE, len(test_features), NEIGHBOR_SEARCH_BATCH_SIZE
        )
        batches = np.split(test_features.astype(np.float32), boundaries)
        indices = np.concatenate(
            [compute_squared_distances(batch, references).argmin(axis=1) for batch in batches]
        )
        distances = np.linalg.norm(test_features - train_features[indices], axis=1)
        return cls(scores, distances, indices)


@dataclass(frozen=True)
class PerSide[T]:
    """One value for the library's items and one for the query's."""

    reference: T
    query: T


@dataclass(frozen=True, eq=False)
class FeatureSetClassifier:
    """Classifies library and query items that have the same features, such as excitations."""

    library: Library
    reference_measurement_indices: AnyArray
    query_measurement_indices: AnyArray
    fit_predict: FitPredict
    # A callable, because hyperparameter tuning never needs the result.
    compute_log_noise_ratios: Callable[[], PerSide[Float64Array]] | None = None

    @cached_property
    def has_true_label(self) -> BoolArray:
        """Which library items have a label from the user rather than from co-training.

        Only these are used in cross-validation and for distances: a pseudo-label depends on the
        held-out labels, and its oil may belong to no known class.
        """
        return np.asarray(~self.library.is_pseudo_labelled[self.reference_measurement_indices])

    @cached_property
    def cv_predictions(self) -> list[ItemPredictions]:
        """Out-of-fold predictions, one per repeat of the cross-validation."""
        is_small = len(self.reference_measurement_indices) <= MAX_ITEMS_FOR_REPEATED_CV
        repeat_count = CV_REPEAT_COUNT if is_small else 1
        return [self.predict_out_of_fold(index) for index in range(repeat_count)]

    def predict_out_of_fold(self, repeat_index: int = 0) -> ItemPredictions:
        """Predict each library item from the other folds. Items without a fold get NaN."""
        folds = self.library.assign_folds(repeat_index)[self.reference_measurement_indices]
        fold_results = []
        for fold in np.unique(folds[folds != NO_FOLD]):
            test_indices = np.flatnonzero(folds == fold)
            train_indices = np.flatnonzero((folds != fold) & self.has_true_label)
            if len(train_indices):
                fold_results.append((test_indices, self.fit_predict(train_indices, test_indices)))

        output_count = len(self.library.classes)
        if fold_results:
            output_count = fold_results[0][1].scores.shape[1]  # 1 for a regression
        scores = np.full((len(folds), output_count), np.nan)
        distances = np.full(len(folds), np.nan)
        for test_indices, predictions in fold_results:
            scores[test_indices] = predictions.scores
            distances[test_indices] = predictions.nearest_distances
        return ItemPredictions(scores, distances, np.full(len(folds), -1))

    @cached_property
    def query_predictions(self) -> ItemPredictions:
        """Scores from all library items, and nearest neighbors among those with a true label."""
        train_indices = np.flatnonzero(self.has_true_label)
        supervised = self.fit_predict(train_indices, None)
        scores = supervised.scores
        if not self.has_true_label.all():
            scores = self.fit_predict(np.arange(len(self.has_true_label)), None).scores
        nearest_indices = train_indices[supervised.nearest_indices]
        return ItemPredictions(scores, supervised.nearest_distances, nearest_indices)

    def compute_query_statistics(self) -> Float64Array:
        """Return the statistics of each query item: see `_compute_item_statistics`."""
        return _compute_item_statistics(self.query_predictions, self._typical_distances.query)

    def compute_reference_statistics(self, predictions: ItemPredictions) -> Float64Array:
        """Return the statistics of each library item, from its out-of-fold `predictions`."""
        return _compute_item_statistics(predictions, self._typical_distances.reference)

    @cached_property
    def _typical_distances(self) -> PerSide[AnyArray]:
        """The median nearest-neighbor distance of held-out items at each item's noise level.

        Without that conditioning, the noise of faint films would inflate the limit for all films.
        """
        distances = self.cv_predictions[0].nearest_distances
        held_out = np.flatnonzero(np.isfinite(distances))
        noise = self.compute_log_noise_ratios() if self.compute_log_noise_ratios else None
        if (
            noise is None
            or np.ptp(np.percentile(noise.reference, NOISE_RANGE_PERCENTILES)) < MIN_LOG_NOISE_RANGE
        ):
            median = np.asarray(np.median(distances[held_out]))
            return PerSide(median, median)
        bin_count = np.clip(len(held_out) // MIN_ITEMS_PER_NOISE_BIN, 1, MAX_NOISE_BIN_COUNT)
        bins = np.array_split(held_out[np.argsort(noise.reference[held_out])], bin_count)
        bin_noise = [np.median(noise.reference[indices]) for indices in bins]
        bin_distances = [np.median(distances[indices]) for indices in bins]
        return PerSide(
            reference=np.interp(noise.reference, bin_noise, bin_distances),
            query=np.interp(noise.query, bin_noise, bin_distances),
        )


def _compute_item_statistics(
    predictions: ItemPredictions, typical_distances: AnyArray
) -> Float64Array:
    """Return the columns [class scores, one-hot vote, log of the relative distance] per item.

    Scores are shrunk where the nearest neighbor is farther away than is typical.
    """
    distances = predictions.nearest_distances + DISTANCE_EPSILON
    relative_distances = distances / (typical_distances + DISTANCE_EPSILON)
    scores = predictions.scores / np.maximum(relative_distances, 1)[:, None] ** 0.5
    votes = np.eye(scores.shape[1])[scores.argmax(axis=1)]
    return np.column_stack([scores, votes, np.log(relative_distances)])
