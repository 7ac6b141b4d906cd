"""The `slickscope report` command."""

import json
import shutil
from pathlib import Path

import pytest
from result_builders import make_square_mask, update_manifest, write_detection

FILE_NAMES = {"r.html", "r.geojson", "r.kml", "r.csv", "r.zip", "r-current.zip"}
MANIFEST_NAME = ".r.html.manifest"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def result_directory(tmp_path):
    return write_detection(tmp_path / "results/day 1/pass", make_square_mask())


def list_names(directory):
    return {path.name for path in Path(directory).iterdir()}


def assert_report_fails_without_output(run_cli, expected_text):
    status, stdout, stderr = run_cli("report", "results", "-o", "output/r.html")
    assert (status, stdout) == (1, "")
    assert "day 1" in stderr
    assert expected_text in stderr
    assert list_names(".") == {"results"}


def test_results_are_found_recursively_and_counted_once(result_directory, run_cli):
    shutil.copytree(result_directory, "results/day 2/pass")
    shutil.copytree(result_directory, "results/.1f2e.partial")
    Path("results/result.json").write_text('{"another": "program"}')
    Path("link").symlink_to(result_directory)

    status, stdout, stderr = run_cli(
        "report", "results", result_directory, "link", "-o", "output/r.html", "--json"
    )

    assert (status, stderr) == (0, "")
    document = json.loads(stdout)
    assert (document["verdict"], document["results"], document["slicks"]) == ("oil", 2, 2)
    assert set(document["files"]) == {f"output/{name}" for name in FILE_NAMES}
    assert list_names("output") == {*FILE_NAMES, MANIFEST_NAME}
    assert "day 2_pass" in Path("output/r.csv").read_text()


def test_existing_report_requires_overwrite(result_directory, run_cli):
    command = ("report", "results", "-o", "results/r.html")
    _, stdout, _ = run_cli(*command)
    assert stdout.startswith("Oil was found.\n")

    status, _, stderr = run_cli(*command)
    assert status == 1
    assert "--overwrite" in stderr

    Path("results/r.html").unlink()
    for _ in range(2):  # first with the page missing, and then with all files present
        status, _, stderr = run_cli(*command, "--overwrite")
        assert status == 0, stderr
    assert list_names("results") == {*FILE_NAMES, MANIFEST_NAME, "day 1"}


@pytest.mark.parametrize("name", sorted(FILE_NAMES))
def test_overwrite_rejects_file_not_in_manifest(result_directory, run_cli, name):
    Path(name).write_text("notes on the Slickscope report")

    status, _, stderr = run_cli("report", "results", "-o", "r.html", "--overwrite")

    assert status == 1
    assert f"{name} is not in the manifest" in stderr
    assert list_names(".") == {"results", name}


def test_overwrite_rejects_file_of_a_result(result_directory, run_cli):
    status, _, stderr = run_cli(
        "report", "results", "-o", result_directory / "slicks.html", "--overwrite"
    )

    assert status == 1
    assert "slicks.geojson" in stderr


@pytest.mark.parametrize(
    ("name", "content", "expected_text"),
    [
        ("result.json", '{"format": 1, "sen', "JSON"),
        ("result.json", "[]", "corrupt"),
        ("observed.geojson", "{}", "corrupt"),
        ("overview.png", "not an image", "overview.png"),
        ("slicks.geojson", '{"features": []}', "slick 1"),
    ],
)
def test_corrupt_file_is_rejected(result_directory, run_cli, name, content, expected_text):
    (result_directory / name).write_text(content)

    assert_report_fails_without_output(run_cli, expected_text)


@pytest.mark.parametrize("name", ["result.json", "slicks.geojson"])
def test_missing_file_is_rejected(result_directory, run_cli, name):
    (result_directory / name).unlink()

    assert_report_fails_without_output(run_cli, name)


@pytest.mark.parametrize(
    ("key", "value", "expected_text"),
    [
        ("format", 2, "Upgrade"),
        ("verdict", "clear", "verdict"),
        ("oil_area_m2", "large", "oil_area_m2"),
        ("time", "noon", "time"),
        ("sensor", "sonar", "sonar"),
    ],
)
def test_invalid_manifest_value_is_rejected(result_directory, run_cli, key, value, expected_text):
    update_manifest(result_directory, **{key: value})

    assert_report_fails_without_output(run_cli, expected_text)


@pytest.mark.parametrize(
    ("directory", "page", "expected_status", "expected_text"),
    [
        ("absent", "r.html", 1, "no such directory"),
        ("empty", "r.html", 1, "no results"),
        ("results", "empty", 2, "--output"),
        ("results", "r.CSV", 2, "--output"),
    ],
)
def test_invalid_arguments_are_rejected(
    result_directory, run_cli, directory, page, expected_status, expected_text
):
    Path("empty").mkdir()

    status, _, stderr = run_cli("report", directory, "-o", page)

    assert status == expected_status
    assert expected_text in stderr


def test_only_results_of_simulated_files_are_marked_simulated(run_cli):
    run_cli("radar", "simulate", "-o", "dataset", "--count", 1, "--geometry", "map")
    shutil.copy("dataset/images/scene001.png", "dataset/images/unlisted.png")
    run_cli("radar", "detect", "dataset/images", "--geometry", "map", "-o", "results")

    _, stdout, _ = run_cli("report", "results", "-o", "r.html")

    assert "Some results are simulated: scene001." in stdout
