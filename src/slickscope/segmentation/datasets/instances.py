"""Convert a class map to instance contours, from which YOLO and COCO labels are written."""

from dataclasses import dataclass

import cv2
import numpy as np

from slickscope.core.arrays import AnyArray, UInt8Array

PARENT_COLUMN = 3  # in OpenCV's contour hierarchy; an outer contour has the parent -1


@dataclass(frozen=True, eq=False)
class Instance:
    """A connected component. Each contour is an (n, 2) array of its boundary pixels' (x, y)."""

    class_number: int  # 1-based
    shell: AnyArray
    holes: list[AnyArray]


def find_instances(class_map: UInt8Array, class_count: int = 1) -> list[Instance]:
    """Return the 8-connected components of the classes 1 to `class_count` in `class_map`."""
    instances = []
    for class_number in range(1, class_count + 1):
        mask = class_map if class_count == 1 else (class_map == class_number).view(np.uint8)
        instances += _trace_components(mask, class_number)
    return instances


def _trace_components(mask: UInt8Array, class_number: int) -> list[Instance]:
    contours, hierarchy = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return []
    parent_indices = hierarchy[0, :, PARENT_COLUMN].tolist()
    instances_by_index = {
        index: Instance(class_number, shell=contours[index][:, 0], holes=[])
        for index, parent_index in enumerate(parent_indices)
        if parent_index < 0
    }
    for contour, parent_index in zip(contours, parent_indices, strict=True):
        if parent_index >= 0:
            instances_by_index[parent_index].holes.append(contour[:, 0])
    return list(instances_by_index.values())
