import pytest

from slickscope.core.errors import InputError, UsageError
from slickscope.core.execution.parallel import map_capturing_errors, map_parallel
from slickscope.core.execution.thread_limits import get_cpu_count


def test_map_parallel_preserves_order():
    assert list(map_parallel(abs, range(0, -100, -1), workers=3)) == list(range(100))


def test_map_parallel_divides_cpu_budget_among_workers():
    worker_count = get_cpu_count() + 1
    budgets = map_parallel(lambda _: get_cpu_count(), range(4), worker_count)
    assert set(budgets) == {1}


def test_map_capturing_errors_returns_input_error_of_one_item():
    error = InputError("corrupt")

    def process_item(item):
        if item == 1:
            raise error
        return item

    assert list(map_capturing_errors(process_item, [0, 1, 2], workers=2)) == [0, error, 2]


def test_map_capturing_errors_raises_usage_error():
    def process_item(item):
        raise UsageError("`window` must be positive.")

    with pytest.raises(UsageError):
        list(map_capturing_errors(process_item, [0, 1], workers=2))
