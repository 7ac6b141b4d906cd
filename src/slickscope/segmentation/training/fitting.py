"""Train a U-Net or YOLO segmenter and calibrate its thresholds, within a step or time budget."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from numpy.random import Generator

from slickscope.core.execution.progress import ProgressCallback
from slickscope.segmentation.datasets.samples import Sample
from slickscope.segmentation.inference.segmenter import GRAPH_MEMBER, Segmenter
from slickscope.segmentation.training.calibration import calibrate_segmenter
from slickscope.segmentation.training.curves import plot_training_runs

CURVES_MEMBER = "curves.png"

# Empirical time reserved before a deadline for export, calibration and plotting, by network.
RESERVED_S = {"unet": 4.0, "yolo": 9.0}
RESERVED_S_PER_MEGAPIXEL = {"unet": 0.25, "yolo": 0.4}  # of validation data
RESERVED_TIME_FRACTION = 0.005


class FittedSegmenter(NamedTuple):
    segmenter: Segmenter
    validation_scores: dict[str, Any]
    members: dict[str, bytes]  # the files to store in the model


def fit_segmenter(
    initial_segmenter: Segmenter,
    training_samples: Sequence[Sample],
    validation_samples: Sequence[Sample],
    data_description: str,
    rng: Generator,
    deadline: float,
    progress: ProgressCallback,
    *,
    step_count: int | None = None,
    device: str = "auto",
) -> FittedSegmenter:
    """Train and calibrate the network that `initial_segmenter` names, on `device`.

    Training stops after `step_count` steps, or in time to return by `deadline`, which is a
    `time.monotonic()` value. With `deadline=math.inf` the result on a CPU depends only on the
    inputs and `rng`. A U-Net is fine-tuned from `initial_segmenter.graph` unless that is empty.
    `data_description`, such as "real" or "simulated", appears in the title of the plot.
    """
    network = initial_segmenter.network
    training_deadline = _compute_training_deadline(deadline, network, validation_samples)
    if network == "yolo":
        from slickscope.segmentation.training.yolo import train_yolo

        graph = train_yolo(
            training_samples, rng, training_deadline, progress, step_count=step_count, device=device
        )
    else:
        from slickscope.segmentation.training.unet import train_unet

        graph = train_unet(
            training_samples,
            rng,
            training_deadline,
            progress,
            initial_graph=initial_segmenter.graph,
            step_count=step_count,
            device=device,
        )

    progress("Choosing thresholds", 0)
    trained_segmenter = replace(initial_segmenter, graph=graph, device=device)
    segmenter, scores, curves = calibrate_segmenter(trained_segmenter, validation_samples)
    curves_png = plot_training_runs({"": (curves, ())}, f"{data_description} validation images")
    progress("Choosing thresholds", 1)
    return FittedSegmenter(segmenter, scores, {GRAPH_MEMBER: graph, CURVES_MEMBER: curves_png})


def _compute_training_deadline(
    deadline: float, network: str, validation_samples: Sequence[Sample]
) -> float:
    """Subtract the time that the stages after training need from `deadline`."""
    if math.isinf(deadline):
        return deadline
    megapixels = sum(sample.mask.size for sample in validation_samples) / 1e6
    reserved_s = RESERVED_S[network] + RESERVED_S_PER_MEGAPIXEL[network] * megapixels
    return deadline - reserved_s - RESERVED_TIME_FRACTION * (deadline - time.monotonic())
