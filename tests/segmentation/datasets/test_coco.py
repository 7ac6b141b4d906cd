import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from label_builders import COCO_RLE, OIL, SHAPE, build_coco_document, write_file
from pycocotools import mask as coco_mask

from slickscope.core.errors import InputError
from slickscope.core.io.images import open_image
from slickscope.segmentation.datasets.coco import list_images, parse_annotations
from slickscope.segmentation.datasets.discovery import find_labelled_images

SLICK_SEGMENTATIONS = {
    "polygon": [[15, 10, 45, 10, 45, 20, 15, 20]],
    "compressed_rle": COCO_RLE,
    "uncompressed_rle": {"size": SHAPE, "counts": [610, *[10, 30] * 29, 10, 620]},
}
EIGHTH_PIXEL_COORDINATES = st.floats(-20, 80).map(lambda value: round(8 * value) / 8)


def write_coco_file(path, segmentation, files=("a.png",)):
    return write_file(path, json.dumps(build_coco_document(segmentation, files=files)))


@pytest.mark.parametrize("segmentation", SLICK_SEGMENTATIONS.values(), ids=SLICK_SEGMENTATIONS)
def test_segmentation_encodings_produce_same_mask(tmp_path, segmentation):
    write_file(tmp_path / "images/val2017/a.png", OIL)
    write_file(tmp_path / "images/train2017/a.png", OIL)
    label_path = tmp_path / "annotations/instances_val2017.json"
    write_coco_file(label_path, segmentation, ["C:\\old\\a.png"])
    for dataset in (tmp_path, label_path):
        (labelled_image,) = find_labelled_images(dataset)
        assert labelled_image.split == "val"
        assert labelled_image.image.parent.name == "val2017"
        assert np.array_equal(labelled_image.read_class_masks(SHAPE)["oil"], OIL)


@given(st.lists(EIGHTH_PIXEL_COORDINATES, min_size=8, max_size=8))
def test_polygon_and_rle_masks_match_pycocotools(coordinates):
    (rle,) = coco_mask.frPyObjects([coordinates], *SHAPE)
    for segmentation in ([coordinates], {"size": SHAPE, "counts": rle["counts"].decode()}):
        (image,) = list_images(build_coco_document(segmentation))
        assert np.array_equal(parse_annotations(image, SHAPE)["oil"], coco_mask.decode(rle))


@pytest.mark.parametrize(
    ("segmentation", "keyword"),
    [
        ([], "box"),
        ({"size": SHAPE, "counts": COCO_RLE["counts"][:-3]}, "malformed"),
        ({"size": SHAPE, "counts": [2500, -100]}, "malformed"),
        ({"size": SHAPE, "counts": [2**62] * 4 + [2400]}, "malformed"),
        ([[1, 2, 3]], "malformed"),
    ],
)
def test_invalid_annotation_error_names_file_image_and_id(tmp_path, segmentation, keyword):
    write_file(tmp_path / "a.png", OIL)
    write_coco_file(tmp_path / "labels.json", segmentation)
    (labelled_image,) = find_labelled_images(tmp_path)
    with pytest.raises(InputError, match=rf"labels\.json: .*a\.png.*annotation 7 .*{keyword}"):
        labelled_image.read_class_masks(SHAPE)


def test_missing_image_does_not_affect_other_images(tmp_path):
    write_file(tmp_path / "a.png", OIL)
    write_coco_file(tmp_path / "labels.json", COCO_RLE, ["a.png", "absent.png"])
    with pytest.raises(InputError, match=r"absent\.png is missing"):
        find_labelled_images(tmp_path)

    errors = []
    labelled_images = find_labelled_images(tmp_path, on_error=errors.append)
    assert len(labelled_images) == 1
    assert len(errors) == 1


def test_real_datumaro_export_is_read(shared_directory):
    dataset = shared_directory / "data/photo/formats/datumaro/coco_dataset"
    with_boxes, with_polygons = find_labelled_images(dataset)
    class_masks = with_polygons.read_class_masks(open_image(with_polygons.image).size[::-1])
    assert [name for name, mask in class_masks.items() if mask.any()] == ["a", "b"]
    with pytest.raises(InputError, match="box"):
        with_boxes.read_class_masks(open_image(with_boxes.image).size[::-1])
