"""The options and the output loop that every `detect` command shares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from slickscope.cli.console import print_error, print_result, print_warning, show_progress_bars
from slickscope.cli.options import (
    Device,
    Json,
    OutputDirectory,
    Overwrite,
    Resume,
    Scheduler,
    Workers,
)
from slickscope.core.errors import SlickscopeError
from slickscope.core.settings import Settings

if TYPE_CHECKING:
    from slickscope.core.execution.batch import DetectFunction, DetectionJob, JobResult


@dataclass(frozen=True)
class BatchOptions:
    output: OutputDirectory
    overwrite: Overwrite = False
    json: Json = False
    workers: Workers = None
    resume: Resume = False
    scheduler: Scheduler = None
    device: Device = "auto"

    def run_jobs(
        self,
        jobs: Sequence[DetectionJob],
        create_detect_function: Callable[[], DetectFunction],
        settings: Settings,
        model_path: Path | None = None,
    ) -> None:
        """Print each job's verdict or error as it finishes, and exit with 1 if any job failed."""
        from slickscope.core.execution.batch import DetectionBatch

        batch = DetectionBatch(
            create_detect_function=create_detect_function,
            settings=settings,
            model_path=model_path,
            output_directory=self.output,
            overwrite=self.overwrite,
            resume=self.resume,
            workers=self.workers,
            scheduler=self.scheduler,
        )
        exit_status = 0
        with show_progress_bars() as progress:
            for finished_count, outcome in enumerate(batch.run(jobs, progress, print_warning), 1):
                progress("Inputs", finished_count / len(jobs))
                if isinstance(outcome, SlickscopeError):
                    print_error(outcome)
                    exit_status = 1
                else:
                    self._print_job_result(outcome)
        raise typer.Exit(exit_status)

    def _print_job_result(self, result: JobResult) -> None:
        for warning in result.warnings:
            print_warning(f"{result.name}: {warning}")
        summary = {"name": result.name, "folder": self.output / result.name, **result.summary}
        print_result(self.json, summary, f"{result.name}: {result.summary_line}")
