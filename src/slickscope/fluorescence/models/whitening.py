"""Within-group whitening, which down-weights the directions in which repeats of one oil vary."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from slickscope.core.arrays import AnyArray, Float64Array
from slickscope.fluorescence.preprocessing.numerics import compute_squared_distances

MAX_ITEMS_FOR_SCALE = 300  # bounds the cost of the median pairwise distance
SMALL_SAMPLE_REGULARIZATION = 0.03  # empirical: the floor at one degree of freedom per feature
MIN_VARIANCE = 1e-300  # prevents division by zero when there are no repeats


class GroupStatistics(NamedTuple):
    residuals: Float64Array  # each item minus the mean of its group
    means: Float64Array  # per group, in ascending order of group id
    degrees_of_freedom: int  # of the residuals


def compute_group_statistics(features: Float64Array, group_ids: AnyArray) -> GroupStatistics:
    _, group_indices, sizes = np.unique(group_ids, return_inverse=True, return_counts=True)
    sorted_features = features[np.argsort(group_indices, kind="stable")]
    means = np.add.reduceat(sorted_features, np.cumsum(sizes) - sizes) / sizes[:, None]
    return GroupStatistics(features - means[group_indices], means, len(features) - len(sizes))


def compute_variance_floor(min_floor: float, feature_count: int, degrees_of_freedom: int) -> float:
    """Return the regularization as a fraction of the mean variance.

    It grows when there are few repeats, because they do not span all directions of variation.
    """
    features_per_degree = feature_count / max(degrees_of_freedom, 1)
    return max(min_floor, SMALL_SAMPLE_REGULARIZATION * features_per_degree**2)


@dataclass(frozen=True)
class Whitening:
    """A linear map after which the median distance between two items is about 1."""

    mean: Float64Array
    axes: Float64Array  # principal axes of the within-group residuals
    shrinkage: Float64Array  # the fraction removed along each axis
    scale: float

    @classmethod
    def fit(cls, features: Float64Array, group_ids: AnyArray, variance_floor: float) -> Self:
        residuals, _, degrees_of_freedom = compute_group_statistics(features, group_ids)
        feature_count = features.shape[1]
        if len(residuals) > feature_count:
            variances, axes = np.linalg.eigh(residuals.T @ residuals)
        else:
            axes, singular_values, _ = np.linalg.svd(residuals.T, full_matrices=False)
            variances = singular_values**2
        relative_floor = compute_variance_floor(variance_floor, feature_count, degrees_of_freedom)
        floor = relative_floor * variances.sum() / feature_count + MIN_VARIANCE
        shrinkage = 1 - (1 + np.maximum(variances, 0) / floor) ** -0.5
        unscaled = cls(features.mean(axis=0), axes, shrinkage, scale=1)

        stride = math.ceil(len(features) / MAX_ITEMS_FOR_SCALE)
        median_distance = _compute_median_distance(unscaled.transform(features[::stride]))
        return replace(unscaled, scale=median_distance or 1)

    def transform(self, features: Float64Array) -> Float64Array:
        centered = (features - self.mean) / self.scale
        return np.asarray(centered - (centered @ self.axes * self.shrinkage) @ self.axes.T)


def _compute_median_distance(features: Float64Array) -> float:
    if len(features) < 2:
        return 0
    pairs = np.triu_indices(len(features), 1)
    squared_distances = compute_squared_distances(features, features)[pairs]
    return float(float(np.median(squared_distances)) ** 0.5)
