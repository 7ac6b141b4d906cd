"""Co-training for the default method, over all views. It is used only if it improves accuracy."""

from itertools import pairwise

import numpy as np
from sklearn.linear_model import RidgeClassifier

from slickscope.core.arrays import AnyArray, BoolArray, Float64Array
from slickscope.fluorescence.models.cotraining import CoTrainingClassifier, get_training_labels
from slickscope.fluorescence.models.fusion import (
    Hyperparameters,
    build_classifier,
    select_training_films,
)
from slickscope.fluorescence.models.kernel_ridge import compute_nystroem_features
from slickscope.fluorescence.models.library import NO_FOLD, UNLABELLED, Library
from slickscope.fluorescence.models.whitening import Whitening, compute_group_statistics
from slickscope.fluorescence.preprocessing.films import PROPERTY_COUNT, THICKNESS, Films
from slickscope.fluorescence.preprocessing.views import find_views

MAX_EXCITATION_VIEWS = 3  # empirical
ROUND_COUNT = 4  # empirical
MIN_IMPROVEMENT_Z_SCORE = 1.65  # a one-sided test at the 5% level


def select_pseudo_labels(library: Library, hyperparameters: Hyperparameters) -> AnyArray:
    """Return the library's labels, with pseudo-labels if those improve held-out accuracy."""
    films, feature_mask = select_training_films(library)
    view_features = [
        _compute_view_features(library, view_films, view_mask, hyperparameters)
        for view_films, view_mask in _split_into_views(library, films, feature_mask)
    ]
    boundaries = np.cumsum([0, *(features.shape[1] for features in view_features)])
    view_columns = [slice(start, end) for start, end in pairwise(boundaries)]
    features = np.hstack(view_features)
    folds = library.assign_folds()
    film_folds = folds[films.measurement_indices]

    def run_cotraining(train_mask: BoolArray) -> AnyArray:
        classifier = CoTrainingClassifier(
            RidgeClassifier(hyperparameters.alpha), view_columns, rounds=ROUND_COUNT
        )
        classifier.fit(features[train_mask], library.labels[train_mask])
        labels = np.full(len(folds), UNLABELLED)
        labels[train_mask] = get_training_labels(classifier)
        return _vote_by_group(labels, library.cv_groups, len(library.classes))

    def score_films(labels: AnyArray, test_indices: AnyArray) -> AnyArray:
        """Train with `labels`, and return 1 per correctly classified test film and 0 otherwise."""
        classifier = build_classifier(library, films, films, feature_mask, hyperparameters, labels)
        train_indices = np.flatnonzero(labels[films.measurement_indices] != UNLABELLED)
        predicted = classifier.fit_predict(train_indices, test_indices).scores.argmax(axis=1)
        expected = library.labels[films.measurement_indices[test_indices]]
        return np.asarray(predicted == expected, float)

    group_improvements = np.zeros(library.cv_groups.max() + 1)
    for fold in set(film_folds) - {NO_FOLD}:
        test_indices = np.flatnonzero(film_folds == fold)
        true_labels = np.where(folds == fold, UNLABELLED, library.labels)
        cotrained_scores = score_films(run_cotraining(folds != fold), test_indices)
        supervised_scores = score_films(true_labels, test_indices)
        test_groups = library.cv_groups[films.measurement_indices[test_indices]]
        np.add.at(group_improvements, test_groups, cotrained_scores - supervised_scores)

    if group_improvements.sum() > MIN_IMPROVEMENT_Z_SCORE * np.linalg.norm(group_improvements):
        return run_cotraining(np.ones(len(folds), bool))
    return library.labels


def _vote_by_group(labels: AnyArray, cv_groups: AnyArray, class_count: int) -> AnyArray:
    """Give all measurements of a group its most frequent label."""
    # `UNLABELLED` is -1, so it indexes the extra last column.
    votes = np.zeros((cv_groups.max() + 1, class_count + 1), int)
    np.add.at(votes, (cv_groups, labels), 1)
    majority = votes.argmax(axis=1)
    return np.asarray(np.where(majority == class_count, UNLABELLED, majority)[cv_groups])


def _split_into_views(
    library: Library, films: Films, feature_mask: BoolArray
) -> list[tuple[Films, BoolArray]]:
    """Return the films and feature mask of each property series and each excitation range."""
    views = []
    for view in find_views(library.spectra):
        if view.axis >= PROPERTY_COUNT:
            continue
        constant_property = 1 - view.axis
        constant_value = view.steps[0, constant_property]
        if constant_property == THICKNESS and constant_value > 0:
            constant_value = np.log(constant_value)
        values = films.film_properties[:, constant_property]
        is_in_view = np.isclose(values, constant_value, equal_nan=True)
        if is_in_view.any():
            views.append((films[is_in_view], feature_mask))

    excitations = np.flatnonzero(feature_mask)
    if len(excitations) > 1 or not views:
        for indices in np.array_split(excitations, min(len(excitations), MAX_EXCITATION_VIEWS)):
            views.append((films, np.isin(np.arange(len(feature_mask)), indices)))
    return views


def _compute_view_features(
    library: Library, films: Films, feature_mask: BoolArray, hyperparameters: Hyperparameters
) -> Float64Array:
    """Return each measurement's mean Nystroem features, or zeros if it has no film in the view."""
    features = hyperparameters.compute_features(films, feature_mask)
    sample_ids = library.spectra.physical_sample_ids[films.measurement_indices]
    whitening = Whitening.fit(features, sample_ids, hyperparameters.variance_floor)
    whitened = whitening.transform(features)
    kernel_features = compute_nystroem_features(whitened, whitened, hyperparameters.gamma)
    means = compute_group_statistics(kernel_features, films.measurement_indices).means
    measurement_features = np.zeros((len(library.labels), means.shape[1]))
    measurement_features[np.unique(films.measurement_indices)] = means
    return measurement_features
