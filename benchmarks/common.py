"""Data locations, process timing and table output for all benchmarks."""

import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from slickscope.core.metrics import METRIC_NAMES

ROOT = Path(__file__).parents[1]
PEERS_DIRECTORY = ROOT / "benchmarks/peers"
WORK_DIRECTORY = ROOT / "bench-output"
# No setting was chosen on cases of this seed.
TEST_SEED = 2027
IMPLANTED_CASE_COUNT = 64
PPI_RANGE_M = 1389
SCORE_HEADERS = [*(name.capitalize() for name in METRIC_NAMES), "False slicks on oil-free frames"]
# A child inherits its parent's peak memory, so the command is started from a small process.
MEASUREMENT_SCRIPT = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


class MissingDataError(Exception):
    """A benchmark needs data or an environment that this machine lacks."""


def get_shared_path(relative_path: str) -> Path:
    path = ROOT.parent / "shared" / relative_path
    if not path.exists():
        raise MissingDataError(f"../shared/{relative_path} does not exist")
    return path


def generate_implanted_cases() -> Path:
    """Implant slicks in six real scans: as recordings, and as images under `ppi/`."""
    directory = WORK_DIRECTORY / f"implanted-{TEST_SEED}"
    if not (directory / f"ppi/masks/case{IMPLANTED_CASE_COUNT - 1}.png").exists():
        generator = get_shared_path("tools/radar_cases.py")
        options = [f"--count={IMPLANTED_CASE_COUNT}", f"--seed={TEST_SEED}"]
        subprocess.run([sys.executable, generator, directory, *options], check=True)
    return directory


def measure_process(*command: object, repeats: int = 3) -> tuple[float, float]:
    """Return the median wall time in seconds and the median peak memory in megabytes."""
    wrapper = [sys.executable, "-c", MEASUREMENT_SCRIPT, *map(str, command)]
    runs = [subprocess.check_output(wrapper, text=True).split() for _ in range(repeats)]
    return tuple(np.median(np.array(runs, float), axis=0))


def format_score_cells(scores: Mapping[str, Any]) -> list[str]:
    """Return the cells under `SCORE_HEADERS`."""
    cells = ["n/a" if scores[name] is None else f"{scores[name]:.3f}" for name in METRIC_NAMES]
    if dice_interval := scores["intervals"]["dice"]:
        cells[-1] += f" ({dice_interval[0]:.2f}-{dice_interval[1]:.2f})"
    return [*cells, f"{scores['false_slicks']} in {scores['clean_frames']}"]


def print_table(title: str, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is computed."""
    print(f"\n### {title}\n\n| {' | '.join(headers)} |\n|{'---|' * len(headers)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
