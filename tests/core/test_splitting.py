import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slickscope.core.splitting import (
    apportion_counts,
    assign_folds,
    assign_splits,
    assign_stratified_splits,
    rank_groups,
)


def count_groups_per_split(splits, groups):
    return np.bincount([splits[group] for group in groups]).tolist()


def test_rank_groups_gives_samples_of_one_group_the_same_rank(rng):
    groups = np.array(["b", "a", "b", "c", "a"])
    ranks = rank_groups(rng, groups)
    assert ranks[0] == ranks[2]
    assert ranks[1] == ranks[4]
    assert set(ranks) == {0, 1, 2}


def test_rank_groups_sorts_by_first_stratum_array_first(rng):
    primary_keys = np.array([1, 1, 0, 0])
    secondary_keys = np.array([0, 1, 1, 0])
    ranks = rank_groups(rng, np.arange(4), (primary_keys, secondary_keys))
    assert ranks.tolist() == [2, 3, 1, 0]


def test_rank_groups_depends_only_on_seed():
    first, repeated, other = (
        rank_groups(np.random.default_rng(seed), np.arange(50)) for seed in (1, 1, 2)
    )
    assert np.array_equal(first, repeated)
    assert not np.array_equal(first, other)


def test_assign_folds_divides_each_stratum_evenly(rng):
    classes = np.repeat([0, 1], [10, 25])
    folds = assign_folds(rank_groups(rng, np.arange(35), (classes,)), 5)
    assert np.bincount(folds[classes == 0]).tolist() == [2] * 5
    assert np.bincount(folds[classes == 1]).tolist() == [5] * 5


@pytest.mark.parametrize(
    ("group_count", "fractions", "min_count", "expected"),
    [
        (9, (0.6, 0.2), 0, [5, 1, 3]),
        (3, (0.6, 0.2), 0, [1, 0, 2]),
        (3, (0.6, 0.2), 1, [1, 1, 1]),
        (100, (0.29,), 0, [29, 71]),
    ],
)
def test_assign_splits_rounds_down(rng, group_count, fractions, min_count, expected):
    ranks = rank_groups(rng, np.arange(group_count))
    splits = assign_splits(ranks, fractions, min_count=min_count)
    assert np.bincount(splits).tolist() == expected


def test_assign_stratified_splits_divides_each_stratum_by_weights(rng):
    strata = range(10), range(10, 40)
    splits = assign_stratified_splits(rng, strata, (80, 10, 10))
    assert count_groups_per_split(splits, strata[0]) == [8, 1, 1]
    assert count_groups_per_split(splits, strata[1]) == [24, 3, 3]


def test_assign_stratified_splits_counts_shared_and_repeated_groups_once(rng):
    splits = assign_stratified_splits(rng, ["aaab", "abcd"], (1, 1))
    assert count_groups_per_split(splits, "ab") == [1, 1]
    assert count_groups_per_split(splits, "abcd") == [2, 2]


def test_assign_stratified_splits_keeps_fixed_splits(rng):
    splits = assign_stratified_splits(rng, [range(10)], (8, 2), fixed_splits={3: 1, 7: 1})
    assert {group for group, split in splits.items() if split == 1} == {3, 7}


def test_assign_stratified_splits_leaves_zero_weight_split_empty(rng):
    splits = assign_stratified_splits(rng, [range(7), []], (1, 0, 1))
    assert set(splits.values()) == {0, 2}


@pytest.mark.parametrize(
    ("total", "expected"), [(1, [1, 0, 0]), (2, [1, 1, 0]), (4, [2, 1, 1]), (1005, [804, 101, 100])]
)
def test_apportion_counts_matches_known_values(total, expected):
    assert apportion_counts(total, (80, 10, 10)) == expected


@given(st.integers(0, 500), st.lists(st.integers(1, 100), min_size=1, max_size=6))
def test_apportion_counts_sums_to_total_and_fills_leading_splits(total, weights):
    counts = apportion_counts(total, weights)
    assert sum(counts) == total
    assert all(count >= 1 for count in counts[:total])
