"""Training and validation of the network that refines the forest's scores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from slickscope.core.errors import InputError, require_extra
from slickscope.core.execution.progress import ProgressCallback
from slickscope.core.masks import OIL, compose_mask
from slickscope.core.metrics import compute_confusion_counts, serialize_metrics
from slickscope.core.splitting import assign_folds
from slickscope.hyperspectral.preprocessing.tiles import TILE_PX
from slickscope.hyperspectral.presets import Preset
from slickscope.segmentation.datasets.samples import Sample
from slickscope.segmentation.inference.segmenter import Segmenter

VALIDATION_FOLD = 1  # fold 0 is for training, so that a single group is not held out

type TileGroup = Sequence[Sample]  # tiles that stay in one split


class TrainedNetwork(NamedTuple):
    network: Segmenter
    validation_scores: dict[str, float | None]


def require_training_dependencies() -> None:
    """Raise if PyTorch is missing, before any expensive preprocessing."""
    with require_extra("train"):
        import slickscope.segmentation.training.refiner  # noqa: F401 (imported as a check)


def train_network(
    groups: Sequence[TileGroup],
    preset: Preset,
    rng: Generator,
    progress: ProgressCallback,
    *,
    epoch_count: int,
    device: str,
    initial_graph: bytes | None = None,
) -> TrainedNetwork:
    """Train on most of `groups`, and select the best epoch on the remainder."""
    with require_extra("train"):
        from slickscope.segmentation.training.refiner import train_refiner
    if not any(groups):
        raise InputError(
            f"the scenes are too small to yield a tile of {TILE_PX} px for the network. "
            "Add more scenes."
        )
    training_tiles, validation_tiles = _split_groups(groups, preset.validation_fraction, rng)
    graph = train_refiner(
        training_tiles,
        validation_tiles or training_tiles,  # a scene may be a single tile
        rng,
        progress,
        epochs=epoch_count,
        paper=preset.uses_paper_training,
        initial_graph=initial_graph,
        device=device,
    )
    network = Segmenter("refiner", graph, preset.threshold, device=device)
    return TrainedNetwork(network, _score_tiles(network, validation_tiles))


def _split_groups(
    groups: Sequence[TileGroup], validation_fraction: float, rng: Generator
) -> tuple[list[Sample], list[Sample]]:
    """Return the training and validation tiles, stratified by the presence of oil."""
    ranked_groups = [groups[index] for index in rng.permutation(len(groups)).tolist()]
    ranked_groups.sort(key=lambda group: not any(OIL in tile.mask for tile in group))
    folds = assign_folds(np.arange(len(groups)), round(1 / validation_fraction))
    training_tiles: list[Sample] = []
    validation_tiles: list[Sample] = []
    for group, fold in zip(ranked_groups, folds, strict=True):
        if fold == VALIDATION_FOLD:
            validation_tiles += group
        else:
            training_tiles += group
    return training_tiles, validation_tiles


def _score_tiles(network: Segmenter, tiles: Sequence[Sample]) -> dict[str, float | None]:
    confusion_counts = np.zeros(4)
    for tile in tiles:
        mask = compose_mask(network.predict_scores(tile.image) >= network.threshold_uint8)
        confusion_counts += compute_confusion_counts(mask, tile.mask)
    return {**serialize_metrics(confusion_counts), "tiles": len(tiles)}
