"""Each writing command is killed, and runs out of disk space, while it replaces its output."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from fluorescence_builders import make_library
from photo_builders import make_color_model

from slickscope import fluorescence, hyperspectral, photo, radar

KILL_COUNT = int(os.environ.get("KILLS", 2))  # `make faults` sets a higher count
# A command, and the options that make the output of its second run differ.
COMMANDS = [
    ("radar detect radar/recordings -o OUT", "--min-area-m2 12345"),
    ("radar evaluate radar/pictures -o OUT/scores", "--seed 1"),
    ("radar simulate --count 1 --scans 1 -o OUT/scans", "--seed 1"),
    ("hyperspectral detect cubes -o OUT", "--threshold 0.777"),
    ("hyperspectral simulate --count 1 --size 32x32 -o OUT/cubes", "--count 2"),
    ("photo outline photos/images/scene001.jpg -o OUT --point 80,60", "--point 70,50"),
    ("photo audit photos -o OUT/audit", "--classes sheen"),
    ("photo simulate --count 1 --seas 1 --size 64x48 -o OUT/photos", "--seed 1"),
    ("photo detect photos/images --model photo.zip -o OUT", "--altitude-m 123"),
    (
        "photo synthesize photos --backgrounds photos/seas --size 64x48 -o OUT/set --count 3",
        "--count 4",
    ),
    ("fluorescence convert oils.csv -o OUT/table.csv", "--grid 400,500,10"),
    ("fluorescence train oils.csv -o OUT/model.zip", "--grid 400,600,5"),
    ("fluorescence identify oils.csv --model oils.zip -o OUT/oils", "--confidence 0.678"),
    ("fluorescence simulate --count 2 -o OUT/lab", "--seed 1"),
    ("fluorescence match oils.csv --suspects oils.csv -o OUT/matches", "--risk 0.123"),
    ("report result -o OUT/report.html", "--title Another"),
]
SLOW_COMMANDS = [
    ("demo -o OUT/demo", "--seed 1"),
    ("radar train --simulated 8 --steps 2 -o OUT/model.zip", "--seed 1"),
    ("radar train --method paper --simulated 8 --steps 2 -o OUT/model.zip", "--seed 1"),
    ("hyperspectral train cubes --epochs 1 -o OUT/model.zip", "--seed 1"),
    ("hyperspectral evaluate cubes --split none -o OUT/scores", "--seed 1"),
    ("photo evaluate photos --model photo.zip -o OUT/scores", "--seed 1"),
    ("photo train photos --steps 2 -o OUT/model.zip", "--seed 1"),
    ("photo compare photos --test others --seeds 1 --steps 2 --images 20 -o OUT/runs", "--seed 1"),
    ("fluorescence evaluate oils.csv -o OUT/scores", "--seed 1"),
]
SKIP_SLOW = pytest.mark.skipif("KILLS" not in os.environ, reason="slow: run `make faults`")


def make_parameters(commands, *marks):
    return [
        pytest.param(command, extra_options, id=command.split(" -o")[0], marks=marks)
        for command, extra_options in commands
    ]


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("inputs")
    radar.simulate(directory / "radar", count=1, scans=2)
    radar.write(radar.detect(directory / "radar/recordings"), directory / "result")
    hyperspectral.simulate(directory / "cubes", count=1, size="192x192")
    photo.simulate(directory / "others", count=2, seas=1, size="160x120", seed=1)
    photo.simulate(directory / "photos", count=2, seas=1, size="160x120")
    make_color_model().save(directory / "photo.zip")
    fluorescence.write_table(make_library(np.random.default_rng(0), 2), directory / "oils.csv")
    fluorescence.train(directory / "oils.csv").save(directory / "oils.zip")
    return directory


@pytest.mark.skipif(sys.platform != "linux", reason="requires fork and an atomic exchange")
@pytest.mark.parametrize(
    ("command", "extra_options"),
    make_parameters(COMMANDS) + make_parameters(SLOW_COMMANDS, SKIP_SLOW),
)
def test_output_is_complete_old_or_new_version(input_directory, tmp_path, command, extra_options):
    parameters = [str(tmp_path), command.split(), f"{command} {extra_options}".split(), KILL_COUNT]
    script = [sys.executable, Path(__file__).with_name("fault_injector.py"), json.dumps(parameters)]
    runs = json.loads(subprocess.check_output(script, cwd=input_directory))
    old_outputs = runs["old"]["outputs"]
    new_outputs = runs["new"]["outputs"]
    for run in (runs["old"], runs["new"]):
        assert run["status"] == 0, run["stderr"]
        assert "Traceback" not in run["stderr"]
    assert old_outputs != new_outputs
    assert {run["status"] for run in runs["killed"]} == {-signal.SIGKILL}
    for run in runs["disk_full"]:
        assert run["status"] == 1
        assert "File too large" in run["stderr"]
        assert ".partial" not in run["stderr"]
        assert "Traceback" not in run["stderr"]
    for run in runs["killed"] + runs["disk_full"]:
        assert run["outputs"].keys() == old_outputs.keys()
        for name, digests in run["outputs"].items():
            assert digests in (old_outputs[name], new_outputs[name])
