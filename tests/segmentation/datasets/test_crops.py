from itertools import islice

import numpy as np
import pytest

from slickscope.core.masks import OIL, WATER, compose_mask
from slickscope.segmentation.datasets.crops import generate_random_crops
from slickscope.segmentation.datasets.samples import Sample


@pytest.mark.parametrize("is_polar", [False, True])
def test_crops_keep_image_and_mask_aligned(rng, is_polar):
    is_oil = rng.random((100, 50)) > 0.5
    image = np.where(is_oil, 200, 0).astype(np.uint8)
    sample = Sample(image, compose_mask(is_oil), is_polar=is_polar)
    for crop in islice(generate_random_crops(rng, [sample], 64), 20):
        assert crop.image.shape == crop.mask.shape == (64, 64)
        assert crop.image[crop.mask == OIL].min() > 100 > crop.image[crop.mask == WATER].max()
