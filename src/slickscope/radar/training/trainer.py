"""Training of a radar model on labelled data, implanted slicks or simulated scenes."""

import math
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import numpy as np

from slickscope.core.errors import UsageError, require_extra
from slickscope.core.execution.progress import ProgressCallback
from slickscope.core.model_files import Model
from slickscope.radar.models.detector import (
    PREPROCESSING_VERSIONS,
    PRESETS,
    InputKind,
    load_bundled_model,
)
from slickscope.radar.settings import SENSOR, TrainSettings
from slickscope.radar.training.samples import collect_training_data
from slickscope.segmentation.inference.segmenter import Segmenter
from slickscope.segmentation.training.fitting import fit_segmenter

# Minimum area of a region in the network's input image. Empirical.
MIN_AREA_PX: dict[InputKind, int] = {"marine": 30, "map": 12}


def train_model(
    dataset_directories: Sequence[Path],
    implant_paths: Sequence[Path],
    settings: TrainSettings,
    *,
    device: str,
    progress: ProgressCallback,
    start_time_s: float,
) -> Model:
    """Train for `settings.steps`, or until `settings.minutes` after the monotonic start time."""
    _check_training_inputs(dataset_directories, implant_paths, settings)
    with require_extra("train"):  # fail before the samples are generated
        import_module("slickscope.segmentation.networks.torch_adapter")

    data = collect_training_data(dataset_directories, implant_paths, settings, progress)
    input_kinds: list[InputKind] = sorted(
        {"marine" if sample.is_polar else "map" for sample in data.training}
    )
    data_description = " and ".join(sorted({entry["kind"] for entry in data.provenance}))
    base_model = _select_base_model(input_kinds, settings)
    if base_model:
        digest = base_model.identity["sha256"]
        data.provenance.append({"kind": "shipped model", "name": base_model.name, "sha256": digest})

    initial_segmenter = Segmenter(
        network=PRESETS[settings.method].network,
        graph=Segmenter.from_model(base_model, device).graph if base_model else b"",
        min_area_px=max(MIN_AREA_PX[input_kind] for input_kind in input_kinds),
        test_time_augmentation=input_kinds == ["map"],
    )
    deadline = math.inf if settings.steps else start_time_s + 60 * settings.minutes
    segmenter, validation_scores, members = fit_segmenter(
        initial_segmenter,
        data.training,
        data.validation,
        data_description,
        np.random.default_rng(settings.seed),
        deadline,
        progress,
        step_count=settings.steps,
        device=device,
    )
    return Model(
        sensor=SENSOR,
        method=settings.method,
        preprocessing={
            input_kind: PREPROCESSING_VERSIONS[input_kind] for input_kind in input_kinds
        },
        parameters=segmenter.get_parameters(),
        training_data=list(data.provenance),
        scores={
            "data": data_description,
            "validation": validation_scores,
            "minutes": None if settings.steps else settings.minutes,
            "steps": settings.steps,
            "seed": settings.seed,
        },
        members=members,
    )


def _check_training_inputs(
    dataset_directories: Sequence[Path], implant_paths: Sequence[Path], settings: TrainSettings
) -> None:
    if not (dataset_directories or implant_paths or settings.simulated):
        raise UsageError("No training data: specify a dataset, `implant` or `simulated`.")
    if implant_paths and settings.geometry == "map":
        raise UsageError("`implant` requires marine radar, got `geometry='map'`.")


def _select_base_model(input_kinds: Sequence[InputKind], settings: TrainSettings) -> Model | None:
    """Return the bundled model to fine-tune, or None to train from scratch.

    A few labelled or implanted marine scenes suffice for fine-tuning, but not for a new network.
    """
    supports_fine_tuning = PRESETS[settings.method].supports_fine_tuning
    if supports_fine_tuning and input_kinds == ["marine"] and not settings.simulated:
        return load_bundled_model(settings.method, "marine")
    return None
