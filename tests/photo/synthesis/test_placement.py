import cv2
import numpy as np
import pytest
from photo_builders import compute_max_difference, make_ring_mask, make_smooth_spill
from PIL import Image

from slickscope.photo.structures.image_record import Scene
from slickscope.photo.synthesis.cutouts import extract_cutout
from slickscope.photo.synthesis.placement import Pose, resize_lanczos, transform_cutout

PIXELS = make_smooth_spill()


@pytest.mark.parametrize("size", [(90, 70), (700, 500)])
def test_lanczos_matches_pillow(size):
    resized = resize_lanczos(cv2.cvtColor(PIXELS, cv2.COLOR_RGB2RGBA), size)[..., :3]
    assert compute_max_difference(resized, Image.fromarray(PIXELS).resize(size, Image.LANCZOS)) <= 2


@pytest.mark.parametrize(
    ("rotation_deg", "flips", "reference_transform"),
    [
        (0, (False, False), np.copy),
        (0, (True, False), np.fliplr),
        (0, (False, True), np.flipud),
        (90, (False, False), np.rot90),
    ],
)
def test_flips_and_right_angles_are_lossless(rotation_deg, flips, reference_transform):
    cutout = extract_cutout(Scene(PIXELS, make_ring_mask().astype(np.uint8)), feather=False)
    pose = Pose(cutout.rgba.shape[1::-1], rotation_deg, flips, corner=(5, 9))

    layer = transform_cutout(cutout, pose, (400, 400), with_transmittance=False)

    rows, columns = layer.window
    assert (columns.start, rows.start) == (5, 9)
    assert np.array_equal(np.dstack([layer.pixels, layer.alpha]), reference_transform(cutout.rgba))
