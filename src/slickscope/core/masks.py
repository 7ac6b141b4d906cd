"""The pixel values of every mask that Slickscope reads, trains on or writes."""

import numpy as np

from slickscope.core.arrays import BoolArray, UInt8Array

WATER = 0
NOT_OBSERVED = 128
OIL = 255


def compose_mask(oil: BoolArray, observed: BoolArray | None = None) -> UInt8Array:
    """Return a mask of `OIL` where `oil`, else `WATER` where `observed`, else `NOT_OBSERVED`.

    If `observed` is None, every pixel is observed.
    """
    # Scaling a byte view avoids the per-pixel branch of `np.where` and boolean indexing.
    mask = oil.view(np.uint8) * np.uint8(OIL)
    if observed is not None:
        unobserved = (~observed).view(np.uint8) * np.uint8(NOT_OBSERVED)
        np.maximum(mask, unobserved, out=mask)
    return mask
