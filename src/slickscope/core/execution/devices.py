"""The device on which networks are trained and run."""

import re

from slickscope.core.errors import UsageError

DEVICE_PATTERN = re.compile(r"auto|cpu|cuda(:\d+)?", re.IGNORECASE)

_default_device = "auto"


def use_device(name: str) -> str:
    """Set the device for calls that do not specify `device`.

    Parameters
    ----------
    name
        "auto" (a CUDA GPU if one is usable), "cpu", "cuda" or "cuda:N".

    Returns
    -------
    str
        The name in lower case.
    """
    global _default_device
    _default_device = resolve_device(name)
    return _default_device


def resolve_device(device: str | None) -> str:
    """Validate a device name, or return the default for None."""
    if device is None:
        return _default_device
    if not isinstance(device, str) or not DEVICE_PATTERN.fullmatch(device):
        raise UsageError(f"`device`: expected auto, cpu, cuda or cuda:N, got {device!r}.")
    return device.lower()


def select_gpu_index(device: str, *, is_available: bool, remedy: str) -> int | None:
    """Return the index of the GPU to use, or None for the CPU.

    A GPU that is requested explicitly must be available. If it is not, the error has `remedy`.
    """
    if device.startswith("cuda") and not is_available:
        raise UsageError(f"`device={device!r}`: {remedy}")
    if device == "cpu" or not is_available:
        return None
    return int(device.partition(":")[2] or 0)
