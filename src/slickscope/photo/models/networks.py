"""Adapters that run an exported DINOv2 or YOLO graph on an RGB image."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from slickscope.core.arrays import Float32Array, UInt8Array
from slickscope.photo.presets import YOLO_NETWORKS
from slickscope.photo.structures.photo import resize_image
from slickscope.segmentation.inference.runtime import GraphRunner, load_graph
from slickscope.segmentation.inference.segmenter import STRIDE
from slickscope.segmentation.inference.yolo_outputs import decode_confidence_map

MIN_INSTANCE_CONFIDENCE = 0.01
PADDING_COLOR = (114, 114, 114)  # Ultralytics pads with this gray in training
BOX_ROW_COUNT = 4

# Maps an RGB image to (classes, rows, columns) scores that span it, at any resolution.
# A pixel's oil score is the maximum over the classes.
type Network = Callable[[UInt8Array], Float32Array]


def load_network(name: str, graph: bytes, input_size: tuple[int, int], device: str) -> Network:
    """Load an ONNX graph. DINOv2's input has `input_size`; YOLO's has the same longer side."""
    predict = _predict_yolo if name in YOLO_NETWORKS else _predict_dinov2
    return partial(predict, load_graph(graph, device), input_size)


def _predict_dinov2(
    run_graph: GraphRunner, input_size: tuple[int, int], pixels: UInt8Array
) -> Float32Array:
    scores: Float32Array = run_graph(_to_batch(resize_image(pixels, input_size)))[0][0]
    return scores


def _predict_yolo(
    run_graph: GraphRunner, input_size: tuple[int, int], pixels: UInt8Array
) -> Float32Array:
    scale = max(input_size) / max(pixels.shape)
    rows = max(round(pixels.shape[0] * scale), 1)
    columns = max(round(pixels.shape[1] * scale), 1)
    resized = resize_image(pixels, (columns, rows))
    padded = cv2.copyMakeBorder(
        resized, 0, -rows % STRIDE, 0, -columns % STRIDE, cv2.BORDER_CONSTANT, value=PADDING_COLOR
    )
    (candidates,), (prototypes,) = run_graph(_to_batch(padded))
    boxes, class_scores, coefficients = np.split(candidates, (BOX_ROW_COUNT, -len(prototypes)))
    # Each candidate counts only for its most likely class.
    best_scores = np.where(class_scores == class_scores.max(axis=0), class_scores, 0)
    confidence_maps = [
        decode_confidence_map(
            np.vstack([boxes, scores, coefficients]), prototypes, MIN_INSTANCE_CONFIDENCE
        )
        for scores in best_scores
    ]
    return np.stack(confidence_maps)[:, :rows, :columns]


def _to_batch(pixels: UInt8Array) -> Float32Array:
    return pixels.transpose(2, 0, 1)[None].astype(np.float32, order="C")
