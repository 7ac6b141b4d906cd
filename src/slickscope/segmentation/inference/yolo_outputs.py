"""Decode the raw outputs of a YOLO-seg network into a confidence map."""

import cv2
import numpy as np

from slickscope.core.arrays import BoolArray, Float32Array

NMS_IOU_THRESHOLD = 0.7  # Ultralytics' default for non-maximum suppression
MAX_INSTANCE_COUNT = 100
PROTOTYPE_STRIDE = 4  # input pixels per prototype cell
BOX_VALUE_COUNT = 4  # center x, center y, width and height


def decode_confidence_map(
    candidates: Float32Array,
    prototypes: Float32Array,
    min_confidence: float,
    *,
    use_boxes: bool = False,
) -> Float32Array:
    """Return, per pixel, the highest confidence of the instances whose mask or box covers it.

    `candidates` has shape (4 + classes + prototypes, anchors), and `prototypes` has shape
    (prototypes, rows, columns). Candidates below `min_confidence` are discarded.
    """
    prototype_count, row_count, column_count = prototypes.shape
    height = row_count * PROTOTYPE_STRIDE
    width = column_count * PROTOTYPE_STRIDE
    confidences = candidates[BOX_VALUE_COUNT:-prototype_count].max(axis=0)
    is_confident = confidences >= min_confidence
    confidences = confidences[is_confident]
    instances = candidates.T[is_confident]
    sizes = instances[:, 2:BOX_VALUE_COUNT]
    origins = instances[:, :2] - sizes / 2
    selected_indices = cv2.dnn.NMSBoxes(
        np.hstack([origins, sizes]).tolist(), confidences.tolist(), 0, NMS_IOU_THRESHOLD
    )

    confidence_map = np.zeros((height, width), np.float32)
    for index in selected_indices[:MAX_INSTANCE_COUNT]:
        corners = np.array([origins[index], origins[index] + sizes[index]]).round().astype(int)
        (left, top), (right, bottom) = corners.clip(0, (width, height))
        rows = slice(top, bottom)
        columns = slice(left, right)
        window = confidence_map[rows, columns]
        if not window.size:
            continue
        if use_boxes:
            mask = np.ones(window.shape, bool)
        else:
            mask = _decode_mask(instances[index, -prototype_count:], prototypes, rows, columns)
        np.maximum(window, confidences[index], out=window, where=mask)
    return confidence_map


def _decode_mask(
    coefficients: Float32Array, prototypes: Float32Array, rows: slice, columns: slice
) -> BoolArray:
    """Return an instance's mask within its box, evaluating only the prototype cells it needs."""
    cell_rows = _compute_cell_span(rows)
    cell_columns = _compute_cell_span(columns)
    logits = np.einsum("p,prc->rc", coefficients, prototypes[:, cell_rows, cell_columns])
    logits = cv2.resize(logits, None, fx=PROTOTYPE_STRIDE, fy=PROTOTYPE_STRIDE)
    top = rows.start - cell_rows.start * PROTOTYPE_STRIDE
    left = columns.start - cell_columns.start * PROTOTYPE_STRIDE
    mask: BoolArray = (
        logits[top:, left:][: rows.stop - rows.start, : columns.stop - columns.start] > 0
    )
    return mask


def _compute_cell_span(pixels: slice) -> slice:
    """Return the prototype cells that cover `pixels`, plus one per side for interpolation."""
    return slice(max(pixels.start // PROTOTYPE_STRIDE - 1, 0), pixels.stop // PROTOTYPE_STRIDE + 2)
