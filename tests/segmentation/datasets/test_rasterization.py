import numpy as np
import shapely
from hypothesis import assume, example, given
from hypothesis import strategies as st
from label_builders import SHAPE, build_coco_document, build_labelme_document

from slickscope.segmentation.datasets import coco, labelme, yolo

COORDINATES = st.integers(-30, 70) | st.integers(-300, 340)
EDGE_TOLERANCE_PX = 1.5


def rasterize_in_all_formats(points):
    """Return the YOLO, Labelme and COCO masks of `points`. Integers are pixel corners."""
    normalized_values = (points / SHAPE[::-1]).ravel().tolist()
    yolo_line = " ".join(str(value) for value in [0, *normalized_values])
    labelme_document = build_labelme_document({"points": (points - 0.5).tolist()})
    (coco_image,) = coco.list_images(build_coco_document([points.ravel().tolist()]))
    return [
        yolo.parse_polygons(yolo_line, SHAPE, {0: "oil"})["oil"],
        labelme.parse_shapes(labelme_document, SHAPE)["oil"],
        coco.parse_annotations(coco_image, SHAPE)["oil"],
    ]


def test_polygon_that_encloses_image_fills_it():
    for mask in rasterize_in_all_formats(np.array([(-400, -300), (500, -300), (30, 390.0)])):
        assert mask.all()


@given(st.lists(st.tuples(COORDINATES, COORDINATES), min_size=3, max_size=8))
@example([(0, 0), (0, 7), (3, -2)])
def test_polygon_mask_matches_shapely_away_from_edges(vertices):
    # The YOLO parser rejects a polygon whose coordinates all exceed 1 as not normalized.
    assume(np.min(np.divide(vertices, SHAPE[::-1])) <= 1)
    y, x = np.indices(SHAPE) + 0.5
    polygon = shapely.Polygon(vertices)
    expected = shapely.contains_xy(polygon, x, y)
    is_far_from_edge = shapely.distance(polygon.exterior, shapely.points(x, y)) > EDGE_TOLERANCE_PX
    for mask in rasterize_in_all_formats(np.array(vertices, float)):
        assert np.array_equal(mask[is_far_from_edge], expected[is_far_from_edge])
