"""Accuracy on real photos: the detector, the effect of synthetic data, and interactive outlines."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import WORK_DIRECTORY, get_shared_path, print_table
from slickscope import photo
from slickscope.core.arrays import BoolArray, UInt8Array
from slickscope.core.execution.progress import emit_warning, ignore_progress
from slickscope.photo.evaluation.comparison import run_comparison
from slickscope.photo.io.dataset_index import index_backgrounds, index_labelled_images
from slickscope.photo.io.datasets import DatasetLike
from slickscope.photo.preprocessing.duplicates import find_duplicate_groups
from slickscope.photo.settings import CompareSettings
from slickscope.photo.structures.image_record import Scene
from slickscope.photo.synthesis.settings import AugmentationSettings
from slickscope.photo.training.samples import SAMPLING_WEIGHTS, SamplingWeights

MODEL_PATH = WORK_DIRECTORY / "photo.zip"
MAX_SIDE_PX = 640
POINT_COUNT = 3
GRABCUT_ITERATIONS = 3
GRABCUT_ROW = "OpenCV's GrabCut, from the box"

type Box = tuple[int, int, int, int]  # left, top, right and bottom


def get_dataset_path(name: str) -> Path:
    """Return the path of a real photo dataset."""
    return get_shared_path(f"data/photo/{name}")


def ensure_model() -> Path:
    """Return the path of the default detector, and train it if it does not exist."""
    if not MODEL_PATH.exists():
        photo.train(get_dataset_path("nafta_50"), backgrounds=get_dataset_path("seas")).save(
            MODEL_PATH
        )
    return MODEL_PATH


def benchmark_detector() -> None:
    """Train the default detector on fifty photos, and score it on the test set."""
    MODEL_PATH.unlink(missing_ok=True)
    start_time = time.perf_counter()
    ensure_model()
    training_minutes = (time.perf_counter() - start_time) / 60
    scores = photo.evaluate(get_dataset_path("nafta_test"), model=MODEL_PATH).scores
    low, high = scores["intervals"]["iou"]
    cells = {
        "Data": "real",
        "Minutes of training": f"{training_minutes:.1f}",
        "IoU": f"{scores['iou']:.3f} ({low:.2f}-{high:.2f})",
        "Precision": f"{scores['precision']:.3f}",
        "Recall": f"{scores['recall']:.3f}",
        "F1": f"{scores['f1']:.3f}",
        "Mask mAP@0.5": f"{scores['map50']:.3f}",
        "False alarms": f"{scores['false_alarms']} in {scores['clean_frames']}",
    }
    print_table("The default detector", list(cells), [list(cells.values())])


def benchmark_synthesis() -> None:
    """Compare the four kinds of training data with DINOv2."""
    _print_comparison(
        "DINOv2: three seeds", get_dataset_path("nafta_test"), CompareSettings(), SAMPLING_WEIGHTS
    )


def benchmark_yolo() -> None:
    """Compare the paper's kinds of training data with a small YOLO."""
    settings = CompareSettings(method="paper", seeds=1, steps=250, image_px=192)
    arms = {name: SAMPLING_WEIGHTS[name] for name in ("real", "real and seas", "paper")}
    title = "YOLO11n-seg from scratch: one seed"
    _print_comparison(title, get_dataset_path("nafta_test"), settings, arms, with_slick_scores=True)


def benchmark_ablation() -> None:
    """Remove or add one component of the default sampling at a time, on validation photos."""
    baseline = replace(SAMPLING_WEIGHTS["default"], pasted_spills=0.3)
    weather = AugmentationSettings(fog=0.2, rain=0.2, low_light=0.2, glint=0.2)
    pyramid = AugmentationSettings(blend="pyramid")
    arms = {
        "stirring, recolored seas with decoys, and 4% pastes": baseline,
        "that without stirring": replace(baseline, spills=5, deformed_spills=0),
        "that without recolouring and decoys": replace(
            baseline, backgrounds=3, augmented_backgrounds=0
        ),
        "that with weather": replace(baseline, augmentation=weather),
        "that without pastes: the default": SAMPLING_WEIGHTS["default"],
        "that with 20% alpha pastes": replace(baseline, pasted_spills=2),
        "that with 20% pyramid pastes": replace(baseline, pasted_spills=2, augmentation=pyramid),
    }
    title = "Ablation: two seeds, on validation photos"
    _print_comparison(title, _load_validation_pairs(), CompareSettings(seeds=2), arms)


def benchmark_outlines() -> None:
    """Compare `outline` with GrabCut, from hints that are derived from the ground truth."""
    rng = np.random.default_rng(0)
    measurements = defaultdict(list)
    for record in index_labelled_images(get_dataset_path("nafta_test"), print):
        scene = record.load_scene(["oil"], MAX_SIDE_PX)
        target_mask = scene.oil_mask
        if not target_mask.any():
            continue
        for name, segment in _create_segmenters(scene, rng).items():
            start_time = time.perf_counter()
            mask = segment()
            iou = (mask & target_mask).sum() / (mask | target_mask).sum()
            measurements[name].append((iou, time.perf_counter() - start_time))
    means = {name: np.mean(values, axis=0) for name, values in measurements.items()}
    _, grabcut_s = means[GRABCUT_ROW]
    rows = [
        ["real", name, f"{iou:.3f}", f"{duration_s / grabcut_s:.2f}"]
        for name, (iou, duration_s) in means.items()
    ]
    print_table("Outlines from hints", ["Data", "Hints", "Mean IoU", "Time over GrabCut's"], rows)


def _print_comparison(
    title: str,
    test_dataset: DatasetLike,
    settings: CompareSettings,
    arms: Mapping[str, SamplingWeights],
    *,
    with_slick_scores: bool = False,
) -> None:
    comparison = run_comparison(
        get_dataset_path("nafta_50"),
        test_dataset,
        get_dataset_path("seas"),
        settings,
        arms=arms,
        device="auto",
        progress=ignore_progress,
        warn=emit_warning,
    )
    comparison.write(WORK_DIRECTORY / "comparisons" / title.split(":")[0], overwrite=True)
    headers = ["Test data", "Training data", "IoU", "Gain over the control", "False alarms"]
    if with_slick_scores:
        headers += ["Precision", "Recall", "F1", "mAP@0.5"]
    rows = []
    for name, arm in comparison.scores["arms"].items():
        low, high = arm["intervals"]["iou_gain"]
        gain = f"{arm['iou_gain']:+.3f} ({low:+.3f} to {high:+.3f})"
        row = ["real", name, f"{arm['iou']:.3f}", gain, f"{arm['false_alarm_rate']:.0%}"]
        if with_slick_scores:
            row += [f"{value:.3f}" for value in (*arm["slicks"].values(), arm["map50"])]
        rows.append(row)
    print_table(title, headers, rows)


def _load_validation_pairs() -> list[tuple[UInt8Array, BoolArray]]:
    """Return one photo of each duplicate group in nafta_train that has no training image."""
    training = index_labelled_images(get_dataset_path("nafta_50"), print)
    training += index_backgrounds(get_dataset_path("seas"), print)
    candidates = index_labelled_images(get_dataset_path("nafta_train"), print)
    groups = find_duplicate_groups(training + candidates)
    scenes = [
        record.load_scene(["oil"], MAX_SIDE_PX)
        for index, record in enumerate(candidates, len(training))
        if groups[record] == index
    ]
    return [(scene.pixels, scene.oil_mask) for scene in scenes]


def _create_segmenters(
    scene: Scene, rng: np.random.Generator
) -> dict[str, Callable[[], BoolArray]]:
    left, top, width, height = cv2.boundingRect(scene.oil_mask.view(np.uint8))
    box = (left, top, left + width, top + height)
    box_mask = np.zeros_like(scene.oil_mask)
    box_mask[top : top + height, left : left + width] = True
    oil_points = _sample_points(scene.oil_mask, rng)
    water_points = _sample_points(~scene.oil_mask, rng)

    def outline_oil(**hints: object) -> BoolArray:
        return photo.outline(scene.pixels, **hints).mask == 255

    return {
        "The box itself": lambda: box_mask,
        GRABCUT_ROW: partial(_run_grabcut, scene.pixels, box),
        "A box": partial(outline_oil, box=box),
        "Three clicks on oil": partial(outline_oil, points=oil_points),
        "A box and three clicks": partial(outline_oil, box=box, points=oil_points),
        "Those, and three clicks on water": partial(
            outline_oil, box=box, points=oil_points, water=water_points
        ),
    }


def _sample_points(mask: BoolArray, rng: np.random.Generator) -> list[tuple[int, int]]:
    """Simulate a user's clicks: points that are far from the mask's edge and from each other."""
    if not mask.any():
        return []
    distances = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    rows, columns = np.indices(mask.shape)
    points = []
    for _ in range(POINT_COUNT):
        y, x = rng.choice(np.argwhere(distances >= distances.max() / 2)).tolist()
        points.append((x, y))
        distances = np.minimum(distances, np.hypot(columns - x, rows - y) / 3)
    return points


def _run_grabcut(pixels: UInt8Array, box: Box) -> BoolArray:
    """Run OpenCV's GrabCut, which requires at least one pixel of margin around the box."""
    rows, columns = pixels.shape[:2]
    left = max(box[0], 1)
    top = max(box[1], 1)
    right = min(box[2], columns - 1)
    bottom = min(box[3], rows - 1)
    labels = np.zeros((rows, columns), np.uint8)
    rectangle = (left, top, right - left, bottom - top)
    cv2.grabCut(pixels, labels, rectangle, None, None, GRABCUT_ITERATIONS, cv2.GC_INIT_WITH_RECT)
    return np.isin(labels, (cv2.GC_FGD, cv2.GC_PR_FGD))
