import numpy as np
import pytest
from photo_builders import MAGENTA, make_spill_image, save_image

from slickscope import photo
from slickscope.core.errors import InputError


def test_overlay_changes_only_labelled_pixels():
    pixels, mask = make_spill_image()
    image = photo.overlay(pixels, mask.astype(np.uint8))
    assert np.array_equal(image[~mask], pixels[~mask])
    assert not (image[mask] == MAGENTA).all(axis=1).any()


def test_overlay_accepts_paths(tmp_path):
    pixels, mask = make_spill_image()
    class_map = mask.astype(np.uint8)
    image = photo.overlay(
        save_image(tmp_path / "a.png", pixels), save_image(tmp_path / "b.png", class_map)
    )
    assert np.array_equal(image, photo.overlay(pixels, class_map))


def test_overlay_rejects_mismatched_shape():
    pixels, mask = make_spill_image()
    with pytest.raises(InputError) as raised:
        photo.overlay(pixels, mask[:100])
    assert raised.value.parameter == "classes"
