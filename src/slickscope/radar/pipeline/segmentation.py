"""Per-pixel oil prediction: the network, followed by the method's threshold search."""

from typing import NamedTuple

import cv2
import numpy as np

from slickscope.core.arrays import BoolArray, UInt8Array
from slickscope.core.masks import compose_mask
from slickscope.radar.models.detector import RadarDetector
from slickscope.radar.models.threshold import refine_regions
from slickscope.radar.preprocessing import polar

SOFT_MASK_THRESHOLD = 127
SMOOTHING_KERNEL_PX = 7  # of the mean filter before and after the paper's threshold


class OilPrediction(NamedTuple):
    """The prediction for one image."""

    # Values above SOFT_MASK_THRESHOLD are oil. Unlike a binary mask, it resamples to smooth edges.
    soft_mask: UInt8Array
    scores: UInt8Array  # the network's output, from 0 to 255


def predict_oil(
    image: UInt8Array,
    visible_mask: BoolArray | None,
    detector: RadarDetector,
    seed: int,
    *,
    is_polar: bool,
) -> OilPrediction:
    """Predict oil inside `visible_mask`, or everywhere if that is None."""
    scores = detector.segmenter.predict_scores(image, polar=is_polar)
    if visible_mask is not None:
        scores[~visible_mask] = 0
    score_threshold = detector.segmenter.threshold_uint8
    if detector.threshold_search is None:
        offset = SOFT_MASK_THRESHOLD + 1 - score_threshold
        lookup_table = (np.arange(256) + offset).clip(0, 255).astype(np.uint8)
        return OilPrediction(cv2.LUT(scores, lookup_table), scores)

    region_mask = scores >= score_threshold
    oil_mask = refine_regions(
        _smooth_image(image, is_polar=is_polar),
        region_mask,
        detector.threshold_search,
        np.random.default_rng(seed),
    )
    # Smoothing the mask acts as a majority filter, which removes isolated pixels.
    soft_mask = _smooth_image(compose_mask(oil_mask), is_polar=is_polar)
    return OilPrediction(np.where(region_mask, soft_mask, np.uint8(0)), scores)


def _smooth_image(image: UInt8Array, *, is_polar: bool) -> UInt8Array:
    if is_polar:
        return polar.blur_polar(image, SMOOTHING_KERNEL_PX, SMOOTHING_KERNEL_PX)
    return np.asarray(cv2.blur(image, (SMOOTHING_KERNEL_PX, SMOOTHING_KERNEL_PX)))
