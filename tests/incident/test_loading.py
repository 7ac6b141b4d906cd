"""The sources from which an incident is loaded, and the names of its results."""

import shutil

import pytest
from result_builders import (
    make_detection,
    make_square_mask,
    write_detection,
    write_findings,
)

from slickscope import read_result
from slickscope.core.errors import UsageError
from slickscope.core.io.input_files import InputFile
from slickscope.core.io.results import write
from slickscope.core.series import Series
from slickscope.incident.loading import open_incident


def load_result_names(results):
    with open_incident(results) as incident:
        return [result.name for result in incident.results]


def make_series(window_count):
    return Series(window_count, lambda index: make_detection(make_square_mask(), minutes=index))


def test_result_reached_through_several_links_is_loaded_once(tmp_path):
    root = tmp_path / "results"
    write_detection(root / "clear")
    target = write_detection(tmp_path / "external/oil", make_square_mask())
    (root / "first_link").symlink_to(target)
    (root / "second_link").symlink_to(target)
    (root / "cycle").symlink_to(root)

    with open_incident(root) as incident:
        assert incident.verdict == "oil"
        assert len(incident.results) == 2
        assert len(incident.slicks) == 1


def test_numbered_images_are_not_windows_of_a_video(tmp_path):
    for name in ("0001", "0002"):
        inputs = (InputFile(f"{name}.JPG"),)
        write_detection(tmp_path / "images" / name, sensor="photo", position=None, inputs=inputs)
    frame = make_detection(sensor="photo", position=None, inputs=(InputFile("0001.mp4"),))
    write(Series(2, lambda _index: frame), tmp_path / "video")

    assert load_result_names(tmp_path) == ["0001", "0002", "video/0001", "video/0002"]


def test_windows_keep_their_names_when_one_is_removed(tmp_path):
    write(make_series(3), tmp_path / "watch")
    shutil.rmtree(tmp_path / "watch/0002")

    assert load_result_names(tmp_path) == ["watch/0001", "watch/0003"]


def test_read_results_are_named_after_their_directories(tmp_path):
    write(make_series(2), tmp_path / "watch")
    write_detection(tmp_path / "flight", minutes=5)
    write_findings(tmp_path / "class", "class", ("s1", "match", "diesel"))
    results = [read_result(tmp_path / name) for name in ("watch", "flight", "class")]
    expected_names = ["watch/0001", "watch/0002", "flight", "class"]

    assert load_result_names(results) == expected_names
    assert load_result_names([*results, tmp_path]) == expected_names
    assert load_result_names(results[1]) == ["flight"]


def test_unsaved_results_get_unique_names_from_input_or_sensor(tmp_path):
    detection = make_detection(minutes=5, inputs=(InputFile("scan.pol.zst"),))
    results = [
        make_series(2),
        detection,
        detection,
        write_detection(tmp_path / "scan", minutes=6),
        make_detection(minutes=7),
    ]

    assert load_result_names(results) == ["radar/0001", "radar/0002", "scan_2", "scan", "radar_2"]


def test_temporary_files_are_removed_on_exit():
    with open_incident(make_detection()) as incident:
        directory = incident.observations[0].directory
        assert (directory / "overview.png").is_file()

    assert not directory.exists()


@pytest.mark.parametrize("results", [[], [3], [None], object(), make_square_mask()])
def test_invalid_sources_are_rejected(results):
    with pytest.raises(UsageError) as error:
        load_result_names(results)

    assert error.value.parameter == "results"
