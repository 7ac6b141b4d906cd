"""Segmentation accuracy of the bundled radar models, and of a model trained on real SAR."""

import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.common import (
    PPI_RANGE_M,
    SCORE_HEADERS,
    TEST_SEED,
    WORK_DIRECTORY,
    format_score_cells,
    generate_implanted_cases,
    get_shared_path,
    print_table,
)
from slickscope import radar
from slickscope.core.masks import NOT_OBSERVED, OIL, compose_mask
from slickscope.core.metrics import SceneMetrics, compute_pooled_scores
from slickscope.core.regions import find_regions
from slickscope.core.settings import METHODS
from slickscope.radar.io.datasets import find_labelled_scenes
from slickscope.radar.settings import ReadSettings
from slickscope.radar.simulation.dataset import RANGE_M as SIMULATED_RANGE_M
from slickscope.radar.simulation.implant import attenuate_scans
from slickscope.radar.simulation.marine import compute_ground_offsets_m

SIMULATED_SCENE_COUNT = 64
SAR_TRAINING_MINUTES = 15
OTSU_BLUR_SIGMA_PX = 3

# The detection-limit benchmark implants one disc at a time.
DISC_GAIN = 0.5
DISC_RADII_M = (150, 60)
DISC_RANGES_M = (500, 1000, 1500, 2000, 2500)
DISC_BEARINGS_DEG = (*range(20, 140, 20), *range(235, 360, 20))  # outside the real blind sector
MIN_DETECTED_FRACTION = 0.25
MIN_UNOBSERVED_FRACTION = 0.5
OUTCOMES = ("detected", "not observed", "classified as water")


def benchmark_marine_radar() -> None:
    """Print the bundled models' scores on marine radar, and their verdicts on real scans."""
    print_table(
        "Marine radar, bundled models",
        ["Data", "Input", "Method", *SCORE_HEADERS],
        _generate_marine_score_rows(),
    )
    recording = radar.read(get_shared_path("data/radar/wamos"))
    rows = []
    for method in METHODS:
        summary = radar.detect(recording, method=method).format_summary()
        verdicts = [radar.detect(scan, method=method).verdict for scan in recording]
        rows.append(["real", method, summary, f"{verdicts.count('clear')} of {len(verdicts)}"])
    print_table(
        "The six real oil-free scans, unmodified",
        ["Data", "Method", "Averaged", "Single scans classified as clear"],
        rows,
    )


def _generate_marine_score_rows() -> Iterator[list[str]]:
    simulated_directory = WORK_DIRECTORY / "simulated"
    radar.simulate(simulated_directory, count=SIMULATED_SCENE_COUNT, seed=TEST_SEED, overwrite=True)
    yield from _evaluate_methods("simulated", "Six scans", simulated_directory, None)
    yield from _evaluate_methods(
        "simulated", "One image", simulated_directory / "pictures", SIMULATED_RANGE_M
    )
    implanted_directory = generate_implanted_cases()
    yield from _evaluate_methods("implanted", "Six scans", implanted_directory, PPI_RANGE_M)
    yield from _evaluate_methods("implanted", "One image", implanted_directory / "ppi", PPI_RANGE_M)
    scores = _evaluate_without_motion_compensation(implanted_directory)
    yield ["implanted", "Six scans, no motion compensation", "default", *format_score_cells(scores)]


def _evaluate_methods(
    data_kind: str, input_description: str, directory: Path, range_m: float | None
) -> Iterator[list[str]]:
    for method in METHODS:
        scores = radar.evaluate(directory, method=method, range_m=range_m).scores
        yield [data_kind, input_description, method, *format_score_cells(scores)]


def _evaluate_without_motion_compensation(directory: Path) -> dict[str, Any]:
    scene_metrics = []
    for scene in find_labelled_scenes(directory, ReadSettings()):
        scans = list(scene.read_data())
        detection = radar.detect([replace(scan, fix=scans[-1].fix) for scan in scans])
        target_mask = scene.read_target_mask(detection.mask.shape, detection.chart.georeference)
        scene_metrics.append(
            SceneMetrics.from_masks(scene.name, detection.mask, target_mask, len(detection.slicks))
        )
    return compute_pooled_scores(scene_metrics)


def benchmark_detection_limits() -> None:
    """Print the detection limit by size and range, which tests the mask of observed water."""
    scans = list(radar.read(get_shared_path("data/radar/wamos")))
    rng = np.random.default_rng(TEST_SEED)
    rows = []
    for scan_count in (len(scans), 1):
        for radius_m in DISC_RADII_M:
            cells = [
                _format_outcome_counts(rng, scans[-scan_count:], radius_m, range_m)
                for range_m in DISC_RANGES_M
            ]
            rows.append(["implanted", scan_count, f"{2 * radius_m} m", *cells])
    print_table(
        f"A circular slick that halves the echo, on {len(DISC_BEARINGS_DEG)} bearings: "
        + " / ".join(OUTCOMES),
        ["Data", "Scans", "Diameter", *(f"At {range_m} m" for range_m in DISC_RANGES_M)],
        rows,
    )


def _format_outcome_counts(
    rng: Generator, scans: Sequence[radar.Scan], radius_m: float, range_m: float
) -> str:
    bearings = np.radians(scans[-1].fix.heading_deg + np.array(DISC_BEARINGS_DEG))
    counts = Counter(
        _classify_disc(rng, scans, radius_m, range_m * np.sin(bearing), range_m * np.cos(bearing))
        for bearing in bearings
    )
    return " / ".join(str(counts[outcome]) for outcome in OUTCOMES)


def _classify_disc(
    rng: Generator, scans: Sequence[radar.Scan], radius_m: float, east_m: float, north_m: float
) -> str:
    """Implant one disc, run the detector, and return one of `OUTCOMES`."""
    gains = []
    for scan in scans:
        cell_east_m, cell_north_m = compute_ground_offsets_m(scan, scans[-1].fix)
        is_inside = np.hypot(cell_east_m - east_m, cell_north_m - north_m) < radius_m
        gains.append(np.where(is_inside, np.float32(DISC_GAIN), 1))
    layers = radar.detect(attenuate_scans(rng, scans, gains)).chart

    pixel_m = layers.georeference.transform.a
    center_x = layers.sensor_px[0] + east_m / pixel_m
    center_y = layers.sensor_px[1] - north_m / pixel_m
    rows, columns = np.indices(layers.mask.shape, sparse=True)
    disc_values = layers.mask[np.hypot(columns - center_x, rows - center_y) < radius_m / pixel_m]
    if np.mean(disc_values == OIL) > MIN_DETECTED_FRACTION:
        return "detected"
    if np.mean(disc_values == NOT_OBSERVED) > MIN_UNOBSERVED_FRACTION:
        return "not observed"
    return "classified as water"


def benchmark_sar() -> None:
    """Train on real SAR tiles, and compare the model with the bundled ones and with Otsu."""
    test_directory = get_shared_path("data/radar/sos_test")
    model_path = WORK_DIRECTORY / "sos.zip"
    training_minutes = _train_sar_model(get_shared_path("data/radar/sos_train"), model_path)
    trained = radar.evaluate(test_directory, model=model_path)
    bundled = radar.evaluate(test_directory, geometry="map")
    bundled_paper = radar.evaluate(test_directory, geometry="map", method="paper")
    scores_by_model = {
        f"Trained on sos_train in {training_minutes:.1f} minutes": trained.scores,
        "Bundled, trained on simulated tiles only": bundled.scores,
        "Bundled, `--method paper`": bundled_paper.scores,
        "Otsu's threshold after a Gaussian blur": _evaluate_otsu_baseline(test_directory),
    }
    print_table(
        "Satellite SAR: the 400 tiles of sos_test",
        ["Data", "Model", *SCORE_HEADERS],
        (["real", name, *format_score_cells(scores)] for name, scores in scores_by_model.items()),
    )


def _train_sar_model(dataset_directory: Path, model_path: Path) -> float:
    """Run `radar train` as a process, and return its duration in minutes."""
    command = [sys.executable, "-m", "slickscope", "radar", "train", dataset_directory]
    options = [
        "-o",
        model_path,
        "--geometry=map",
        f"--minutes={SAR_TRAINING_MINUTES}",
        "--overwrite",
    ]
    start_s = time.monotonic()
    subprocess.run([*command, *options], check=True, stdout=sys.stderr)
    return (time.monotonic() - start_s) / 60


def _evaluate_otsu_baseline(directory: Path) -> dict[str, Any]:
    scene_metrics = []
    for scene in find_labelled_scenes(directory, ReadSettings(geometry="map")):
        blurred = cv2.GaussianBlur(scene.read_data().pixels, (0, 0), OTSU_BLUR_SIGMA_PX)
        _, is_dark = cv2.threshold(blurred, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)
        oil_mask = is_dark.view(bool)
        target_mask = scene.read_target_mask(oil_mask.shape, None)
        slick_count = len(find_regions(oil_mask))
        scene_metrics.append(
            SceneMetrics.from_masks(scene.name, compose_mask(oil_mask), target_mask, slick_count)
        )
    return compute_pooled_scores(scene_metrics)
