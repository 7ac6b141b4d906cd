"""The public function `demo`."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from slickscope.core.execution.progress import ProgressCallback, ignore_progress
from slickscope.core.io.atomic import write_directory
from slickscope.core.io.manifest import DEMO_MANIFEST, build_document, write_manifest
from slickscope.core.io.paths import PathLike
from slickscope.core.validation import validate_arguments
from slickscope.demo.sensors import SENSOR_RUNNERS, GroundTruth, SensorDirectories
from slickscope.demo.settings import DemoSettings
from slickscope.demo.spill import Spill
from slickscope.report import Report, report

INPUTS_DIRECTORY_NAME = "simulated"
RESULTS_DIRECTORY_NAME = "results"
# Separates the demo's random numbers from those that training draws with the same seed.
RANDOM_STREAM = (4, 4)


@dataclass(frozen=True)
class Demo:
    """The outcome of the demo.

    Attributes
    ----------
    report
        The incident report.
    truth
        The ground truth of each sensor: the oil area, or the class and source of the oil.
    """

    report: Report
    truth: dict[str, GroundTruth]


@validate_arguments
def demo(
    output_directory: PathLike,
    *,
    seed: int = DemoSettings.seed,
    overwrite: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> Demo:
    """Simulate four sensors' recordings of one spill, process them, and write the report.

    Parameters
    ----------
    output_directory
        The directory to write. It receives the recordings, the results and ``report.html``.
    seed
        Seed of all random number generators.
    overwrite
        Whether to replace an existing demo. One with a modified or added file is never replaced.
    progress
        Called with a step name and the completed fraction before each sensor.

    Returns
    -------
    Demo
        The report and the ground truth.
    """
    settings = DemoSettings.from_arguments(locals())
    directory = Path(output_directory)
    with write_directory(directory, DEMO_MANIFEST, overwrite=overwrite) as staged:
        ground_truth = _run_sensors(staged, settings.seed, progress)
        staged_report = report(
            staged / RESULTS_DIRECTORY_NAME, staged / "report.html", title="Slickscope demo"
        )
        content = {"data": "simulated", "truth": ground_truth}
        write_manifest(staged / DEMO_MANIFEST, build_document(None, content, settings.serialize()))
    report_paths = tuple(directory / path.name for path in staged_report.files)
    return Demo(replace(staged_report, files=report_paths), ground_truth)


def _run_sensors(directory: Path, seed: int, progress: ProgressCallback) -> dict[str, GroundTruth]:
    spill = Spill(np.random.default_rng([*RANDOM_STREAM, seed]))
    step_count = len(SENSOR_RUNNERS) + 1  # the report is the last step
    ground_truth = {}
    for number, (sensor, run_sensor) in enumerate(SENSOR_RUNNERS.items(), start=1):
        progress("Simulating and detecting", number / step_count)
        directories = SensorDirectories(
            root=directory,
            inputs=directory / INPUTS_DIRECTORY_NAME / sensor,
            results=directory / RESULTS_DIRECTORY_NAME / sensor,
        )
        directories.inputs.mkdir(parents=True)
        rng = np.random.default_rng([*RANDOM_STREAM, seed, number])
        ground_truth[sensor] = run_sensor(rng, spill, directories)
    return ground_truth
