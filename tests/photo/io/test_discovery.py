from photo_builders import make_sea_image, save_image

from slickscope import photo
from slickscope.photo.io.discovery import find_photos


def test_find_photos_skips_masks(tmp_path):
    photo_path = save_image(tmp_path / "a.png", make_sea_image())
    for name in ("a_mask.png", "SegmentationClass/a.png", "labels/a.png"):
        save_image(tmp_path / name, make_sea_image())
    assert find_photos([tmp_path]) == [photo_path]


def test_simulated_dataset_is_recognized_in_subdirectory(tmp_path, detector):
    photo.simulate(tmp_path / "dataset", count=1, seas=0, size="64x48")
    assert photo.evaluate(tmp_path, model=detector).scores["data"] == "simulated"
