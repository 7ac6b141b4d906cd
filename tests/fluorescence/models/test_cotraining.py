import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from slickscope.fluorescence import CoTrainingClassifier, TwoDPCA


def mask_labels(labels, labelled_count):
    """Mark all but the first `labelled_count` rows as unlabelled."""
    return np.where(np.arange(len(labels)) < labelled_count, labels, -1)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_passes_scikit_learn_estimator_checks():
    expected_failures = {"check_classifiers_classes": "-1 marks an unlabelled row"}
    results = check_estimator(
        CoTrainingClassifier(), expected_failed_checks=expected_failures, on_fail=None
    )
    assert len(results) > 30
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


def test_supports_pipeline_and_grid_search():
    features, labels = make_blobs(90, 24, random_state=0)
    pipeline = make_pipeline(TwoDPCA(n_steps=2), CoTrainingClassifier(KNeighborsClassifier()))
    grid = {"twodpca__n_components": [2, 4], "cotrainingclassifier__estimator__n_neighbors": [1, 3]}
    assert GridSearchCV(pipeline, grid, cv=3).fit(features, labels).best_score_ == 1


def test_supports_three_views_mixed_estimators_and_string_labels():
    features, class_indices = make_blobs(120, 9, random_state=1)
    labels = np.array(["a", "b", "c"], object)[class_indices]
    estimators = [
        KNeighborsClassifier(1),
        DecisionTreeClassifier(random_state=0),
        KNeighborsClassifier(3),
    ]
    views = [[0, 1, 2], slice(3, 6), range(6, 9)]

    classifier = CoTrainingClassifier(estimators, views).fit(features, mask_labels(labels, 20))

    assert (classifier.transduction_ == class_indices).mean() > 0.9
    assert classifier.predict_view_probabilities(features).shape == (3, 120, 3)
    assert (classifier.predict(features) == labels).all()


def test_n_iter_no_change_stops_early():
    features, labels = make_blobs(300, 8, random_state=1)
    labels = mask_labels(labels, 30)
    assert CoTrainingClassifier(rounds=20, n_iter_no_change=2).fit(features, labels).n_iter_ == 2
    assert CoTrainingClassifier(rounds=20).fit(features, labels).n_iter_ > 5


def test_unlabelled_rows_improve_accuracy_on_real_digits(shared_directory, rng):
    directory = shared_directory / "data/fluorescence/uci_mfeat"
    fourier = np.loadtxt(directory / "mfeat-fou.csv", delimiter=",", skiprows=1)
    karhunen_loeve = np.loadtxt(directory / "mfeat-kar.csv", delimiter=",", skiprows=1)
    features = np.hstack([fourier[:, :-1], karhunen_loeve[:, :-1]])
    labels = fourier[:, -1].astype(int)
    # The files are sorted by digit. In this order, every ten rows contain each digit once.
    order = rng.permuted(np.arange(len(labels)).reshape(10, -1), axis=1).T.ravel()
    train_rows, test_rows = np.split(order, 2)
    boundary = fourier.shape[1] - 1

    def compute_accuracy(rounds):
        views = [slice(boundary), slice(boundary, None)]
        classifier = CoTrainingClassifier(views=views, rounds=rounds)
        classifier.fit(features[train_rows], mask_labels(labels[train_rows], 50))
        return classifier.score(features[test_rows], labels[test_rows])

    assert compute_accuracy(rounds=8) > max(compute_accuracy(rounds=0) + 0.02, 0.89)
