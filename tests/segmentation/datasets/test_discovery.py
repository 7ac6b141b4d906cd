import copy
import json
import unicodedata
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from label_builders import (
    COCO_RLE,
    CORNERS,
    OIL,
    SHAPE,
    YOLO_COORDINATES,
    YOLO_LINE,
    build_coco_document,
    build_labelme_document,
    encode_base64_png,
    read_oil_mask,
    write_file,
)

from slickscope.core.errors import InputError
from slickscope.segmentation.datasets.discovery import compose_target_mask, find_labelled_images

INVALID_JSON_VALUES = st.sampled_from(
    [None, True, -1, 0, 1e30, -1e308, 10**400, float("nan"), "", "oil", "\0", [], [[]], {}, [1, 2]]
)
JSON_DOCUMENTS = {
    "coco": build_coco_document(
        [[15, 10, 45, 10, 45, 20]], COCO_RLE, {"size": SHAPE, "counts": [5, 5, 2390]}
    ),
    "labelme": build_labelme_document(
        {"points": CORNERS},
        {"points": CORNERS[:2], "shape_type": "circle"},
        {"points": CORNERS[::2], "shape_type": "rectangle"},
        {"points": CORNERS[::2], "shape_type": "mask", "mask": encode_base64_png(OIL)},
    ),
}


def iterate_json_entries(container):
    """Yield (container, key) for every value that is nested in `container`."""
    keys = container if isinstance(container, dict) else range(len(container))
    for key in keys:
        yield container, key
        if isinstance(container[key], dict | list):
            yield from iterate_json_entries(container[key])


@pytest.fixture(scope="module")
def image_directory(tmp_path_factory):
    return write_file(tmp_path_factory.mktemp("labels") / "a.png", OIL).parent


@pytest.mark.parametrize(
    ("image_name", "mask_name"),
    [("a.jpg", "a_mask.png"), ("JPEGImages/a.jpg", "SegmentationClass/a.png")],
    ids=["roboflow", "pascal_voc"],
)
def test_mask_layouts_are_recognized(tmp_path, image_name, mask_name):
    write_file(tmp_path / image_name, np.zeros(SHAPE, np.uint8))
    write_file(tmp_path / mask_name, OIL)
    assert np.array_equal(read_oil_mask(tmp_path), OIL)


def test_yolo_label_in_image_directory_is_recognized(tmp_path):
    write_file(tmp_path / "a.png", OIL)
    write_file(tmp_path / "a.txt", YOLO_LINE)
    write_file(tmp_path / "README.txt", "Spills")
    assert np.array_equal(read_oil_mask(tmp_path), OIL)


def test_mask_of_different_size_is_rejected(tmp_path):
    write_file(tmp_path / "images/a.png", np.zeros(SHAPE, np.uint8))
    write_file(tmp_path / "masks/a.png", OIL.T.copy())
    with pytest.raises(InputError, match=r"a\.png: .*40 x 60.*60 x 40"):
        read_oil_mask(tmp_path)


@pytest.mark.parametrize(
    ("unmatched_name", "keyword"), [("images/b.png", "no mask"), ("masks/b.png", "no image")]
)
def test_unmatched_image_or_mask_is_rejected(tmp_path, unmatched_name, keyword):
    for name in ("images/a.png", "masks/a.png", unmatched_name):
        write_file(tmp_path / name, OIL)
    with pytest.raises(InputError, match=rf"b\.png: .*{keyword}"):
        find_labelled_images(tmp_path)


def test_yolo_split_without_labels_is_rejected(tmp_path):
    write_file(tmp_path / "classes.txt", "ship\r\nsheen\r\n")
    write_file(tmp_path / "images/train/a.png", OIL)
    write_file(tmp_path / "labels/train/a.txt", f"0 0 0 .1 0 .1 .1\n1 {YOLO_COORDINATES}")
    assert np.array_equal(read_oil_mask(tmp_path), OIL)

    write_file(tmp_path / "images/val/b.png", OIL)
    with pytest.raises(InputError, match="val images"):
        find_labelled_images(tmp_path)


def test_nested_datasets_keep_their_formats_and_class_names(tmp_path):
    for name, class_names in {"2024": "sheen, ship", "2025": "ship, sheen"}.items():
        write_file(tmp_path / name / "images/a.png", OIL)
        write_file(tmp_path / name / "labels/a.txt", YOLO_LINE)
        write_file(tmp_path / name / "data.yaml", f"names: [{class_names}]")
    write_file(tmp_path / "2026/images/a.png", OIL)
    write_file(tmp_path / "2026/masks/a.png", OIL)
    write_file(tmp_path / "labelme/a.png", OIL)
    document = build_labelme_document({"points": CORNERS, "label": "crude"})
    write_file(tmp_path / "labelme/a.json", json.dumps(document))

    slick_class_names = [
        name
        for labelled_image in find_labelled_images(tmp_path)
        for name, mask in labelled_image.read_class_masks(SHAPE).items()
        if np.array_equal(mask, OIL)
    ]
    assert slick_class_names == ["sheen", "ship", "oil", "crude"]

    write_file(tmp_path / "2027/images/a.png", OIL)
    with pytest.raises(InputError, match=r"2027: .*no labels"):
        find_labelled_images(tmp_path)


@pytest.mark.parametrize(
    "document",
    [build_labelme_document({"points": CORNERS}), build_coco_document(COCO_RLE)],
    ids=["labelme", "coco"],
)
def test_image_lookup_ignores_case_and_unicode_normalization(tmp_path, document):
    image_path = write_file(tmp_path / unicodedata.normalize("NFD", "Baie É.PNG"), OIL)
    text = json.dumps(document).replace("a.png", "D:\\\\old\\\\baie é.png")
    write_file(tmp_path / "labels.json", text)
    (labelled_image,) = find_labelled_images(tmp_path)
    assert labelled_image.image == image_path
    assert np.array_equal(labelled_image.read_class_masks(SHAPE)["oil"], OIL)


@pytest.mark.parametrize("document", JSON_DOCUMENTS.values(), ids=JSON_DOCUMENTS)
@given(st.lists(st.tuples(st.integers(0, 10**4), INVALID_JSON_VALUES), min_size=1, max_size=2))
def test_invalid_json_values_return_masks_or_raise_input_error(image_directory, document, edits):
    document = json.loads(json.dumps(document))
    for index, value in edits:
        entries = list(iterate_json_entries(document))
        container, key = entries[index % len(entries)]
        container[key] = copy.deepcopy(value)
    write_file(image_directory / "a.json", json.dumps(document))
    with suppress(InputError):
        for labelled_image in find_labelled_images(image_directory):
            class_masks = labelled_image.read_class_masks(SHAPE)
            assert all(mask.shape == SHAPE for mask in class_masks.values())


def test_compose_target_mask_gives_smaller_region_precedence():
    ship = np.zeros(SHAPE, bool)
    ship[12:15, 20:30] = True
    class_masks = {"ship": ship, "oil": OIL, "sea": np.ones(SHAPE, bool)}
    target_mask = compose_target_mask(class_masks, {"oil"}, SHAPE)
    assert np.array_equal(target_mask == 255, OIL & ~ship)
