import cv2
import numpy as np
import pytest
from photo_builders import SEA_COLOR, make_sea_image, make_spill_image

from slickscope.photo.structures.image_record import Scene
from slickscope.photo.synthesis.blending import blend_alpha, blend_pyramid, transfer_waves
from slickscope.photo.synthesis.cutouts import extract_cutout


@pytest.fixture
def layers():
    """A uniform background, a brighter foreground with stripes, and a step in alpha at x = 64."""
    background = np.full((64, 128, 3), 40, np.uint8)
    foreground = background + 100
    foreground[::2] += 40
    alpha = np.zeros((64, 128), np.uint8)
    alpha[:, 64:] = 255
    return background, foreground, alpha


def measure_wave_transmission(oil_color):
    """Return the contrast of the waves inside pasted oil, relative to the background's."""
    pixels, mask = make_spill_image(0, oil_color)
    cutout = extract_cutout(Scene(pixels, mask.astype(np.uint8)), feather=False)
    rows, columns = cutout.rgba.shape[:2]
    background = make_sea_image(5)[:rows, :columns]
    foreground = cutout.rgba[..., :3].copy()
    result = transfer_waves(background, foreground, cutout.transmittance, cutout.water_color)
    interior = cv2.erode(cutout.rgba[..., 3], np.ones((7, 7)), borderValue=0) > 0
    return result[interior, 1].std() / background[interior, 1].std()


def test_binary_alpha_copies_inputs_exactly(layers):
    background, foreground, alpha = layers
    assert np.array_equal(blend_alpha(*layers), np.where(alpha[..., None], foreground, background))


def test_pyramid_transition_is_wide_for_color_and_narrow_for_detail(layers):
    blended = blend_pyramid(*layers)[..., 0].astype(int)
    assert 55 < blended[32, 58] < 100
    assert abs(blended[32, 58] - blended[33, 58]) <= 1
    assert blended[32, 66] - blended[33, 66] == pytest.approx(40, abs=2)


def test_waves_show_through_sheen_but_not_crude():
    assert measure_wave_transmission(np.add(SEA_COLOR, 15)) > 0.8
    assert measure_wave_transmission((130, 50, 10)) < 0.3
