"""Training of complete models: supervised from labelled scenes, or unsupervised from simulation."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from slickscope.core.errors import InputError, UsageError
from slickscope.core.execution.progress import ProgressCallback
from slickscope.core.masks import OIL, WATER
from slickscope.core.model_files import Model
from slickscope.hyperspectral.io.datasets import LabelledCube
from slickscope.hyperspectral.models.detector import HyperspectralDetector, load_detector
from slickscope.hyperspectral.preprocessing.features import FeatureExtractor
from slickscope.hyperspectral.presets import DEFAULT_METHOD, get_preset
from slickscope.hyperspectral.settings import FitSettings, TrainSettings
from slickscope.hyperspectral.training.holdout import fit_forest_with_holdout
from slickscope.hyperspectral.training.network import require_training_dependencies, train_network
from slickscope.hyperspectral.training.out_of_fold import fit_forest_out_of_fold
from slickscope.hyperspectral.training.pretraining import simulate_training_tiles
from slickscope.hyperspectral.training.scenes import TrainingScene, prepare_scenes
from slickscope.hyperspectral.training.splits import DatasetSplit

PRETRAINING_EPOCH_COUNT = 22
# Fine-tuning processes about this many tiles over all epochs, within these bounds on the epochs.
FINE_TUNING_TILE_BUDGET = 10_000
MIN_FINE_TUNING_EPOCHS = 4
MAX_FINE_TUNING_EPOCHS = 60
MAX_LISTED_SCENES = 3  # in an error message


def train_supervised_model(
    sources: Sequence[LabelledCube],
    split: DatasetSplit,
    settings: FitSettings,
    progress: ProgressCallback,
    device: str,
) -> Model:
    """Train a forest and a network on everything outside the test split."""
    require_training_dependencies()
    preset = get_preset(settings.method)
    rng = np.random.default_rng(settings.seed)
    initial_graph = None
    if preset.has_bundled_model:
        initial_graph = load_detector(None, device=device).network.graph

    extractor, scenes = prepare_scenes(sources, split, preset, progress)
    _require_both_classes(scenes)

    progress("Forest", 0)
    if preset.uses_out_of_fold_scores:
        forest, tiles = fit_forest_out_of_fold(
            scenes, preset.forest_config, settings.forest_pixels, rng, device
        )
    else:
        forest, tiles = fit_forest_with_holdout(
            scenes, preset.forest_config, settings.forest_pixels, rng
        )
    progress("Forest", 1)

    network, validation_scores = train_network(
        [[tile] for tile in tiles],
        preset,
        rng,
        progress,
        epoch_count=settings.epochs or preset.epoch_count or _compute_epoch_count(len(tiles)),
        device=device,
        initial_graph=initial_graph,
    )
    detector = HyperspectralDetector(
        method=settings.method or DEFAULT_METHOD,
        extractor=extractor,
        forest=forest,
        network=network,
        training_fingerprints=[scene.fingerprint for scene in scenes],
    )
    return detector.to_model(
        training_data=[_describe_scene(scene) for scene in scenes],
        scores={"data": "given", "validation": validation_scores},
    )


def train_unsupervised_model(
    settings: TrainSettings, progress: ProgressCallback, device: str
) -> Model:
    """Train only a network, on simulated scenes. Detection fits a forest to each scene."""
    preset = get_preset(settings.method)
    if not preset.has_bundled_model:
        raise UsageError(f"`simulated` is not supported with `method={settings.method!r}`.")
    require_training_dependencies()
    scene_tiles = []
    for scene_index in range(settings.simulated):
        scene_tiles.append(simulate_training_tiles(settings.seed, scene_index))
        progress("Simulating", (scene_index + 1) / settings.simulated)

    network, validation_scores = train_network(
        scene_tiles,
        preset,
        np.random.default_rng(settings.seed),
        progress,
        epoch_count=settings.epochs or PRETRAINING_EPOCH_COUNT,
        device=device,
    )
    detector = HyperspectralDetector(
        method=settings.method or DEFAULT_METHOD,
        extractor=FeatureExtractor(),
        forest=None,
        network=network,
        training_fingerprints=[],
    )
    return detector.to_model(
        training_data=[{"name": "simulated", "scenes": settings.simulated, "seed": settings.seed}],
        scores={"data": "simulated", "validation": validation_scores},
    )


def _compute_epoch_count(tile_count: int) -> int:
    epoch_count = FINE_TUNING_TILE_BUDGET // tile_count
    return min(max(epoch_count, MIN_FINE_TUNING_EPOCHS), MAX_FINE_TUNING_EPOCHS)


def _describe_scene(scene: TrainingScene) -> Mapping[str, Any]:
    return {
        "name": scene.name,
        "oil_px": scene.count_pixels(OIL),
        "water_px": scene.count_pixels(WATER),
        "inputs": [input_file.serialize() for input_file in scene.input_files],
    }


def _require_both_classes(scenes: Sequence[TrainingScene]) -> None:
    has_oil = any(OIL in scene.target_mask for scene in scenes)
    has_water = any(WATER in scene.target_mask for scene in scenes)
    if has_oil and has_water:
        return
    names = ", ".join(scene.name for scene in scenes[:MAX_LISTED_SCENES])
    if len(scenes) > MAX_LISTED_SCENES:
        names += f" and {len(scenes) - MAX_LISTED_SCENES} more"
    if not has_oil and not has_water:
        raise InputError(f"{names}: no label overlaps the sea. Check the labels' coordinates.")
    missing_class = "water" if has_oil else "oil"
    raise InputError(
        f"{names}: the labels contain no {missing_class}, expected both oil and water."
    )
