import numpy as np
import pytest
from photo_builders import MAGENTA, make_sea_image, save_image
from PIL import Image

from slickscope import photo
from slickscope.core.errors import OutputError


def test_true_area_matches_area_from_tags_and_mask(tmp_path, detector):
    *oil_scenes, oil_free_scene = photo.simulate(tmp_path, count=4, seas=0, size="320x240")

    for scene in oil_scenes:
        camera = photo.read(tmp_path / f"images/{scene['name']}.jpg").camera
        pixels = make_sea_image()
        pixels[np.asarray(Image.open(tmp_path / f"masks/{scene['name']}.png")) > 0] = MAGENTA
        detection = photo.detect(photo.Photo(pixels, camera=camera), model=detector)
        assert detection.oil_area_m2 == pytest.approx(scene["oil_area_m2"], rel=0.05)
    assert oil_free_scene == {"name": "scene004", "oil": False, "oil_area_m2": 0}


def test_overwrite_replaces_only_unmodified_dataset(tmp_path):
    def simulate_with_overwrite(directory):
        photo.simulate(directory, count=1, seas=0, size="64x48", overwrite=True)

    simulate_with_overwrite(tmp_path)
    simulate_with_overwrite(tmp_path)
    with pytest.raises(OutputError, match=r"scene001\.jpg"):
        simulate_with_overwrite(tmp_path / "images")
    save_image(tmp_path / "notes/user.jpg", make_sea_image())
    with pytest.raises(OutputError, match=r"user\.jpg"):
        simulate_with_overwrite(tmp_path)
