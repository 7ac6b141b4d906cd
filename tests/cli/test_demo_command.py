"""The `slickscope demo` command."""

import json
import shutil
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from result_builders import read_page_text

from slickscope.demo.sensors import SENSOR_RUNNERS
from slickscope.report import report

AREA_TOLERANCE = 0.15  # relative to the ground truth
INTERRUPTED_STATUS = 130


@dataclass(frozen=True)
class DemoRun:
    directory: Path
    json_output: dict
    imported_modules: set[str]

    def read_areas_m2(self, sensor):
        paths = sorted((self.directory / "results" / sensor).rglob("result.json"))
        return [json.loads(path.read_text())["oil_area_m2"] for path in paths]


@pytest.fixture(scope="module")
def demo_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("demo") / "demo"
    python_command = [sys.executable, "-X", "importtime", "-m", "slickscope"]
    process = subprocess.run(
        [*python_command, "demo", "-o", directory, "--json"],
        capture_output=True,
        text=True,
        check=True,
    )
    imported_modules = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    return DemoRun(directory, json.loads(process.stdout), imported_modules)


@pytest.fixture
def demo_copy(demo_run, tmp_path):
    return shutil.copytree(demo_run.directory, tmp_path / "demo")


def test_demo_imports_no_optional_dependency(demo_run):
    assert "onnxruntime" in demo_run.imported_modules
    assert demo_run.imported_modules.isdisjoint({"torch", "ultralytics", "onnx", "gradio"})


def test_detected_areas_match_ground_truth(demo_run):
    ground_truth = demo_run.json_output["truth"]
    expected_areas_m2 = {
        "radar": ground_truth["radar"]["oil_area_m2"],
        "hyperspectral": [ground_truth["hyperspectral"]["oil_area_m2"]],
        "photo": [ground_truth["photo"]["oil_area_m2"]],
    }
    for sensor, areas_m2 in expected_areas_m2.items():
        assert demo_run.read_areas_m2(sensor) == pytest.approx(areas_m2, rel=AREA_TOLERANCE), sensor


def test_report_combines_all_sensors(demo_run):
    ground_truth = demo_run.json_output["truth"]["fluorescence"]
    summary = " ".join(demo_run.json_output["summary"])

    assert "More than one sensor observed 2 slicks: radar, hyperspectral and photo." in summary
    assert "m³" in summary
    assert f"the oil class {ground_truth['class']}." in summary
    assert f"the suspect source {ground_truth['source']}," in summary
    assert "Area by time and sensor" in read_page_text(demo_run.directory / "report.html")


def test_training_set_is_synthesized(demo_run):
    assert len(list(demo_run.directory.glob("training-set/images/*/*.jpg"))) == 12


def test_copied_results_reproduce_the_simulated_report(demo_run, tmp_path):
    shutil.copytree(demo_run.directory / "results", tmp_path / "copy")

    outcome = report(tmp_path / "copy", tmp_path / "report.html", title="Slickscope demo")

    assert "This incident is simulated" in read_page_text(outcome.page)
    for path in outcome.files:
        assert path.read_bytes() == (demo_run.directory / path.name).read_bytes(), path.name


def test_outputs_contain_no_staging_path(demo_run):
    for path in demo_run.directory.rglob("*.json*"):
        assert ".partial" not in path.read_text(), path
    with zipfile.ZipFile(demo_run.directory / "simulated/fluorescence/library.zip") as model:
        (training_input,) = json.loads(model.read("card.json"))["training_data"]
    assert training_input["path"] == "library.csv"


def test_existing_demo_requires_overwrite(demo_copy, run_cli):
    status, _, stderr = run_cli("demo", "-o", demo_copy)

    assert status == 1
    assert "--overwrite" in stderr


def test_overwrite_rejects_added_file(demo_copy, run_cli):
    (demo_copy / "results/photo/drone/notes.txt").write_text("notes")

    status, _, stderr = run_cli("demo", "-o", demo_copy, "--overwrite")

    assert status == 1
    assert "notes.txt" in stderr


def test_interrupted_overwrite_preserves_existing_demo(demo_copy, run_cli, monkeypatch):
    def raise_interrupt(*_arguments):
        raise KeyboardInterrupt

    # The first sensor runs only after the output directory has been accepted.
    monkeypatch.setitem(SENSOR_RUNNERS, "radar", raise_interrupt)

    status, _, _ = run_cli("demo", "-o", demo_copy, "--overwrite")

    assert status == INTERRUPTED_STATUS
    assert list(demo_copy.parent.iterdir()) == [demo_copy]
    assert (demo_copy / "report.html").exists()
