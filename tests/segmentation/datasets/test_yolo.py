from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from label_builders import (
    EDITS,
    OIL,
    SHAPE,
    YOLO_COORDINATES,
    YOLO_LINE,
    apply_edits,
    read_oil_mask,
    write_file,
)

from slickscope.core.errors import InputError
from slickscope.segmentation.datasets.discovery import find_labelled_images
from slickscope.segmentation.datasets.yolo import parse_polygons

DATA_YAML = "path: /home/a/set\ntrain: images\nnc: 2\nnames:\n  0: oil\n  1: ship\n"
LABEL_DIALECTS = {
    "semicolons_and_decimal_commas": YOLO_LINE.replace(" ", ";").replace(".", ","),
    "tabs_and_decimal_commas": YOLO_LINE.replace(" ", "\t").replace(".", ","),
    "commas": YOLO_LINE.replace(" ", ","),
    "commas_and_spaces": YOLO_LINE.replace(" ", ", "),
    "spreadsheet_export": (
        f"\ufeffØresund labels, June 2026\r\n\r\nclass;x1;y1;x2;y2\r\n{YOLO_LINE};;\r\n;;;\r\n"
    ),
    "trailing_comment": f"{YOLO_LINE}  # by the quay",
}


@pytest.mark.parametrize("text", LABEL_DIALECTS.values(), ids=LABEL_DIALECTS)
def test_label_dialects_produce_same_mask(tmp_path, text):
    write_file(tmp_path / "Øresund 油/Images/Kai 1.PNG", OIL)
    write_file(tmp_path / "Øresund 油/LABELS/kai 1.TXT", text)
    write_file(tmp_path / "Øresund 油/Classes.TXT", "Ölfilm\r\n")
    (labelled_image,) = find_labelled_images(tmp_path)
    assert np.array_equal(labelled_image.read_class_masks(SHAPE)["Ölfilm"], OIL)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_dataset_is_read_despite_foreign_paths_in_data_yaml(tmp_path, encoding):
    label_text = f"0 0.0 0.0 0.1 0.0 0.1 0.1\r\n\r\n1 {YOLO_COORDINATES}\n"
    write_file(tmp_path / "data.yaml", "train: C:\\sets\\train\nnames: [ship, Oil spill]\n")
    write_file(tmp_path / "valid/images/a.png", np.zeros(SHAPE, np.uint8))
    write_file(tmp_path / "valid/labels/a.txt", label_text.encode(encoding))
    assert np.array_equal(read_oil_mask(tmp_path), OIL)
    assert find_labelled_images(tmp_path / "data.yaml")[0].split == "val"


@pytest.mark.parametrize(
    ("line", "keyword"),
    [("0 .5 .5 .2 .2", "box"), ("0 10 10 50 10 50 30", "normalized"), ("oil 0 0", "numbers")],
)
def test_parse_polygons_reports_invalid_line_number(line, keyword):
    with pytest.raises(InputError, match=f"line 2 .*{keyword}"):
        parse_polygons("\n" + line, SHAPE, {})


@pytest.mark.parametrize(
    "content",
    [bytes(range(256)) * 3, "a spill by the quay", bytes(200)],
    ids=["binary", "prose", "null_bytes"],
)
def test_unparsable_label_is_not_read_as_oil_free(tmp_path, content):
    write_file(tmp_path / "images/a.png", OIL)
    write_file(tmp_path / "labels/a.txt", content)
    (labelled_image,) = find_labelled_images(tmp_path)
    with pytest.raises(InputError, match=r"a\.txt: line 1"):
        labelled_image.read_class_masks(SHAPE)


def test_real_polygons_with_holes_match_shoelace_area(shared_directory):
    label_paths = (shared_directory / "data/photo/formats/yolo_holes/labels").iterdir()
    lines = [line for path in label_paths for line in path.read_text().splitlines()]
    assert lines
    for line in lines:
        x, y = np.array(line.split()[1:], float).reshape(-1, 2).T
        expected_fraction = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
        (mask,) = parse_polygons(line, (2000, 2000), {}).values()
        assert mask.mean() == pytest.approx(expected_fraction, rel=0.05)


@given(st.text("0123456789.-e naif\n", max_size=60))
def test_arbitrary_text_returns_masks_or_raises_input_error(text):
    with suppress(InputError):
        assert all(mask.shape == SHAPE for mask in parse_polygons(text, SHAPE, {}).values())


@given(EDITS, st.sampled_from(["data.yaml", "labels/a.txt"]))
def test_corrupt_file_returns_masks_or_raises_input_error(tmp_path_factory, edits, file_name):
    directory = tmp_path_factory.getbasetemp() / "corrupt_yolo"
    write_file(directory / "images/a.png", OIL)
    write_file(directory / "data.yaml", DATA_YAML)
    write_file(directory / "labels/a.txt", f"0 {YOLO_COORDINATES}\n1 {YOLO_COORDINATES}\n")
    write_file(directory / file_name, apply_edits((directory / file_name).read_bytes(), edits))
    with suppress(InputError):
        class_masks = find_labelled_images(directory)[0].read_class_masks(SHAPE)
        assert all(mask.shape == SHAPE for mask in class_masks.values())
