"""Collection of the pipeline's intermediate images for display."""

import numpy as np

from slickscope.core.arrays import AnyArray, UInt8Array
from slickscope.core.masks import compose_mask

# Clipped at each end of the gray scale, so that one bright ship does not make the sea black.
CLIPPED_PERCENT = 0.5


class Stages:
    """A callback that stores the image of each stage. Pass it to `detect` as `show`.

    For a recording with several windows, it holds the images of the last window computed.
    """

    def __init__(self) -> None:
        """Create an empty collection."""
        self._images: dict[str, AnyArray] = {}

    def __call__(self, stage_name: str, image: AnyArray) -> None:
        """Store `image` under `stage_name`."""
        self._images[stage_name] = image

    def pictures(self) -> dict[str, UInt8Array]:
        """Return an 8-bit grayscale image for each stage name, in pipeline order."""
        return {name: _convert_to_grayscale(image) for name, image in self._images.items()}


def _convert_to_grayscale(image: AnyArray) -> UInt8Array:
    if image.dtype == np.uint8:
        return image
    if image.dtype == bool:
        return compose_mask(image)
    limits = np.percentile(image, (CLIPPED_PERCENT, 100 - CLIPPED_PERCENT))
    grayscale: UInt8Array = np.interp(image, limits, (0, 255)).astype(np.uint8)
    return grayscale
