import json
from contextlib import suppress

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from label_builders import (
    CORNERS,
    OIL,
    SHAPE,
    build_labelme_document,
    encode_base64_png,
    read_oil_mask,
    write_file,
)

from slickscope.core.errors import InputError
from slickscope.core.io.images import open_image, read_grayscale
from slickscope.core.io.text import read_json
from slickscope.segmentation.datasets.discovery import find_labelled_images
from slickscope.segmentation.datasets.labelme import parse_shapes

SLICK_MASK_PNG = encode_base64_png(np.ones((10, 30), bool))
SLICK_SHAPES = {
    "polygon": {"points": CORNERS},
    "rectangle": {"points": CORNERS[2::-2], "shape_type": "rectangle"},
    "mask": {"points": CORNERS[::2], "shape_type": "mask", "mask": SLICK_MASK_PNG},
}


@pytest.mark.parametrize("shape", SLICK_SHAPES.values(), ids=SLICK_SHAPES)
@pytest.mark.parametrize("is_embedded", [False, True])
def test_shape_types_produce_same_mask(tmp_path, shape, is_embedded):
    image = np.zeros(SHAPE, np.uint8)
    if not is_embedded:
        write_file(tmp_path / "é.png", image)
    document = {
        "shapes": [{"label": "oil", **shape}],
        "imagePath": "D:\\spills\\é.png",
        "imageData": encode_base64_png(image) if is_embedded else None,
    }
    write_file(tmp_path / "label.json", json.dumps(document))
    assert np.array_equal(read_oil_mask(tmp_path), OIL)


def test_circle_matches_analytic_area():
    circle = {"label": "a", "shape_type": "circle", "points": [[200, 200], [290, 320]]}
    mask = parse_shapes({"shapes": [circle]}, (400, 400))["a"]
    assert np.count_nonzero(mask) == pytest.approx(np.pi * 150**2, rel=0.01)


@pytest.mark.parametrize(("left", "top"), [(-5, -3), (50, 35), (70, 0), (-40, 0)])
def test_mask_shape_is_clipped_to_image(left, top):
    points = [[left, top], [left + 29, top + 9]]
    shape = {"points": points, "shape_type": "mask", "mask": SLICK_MASK_PNG}
    mask = parse_shapes(build_labelme_document(shape), SHAPE)["oil"]
    y, x = np.indices(SHAPE)
    assert np.array_equal(mask, (x >= left) & (x < left + 30) & (y >= top) & (y < top + 10))


def test_parse_shapes_rejects_oil_labelled_only_by_line():
    document = build_labelme_document({"shape_type": "linestrip", "points": CORNERS})
    with pytest.raises(InputError, match="polygon"):
        parse_shapes(document, SHAPE)


def test_image_path_that_contradicts_file_name_is_rejected(tmp_path):
    write_file(tmp_path / "a.png", OIL)
    write_file(tmp_path / "b.png", OIL)
    write_file(tmp_path / "b.json", json.dumps({"shapes": [], "imagePath": "a.png"}))
    with pytest.raises(InputError, match=r"b\.png.*a\.png.*imagePath"):
        find_labelled_images(tmp_path)


def test_real_files_of_three_labelme_versions_agree(shared_directory):
    areas = []
    for path in sorted((shared_directory / "data/photo/formats/labelme").glob("*/primitives.json")):
        image_shape = read_grayscale(path.with_suffix(".jpg")).shape
        areas.append(np.count_nonzero(parse_shapes(read_json(path), image_shape)["circle"]))
    assert len(areas) == 3
    assert min(areas) > 0.99 * max(areas) > 5000


def test_real_file_with_self_referential_image_path_is_read(shared_directory):
    label_path = shared_directory / "data/photo/formats/labelme/HEAD/apc2016_obj3.json"
    (labelled_image,) = find_labelled_images(label_path)
    polygon = shapely.Polygon(read_json(labelled_image.label)["shapes"][0]["points"])
    class_masks = labelled_image.read_class_masks(open_image(labelled_image.image).size[::-1])
    assert np.count_nonzero(class_masks["shelf"]) == pytest.approx(polygon.area, rel=0.01)


@given(
    st.sampled_from(["polygon", "circle", "rectangle", "mask", "point", "blob"]),
    st.lists(st.lists(st.floats(width=32) | st.none(), max_size=3), max_size=4),
)
def test_arbitrary_shape_returns_mask_or_raises_input_error(shape_type, points):
    shapes = [{"label": "a", "shape_type": shape_type, "points": points}]
    with suppress(InputError):
        assert parse_shapes({"shapes": shapes}, SHAPE)["a"].shape == SHAPE
