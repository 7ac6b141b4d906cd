"""The adapter for PyTorch: device selection, seeding and mixed precision."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from numpy.random import Generator

from slickscope.core.errors import UsageError
from slickscope.core.execution.devices import select_gpu_index

NO_GPU_REMEDY = "PyTorch finds no CUDA GPU."
MIN_BFLOAT16_CUDA_CAPABILITY = (8, 0)  # NVIDIA Ampere


def select_torch_device(device: str) -> torch.device:
    """Convert `auto`, `cpu`, `cuda` or `cuda:N` to an available PyTorch device."""
    gpu_index = select_gpu_index(
        device, is_available=torch.cuda.is_available(), remedy=NO_GPU_REMEDY
    )
    if gpu_index is None:
        return torch.device("cpu")
    gpu_count = torch.cuda.device_count()
    if gpu_index >= gpu_count:
        raise UsageError(f"`device={device!r}`: expected a GPU index from 0 to {gpu_count - 1}.")
    return torch.device(f"cuda:{gpu_index}")


@contextmanager
def seed_torch(rng: Generator, device: torch.device) -> Iterator[None]:
    """Seed PyTorch's generators for the CPU and `device` from `rng`, and restore them on exit."""
    seed = int(rng.integers(2**31))
    gpu_indices = [device.index] if device.type == "cuda" else []
    with torch.random.fork_rng(gpu_indices, device_type="cuda"):
        torch.default_generator.manual_seed(seed)
        for gpu_index in gpu_indices:
            torch.cuda.default_generators[gpu_index].manual_seed(seed)
        yield


def has_fast_bfloat16(device: torch.device) -> bool:
    """Return whether `device` has native bfloat16, which doubles its speed. Emulation is slow."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= MIN_BFLOAT16_CUDA_CAPABILITY
    return bool(torch.cpu._is_avx512_bf16_supported())


def autocast_bfloat16(device: torch.device) -> torch.autocast:
    """Return a mixed-precision context, which is disabled unless `device` has native bfloat16."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bfloat16(device))
