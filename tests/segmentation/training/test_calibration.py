import numpy as np
import pytest

from slickscope.core.masks import compose_mask
from slickscope.segmentation.datasets.samples import Sample
from slickscope.segmentation.training.calibration import select_threshold


def test_select_threshold_separates_classes():
    scores = np.uint8([[0, 5, 9, 10, 40, 200]])
    sample = Sample(scores, compose_mask(scores >= 10))
    assert select_threshold([scores], [sample]) == pytest.approx(10 / 255, abs=1e-3)
