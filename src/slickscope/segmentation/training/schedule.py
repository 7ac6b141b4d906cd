"""Training progress, measured in steps or in time, and the learning-rate schedule."""

import math
import time

# The schedule's shape is empirical.
WARMUP_FRACTION = 0.03  # of the training run
INITIAL_LEARNING_RATE_FACTOR = 0.02
COSINE_AMPLITUDE = 1.3  # above 1, so the rate stays at its maximum for about a third of the run

MIN_DURATION_S = 1e-3  # avoids a division by zero if the deadline has already passed


class TrainingSchedule:
    """A run that starts on construction and ends after `step_count` steps or at `deadline`.

    `deadline` is a `time.monotonic()` value. If it is infinite, the progress, and therefore the
    learning rate, depends only on the step index.
    """

    def __init__(self, step_count: int | None = None, deadline: float = math.inf) -> None:
        if step_count is None and math.isinf(deadline):
            raise ValueError("Training requires a step_count or a finite deadline.")
        self.step_count = step_count
        self.start_time = time.monotonic()
        self.duration_s = max(deadline - self.start_time, MIN_DURATION_S)

    def compute_progress(self, completed_step_count: int) -> float:
        """Return the completed fraction of the run, in [0, 1]. The run ends at 1."""
        time_fraction = (time.monotonic() - self.start_time) / self.duration_s
        step_fraction = 0.0 if self.step_count is None else completed_step_count / self.step_count
        return min(max(step_fraction, time_fraction), 1.0)


def compute_learning_rate_factor(completed_fraction: float) -> float:
    """Return the fraction of the peak learning rate: linear warm-up, plateau and cosine decay."""
    warmup_factor = completed_fraction / WARMUP_FRACTION + INITIAL_LEARNING_RATE_FACTOR
    decay_factor = COSINE_AMPLITUDE * math.cos(min(completed_fraction, 1) * math.pi / 2) ** 2
    return min(warmup_factor, 1, decay_factor)
