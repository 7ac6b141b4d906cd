"""Interactive segmentation by color and texture, from a bounding box or a few points.

A kernel density model gives a coarse probability, GrabCut refines it, and a guided filter aligns
it with the image's edges. All weights are empirical.
"""

from typing import NamedTuple

import cv2
import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, Float32Array, UInt8Array
from slickscope.photo.preprocessing.guided_filter import apply_guided_filter
from slickscope.photo.structures.photo import compute_fit_size, resize_image

# The density model. Distances are in pixels at its resolution.
DENSITY_SIDE_PX = 160
DENSITY_SAMPLE_COUNT = 128
POINT_RADIUS_PX = 4
POINT_DECAY_PX = 30  # length scale of a point's spatial influence
INNER_BORDER_PX = 3  # strip inside the box
OUTER_BORDER_PX = 15  # strip outside the box, which is assumed to be water
LAB_WEIGHTS = np.array([0.4, 2, 2], np.float32)
TEXTURE_WEIGHT = 10
MIN_FEATURE_SCALE = 3  # prevents the amplification of noise in a uniform image
WARM_DIRECTION = np.array([0, 0.6, 0.8], np.float32)  # in Lab; oil is usually warmer than water
WARMTH_WEIGHT = 0.5
BOX_PROBABILITY_RANGE = (0.03, 0.97)
MIN_BORDER_CONFIDENCE = 0.9  # below this, the inner border is sampled as water too
NO_BOX_WEIGHT = 0.5  # of the border's evidence, if the image frame substitutes for the box
NO_BOX_BIAS = -0.5
MAX_POINT_LOG_RATIO = 3
OIL_DENSITY_SMOOTHING = 0.002
OIL_PROXIMITY_WEIGHT = 2
OIL_POINT_BIAS = -0.4
WATER_RATIO_SMOOTHING = 0.3
WATER_PROXIMITY_WEIGHT = 8

# GrabCut and the guided filters before and after it.
GRABCUT_SIDE_PX = 288
GRABCUT_ITERATIONS = 3
GRABCUT_MIN_CLASS_PX = 10  # it needs samples of both classes to fit its mixtures
GRABCUT_WEIGHT = 0.4  # in the average with the density model
COARSE_FILTER_WINDOW_PX = 7
FINE_FILTER_WINDOW_PX = 3


class Hints(NamedTuple):
    """The user's input, as (x, y) fractions of the image's width and height."""

    box: AnyArray | None  # the top left and bottom right corners
    oil_points: AnyArray
    water_points: AnyArray


def predict_from_hints(pixels: UInt8Array, hints: Hints) -> Float32Array:
    """Return the probability of oil for each pixel of an RGB image."""
    density_image = resize_image(pixels, compute_fit_size(pixels.shape, DENSITY_SIDE_PX))
    grabcut_image = resize_image(pixels, compute_fit_size(pixels.shape, GRABCUT_SIDE_PX))
    coarse_probabilities = _predict_from_densities(density_image, hints)
    prior = apply_guided_filter(coarse_probabilities, grabcut_image, COARSE_FILTER_WINDOW_PX)
    refined = _refine_with_grabcut(grabcut_image, prior, hints)
    return apply_guided_filter(refined, pixels, FINE_FILTER_WINDOW_PX)


def _refine_with_grabcut(pixels: UInt8Array, prior: Float32Array, hints: Hints) -> Float32Array:
    box_mask = _rasterize_box(prior.shape, hints.box)
    oil_seeds = (_compute_distances(prior.shape, hints.oil_points) < POINT_RADIUS_PX) & box_mask
    water_seeds = _compute_distances(prior.shape, hints.water_points) < POINT_RADIUS_PX
    labels = np.where(prior > 0.5, cv2.GC_PR_FGD, cv2.GC_PR_BGD).astype(np.uint8)
    labels[~box_mask | water_seeds] = cv2.GC_BGD
    labels[oil_seeds] = cv2.GC_FGD
    # The lowest bit is set in both of GrabCut's foreground labels.
    foreground_px = np.count_nonzero(labels & 1)
    if GRABCUT_MIN_CLASS_PX < foreground_px < labels.size - GRABCUT_MIN_CLASS_PX:
        cv2.setRNGSeed(0)
        cv2.grabCut(pixels, labels, None, None, None, GRABCUT_ITERATIONS, cv2.GC_INIT_WITH_MASK)
    prior_term = np.where(box_mask, (1 - GRABCUT_WEIGHT) * prior, 0)
    probabilities = GRABCUT_WEIGHT * (labels & 1) + prior_term
    probabilities[water_seeds] = 0
    probabilities[oil_seeds] = 1
    return np.asarray(probabilities, np.float32)


def _predict_from_densities(pixels: UInt8Array, hints: Hints) -> Float32Array:
    """Sum the log-odds of each hint: its feature density relative to the density in the box."""
    lab = cv2.cvtColor(pixels, cv2.COLOR_RGB2LAB).astype(np.float32)
    features = _compute_features(lab)
    box_mask = _rasterize_box(lab.shape[:2], hints.box)
    box_density = _estimate_density(features, box_mask) + 1e-6

    log_odds = _compute_border_log_odds(features, box_mask, box_density)
    if hints.box is None:
        log_odds = log_odds * NO_BOX_WEIGHT + NO_BOX_BIAS
    log_odds += WARMTH_WEIGHT * _compute_warmth_z_scores(lab, box_mask)
    if len(hints.oil_points):
        distances = _compute_distances(box_mask.shape, hints.oil_points)
        oil_density = _estimate_density(features, distances < POINT_RADIUS_PX)
        ratio = (oil_density + OIL_DENSITY_SMOOTHING) / (box_density + OIL_DENSITY_SMOOTHING)
        log_odds += np.log(ratio).clip(-MAX_POINT_LOG_RATIO, MAX_POINT_LOG_RATIO)
        log_odds += OIL_PROXIMITY_WEIGHT * np.exp(-distances / POINT_DECAY_PX) + OIL_POINT_BIAS
    if len(hints.water_points):
        distances = _compute_distances(box_mask.shape, hints.water_points)
        water_seeds = distances < POINT_RADIUS_PX
        ratio = _estimate_density(features, water_seeds) / box_density + WATER_RATIO_SMOOTHING
        log_odds -= np.log(ratio).clip(-MAX_POINT_LOG_RATIO, MAX_POINT_LOG_RATIO)
        color_density = _estimate_density(features[..., :3], water_seeds)
        log_odds -= WATER_PROXIMITY_WEIGHT * color_density * np.exp(-distances / POINT_DECAY_PX)
    probabilities: Float32Array = (1 / (1 + np.exp(-log_odds))).astype(np.float32)
    return probabilities


def _compute_features(lab: Float32Array) -> Float32Array:
    """Return standardized features per pixel: three for color and one for texture."""
    detail = np.abs(lab - cv2.GaussianBlur(lab, (0, 0), 1.5)).sum(axis=2)
    texture = TEXTURE_WEIGHT * np.log1p(cv2.GaussianBlur(detail, (0, 0), 3))
    features = np.dstack([cv2.GaussianBlur(lab, (0, 0), 1) * LAB_WEIGHTS, texture])
    features -= features.mean(axis=(0, 1))
    features /= max(0.5 * np.sqrt(features.var(axis=(0, 1)).sum()), MIN_FEATURE_SCALE)
    return features


def _compute_border_log_odds(
    features: Float32Array, box_mask: BoolArray, box_density: Float32Array
) -> AnyArray:
    """Return the log-odds of oil, assuming that the border of the box is water."""
    near_outside = _dilate_mask(~np.pad(box_mask, 1), INNER_BORDER_PX)[1:-1, 1:-1]
    inner_border = box_mask & near_outside
    water_mask = ~box_mask & _dilate_mask(box_mask, OUTER_BORDER_PX)
    # If the box fills the image, only its inner border represents water, and that may be oil.
    confidence: float | np.floating = min(water_mask.sum() / (3 * inner_border.sum()), 1)
    if confidence < MIN_BORDER_CONFIDENCE:
        water_mask |= inner_border
    # A border that is uniform on all sides is water regardless.
    box_variance = features[box_mask].var(axis=0).sum() + 1e-6
    variance_ratio = features[water_mask].var(axis=0).sum() / box_variance
    confidence = max(confidence, 1 - 3 * variance_ratio)

    density_ratio = _estimate_density(features, water_mask) / box_density
    water_fraction = min(1 / float(np.median(density_ratio[water_mask])), 1)
    water_probabilities = (0.5 + 0.5 * confidence) * water_fraction * density_ratio
    probabilities = (1 - water_probabilities).clip(*BOX_PROBABILITY_RANGE)
    log_odds: AnyArray = np.log(probabilities / (1 - probabilities))
    return log_odds


def _compute_warmth_z_scores(lab: Float32Array, box_mask: BoolArray) -> AnyArray:
    warmth = cv2.GaussianBlur(lab @ WARM_DIRECTION, (0, 0), 2)
    z_scores: AnyArray = (warmth - warmth[box_mask].mean()) / (warmth[box_mask].std() + 2)
    return z_scores.clip(-2, 2)


def _estimate_density(features: Float32Array, mask: BoolArray) -> Float32Array:
    """Evaluate, at every pixel, a kernel density estimate of the features inside `mask`."""
    population = features[mask]
    indices = np.random.default_rng(0).integers(len(population), size=DENSITY_SAMPLE_COUNT)
    samples = population[indices]
    queries = features.reshape(-1, features.shape[2])
    # The kernel is (1 + squared distance) ** -3. Multiplication is faster than the power.
    bases = (
        1 + (queries**2).sum(axis=1)[:, None] + (samples**2).sum(axis=1) - 2 * queries @ samples.T
    )
    density: Float32Array = (1 / (bases * bases * bases)).mean(axis=1).reshape(mask.shape)
    return density


def _rasterize_box(shape: tuple[int, ...], box: AnyArray | None) -> BoolArray:
    """Return the mask of `box`, or of the entire image if it is None."""
    if box is None:
        return np.ones(shape, bool)
    (left, top), (right, bottom) = box * shape[::-1]
    mask = np.zeros(shape, bool)
    mask[int(top) : int(np.ceil(bottom)), int(left) : int(np.ceil(right))] = True
    return mask


def _compute_distances(shape: tuple[int, ...], points: AnyArray) -> AnyArray:
    """Return each pixel's distance to the nearest of `points`, in pixels."""
    y, x = np.indices(shape, np.float32) + 0.5
    distances = np.full(shape, np.inf, np.float32)
    for point_x, point_y in points * shape[::-1]:
        distances = np.minimum(distances, np.hypot(x - point_x, y - point_y))
    return distances


def _dilate_mask(mask: BoolArray, radius_px: int) -> BoolArray:
    kernel = np.ones((2 * radius_px + 1, 2 * radius_px + 1), np.uint8)
    dilated: BoolArray = cv2.dilate(mask.view(np.uint8), kernel) > 0
    return dilated
