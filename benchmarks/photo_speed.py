"""Speed of synthesis compared with peer scripts, and of each photo command as a process."""

import shutil
import sys
from pathlib import Path

import cv2

from benchmarks.common import PEERS_DIRECTORY, ROOT, WORK_DIRECTORY, measure_process, print_table
from benchmarks.photo_accuracy import ensure_model, get_dataset_path

IMAGE_COUNT = 1000
PEER_WORKER_COUNT = 2
OUTPUT_DIRECTORY = WORK_DIRECTORY / "photo-speed"
PHOTO_COMMAND = (sys.executable, "-m", "slickscope", "photo")
PEER_PYTHON = ROOT / ".venv-peers/bin/python"
LARGE_PHOTO_SIZE = (8192, 6144)  # 50 MP
SYNTHESIS_HEADERS = (
    "Settings",
    "Seconds",
    "The script's",
    "Times its speed",
    "Times albumentations'",
    "Peak MB",
)


def benchmark_synthesis() -> None:
    """Compare `synthesize` with the Pillow and albumentations scripts, and test its scaling."""
    rows = []
    for name, crop_probability in (
        ("The paper's, half of them cropped", 0.5),
        ("The paper's, none cropped", 0),
    ):
        pillow_s = _time_peer(sys.executable, "pillow", crop_probability)
        albumentations_s = _time_peer(PEER_PYTHON, "albumentations", crop_probability)
        options_by_name = {name: ("--method", "paper", "--crop", crop_probability)}
        if not crop_probability:  # the default method does not crop
            options_by_name["The default"] = ()
        for row_name, options in options_by_name.items():
            duration_s, peak_mb = _measure_synthesis(IMAGE_COUNT, *options)
            values = (duration_s, pillow_s, pillow_s / duration_s, albumentations_s / duration_s)
            rows.append([row_name, *(f"{value:.1f}" for value in values), f"{peak_mb:.0f}"])
    print_table(f"{IMAGE_COUNT:,} images at 1280 x 720", SYNTHESIS_HEADERS, rows)

    scaling_rows = []
    for image_count in (IMAGE_COUNT, 5 * IMAGE_COUNT):
        duration_s, peak_mb = _measure_synthesis(image_count)
        scaling_rows.append([f"{image_count:,}", f"{duration_s:.0f}", f"{peak_mb:.0f}"])
    print_table("Default settings, by count", ["Images", "Seconds", "Peak MB"], scaling_rows)
    shutil.rmtree(OUTPUT_DIRECTORY)


def benchmark_commands() -> None:
    """Measure the duration and the peak memory of each command."""
    small_photo = next(get_dataset_path("nafta_test/images/test").iterdir())
    large_photo = _write_large_photo()
    video = next(get_dataset_path("video").iterdir())
    output = ("-o", OUTPUT_DIRECTORY)
    detect_options = ("--model", ensure_model(), *output)
    arguments_by_name = {
        "`detect`, one 640 px photo": ["detect", small_photo, *detect_options],
        "`detect`, 135 of them": ["detect", small_photo.parent, *detect_options],
        "`detect`, a 9 MP DJI photo": [
            "detect",
            get_dataset_path("dji/DJI_0025.JPG"),
            *detect_options,
        ],
        "`detect`, a photo enlarged to 50 MP": ["detect", large_photo, *detect_options],
        "`detect`, a video": ["detect", video, *detect_options],
        "`outline`, 640 px": ["outline", small_photo, "--box", "50,50,300,250", *output],
        "`outline`, 50 MP": ["outline", large_photo, "--box", "100,1000,8000,5000", *output],
        "`audit`, 279 photos": ["audit", get_dataset_path("roboflow_v3")],
    }
    rows = []
    for name, arguments in arguments_by_name.items():
        duration_s, peak_mb = _measure_command(*PHOTO_COMMAND, *arguments)
        rows.append([name, f"{duration_s:.1f}", f"{peak_mb:.0f}"])
    print_table("Photo commands, as separate processes", ["Command", "Seconds", "Peak MB"], rows)
    shutil.rmtree(OUTPUT_DIRECTORY, ignore_errors=True)


def _measure_command(*command: object) -> tuple[float, float]:
    """Run `command` once without an existing output. Return its seconds and its peak MB."""
    shutil.rmtree(OUTPUT_DIRECTORY, ignore_errors=True)
    return measure_process(*command, repeats=1)


def _measure_synthesis(image_count: int, *options: object) -> tuple[float, float]:
    inputs = (get_dataset_path("nafta_50"), "--backgrounds", get_dataset_path("seas"))
    output = ("--size", "1280x720", "--count", image_count, "-o", OUTPUT_DIRECTORY)
    return _measure_command(*PHOTO_COMMAND, "synthesize", *inputs, *output, *options)


def _time_peer(python: str | Path, library: str, crop_probability: float) -> float:
    paths = (get_dataset_path("nafta_50"), get_dataset_path("seas"), OUTPUT_DIRECTORY)
    numbers = (IMAGE_COUNT, PEER_WORKER_COUNT, crop_probability)
    duration_s, _ = _measure_command(
        python, PEERS_DIRECTORY / "paste.py", library, *paths, *numbers
    )
    return duration_s


def _write_large_photo() -> Path:
    path = WORK_DIRECTORY / "50mp.jpg"
    pixels = cv2.imread(str(get_dataset_path("nafta_50/images/train/NAFTA-018.jpg")))
    cv2.imwrite(str(path), cv2.resize(pixels, LARGE_PHOTO_SIZE))
    return path
