"""Time and memory of radar detection, as ratios to Ultralytics in the same run."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np
import rasterio

from benchmarks.common import (
    MEASUREMENT_SCRIPT,
    PEERS_DIRECTORY,
    PPI_RANGE_M,
    TEST_SEED,
    WORK_DIRECTORY,
    generate_implanted_cases,
    get_shared_path,
    print_table,
)
from slickscope import radar
from slickscope.core.arrays import UInt8Array
from slickscope.core.io.images import read_grayscale, write_png
from slickscope.core.settings import METHODS
from slickscope.radar.simulation.dataset import write_recording
from slickscope.radar.simulation.marine import Scenario, simulate_scene
from slickscope.radar.simulation.sar import simulate_sar_tile
from slickscope.segmentation.training.yolo import make_offline_environment

PEER_COMMAND = [sys.executable, PEERS_DIRECTORY / "ultralytics_predict.py"]
PROGRAM = [sys.executable, "-m", "slickscope"]
REPEAT_COUNT = 3
SAR_TILE_SIDE_PX = 1000
UTM_PROFILE = {"crs": "EPSG:32631", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 6e6)}


class ProcessUsage(NamedTuple):
    duration_s: float
    peak_memory_mb: float


def benchmark_pipeline() -> None:
    """Print the in-process time from a PPI to its mask."""
    paths = sorted((generate_implanted_cases() / "ppi/images").iterdir())
    images = [read_grayscale(path) for path in paths]
    (peer_duration_s,) = _run_and_parse_numbers([*PEER_COMMAND, *paths], is_peer=True)
    durations_s = {"Ultralytics' `predict` alone, 640 px": peer_duration_s}
    for method in METHODS:
        duration_s = median(_measure_detect_duration_s(image, method) for image in images)
        durations_s[f"`radar.detect`, complete pipeline, {method}"] = duration_s
    print_table(
        "A 1024 px PPI to mask, in process",
        ["Data", "Call", "Median time", "Ratio to `predict`"],
        (
            [
                "implanted",
                name,
                f"{1000 * duration_s:.1f} ms",
                f"{duration_s / peer_duration_s:.2f}",
            ]
            for name, duration_s in durations_s.items()
        ),
    )


def benchmark_commands() -> None:
    """Print the time and peak memory of `radar detect` as a process, for inputs of each size."""
    directory = WORK_DIRECTORY / "commands"
    image_path = generate_implanted_cases() / "ppi/images/case00.png"
    _write_inputs(directory, image_path)
    detect = [*PROGRAM, "radar", "detect", "-o", directory / "output", "--overwrite"]
    detect_images = [*detect, "--range-m", PPI_RANGE_M]
    cases = [
        ("none", "`--help`", [*PROGRAM, "--help"]),
        ("implanted", "One 1024 px image", [*detect_images, image_path]),
        ("implanted", "One 4096 px image", [*detect_images, directory / "large.png"]),
        ("implanted", "64 images", [*detect_images, image_path.parent]),
        (
            "real",
            "Six scans (8.4 s of antenna time)",
            [*detect, get_shared_path("data/radar/wamos")],
        ),
        ("simulated", "32 scans", [*detect, directory / "scans32"]),
        ("simulated", "320 scans", [*detect, directory / "scans320"]),
        ("simulated", "SAR GeoTIFF, 4 Mpx", [*detect, directory / "sar2.tif"]),
        ("simulated", "SAR GeoTIFF, 100 Mpx", [*detect, directory / "sar10.tif"]),
    ]
    peer_usage = _measure_process([*PEER_COMMAND, image_path], is_peer=True)
    peer_name = "Ultralytics: import and predict one image"
    rows = [["implanted", peer_name, *_format_usage(peer_usage, peer_usage)]]
    for data_kind, name, command in cases:
        rows.append([data_kind, name, *_format_usage(_measure_process(command), peer_usage)])
    print_table(
        "`radar detect` as a process, including its output files",
        ["Data", "Input", "Time", "Against the first row", "Peak memory", "Against the first row"],
        rows,
    )


def _write_inputs(directory: Path, image_path: Path) -> None:
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    write_png(directory / "large.png", cv2.resize(read_grayscale(image_path), (4096, 4096)))
    rng = np.random.default_rng(TEST_SEED)
    for scan_count in (32, 320):
        scene = simulate_scene(rng, Scenario(scan_count=scan_count))
        write_recording(directory / f"scans{scan_count}", scene)
    tile, _ = simulate_sar_tile(rng, slick_count=10, side_px=SAR_TILE_SIDE_PX)
    amplitude = tile.astype(np.uint16) * 8 + 1  # 16-bit, without zeros, which would be nodata
    for tiles_per_side in (2, 10):
        side_px = SAR_TILE_SIDE_PX * tiles_per_side
        profile = {
            "width": side_px,
            "height": side_px,
            "count": 1,
            "dtype": "uint16",
            **UTM_PROFILE,
        }
        path = directory / f"sar{tiles_per_side}.tif"
        with rasterio.open(path, "w", driver="GTiff", **profile) as dataset:
            dataset.write(np.tile(amplitude, (tiles_per_side, tiles_per_side)), 1)


def _measure_detect_duration_s(image: UInt8Array, method: str) -> float:
    start_s = time.perf_counter()
    radar.detect(image, range_m=PPI_RANGE_M, method=method)
    return time.perf_counter() - start_s


def _measure_process(command: Sequence[object], *, is_peer: bool = False) -> ProcessUsage:
    """Return the medians over `REPEAT_COUNT` runs."""
    measured_command = [sys.executable, "-c", MEASUREMENT_SCRIPT, *command]
    runs = [_run_and_parse_numbers(measured_command, is_peer=is_peer) for _ in range(REPEAT_COUNT)]
    return ProcessUsage(*np.median(runs, axis=0).tolist())


def _run_and_parse_numbers(command: Sequence[object], *, is_peer: bool) -> list[float]:
    """Return the numbers on the last line of the command's stdout."""
    with tempfile.TemporaryDirectory() as config_directory:
        environment = dict(os.environ)
        if is_peer:
            environment = make_offline_environment(Path(config_directory))
        environment.pop("OMP_NUM_THREADS", None)
        stdout = subprocess.check_output(list(map(str, command)), env=environment, text=True)
    return [float(word) for word in stdout.splitlines()[-1].split()]


def _format_usage(usage: ProcessUsage, peer_usage: ProcessUsage) -> list[str]:
    return [
        f"{usage.duration_s:.2f} s",
        f"{usage.duration_s / peer_usage.duration_s:.2f}",
        f"{usage.peak_memory_mb:.0f} MB",
        f"{usage.peak_memory_mb / peer_usage.peak_memory_mb:.2f}",
    ]
