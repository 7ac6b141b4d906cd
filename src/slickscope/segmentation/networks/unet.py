"""A small U-Net that runs in milliseconds and trains in minutes on a CPU.

Fine-tuning finds each layer by its attribute name in the ONNX graph, so the names of the attributes
that hold modules are part of the model format.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

CHANNEL_COUNTS = (32, 48, 64, 96, 128)  # at 1/2, 1/4, 1/8, 1/16 and 1/32 of the input resolution

# The range feature is sqrt(column / scale) - offset, which is empirically centered near 0.
RANGE_FEATURE_SCALE = 64
RANGE_FEATURE_OFFSET = 1.5


class UNet(nn.Module):
    """Maps images in [0, 255] to oil logits at half resolution. Sides must be multiples of 32."""

    def __init__(self, channel_count: int, *, is_polar: bool) -> None:
        super().__init__()
        self.is_polar = is_polar
        feature_count = 2 * channel_count + (1 if is_polar else 0)
        self.stem = _build_convolution(feature_count, CHANNEL_COUNTS[0], kernel_size=4, stride=2)
        self.down = nn.ModuleList(
            nn.Sequential(
                _build_convolution(in_channels, out_channels, stride=2),
                _ResidualBlock(out_channels),
                _ResidualBlock(out_channels),
            )
            for in_channels, out_channels in pairwise(CHANNEL_COUNTS)
        )
        decoder_channels = list(pairwise(reversed(CHANNEL_COUNTS[1:])))
        self.narrow = nn.ModuleList(
            _build_convolution(in_channels, out_channels, kernel_size=1)
            for in_channels, out_channels in decoder_channels
        )
        self.up = nn.ModuleList(
            _ResidualBlock(out_channels) for _, out_channels in decoder_channels
        )
        # Each cell predicts a 2 x 2 block, which is much cheaper than another decoder stage.
        self.head = nn.Sequential(nn.Conv2d(CHANNEL_COUNTS[1], 4, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, images: Tensor, first_columns: Tensor) -> Tensor:
        """`first_columns` holds the column offset of each crop within its source image."""
        features = self.stem(self._compute_input_features(images, first_columns))
        encoder_outputs = []
        for encoder_stage in self.down:
            features = encoder_stage(features)
            encoder_outputs.append(features)
        skips = reversed(encoder_outputs[:-1])
        for projection, decoder_stage, skip in zip(self.narrow, self.up, skips, strict=True):
            upsampled = functional.interpolate(projection(features), scale_factor=2.0)
            features = decoder_stage(skip + upsampled)
        logits: Tensor = self.head(features)
        return logits

    def _compute_input_features(self, images: Tensor, first_columns: Tensor) -> Tensor:
        intensity = images / 255
        # The fourth power emphasizes bright peaks, which oil suppresses first. The factors and
        # offsets are an empirical normalization.
        features = [4 * intensity - 2, 4 * intensity.square().square() - 0.5]
        if self.is_polar:
            # A spoke widens with range, so the shape of a slick depends on its column.
            scaled_columns = compute_column_indices(images, first_columns) / RANGE_FEATURE_SCALE
            range_feature = scaled_columns.sqrt().expand_as(intensity[:, :1])
            features.append(range_feature - RANGE_FEATURE_OFFSET)
        return torch.cat(features, dim=1).contiguous(memory_format=torch.channels_last)


class ExportWrapper(nn.Module):
    """The exported network, which returns probabilities at the input resolution."""

    def __init__(self, network: UNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> Tensor:
        probabilities = self.network(images, torch.zeros(1)).sigmoid()
        return functional.interpolate(probabilities, scale_factor=2.0, mode="bilinear")


class _ResidualBlock(nn.Module):
    def __init__(self, channel_count: int) -> None:
        super().__init__()
        self.layer = _build_convolution(channel_count, channel_count)

    def forward(self, features: Tensor) -> Tensor:
        residual: Tensor = self.layer(features)
        return features + residual


def compute_column_indices(images: Tensor, first_columns: Tensor) -> Tensor:
    """Return each pixel's column in its source image, with shape (batch, 1, 1, columns)."""
    return first_columns.reshape(-1, 1, 1, 1) + torch.arange(images.shape[3], device=images.device)


def _build_convolution(
    in_channels: int, out_channels: int, kernel_size: int = 3, stride: int = 1
) -> nn.Sequential:
    """Return a convolution followed by batch normalization and ReLU."""
    padding = (kernel_size - 1) // 2
    return nn.Sequential(
        nn.Conv2d(in_channels, out_channels, kernel_size, stride, padding, bias=False),
        nn.BatchNorm2d(out_channels),
        nn.ReLU(inplace=True),
    )
