"""A frozen DINOv2 encoder with small trainable heads, for datasets of a few dozen color photos."""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from slickscope.segmentation.networks.pretrained import load_pretrained_model

VIEW_PX = (280, 210)  # (width, height) of the encoder's input
PATCH_PX = 14  # DINOv2's patch size
CELLS_PER_PATCH_SIDE = 2  # a head predicts a square of this many cells for each patch

# Empirical hyperparameters.
FEATURE_BLOCK_INDICES = (5, 8, 11)  # the transformer blocks whose outputs the heads receive
HIDDEN_CHANNEL_COUNT = 96
DROPOUT_PROBABILITY = 0.2

# The timm models of each encoder, in order of preference.
TIMM_MODEL_NAMES = {
    "dinov2-small": ("vit_small_patch14_reg4_dinov2.lvd142m", "vit_small_patch14_dinov2.lvd142m"),
    "dinov2-base": ("vit_base_patch14_dinov2.lvd142m", "vit_base_patch14_reg4_dinov2.lvd142m"),
}


class Encoder(nn.Module):
    """Maps RGB images in [0, 255] to features of shape (batch, 1 + patches, blocks, channels).

    The first token is the class token, which describes the entire image.
    """

    def __init__(self, name: str, weights_path: str | None = None) -> None:
        super().__init__()
        width, height = VIEW_PX
        self.model_name, self.vit = load_pretrained_model(
            TIMM_MODEL_NAMES[name], weights_path, (height, width)
        )
        self.channel_count: int = self.vit.embed_dim
        pretrained_config = cast("dict[str, tuple[float, ...]]", self.vit.pretrained_cfg)
        for key in ("mean", "std"):
            self.register_buffer(key, 255 * torch.tensor(pretrained_config[key]).view(3, 1, 1))
        self.requires_grad_(requires_grad=False).eval()

    def forward(self, images: Tensor) -> Tensor:
        normalized_images = (images - self.get_buffer("mean")) / self.get_buffer("std")
        tokens = self.vit._pos_embed(self.vit.patch_embed(normalized_images))
        block_outputs = []
        for index, block in enumerate(self.vit.blocks):
            tokens = block(tokens)
            if index in FEATURE_BLOCK_INDICES:
                # Drop the register tokens, which are between the class token and the patches.
                class_token = tokens[:, :1]
                patch_tokens = tokens[:, self.vit.num_prefix_tokens :]
                block_outputs.append(torch.cat([class_token, patch_tokens], dim=1))
        return functional.layer_norm(torch.stack(block_outputs, dim=2), (self.channel_count,))


class Head(nn.Module):
    """Maps encoder features to an oil logit and, if `class_count` > 1, one logit per class."""

    def __init__(self, channel_count: int, class_count: int) -> None:
        super().__init__()
        logit_count = 1 + class_count if class_count > 1 else 1
        feature_count = channel_count * len(FEATURE_BLOCK_INDICES)
        self.patch_projection = nn.Linear(feature_count, HIDDEN_CHANNEL_COUNT)
        self.class_token_projection = nn.Linear(channel_count, HIDDEN_CHANNEL_COUNT)
        self.context = nn.Conv2d(HIDDEN_CHANNEL_COUNT, HIDDEN_CHANNEL_COUNT, 3, padding=1)
        self.classifier = nn.Conv2d(HIDDEN_CHANNEL_COUNT, CELLS_PER_PATCH_SIDE**2 * logit_count, 1)

    def forward(self, features: Tensor) -> Tensor:
        if self.training:
            # Drop a channel in all patches at once, since neighboring patches are redundant.
            channel_mask = functional.dropout(torch.ones_like(features[:, :1]), DROPOUT_PROBABILITY)
            features = features * channel_mask
        patch_features = self.patch_projection(features[:, 1:].flatten(2))
        image_features = self.class_token_projection(features[:, :1, -1])
        hidden = functional.gelu(patch_features + image_features)

        column_count, row_count = (length // PATCH_PX for length in VIEW_PX)
        hidden = hidden.reshape(-1, row_count, column_count, HIDDEN_CHANNEL_COUNT)
        hidden = hidden.permute(0, 3, 1, 2)
        hidden = hidden + functional.gelu(self.context(hidden))
        return functional.pixel_shuffle(self.classifier(hidden), CELLS_PER_PATCH_SIDE)


class ExportWrapper(nn.Module):
    """The exported network: the encoder followed by the ensemble of heads."""

    def __init__(self, encoder: Encoder, heads: Sequence[Head]) -> None:
        super().__init__()
        self.encoder = encoder
        self.heads = nn.ModuleList(heads)

    def forward(self, images: Tensor) -> Tensor:
        return compute_class_scores(list(self.heads), self.encoder(images))


def compute_class_scores(heads: Sequence[nn.Module], features: Tensor) -> Tensor:
    """Return the mean prediction of `heads`, with shape (batch, classes, rows, columns).

    The most probable class scores the oil probability, and the others proportionally less.
    """
    logits = torch.stack([head(features).float() for head in heads])
    oil_probabilities = logits[:, :, :1].sigmoid().mean(dim=0)
    if logits.shape[2] == 1:
        return oil_probabilities
    class_probabilities = logits[:, :, 1:].softmax(dim=2).mean(dim=0)
    return oil_probabilities * class_probabilities / class_probabilities.amax(dim=1, keepdim=True)
