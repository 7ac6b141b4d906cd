"""Axis ticks at round values."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Tick:
    position_percent: float  # along the axis
    label: str


def round_up_step(min_step: float) -> float:
    """Return the smallest of 1, 2 or 5 times a power of ten that is at least `min_step`."""
    decade = 10.0 ** math.floor(math.log10(min_step))
    return next(factor * decade for factor in (1, 2, 5, 10) if factor * decade >= min_step)


def list_multiples(step: float, minimum: float, maximum: float) -> list[float]:
    """Return the multiples of `step` in [`minimum`, `maximum`]."""
    first_index = math.ceil(minimum / step)
    last_index = math.floor(maximum / step)
    return [index * step for index in range(first_index, last_index + 1)]
