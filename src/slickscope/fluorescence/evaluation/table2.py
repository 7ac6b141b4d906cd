"""The paper's Table 2: repeated random splits into 30% labelled, 20% unlabelled and 50% test."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from slickscope.core.arrays import AnyArray, Float32Array, Float64Array
from slickscope.core.errors import InputError
from slickscope.core.execution.parallel import map_parallel
from slickscope.core.execution.progress import ProgressCallback, WarningCallback
from slickscope.core.execution.thread_limits import limit_blas_threads
from slickscope.fluorescence.evaluation.scores import (
    compute_classification_metrics,
    compute_confusion_matrix,
    round_metrics,
)
from slickscope.fluorescence.models.cotraining import create_knn_classifier
from slickscope.fluorescence.models.cotraining_knn import build_complete_matrices, fit_cotraining
from slickscope.fluorescence.models.library import UNLABELLED, Library
from slickscope.fluorescence.models.twodpca import TwoDPCA
from slickscope.fluorescence.preprocessing.views import View, normalize_matrices, select_view_pair
from slickscope.fluorescence.settings import EvaluateSettings

LABELLED_SPLIT = 0
TEST_SPLIT = 2  # split 1 is unlabelled
SPLIT_BOUNDARIES = (0.3, 0.5)  # as cumulative fractions of each class
MODEL_NAMES = {"knn-knn": "Co-training KNN", "tree-knn": "Co-training DT and KNN"}


def evaluate_table2(
    library: Library, settings: EvaluateSettings, warn: WarningCallback, progress: ProgressCallback
) -> dict[str, Any]:
    """Return the mean metrics of each column, with its confusion matrix summed over the runs."""
    library = library.select_measurements(library.is_labelled)
    views = select_view_pair(library.spectra, settings.views)
    view_matrices, is_complete = build_complete_matrices(library, views)
    if not is_complete.all():
        warn(f"Skipped {np.count_nonzero(~is_complete)} measurements that lack a step of a series.")
        library = library.select_measurements(is_complete)
    if not library.is_testable.any():
        raise InputError(f"No class has more than one {library.split} with both series. Add more.")
    view_matrices = [normalize_matrices(matrices) for matrices in view_matrices]

    def evaluate_run(run_index: int) -> list[Float64Array]:
        splits = _assign_splits(library, run_index)
        true_labels = library.labels[splits == TEST_SPLIT]
        return [
            compute_confusion_matrix(true_labels, predicted_labels, len(library.classes))
            for predicted_labels in _predict_columns(
                view_matrices, library.labels, splits, run_index
            )
        ]

    run_confusions = []
    with limit_blas_threads():
        for confusions in map_parallel(evaluate_run, range(settings.runs)):
            run_confusions.append(confusions)
            progress("Table 2", len(run_confusions) / settings.runs)
    column_confusions = np.swapaxes(run_confusions, 0, 1)
    columns = [
        {"model": model, "data": data, **_summarize_runs(confusions)}
        for (model, data), confusions in zip(_list_columns(views), column_confusions, strict=True)
    ]
    return {
        "table2": columns,
        "runs": settings.runs,
        "measurements": len(library.labels),
        "samples": int(library.spectra.physical_sample_ids.max() + 1),
        "classes": library.classes.tolist(),
    }


def _assign_splits(library: Library, run_index: int) -> AnyArray:
    """Split every class in the paper's proportions, with at least one labelled group."""
    group_ranks = library.rank_groups(run_index)
    splits = np.empty(len(library.labels), int)
    for label in range(len(library.classes)):
        class_mask = library.labels == label
        ranks = group_ranks[class_mask] - group_ranks[class_mask].min()
        group_count = ranks.max() + 1
        boundaries = np.maximum(np.round(np.multiply(SPLIT_BOUNDARIES, group_count)), 1)
        splits[class_mask] = np.digitize(ranks, boundaries)
    return splits


def _list_columns(views: list[View]) -> list[tuple[str, str]]:
    """Return the (model, data) names of the columns, in the order of `_predict_columns`."""
    single_names = [f"single-{view.name}" for view in views]
    multi_names = [f"multi-{view.name}" for view in views]
    columns = [("KNN", data) for data in (*single_names, *multi_names)]
    columns += [
        (model, data) for model in MODEL_NAMES.values() for data in (*multi_names, "coupling")
    ]
    return columns


def _predict_columns(
    view_matrices: list[Float32Array], labels: AnyArray, splits: AnyArray, run_index: int
) -> Iterator[AnyArray]:
    """Yield each column's predictions for the test split, which 2DPCA is not fitted to."""
    is_labelled = splits == LABELLED_SPLIT
    is_test = splits == TEST_SPLIT

    def compute_features(matrices: Float32Array) -> AnyArray:
        return TwoDPCA().fit(matrices[~is_test]).transform(matrices)

    # Each run uses the next step of a series as its single spectrum.
    single_features = [
        compute_features(normalize_matrices(matrices[:, [run_index % matrices.shape[1]]]))
        for matrices in view_matrices
    ]
    view_features = [compute_features(matrices) for matrices in view_matrices]
    for features in (*single_features, *view_features):
        knn = create_knn_classifier(int(np.count_nonzero(is_labelled)))
        yield knn.fit(features[is_labelled], labels[is_labelled]).predict(features[is_test])

    train_features = [features[~is_test] for features in view_features]
    train_labels = np.where(is_labelled, labels, UNLABELLED)[~is_test]
    test_features = np.hstack(view_features)[is_test]
    for pair in MODEL_NAMES:
        classifier = fit_cotraining(train_features, train_labels, pair, run_index)
        yield from classifier.predict_view_probabilities(test_features).argmax(axis=2)
        yield classifier.predict(test_features)


def _summarize_runs(confusions: Float64Array) -> dict[str, Any]:
    run_metrics = [compute_classification_metrics(confusion) for confusion in confusions]
    summary = {
        name: float(np.mean([metrics[name] for metrics in run_metrics])) for name in run_metrics[0]
    }
    accuracies = [metrics["accuracy"] for metrics in run_metrics]
    summary["max_accuracy"] = max(accuracies)
    summary["min_accuracy"] = min(accuracies)
    return {**round_metrics(summary), "confusion": confusions.sum(axis=0).astype(int).tolist()}
