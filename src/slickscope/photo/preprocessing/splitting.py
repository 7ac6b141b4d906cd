"""Assigns images to splits or folds, keeping each group of duplicates together."""

from collections.abc import Mapping, Sequence

from numpy.random import Generator

from slickscope.core.splitting import assign_stratified_splits
from slickscope.photo.settings import SPLIT_NAMES
from slickscope.photo.structures.image_record import ImageRecord


def find_held_out_groups(
    records: Sequence[ImageRecord], groups: Mapping[ImageRecord, int]
) -> dict[int, int]:
    """Map each group with a validation or test image to that split's index. Test has priority.

    A dataset with only one split holds nothing out, whatever the name of that split.
    """
    if len({record.split for record in records}) < 2:
        return {}
    split_indices: dict[int, int] = {}
    for record in records:
        if record.split in SPLIT_NAMES[1:]:
            group = groups[record]
            split_indices[group] = max(split_indices.get(group, 0), SPLIT_NAMES.index(record.split))
    return split_indices


def split_records(
    rng: Generator,
    strata: Sequence[Sequence[ImageRecord]],
    groups: Mapping[ImageRecord, int],
    weights: Sequence[float],
    fixed_splits: Mapping[int, int] | None = None,
) -> dict[ImageRecord, int]:
    """Map each record to a split index, dividing every stratum in proportion to `weights`."""
    group_strata = [[groups[record] for record in stratum] for stratum in strata]
    group_splits = assign_stratified_splits(rng, group_strata, weights, fixed_splits)
    return {record: group_splits[groups[record]] for stratum in strata for record in stratum}
