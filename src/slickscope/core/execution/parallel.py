"""Ordered parallel maps on a thread pool, optionally with errors isolated per item."""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from slickscope.core.errors import SlickscopeError, UsageError
from slickscope.core.execution.thread_limits import get_cpu_count, set_cpu_count

# Items that are submitted before their results are consumed.
PREFETCH_PER_THREAD = 8


def map_parallel[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], workers: int | None = None
) -> Generator[Result]:
    """Yield `function(item)` for each item in order, computed on `workers` threads.

    Threads suffice because the array libraries release the GIL. They divide the caller's CPU
    budget, which is also the default for `workers`. Prefetching is bounded, so memory does not
    grow with the number of items.
    """
    if workers is not None and workers < 1:
        raise UsageError(f"`workers` must be at least 1, got {workers}.")
    thread_count = workers or get_cpu_count()
    if thread_count == 1:
        yield from map(function, items)
        return
    cpus_per_thread = max(get_cpu_count() // thread_count, 1)
    pool = ThreadPoolExecutor(thread_count, initializer=set_cpu_count, initargs=(cpus_per_thread,))
    try:
        yield from pool.map(function, items, buffersize=PREFETCH_PER_THREAD * thread_count)
    finally:
        pool.shutdown(cancel_futures=True)


def capture_errors[Item, Result](
    function: Callable[[Item], Result],
) -> Callable[[Item], Result | SlickscopeError]:
    """Wrap `function` so that it returns a `SlickscopeError` instead of raising it.

    A `UsageError` is still raised, because it would occur for every item.
    """

    def call_function(item: Item) -> Result | SlickscopeError:
        try:
            return function(item)
        except UsageError:
            raise
        except SlickscopeError as error:
            return error

    return call_function


def map_capturing_errors[Item, Result](
    function: Callable[[Item], Result], items: list[Item], workers: int | None = None
) -> Iterator[Result | SlickscopeError]:
    """Yield the result or the error of each item, in order.

    A single item runs in the calling thread, with its full CPU budget.
    """
    if len(items) <= 1:
        workers = 1
    return map_parallel(capture_errors(function), items, workers)
