import numpy as np
from label_builders import OIL, SHAPE, YOLO_LINE, write_file

from slickscope.segmentation.datasets.class_names import read_class_names
from slickscope.segmentation.datasets.discovery import find_labelled_images


def write_yolo_dataset(directory):
    write_file(directory / "images/a.png", OIL)
    write_file(directory / "labels/a.txt", YOLO_LINE)


def read_slick_class_name(dataset):
    (labelled_image,) = find_labelled_images(dataset)
    class_masks = labelled_image.read_class_masks(SHAPE)
    (class_name,) = (name for name, mask in class_masks.items() if np.array_equal(mask, OIL))
    return class_name


def test_read_class_names_does_not_convert_yaml_scalars(tmp_path):
    path = write_file(tmp_path / "data.yaml", "Names: [no, 010, 1.10]")
    assert read_class_names(path) == {0: "no", 1: "010", 2: "1.10"}


def test_single_split_uses_class_names_of_parent_directory(tmp_path):
    write_yolo_dataset(tmp_path / "test")
    write_file(tmp_path / "data.yaml", "names: [sheen, ship]")
    assert read_slick_class_name(tmp_path / "test") == "sheen"


def test_yaml_file_without_names_is_skipped(tmp_path):
    write_yolo_dataset(tmp_path)
    write_file(tmp_path / "args.yaml", "epochs: 3")
    write_file(tmp_path / "spills.yaml", "names: [sheen]")
    assert read_slick_class_name(tmp_path) == "sheen"


def test_specified_yaml_file_overrides_data_yaml(tmp_path):
    write_yolo_dataset(tmp_path)
    write_file(tmp_path / "data.yaml", "names: [old]")
    specified_path = write_file(tmp_path / "spills.yaml", "names: [sheen]")
    assert read_slick_class_name(specified_path) == "sheen"
