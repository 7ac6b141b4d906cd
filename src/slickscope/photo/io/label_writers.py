"""Writes the labels of a dataset: class masks, YOLO polygons and `data.yaml`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import yaml

from slickscope.core.arrays import UInt8Array
from slickscope.core.io.images import write_png
from slickscope.segmentation.datasets.instances import Instance, find_instances
from slickscope.segmentation.datasets.yolo import format_polygons


def write_labels(
    dataset_directory: Path, image_name: str, class_map: UInt8Array, class_count: int
) -> list[Instance]:
    """Write the mask and the YOLO label of one image, and return its instances."""
    instances = find_instances(class_map, class_count)
    write_png(dataset_directory / f"masks/{image_name}.png", class_map)
    polygons = format_polygons(instances, class_map)
    (dataset_directory / f"labels/{image_name}.txt").write_bytes(polygons.encode())
    return instances


def write_data_yaml(
    dataset_directory: Path, class_names: Sequence[str], split_directories: Mapping[str, str]
) -> None:
    """Write `data.yaml`. It has no `path` key, so Ultralytics resolves paths relative to it."""
    content = {**split_directories, "names": dict(enumerate(class_names))}
    text = yaml.safe_dump(content, sort_keys=False)
    (dataset_directory / "data.yaml").write_text(text, encoding="utf-8")
