"""Networks that refine a pixel classifier's score map. They map values in [0, 255] to oil logits.

Fine-tuning loads each weight by its attribute name in the ONNX graph, so the names of the
attributes that hold modules are part of the model format.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

PAPER_CHANNEL_COUNTS = (16, 32, 64)

# Empirical sizes and normalization of the default network.
FINE_CHANNEL_COUNT = 32  # at 1/2 and 1/4 of the input resolution
COARSE_CHANNEL_COUNT = 48  # at 1/8
COARSE_LAYER_COUNT = 2
INPUT_CENTER = 128
INPUT_SCALE = 24


class PaperRefiner(nn.Module):
    """The encoder-decoder with skip connections of the hyperspectral paper's section 4.3.1."""

    def __init__(self, channel_count: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(
                _build_convolution(in_channels, out_channels),
                _build_convolution(out_channels, out_channels),
            )
            for in_channels, out_channels in pairwise((channel_count, *PAPER_CHANNEL_COUNTS))
        )
        decoder_channels = list(pairwise(reversed(PAPER_CHANNEL_COUNTS)))
        self.widen = nn.ModuleList(
            nn.ConvTranspose2d(in_channels, out_channels, kernel_size=2, stride=2)
            for in_channels, out_channels in decoder_channels
        )
        self.up = nn.ModuleList(
            _build_convolution(2 * out_channels, out_channels)
            for _, out_channels in decoder_channels
        )
        self.head = nn.Conv2d(PAPER_CHANNEL_COUNTS[0], 1, kernel_size=1)

    def forward(self, images: Tensor) -> Tensor:
        skips = [self.down[0](images / 255)]
        for encoder_stage in self.down[1:]:
            skips.append(encoder_stage(functional.max_pool2d(skips[-1], 2)))
        features = skips.pop()
        for upsample, decoder_stage in zip(self.widen, self.up, strict=True):
            features = decoder_stage(torch.cat([skips.pop(), upsample(features)], dim=1))
        logits: Tensor = self.head(features)
        return logits


class Refiner(nn.Module):
    """A residual network with per-pixel output whose layers run at half resolution or less.

    Attributes and variables are named after their resolution relative to the input.
    """

    def __init__(self, channel_count: int) -> None:
        super().__init__()
        self.stem = nn.Conv2d(channel_count, FINE_CHANNEL_COUNT, kernel_size=4, stride=2, padding=1)
        self.to_quarter = _build_convolution(FINE_CHANNEL_COUNT, FINE_CHANNEL_COUNT, stride=2)
        self.at_quarter = _build_convolution(FINE_CHANNEL_COUNT, FINE_CHANNEL_COUNT)
        self.to_eighth = _build_convolution(FINE_CHANNEL_COUNT, COARSE_CHANNEL_COUNT, stride=2)
        self.at_eighth = nn.ModuleList(
            _build_convolution(COARSE_CHANNEL_COUNT, COARSE_CHANNEL_COUNT)
            for _ in range(COARSE_LAYER_COUNT)
        )
        self.from_eighth = nn.Conv2d(COARSE_CHANNEL_COUNT, FINE_CHANNEL_COUNT, kernel_size=1)
        self.from_quarter = _build_convolution(FINE_CHANNEL_COUNT, FINE_CHANNEL_COUNT)
        self.from_half = _build_convolution(FINE_CHANNEL_COUNT, FINE_CHANNEL_COUNT)
        self.at_half = _build_convolution(FINE_CHANNEL_COUNT, FINE_CHANNEL_COUNT)
        # Each cell predicts a 2 x 2 block of pixels.
        self.head = nn.Conv2d(FINE_CHANNEL_COUNT, 4, kernel_size=1)

    def forward(self, images: Tensor) -> Tensor:
        half = (self.stem(images - INPUT_CENTER) / INPUT_SCALE).relu()
        quarter = self.to_quarter(half)
        quarter = quarter + self.at_quarter(quarter)
        eighth = self.to_eighth(quarter)
        for layer in self.at_eighth:
            eighth = eighth + layer(eighth)
        quarter = self.from_quarter(quarter + _upsample_features(self.from_eighth(eighth)))
        half = self.from_half(half + _upsample_features(quarter))
        half = half + self.at_half(half)
        return functional.pixel_shuffle(self.head(half), 2)


def _build_convolution(in_channels: int, out_channels: int, stride: int = 1) -> nn.Sequential:
    """Return a 3 x 3 convolution followed by ReLU."""
    return nn.Sequential(nn.Conv2d(in_channels, out_channels, 3, stride, padding=1), nn.ReLU())


def _upsample_features(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)
