"""The default method: classifies each film by kernel ridge regression, and fuses the scores."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, Float64Array
from slickscope.fluorescence.models.calibration import (
    MeasurementPredictions,
    aggregate_predictions,
    fit_calibration,
)
from slickscope.fluorescence.models.feature_sets import (
    FeatureSetClassifier,
    ItemPredictions,
    PerSide,
)
from slickscope.fluorescence.models.kernel_ridge import fit_predict_kernel_ridge
from slickscope.fluorescence.models.library import Library
from slickscope.fluorescence.models.whitening import Whitening
from slickscope.fluorescence.preprocessing.films import (
    PROPERTY_COUNT,
    Films,
    group_by_features,
    select_features,
)
from slickscope.fluorescence.structures import Spectra

# The values are empirical.
MAX_TUNING_FILMS = 700
PROPERTY_WEIGHT = 0.25  # distance per standard deviation, where unrelated oils are 1 apart
MAX_LOSS_RATIO = 0.9  # a candidate must reduce the log loss below this fraction of the best
SHAPE_ONLY_MARGIN = 0.2  # ignoring brightness must reduce the novelty score by this much
# Tried one at a time, in this order.
CANDIDATE_CHANGES: tuple[dict[str, Any], ...] = (
    {"variance_floor": 0.3},
    {"use_slope": False},
    {"bin_count": 72},
    {"use_brightness": False},
    {"gamma": 2.0},
    {"alpha": 0.03},
)
# The key of each hyperparameter in model format 1.
CARD_KEYS = {
    "bin_count": "bins",
    "use_slope": "slope",
    "use_brightness": "level",
    "variance_floor": "floor",
    "gamma": "sharpness",
    "alpha": "ridge",
}


@dataclass(frozen=True)
class Hyperparameters:
    """Selected by cross-validation, and stored in the model card."""

    bin_count: int = 30  # per excitation
    use_slope: bool = True  # compare first differences instead of intensities
    use_brightness: bool = True
    variance_floor: float = 0.003  # regularization of the whitening
    gamma: float = 0.5  # RBF kernel coefficient
    alpha: float = 0.3  # ridge penalty

    @classmethod
    def from_card(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{name: stored[key] for name, key in CARD_KEYS.items()})

    def to_card(self) -> dict[str, Any]:
        return {key: getattr(self, name) for name, key in CARD_KEYS.items()}

    def compute_features(self, films: Films, feature_mask: BoolArray) -> Float64Array:
        return films.compute_features(
            feature_mask,
            self.bin_count,
            use_brightness=self.use_brightness,
            use_slope=self.use_slope,
        )


def tune_hyperparameters(library: Library) -> Hyperparameters:
    """Run a greedy search from the defaults, minimizing the calibrated out-of-fold log loss."""
    films, feature_mask = select_training_films(library)
    films = films[np.random.default_rng(library.seed).permutation(len(films))[:MAX_TUNING_FILMS]]

    def compute_loss(hyperparameters: Hyperparameters) -> float:
        classifier = build_classifier(library, films, films, feature_mask, hyperparameters)
        scores = classifier.predict_out_of_fold().scores
        is_held_out = np.isfinite(scores[:, 0])
        measurements = films.measurement_indices[is_held_out]
        calibration = fit_calibration(
            scores[is_held_out], library.labels[measurements], library.cv_groups[measurements]
        )
        return calibration.log_loss

    best = Hyperparameters()
    best_loss = compute_loss(best)
    for change in CANDIDATE_CHANGES:
        candidate = replace(best, **change)
        loss = compute_loss(candidate)
        if loss < MAX_LOSS_RATIO * best_loss:
            best = candidate
            best_loss = loss
    return best


def select_training_films(library: Library) -> tuple[Films, BoolArray]:
    """Return the films that have the library's common excitations, and the mask of those."""
    films = Films.from_spectra(library.spectra, library.grid)
    requested_mask = np.ones(films.available_features.shape[1], bool)
    requested_mask[-PROPERTY_COUNT:] = False
    feature_mask = select_features(films, requested_mask, library.labels)
    return films.select_complete(feature_mask), feature_mask


def predict_measurements(library: Library, query: Spectra) -> MeasurementPredictions:
    """Predict each measurement, by shape alone if its brightness is outside the library's range."""
    references = Films.from_spectra(library.spectra, library.grid)
    queries = Films.from_spectra(query, library.grid)
    film_groups = list(group_by_features(references, queries, library.labels))

    def predict_with(hyperparameters: Hyperparameters) -> MeasurementPredictions:
        classifiers = [
            build_classifier(
                library, references.select_complete(mask), films, mask, hyperparameters
            )
            for mask, films in film_groups
        ]
        return aggregate_predictions(library, classifiers, query.measurement_count)

    hyperparameters = Hyperparameters.from_card(library.hyperparameters)
    predictions = predict_with(hyperparameters)
    if not (hyperparameters.use_brightness and (predictions.novelty_scores > 0).any()):
        return predictions
    shape_predictions = predict_with(replace(hyperparameters, use_brightness=False))
    novelty_limits = np.maximum(shape_predictions.novelty_scores + SHAPE_ONLY_MARGIN, 0)
    is_shape_only = predictions.novelty_scores > novelty_limits
    predictions = predictions.replace_where(is_shape_only, shape_predictions)
    return replace(predictions, is_shape_only=is_shape_only)


def build_classifier(
    library: Library,
    references: Films,
    queries: Films,
    feature_mask: BoolArray,
    hyperparameters: Hyperparameters,
    labels: AnyArray | None = None,
) -> FeatureSetClassifier:
    """Build a classifier on the features in `feature_mask`. `labels` defaults to the library's."""
    if labels is None:
        labels = library.labels
    reference_features = hyperparameters.compute_features(references, feature_mask)
    query_features = hyperparameters.compute_features(queries, feature_mask)
    property_mask = feature_mask[-PROPERTY_COUNT:]
    reference_properties = references.film_properties[:, property_mask]
    query_properties = queries.film_properties[:, property_mask].clip(
        reference_properties.min(axis=0), reference_properties.max(axis=0)
    )
    property_weights = PROPERTY_WEIGHT / reference_properties.std(axis=0)
    sample_ids = library.spectra.physical_sample_ids[references.measurement_indices]
    class_count = len(library.classes)
    targets = np.eye(class_count)[labels[references.measurement_indices]] - 1 / class_count

    def fit_predict(train_indices: AnyArray, test_indices: AnyArray | None) -> ItemPredictions:
        if test_indices is None:
            test_features = query_features
            test_properties = query_properties
        else:
            test_features = reference_features[test_indices]
            test_properties = reference_properties[test_indices]
        train_features = reference_features[train_indices]
        train_properties = reference_properties[train_indices]
        whitening = Whitening.fit(
            train_features, sample_ids[train_indices], hyperparameters.variance_floor
        )
        train_features = whitening.transform(train_features)
        test_features = whitening.transform(test_features)
        scores = fit_predict_kernel_ridge(
            np.column_stack([train_features, property_weights * train_properties]),
            targets[train_indices],
            np.column_stack([test_features, property_weights * test_properties]),
            gamma=hyperparameters.gamma,
            alpha=hyperparameters.alpha,
        )
        return ItemPredictions.from_features(scores, train_features, test_features)

    def compute_log_noise_ratios() -> PerSide[Float64Array]:
        return PerSide(
            reference=references.compute_log_noise_ratio(feature_mask),
            query=queries.compute_log_noise_ratio(feature_mask),
        )

    return FeatureSetClassifier(
        library,
        references.measurement_indices,
        queries.measurement_indices,
        fit_predict,
        compute_log_noise_ratios,
    )
