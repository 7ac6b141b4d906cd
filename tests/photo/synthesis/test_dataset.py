import pickle

import numpy as np
import pytest

from slickscope import photo


def test_single_spill_fills_only_training_split(spills, make_synthetic_set):
    with pytest.warns(UserWarning, match="no val or test split"):
        images = make_synthetic_set(spills[:1], split="8,1,1")
    assert images.counts == {"train": 20, "val": 0, "test": 0}


def test_pickled_split_works_in_data_loader(make_synthetic_set):
    from torch.utils.data import DataLoader

    images = make_synthetic_set(split="2,1,1")
    validation = pickle.loads(pickle.dumps(images.part("val")))

    pixels, class_maps = next(iter(DataLoader(validation, batch_size=8)))

    assert pixels.shape == (5, 240, 320, 3)
    assert class_maps.shape == (5, 240, 320)
    assert np.array_equal(pixels[0], images[10][0])


def test_set_epoch_changes_images_of_existing_views(make_synthetic_set):
    images = make_synthetic_set(split="2,1,1")
    validation = images.part("val")
    pixels_before, _ = validation[0]
    images.set_epoch(1)
    assert not np.array_equal(validation[0][0], pixels_before)


@pytest.mark.parametrize("seed", range(3))
def test_oil_free_images_are_evenly_spaced(make_synthetic_set, seed):
    images = make_synthetic_set(seed=seed, clean=0.5, count=6)
    assert [class_map.any() for _, class_map in images] == [True, False] * 3


@pytest.mark.parametrize(
    "changes",
    [{"blur": 3, "seed": 2}, {"size": "96x64"}, {"method": "paper", "split": "1,0"}, {"fog": None}],
)
def test_with_settings_equals_new_dataset(spills, backgrounds, changes):
    sources = (spills[:2], backgrounds[:2])
    settings = {"fog": 1, "blur": 1, "warn": print}
    original = photo.SyntheticSet(*sources, **settings)
    original_pixels, _ = original[0]

    changed = original.with_settings(warn=print, **changes)

    expected = photo.SyntheticSet(*sources, **settings | changes)
    assert np.array_equal(changed[0][0], expected[0][0])
    assert np.array_equal(original[0][0], original_pixels)
