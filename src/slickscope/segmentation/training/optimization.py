"""The optimizer and the loss function that the trainers share."""

from collections.abc import Iterable
from typing import override

import torch
from torch import Tensor, nn
from torch.nn import functional

# Empirical hyperparameters.
WEIGHT_DECAY = 0.05
DICE_LOSS_WEIGHT = 0.5
MIN_MUON_CHANNEL_COUNT = 16  # excludes the narrow input and output layers


class MuonAdamW(torch.optim.AdamW):
    """Muon for the hidden convolution kernels, and AdamW for all other parameters.

    The kernels must be in channels-last memory format.
    """

    def __init__(self, parameters: Iterable[nn.Parameter], learning_rate: float) -> None:
        trainable = [parameter for parameter in parameters if parameter.requires_grad]
        adamw_parameters = [
            parameter for parameter in trainable if not _is_hidden_kernel(parameter)
        ]
        self._kernels = [parameter for parameter in trainable if _is_hidden_kernel(parameter)]
        super().__init__(adamw_parameters, learning_rate, weight_decay=0)
        # Muon optimizes matrices, so it receives two-dimensional views of the kernels.
        self._matrices = [
            kernel.detach().permute(0, 2, 3, 1).view(len(kernel), -1) for kernel in self._kernels
        ]
        self._muon = torch.optim.Muon(
            self._matrices, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"
        )

    @override
    def step(self) -> None:  # type: ignore[override]
        for kernel, matrix in zip(self._kernels, self._matrices, strict=True):
            if kernel.grad is not None:
                matrix.grad = kernel.grad.permute(0, 2, 3, 1).reshape(matrix.shape)
                kernel.grad = None
        self._muon.param_groups[0]["lr"] = self.param_groups[0]["lr"]
        self._muon.step()  # type: ignore[no-untyped-call]
        self._muon.zero_grad()
        super().step()


def step_optimizer(optimizer: torch.optim.Optimizer, loss: Tensor, learning_rate: float) -> None:
    """Backpropagate `loss`, update the parameters at `learning_rate` and clear the gradients."""
    torch.autograd.backward(loss)
    optimizer.param_groups[0]["lr"] = learning_rate
    optimizer.step()
    optimizer.zero_grad()


def compute_oil_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Return weighted binary cross-entropy plus the soft Dice loss, pooled over the batch."""
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, targets, weights)
    probabilities = logits.sigmoid() * weights
    intersection = (probabilities * targets).sum()
    # Additive smoothing defines the Dice coefficient for a batch without oil.
    dice = (2 * intersection + 1) / (probabilities.sum() + (targets * weights).sum() + 1)
    return cross_entropy + DICE_LOSS_WEIGHT * (1 - dice)


def _is_hidden_kernel(parameter: nn.Parameter) -> bool:
    return parameter.ndim == 4 and min(parameter.shape[:2]) >= MIN_MUON_CHANNEL_COUNT
