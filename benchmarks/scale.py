"""Every command at two sizes through two interfaces; and on one CPU, two, and a cluster."""

import shutil
import sys
import time
import zlib
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks import workloads
from benchmarks.common import measure_process, print_table
from benchmarks.workloads import OUTPUT_DIRECTORY, WORKLOADS, Workload

PROGRAM = sys.executable, "-m", "slickscope"
IMAGE_SUFFIXES = ".png", ".jpg"
READ_BLOCK_BYTES = 2**26
LARGE_SCALE = 10


class Measurement(NamedTuple):
    cli_s: float
    python_s: float
    io_s: float
    peak_mb: float


def remove_outputs() -> None:
    shutil.rmtree(OUTPUT_DIRECTORY, ignore_errors=True)
    for path in OUTPUT_DIRECTORY.parent.glob(f"{OUTPUT_DIRECTORY.name}.*"):
        path.unlink()


def measure_first_run(*command: object) -> tuple[float, float]:
    remove_outputs()
    return measure_process(*command, repeats=1)


def list_files(root: Path) -> list[Path]:
    return [path for path in root.rglob("*") if path.is_file()] if root.is_dir() else [root]


def measure_io_s(workload: Workload) -> float:
    """Time the lower bound on one CPU: reading and decoding inputs, and encoding outputs."""
    output_paths = list_files(OUTPUT_DIRECTORY if OUTPUT_DIRECTORY.exists() else workload.output)
    images = [
        (path.suffix, cv2.imread(str(path), cv2.IMREAD_UNCHANGED))
        for path in output_paths
        if path.suffix in IMAGE_SUFFIXES
    ]
    other_files = [path.read_bytes() for path in output_paths if path.suffix not in IMAGE_SUFFIXES]
    start = time.perf_counter()
    for path in list_files(workload.inputs):
        with path.open("rb") as file:
            while block := file.read(READ_BLOCK_BYTES):
                if path.suffix in IMAGE_SUFFIXES:
                    cv2.imdecode(np.frombuffer(block, np.uint8), cv2.IMREAD_UNCHANGED)
    for suffix, image in images:
        cv2.imencode(suffix, image)
    for content in other_files:
        zlib.compress(content, 1)
    return time.perf_counter() - start


def measure_workload(workload: Workload) -> Measurement:
    cli_s, peak_mb = measure_first_run(*PROGRAM, *workload.command, "-o", workload.output)
    for _ in range(2):  # the first call imports the libraries
        remove_outputs()
        start = time.perf_counter()
        workload.call()
        python_s = time.perf_counter() - start
    return Measurement(cli_s, python_s, measure_io_s(workload), peak_mb)


def benchmark_interfaces() -> None:
    rows = []
    for name, make_workload in WORKLOADS.items():
        small = measure_workload(make_workload(1))
        large = measure_workload(make_workload(LARGE_SCALE))
        cells = [
            f"{small.cli_s:.2f}, {large.cli_s:.2f}",
            f"{small.python_s:.2f}, {large.python_s:.2f}",
            f"{large.python_s / small.python_s:.1f}",
            f"{large.python_s / large.io_s:.0f}",
            f"{small.peak_mb:.0f}, {large.peak_mb:.0f}",
        ]
        rows.append(["simulated", name, *cells])
    headers = ["Data", "Command: typical input", "Command line, s", "Python, s", "Growth"]
    headers += ["Multiple of I/O time", "Peak MB"]
    print_table("A typical input, and ten times its size", headers, rows)
    remove_outputs()


def make_batch_commands() -> dict[str, list[object]]:
    def copy_recordings(directory: Path) -> None:
        for index in range(32):
            shutil.copytree(workloads.make_recording_workload(1).inputs, directory / str(index))

    ppi_paths = sorted((workloads.get_radar_dataset() / "pictures/images").iterdir())
    cube_paths = list_files(workloads.make_cube_workload(1).inputs)
    photo_paths = sorted(workloads.get_photo_dataset().glob("images/**/*.jpg"))
    ppis = workloads.link_copies("ppis", ppi_paths, 32)
    recordings = sorted(workloads.get_cached_path("recordings", copy_recordings).iterdir())
    cubes = workloads.link_copies("cubes", cube_paths, 24)
    photos = workloads.link_copies("photo-copies", photo_paths, 2)
    synthesis = workloads.make_synthesis_workload(LARGE_SCALE)
    return {
        "256 radar images": ["radar", "detect", ppis],
        "32 recordings of 16 scans": ["radar", "detect", *recordings],
        "24 cubes of 0.18 GB": ["hyperspectral", "detect", cubes],
        "96 photos of 640 px": ["photo", "detect", photos, "--model", workloads.get_photo_model()],
        "1,000 images at 1280 x 720": [*synthesis.command, "--size", "1280x720"],
    }


def benchmark_workers() -> None:
    from distributed import LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    rows = []
    for name, arguments in make_batch_commands().items():
        command = *PROGRAM, *arguments, "-o", OUTPUT_DIRECTORY
        one_cpu_s, one_cpu_mb = measure_first_run("taskset", "-c", 0, *command)
        two_cpus_s, two_cpus_mb = measure_first_run(*command)
        with LocalCluster(
            n_workers=2, threads_per_worker=1, silence_logs=100, **loopback
        ) as cluster:
            cluster_s, _ = measure_first_run(*command, "--scheduler", cluster.scheduler_address)
        speedups = f"{one_cpu_s / two_cpus_s:.2f}", f"{one_cpu_s / cluster_s:.2f}"
        peaks = f"{one_cpu_mb:.0f}, {two_cpus_mb:.0f}"
        rows.append(["simulated", name, f"{one_cpu_s:.1f}", *speedups, peaks])
    headers = ["Data", "Batch", "One core, s", "Two cores, speedup", "Two Dask workers"]
    print_table("Workers", [*headers, "Peak MB on one, two"], rows)
    remove_outputs()
