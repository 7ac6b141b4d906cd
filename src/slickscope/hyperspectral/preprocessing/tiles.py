"""The paper's grid of non-overlapping square tiles."""

from collections.abc import Sequence

import numpy as np

from slickscope.core.arrays import AnyArray
from slickscope.hyperspectral.presets import PAPER_TILE_PX
from slickscope.hyperspectral.structures import Box

TILE_PX = PAPER_TILE_PX


def get_tile_boxes(shape: Sequence[int]) -> list[Box]:
    """Return the tiles in row-major order. The last row and column may extend past the image."""
    return [
        np.s_[top : top + TILE_PX, left : left + TILE_PX]
        for top in range(0, shape[0], TILE_PX)
        for left in range(0, shape[1], TILE_PX)
    ]


def pad_to_tiles(image: AnyArray, fill_value: AnyArray | float) -> AnyArray:
    """Pad the bottom and right edges of `image` to a multiple of `TILE_PX`."""
    row_count, column_count, *channel_shape = image.shape
    row_padding = -row_count % TILE_PX
    column_padding = -column_count % TILE_PX
    padded_shape = (row_count + row_padding, column_count + column_padding, *channel_shape)
    padded_image = np.full(padded_shape, fill_value, image.dtype)
    padded_image[:row_count, :column_count] = image
    return padded_image
