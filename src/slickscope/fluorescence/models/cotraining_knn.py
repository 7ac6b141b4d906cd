"""The paper's method: 2DPCA of two views, co-training, and the coupling of their classifiers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.tree import DecisionTreeClassifier

from slickscope.core.arrays import AnyArray, BoolArray, Float32Array
from slickscope.core.errors import InputError
from slickscope.fluorescence.models.calibration import MeasurementPredictions, aggregate_predictions
from slickscope.fluorescence.models.cotraining import (
    CoTrainingClassifier,
    create_knn_classifier,
    get_training_labels,
)
from slickscope.fluorescence.models.feature_sets import (
    FeatureSetClassifier,
    ItemPredictions,
    PerSide,
)
from slickscope.fluorescence.models.library import UNLABELLED, Library
from slickscope.fluorescence.models.twodpca import TwoDPCA
from slickscope.fluorescence.preprocessing.views import (
    View,
    normalize_matrices,
    select_view_pair,
    smooth_spectra,
)
from slickscope.fluorescence.settings import TrainSettings
from slickscope.fluorescence.structures import Spectra

# The paper specifies none of these values.
MAX_ROUND_COUNT = 5
MAX_ROUNDS_WITHOUT_GAIN = 2
VOTE_SMOOTHING = 0.05  # added to a vote fraction before taking its logarithm


def create_estimator(kind: str, train_count: int, seed: int = 0) -> BaseEstimator:
    """Create a classifier of the kind "tree" or "knn"."""
    if kind == "tree":
        return DecisionTreeClassifier(random_state=seed)
    return create_knn_classifier(train_count)


def fit_cotraining(
    view_features: list[AnyArray], labels: AnyArray, pair: str, seed: int
) -> CoTrainingClassifier:
    """Co-train the classifiers named in `pair` on the concatenated features of two views."""
    boundary = view_features[0].shape[1]
    labelled_count = np.count_nonzero(labels != UNLABELLED)
    classifier = CoTrainingClassifier(
        [create_estimator(kind, int(labelled_count), seed) for kind in pair.split("-")],
        [slice(boundary), slice(boundary, None)],
        rounds=MAX_ROUND_COUNT,
        n_iter_no_change=MAX_ROUNDS_WITHOUT_GAIN,
    )
    return classifier.fit(np.hstack(view_features), labels)


def build_complete_matrices(
    library: Library, views: list[View]
) -> tuple[list[Float32Array], BoolArray]:
    """Return each view's matrices for the measurements that have every step, and their mask."""
    view_matrices, step_masks = zip(
        *(view.build_matrices(library.spectra) for view in views), strict=True
    )
    is_complete = np.asarray(np.hstack(step_masks).all(axis=1))
    if len(set(library.labels[is_complete]) - {UNLABELLED}) < 2:
        raise InputError(
            "`method='paper'` requires two classes that are measured at every step of both views. "
            "Use one 'measurement' name for a sample's two series, or use the default method."
        )
    return [matrices[is_complete] for matrices in view_matrices], is_complete


def fit_library(library: Library, settings: TrainSettings) -> Library:
    """Pseudo-label the unlabelled measurements, and record the views and classifiers."""
    views = select_view_pair(library.spectra, settings.views)
    view_matrices, is_complete = build_complete_matrices(library, views)
    features = [TwoDPCA().fit_transform(normalize_matrices(matrices)) for matrices in view_matrices]
    labels = library.labels.copy()
    classifier = fit_cotraining(features, labels[is_complete], settings.pair, library.seed)
    labels[is_complete] = get_training_labels(classifier)
    hyperparameters = {"pair": settings.pair, "views": [view.to_dict() for view in views]}
    return replace(library.apply_pseudo_labels(labels), hyperparameters=hyperparameters)


def predict_measurements(library: Library, query: Spectra) -> MeasurementPredictions:
    """Predict each measurement from its views or, if it has no step of either, its spectra."""
    classifiers = list(_build_view_classifiers(library, query))
    has_view = np.zeros(query.measurement_count, bool)
    for classifier in classifiers:
        has_view[classifier.query_measurement_indices] = True
    classifiers += _build_spectrum_classifiers(library, query, ~has_view[query.measurement_indices])
    return aggregate_predictions(library, classifiers, query.measurement_count)


def _build_view_classifiers(library: Library, query: Spectra) -> Iterator[FeatureSetClassifier]:
    """Yield a classifier for each view and each subset of its steps that the query has."""
    views = map(View.from_dict, library.hyperparameters["views"])
    for view, kind in zip(views, library.hyperparameters["pair"].split("-"), strict=True):
        reference_matrices, reference_steps = view.build_matrices(library.spectra)
        query_matrices, query_steps = view.build_matrices(query)
        for step_mask in np.unique(query_steps[query_steps.any(axis=1)], axis=0):
            reference_indices = np.flatnonzero(reference_steps[:, step_mask].all(axis=1))
            query_indices = np.flatnonzero((query_steps == step_mask).all(axis=1))
            matrices = PerSide(
                reference=reference_matrices[reference_indices][:, step_mask],
                query=query_matrices[query_indices][:, step_mask],
            )
            yield _build_classifier(
                library, matrices, PerSide(reference_indices, query_indices), kind
            )


def _build_spectrum_classifiers(
    library: Library, query: Spectra, row_mask: BoolArray
) -> Iterator[FeatureSetClassifier]:
    """Yield a single-spectrum classifier for each excitation of the query rows in `row_mask`."""
    reference_excitations = library.grid.find_excitation_indices(library.spectra)
    query_excitations = library.grid.find_excitation_indices(query)
    for excitation in np.unique(query_excitations[row_mask]):
        reference_mask = reference_excitations == excitation
        query_mask = (query_excitations == excitation) & row_mask
        matrices = PerSide(
            reference=smooth_spectra(library.spectra[reference_mask])[:, None],
            query=smooth_spectra(query[query_mask])[:, None],
        )
        measurement_indices = PerSide(
            reference=library.spectra.measurement_indices[reference_mask],
            query=query.measurement_indices[query_mask],
        )
        yield _build_classifier(library, matrices, measurement_indices, "knn")


def _build_classifier(
    library: Library,
    matrices: PerSide[Float32Array],
    measurement_indices: PerSide[AnyArray],
    kind: str,
) -> FeatureSetClassifier:
    pca = TwoDPCA()
    reference_features = pca.fit_transform(normalize_matrices(matrices.reference))
    query_features = pca.transform(normalize_matrices(matrices.query))
    labels = library.labels[measurement_indices.reference]

    def fit_predict(train_indices: AnyArray, test_indices: AnyArray | None) -> ItemPredictions:
        train_features = reference_features[train_indices]
        test_features = query_features if test_indices is None else reference_features[test_indices]
        estimator = create_estimator(kind, len(train_indices), library.seed)
        estimator.fit(train_features, labels[train_indices])
        votes = np.zeros((len(test_features), len(library.classes)))
        votes[:, estimator.classes_] = estimator.predict_proba(test_features)
        scores = np.log(votes + VOTE_SMOOTHING)
        return ItemPredictions.from_features(scores, train_features, test_features)

    return FeatureSetClassifier(
        library, measurement_indices.reference, measurement_indices.query, fit_predict
    )
