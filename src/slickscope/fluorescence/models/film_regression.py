"""Estimates a film's thickness or mixing proportion, if the library has a series of it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, Float64Array
from slickscope.core.execution.thread_limits import limit_blas_threads
from slickscope.fluorescence.models.feature_sets import FeatureSetClassifier, ItemPredictions
from slickscope.fluorescence.models.kernel_ridge import fit_predict_kernel_ridge
from slickscope.fluorescence.models.library import Library
from slickscope.fluorescence.models.whitening import Whitening
from slickscope.fluorescence.preprocessing.films import (
    MISSING_PROPERTY,
    PROPERTY_COUNT,
    PROPORTION,
    THICKNESS,
    Films,
    group_by_features,
)
from slickscope.fluorescence.preprocessing.numerics import compute_row_ids
from slickscope.fluorescence.structures import Spectra

INTERVAL_COVERAGE = 0.9

# The values below are empirical.
MIN_STEP_COUNT = 3
MAX_DISCRETE_STEP_COUNT = 20  # with more, held-out films already test the interpolation
MIN_HELD_OUT_FILMS = 20
MIN_NEIGHBOR_COUNT = 14  # held-out films whose residuals give an interval ...
FILMS_PER_NEIGHBOR = 20  # ... or one in this many, if that is more
NEIGHBOR_FEATURE_SCALES = (0.5, 1, 1)  # prediction, brightness and spectral centroid
STEP_SPACING_PER_MARGIN = 6  # the interpolation margin is at least a sixth of the step spacing
BIN_COUNT = 16
VARIANCE_FLOOR = 1
GAMMA = 0.5
ALPHA = 0.1


@dataclass(frozen=True)
class Estimate:
    """A value with its 90% interval. A film beyond optical saturation has only `low`."""

    value: float | None
    low: float
    high: float | None

    def format_interval(self) -> str:
        return f"at least {self.low:g}" if self.high is None else f"{self.low:g} to {self.high:g}"


@limit_blas_threads()
def estimate_property(
    library: Library,
    query: Spectra,
    property_index: int,
    predicted_labels: AnyArray,
    requested_mask: BoolArray,
) -> dict[int, Estimate]:
    """Estimate `THICKNESS` or `PROPORTION`, and return the estimates by measurement index.

    A requested measurement gets none if it specifies the property, or if the library has no series
    of it for the predicted class.
    """
    references = Films.from_spectra(library.spectra, library.grid)
    references = references[np.isfinite(references.film_properties[:, property_index])]
    is_in_series = _compute_series_mask(library, references, property_index)
    series_labels = library.labels[references.measurement_indices[is_in_series]]

    queries = Films.from_spectra(query, library.grid)
    has_value = np.isfinite(queries.film_properties[:, property_index])
    is_specified = np.bincount(queries.measurement_indices, has_value) > 0
    is_estimated = requested_mask & np.isin(predicted_labels, series_labels) & ~is_specified
    queries = queries[is_estimated[queries.measurement_indices]]
    common_features = queries.available_features & references.available_features.any(axis=0)
    queries = queries[common_features[:, :-PROPERTY_COUNT].any(axis=1)].ignore_properties()
    if not len(queries):
        return {}

    intervals = defaultdict(list)
    for feature_mask, films in group_by_features(references, queries, library.labels):
        for measurement_index, interval in _predict_intervals(
            library, references.select_complete(feature_mask), films, feature_mask, property_index
        ):
            intervals[measurement_index].append(interval)
    return {
        measurement_index: _pool_intervals(np.array(film_intervals), property_index)
        for measurement_index, film_intervals in intervals.items()
    }


def _compute_series_mask(library: Library, films: Films, property_index: int) -> BoolArray:
    """Return whether each film's class has enough steps at the film's other property value."""
    other_property = films.film_properties[:, 1 - property_index]
    other_property = np.nan_to_num(other_property, nan=MISSING_PROPERTY).round(1)
    series_ids = compute_row_ids(library.labels[films.measurement_indices], other_property)
    steps = np.unique(np.c_[series_ids, films.film_properties[:, property_index]], axis=0)
    step_counts = np.bincount(steps[:, 0].astype(int))
    return np.asarray(step_counts[series_ids] >= MIN_STEP_COUNT)


def _predict_intervals(
    library: Library,
    references: Films,
    queries: Films,
    feature_mask: BoolArray,
    property_index: int,
) -> Iterator[tuple[int, Float64Array]]:
    """Yield (measurement index, [low, median, high]) per query film.

    The interval comes from the residuals of the most similar held-out films.
    """
    reference_features = _compute_features(references, feature_mask)
    query_features = _compute_features(queries, feature_mask)
    is_in_series = _compute_series_mask(library, references, property_index)
    regressor = _build_regressor(
        library, references, queries, reference_features, query_features, property_index
    )
    targets = references.film_properties[:, property_index]
    out_of_fold = regressor.predict_out_of_fold()
    is_held_out = np.isfinite(out_of_fold.nearest_distances)
    if is_held_out.sum() < MIN_HELD_OUT_FILMS:
        return
    steps, margins = _estimate_interpolation_margins(
        regressor, np.where(is_in_series, targets, np.nan)
    )
    held_out = _HeldOutFilms(
        predictions=out_of_fold.scores[is_held_out, 0],
        targets=targets[is_held_out],
        is_in_series=is_in_series[is_held_out],
    )
    held_out_points = _compute_search_points(held_out.predictions, reference_features[is_held_out])
    query_predictions = regressor.query_predictions.scores[:, 0]
    query_points = _compute_search_points(query_predictions, query_features)
    scales = (held_out_points.std(axis=0) + 1e-12) * NEIGHBOR_FEATURE_SCALES
    for measurement_index, prediction, point in zip(
        queries.measurement_indices, query_predictions, query_points, strict=True
    ):
        neighbor_order = np.argsort((((held_out_points - point) / scales) ** 2).sum(axis=1))
        margin = np.interp(prediction, steps, margins)
        yield measurement_index, held_out.compute_interval(prediction, neighbor_order, margin)


@dataclass(frozen=True)
class _HeldOutFilms:
    predictions: Float64Array
    targets: Float64Array
    is_in_series: BoolArray

    def compute_interval(
        self, prediction: float, neighbor_order: AnyArray, margin: float
    ) -> Float64Array:
        """Return [low, median, high] from the residuals of the first films in `neighbor_order`."""
        neighbor_count = max(MIN_NEIGHBOR_COUNT, len(self.targets) // FILMS_PER_NEIGHBOR)
        neighbors = neighbor_order[:neighbor_count]
        # Films outside the series all have the same target, so their residuals alone would
        # understate the error.
        series_neighbors = neighbor_order[self.is_in_series[neighbor_order]][:neighbor_count]
        if not len(series_neighbors):
            series_neighbors = neighbors

        clipped_prediction = np.clip(prediction, self.predictions.min(), self.predictions.max())
        values = clipped_prediction + self.targets - self.predictions
        bounds = [_compute_bounds(values[neighbors]), _compute_bounds(values[series_neighbors])]
        low = float(np.min(bounds) - margin)
        high = float(np.max(bounds) + margin)
        # A film that resembles the library's first or last step could lie anywhere beyond it.
        target_low, target_high = _compute_bounds(self.targets[series_neighbors])
        if min(low, target_low) <= self.targets.min():
            low = -np.inf
        if max(high, target_high) >= self.targets.max():
            high = np.inf
        return np.array([low, np.median(values[neighbors]), high])


def _build_regressor(
    library: Library,
    references: Films,
    queries: Films,
    reference_features: Float64Array,
    query_features: Float64Array,
    property_index: int,
) -> FeatureSetClassifier:
    """Build a kernel ridge regressor, whose single score is the predicted property."""
    targets = references.film_properties[:, property_index]
    is_in_series = _compute_series_mask(library, references, property_index)
    repeat_ids = compute_row_ids(library.labels[references.measurement_indices], targets.round(1))
    feature_count = reference_features.shape[1]
    if property_index == PROPORTION:
        # Drop the brightness. If all proportions were measured at one thickness, it would leak
        # the proportion of the films at other thicknesses.
        feature_count -= 1

    def fit_predict(train_indices: AnyArray, test_indices: AnyArray | None) -> ItemPredictions:
        whitening = Whitening.fit(
            reference_features[train_indices, :feature_count],
            repeat_ids[train_indices],
            VARIANCE_FLOOR,
        )
        if is_in_series[train_indices].any():
            train_indices = train_indices[is_in_series[train_indices]]
        test_features = query_features if test_indices is None else reference_features[test_indices]
        centered_predictions = fit_predict_kernel_ridge(
            whitening.transform(reference_features[train_indices, :feature_count]),
            targets[train_indices, None] - targets.mean(),
            whitening.transform(test_features[:, :feature_count]),
            gamma=GAMMA,
            alpha=ALPHA,
        )
        test_count = len(test_features)
        predictions = centered_predictions + targets.mean()
        return ItemPredictions(predictions, np.zeros(test_count), np.zeros(test_count, int))

    return FeatureSetClassifier(
        library, references.measurement_indices, queries.measurement_indices, fit_predict
    )


def _compute_features(films: Films, feature_mask: BoolArray) -> Float64Array:
    """Return the normalized spectra, with the log brightness as the last column."""
    shapes = films.compute_features(feature_mask, BIN_COUNT, use_brightness=False)
    return np.column_stack([shapes, np.log(films.compute_brightness(feature_mask))])


def _compute_search_points(predictions: Float64Array, features: Float64Array) -> Float64Array:
    """Return the prediction, log brightness and spectral centroid of each film.

    The last two are proxies for the noise level and the kind of oil, on which the error depends.
    """
    centroids = features[:, :-1] @ np.arange(features.shape[1] - 1)
    return np.column_stack([predictions, features[:, -1], centroids])


def _compute_bounds(values: Float64Array) -> Float64Array:
    tail_probability = (1 - INTERVAL_COVERAGE) / 2
    return np.quantile(values, (tail_probability, 1 - tail_probability), method="weibull")


def _estimate_interpolation_margins(
    regressor: FeatureSetClassifier, targets: Float64Array
) -> tuple[Float64Array, Float64Array]:
    """Return the interior steps, and for each one half of the error when it is held out.

    Held-out films all lie on steps, so their residuals do not measure the interpolation error.
    """
    steps = np.unique(targets[np.isfinite(targets)])
    if not MIN_STEP_COUNT <= len(steps) <= MAX_DISCRETE_STEP_COUNT:
        return np.zeros(1), np.zeros(1)
    errors: dict[float, float] = {}
    for test_steps in (steps[1:-1:2], steps[2:-1:2]):
        is_test = np.isin(targets, test_steps)
        if not is_test.any():
            continue
        scores = regressor.fit_predict(np.flatnonzero(~is_test), np.flatnonzero(is_test)).scores
        for step in test_steps:
            errors[step] = abs(np.median(scores[targets[is_test] == step, 0]) - step)
    interior_steps = steps[1:-1]
    min_margins = np.gradient(steps)[1:-1] / STEP_SPACING_PER_MARGIN
    return interior_steps, np.maximum([errors[step] / 2 for step in interior_steps], min_margins)


def _pool_intervals(intervals: Float64Array, property_index: int) -> Estimate:
    """Combine the films of a measurement: the median value, and the union of the intervals."""
    lows, medians, highs = intervals.T
    pooled = np.array([np.median(medians), lows.min(), highs.max()])
    pooled = np.exp(pooled) if property_index == THICKNESS else pooled.clip(0, 1)
    value, low, high = (float(f"{number:.3g}") for number in pooled)
    return Estimate(None, low, None) if np.isinf(high) else Estimate(value, low, high)
