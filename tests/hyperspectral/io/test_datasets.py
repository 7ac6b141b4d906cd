import numpy as np
import pytest
import rasterio
from hyperspectral_builders import (
    SLICK_AREA_PX,
    make_spill,
    read_target_mask,
    write_polygons,
)

from slickscope import hyperspectral
from slickscope.core.errors import InputError
from slickscope.core.io.images import write_png
from slickscope.core.masks import OIL
from slickscope.hyperspectral.io.datasets import find_labelled_cubes
from slickscope.hyperspectral.settings import FitSettings


def test_label_directory_matches_stem_in_any_case(spill_path, tmp_path):
    _, target_mask = make_spill()
    label_directory = tmp_path / "masks"
    label_directory.mkdir()
    write_png(label_directory / "LINE.png", target_mask // OIL)
    np.testing.assert_array_equal(read_target_mask(spill_path, label_directory), target_mask)


def test_labels_default_to_sibling_file(spill_path):
    with pytest.raises(InputError, match=r"line_mask\.png") as error_info:
        read_target_mask(spill_path)
    assert error_info.value.parameter == "labels"

    _, target_mask = make_spill()
    write_png(spill_path.with_name("line_truth.png"), target_mask)
    np.testing.assert_array_equal(read_target_mask(spill_path), target_mask)


def test_scene_in_two_formats_is_rejected(spill_path):
    values, target_mask = make_spill()
    np.save(spill_path.with_suffix(".npy"), values)
    write_png(spill_path.with_name("line_mask.png"), target_mask)
    with pytest.raises(InputError, match="name collision"):
        hyperspectral.evaluate(spill_path.parent, split="tiles")


def test_requested_polygon_class_must_occur_in_some_scene(spill_path):
    cube = hyperspectral.read(spill_path)
    label_paths = [
        write_polygons(spill_path.with_name(f"{name}.geojson"), ((30, 40, 90, 70), {"class": name}))
        for name in ("agua", "petroleo")
    ]
    scenes = find_labelled_cubes([cube, cube], label_paths, FitSettings(classes="petroleo"))
    oil_counts = [np.count_nonzero(scene.read_target_mask(cube) == OIL) for scene in scenes]
    assert oil_counts == [0, SLICK_AREA_PX]
    with pytest.raises(InputError, match="agua, petroleo"):
        find_labelled_cubes([cube, cube], label_paths, FitSettings(classes="petrol"))


def test_requested_mask_class_must_occur_in_some_scene(spill_path):
    _, target_mask = make_spill()
    with pytest.raises(InputError, match="'3'"):
        read_target_mask(spill_path, target_mask // OIL, classes="3")


def test_binary_mask_is_not_relabelled_as_water_by_requested_class(spill_path):
    cube = hyperspectral.read(spill_path)
    _, target_mask = make_spill()
    masks = [target_mask // OIL, target_mask]
    _, binary_scene = find_labelled_cubes([cube, cube], masks, FitSettings(classes="1"))
    with pytest.raises(InputError, match=r"'1'.*oil"):
        binary_scene.read_target_mask(cube)


@pytest.mark.parametrize(
    ("scene_names", "label_name", "message_pattern"),
    [
        (["empty"], None, "no cube"),
        (["line.img", "cube.tif"], "absent", "absent: cannot be read"),
        (["line.img"], "oil.gpkg", "GeoJSON"),
        (["line.img"], "cube.tif", "6 bands"),
    ],
)
def test_error_identifies_incorrect_path(spill_path, scene_names, label_name, message_pattern):
    directory = spill_path.parent
    (directory / "empty").mkdir()
    (directory / "oil.gpkg").write_bytes(b"SQLite format 3")
    rasterio.open(directory / "cube.tif", "w", "GTiff", 9, 9, 6, dtype="uint8").close()
    scene_paths = [directory / name for name in scene_names]
    with pytest.raises(InputError, match=message_pattern):
        read_target_mask(scene_paths, directory / label_name if label_name else None)


@pytest.mark.parametrize("file_name", ["line.hdr", "line.img", "line_mask.png"])
def test_file_modified_between_passes_is_rejected(spill_path, file_name):
    _, target_mask = make_spill()
    write_png(spill_path.with_name("line_mask.png"), target_mask)
    (scene,) = find_labelled_cubes(spill_path, None, FitSettings())
    scene.read_target_mask(scene.open_cube())
    with spill_path.with_name(file_name).open("ab") as file:
        file.write(b"\n")
    with pytest.raises(InputError, match=f"{file_name} changed"):
        scene.read_target_mask(scene.open_cube())
