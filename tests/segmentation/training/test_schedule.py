from types import SimpleNamespace

import pytest

from slickscope.segmentation.training import schedule as schedule_module
from slickscope.segmentation.training.schedule import TrainingSchedule, compute_learning_rate_factor


@pytest.fixture
def clock(monkeypatch):
    """Replace the schedule's clock with one that returns `clock.time_s`."""
    clock = SimpleNamespace(time_s=100.0, monotonic=lambda: clock.time_s)
    monkeypatch.setattr(schedule_module, "time", clock)
    return clock


def test_progress_without_deadline_depends_only_on_steps(clock):
    schedule = TrainingSchedule(step_count=4)
    clock.time_s = 1e9
    assert [schedule.compute_progress(step) for step in range(5)] == [0, 0.25, 0.5, 0.75, 1]


def test_progress_follows_nearer_limit(clock):
    schedule = TrainingSchedule(step_count=10, deadline=120)
    clock.time_s = 110
    assert schedule.compute_progress(2) == 0.5
    assert schedule.compute_progress(8) == 0.8
    clock.time_s = 130
    assert schedule.compute_progress(2) == 1


def test_schedule_rejects_unbounded_run():
    with pytest.raises(ValueError, match="step_count"):
        TrainingSchedule()


@pytest.mark.parametrize(
    ("completed_fraction", "expected"), [(0, 0.02), (0.015, 0.52), (0.2, 1), (0.5, 0.65), (1, 0)]
)
def test_learning_rate_factor_warms_up_and_decays(completed_fraction, expected):
    assert compute_learning_rate_factor(completed_fraction) == pytest.approx(expected)
