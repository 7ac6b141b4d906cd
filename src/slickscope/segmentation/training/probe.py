"""Train the DINOv2 probe: encode each image once, and then fit one head per held-out fold."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from slickscope.core.arrays import AnyArray, Float32Array, UInt8Array
from slickscope.core.execution.progress import ProgressCallback
from slickscope.segmentation.networks.onnx_export import export_onnx
from slickscope.segmentation.networks.probe import (
    CELLS_PER_PATCH_SIDE,
    PATCH_PX,
    VIEW_PX,
    Encoder,
    ExportWrapper,
    Head,
    compute_class_scores,
)
from slickscope.segmentation.networks.torch_adapter import (
    autocast_bfloat16,
    has_fast_bfloat16,
    seed_torch,
    select_torch_device,
)
from slickscope.segmentation.training.inputs import IGNORE_INDEX, TrainingBudget, TrainingSample
from slickscope.segmentation.training.optimization import (
    WEIGHT_DECAY,
    compute_oil_loss,
    step_optimizer,
)
from slickscope.segmentation.training.schedule import TrainingSchedule, compute_learning_rate_factor

# Empirical hyperparameters.
BATCH_SIZE = 8
LEARNING_RATE = 1e-3
ENCODING_BATCH_SIZE = 4
MIN_IMAGE_COUNT = 16  # encoded even if the deadline has passed

# The division of a limited training time.
ENCODING_TIME_FRACTION = 0.65
HEAD_TIME_FRACTION = 0.9  # of the time that remains after encoding, for all heads together
MIN_HEAD_DURATION_S = 0.05

MAX_FEATURE_BYTES = 2**31 + 2**29  # 2.5 GiB
MAX_CACHED_IMAGE_COUNT = 1000
MIN_CELL_WEIGHT = 1e-6  # avoids a division by zero in unlabelled cells


@dataclass(frozen=True, eq=False)
class FittedHeads:
    """The result of `ProbeTrainer.fit_heads`."""

    heads: list[Head]  # `heads[i]` was trained without fold `i`
    losses: list[float]  # one per step, averaged over the heads
    spent_budget: TrainingBudget


class _EncodedSamples(NamedTuple):
    features: list[Tensor]
    class_fractions: Tensor  # (samples, 1 + classes, rows, columns); water is first
    folds: AnyArray


class ProbeTrainer:
    """Fits heads on the encoder `name`, whose weights are downloaded unless `weights_path` is set.

    With `cache_features`, `predict_scores` encodes a repeated image only once.
    """

    def __init__(
        self,
        name: str,
        weights_path: str | None,
        *,
        cache_features: bool = False,
        device: str = "auto",
    ) -> None:
        self.device = select_torch_device(device)
        self.encoder = Encoder(name, weights_path)
        cache_size = MAX_CACHED_IMAGE_COUNT if cache_features else 0
        self._get_features = lru_cache(cache_size)(self._encode_image_bytes)

    def fit_heads(
        self,
        samples: Iterator[TrainingSample],
        class_count: int,
        fold_count: int,
        rng: Generator,
        budget: TrainingBudget,
        progress: ProgressCallback,
    ) -> FittedHeads:
        """Encode as many `samples` as `budget` allows, and fit one head per fold."""
        heads = []
        losses_by_head = []
        step_count = budget.step_count
        with seed_torch(rng, self.device):
            encoded = self._encode_samples(samples, class_count, budget, progress)
            # The first head measures how many steps fit in its time. The others take as many.
            remaining_s = budget.deadline - time.monotonic()
            max_duration_s = max(HEAD_TIME_FRACTION * remaining_s / fold_count, MIN_HEAD_DURATION_S)
            for fold in range(fold_count):
                head = Head(self.encoder.channel_count, class_count).to(self.device)
                losses = []
                for loss in _fit_head(head, encoded, fold, rng, step_count, max_duration_s):
                    losses.append(loss)
                    progress("Training", (fold + len(losses) / step_count) / fold_count)
                heads.append(head.cpu().eval())
                losses_by_head.append(losses)
                step_count = len(losses)
                max_duration_s = math.inf
        spent_budget = replace(budget, image_count=len(encoded.features), step_count=step_count)
        return FittedHeads(heads, np.mean(losses_by_head, axis=0).tolist(), spent_budget)

    @torch.no_grad()
    def predict_scores(self, heads: Sequence[Head], image: UInt8Array) -> Float32Array:
        """Return (classes, rows, columns) scores for an RGB `image` of size `VIEW_PX`."""
        features = self._get_features(image.tobytes()).float()
        scores: Float32Array = compute_class_scores(heads, features)[0].numpy()
        return scores

    def export_graph(self, heads: Sequence[Head]) -> bytes:
        """Return the encoder and `heads` as one ONNX model."""
        network = ExportWrapper(self.encoder, heads)
        return export_onnx(network, channel_count=3, output_names=["scores"], image_size=VIEW_PX)

    def _encode_samples(
        self,
        samples: Iterator[TrainingSample],
        class_count: int,
        budget: TrainingBudget,
        progress: ProgressCallback,
    ) -> _EncodedSamples:
        features: list[Tensor] = []
        class_fractions = []
        folds: list[int] = []
        start_time = time.monotonic()
        deadline = start_time + ENCODING_TIME_FRACTION * (budget.deadline - start_time)
        schedule = TrainingSchedule(budget.image_count, deadline)
        completed_fraction = 0.0
        while completed_fraction < 1 or len(features) < MIN_IMAGE_COUNT:
            batch = list(islice(samples, ENCODING_BATCH_SIZE))
            features += self._encode_images([sample.image for sample in batch])
            class_maps = np.stack([sample.class_map for sample in batch])
            class_fractions.append(_compute_class_fractions(class_maps, class_count))
            folds += [sample.fold for sample in batch]
            memory_fraction = len(features) / (MAX_FEATURE_BYTES // features[0].nbytes)
            completed_fraction = max(schedule.compute_progress(len(features)), memory_fraction)
            progress("Encoding images", min(completed_fraction, 1))
        return _EncodedSamples(features, torch.cat(class_fractions), np.array(folds))

    def _encode_images(self, images: Sequence[UInt8Array]) -> Tensor:
        batch = torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2).float()
        encoder = self.encoder.to(self.device)  # `export_graph` moves it to the CPU
        with torch.no_grad(), autocast_bfloat16(self.device):
            features: Tensor = encoder(batch.to(self.device))
        return features.bfloat16().cpu()

    def _encode_image_bytes(self, image_bytes: bytes) -> Tensor:
        width, height = VIEW_PX
        return self._encode_images([np.frombuffer(image_bytes, np.uint8).reshape(height, width, 3)])


def _compute_class_fractions(class_maps: UInt8Array, class_count: int) -> Tensor:
    """Return the fraction of each cell that is water and each class. The rest is unlabelled."""
    class_numbers = torch.arange(min(class_count + 1, IGNORE_INDEX)).view(-1, 1, 1)
    one_hot = (torch.from_numpy(class_maps)[:, None] == class_numbers).float()
    return functional.avg_pool2d(one_hot, PATCH_PX // CELLS_PER_PATCH_SIDE)


def _fit_head(
    head: Head,
    encoded: _EncodedSamples,
    held_out_fold: int,
    rng: Generator,
    step_count: int,
    max_duration_s: float,
) -> Iterator[float]:
    """Train `head` on the samples outside `held_out_fold`, and yield the loss of each step."""
    training_indices = np.flatnonzero(encoded.folds != held_out_fold)
    if not len(training_indices):  # a single photo produces a single fold
        training_indices = np.arange(len(encoded.folds))
    device = next(head.parameters()).device
    optimizer = torch.optim.AdamW(head.parameters(), weight_decay=WEIGHT_DECAY, fused=True)

    schedule = TrainingSchedule(step_count, time.monotonic() + max_duration_s)
    completed_step_count = 0
    completed_fraction = 0.0
    while completed_fraction < 1:
        batch_indices = rng.choice(training_indices, BATCH_SIZE).tolist()
        features = torch.stack([encoded.features[index] for index in batch_indices]).to(device)
        with autocast_bfloat16(device):
            logits = head(features if has_fast_bfloat16(device) else features.float())
        loss = _compute_loss(logits.float(), encoded.class_fractions[batch_indices].to(device))
        learning_rate = LEARNING_RATE * compute_learning_rate_factor(completed_fraction)
        step_optimizer(optimizer, loss, learning_rate)
        yield loss.item()
        completed_step_count += 1
        completed_fraction = schedule.compute_progress(completed_step_count)


def _compute_loss(logits: Tensor, class_fractions: Tensor) -> Tensor:
    """Return the oil loss, plus the cross-entropy between the oil classes if there are several."""
    oil_class_fractions = class_fractions[:, 1:]
    weights = class_fractions.sum(dim=1, keepdim=True)
    targets = oil_class_fractions.sum(dim=1, keepdim=True) / weights.clamp(MIN_CELL_WEIGHT)
    loss = compute_oil_loss(logits[:, :1], targets, weights)
    if logits.shape[1] > 1:
        log_probabilities = logits[:, 1:].log_softmax(dim=1)
        loss = loss - (log_probabilities * oil_class_fractions).sum(dim=1).mean()
    return loss
