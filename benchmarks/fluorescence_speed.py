"""Fluorescence speed benchmarks, against sslearn and a scikit-learn script."""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from benchmarks.common import (
    PEERS_DIRECTORY,
    ROOT,
    TEST_SEED,
    WORK_DIRECTORY,
    get_shared_path,
    measure_process,
    print_table,
)
from slickscope.fluorescence import CoTrainingClassifier

SLICKSCOPE_COMMAND = (sys.executable, "-m", "slickscope", "fluorescence")
BASELINE_COMMAND = (sys.executable, PEERS_DIRECTORY / "classify.py")
DIGIT_COUNT = 10
SPLIT_COUNT = 10
TRAIN_COUNT = 1000
LABELLED_COUNT = 50


@dataclass(frozen=True)
class DigitSplits:
    """Two views of the UCI Multiple Features digits, with random semi-supervised splits."""

    features: np.ndarray
    labels: np.ndarray
    view_boundary: int  # the first column of the second view
    row_orders: list[np.ndarray]  # per split: the training rows, then the test rows
    train_labels: list[np.ndarray]  # per split, with -1 for unlabelled rows


class CommandCase(NamedTuple):
    title: str
    arguments: Sequence[object]
    baseline_arguments: Sequence[object] = ()  # empty if the baseline has no equivalent


def load_digit_splits() -> DigitSplits:
    directory = get_shared_path("data/fluorescence/uci_mfeat")
    fourier = np.loadtxt(directory / "mfeat-fou.csv", delimiter=",", skiprows=1)
    karhunen_loeve = np.loadtxt(directory / "mfeat-kar.csv", delimiter=",", skiprows=1)
    labels = fourier[:, -1].astype(int)
    rng = np.random.default_rng(TEST_SEED)
    rows_by_digit = np.argsort(labels).reshape(DIGIT_COUNT, -1)
    # Every ten consecutive rows contain each digit once, so the labelled rows are balanced.
    row_orders = [rng.permuted(rows_by_digit, axis=1).T.ravel() for _ in range(SPLIT_COUNT)]
    is_labelled = np.arange(TRAIN_COUNT) < LABELLED_COUNT
    return DigitSplits(
        features=np.hstack([fourier[:, :-1], karhunen_loeve[:, :-1]]),
        labels=labels,
        view_boundary=fourier.shape[1] - 1,
        row_orders=row_orders,
        train_labels=[
            np.where(is_labelled, labels[order[:TRAIN_COUNT]], -1) for order in row_orders
        ],
    )


def measure_sslearn(splits: DigitSplits) -> np.ndarray:
    """Return [accuracy, seconds] per split, from sslearn in the peers' environment."""
    WORK_DIRECTORY.mkdir(exist_ok=True)
    path = WORK_DIRECTORY / "mfeat.npz"
    np.savez(path, **vars(splits))
    command = [ROOT / ".venv-peers/bin/python", PEERS_DIRECTORY / "cotrain.py", path]
    return np.array(json.loads(subprocess.check_output(command)))


def measure_slickscope(splits: DigitSplits) -> np.ndarray:
    """Return [accuracy, seconds] per split."""
    views = [slice(splits.view_boundary), slice(splits.view_boundary, None)]
    results = []
    for row_order, train_labels in zip(splits.row_orders, splits.train_labels, strict=True):
        train_rows, test_rows = np.split(row_order, [TRAIN_COUNT])
        start_time = time.perf_counter()
        classifier = CoTrainingClassifier(views=views).fit(
            splits.features[train_rows], train_labels
        )
        accuracy = classifier.score(splits.features[test_rows], splits.labels[test_rows])
        results.append([accuracy, time.perf_counter() - start_time])
    return np.array(results)


def benchmark_cotraining() -> None:
    """Print the mean accuracy and the median time of co-training."""
    splits = load_digit_splits()
    results = {"sslearn": measure_sslearn(splits), "Slickscope": measure_slickscope(splits)}
    peer_seconds = np.median(results["sslearn"][:, 1])
    rows = []
    for tool, runs in results.items():
        accuracy = runs[:, 0].mean()
        seconds = np.median(runs[:, 1])
        rows.append(
            ["real", tool, f"{accuracy:.3f}", f"{seconds:.3f}", f"{peer_seconds / seconds:.1f}"]
        )
    print_table(
        "Co-training of 3-NN on UCI Multiple Features",
        ["Data", "Tool", "Accuracy", "Seconds", "Times sslearn's speed"],
        rows,
    )


def list_command_cases() -> list[CommandCase]:
    """Return the commands in an order in which each one's inputs exist."""
    library = get_shared_path("data/fluorescence/kiost_library.csv")
    later_oils = get_shared_path("data/fluorescence/kiost_later.csv")
    kiost_model = WORK_DIRECTORY / "kiost.zip"
    simulated = WORK_DIRECTORY / "films"
    simulated_model = WORK_DIRECTORY / "films.zip"
    spill = [simulated / "spills/spill1.txt", "--dark", simulated / "spills/dark.txt"]
    output = ["-o", WORK_DIRECTORY / "oils"]
    return [
        CommandCase(
            "`train`, KIOST's library", ["train", library, "-o", kiost_model], ["train", library]
        ),
        CommandCase(
            "`identify`, 79 measurements",
            ["identify", later_oils, "--model", kiost_model, *output],
            ["identify", later_oils],
        ),
        CommandCase(
            "`match`, 79 against 176 oils", ["match", later_oils, "--suspects", library, *output]
        ),
        CommandCase("`evaluate`, KIOST's library", ["evaluate", library]),
        CommandCase("`simulate`, 5,400 spectra of 2,048 bands", ["simulate", "-o", simulated]),
        CommandCase("`train` on those", ["train", simulated, "-o", simulated_model]),
        CommandCase(
            "`identify`, one spectrum, with its thickness and proportion",
            ["identify", *spill, "--model", simulated_model, *output],
        ),
        CommandCase(
            "`evaluate --method paper`: Table 2, 100 runs",
            ["evaluate", simulated, "--method", "paper"],
        ),
    ]


def benchmark_commands() -> None:
    """Print the time and the peak memory of each command, including its start-up."""
    rows = []
    for case in list_command_cases():
        seconds, peak_mb = measure_process(*SLICKSCOPE_COMMAND, *case.arguments, "--overwrite")
        speedup = ""
        if case.baseline_arguments:
            baseline_seconds, _ = measure_process(
                *BASELINE_COMMAND, *case.baseline_arguments, WORK_DIRECTORY / "lda.joblib"
            )
            speedup = f"{baseline_seconds / seconds:.1f}"
        rows.append([case.title, f"{seconds:.2f}", f"{peak_mb:.0f}", speedup])
    print_table(
        "Fluorescence commands, as separate processes",
        ["Command", "Seconds", "Peak MB", "Times a scikit-learn script's speed"],
        rows,
    )
