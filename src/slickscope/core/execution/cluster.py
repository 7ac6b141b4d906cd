"""The adapter for Dask: an ordered parallel map on machines with shared storage."""

import logging
import socket
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit
from uuid import uuid4

from slickscope import __version__
from slickscope.core.errors import ClusterError, UsageError, require_extra
from slickscope.core.execution.cluster_worker import OpaqueTask, WorkerContext, run_task
from slickscope.core.execution.parallel import PREFETCH_PER_THREAD
from slickscope.core.execution.progress import WarningCallback
from slickscope.core.io.atomic import translate_write_errors
from slickscope.core.io.staging import STAGING_SUFFIX, get_staging_prefix

if TYPE_CHECKING:
    from distributed import Client, Future

CONNECT_TIMEOUT_S = 15
# Keeps tasks queued for workers that join after the start.
MIN_PENDING_TASKS = 64
DASK_LOGGER_NAMES = ("distributed", "distributed.client", "tornado.application")


def map_on_cluster[Item, Result](
    address: str,
    create_function: Callable[[], Callable[[Item], Result]],
    items: Iterable[Item],
    output_path: Path,
    warn: WarningCallback,
) -> Generator[Result | ClusterError]:
    """Yield the result of each item in order, or a `ClusterError` if it killed its workers.

    Parameters
    ----------
    address
        The address of the Dask scheduler.
    create_function
        Returns the function that processes one item. Each worker calls it once. That function must
        be idempotent, because Dask repeats a task whose worker dies.
    items
        The arguments of that function.
    output_path
        Any one of the outputs. Every worker must have access to its directory.
    warn
        Called if the scheduler has no workers yet.
    """
    with require_extra("cluster"):
        from distributed.client import ClosedClientError

    with _silence_dask_logs(), _connect_client(address) as client:
        thread_count = sum(client.nthreads().values())
        if thread_count == 0:
            warn(f"{address} has no workers yet. Waiting for one.")
        max_pending = max(PREFETCH_PER_THREAD * thread_count, MIN_PENDING_TASKS)
        with _create_marker_file(output_path) as marker_path:
            context = WorkerContext(create_function, marker_path, str(Path.cwd()), __version__)
            tasks = (OpaqueTask(context, item) for item in items)
            try:
                yield from _run_tasks(client, tasks, max_pending)
            except CancelledError, ClosedClientError:
                raise ClusterError(
                    f"The connection to {address} was lost. Restart the scheduler, and set "
                    "`resume=True`."
                ) from None


def _run_tasks[Item, Result](
    client: Client, tasks: Iterable[OpaqueTask[Item, Result]], max_pending: int
) -> Iterator[Result | ClusterError]:
    from distributed import KilledWorker

    pending: deque[Future] = deque()

    def pop_result() -> Result | ClusterError:
        try:
            result: Result = pending.popleft().result()
        except KilledWorker:
            return ClusterError(
                "the task crashed every worker that ran it. Increase the workers' memory."
            )
        return result

    for task in tasks:
        pending.append(client.submit(run_task, task, pure=False))
        if len(pending) > max_pending:
            yield pop_result()
    while pending:
        yield pop_result()


def _connect_client(address: str) -> Client:
    from distributed import Client

    try:
        url = urlsplit(address if "://" in address else f"tcp://{address}")
        if url.scheme not in ("tcp", "tls") or not url.hostname or not url.port:
            raise ValueError(address)
        # This fails at once on a closed port, where Dask would retry until the timeout.
        socket.create_connection((url.hostname, url.port), CONNECT_TIMEOUT_S).close()
        return Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except OSError, ValueError:
        raise UsageError(
            f"`scheduler={address!r}`: no Dask scheduler responds at this address. "
            "Expected an address such as tcp://HOST:8786."
        ) from None


@contextmanager
def _create_marker_file(output_path: Path) -> Iterator[Path]:
    """Create a unique empty file beside `output_path`, for the duration of the block.

    It is named like a staging file, so that it is removed with those after a crash.
    """
    name = f"{get_staging_prefix(output_path.name)}{uuid4().hex}{STAGING_SUFFIX}"
    marker_path = output_path.absolute().with_name(name)
    try:
        with translate_write_errors(output_path):
            marker_path.parent.mkdir(parents=True, exist_ok=True)
            marker_path.touch()
        yield marker_path
    finally:
        with suppress(OSError):
            marker_path.unlink()


@contextmanager
def _silence_dask_logs() -> Iterator[None]:
    """Disable Dask's loggers, which print a traceback for errors that it also raises."""
    with ExitStack() as stack:
        for name in DASK_LOGGER_NAMES:
            logger = logging.getLogger(name)
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        yield
