"""Training samples for the forest and the network, shared by both methods."""

import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, UInt8Array
from slickscope.core.errors import InputError
from slickscope.core.masks import NOT_OBSERVED
from slickscope.hyperspectral.models.forest import Forest
from slickscope.hyperspectral.preprocessing.tiles import get_tile_boxes, pad_to_tiles
from slickscope.segmentation.datasets.samples import Sample


def extract_labelled_tiles(image: UInt8Array, target_mask: UInt8Array) -> list[Sample]:
    """Return the tiles that contain a labelled pixel. Their padding is unlabelled."""
    return [
        Sample(pad_to_tiles(image[box], 0), pad_to_tiles(target_mask[box], NOT_OBSERVED))
        for box in get_tile_boxes(target_mask.shape)
        if np.any(target_mask[box] != NOT_OBSERVED)
    ]


def fit_two_class_forest(
    features: AnyArray, is_oil: BoolArray, config_name: str, seed: int
) -> Forest:
    """Fit a forest, or raise `InputError` if the samples contain only one class."""
    if is_oil.all() or not is_oil.any():
        missing_class = "water" if is_oil.any() else "oil"
        raise InputError(
            f"the forest's training pixels contain no {missing_class}. "
            "Label both oil and water in more parts of the scenes."
        )
    return Forest.fit(features, is_oil, config_name, seed)
