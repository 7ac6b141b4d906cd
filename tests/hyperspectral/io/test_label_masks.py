from dataclasses import replace

import numpy as np
import pytest
import rasterio
import scipy.io
from hyperspectral_builders import (
    CRS,
    SLICK_BOX,
    TRANSFORM,
    make_spill,
    read_target_mask,
)

from slickscope import hyperspectral
from slickscope.core.errors import InputError
from slickscope.core.masks import NOT_OBSERVED, OIL, WATER
from slickscope.hyperspectral.io import envi
from slickscope.hyperspectral.io.label_masks import read_mask_labels


@pytest.fixture
def target_mask():
    _, mask = make_spill()
    return mask


def test_nan_in_probability_map_is_unlabelled(spill_path, target_mask):
    target_mask[:9] = NOT_OBSERVED
    probabilities = np.select([target_mask == OIL, target_mask == WATER], [0.9, 0.1], np.nan)
    np.testing.assert_array_equal(read_target_mask(spill_path, probabilities), target_mask)


def test_geotiff_nodata_is_unlabelled(spill_path, target_mask, tmp_path):
    target_mask[:9] = NOT_OBSERVED
    class_numbers = np.select([target_mask == OIL, target_mask == WATER], [1, 0], 255)
    profile = {
        "dtype": "uint8",
        "nodata": 255,
        "crs": CRS,
        "transform": rasterio.Affine(*TRANSFORM),
    }
    with rasterio.open(tmp_path / "m.tif", "w", "GTiff", 128, 128, 1, **profile) as dataset:
        dataset.write(class_numbers.astype(np.uint8), 1)
    np.testing.assert_array_equal(read_target_mask(spill_path, tmp_path / "m.tif"), target_mask)


def test_mask_without_oil_is_accepted(spill_path, target_mask):
    cloud_mask = np.where(target_mask == OIL, NOT_OBSERVED, WATER).astype(np.uint8)
    np.testing.assert_array_equal(read_target_mask(spill_path, cloud_mask), cloud_mask)
    class_numbers = np.where(target_mask == OIL, 2, 0)
    assert not read_mask_labels(class_numbers, hyperspectral.read(spill_path), ["1"]).any()


def test_mask_formats_give_identical_labels(spill_path, target_mask, tmp_path):
    binary_mask = target_mask // OIL
    np.save(tmp_path / "m.npy", target_mask == OIL)
    scipy.io.savemat(tmp_path / "m.mat", {"line_gt": binary_mask})
    envi.write_cube(tmp_path / "roi.img", binary_mask[..., None], {})
    for labels in (
        tmp_path / "m.npy",
        tmp_path / "m.mat",
        tmp_path / "roi.hdr",
        target_mask == OIL,
    ):
        np.testing.assert_array_equal(read_target_mask(spill_path, labels), target_mask)


def test_mat_variable_map_has_priority_over_mask(tmp_path):
    values, target_mask = make_spill()
    variables = {"mask": np.ones_like(target_mask), "img": values, "map": target_mask}
    scipy.io.savemat(tmp_path / "a.mat", variables)
    np.testing.assert_array_equal(read_target_mask(tmp_path / "a.mat"), target_mask)


@pytest.mark.parametrize("class_names", [["Oil", "Water"], ["Water", "Oil"], ["Oil"]], ids=" ".join)
def test_envi_classification_uses_class_names(spill_path, class_names):
    regions = {"Oil": (SLICK_BOX, OIL), "Water": (np.s_[:20], WATER)}
    class_numbers = np.zeros((128, 128, 1), np.uint8)
    expected = np.full((128, 128), NOT_OBSERVED if "Water" in class_names else WATER)
    for class_number, class_name in enumerate(class_names, start=1):
        box, label = regions[class_name]
        class_numbers[box] = class_number
        expected[box] = label
    data_path = spill_path.with_name("line_class.img")
    envi.write_cube(data_path, class_numbers, {"class names": ["Unclassified", *class_names]})
    data_path.with_suffix(".hdr").rename(f"{data_path}.hdr")
    np.testing.assert_array_equal(read_target_mask(spill_path), expected)


def test_result_mask_labels_only_its_source_scene(spill_path, tmp_path):
    detection = hyperspectral.detect(spill_path)
    result_directory = tmp_path / "results/line"
    hyperspectral.write(detection, result_directory)
    for labels in (
        result_directory.parent,
        result_directory,
        result_directory / "mask.tif",
        [str(result_directory / "mask.png")],
    ):
        np.testing.assert_array_equal(read_target_mask(spill_path, labels), detection.mask)

    cube = hyperspectral.read(spill_path)
    shifted_cube = replace(cube, georeference=cube.georeference.shift_origin(0, 128))
    with pytest.raises(InputError, match="misaligned"):
        read_target_mask(shifted_cube, result_directory / "mask.tif")
