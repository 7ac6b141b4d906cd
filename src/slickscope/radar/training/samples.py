"""Collection of training and validation samples from datasets, implants and the simulator."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from slickscope.core.errors import InputError
from slickscope.core.execution.parallel import map_parallel
from slickscope.core.execution.progress import ProgressCallback
from slickscope.core.io.input_files import describe_inputs
from slickscope.core.masks import OIL
from slickscope.radar.io.datasets import find_labelled_scenes
from slickscope.radar.io.discovery import Source, group_sources
from slickscope.radar.io.readers import read_source
from slickscope.radar.models.detector import PRESETS
from slickscope.radar.preprocessing.enhancement import preprocess_frames
from slickscope.radar.settings import TrainSettings
from slickscope.radar.structures.frames import SarImage
from slickscope.radar.structures.recording import Recording
from slickscope.radar.training import simulated_samples
from slickscope.radar.training.labelled_samples import build_labelled_sample
from slickscope.segmentation.datasets.samples import Sample, split_samples

VALIDATION_FRACTION = 0.15
MAX_GENERATION_TIME_FRACTION = 0.35  # of `minutes`
MIN_SCENE_COUNT = 8  # generated regardless of the time limit

# The number of implant scenes follows the training budget. The rates are empirical.
IMPLANT_SCENES_PER_MINUTE = 200
STEPS_PER_IMPLANT_SCENE = 2
MAX_IMPLANT_SCENE_COUNT = 2000  # with `steps`, where no time limit bounds the memory
IMPLANT_WINDOW_LENGTH = 6
# Every nth implant scene is simulated instead, which prevents overfitting to one real sea state.
SIMULATED_REPLAY_INTERVAL = 4
SAR_SCENE_INTERVAL = 3  # every nth simulated scene of a mixed model is a SAR tile

# Independent random streams under one seed.
SIMULATION_STREAM = 1
IMPLANT_STREAM = 2

# Returns the samples of the scene with the specified index.
type SceneGenerator = Callable[[int], Iterable[Sample]]


@dataclass
class TrainingData:
    """The samples of one training run, and their provenance for the model card."""

    training: list[Sample] = field(default_factory=list)
    validation: list[Sample] = field(default_factory=list)
    provenance: list[dict[str, Any]] = field(default_factory=list)


def collect_training_data(
    dataset_directories: Sequence[Path],
    implant_paths: Sequence[Path],
    settings: TrainSettings,
    progress: ProgressCallback,
) -> TrainingData:
    """Read and generate all samples. The datasets' validation split is used if it has oil."""
    data = TrainingData()
    for directory in dataset_directories:
        _add_labelled_samples(data, directory, settings, progress)
    _add_generated_samples(data, implant_paths, settings, progress)

    all_samples = data.training + data.validation
    is_mixed = len({sample.is_polar for sample in all_samples}) > 1
    if is_mixed and not PRESETS[settings.method].supports_mixed_inputs:
        raise InputError(
            f"{dataset_directories[0]}: the training data mixes SAR images and marine radar. "
            "Train a separate model for each."
        )
    has_validation_oil = any((sample.mask == OIL).any() for sample in data.validation)
    if not (has_validation_oil and data.training):
        rng = np.random.default_rng(settings.seed)
        data.training, data.validation = split_samples(all_samples, rng, VALIDATION_FRACTION)
    return data


def _add_labelled_samples(
    data: TrainingData, directory: Path, settings: TrainSettings, progress: ProgressCallback
) -> None:
    all_scenes = find_labelled_scenes(directory, settings, settings.classes)
    scenes = [scene for scene in all_scenes if scene.split != "test"]
    if not scenes:
        raise InputError(
            f"{directory}: the dataset has only a test split, which is never used for training."
        )
    samples = map_parallel(build_labelled_sample, scenes)
    for completed_count, (scene, sample) in enumerate(zip(scenes, samples, strict=True), 1):
        split = data.validation if scene.split == "val" else data.training
        split.append(sample)
        progress(f"Reading {directory.name}", completed_count / len(scenes))
    paths = [path for scene in scenes for path in scene.paths]
    data.provenance.append(_describe_data("labelled", directory.resolve().name, len(scenes), paths))


def _add_generated_samples(
    data: TrainingData,
    implant_paths: Sequence[Path],
    settings: TrainSettings,
    progress: ProgressCallback,
) -> None:
    timeout_s = math.inf if settings.steps else MAX_GENERATION_TIME_FRACTION * 60 * settings.minutes
    if implant_paths and settings.simulated:
        timeout_s /= 2
    samples: list[Sample] = []
    sources = group_sources(implant_paths, group_images=settings.recording) if implant_paths else []
    if sources:
        implant_scene = partial(_implant_scene, _read_implant_windows(sources, settings), settings)
        scene_count = _compute_implant_scene_count(settings)
        samples += _generate_samples(
            implant_scene, scene_count, timeout_s, partial(progress, "Implanting slicks")
        )
    if settings.simulated:
        simulate_scene = partial(_simulate_scene, settings)
        samples += _generate_samples(
            simulate_scene, settings.simulated, timeout_s, partial(progress, "Simulating")
        )
    data.training += samples

    sample_counts = Counter(sample.group.split()[0] for sample in samples)
    if sample_count := sample_counts["implanted"]:
        name = ", ".join(path.resolve().name for path in implant_paths)
        paths = [path for source in sources for path in source.paths]
        data.provenance.append(_describe_data("implanted", name, sample_count, paths))
    if sample_count := sample_counts["simulated"]:
        data.provenance.append(_describe_data("simulated", "radar simulator", sample_count, []))


def _describe_data(kind: str, name: str, sample_count: int, paths: list[Path]) -> dict[str, Any]:
    """Return one entry of a model card's `training_data`."""
    input_files = [input_file.serialize() for input_file in describe_inputs(paths)]
    return {"kind": kind, "name": name, "images": sample_count, "input_files": input_files}


def _compute_implant_scene_count(settings: TrainSettings) -> int:
    if settings.steps:
        scene_count = min(settings.steps // STEPS_PER_IMPLANT_SCENE, MAX_IMPLANT_SCENE_COUNT)
    else:
        scene_count = round(IMPLANT_SCENES_PER_MINUTE * settings.minutes)
    return max(scene_count, MIN_SCENE_COUNT)


def _generate_samples(
    generate_scene: SceneGenerator,
    scene_count: int,
    timeout_s: float,
    report_fraction: Callable[[float], None],
) -> list[Sample]:
    """Return the samples of `scene_count` scenes, or of those completed within `timeout_s`."""
    deadline = time.monotonic() + timeout_s
    samples = []
    scenes = map_parallel(lambda index: list(generate_scene(index)), range(scene_count))
    for completed_count, scene_samples in enumerate(scenes, 1):
        samples += scene_samples
        report_fraction(completed_count / scene_count)
        if completed_count >= MIN_SCENE_COUNT and time.monotonic() > deadline:
            break
    report_fraction(1)
    return samples


def _simulate_scene(settings: TrainSettings, index: int) -> Iterable[Sample]:
    rng = np.random.default_rng([settings.seed, SIMULATION_STREAM, index])
    group = f"simulated {index}"
    is_mixed = PRESETS[settings.method].supports_mixed_inputs and settings.geometry is None
    if settings.geometry == "map" or (is_mixed and index % SAR_SCENE_INTERVAL == 0):
        return [simulated_samples.simulate_sar_sample(rng, group)]
    return simulated_samples.generate_marine_samples(rng, group)


def _implant_scene(
    windows: Sequence[Recording], settings: TrainSettings, index: int
) -> Iterable[Sample]:
    if (index + 1) % SIMULATED_REPLAY_INTERVAL == 0:
        return _simulate_scene(replace(settings, geometry="ppi"), index)
    rng = np.random.default_rng([settings.seed, IMPLANT_STREAM, index])
    frames = list(windows[int(rng.integers(len(windows)))])
    return simulated_samples.generate_implanted_samples(rng, frames, f"implanted {index}")


def _read_implant_windows(sources: Sequence[Source], settings: TrainSettings) -> list[Recording]:
    windows = []
    for source in sources:
        data = read_source(source, settings)
        if isinstance(data, SarImage):
            raise InputError(
                f"{source.paths[0]}: `implant` requires marine radar, got a SAR image."
            )
        recording = data if isinstance(data, Recording) else Recording.from_frames([data])
        windows += recording.split_windows(IMPLANT_WINDOW_LENGTH)
    if not preprocess_frames(windows[0]).visible_mask.any():
        raise InputError(
            f"{sources[0].paths[0]}: no sea clutter is visible. `implant` requires marine radar "
            "scans that were recorded in wind. Check `geometry`."
        )
    return windows
