"""Train YOLO-seg with Ultralytics, in a child process whose only network access is for weights."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import yaml
from numpy.random import Generator

from slickscope.core.arrays import UInt8Array
from slickscope.core.errors import SlickscopeError
from slickscope.core.execution.progress import ProgressCallback
from slickscope.core.execution.thread_limits import get_cpu_count
from slickscope.core.io.atomic import translate_write_errors
from slickscope.core.masks import OIL
from slickscope.segmentation.datasets.crops import generate_random_crops
from slickscope.segmentation.datasets.instances import find_instances
from slickscope.segmentation.datasets.samples import Sample
from slickscope.segmentation.datasets.yolo import format_polygons
from slickscope.segmentation.training.yolo_job import (
    BATCH_SIZE,
    CROP_PX,
    DATASET_FILE,
    GRAPH_FILE,
    LOSSES_FILE,
    PROGRESS_FILE,
    YoloJob,
)

CHILD_MODULE = "slickscope.segmentation.training.ultralytics_child"
LOG_FILE = "log.txt"
POLL_INTERVAL_S = 0.2

IMAGES_PER_TRAINING_SECOND = 12  # empirical: each image is then used a few times
MIN_IMAGE_COUNT = 32
MAX_IMAGE_COUNT = 24_000
MIN_POLYGON_AREA_PX = 12

# A grayscale or BGR image, and its class map with 0 for water.
type LabelledArrays = tuple[UInt8Array, UInt8Array]


class YoloResult(NamedTuple):
    graph: bytes
    losses: list[float]  # one per step


def train_yolo(
    samples: Sequence[Sample],
    rng: Generator,
    deadline: float,
    progress: ProgressCallback,
    *,
    step_count: int | None = None,
    device: str = "auto",
) -> bytes:
    """Train from scratch for `step_count` steps or until `deadline`, and return the ONNX graph."""
    job = YoloJob(seed=int(rng.integers(2**31)), step_count=step_count, device=device)
    image_count = estimate_image_count(deadline, step_count)
    crops = islice(generate_random_crops(rng, samples, CROP_PX), image_count)
    labelled_arrays = ((crop.image, (crop.mask == OIL).view(np.uint8)) for crop in crops)
    return run_yolo_job(job, labelled_arrays, deadline, progress).graph


def estimate_image_count(deadline: float, step_count: int | None = None) -> int:
    """Return the dataset size for a run that ends at `deadline` or after `step_count` steps."""
    image_count = (deadline - time.monotonic()) * IMAGES_PER_TRAINING_SECOND
    if step_count is not None:
        image_count = min(image_count, step_count * BATCH_SIZE)
    return round(min(max(image_count, MIN_IMAGE_COUNT), MAX_IMAGE_COUNT))


def run_yolo_job(
    job: YoloJob,
    labelled_arrays: Iterable[LabelledArrays],
    deadline: float,
    progress: ProgressCallback,
) -> YoloResult:
    """Train on `labelled_arrays` for `job.step_count` steps or until `deadline`.

    `deadline` is a `time.monotonic()` value or `math.inf`.
    """
    with (
        translate_write_errors(Path(tempfile.gettempdir())),
        tempfile.TemporaryDirectory(prefix="slickscope-") as directory_name,
    ):
        directory = Path(directory_name)
        progress("Training", 0)
        _write_dataset(directory, labelled_arrays, job.class_count)
        _run_child_process(directory, job, deadline, progress)
        losses = json.loads((directory / LOSSES_FILE).read_text())
        return YoloResult((directory / GRAPH_FILE).read_bytes(), losses)


def make_offline_environment(config_directory: Path) -> dict[str, str]:
    """Return environment variables that disable Ultralytics' analytics and package installation.

    An empty font file is created in `config_directory`, so that Ultralytics downloads none.
    """
    (config_directory / "Ultralytics").mkdir()
    (config_directory / "Ultralytics/Arial.ttf").touch()
    return {
        "OMP_NUM_THREADS": str(get_cpu_count()),
        **os.environ,
        "YOLO_OFFLINE": "true",
        "YOLO_AUTOINSTALL": "false",
        "ULTRALYTICS_SAFE_LOAD": "true",
        "YOLO_CONFIG_DIR": str(config_directory),
    }


def _write_dataset(
    directory: Path, labelled_arrays: Iterable[LabelledArrays], class_count: int
) -> None:
    """Write a new YOLO dataset, so that Ultralytics never parses a user's YAML file."""
    (directory / "images").mkdir()
    (directory / "labels").mkdir()
    for index, (image, class_map) in enumerate(labelled_arrays):
        suffix = ".bmp" if image.ndim == 2 else ".jpg"
        _, encoded_image = cv2.imencode(suffix, image)
        (directory / f"images/{index}{suffix}").write_bytes(encoded_image)
        instances = [
            instance
            for instance in find_instances(class_map, class_count)
            if cv2.contourArea(instance.shell) >= MIN_POLYGON_AREA_PX
        ]
        (directory / f"labels/{index}.txt").write_text(format_polygons(instances, class_map))

    # Ultralytics requires a validation set even if validation is disabled.
    (directory / "validation.txt").write_text(f"./images/0{suffix}\n")
    description = {
        "path": str(directory),
        "train": "images",
        "val": "validation.txt",
        "names": [f"class{index}" for index in range(class_count)],
        "channels": image.size // class_map.size,
    }
    (directory / DATASET_FILE).write_text(yaml.safe_dump(description))


def _run_child_process(
    directory: Path, job: YoloJob, deadline: float, progress: ProgressCallback
) -> None:
    command = [sys.executable, "-m", CHILD_MODULE, job.to_json(), str(deadline)]
    environment = make_offline_environment(directory)
    log_path = directory / LOG_FILE
    progress_path = directory / PROGRESS_FILE
    progress_path.touch()
    with (
        log_path.open("w") as log_file,
        progress_path.open() as progress_file,
        subprocess.Popen(
            command, cwd=directory, env=environment, stdout=log_file, stderr=log_file
        ) as process,
    ):
        completed_fraction = 0.0
        try:
            while process.poll() is None:
                for line in progress_file.readlines():
                    completed_fraction = float(line)
                progress("Training", completed_fraction)
                time.sleep(POLL_INTERVAL_S)
        finally:
            process.kill()
    if process.returncode:
        last_line = log_path.read_text(errors="replace").strip().rpartition("\n")[2]
        raise SlickscopeError(f"Ultralytics exited with status {process.returncode}: {last_line}")
    progress("Training", 1)
