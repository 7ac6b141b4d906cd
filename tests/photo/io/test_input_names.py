from pathlib import Path

import pytest

from slickscope.photo.io.input_names import InputNames


@pytest.mark.parametrize("input_name", [".", "data.yaml"])
def test_name_is_relative_to_single_dataset(tmp_path, input_name):
    input_path = tmp_path / input_name
    names = InputNames([input_path])
    assert names.get_name(input_path, tmp_path / "images/a.jpg") == "images/a.jpg"


def test_names_are_unique_across_inputs_with_same_name(tmp_path):
    directories = [tmp_path / "first/dataset", tmp_path / "second/dataset"]
    files = [tmp_path / "first/a.jpg", tmp_path / "second/a.jpg"]
    for directory in directories:
        directory.mkdir(parents=True)
    names = InputNames(directories + files)
    assert [names.get_name(directory, directory / "a.jpg") for directory in directories] == [
        "dataset/a.jpg",
        "dataset (2)/a.jpg",
    ]
    assert [names.get_name(path, path) for path in files] == ["a.jpg", "a.jpg (2)"]


def test_remove_directories_replaces_only_leading_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    directory = Path("data")
    directory.mkdir()
    message = f"data/labels/data/a.txt: no image in {directory.absolute()}/images"
    expected = "labels/data/a.txt: no image in images"
    assert InputNames([directory]).remove_directories(message) == expected
