"""Each network trains for few steps: enough to show that it converges and that its model runs."""

import hashlib
import json
import zipfile

import numpy as np
import pytest
from radar_builders import (
    compute_dice,
    compute_pixel_offsets_m,
    make_disc_shape,
    simulate_oil_free_scene,
    simulate_scans_with_slick,
    write_scans,
)

from slickscope import radar
from slickscope.core.errors import InputError, UsageError
from slickscope.core.io.images import write_png
from slickscope.core.masks import OIL, WATER, compose_mask
from slickscope.radar.io.datasets import find_labelled_scenes
from slickscope.radar.models.detector import load_bundled_model
from slickscope.radar.preprocessing.enhancement import ECHO_RATIO_BY_GRAY_LEVEL
from slickscope.radar.settings import ReadSettings
from slickscope.radar.training.labelled_samples import build_labelled_sample


@pytest.fixture(scope="module")
def simulated_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("simulated")
    radar.simulate(directory / "marine", count=4, scans=3)
    radar.simulate(directory / "sar", count=4, geometry="map")
    return directory


def write_bright_disc_dataset(directory, rng, image_count):
    """Write a task that a network fits quickly, and that the bundled models cannot solve."""
    (directory / "images").mkdir(parents=True)
    (directory / "masks").mkdir()
    rows, columns = np.indices((200, 200))
    for index in range(image_count):
        center_row, center_column = rng.uniform(50, 150, 2)
        oil_mask = np.hypot(rows - center_row, columns - center_column) < 45
        image = rng.normal(np.where(oil_mask, 170, 90), 10).astype(np.uint8)
        write_png(directory / f"images/{index}.png", image)
        write_png(directory / f"masks/{index}.png", compose_mask(oil_mask))
    return directory


def test_unet_learns_from_images_and_masks(tmp_path, run_cli, rng):
    training_directory = write_bright_disc_dataset(tmp_path / "training", rng, 12)
    holdout_directory = write_bright_disc_dataset(tmp_path / "holdout", rng, 4)
    model_path = tmp_path / "sar.model"
    options = ["--geometry=map", "--steps=30", "--json"]
    status, stdout, _ = run_cli("radar", "train", training_directory, "-o", model_path, *options)
    assert status == 0
    assert json.loads(stdout)["preprocessing"] == {"map": "grey-1"}
    assert radar.evaluate(holdout_directory, model=model_path).scores["dice"] > 0.85
    with zipfile.ZipFile(model_path) as archive:
        assert archive.read("curves.png").startswith(b"\x89PNG")
        assert str(tmp_path.parent).encode() not in archive.read("card.json")


def test_step_count_training_is_deterministic_for_seed():
    def train_weights(seed):
        model = radar.train(simulated=8, geometry="map", steps=2, seed=seed, device="cpu")
        return model.members["network.onnx"]

    weights = train_weights(seed=0)
    assert train_weights(seed=0) == weights
    assert train_weights(seed=1) != weights


def test_paper_method_trains_yolo_and_exports_standalone_graph(simulated_directory):
    model = radar.train(simulated_directory / "marine/pictures", method="paper", steps=2)
    detection = radar.detect(simulated_directory / "marine/recordings/scene001", model=model)
    graph = model.members["network.onnx"]
    assert model.parameters["network"] == "yolo"
    assert detection.settings["method"] == "paper"
    assert graph != load_bundled_model("paper", "marine").members["network.onnx"]
    assert b"site-packages" not in graph


def test_implanting_fine_tunes_bundled_model_and_records_inputs(tmp_path):
    paths = write_scans(simulate_oil_free_scene().scans, tmp_path / "oil-free")
    model = radar.train(implant=tmp_path / "oil-free", steps=10)
    slick_shape = make_disc_shape(0, -700, 150)
    detection = radar.detect(simulate_scans_with_slick(slick_shape), model=model)
    assert compute_dice(detection.mask, slick_shape(*compute_pixel_offsets_m(detection))) > 0.85

    kinds = [entry["kind"] for entry in model.training_data]
    assert kinds == ["implanted", "simulated", "shipped model"]
    digests = {file["name"]: file["sha256"] for file in model.training_data[0]["input_files"]}
    assert digests == {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}


@pytest.mark.parametrize("dataset_name", ["marine", "marine/pictures"])
def test_labels_align_with_oil_in_polar_sample(simulated_directory, dataset_name):
    scenes = find_labelled_scenes(simulated_directory / dataset_name, ReadSettings())
    sample = build_labelled_sample(scenes[0])
    echo_ratio = ECHO_RATIO_BY_GRAY_LEVEL[sample.image]
    assert echo_ratio[sample.mask == OIL].mean() < 0.75 * echo_ratio[sample.mask == WATER].mean()


@pytest.mark.parametrize(
    ("arguments", "parameter"),
    [
        ({}, "implant"),
        ({"implant": "scans", "geometry": "map"}, "implant"),
        ({"simulated": 8, "steps": 5, "minutes": 1}, "steps"),
    ],
)
def test_train_rejects_missing_or_conflicting_arguments(arguments, parameter):
    with pytest.raises(UsageError) as error:
        radar.train(**arguments)
    assert error.value.parameter == parameter


def test_train_rejects_dataset_with_wrong_geometry(simulated_directory):
    with pytest.raises(InputError, match="geometry='map'"):
        radar.train(simulated_directory / "sar", steps=1)
    with pytest.raises(InputError, match="geometry='ppi'"):
        radar.train(simulated_directory / "marine/pictures", geometry="map", steps=1)
    with pytest.raises(InputError, match="clutter"):
        radar.train(implant=simulated_directory / "sar/images", steps=1)


def test_train_rejects_dataset_without_training_images(tmp_path, rng):
    with pytest.raises(InputError, match="labelled images"):
        radar.train(tmp_path, steps=1)
    write_bright_disc_dataset(tmp_path / "test", rng, 2)
    with pytest.raises(InputError, match="test split"):
        radar.train(tmp_path, steps=1)
