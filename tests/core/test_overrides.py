from contextlib import contextmanager

import pytest

from slickscope.core.overrides import SharedOverride


@pytest.fixture
def events():
    return []


@pytest.fixture
def override(events):
    @contextmanager
    def record_events():
        events.append("applied")
        yield
        events.append("restored")

    return SharedOverride(record_events)


def test_override_is_restored_by_last_exit(override, events):
    with override:
        with override:
            pass
        assert events == ["applied"]
    assert events == ["applied", "restored"]


def test_override_is_restored_after_exception_and_is_reusable(override, events):
    with pytest.raises(KeyError), override:
        raise KeyError
    with override:
        pass
    assert events == ["applied", "restored", "applied", "restored"]
