import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools import mask as coco_mask

from slickscope.segmentation.datasets.coco import format_annotation
from slickscope.segmentation.datasets.instances import find_instances
from slickscope.segmentation.datasets.yolo import format_polygons, parse_polygons

# Class 1 is the most frequent, so that its components have holes.
CLASS_MAPS = arrays(
    np.uint8, (14, 17), elements=st.sampled_from([0, 1, 1, 1, 2]), fill=st.nothing()
)


@given(CLASS_MAPS)
def test_yolo_round_trip_is_lossless(class_map):
    text = format_polygons(find_instances(class_map, 2), class_map)
    class_masks = parse_polygons(text, class_map.shape, {0: "a", 1: "b"})
    assert np.array_equal(class_masks["a"], class_map == 1)
    assert np.array_equal(class_masks["b"], class_map == 2)


@given(CLASS_MAPS)
def test_coco_round_trip_is_lossless(class_map):
    decoded_class_map = np.zeros_like(class_map)
    for instance in find_instances(class_map, 2):
        annotation = format_annotation(instance, class_map.shape)
        mask = coco_mask.decode(annotation["segmentation"])
        assert annotation["area"] == np.count_nonzero(mask)
        assert annotation["bbox"] == list(cv2.boundingRect(np.ascontiguousarray(mask)))
        decoded_class_map += mask * np.uint8(annotation["category_id"])
    assert np.array_equal(decoded_class_map, class_map)
