"""The inputs of `report`, its reproducibility, and its handling of existing files."""

import shutil
import zipfile

import pytest
from result_builders import (
    make_detection,
    make_square_mask,
    read_page_text,
    write_detection,
)

from slickscope import fluorescence
from slickscope.core.errors import OutputError, UsageError
from slickscope.core.io.staging import get_staging_path
from slickscope.report import report

FILE_NAMES = (
    "report.html",
    "report.geojson",
    "report.kml",
    "report.csv",
    "report.zip",
    "report-current.zip",
)
MANIFEST_NAME = ".report.html.manifest"


@pytest.fixture
def result_directory(tmp_path):
    return write_detection(tmp_path / "results/radar", make_square_mask())


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_detection_gives_same_bytes_as_its_directory(tmp_path, result_directory):
    report(result_directory, tmp_path / "saved/report.html")
    report(make_detection(make_square_mask()), tmp_path / "unsaved/report.html")

    assert read_directory(tmp_path / "unsaved") == read_directory(tmp_path / "saved")


def test_findings_are_accepted_alone_and_in_a_mixed_list(tmp_path, result_directory):
    fluorescence.simulate(tmp_path / "spectra", count=2)
    suspects_path = tmp_path / "spectra/ships/suspects.csv"
    findings = fluorescence.match(suspects_path, suspects_path)
    detection = make_detection(make_square_mask(), sensor="photo")

    single = report(findings, tmp_path / "single.html")
    mixed = report([result_directory, findings, detection], tmp_path / "mixed.html")

    assert (single.verdict, single.results) == (None, 1)
    assert (mixed.verdict, mixed.results, mixed.slicks) == ("oil", 3, 2)
    assert "Some results are simulated: suspects." in read_page_text(mixed.page)


def test_bytes_do_not_depend_on_directory(tmp_path, result_directory, monkeypatch):
    write_detection(tmp_path / "results/photo", make_square_mask(50), sensor="photo", minutes=1)
    report(tmp_path / "results", tmp_path / "first/report.html")
    shutil.copytree(tmp_path / "results", tmp_path / "moved/copy", copy_function=shutil.copyfile)
    monkeypatch.chdir(tmp_path / "moved")

    report("copy", "second/report.html")

    assert read_directory(tmp_path / "moved/second") == read_directory(tmp_path / "first")


def test_files_contain_no_current_date(tmp_path):
    detection = make_detection(make_square_mask(), minutes=None)

    page_path = report(detection, tmp_path / "report.html").page

    assert "UTC" not in read_page_text(page_path).replace("Time, UTC", "")
    for name in ("report.zip", "report-current.zip"):
        with zipfile.ZipFile(tmp_path / name) as archive:
            assert {member.date_time for member in archive.infolist()} == {(1980, 1, 1, 0, 0, 0)}
            years_since_1900, month, day = archive.read("slicks.dbf")[1:4]
        assert (years_since_1900, month, day) == (80, 1, 1)


@pytest.mark.parametrize("name", FILE_NAMES)
def test_overwrite_preserves_modified_file(tmp_path, result_directory, name):
    output_directory = tmp_path / "output"
    report(result_directory, output_directory / "report.html")
    content = bytearray((output_directory / name).read_bytes())
    content[len(content) // 2] ^= 1  # an edit that changes neither the size nor the header
    (output_directory / name).write_bytes(content)
    expected_files = read_directory(output_directory)

    with pytest.raises(OutputError, match=name):
        report(result_directory, output_directory / "report.html", overwrite=True)

    assert read_directory(output_directory) == expected_files


def test_staging_files_of_killed_run_are_removed(tmp_path, result_directory):
    output_directory = tmp_path / "output"
    for name in FILE_NAMES:
        staging_directory = get_staging_path(output_directory / name, "0123456789ab")
        staging_directory.mkdir(parents=True)
        (staging_directory / "content").write_text("truncated")

    report(result_directory, output_directory / "report.html")

    assert {path.name for path in output_directory.iterdir()} == {*FILE_NAMES, MANIFEST_NAME}


@pytest.mark.parametrize(("output", "suggestion"), [("r7/", "r7/report.html"), ("a.pdf", "a.html")])
def test_output_without_html_suffix_is_rejected(tmp_path, result_directory, output, suggestion):
    with pytest.raises(UsageError, match=suggestion) as error:
        report(result_directory, f"{tmp_path}/{output}")

    assert error.value.parameter == "output"
    assert [path.name for path in tmp_path.iterdir()] == ["results"]


def test_htm_suffix_is_accepted_in_any_case(tmp_path, result_directory):
    assert report(result_directory, tmp_path / "a.HTM").page.is_file()


@pytest.mark.parametrize(("parameter", "value"), [("overwrite", "no"), ("title", 7)])
def test_argument_of_wrong_type_is_rejected(tmp_path, result_directory, parameter, value):
    with pytest.raises(UsageError) as error:
        report(result_directory, tmp_path / "report.html", **{parameter: value})

    assert error.value.parameter == parameter
