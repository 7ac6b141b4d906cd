"""The code that runs on a Dask worker. It does not import Dask."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Condition
from typing import Any

from slickscope import __version__
from slickscope.core.errors import UsageError
from slickscope.core.execution.thread_limits import configure_malloc, limit_cpu_count
from slickscope.core.library_warnings import ignore_library_warnings


@dataclass(frozen=True)
class WorkerContext[Item, Result]:
    """The client state that a worker requires to process items identically.

    Attributes
    ----------
    create_function
        Returns the function that processes one item. Each worker calls it once.
    marker_path
        A file that the client created beside the outputs. It identifies the run, and shows whether
        the worker has access to the same storage.
    working_directory
        The client's working directory.
    version
        The client's version of Slickscope.
    """

    create_function: Callable[[], Callable[[Item], Result]]
    marker_path: Path
    working_directory: str
    version: str


class OpaqueTask[Item, Result]:
    """The argument of `run_task`.

    It is a plain class because Dask searches lists, tuples and dataclasses for nested tasks.
    """

    def __init__(self, context: WorkerContext[Item, Result], item: Item) -> None:
        self.context = context
        self.item = item


class _WorkerState:
    """The state that the threads of a worker process share.

    The working directory belongs to the process, so only one run can be active at a time.
    """

    def __init__(self) -> None:
        self._condition = Condition()
        self._active_task_count = 0
        self._marker_path: Path | None = None
        self._function: Callable[[Any], Any]

    @contextmanager
    def acquire_function[Item, Result](
        self, context: WorkerContext[Item, Result]
    ) -> Iterator[Callable[[Item], Result]]:
        """Wait until no other run is active, and yield the function of `context`'s run."""
        with self._condition:
            self._condition.wait_for(
                lambda: self._active_task_count == 0 or self._marker_path == context.marker_path
            )
            if self._marker_path != context.marker_path:
                # If initialization fails, the previous run must be initialized again too.
                self._marker_path = None
                self._function = _initialize_worker(context)
                self._marker_path = context.marker_path
            self._active_task_count += 1
        try:
            yield self._function
        finally:
            with self._condition:
                self._active_task_count -= 1
                self._condition.notify_all()


_worker_state = _WorkerState()


def run_task[Item, Result](task: OpaqueTask[Item, Result]) -> Result:
    """Process one item on one CPU, since Dask starts a thread for each CPU."""
    with limit_cpu_count(1), _worker_state.acquire_function(task.context) as function:
        return function(task.item)


def _initialize_worker[Item, Result](
    context: WorkerContext[Item, Result],
) -> Callable[[Item], Result]:
    if context.version != __version__:
        raise UsageError(
            f"a worker has Slickscope {__version__}, expected {context.version}. "
            "Install the same version on every machine."
        )
    output_directory = context.marker_path.parent
    if not context.marker_path.exists():
        raise UsageError(
            f"a worker cannot access {output_directory}. The inputs, the model and the output "
            "must be on storage that every machine mounts at the same path."
        )
    working_directory = Path(context.working_directory)
    os.chdir(working_directory if working_directory.is_dir() else output_directory)
    configure_malloc()
    ignore_library_warnings()
    return context.create_function()
