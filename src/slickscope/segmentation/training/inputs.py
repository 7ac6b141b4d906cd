"""The inputs of the photo trainers: samples with class maps, and a training budget."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from slickscope.core.arrays import UInt8Array

IGNORE_INDEX = 255  # the class map value of an unlabelled pixel, which the loss excludes


class TrainingSample(NamedTuple):
    """An image and its per-pixel classes."""

    image: UInt8Array  # RGB
    class_map: UInt8Array  # 0 for water, a 1-based class number, or `IGNORE_INDEX`
    fold: int  # the cross-validation fold of all of its source images


@dataclass(frozen=True)
class TrainingBudget:
    """The limits of a training run, which ends when it reaches its counts or its deadline."""

    image_count: int
    step_count: int
    deadline: float = math.inf  # a `time.monotonic()` value
