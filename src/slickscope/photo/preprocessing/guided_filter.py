"""He's guided filter, which aligns the edges of a coarse score map with those of a photo."""

import cv2
import numpy as np

from slickscope.core.arrays import AnyArray, Float32Array, UInt8Array
from slickscope.photo.structures.photo import resize_image

# The filter's epsilon, in squared gray levels: a lower color variance is not an edge. Empirical.
REGULARIZATION = 20.0
MID_GRAY = 128  # subtracted from the guide, for float32 precision


def apply_guided_filter(scores: Float32Array, pixels: UInt8Array, window_px: int) -> Float32Array:
    """Fit the local linear model at the size of `scores`, and apply it at the size of `pixels`."""

    def compute_local_mean(array: AnyArray) -> AnyArray:
        return np.asarray(cv2.blur(array, (window_px, window_px)))

    guide = resize_image(pixels, scores.shape[::-1]).astype(np.float32) - MID_GRAY
    mean_color = compute_local_mean(guide)
    mean_score = compute_local_mean(scores)
    cross_covariance = (
        compute_local_mean(guide * scores[..., None]) - mean_color * mean_score[..., None]
    )
    covariance_rows = [
        compute_local_mean(guide * guide[..., [channel]])
        - mean_color * mean_color[..., [channel]]
        + REGULARIZATION * np.eye(3, dtype=np.float32)[channel]
        for channel in range(3)
    ]
    slopes = _solve_symmetric_3x3(covariance_rows, cross_covariance)
    intercepts = mean_score - (slopes * (mean_color + MID_GRAY)).sum(axis=2)

    output_size = pixels.shape[1::-1]
    slopes = cv2.resize(compute_local_mean(slopes), output_size)
    intercepts = cv2.resize(compute_local_mean(intercepts), output_size)
    filtered: Float32Array = np.einsum("rck,rck->rc", slopes, pixels) + intercepts
    return filtered.clip(0, 1)


def _solve_symmetric_3x3(matrix_rows: list[AnyArray], right_side: AnyArray) -> AnyArray:
    """Solve one system per pixel by Cramer's rule, which is much faster than a general solver."""
    first, second, third = matrix_rows
    cofactors = (np.cross(second, third), np.cross(third, first), np.cross(first, second))
    numerators = sum(row * right_side[..., [index]] for index, row in enumerate(cofactors))
    solutions: AnyArray = numerators / (first * cofactors[0]).sum(axis=2, keepdims=True)
    return solutions
