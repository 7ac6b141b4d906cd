"""Train or fine-tune the U-Net on random crops."""

from collections.abc import Sequence
from itertools import islice, pairwise

import numpy as np
import onnx
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from slickscope.core.execution.progress import ProgressCallback
from slickscope.core.masks import NOT_OBSERVED, OIL
from slickscope.segmentation.datasets.crops import Crop, generate_random_crops
from slickscope.segmentation.datasets.samples import UNIT_AREA_COLUMN, Sample
from slickscope.segmentation.networks.onnx_export import export_onnx, read_graph_weights
from slickscope.segmentation.networks.torch_adapter import (
    autocast_bfloat16,
    seed_torch,
    select_torch_device,
)
from slickscope.segmentation.networks.unet import ExportWrapper, UNet, compute_column_indices
from slickscope.segmentation.training.optimization import (
    MuonAdamW,
    compute_oil_loss,
    step_optimizer,
)
from slickscope.segmentation.training.schedule import TrainingSchedule, compute_learning_rate_factor

# Empirical hyperparameters.
BATCH_SIZE = 12
CROP_PX = 192
LEARNING_RATE = 6e-3
FINE_TUNING_LEARNING_RATE = 6e-4
POLAR_WEIGHT_RANGE = (0.25, 1.5)  # limits of a polar cell's area weight in the loss


def train_unet(
    samples: Sequence[Sample],
    rng: Generator,
    deadline: float,
    progress: ProgressCallback,
    *,
    initial_graph: bytes | None = None,
    step_count: int | None = None,
    device: str = "auto",
) -> bytes:
    """Train for `step_count` steps or until `deadline`, and return the ONNX graph.

    `deadline` is a `time.monotonic()` value or `math.inf`. `initial_graph` is an exported U-Net to
    fine-tune; without one, the weights are initialized randomly.
    """
    torch_device = select_torch_device(device)
    channel_count = np.atleast_3d(samples[0].image).shape[2]
    with seed_torch(rng, torch_device):
        network = UNet(channel_count, is_polar=samples[0].is_polar)
    if initial_graph:
        _load_weights(network, initial_graph)
    network.to(torch_device).to(memory_format=torch.channels_last)
    peak_learning_rate = FINE_TUNING_LEARNING_RATE if initial_graph else LEARNING_RATE
    optimizer = MuonAdamW(network.parameters(), peak_learning_rate)
    crops = generate_random_crops(rng, samples, CROP_PX)

    schedule = TrainingSchedule(step_count, deadline)
    completed_step_count = 0
    completed_fraction = 0.0
    while completed_fraction < 1:
        loss = _compute_loss(network, list(islice(crops, BATCH_SIZE)), torch_device)
        learning_rate = peak_learning_rate * compute_learning_rate_factor(completed_fraction)
        step_optimizer(optimizer, loss, learning_rate)
        completed_step_count += 1
        completed_fraction = schedule.compute_progress(completed_step_count)
        progress("Training", completed_fraction)
    return export_onnx(ExportWrapper(network), channel_count, ["probability"])


def _compute_loss(network: UNet, crops: Sequence[Crop], device: torch.device) -> Tensor:
    images = torch.from_numpy(np.stack([np.atleast_3d(crop.image) for crop in crops])).to(device)
    masks = torch.from_numpy(np.stack([crop.mask for crop in crops]))[:, None].to(device)
    first_columns = torch.tensor([crop.first_column for crop in crops], device=device)
    with autocast_bfloat16(device):
        logits = network(images.permute(0, 3, 1, 2).float(), first_columns)

    weights = (masks != NOT_OBSERVED).float()
    if network.is_polar:
        # The area of a polar cell is proportional to its range.
        cell_areas = compute_column_indices(masks, first_columns) / UNIT_AREA_COLUMN
        weights *= cell_areas.clamp(*POLAR_WEIGHT_RANGE)
    # The logits have half the resolution of the masks.
    targets = functional.avg_pool2d((masks == OIL).float(), 2)
    return compute_oil_loss(logits.float(), targets, functional.avg_pool2d(weights, 2))


def _load_weights(network: UNet, graph: bytes) -> None:
    """Load an exported U-Net, whose batch normalization is folded into its convolutions."""
    graph_proto = onnx.load_from_string(graph).graph
    weights = read_graph_weights(graph_proto)
    for node in graph_proto.node:
        if node.op_type == "Conv":
            _, weight_name, bias_name = node.input
            convolution = network.get_submodule(_parse_module_path(node.name))
            convolution.weight = nn.Parameter(weights[weight_name])
            convolution.bias = nn.Parameter(weights[bias_name])
    for module in network.modules():
        if isinstance(module, nn.Sequential) and isinstance(module[1], nn.BatchNorm2d):
            module[1] = nn.Identity()


def _parse_module_path(node_name: str) -> str:
    """Convert `/network/down.0/down.0.1/layer/layer.0/Conv` to `down.0.1.layer.0`."""
    scopes = node_name.split("/")[2:-1]
    return ".".join(
        scope
        for scope, next_scope in pairwise([*scopes, ""])
        if not next_scope.startswith(f"{scope}.")
    )
