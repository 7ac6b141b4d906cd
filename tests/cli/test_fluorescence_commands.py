import csv
import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from fluorescence_builders import make_library
from PIL import Image

from slickscope import fluorescence


class SimulatedDataset(NamedTuple):
    directory: Path
    spills: list[dict]
    model_path: Path


def read_csv_rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def count_equal(actual, expected):
    return np.count_nonzero(np.array(actual) == np.array(expected))


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    root = tmp_path_factory.mktemp("fluorescence")
    spills = fluorescence.simulate(root / "simulated", count=8)
    fluorescence.train(root / "simulated").save(root / "model.zip")
    return SimulatedDataset(root / "simulated", spills, root / "model.zip")


@pytest.fixture
def spill_arguments(dataset, tmp_path):
    """The simulated spills with their dark, and an output directory."""
    spill_directory = dataset.directory / "spills"
    return spill_directory, "--dark", spill_directory / "dark.txt", "-o", tmp_path / "out"


def test_identify_classifies_instrument_files(run_cli, dataset, spill_arguments, tmp_path):
    status, stdout, _ = run_cli(
        "fluorescence", "identify", *spill_arguments, "--model", dataset.model_path
    )

    assert status == 0
    assert "class of oil" in stdout
    rows = read_csv_rows(tmp_path / "out/identifications.csv")
    assert ",".join(rows[0]).startswith("measurement,sample,label,confidence,verdict,label_2,")
    expected_labels = [spill["label"] for spill in dataset.spills]
    assert count_equal([row["label"] for row in rows], expected_labels) >= 4
    result = json.loads((tmp_path / "out/result.json").read_text())
    digest = hashlib.sha256((dataset.directory / "spills/spill1.txt").read_bytes()).hexdigest()
    assert result["names"] == "class"
    assert result["inputs"][0] == {"path": "spill1.txt", "sha256": digest}


def test_match_ranks_suspects_and_writes_plots(run_cli, dataset, spill_arguments, tmp_path):
    command = ["fluorescence", "match", *spill_arguments, "--suspects", dataset.directory / "ships"]

    status, stdout, _ = run_cli(*command, "--plots")

    assert status == 0
    assert "closest source" in stdout
    rows = read_csv_rows(tmp_path / "out/matches.csv")
    assert len(rows) == 36
    assert ",".join(rows[0]).startswith("measurement,sample,rank,score,false_match_rate,")
    top_suspects = [row["sample"] for row in rows if row["rank"] == "1"]
    assert count_equal(top_suspects, [spill["source"] for spill in dataset.spills]) >= 4
    assert len({path.read_bytes() for path in tmp_path.glob("out/plot000[1-6].png")}) == 6

    status, _, _ = run_cli(*command, "--overwrite")
    assert status == 0
    assert not list(tmp_path.glob("out/*.png"))


def test_identify_continues_after_invalid_file_and_requires_overwrite(
    run_cli, rng, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    library = make_library(rng, 4)
    fluorescence.write_table(library, "library.csv")
    fluorescence.write_table(replace(library[:3], sample=np.full(3, "=1+1")), "query.csv")
    Path("invalid.txt").write_text("no numbers here")
    status, _, _ = run_cli("fluorescence", "train", "library.csv", "-o", "model.zip")
    assert status == 0
    command = [
        "fluorescence",
        "identify",
        "invalid.txt",
        "query.csv",
        "--model",
        "model.zip",
        "-o",
        "out",
    ]

    status, _, stderr = run_cli(*command)
    assert status == 1
    assert "invalid.txt" in stderr
    assert read_csv_rows(Path("out/identifications.csv"))[0]["sample"] == "'=1+1"

    _, _, stderr = run_cli(*command)
    assert "--overwrite" in stderr
    _, _, stderr = run_cli(*command, "--overwrite")
    assert "--overwrite" not in stderr


def test_convert_writes_valid_files_and_exits_with_error(run_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_text("300 1\n301 2\n302 4\n")
    Path("b.txt").write_text("no numbers here")

    status, stdout, stderr = run_cli(
        "fluorescence", "convert", "a.txt", "b.txt", "-o", "out.csv", "--json"
    )

    assert status == 1
    assert len(json.loads(stdout)["refused"]) == 1
    assert "b.txt" in stderr
    assert [row["sample"] for row in read_csv_rows(Path("out.csv"))] == ["a"]


def test_convert_does_not_replace_table_with_incomplete_one(run_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_text("300 1\n301 2\n302 4\n")
    Path("b.txt").write_text("300 5\n301 2\n302 4\n")
    command = ["fluorescence", "convert", "a.txt", "b.txt", "-o", "out.csv"]
    status, _, _ = run_cli(*command)
    assert status == 0
    Path("b.txt").unlink()

    status, _, stderr = run_cli(*command, "--overwrite")

    assert status == 1
    assert "b.txt" in stderr
    assert "incomplete" in stderr
    assert len(read_csv_rows(Path("out.csv"))) == 2


def test_evaluate_prints_table2_and_writes_figures(run_cli, dataset, tmp_path):
    options = ["--method", "paper", "--runs", 2, "-o", tmp_path / "out"]

    status, stdout, _ = run_cli("fluorescence", "evaluate", dataset.directory, *options)

    assert status == 0
    assert "Co-training DT and KNN, coupling" in stdout
    for name in ("scores", "spectra", "features", "saturation"):
        assert np.array(Image.open(tmp_path / f"out/{name}.png")).std() > 10
    assert len(json.loads((tmp_path / "out/evaluation.json").read_text())["table2"]) == 10


def test_evaluate_cross_validates_single_spectra(run_cli, rng, tmp_path):
    library = make_library(rng, 5)
    spectra = library[library.excitation_nm == 280]
    table_path = tmp_path / "library.csv"
    fluorescence.write_table(
        replace(spectra, excitation_nm=np.full(len(spectra), np.nan)), table_path
    )

    status, stdout, _ = run_cli(
        "fluorescence", "evaluate", table_path, "--json", "-o", tmp_path / "out"
    )

    assert status == 0
    assert json.loads(stdout)["accuracy"] == 1
