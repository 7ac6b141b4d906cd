import numpy as np
from photo_builders import compute_iou, make_sea_image

from slickscope.photo.io.dataset_index import index_backgrounds
from slickscope.photo.synthesis.water_mask import compute_water_mask


def test_mask_excludes_tilted_sky_and_boat():
    y, x = np.indices((144, 192))
    sky_mask = y < 40 + 0.1 * x
    boat = np.s_[100:112, 80:110]
    pixels = make_sea_image(size=(192, 144))
    pixels[sky_mask] = (150, 185, 230)
    pixels[boat] = (240, 235, 230)

    water_mask = compute_water_mask(pixels) > 0

    assert not water_mask[sky_mask].any()
    assert not water_mask[boat].any()
    assert compute_iou(water_mask, ~sky_mask) > 0.85


def test_mask_excludes_real_skies(shared_directory):
    for record in index_backgrounds(shared_directory / "data/photo/usv_horizon", print):
        water_mask = compute_water_mask(record.decode_thumbnail())
        assert water_mask.any()
        assert not water_mask[: int(0.4 * len(water_mask))].any()
