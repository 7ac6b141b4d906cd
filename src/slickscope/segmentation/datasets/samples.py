"""Training samples, which pair a network's input image with its target mask, and their split."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import AnyArray, UInt8Array
from slickscope.core.errors import InputError
from slickscope.core.masks import OIL
from slickscope.core.splitting import assign_stratified_splits

UNIT_AREA_COLUMN = 128  # the range bin at which a polar cell has a relative area of 1
MIN_OIL_GROUP_COUNT = 2  # one for training and one for validation
MAX_VALIDATION_GROUP_COUNT = 300  # bounds the time that calibration takes
TRAINING_SPLIT = 0
VALIDATION_SPLIT = 1


@dataclass(frozen=True, eq=False)
class Sample:
    """A preprocessed image and its target mask."""

    image: UInt8Array  # (rows, columns) or (rows, columns, channels)
    mask: UInt8Array  # water, oil or not observed; unobserved pixels are never scored
    group: str = ""  # the samples of one group are always in the same split
    is_polar: bool = False  # rows are azimuths: they wrap around, and the image cannot be rotated

    @property
    def column_areas(self) -> AnyArray:
        """The relative sea surface area of a pixel in each column."""
        column_count = self.mask.shape[1]
        if self.is_polar:
            return (np.arange(column_count) + 0.5) / UNIT_AREA_COLUMN
        return np.ones(column_count)


def split_samples(
    samples: Sequence[Sample], rng: Generator, validation_fraction: float
) -> tuple[list[Sample], list[Sample]]:
    """Split `samples` by group into training and validation samples, with oil in both."""
    groups = {sample.group for sample in samples}
    oil_groups = {sample.group for sample in samples if (sample.mask == OIL).any()}
    if len(oil_groups) < MIN_OIL_GROUP_COUNT:
        raise InputError(
            f"{len(oil_groups)} of the {len(samples)} labelled images contain oil, expected at "
            f"least {MIN_OIL_GROUP_COUNT}, for training and for validation. Label more images."
        )
    validation_fraction = min(validation_fraction, MAX_VALIDATION_GROUP_COUNT / len(groups))
    strata = sorted(oil_groups), sorted(groups - oil_groups)
    splits = assign_stratified_splits(rng, strata, (1 - validation_fraction, validation_fraction))
    training_samples = [sample for sample in samples if splits[sample.group] == TRAINING_SPLIT]
    validation_samples = [sample for sample in samples if splits[sample.group] == VALIDATION_SPLIT]
    return training_samples, validation_samples
