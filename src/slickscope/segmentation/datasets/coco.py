"""Read COCO polygons and run-length encodings (RLE), and write lossless RLE annotations."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from pycocotools import mask as coco_mask

from slickscope.core.arrays import AnyArray, BoolArray, Float64Array
from slickscope.core.errors import InputError
from slickscope.core.io.text import MALFORMED_JSON_ERRORS
from slickscope.core.limits import POLYGONS, VERTICES
from slickscope.segmentation.datasets.class_masks import (
    ClassMasks,
    check_label_size,
    create_empty_masks,
    get_writable_mask,
)
from slickscope.segmentation.datasets.instances import Instance
from slickscope.segmentation.datasets.rasterization import MIN_VERTEX_COUNT, clip_polygon

REQUIRED_KEYS = {"images", "annotations", "categories"}

# Compressed RLE, as pycocotools writes it: a LEB128-like code with 5 data bits per character.
RLE_CHARACTER_OFFSET = ord("0")
RLE_DATA_BIT_COUNT = 5
RLE_DATA_MASK = 0b011111
RLE_SIGN_BIT = 0b010000
RLE_CONTINUATION_BIT = 0b100000
RLE_MAX_BIT_COUNT = 64


class CocoImage(NamedTuple):
    """One image of a COCO file, with its annotations."""

    file_name: str
    declared_shape: tuple[object, object]  # (height, width), not yet validated
    annotations: list[dict[str, Any]]
    category_names: Mapping[str, str]  # by category id


def is_coco_document(document: Mapping[str, object]) -> bool:
    return document.keys() >= REQUIRED_KEYS


def list_images(document: dict[str, Any]) -> list[CocoImage]:
    """Group the annotations of a COCO `document` by image."""
    try:
        category_names = {
            str(category["id"]): str(category["name"]).strip()
            for category in document["categories"]
        }
        images_by_id = {
            str(image["id"]): CocoImage(
                file_name=str(image["file_name"]),
                declared_shape=(image.get("height"), image.get("width")),
                annotations=[],
                category_names=category_names,
            )
            for image in document["images"]
        }
        if len(images_by_id) < len(document["images"]):
            raise InputError("the image ids are not unique. Export it again.")
        for annotation in document["annotations"]:
            image_id = str(annotation["image_id"])
            if image_id not in images_by_id:
                raise InputError(
                    f"annotation {annotation.get('id')} refers to image id {image_id}, which the "
                    "file does not list. Export it again."
                )
            images_by_id[image_id].annotations.append(annotation)
    except MALFORMED_JSON_ERRORS as error:
        raise InputError(f"not a valid COCO file ({error!r}). Export it again.") from None
    return list(images_by_id.values())


def parse_annotations(image: CocoImage, shape: tuple[int, ...]) -> ClassMasks:
    """Rasterize the annotations of `image`, whose decoded pixels have (rows, columns) `shape`."""
    class_masks = create_empty_masks(image.category_names.values(), shape)
    try:
        if all(image.declared_shape):
            check_label_size(image.declared_shape, shape)
        _check_limits(image.annotations)
        for annotation in image.annotations:
            _add_annotation(class_masks, annotation, image.category_names, shape)
    except InputError as error:
        raise InputError(f"for {image.file_name}, {error}") from None
    return class_masks


def format_annotation(instance: Instance, shape: Sequence[int]) -> dict[str, Any]:
    """Return an annotation without ids. It uses RLE, since polygons lose holes and thin lines."""
    run_lengths = _compute_run_lengths(instance, shape)
    rle = coco_mask.frPyObjects({"size": shape, "counts": run_lengths}, *shape)
    return {
        "category_id": instance.class_number,
        "segmentation": {"size": list(rle["size"]), "counts": rle["counts"].decode()},
        "area": int(run_lengths[1::2].sum()),
        "bbox": list(cv2.boundingRect(instance.shell)),
        "iscrowd": 0,
    }


def _check_limits(annotations: Sequence[dict[str, Any]]) -> None:
    segments = [segment for annotation in annotations for segment in _list_segments(annotation)]
    POLYGONS.check(len(segments))
    VERTICES.check(sum(len(segment) for segment in segments if isinstance(segment, list)) / 2)


def _list_segments(annotation: dict[str, Any]) -> list[Any]:
    """Return the polygons of `annotation`, or a list that holds its RLE."""
    segmentation = annotation.get("segmentation")
    if isinstance(segmentation, list) and segmentation and isinstance(segmentation[0], list):
        return segmentation
    return [segmentation]


def _add_annotation(
    class_masks: ClassMasks,
    annotation: dict[str, Any],
    category_names: Mapping[str, str],
    shape: tuple[int, ...],
) -> None:
    annotation_id = annotation.get("id")
    segments = _list_segments(annotation)
    if not any(segments):
        raise InputError(
            f"annotation {annotation_id} is a box without a segmentation. Export segmentations."
        )
    try:
        class_name = category_names[str(annotation["category_id"])]
        mask = get_writable_mask(class_masks, class_name, shape)
        if isinstance(segments[0], dict):
            _add_rle(mask, segments[0])
        else:
            _add_polygons(mask, segments)
    except MALFORMED_JSON_ERRORS:
        raise InputError(f"annotation {annotation_id} is malformed. Export it again.") from None


def _add_polygons(mask: BoolArray, coordinate_lists: Sequence[Sequence[float]]) -> None:
    """Validate and clip the polygons before drawing them, since pycocotools checks no input."""
    polygons = [np.array(coordinates, float).reshape(-1, 2) for coordinates in coordinate_lists]
    polygons = [points for points in polygons if len(points) >= MIN_VERTEX_COUNT]
    if not polygons:
        raise ValueError(f"no polygon has {MIN_VERTEX_COUNT} vertices")
    for points in polygons:
        clipped_points = clip_polygon(points, mask.shape)
        if len(clipped_points) >= MIN_VERTEX_COUNT:
            _add_polygon(mask, clipped_points)


def _add_polygon(mask: BoolArray, points: Float64Array) -> None:
    """Rasterize with pycocotools within the bounding box, so that the cost follows the area."""
    left, top = (max(int(value) - 1, 0) for value in points.min(axis=0).tolist())
    right, bottom = (max(int(value) + 2, 0) for value in points.max(axis=0).tolist())
    window = mask[top:bottom, left:right]
    if window.size:
        coordinates = (points - (left, top)).ravel().tolist()
        (rle,) = coco_mask.frPyObjects([coordinates], *window.shape)
        window |= coco_mask.decode(rle).view(bool)


def _add_rle(mask: BoolArray, rle: dict[str, Any]) -> None:
    """Decode runs that alternate between background and foreground, in column-major order."""
    check_label_size(rle["size"], mask.shape)
    counts = _decompress_rle(rle["counts"]) if isinstance(rle["counts"], str) else rle["counts"]
    run_lengths = np.array(counts, np.int64).ravel()
    if run_lengths.min() < 0 or run_lengths.max() > mask.size or run_lengths.sum() != mask.size:
        raise ValueError(f"the run lengths do not sum to {mask.size}")

    # Skip the empty columns at both ends.
    row_count = len(mask)
    left, run_lengths[0] = divmod(run_lengths[0], row_count)
    is_foreground = np.arange(len(run_lengths)) % 2 == 1
    if not is_foreground[-1]:
        run_lengths[-1] %= row_count
    columns = np.repeat(is_foreground, run_lengths).reshape(-1, row_count)
    mask[:, left : left + len(columns)] |= columns.T


def _decompress_rle(text: str) -> list[int]:
    """Return the run lengths. Given a truncated RLE, pycocotools returns uninitialized memory."""
    run_lengths: list[int] = []
    value = 0
    bit_count = 0
    for character in text:
        chunk = ord(character) - RLE_CHARACTER_OFFSET
        value |= (chunk & RLE_DATA_MASK) << bit_count
        bit_count += RLE_DATA_BIT_COUNT
        if bit_count > RLE_MAX_BIT_COUNT:
            raise ValueError(f"a run length exceeds {RLE_MAX_BIT_COUNT} bits")
        if chunk & RLE_CONTINUATION_BIT:
            continue
        if chunk & RLE_SIGN_BIT:
            value -= 1 << bit_count
        # From the fourth run on, a value is the difference from the previous run of its type.
        if len(run_lengths) > 2:
            value += run_lengths[-2]
        run_lengths.append(value)
        value = 0
        bit_count = 0
    return run_lengths


def _compute_run_lengths(instance: Instance, shape: Sequence[int]) -> AnyArray:
    """Return the column-major run lengths of `instance` in an image of `shape`."""
    row_count, column_count = shape[:2]
    left, top, width, height = cv2.boundingRect(instance.shell)
    # Draw the transposed bounding box, with a background cell before it and after each column.
    cells = np.zeros(width * (height + 1) + 1, np.uint8)
    contours = [contour[:, ::-1] for contour in (instance.shell, *instance.holes)]
    cv2.fillPoly(cells[1:].reshape(width, height + 1), contours, 1, offset=(-top, -left))
    columns, rows = np.divmod(np.flatnonzero(cells[1:] != cells[:-1]), height + 1)
    transitions = (columns + left) * row_count + rows + top
    return np.diff(np.concatenate([[0], transitions, [row_count * column_count]]))
