import numpy as np
import pytest
from photo_builders import make_sea_image, make_spill_image, write_dataset

from slickscope import photo
from slickscope.core.errors import InputError
from slickscope.photo.settings import NetworkSettings
from slickscope.photo.training.data import prepare_training_data

BACKGROUNDS = [make_sea_image(seed) for seed in range(3)]


def test_held_out_photos_and_their_duplicates_do_not_leak(tmp_path):
    pairs = [make_spill_image(seed) for seed in range(12)]
    mirrored_pair = tuple(np.fliplr(array) for array in pairs[1])
    write_dataset(tmp_path, pairs[:4], "train")
    write_dataset(tmp_path, [pairs[0], *pairs[5:10]], "val")
    write_dataset(tmp_path, [mirrored_pair, pairs[11]], "test")

    warnings = []
    data = prepare_training_data(tmp_path, BACKGROUNDS, NetworkSettings(), warnings.append)

    expected_training = [f"images/train/{index}.png" for index in (0, 2, 3)]
    expected_validation = [f"images/val/{index}.png" for index in range(1, 6)]
    assert [record.name for record in data.photos] == expected_training
    assert [record.name for record in data.validation] == expected_validation
    assert "duplicates of test photos" in warnings[0]


def test_training_requires_two_distinct_spills():
    with pytest.raises(InputError, match="got 1"):
        photo.train([make_spill_image(), make_spill_image()], steps=1)


def test_synthetic_images_do_not_validate_alongside_their_sources(tmp_path, spills):
    real = write_dataset(tmp_path / "real", spills[:4])
    synthetic = tmp_path / "synthetic"
    photo.synthesize(real, synthetic, backgrounds=BACKGROUNDS, count=20, size="96x72", split="1,1")

    settings = NetworkSettings()
    assert prepare_training_data(synthetic, BACKGROUNDS, settings, print).validation
    assert not prepare_training_data([real, synthetic], BACKGROUNDS, settings, print).can_validate
