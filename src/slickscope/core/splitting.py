"""Seeded assignment of groups to dataset splits and cross-validation folds.

A group is a set of samples that must stay together, such as the copies of one image or the repeated
measurements of one oil. A stratum is a set of groups that is divided in the requested proportions.

If the strata are disjoint, `rank_groups` orders the groups, and `assign_splits` or `assign_folds`
partitions that order. `assign_stratified_splits` accepts overlapping strata and fixed assignments.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from slickscope.core.arrays import AnyArray, UInt8Array

type IndexArray = NDArray[np.intp]

# Keeps a product such as 0.29 * 100 = 28.999999999999996 from being rounded down to 28.
ROUNDING_TOLERANCE = 1e-9


def rank_groups(rng: Generator, groups: AnyArray, strata: Sequence[AnyArray] = ()) -> IndexArray:
    """Return, for each sample, the rank of its group in a random order that is sorted by stratum.

    `groups` and every array in `strata` have one value per sample. The first array in `strata` is
    the primary sort key. A group belongs to the stratum of its first sample.
    """
    _, first_indices, group_indices = np.unique(groups, return_index=True, return_inverse=True)
    random_keys = rng.permutation(len(first_indices))
    stratum_keys = [stratum[first_indices] for stratum in reversed(strata)]
    group_order = np.lexsort((random_keys, *stratum_keys))
    ranks: IndexArray = np.argsort(group_order)[group_indices]
    return ranks


def assign_folds(ranks: AnyArray, fold_count: int) -> IndexArray:
    """Assign `ranks` to folds round-robin, which divides each stratum evenly among the folds."""
    folds: IndexArray = ranks % fold_count
    return folds


def assign_splits(ranks: AnyArray, fractions: Sequence[float], *, min_count: int = 0) -> UInt8Array:
    """Partition unstratified `ranks` into `len(fractions) + 1` splits and return the split indices.

    Split `i` receives `fractions[i]` of the groups, rounded down, and at least `min_count` groups.
    The last split receives the remainder.
    """
    group_count = int(ranks.max(initial=-1)) + 1
    counts = [
        max(int(fraction * group_count + ROUNDING_TOLERANCE), min_count) for fraction in fractions
    ]
    return np.searchsorted(np.cumsum(counts), ranks, side="right").astype(np.uint8)


def assign_stratified_splits[Group: Hashable](
    rng: Generator,
    strata: Iterable[Iterable[Group]],
    weights: Sequence[float],
    fixed_splits: Mapping[Group, int] | None = None,
) -> dict[Group, int]:
    """Return the split index of each group, dividing every stratum in proportion to `weights`.

    Equal `weights` produce folds. A group keeps its entry in `fixed_splits`, or else the split that
    it receives in the first stratum that lists it. A stratum may list a group more than once.
    """
    splits = dict(fixed_splits or {})
    for stratum in strata:
        groups = list(dict.fromkeys(stratum))
        target_counts = np.array(apportion_counts(len(groups), weights))
        assigned_splits = [splits[group] for group in groups if group in splits]
        counts = np.bincount(assigned_splits, minlength=len(weights))
        unassigned_groups = [group for group in groups if group not in splits]
        for index in rng.permutation(len(unassigned_groups)):
            fill_ratios = np.where(target_counts, counts / target_counts.clip(1), np.inf)
            split = int(fill_ratios.argmin())
            splits[unassigned_groups[index]] = split
            counts[split] += 1
    return splits


def apportion_counts(total: int, weights: Sequence[float]) -> list[int]:
    """Return integers proportional to `weights` that sum to `total` (largest remainder method).

    The first `total` positive weights each receive a count of at least 1.
    """
    quotas = np.array(weights) / sum(weights) * total
    is_positive = quotas > 0
    min_counts = np.where(is_positive & (np.cumsum(is_positive) <= total), 1, 0)
    counts = np.maximum(quotas.astype(int), min_counts)
    while counts.sum() > total:
        counts[counts.argmax()] -= 1
    while counts.sum() < total:
        counts[(quotas - counts).argmax()] += 1
    return [int(count) for count in counts]
