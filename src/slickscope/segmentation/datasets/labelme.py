"""Read the JSON files of Labelme versions 3 to 5."""

import base64
from collections.abc import Mapping
from typing import Any

import numpy as np

from slickscope.core.arrays import BoolArray, Float64Array
from slickscope.core.errors import InputError
from slickscope.core.io.images import open_undecoded_image, read_grayscale
from slickscope.core.io.text import MALFORMED_JSON_ERRORS
from slickscope.core.limits import POLYGONS, VERTICES
from slickscope.segmentation.datasets.class_masks import (
    ClassMasks,
    check_label_size,
    create_empty_masks,
    get_writable_mask,
)
from slickscope.segmentation.datasets.classes import is_oil_class
from slickscope.segmentation.datasets.rasterization import (
    MIN_VERTEX_COUNT,
    fill_polygon,
    paste_mask,
)

ZERO_AREA_SHAPE_TYPES = ("point", "points", "line", "linestrip")
POLYGON_SHAPE_TYPES = ("polygon", "oriented_rectangle")
CIRCLE_VERTEX_COUNT = 256
MAX_MASK_EXCESS_PX = 2  # Labelme's bounding box can extend 1 pixel past each edge of the image


def is_labelme_document(document: Mapping[str, object]) -> bool:
    return isinstance(document.get("shapes"), list)


def parse_shapes(document: dict[str, Any], image_shape: tuple[int, ...]) -> ClassMasks:
    """Rasterize the shapes of a Labelme `document` for an image of (rows, columns)."""
    if document.get("imageHeight") and document.get("imageWidth"):
        check_label_size((document["imageHeight"], document["imageWidth"]), image_shape)
    POLYGONS.check(len(document["shapes"]))

    class_masks: ClassMasks = {}
    zero_area_names = []
    vertex_count = 0
    for shape_number, shape in enumerate(document["shapes"], 1):
        try:
            vertex_count += len(shape["points"])
            VERTICES.check(vertex_count)
            class_name = str(shape["label"]).strip()
            shape_type = (shape.get("shape_type") or "polygon").strip().lower()
            if shape_type in ZERO_AREA_SHAPE_TYPES:
                zero_area_names.append(class_name)
            else:
                mask = get_writable_mask(class_masks, class_name, image_shape)
                _add_shape(mask, shape_type, shape)
        except (*MALFORMED_JSON_ERRORS, FloatingPointError):
            raise InputError(
                f"shape {shape_number} is malformed. Draw it again in Labelme."
            ) from None

    _check_oil_has_area(class_masks, zero_area_names)
    empty_class_names = [name for name in zero_area_names if name not in class_masks]
    return class_masks | create_empty_masks(empty_class_names, image_shape)


def decode_embedded_image(document: dict[str, Any]) -> bytes | None:
    """Return the image file that `document` stores in `imageData`, if any."""
    try:
        return base64.b64decode(document.get("imageData") or "") or None
    except TypeError, ValueError:
        raise InputError("imageData is not valid Base64. Save it again in Labelme.") from None


def _check_oil_has_area(class_masks: ClassMasks, zero_area_names: list[str]) -> None:
    """Reject a file whose only oil shapes are lines or points: it would be read as oil-free."""
    oil_names = [name for name in zero_area_names if is_oil_class(name)]
    if oil_names and not any(is_oil_class(name) for name in class_masks):
        raise InputError(
            f"shape {oil_names[0]!r} is a line or a point, which has no area. Draw a polygon."
        )


@np.errstate(all="raise", under="ignore")
def _add_shape(mask: BoolArray, shape_type: str, shape: dict[str, Any]) -> None:
    points = np.array(shape["points"], float).reshape(len(shape["points"]), 2)
    if shape_type == "mask":
        left, top = (int(value) for value in points.min(axis=0))
        _add_png_mask(mask, base64.b64decode(shape["mask"]), left, top)
    elif shape_type == "circle":
        fill_polygon(mask, _compute_circle_vertices(center=points[0], boundary_point=points[1]))
    elif shape_type == "rectangle":
        fill_polygon(mask, _compute_box_vertices(points))
    elif shape_type in POLYGON_SHAPE_TYPES and len(points) >= MIN_VERTEX_COUNT:
        fill_polygon(mask, points)
    else:
        raise ValueError(f"unsupported shape: {shape_type} with {len(points)} points")


def _compute_circle_vertices(center: Float64Array, boundary_point: Float64Array) -> Float64Array:
    radius = np.linalg.norm(boundary_point - center)
    angles = np.linspace(0, 2 * np.pi, CIRCLE_VERTEX_COUNT)
    vertices: Float64Array = center + radius * np.column_stack([np.cos(angles), np.sin(angles)])
    return vertices


def _compute_box_vertices(points: Float64Array) -> Float64Array:
    left, top = points.min(axis=0)
    right, bottom = points.max(axis=0)
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def _add_png_mask(mask: BoolArray, png: bytes, left: int, top: int) -> None:
    height, width = mask.shape
    with open_undecoded_image(png) as header:
        if header.height > height + MAX_MASK_EXCESS_PX or header.width > width + MAX_MASK_EXCESS_PX:
            raise InputError(
                f"a shape's mask of {header.width} x {header.height} px is larger than the image, "
                f"which is {width} x {height}. Draw it again in Labelme."
            )
    paste_mask(mask, read_grayscale(png) > 0, left, top)
