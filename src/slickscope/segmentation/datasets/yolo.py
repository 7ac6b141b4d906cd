"""Read and write YOLO-seg labels: per line, a class index and normalized x y coordinates."""

import re
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from slickscope.core.arrays import AnyArray, Float64Array, UInt8Array
from slickscope.core.errors import InputError
from slickscope.core.limits import POLYGONS, VERTICES
from slickscope.segmentation.datasets.class_masks import (
    ClassMasks,
    create_empty_masks,
    get_writable_mask,
)
from slickscope.segmentation.datasets.instances import Instance
from slickscope.segmentation.datasets.rasterization import MIN_VERTEX_COUNT, fill_polygon

# The polygons of a cropped image can extend far outside it. Larger values are pixel coordinates.
MAX_NORMALIZED_COORDINATE = 10
BOX_VALUE_COUNT = 4
FIELD_SEPARATORS = " \t,;"
NUMERIC_PREFIX_PATTERN = re.compile(r"[-+.\s]*\d")


def parse_polygons(text: str, shape: tuple[int, ...], class_names: dict[int, str]) -> ClassMasks:
    """Rasterize the label `text`. A class that is not in `class_names` is named by its index."""
    POLYGONS.check(max(text.count("\n"), text.count("\r")))
    VERTICES.check(max(text.count(separator) for separator in FIELD_SEPARATORS) / 2)
    class_masks = create_empty_masks(class_names.values(), shape)
    header_line_numbers = []
    has_polygon = False
    for line_number, line in enumerate(text.splitlines(), 1):
        fields = _split_fields(line)
        if not fields:
            continue
        if not has_polygon and _is_header(fields):
            header_line_numbers.append(line_number)
            continue
        class_index, points = _parse_polygon(fields, line_number)
        mask = get_writable_mask(class_masks, class_names.get(class_index, str(class_index)), shape)
        fill_polygon(mask, points * shape[::-1] - 0.5)
        has_polygon = True
    # A file that contains only text must not be read as the label of an oil-free image.
    if header_line_numbers and not has_polygon:
        raise _build_non_numeric_error(header_line_numbers[0])
    return class_masks


def format_polygons(instances: Iterable[Instance], class_map: UInt8Array) -> str:
    """Return a line per instance. Filling the polygons, boundary included, restores `class_map`."""
    row_count, column_count = class_map.shape
    coordinate_texts = _format_pixel_centers(row_count, column_count)
    lines = []
    for instance in instances:
        points = _merge_contours(instance, class_map)
        if len(points) < MIN_VERTEX_COUNT:  # a single pixel, or a straight line 1 pixel wide
            points = points[[0, -1, -1]]
        values = coordinate_texts[(points + np.array([0, column_count])).ravel()]
        lines.append(f"{instance.class_number - 1} {' '.join(values.tolist())}\n")
    return "".join(lines)


def _split_fields(line: str) -> list[str]:
    """Split a line. A comma is a decimal separator if there is no point and another delimiter."""
    line = line.partition("#")[0].replace(";", " ").replace('"', "").strip()
    is_comma_delimited = "." in line or ", " in line or len(line.split(maxsplit=1)) == 1
    return line.replace(",", " " if is_comma_delimited else ".").split()


def _is_header(fields: list[str]) -> bool:
    """Return whether `fields` are a title or column headers, not a shape with a class name."""
    if NUMERIC_PREFIX_PATTERN.match(fields[0]):
        return False
    numeric_fields = [field for field in fields if NUMERIC_PREFIX_PATTERN.match(field)]
    return len(numeric_fields) < BOX_VALUE_COUNT


def _parse_polygon(fields: list[str], line_number: int) -> tuple[int, Float64Array]:
    """Return the class index and the normalized (x, y) points of one line."""
    try:
        class_index = float(fields[0])
        values = np.array(fields[1:], float)
    except ValueError:
        raise _build_non_numeric_error(line_number) from None
    if len(values) == BOX_VALUE_COUNT:
        raise InputError(f"line {line_number} is a box, not a polygon. Export it as YOLO-seg.")
    if len(values) < 2 * MIN_VERTEX_COUNT or len(values) % 2 or not class_index.is_integer():
        raise InputError(
            f"line {line_number} has class {class_index:g} and {len(values)} coordinates, expected "
            f"an integer class and at least {MIN_VERTEX_COUNT} x y pairs."
        )
    # The negated comparison also rejects NaN.
    if not np.abs(values).max() <= MAX_NORMALIZED_COORDINATE or values.min() > 1:
        raise InputError(
            f"line {line_number} has coordinates from {values.min():g} to {values.max():g}, "
            "expected normalized values from 0 to 1. Divide them by the image's width and height."
        )
    return int(class_index), values.reshape(-1, 2)


def _build_non_numeric_error(line_number: int) -> InputError:
    return InputError(f"line {line_number} is not a row of numbers. Export it as YOLO-seg.")


@lru_cache(maxsize=8)
def _format_pixel_centers(row_count: int, column_count: int) -> AnyArray:
    """Return the normalized center of each column, followed by that of each row, as strings."""
    centers = [
        (index + 0.5) / length for length in (column_count, row_count) for index in range(length)
    ]
    return np.array([f"{center:.6f}" for center in centers], object)


def _merge_contours(instance: Instance, class_map: UInt8Array) -> AnyArray:
    """Return a single ring, in which a vertical zero-width bridge connects each hole.

    A bridge runs from the top of its hole up to the nearest boundary, so it crosses only pixels of
    the instance. Points are complex numbers x + yj during the merge.
    """
    if not instance.holes:
        return instance.shell
    ring = instance.shell @ (1, 1j)
    for hole in sorted(instance.holes, key=lambda contour: contour[:, 1].min()):
        top_index = hole[:, 1].argmin()
        x, y = hole[top_index].tolist()
        outside_rows = np.flatnonzero(class_map[:y, x] != instance.class_number)
        bridge_point = complex(x, outside_rows[-1] + 1 if len(outside_rows) else 0)
        insert_index = _find_containing_edge(ring, bridge_point) + 1
        hole_ring = hole @ (1, 1j)
        detour = [bridge_point], hole_ring[top_index:], hole_ring[: top_index + 1], [bridge_point]
        ring = np.concatenate([ring[:insert_index], *detour, ring[insert_index:]])
    return np.column_stack([ring.real, ring.imag]).astype(int)


def _find_containing_edge(ring: AnyArray, point: complex) -> int:
    """Return the index of the first edge of `ring` that contains `point`."""
    next_points = np.concatenate([ring[1:], ring[:1]])
    # The real part is the dot product, and the imaginary part is the cross product.
    products = (ring - point) * (next_points - point).conj()
    return int(((products.imag == 0) & (products.real <= 0)).argmax())
