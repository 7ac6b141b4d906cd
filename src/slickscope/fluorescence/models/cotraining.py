"""Co-training over any number of views, and the coupling of their classifiers (figure 3b)."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from slickscope.core.arrays import AnyArray, BoolArray, Float64Array
from slickscope.fluorescence.models.library import UNLABELLED
from slickscope.fluorescence.preprocessing.numerics import compute_softmax

# The paper specifies none of these values.
NEIGHBOR_COUNT = 3
CONSENSUS_WEIGHT = 2  # of the views' mean probability, relative to one view's probability
FALLBACK_ACCURACY = 0.9  # assumed when there are too few labels to cross-validate


class CoTrainingClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Semi-supervised classifier whose views pseudo-label the rows where `y` is -1.

    In each round, every view labels its most confident rows, in the class proportions of the
    labelled rows, unless another view gives that label a probability of zero.

    Parameters
    ----------
    estimator
        One classifier for all views, or a list with one per view. Defaults to 3-nearest neighbors.
    views
        The columns of each view, as indices or a slice, or a number of equal column blocks.
    rounds
        Maximum number of co-training rounds.
    threshold
        Probability that a view must exceed to assign a pseudo-label.
    n_iter_no_change
        If set, stop after this many rounds without a gain in accuracy, cross-validated on the
        labelled rows, and keep the best round.

    Attributes
    ----------
    estimators_
        The fitted classifier of each view.
    errors_
        The cross-validated error rate of each view.
    transduction_
        Each training row's index in `classes_`, or -1 if it remained unlabelled.
    """

    def __init__(
        self,
        estimator: BaseEstimator | Sequence[BaseEstimator] | None = None,
        views: int | Sequence[slice | Sequence[int]] = 2,
        *,
        rounds: int = 2,
        threshold: float = 0.5,
        n_iter_no_change: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.views = views
        self.rounds = rounds
        self.threshold = threshold
        self.n_iter_no_change = n_iter_no_change

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:  # noqa: N803 (scikit-learn's convention)
        """Fit to the features `X` and the labels `y`, where -1 marks an unlabelled row."""
        features, targets = validate_data(self, X, y)
        is_labelled = ~np.isin(targets.astype(str), ("-1", "-1.0"))
        if not is_labelled.any():
            raise ValueError("`y` must contain at least one label other than -1.")
        check_classification_targets(targets[is_labelled])
        labels = np.full(len(targets), UNLABELLED)
        self.classes_, labels[is_labelled] = np.unique(targets[is_labelled], return_inverse=True)
        self.views_ = self._resolve_view_columns()
        views = [np.ascontiguousarray(features[:, columns]) for columns in self.views_]

        self.transduction_, self.n_iter_ = self._run_rounds(views, labels, is_labelled)
        self.errors_ = 1 - self._cross_validate(views, self.transduction_, is_labelled)
        self.estimators_ = self._fit_estimators(views, self.transduction_)
        return self

    def predict_view_probabilities(self, X: ArrayLike) -> Float64Array:  # noqa: N803 (as above)
        """Return each view's class probabilities, of shape (views, samples, classes)."""
        check_is_fitted(self)
        features = validate_data(self, X, reset=False)
        views = [features[:, columns] for columns in self.views_]
        return self._predict_views(self.estimators_, views)

    def predict_proba(self, X: ArrayLike) -> Float64Array:  # noqa: N803 (as above)
        """Return the coupled class probabilities, of shape (samples, classes)."""
        return couple_probabilities(self.predict_view_probabilities(X), self.errors_)

    def predict(self, X: ArrayLike) -> AnyArray:  # noqa: N803 (as above)
        """Return the most probable class of each sample."""
        class_indices = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[class_indices])

    def _resolve_view_columns(self) -> list[AnyArray]:
        columns = np.arange(self.n_features_in_)
        if isinstance(self.views, int):
            return np.array_split(columns, min(self.views, len(columns)))
        return [columns[view if isinstance(view, slice) else list(view)] for view in self.views]

    def _run_rounds(
        self, views: list[AnyArray], labels: AnyArray, is_labelled: BoolArray
    ) -> tuple[AnyArray, int]:
        """Return the labels of the best round, and the number of rounds that ran."""

        def score_labels(labels: AnyArray) -> float:
            if not self.n_iter_no_change:
                return 0  # all rounds tie, so the last one is kept
            return float(self._cross_validate(views, labels, is_labelled).mean())

        class_fractions = np.bincount(labels[is_labelled]) / is_labelled.sum()
        quotas = np.ceil(class_fractions * (~is_labelled).sum() / max(self.rounds, 1)).astype(int)
        best_labels = labels
        best_accuracy = score_labels(labels)
        round_count = 0
        rounds_without_gain = 0
        while round_count < self.rounds and (labels == UNLABELLED).any():
            round_count += 1
            new_labels = self._assign_pseudo_labels(views, labels, quotas)
            if np.array_equal(new_labels, labels):
                break
            labels = new_labels
            accuracy = score_labels(labels)
            rounds_without_gain = 0 if accuracy > best_accuracy else rounds_without_gain + 1
            if accuracy >= best_accuracy:
                best_labels = labels
                best_accuracy = accuracy
            if rounds_without_gain == self.n_iter_no_change:
                break
        return best_labels, round_count

    def _fit_estimators(self, views: list[AnyArray], labels: AnyArray) -> list[BaseEstimator]:
        has_label = labels != UNLABELLED
        estimators = self.estimator
        if estimators is None:
            estimators = create_knn_classifier(int(np.count_nonzero(has_label)))
        if not isinstance(estimators, list | tuple):
            estimators = [estimators] * len(views)
        if len(estimators) != len(views):
            raise ValueError(
                f"`estimator` must have one classifier per view: expected {len(views)}, "
                f"got {len(estimators)}."
            )
        return [
            clone(estimator).fit(view[has_label], labels[has_label])
            for estimator, view in zip(estimators, views, strict=True)
        ]

    def _predict_views(
        self, estimators: list[BaseEstimator], views: list[AnyArray]
    ) -> Float64Array:
        probabilities = np.zeros((len(views), len(views[0]), len(self.classes_)))
        for output, estimator, view in zip(probabilities, estimators, views, strict=True):
            output[:, estimator.classes_] = _predict_probabilities(estimator, view)
        return probabilities

    def _assign_pseudo_labels(
        self, views: list[AnyArray], labels: AnyArray, quotas: AnyArray
    ) -> AnyArray:
        """Run one round, in which each view proposes at most `quotas` rows per class."""
        unlabelled_rows = np.flatnonzero(labels == UNLABELLED)
        probabilities = self._predict_views(
            self._fit_estimators(views, labels), [view[unlabelled_rows] for view in views]
        )
        # A view that ranked rows by its confidence alone would propagate its errors to the others.
        rankings = probabilities + CONSENSUS_WEIGHT * probabilities.mean(axis=0)
        is_possible = probabilities.min(axis=0) > 0
        proposals = np.zeros(probabilities.shape[1:], bool)
        for view_probabilities, ranking in zip(probabilities, rankings, strict=True):
            for label, quota in enumerate(quotas):
                is_top_class = ranking.argmax(axis=1) == label
                is_confident = view_probabilities[:, label] > self.threshold
                rows = np.flatnonzero(is_top_class & is_confident & is_possible[:, label])
                top_rows = rows[np.argsort(-ranking[rows, label], kind="stable")[:quota]]
                proposals[top_rows, label] = True
        is_unanimous = proposals.sum(axis=1) == 1
        new_labels = labels.copy()
        new_labels[unlabelled_rows[is_unanimous]] = proposals[is_unanimous].argmax(axis=1)
        return new_labels

    def _cross_validate(
        self, views: list[AnyArray], labels: AnyArray, is_labelled: BoolArray
    ) -> AnyArray:
        """Return each view's two-fold accuracy on the labelled rows, with Laplace smoothing."""
        rows = np.flatnonzero(is_labelled)
        rows = rows[np.argsort(labels[rows], kind="stable")]
        correct_counts = np.zeros(len(views))
        for test_rows in (rows[::2], rows[1::2]):
            train_labels = labels.copy()
            train_labels[test_rows] = UNLABELLED
            try:
                estimators = self._fit_estimators(views, train_labels)
                probabilities = self._predict_views(estimators, [view[test_rows] for view in views])
            except ValueError:  # half of the labels are too few for this classifier
                return np.full(len(views), FALLBACK_ACCURACY)
            correct_counts += (probabilities.argmax(axis=2) == labels[test_rows]).sum(axis=1)
        return np.asarray((correct_counts + 1) / (len(rows) + 2))


def create_knn_classifier(train_count: int) -> KNeighborsClassifier:
    """Create the paper's KNN classifier, with no more neighbors than there are training rows."""
    return KNeighborsClassifier(min(NEIGHBOR_COUNT, train_count), algorithm="brute")


def get_training_labels(classifier: CoTrainingClassifier) -> AnyArray:
    """Return each training row's integer label or pseudo-label, or `UNLABELLED`."""
    labels: AnyArray = classifier.classes_[classifier.transduction_]
    labels[classifier.transduction_ == UNLABELLED] = UNLABELLED
    return labels


def couple_probabilities(probabilities: Float64Array, error_rates: Float64Array) -> Float64Array:
    """Multiply the views' probabilities, each mixed with a uniform one by its error rate."""
    uniform_weights = error_rates[:, None, None]
    smoothed = (1 - uniform_weights) * probabilities + uniform_weights / probabilities.shape[2]
    return compute_softmax(np.log(smoothed).sum(axis=0))


def _predict_probabilities(estimator: BaseEstimator, features: AnyArray) -> AnyArray:
    """Use `predict_proba` if the estimator has it, and otherwise the softmax of its margins."""
    if hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict_proba(features))
    margins = estimator.decision_function(features)
    if margins.ndim == 1:
        margins = np.column_stack([-margins, margins])
    return compute_softmax(margins)
