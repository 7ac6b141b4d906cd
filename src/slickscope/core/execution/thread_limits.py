"""CPU budgets of worker threads, and limits on the thread pools of native libraries."""

import ctypes
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import TYPE_CHECKING

from slickscope.core.overrides import SharedOverride

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

# Parameters of mallopt(3), from glibc's malloc.h.
M_TRIM_THRESHOLD = -1
M_TOP_PAD = -2
M_MMAP_THRESHOLD = -3
MIB = 2**20

_cpu_budget = ContextVar[int | None]("cpu_budget", default=None)


def get_cpu_count() -> int:
    """Return the calling thread's CPU budget, which defaults to all CPUs of the process."""
    return _cpu_budget.get() or _get_process_cpu_count()


def set_cpu_count(count: int) -> None:
    """Set the CPU budget for the lifetime of the calling thread, as a pool's initializer."""
    _cpu_budget.set(count)


@contextmanager
def limit_cpu_count(count: int) -> Iterator[None]:
    """Limit the calling thread, and the libraries that it calls, to `count` CPUs."""
    with ExitStack() as stack:
        if count < _get_process_cpu_count():
            stack.enter_context(limit_blas_threads())
            stack.enter_context(limit_opencv_threads())
        stack.enter_context(_cpu_budget.set(count))
        yield


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Restrict BLAS to one thread, process-wide.

    This avoids oversubscription while worker threads occupy the CPUs. It is also faster for many
    small matrix products, where synchronization dominates.
    """
    with _blas_override:
        yield


@contextmanager
def limit_opencv_threads() -> Iterator[None]:
    """Restrict OpenCV to one thread, process-wide, to avoid oversubscription."""
    with _opencv_override:
        yield


def configure_malloc() -> None:
    """Make glibc reuse freed memory. Only an entry point may call this, since it is permanent.

    By default glibc returns the pages of each large array to the kernel, which must zero them
    again for the next allocation. The sizes are empirical.
    """
    if sys.platform != "linux":
        return
    libc = ctypes.CDLL(None)
    if hasattr(libc, "mallopt"):
        libc.mallopt(M_MMAP_THRESHOLD, 32 * MIB)
        libc.mallopt(M_TRIM_THRESHOLD, 128 * MIB)
        libc.mallopt(M_TOP_PAD, 64 * MIB)


def _get_process_cpu_count() -> int:
    return os.process_cpu_count() or 1


@contextmanager
def _use_one_blas_thread() -> Iterator[None]:
    controller = _get_threadpool_controller(is_scipy_loaded="scipy.linalg" in sys.modules)
    limiter = _run_in_thread(partial(controller.limit, limits=1, user_api="blas"))
    try:
        yield
    finally:
        _run_in_thread(limiter.restore_original_limits)


@contextmanager
def _use_one_opencv_thread() -> Iterator[None]:
    import cv2

    previous_count = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(previous_count)


_blas_override = SharedOverride(_use_one_blas_thread)
_opencv_override = SharedOverride(_use_one_opencv_thread)


def _run_in_thread[Result](function: Callable[[], Result]) -> Result:
    """Call `function` on a temporary thread.

    While the thread that set OpenBLAS's thread count is alive, no other thread can set it.
    """
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(function).result()


@cache
def _get_threadpool_controller(*, is_scipy_loaded: bool) -> ThreadpoolController:
    """Return a controller of the loaded libraries.

    `is_scipy_loaded` is the cache key: SciPy loads a second BLAS, which needs a new controller.
    """
    import numpy  # noqa: F401 (loads its BLAS)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
