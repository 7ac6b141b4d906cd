"""`--overwrite` replaces only unmodified outputs, and never an input of the command."""

import re
import shutil

import numpy as np
import pytest
from file_trees import read_tree
from fluorescence_builders import make_library
from photo_builders import make_color_model

from slickscope import fluorescence, photo, radar

SYNTHESIZE = "photo synthesize --count 4 --size 64x48 -o out"
DETECT_PHOTOS = "photo detect photos/images --model photo.zip -o out"
MATCH = "fluorescence match oils.csv --suspects oils.csv -o out"
# A command, and a file that the user adds to its output.
ADDED_FILES = [
    ("radar simulate --count 1 --geometry map -o out", "images/scene002.png"),
    ("hyperspectral simulate --count 1 --size 32x32 -o out", "scene002.hdr"),
    ("photo simulate --count 1 --seas 1 --size 64x48 -o out", "seas/scene009.jpg"),
    ("fluorescence simulate --count 2 -o out", "spills/spill9.txt"),
    (f"{SYNTHESIZE} photos", "images/train/0000099.jpg"),
    (DETECT_PHOTOS, "scene001/cutout.png"),
    ("photo audit photos -o out", "overlays002.jpg"),
    (MATCH, "plot0001.png"),
]
# A command, and a file of its output in which the user changes one digit.
EDITED_FILES = [
    ("radar detect radar/recordings -o out", "scene001/result.json"),
    ("radar detect radar/recordings -o out", "scene001/slicks.geojson"),
    ("radar detect radar/recordings --window 3 -o out", "scene001/tracks.geojson"),
    ("radar detect radar/recordings --window 3 -o out", "scene001/0002/result.json"),
    (f"{SYNTHESIZE} photos", "labels/train/0000001.txt"),
    ("fluorescence simulate --count 2 -o out", "library.csv"),
    ("fluorescence convert oils.csv -o out/table.csv", "table.csv"),
    (MATCH, "matches.csv"),
    ("report result -o out/report.html", "report.csv"),
]
# A command, and a second one that would replace its output while reading from it.
SELF_OVERWRITES = [
    (f"{SYNTHESIZE} photos", f"{SYNTHESIZE} out"),
    (f"{SYNTHESIZE} photos", f"{SYNTHESIZE} photos --backgrounds out/images"),
    ("fluorescence convert oils.csv -o out/a.csv", "fluorescence convert out/a.csv -o out/a.csv"),
    (
        "photo outline photos/images/scene001.jpg --point 80,60 -o out",
        "photo outline out/overview/overview.png --point 80,60 -o out",
    ),
]


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("inputs")
    radar.simulate(directory / "radar", count=1, scans=6)
    radar.write(radar.detect(directory / "radar/recordings"), directory / "result")
    photo.simulate(directory / "photos", count=2, seas=1, size="160x120")
    make_color_model().save(directory / "photo.zip")
    fluorescence.write_table(make_library(np.random.default_rng(0), 2), directory / "oils.csv")
    return directory


@pytest.fixture
def output_directory(input_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(input_directory, tmp_path / "work"))
    return tmp_path / "work/out"


def assert_overwrite_is_rejected(run_cli, command, output_directory, path):
    tree = read_tree(output_directory)
    status, _, stderr = run_cli(*command.split(), "--overwrite")
    assert status == 1
    assert f"{path.name} is not in the manifest or was modified" in stderr
    assert read_tree(output_directory) == tree


@pytest.mark.parametrize(("command", "name"), ADDED_FILES)
def test_added_file_is_preserved(run_cli, output_directory, command, name):
    assert run_cli(*command.split())[0] == 0
    assert run_cli(*command.split(), "--overwrite")[0] == 0
    path = output_directory / name
    path.write_text("user data")
    assert_overwrite_is_rejected(run_cli, command, output_directory, path)


@pytest.mark.parametrize(("command", "name"), EDITED_FILES)
def test_same_length_edit_is_preserved(run_cli, output_directory, command, name):
    assert run_cli(*command.split())[0] == 0
    path = output_directory / name
    edited_content, edit_count = re.subn(rb"(?<=\.)[0-8]", b"9", path.read_bytes(), count=1)
    assert edit_count == 1
    path.write_bytes(edited_content)
    assert_overwrite_is_rejected(run_cli, command, output_directory, path)


@pytest.mark.parametrize(("first_command", "second_command"), SELF_OVERWRITES)
def test_input_is_never_replaced(run_cli, output_directory, first_command, second_command):
    assert run_cli(*first_command.split())[0] == 0
    if (output_directory / "scene001").exists():
        (output_directory / "scene001").rename(output_directory / "overview")
    tree = read_tree(output_directory)
    status, _, stderr = run_cli(*second_command.split(), "--overwrite")
    assert status in (1, 2), stderr
    assert read_tree(output_directory) == tree


def test_series_and_single_result_replace_each_other(run_cli, output_directory):
    command = "radar", "detect", "radar/recordings", "-o", "out", "--overwrite"
    for window, manifest_name in ((3, "series.json"), (6, "result.json"), (3, "series.json")):
        assert run_cli(*command, "--window", window)[0] == 0
        assert [path.name for path in output_directory.glob("scene001/*.json")] == [manifest_name]


def test_result_directory_is_rejected_as_input(run_cli, output_directory):
    status, _, stderr = run_cli("radar", "detect", "result", "-o", output_directory)
    assert status == 1
    assert "result" in stderr.removeprefix("error: result")
