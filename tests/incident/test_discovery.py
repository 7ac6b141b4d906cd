"""The recursive search for result directories."""

import pytest
from result_builders import make_square_mask, write_detection, write_findings

from slickscope.core.errors import InputError
from slickscope.incident.discovery import find_result_directories
from slickscope.report import report


def test_manifest_path_selects_its_directory(tmp_path):
    write_detection(tmp_path / "other")
    directory = write_detection(tmp_path / "result")

    assert find_result_directories(directory / "result.json") == [directory]


@pytest.mark.parametrize(
    "remaining_names",
    [["matches.csv"], ["identifications.csv"], ["slicks.geojson", "observed.geojson"]],
)
def test_result_without_manifest_is_rejected(tmp_path, remaining_names):
    write_findings(tmp_path / "complete", "source", ("s1", "match", "Argo"))
    (tmp_path / "incomplete").mkdir()
    for name in remaining_names:
        (tmp_path / "incomplete" / name).write_text("measurement,verdict")

    with pytest.raises(InputError, match=r"incomplete: result\.json"):
        find_result_directories(tmp_path)


def test_report_export_named_like_a_result_file_is_skipped(tmp_path):
    directory = write_detection(tmp_path / "result", make_square_mask())
    report(tmp_path, tmp_path / "matches.html")
    assert (tmp_path / "matches.csv").exists()

    assert find_result_directories(tmp_path) == [directory]
