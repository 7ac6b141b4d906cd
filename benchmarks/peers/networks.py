"""The hyperspectral paper's two deep baselines. It gives no layer sizes, so these are small."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

MAX_LEARNING_RATE = 2e-3
DROPOUT_PROBABILITY = 0.4
# How much HybridSN's unpadded convolutions shorten the spectral axis and each spatial axis.
HYBRID_SN_SPECTRAL_REDUCTION = 12
HYBRID_SN_SPATIAL_REDUCTION = 8


def _build_double_convolution(input_channels: int, output_channels: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(input_channels, output_channels, 3, padding=1, bias=False),
        nn.BatchNorm2d(output_channels),
        nn.ReLU(),
        nn.Conv2d(output_channels, output_channels, 3, padding=1, bias=False),
        nn.BatchNorm2d(output_channels),
        nn.ReLU(),
    )


class _AttentionGate(nn.Module):
    def __init__(self, channel_count: int) -> None:
        super().__init__()
        self.skip_projection = nn.Conv2d(channel_count, channel_count // 2, 1)
        self.gating_projection = nn.Conv2d(channel_count, channel_count // 2, 1)
        self.attention = nn.Conv2d(channel_count // 2, 1, 1)

    def forward(self, skip: Tensor, gating_signal: Tensor) -> Tensor:
        hidden = (self.skip_projection(skip) + self.gating_projection(gating_signal)).relu()
        return skip * self.attention(hidden).sigmoid()


class AttentionUNet(nn.Module):
    """The U-Net of Oktay et al., in which coarser features gate each skip connection."""

    def __init__(self, channel_count: int) -> None:
        super().__init__()
        decoder_widths = (32, 16)
        self.encoders = nn.ModuleList(
            [
                _build_double_convolution(channel_count, 16),
                _build_double_convolution(16, 32),
                _build_double_convolution(32, 64),
            ]
        )
        self.upsamplers = nn.ModuleList(
            nn.ConvTranspose2d(2 * width, width, 2, stride=2) for width in decoder_widths
        )
        self.gates = nn.ModuleList(_AttentionGate(width) for width in decoder_widths)
        self.decoders = nn.ModuleList(
            _build_double_convolution(2 * width, width) for width in decoder_widths
        )
        self.head = nn.Conv2d(decoder_widths[-1], 1, 1)

    def forward(self, tiles: Tensor) -> Tensor:
        skips = [self.encoders[0](tiles)]
        for encoder in self.encoders[1:]:
            skips.append(encoder(functional.max_pool2d(skips[-1], 2)))
        features = skips.pop()
        for upsampler, gate, decoder in zip(
            self.upsamplers, self.gates, self.decoders, strict=True
        ):
            upsampled = upsampler(features)
            features = decoder(torch.cat([gate(skips.pop(), upsampled), upsampled], dim=1))
        return self.head(features)[:, 0]


def build_hybrid_sn(channel_count: int, patch_px: int) -> nn.Module:
    """Build the patch classifier of Roy et al.: 3-D convolutions, a 2-D one and dense layers."""
    spectral_length = channel_count - HYBRID_SN_SPECTRAL_REDUCTION
    spatial_length = patch_px - HYBRID_SN_SPATIAL_REDUCTION
    return nn.Sequential(
        nn.Unflatten(1, (1, channel_count)),
        nn.Conv3d(1, 8, (7, 3, 3)),
        nn.ReLU(),
        nn.Conv3d(8, 16, (5, 3, 3)),
        nn.ReLU(),
        nn.Conv3d(16, 32, 3),
        nn.ReLU(),
        nn.Flatten(1, 2),
        nn.Conv2d(32 * spectral_length, 64, 3),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(64 * spatial_length**2, 256),
        nn.ReLU(),
        nn.Dropout(DROPOUT_PROBABILITY),
        nn.Linear(256, 128),
        nn.ReLU(),
        nn.Dropout(DROPOUT_PROBABILITY),
        nn.Linear(128, 1),
        nn.Flatten(0),
    )


def train_network(
    network: nn.Module, inputs: np.ndarray, is_oil: np.ndarray, *, epoch_count: int, batch_size: int
) -> Callable[[np.ndarray], np.ndarray]:
    """Train on channels-last `inputs`, and return a function that predicts oil probabilities."""

    def compute_logits(batch: np.ndarray) -> Tensor:
        return network(torch.from_numpy(batch).float().permute(0, 3, 1, 2))

    optimizer = torch.optim.Adam(network.parameters())
    step_count = epoch_count * math.ceil(len(inputs) / batch_size)
    scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, MAX_LEARNING_RATE, step_count)
    for _ in range(epoch_count):
        for batch_indices in torch.randperm(len(inputs)).split(batch_size):
            rows = batch_indices.numpy()
            targets = torch.from_numpy(is_oil[rows]).float()
            loss = functional.binary_cross_entropy_with_logits(
                compute_logits(inputs[rows]), targets
            )
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            scheduler.step()
    network.eval()

    @torch.no_grad()
    def predict_probabilities(values: np.ndarray) -> np.ndarray:
        batches = np.array_split(values, math.ceil(len(values) / batch_size))
        return torch.cat([compute_logits(batch).sigmoid() for batch in batches]).numpy()

    return predict_probabilities
