"""Train a refinement network for a number of epochs, and keep the best epoch on validation."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import batched

import numpy as np
import onnx
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from slickscope.core.execution.progress import ProgressCallback
from slickscope.core.masks import NOT_OBSERVED, OIL
from slickscope.core.metrics import compute_roc_auc, compute_score_histograms
from slickscope.segmentation.datasets.samples import Sample
from slickscope.segmentation.networks.onnx_export import export_onnx, read_graph_weights
from slickscope.segmentation.networks.refiner import INPUT_CENTER, PaperRefiner, Refiner
from slickscope.segmentation.networks.torch_adapter import (
    autocast_bfloat16,
    seed_torch,
    select_torch_device,
)
from slickscope.segmentation.training.optimization import MuonAdamW, step_optimizer
from slickscope.segmentation.training.schedule import compute_learning_rate_factor

PAPER_LEARNING_RATE = 1e-3

# Empirical hyperparameters.
BATCH_SIZE = 16
LEARNING_RATE = 4e-3
FINE_TUNING_LEARNING_RATE = 2e-3
LOG_CONTRAST_STD = 0.1

# The search grid of temperature scaling.
MAX_LOG2_LOGIT_SCALE = 0.5
LOGIT_SCALE_COUNT = 15


class _PaperMethod:
    """The paper's training: Adam at a constant rate, no augmentation, selection by ROC AUC."""

    def __init__(self, channel_count: int) -> None:
        self.network = PaperRefiner(channel_count)

    def create_optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.network.parameters(), PAPER_LEARNING_RATE)

    def compute_learning_rate(self, completed_fraction: float) -> float:
        return PAPER_LEARNING_RATE

    def prepare_batch(self, tiles: Sequence[Sample], rng: Generator) -> tuple[Tensor, Tensor]:
        return _stack_tiles(tiles)

    def compute_validation_score(self, tiles: Sequence[Sample]) -> float:
        logits, targets = _predict_labelled_pixels(self.network, tiles)
        scores = (255 * logits.sigmoid()).round().byte().numpy()
        target_mask = targets.byte().numpy() * np.uint8(OIL)
        return compute_roc_auc(compute_score_histograms(scores, target_mask)) or 0.0

    def calibrate_network(self, tiles: Sequence[Sample]) -> None:
        """Leave the network unchanged, since the paper does not calibrate it."""


class _DefaultMethod:
    """Muon on a schedule, augmentation, selection by cross-entropy, and temperature scaling."""

    def __init__(self, channel_count: int, *, is_fine_tuning: bool) -> None:
        self.network = Refiner(channel_count)
        self.peak_learning_rate = FINE_TUNING_LEARNING_RATE if is_fine_tuning else LEARNING_RATE

    def create_optimizer(self) -> torch.optim.Optimizer:
        return MuonAdamW(self.network.parameters(), self.peak_learning_rate)

    def compute_learning_rate(self, completed_fraction: float) -> float:
        return self.peak_learning_rate * compute_learning_rate_factor(completed_fraction)

    def prepare_batch(self, tiles: Sequence[Sample], rng: Generator) -> tuple[Tensor, Tensor]:
        images, masks = _stack_tiles([_rotate_and_flip(tile, rng) for tile in tiles])
        return _jitter_contrast(images), masks

    def compute_validation_score(self, tiles: Sequence[Sample]) -> float:
        logits, targets = _predict_labelled_pixels(self.network, tiles)
        return -float(functional.binary_cross_entropy_with_logits(logits, targets))

    @torch.no_grad()
    def calibrate_network(self, tiles: Sequence[Sample]) -> None:
        """Scale the output layer by the factor that minimizes the cross-entropy on `tiles`."""
        logits, targets = _predict_labelled_pixels(self.network, tiles)
        scales = torch.logspace(
            -MAX_LOG2_LOGIT_SCALE, MAX_LOG2_LOGIT_SCALE, LOGIT_SCALE_COUNT, base=2
        )
        losses = [
            functional.binary_cross_entropy_with_logits(logits * scale, targets) for scale in scales
        ]
        best_scale = float(scales[torch.stack(losses).argmin()])
        for parameter in self.network.head.parameters():
            parameter.mul_(best_scale)


type _Method = _PaperMethod | _DefaultMethod


def train_refiner(
    training_tiles: Sequence[Sample],
    validation_tiles: Sequence[Sample],
    rng: Generator,
    progress: ProgressCallback,
    *,
    epochs: int,
    paper: bool,
    initial_graph: bytes | None = None,
    device: str = "auto",
) -> bytes:
    """Train on tiles of equal size for `epochs`, and return the ONNX graph of the best epoch.

    `paper` selects the paper's network and training method. `initial_graph` is an exported network
    of the same type to fine-tune; without one, the weights are initialized randomly.
    """
    torch_device = select_torch_device(device)
    channel_count = training_tiles[0].image.shape[2]
    with seed_torch(rng, torch_device):
        method: _Method
        if paper:
            method = _PaperMethod(channel_count)
        else:
            method = _DefaultMethod(channel_count, is_fine_tuning=bool(initial_graph))
        exported_network = nn.Sequential(method.network, nn.Sigmoid())
        if initial_graph:
            weights = read_graph_weights(onnx.load_from_string(initial_graph).graph)
            exported_network.load_state_dict(weights)
        method.network.to(torch_device).to(memory_format=torch.channels_last)
        _fit_network(method, training_tiles, validation_tiles, epochs, rng, progress)
    method.calibrate_network(validation_tiles)
    return export_onnx(exported_network, channel_count, ["probability"])


def _fit_network(
    method: _Method,
    training_tiles: Sequence[Sample],
    validation_tiles: Sequence[Sample],
    epoch_count: int,
    rng: Generator,
    progress: ProgressCallback,
) -> None:
    """Train `method.network`, and restore the weights with the highest validation score."""
    network = method.network
    optimizer = method.create_optimizer()
    best_score = method.compute_validation_score(validation_tiles)
    best_weights = deepcopy(network.state_dict())
    for epoch in range(epoch_count):
        order = rng.permutation(len(training_tiles)).tolist()
        batches = list(_split_into_batches([training_tiles[index] for index in order]))
        for step, tiles in enumerate(batches):
            completed_fraction = (epoch + step / len(batches)) / epoch_count
            loss = _compute_loss(network, *method.prepare_batch(tiles, rng))
            step_optimizer(optimizer, loss, method.compute_learning_rate(completed_fraction))
            progress("Network", completed_fraction)
        score = method.compute_validation_score(validation_tiles)
        if score >= best_score:
            best_score = score
            best_weights = deepcopy(network.state_dict())
    progress("Network", 1)
    network.load_state_dict(best_weights)


def _split_into_batches(tiles: Sequence[Sample]) -> Iterator[Sequence[Sample]]:
    return batched(tiles, BATCH_SIZE, strict=False)


def _stack_tiles(tiles: Sequence[Sample]) -> tuple[Tensor, Tensor]:
    """Return the images and the masks, each with shape (batch, channels, rows, columns)."""
    images = torch.from_numpy(np.array([tile.image for tile in tiles]))
    masks = torch.from_numpy(np.array([tile.mask for tile in tiles]))
    return images.permute(0, 3, 1, 2).float(), masks[:, None]


def _rotate_and_flip(tile: Sample, rng: Generator) -> Sample:
    """Apply one of the eight symmetries of a square at random."""
    rotation_count = int(rng.integers(4))
    row_step = rng.choice((-1, 1))
    return replace(
        tile,
        image=np.rot90(tile.image, rotation_count)[::row_step],
        mask=np.rot90(tile.mask, rotation_count)[::row_step],
    )


def _jitter_contrast(images: Tensor) -> Tensor:
    """Scale each channel's contrast at random, as other oil types would.

    Zero values and the first channel, which holds the classifier's scores, are unchanged.
    """
    contrasts = (LOG_CONTRAST_STD * torch.randn(*images.shape[:2], 1, 1)).exp()
    contrasts[:, 0] = 1
    return torch.where(images > 0, (images - INPUT_CENTER) * contrasts + INPUT_CENTER, images)


def _compute_loss(network: nn.Module, images: Tensor, masks: Tensor) -> Tensor:
    targets = (masks == OIL).float()
    weights = (masks != NOT_OBSERVED).float()
    logits = _predict_logits(network, images)
    return functional.binary_cross_entropy_with_logits(logits, targets, weights)


def _predict_logits(network: nn.Module, images: Tensor) -> Tensor:
    device = next(network.parameters()).device
    with autocast_bfloat16(device):
        logits: Tensor = network(images.to(device))
    return logits.float().cpu()


@torch.no_grad()
def _predict_labelled_pixels(network: nn.Module, tiles: Sequence[Sample]) -> tuple[Tensor, Tensor]:
    """Return the logit and the target (0 or 1) of every labelled pixel in `tiles`."""
    logits = []
    targets = []
    for batch in _split_into_batches(tiles):
        images, masks = _stack_tiles(batch)
        is_labelled = masks != NOT_OBSERVED
        logits.append(_predict_logits(network, images)[is_labelled])
        targets.append((masks[is_labelled] == OIL).float())
    return torch.cat(logits), torch.cat(targets)
