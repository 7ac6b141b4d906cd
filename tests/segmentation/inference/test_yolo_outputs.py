import numpy as np
import pytest

from slickscope.segmentation.inference.yolo_outputs import decode_confidence_map


@pytest.mark.parametrize(("use_boxes", "expected_bottom"), [(False, 32), (True, 52)])
def test_decode_confidence_map_crops_masks_and_suppresses_duplicates(use_boxes, expected_bottom):
    prototypes = np.full((1, 16, 16), -1, np.float32)
    prototypes[0, :8] = 1  # the top half of the image
    # Center x, center y, width, height, confidence, prototype coefficient.
    detection = [32, 32, 20, 40, 0.8, 1]
    duplicate = [33, 32, 20, 40, 0.6, -1]
    below_threshold = [8, 8, 8, 8, 0.05, 1]
    candidates = np.array([detection, duplicate, below_threshold], np.float32).T

    expected = np.zeros((64, 64), np.float32)
    expected[12:expected_bottom, 22:42] = 0.8
    confidence_map = decode_confidence_map(candidates, prototypes, 0.1, use_boxes=use_boxes)
    assert np.array_equal(confidence_map, expected)
