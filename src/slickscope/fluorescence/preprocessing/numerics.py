"""Array helpers. SciPy has some of them, but importing it takes longer than identifying a batch."""

import numpy as np

from slickscope.core.arrays import AnyArray


def compute_softmax(scores: AnyArray) -> AnyArray:
    """Return the softmax of each row."""
    exponentials = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(exponentials / exponentials.sum(axis=1, keepdims=True))


def count_previous_occurrences(values: AnyArray) -> AnyArray:
    """Return the cumulative count per value: [0, 0, 1, 2] for [7, 3, 7, 7]."""
    order = np.argsort(values, kind="stable")
    sorted_values = values[order]
    counts = np.empty(len(values), int)
    counts[order] = np.arange(len(values)) - np.searchsorted(sorted_values, sorted_values)
    return counts


def compute_row_ids(*columns: AnyArray) -> AnyArray:
    """Return consecutive integers from 0, one per row of `columns`, equal for equal rows."""
    return np.unique(np.column_stack(columns), axis=0, return_inverse=True)[1]


def compute_squared_distances(first: AnyArray, second: AnyArray) -> AnyArray:
    """Return the squared Euclidean distance from each row of `first` to each row of `second`."""
    distances = first @ (-2 * second.T)
    distances += np.einsum("ij,ij->i", first, first)[:, None]
    distances += np.einsum("ij,ij->i", second, second)
    return np.asarray(np.maximum(distances, 0, out=distances))
