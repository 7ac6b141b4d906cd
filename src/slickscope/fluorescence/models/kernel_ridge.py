"""Kernel ridge regression with an RBF kernel, and its Nystroem approximation for large inputs."""

import numpy as np

from slickscope.core.arrays import Float64Array
from slickscope.fluorescence.preprocessing.numerics import compute_squared_distances

# These two trade accuracy for speed, and are empirical.
MAX_ITEMS_FOR_EXACT_KERNEL = 800
LANDMARK_COUNT = 300
CHOLESKY_JITTER = 1e-6  # keeps the landmarks' kernel matrix positive definite


def compute_nystroem_features(
    train_features: Float64Array, features: Float64Array, gamma: float
) -> Float64Array:
    """Map `features` so that dot products approximate the kernel, on random training landmarks."""
    landmark_indices = np.random.default_rng(0).permutation(len(train_features))[:LANDMARK_COUNT]
    landmarks = train_features[landmark_indices]
    gram = _compute_kernel(landmarks, landmarks, gamma) + CHOLESKY_JITTER * np.eye(len(landmarks))
    inverse_root = np.linalg.inv(np.linalg.cholesky(gram)).T
    return np.asarray(_compute_kernel(features, landmarks, gamma) @ inverse_root)


def fit_predict_kernel_ridge(
    train_features: Float64Array,
    targets: Float64Array,
    test_features: Float64Array,
    *,
    gamma: float,
    alpha: float,
) -> Float64Array:
    """Fit to `targets` with the ridge penalty `alpha`, and predict `test_features`."""
    train_count = len(train_features)
    if train_count <= MAX_ITEMS_FOR_EXACT_KERNEL:
        gram = _compute_kernel(train_features, train_features, gamma)
        right_hand_side = targets
        test_basis = _compute_kernel(test_features, train_features, gamma)
    else:
        all_features = np.vstack([train_features, test_features])
        basis = compute_nystroem_features(train_features, all_features, gamma)
        train_basis = basis[:train_count]
        test_basis = basis[train_count:]
        gram = train_basis.T @ train_basis
        right_hand_side = train_basis.T @ targets
    gram[np.diag_indices_from(gram)] += alpha
    return np.asarray(test_basis @ np.linalg.solve(gram, right_hand_side))


def _compute_kernel(first: Float64Array, second: Float64Array, gamma: float) -> Float64Array:
    return np.asarray(np.exp(-gamma * compute_squared_distances(first, second)))
