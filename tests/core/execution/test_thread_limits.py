import cv2
from threadpoolctl import threadpool_info

from slickscope.core.execution.parallel import map_parallel
from slickscope.core.execution.thread_limits import get_cpu_count, limit_cpu_count


def get_thread_counts():
    """Return the CPU budget, and the thread counts of BLAS and OpenCV."""
    blas_pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    blas_thread_count = max(pool["num_threads"] for pool in blas_pools)
    return get_cpu_count(), blas_thread_count, cv2.getNumThreads()


def test_limit_cpu_count_applies_in_concurrent_workers_and_is_restored():
    @limit_cpu_count(1)
    def get_limited_thread_counts(_):
        return get_thread_counts()

    initial_counts = get_thread_counts()
    assert set(map_parallel(get_limited_thread_counts, range(8), workers=3)) == {(1, 1, 1)}
    assert get_thread_counts() == initial_counts
