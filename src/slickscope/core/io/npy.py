"""Reading of NumPy's `.npy` files, without unpickling."""

import math
from pathlib import Path

import numpy as np

from slickscope.core.arrays import AnyArray
from slickscope.core.errors import InputError
from slickscope.core.limits import Limit

# The dtype kinds of booleans, signed and unsigned integers, floats and complex numbers.
NUMERIC_KINDS = "biufc"
MAX_CHANNEL_COUNT = 4


def map_npy(path: Path) -> np.memmap:
    """Return a read-only memory map of the array in `path`."""
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except OSError:
        raise
    except Exception:  # NumPy's header parser raises many unrelated types
        raise InputError(
            "not a NumPy array of numbers, or a truncated one. Save it with numpy.save."
        ) from None


def load_npy(path: Path, pixel_limit: Limit) -> AnyArray:
    """Load a numeric image. Channels beyond `MAX_CHANNEL_COUNT` count toward `pixel_limit`."""
    array = map_npy(path)
    if array.dtype.kind not in NUMERIC_KINDS:
        raise InputError(
            f"the array has dtype {array.dtype}, not numbers. Save it as integers or floats."
        )
    pixel_count = math.prod(array.shape[:2])
    pixel_limit.check(max(pixel_count, array.size / MAX_CHANNEL_COUNT))
    return np.array(array)
