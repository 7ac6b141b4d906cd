"""Detect oil in many inputs and write a result for each: locally or on a cluster, with resume."""

import os
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

from slickscope.core.detection import Detection
from slickscope.core.errors import (
    ClusterError,
    OutputError,
    SlickscopeError,
    add_error_context,
)
from slickscope.core.execution.parallel import capture_errors, map_parallel
from slickscope.core.execution.progress import ProgressCallback, WarningCallback, ignore_progress
from slickscope.core.execution.thread_limits import get_cpu_count, limit_cpu_count
from slickscope.core.io.atomic import DETECTION_MANIFESTS, check_output_directory
from slickscope.core.io.input_files import FileSnapshot, describe_inputs
from slickscope.core.io.manifest import RESULT_MANIFEST, compute_sha256, read_manifest
from slickscope.core.io.paths import get_file_signatures, get_stem, make_unique_names
from slickscope.core.io.results import write_result
from slickscope.core.io.resuming import ResumeConflictError, Run
from slickscope.core.io.staging import remove_stale_staging
from slickscope.core.io.text import compute_json_digest
from slickscope.core.series import Series
from slickscope.core.settings import Settings

type DetectFunction = Callable[[Any], Detection | Series]


class DetectionJob(NamedTuple):
    name: str  # of its result directory
    source: Any  # the argument of the `DetectFunction`
    paths: Sequence[Path]  # the files that `source` is read from

    @classmethod
    def from_paths(
        cls, paths: Sequence[Path], stem_function: Callable[[Path], str] = get_stem
    ) -> list[Self]:
        """Make a job for each path. Files of the same stem, such as ENVI data, belong to it."""
        companions = _group_by_stem(paths, stem_function)
        names = make_unique_names(paths, stem_function)
        return [
            cls(name, path, sorted(companions.get((path.parent, stem_function(path)), [path])))
            for name, path in zip(names, paths, strict=True)
        ]


def _group_by_stem(
    paths: Sequence[Path], stem_function: Callable[[Path], str]
) -> dict[tuple[Path, str], list[Path]]:
    name_prefixes = {path.name.partition(".")[0] for path in paths}
    groups = defaultdict(list)
    for directory in {path.parent for path in paths if path.is_file()}:
        # A directory may hold a million other files, so those are skipped by name.
        for entry in os.scandir(directory):
            if entry.name.partition(".")[0] in name_prefixes and entry.is_file():
                path = directory / entry.name
                groups[directory, stem_function(path)].append(path)
    return groups


class JobResult(NamedTuple):
    name: str
    summary: dict[str, Any]
    summary_line: str
    warnings: Sequence[str] = ()


type JobOutcome = JobResult | SlickscopeError


class _Task(NamedTuple):
    job: DetectionJob
    fingerprint: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class DetectionBatch:
    # Loads the model. On a cluster it is pickled, and called once in each worker.
    create_detect_function: Callable[[], DetectFunction]
    settings: Settings
    model_path: Path | None
    output_directory: Path
    overwrite: bool = False
    resume: bool = False
    workers: int | None = None
    scheduler: str | None = None

    def run(
        self, jobs: Sequence[DetectionJob], progress: ProgressCallback, warn: WarningCallback
    ) -> Iterator[JobOutcome]:
        """Yield each job's result or error, in order. No input is ever overwritten."""
        thread_count = max(min(self.workers or get_cpu_count(), len(jobs)), 1)
        cpus_per_thread = max(get_cpu_count() // thread_count, 1)
        with limit_cpu_count(cpus_per_thread):
            detect = None if self.scheduler else self.create_detect_function()
        plan = self._plan_jobs(jobs)
        tasks = [step for step in plan if isinstance(step, _Task)]
        if detect:
            run_task = partial(self._run_task, detect, progress, overwrite=self.overwrite)
            run_limited = limit_cpu_count(cpus_per_thread)(capture_errors(run_task))
            outcomes = map_parallel(run_limited, tasks, thread_count)
        else:
            outcomes = self._run_on_cluster(tasks, jobs[0].name, warn)
        with closing(outcomes):
            for job, step in zip(jobs, plan, strict=True):
                outcome = next(outcomes) if isinstance(step, _Task) else step
                if isinstance(outcome, ClusterError):
                    outcome = SlickscopeError(f"{job.paths[0]}: {outcome}")
                yield outcome
        remove_stale_staging(self.output_directory / job.name for job in jobs)

    def _plan_jobs(self, jobs: Sequence[DetectionJob]) -> list[_Task | JobOutcome]:
        """Return a task for each job, or the outcome of one that need not or must not run."""
        input_directories = {
            parent for job in jobs for path in job.paths for parent in path.resolve().parents
        }
        settings = self.settings.serialize()
        dependencies_digest = self._compute_dependencies_digest()
        plan: list[_Task | JobOutcome] = []
        for job in jobs:
            inputs_digest = compute_json_digest(get_file_signatures(job.paths))
            run = Run(settings, inputs_digest, dependencies_digest)
            try:
                plan.append(self._plan_job(job, run, input_directories))
            except ResumeConflictError:
                raise
            except OutputError as error:
                plan.append(error)
        return plan

    def _plan_job(
        self, job: DetectionJob, run: Run, input_directories: set[Path]
    ) -> _Task | JobResult:
        directory = self.output_directory / job.name
        for manifest_name in DETECTION_MANIFESTS if self.resume else ():
            manifest = read_manifest(directory / manifest_name)
            if manifest and run.can_keep(manifest, overwrite=self.overwrite):
                verdict = manifest.content["verdict"]
                summary = {
                    "sensor": manifest.content["sensor"],
                    "verdict": verdict,
                    "resumed": True,
                }
                return JobResult(
                    job.name, summary, f"{verdict.replace('_', ' ')} (existing result)"
                )
        if directory.resolve() in input_directories:
            raise OutputError(
                f"Cannot overwrite {directory}: it contains an input. Choose another output."
            )
        check_output_directory(directory, RESULT_MANIFEST, overwrite=self.overwrite)
        return _Task(job, run.fingerprint)

    def _compute_dependencies_digest(self) -> str:
        """Identify the model and the files that settings name, such as a wavelength table."""
        setting_files = describe_inputs(self.settings.get_paths().values())
        with add_error_context(self.model_path):
            model_digest = compute_sha256(self.model_path) if self.model_path else None
        return compute_json_digest([file.sha256 for file in setting_files], model_digest)

    def _run_on_cluster(
        self, tasks: Sequence[_Task], first_name: str, warn: WarningCallback
    ) -> Generator[JobOutcome]:
        from slickscope.core.execution.cluster import map_on_cluster

        assert self.scheduler
        first_output = self.output_directory / first_name
        return map_on_cluster(self.scheduler, self._create_worker, tasks, first_output, warn)

    def _create_worker(self) -> Callable[[_Task], JobOutcome]:
        # The client has checked the outputs, so an existing one may be replaced: it can only be
        # what a worker wrote just before it was killed.
        detect = self.create_detect_function()
        return capture_errors(partial(self._run_task, detect, ignore_progress, overwrite=True))

    def _run_task(
        self, detect: DetectFunction, progress: ProgressCallback, task: _Task, *, overwrite: bool
    ) -> JobResult:
        job = task.job
        snapshot = FileSnapshot.from_paths(job.paths)

        def check_inputs(step: str, fraction: float) -> None:
            if fraction == 1:
                snapshot.check_unchanged()
            progress(step, fraction)

        result = detect(job.source)
        snapshot.check_unchanged()
        # A series reads its windows while it is written, so they are checked again after the last.
        write_result(
            result,
            self.output_directory / job.name,
            overwrite=overwrite,
            progress=check_inputs,
            run=task.fingerprint,
        )
        return JobResult(
            job.name, result.get_summary(), result.format_summary(), result.last.warnings
        )
