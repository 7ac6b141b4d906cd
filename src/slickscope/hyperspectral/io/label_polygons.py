"""Labels from GeoJSON polygons, as a GIS exports them."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from slickscope.core.arrays import UInt8Array
from slickscope.core.errors import InputError
from slickscope.core.io.geojson import read_polygons
from slickscope.core.masks import NOT_OBSERVED, OIL, WATER
from slickscope.hyperspectral.io.label_masks import select_scene_oil_classes
from slickscope.hyperspectral.structures import Cube
from slickscope.segmentation.datasets.classes import is_known_class

CLASS_FIELD_PATTERN = re.compile(r"class|label|categor|^type$|^(is_?)?oil$")
CLASS_BY_BOOLEAN_TEXT = {
    **dict.fromkeys(("0", "0.0", "false", "no"), "water"),
    **dict.fromkeys(("1", "1.0", "true", "yes"), "oil"),
}
MAX_LISTED_CLASSES = 8  # in an error message


class ClassFieldScore(NamedTuple):
    """Evidence that an attribute field contains the classes. It compares in order of strength."""

    has_requested_class: bool
    has_known_class: bool
    has_class_field_name: bool
    is_categorical: bool


def read_polygon_labels(path: Path, cube: Cube, classes: Sequence[str] | None) -> UInt8Array:
    """Rasterize a target mask. Uncovered pixels are unlabelled. Smaller polygons are on top."""
    from slickscope.core.geo.rasterization import rasterize_polygons

    features = read_polygons(path, is_geographic=bool(cube.georeference))
    polygons = [polygon for polygon, _ in features]
    class_names = _infer_class_names([properties for _, properties in features], classes)
    if not cube.georeference:
        # QGIS gives such an image pixel coordinates, in which y is the negated row.
        polygons = list(shapely.transform(polygons, np.abs))
    if not classes and not all(map(is_known_class, class_names)):
        class_list = ", ".join(sorted(set(class_names))[:MAX_LISTED_CLASSES])
        raise InputError(
            f"the polygons have the classes {class_list}. Specify which are oil with `classes`."
        )

    oil_classes = select_scene_oil_classes(class_names, classes)
    target_mask = np.full(cube.shape[:2], NOT_OBSERVED, np.uint8)
    drawing_order = np.argsort(-shapely.area(polygons), kind="stable")
    for is_oil, indices in groupby(drawing_order, lambda index: class_names[index] in oil_classes):
        batch = [polygons[index] for index in indices]
        is_covered = rasterize_polygons(batch, cube.georeference, target_mask.shape)
        target_mask[is_covered] = OIL if is_oil else WATER
    return target_mask


def read_polygon_classes(path: Path, classes: Sequence[str] | None) -> list[str]:
    features = read_polygons(path, is_geographic=False)
    return _infer_class_names([properties for _, properties in features], classes)


def _infer_class_names(
    records: Sequence[Mapping[str, object]], requested_classes: Sequence[str] | None
) -> list[str]:
    """Return each polygon's class, from the field with the best score. Without one, all are oil."""
    fields = _collect_fields(records)
    scores = {
        name: _score_field(name, values, requested_classes or ()) for name, values in fields.items()
    }
    field_name = max(scores, key=scores.__getitem__, default=None)
    if field_name is None or not any(scores[field_name]):
        return ["oil"] * len(records)

    values = fields[field_name]
    if missing_count := values.count(""):
        raise InputError(
            f"{missing_count} polygons have no value for {field_name!r}, expected a class such as "
            "oil or water."
        )
    if requested_classes or not scores[field_name].has_class_field_name:
        return values  # in other fields, 0 and 1 may be identifiers
    return [CLASS_BY_BOOLEAN_TEXT.get(value.lower(), value) for value in values]


def _collect_fields(records: Sequence[Mapping[str, object]]) -> dict[str, list[str]]:
    """Return the values of each field that has any, as text. A missing value is empty."""
    field_names = dict.fromkeys(
        name for record in records for name, value in record.items() if value is not None
    )
    return {name: [_format_value(record.get(name)) for record in records] for name in field_names}


def _format_value(value: object) -> str:
    return "" if value is None else str(value).strip()


def _score_field(name: str, values: list[str], requested_classes: Sequence[str]) -> ClassFieldScore:
    unique_values = {value.casefold() for value in values} - {""}
    is_boolean = unique_values <= CLASS_BY_BOOLEAN_TEXT.keys()
    has_digits = any(re.search(r"\d", value) for value in unique_values)
    return ClassFieldScore(
        has_requested_class=any(
            class_name.casefold() in unique_values for class_name in requested_classes
        ),
        has_known_class=any(map(is_known_class, unique_values)),
        has_class_field_name=bool(CLASS_FIELD_PATTERN.search(name.lower())),
        is_categorical=len(unique_values) > 1 and (is_boolean or not has_digits),
    )
