"""A small rectangular slick, builders of label files that describe it, and file corruption."""

import base64
import io

import numpy as np
from hypothesis import strategies as st
from PIL import Image
from pycocotools import mask as coco_mask

from slickscope.core.io.images import read_grayscale
from slickscope.segmentation.datasets.classes import select_oil_classes
from slickscope.segmentation.datasets.discovery import compose_target_mask, find_labelled_images

SHAPE = (40, 60)
OIL = np.zeros(SHAPE, bool)
OIL[10:20, 15:45] = True

# The slick in each label format.
CORNERS = [[15, 10], [44, 10], [44, 19], [15, 19]]
YOLO_COORDINATES = "0.258333 0.2625 0.741667 0.2625 0.741667 0.4875 0.258333 0.4875"
YOLO_LINE = f"0 {YOLO_COORDINATES}"
COCO_RLE = {"size": SHAPE, "counts": coco_mask.encode(np.asfortranarray(OIL))["counts"].decode()}

_SYNTAX_BYTES = st.sampled_from([bytes([value]) for value in b"09-e,;:[&*!\n"])
_REPLACEMENTS = st.binary(min_size=1, max_size=4) | _SYNTAX_BYTES
# Lists of (offset, replacement bytes), for `apply_edits`.
EDITS = st.lists(st.tuples(st.integers(0, 10**4), _REPLACEMENTS), min_size=1, max_size=4)


def apply_edits(content, edits):
    content = bytearray(content)
    for offset, replacement in edits:
        start = offset % len(content)
        content[start : start + len(replacement)] = replacement
    return bytes(content)


def write_file(path, content):
    """Write an array as an image, or else bytes or text, creating the parent directories."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        Image.fromarray(content).save(path)
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def encode_base64_png(pixels):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "png")
    return base64.b64encode(buffer.getvalue()).decode()


def build_labelme_document(*shapes, image="a.png", size=SHAPE):
    return {
        "shapes": [{"label": "oil", **shape} for shape in shapes],
        "imagePath": image,
        "imageData": None,
        "imageHeight": size[0],
        "imageWidth": size[1],
    }


def build_coco_document(*segmentations, files=("a.png",), size=SHAPE):
    """Annotate the first of `files`. Annotation ids start at 7."""
    return {
        "images": [
            {"id": image_id, "file_name": file_name, "height": size[0], "width": size[1]}
            for image_id, file_name in enumerate(files)
        ],
        "annotations": [
            {"id": annotation_id, "image_id": 0, "category_id": 3, "segmentation": segmentation}
            for annotation_id, segmentation in enumerate(segmentations, 7)
        ],
        "categories": [{"id": 3, "name": "oil"}],
    }


def read_oil_mask(dataset):
    """Return the boolean oil mask of a dataset that contains exactly one image."""
    (labelled_image,) = find_labelled_images(dataset)
    class_masks = labelled_image.read_class_masks(read_grayscale(labelled_image.image).shape)
    return compose_target_mask(class_masks, select_oil_classes(class_masks), SHAPE) == 255
