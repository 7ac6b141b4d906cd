"""Select a segmenter's thresholds on validation samples, and score it on those samples."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from slickscope.core.arrays import AnyArray, UInt8Array
from slickscope.core.masks import NOT_OBSERVED, OIL, compose_mask
from slickscope.core.metrics import SceneMetrics, compute_pooled_scores
from slickscope.core.regions import find_regions, regions_to_mask
from slickscope.segmentation.datasets.samples import Sample
from slickscope.segmentation.inference.segmenter import Segmenter
from slickscope.segmentation.training.curves import (
    MATCH_IOU,
    PrecisionRecallCurves,
    compute_best_ious,
)

MIN_THRESHOLD = 0.01
SCORE_VALUE_COUNT = 256
PEAK_PROBABILITY_CANDIDATES = (
    0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99,
)  # fmt: skip
# The empirical penalty, in units of Dice, for a false alarm in every oil-free sample.
FALSE_ALARM_PENALTY = 0.2
# Added to the count of oil-free samples, so that one false alarm among a few cannot dominate.
NEGATIVE_SAMPLE_PSEUDO_COUNT = 50

# One record per predicted region.
REGION_DTYPE = np.dtype(
    [
        ("peak_score", float),
        ("area", float),
        ("true_positive_area", float),
        ("sample_index", int),
        ("matches_slick", bool),
    ]
)


def calibrate_segmenter(
    segmenter: Segmenter, samples: Sequence[Sample]
) -> tuple[Segmenter, dict[str, Any], PrecisionRecallCurves]:
    """Return `segmenter` with the best thresholds for `samples`, its metrics and its curves."""
    score_maps = _predict_score_maps(segmenter, samples)
    segmenter = replace(segmenter, threshold=select_threshold(score_maps, samples))
    regions = _measure_regions(segmenter, score_maps, samples)
    segmenter = replace(segmenter, min_peak_probability=_select_peak_probability(regions, samples))

    scene_metrics = [
        _evaluate_sample(segmenter, scores, sample)
        for scores, sample in zip(score_maps, samples, strict=True)
    ]
    slick_count = sum(
        len(find_regions(sample.mask == OIL, segmenter.min_area_px)) for sample in samples
    )
    curves = PrecisionRecallCurves.from_detections(
        regions["peak_score"] / 255, regions["matches_slick"], slick_count
    )
    metrics = {**compute_pooled_scores(scene_metrics), "map50": round(curves.average_precision, 4)}
    return segmenter, metrics, curves


def select_threshold(score_maps: Sequence[UInt8Array], samples: Sequence[Sample]) -> float:
    """Return the pixel probability threshold that maximizes the pooled, area-weighted Dice."""
    area_histogram = np.zeros(SCORE_VALUE_COUNT)
    oil_area_histogram = np.zeros(SCORE_VALUE_COUNT)
    for scores, sample in zip(score_maps, samples, strict=True):
        pixel_areas = np.broadcast_to(sample.column_areas, scores.shape)
        is_oil = sample.mask == OIL
        area_histogram += np.bincount(scores.ravel(), pixel_areas.ravel(), SCORE_VALUE_COUNT)
        oil_area_histogram += np.bincount(scores[is_oil], pixel_areas[is_oil], SCORE_VALUE_COUNT)

    # Element i is the area whose score is at least i.
    predicted_areas = np.cumsum(area_histogram[::-1])[::-1]
    true_positive_areas = np.cumsum(oil_area_histogram[::-1])[::-1]
    dice = 2 * true_positive_areas / (predicted_areas + oil_area_histogram.sum())
    min_score = round(255 * MIN_THRESHOLD)
    return round(float(min_score + np.argmax(dice[min_score:])) / 255, 3)


def _predict_score_maps(segmenter: Segmenter, samples: Sequence[Sample]) -> list[UInt8Array]:
    """Return the scores of each sample, with 0 where it is not observed."""
    # YOLO discards the instances below its threshold, so predict with the lowest candidate.
    segmenter = replace(segmenter, threshold=MIN_THRESHOLD)
    score_maps = []
    for sample in samples:
        scores = segmenter.predict_scores(sample.image, polar=sample.is_polar)
        score_maps.append(np.where(sample.mask == NOT_OBSERVED, np.uint8(0), scores))
    return score_maps


def _measure_regions(
    segmenter: Segmenter, score_maps: Sequence[UInt8Array], samples: Sequence[Sample]
) -> AnyArray:
    """Return a `REGION_DTYPE` record for each region above the pixel threshold."""
    records = []
    for sample_index, (scores, sample) in enumerate(zip(score_maps, samples, strict=True)):
        pixel_areas = np.broadcast_to(sample.column_areas, scores.shape)
        slicks = find_regions(sample.mask == OIL, segmenter.min_area_px)
        regions = find_regions(scores >= segmenter.threshold_uint8, segmenter.min_area_px)
        ious = compute_best_ious(regions, slicks, sample.mask.shape)
        for region, iou in zip(regions, ious, strict=True):
            areas = region.get_values(pixel_areas)
            true_positive_area = areas[region.get_values(sample.mask) == OIL].sum()
            peak_score = region.get_values(scores).max()
            records.append(
                (peak_score, areas.sum(), true_positive_area, sample_index, iou > MATCH_IOU)
            )
    return np.array(records, REGION_DTYPE)


def _select_peak_probability(regions: AnyArray, samples: Sequence[Sample]) -> float:
    """Return the `min_peak_probability` that maximizes Dice minus the false alarm penalty."""
    oil_areas = np.array(
        [np.count_nonzero(sample.mask == OIL, axis=0) @ sample.column_areas for sample in samples]
    )
    is_negative = oil_areas == 0
    smoothed_negative_count = np.count_nonzero(is_negative) + NEGATIVE_SAMPLE_PSEUDO_COUNT

    def compute_objective(min_peak_probability: float) -> float:
        detections = regions[regions["peak_score"] >= round(255 * min_peak_probability)]
        true_positive_area = detections["true_positive_area"].sum()
        dice = 2 * true_positive_area / (detections["area"].sum() + oil_areas.sum())
        false_alarm_count = np.count_nonzero(is_negative[np.unique(detections["sample_index"])])
        false_alarm_rate = false_alarm_count / smoothed_negative_count
        return float(dice - FALSE_ALARM_PENALTY * false_alarm_rate)

    return max(PEAK_PROBABILITY_CANDIDATES, key=compute_objective)


def _evaluate_sample(segmenter: Segmenter, scores: UInt8Array, sample: Sample) -> SceneMetrics:
    oil_mask = scores >= segmenter.threshold_uint8
    regions = segmenter.select_regions(oil_mask, scores, segmenter.min_area_px)
    predicted_mask = compose_mask(regions_to_mask(scores.shape, regions))
    return SceneMetrics.from_masks(
        sample.group, predicted_mask, sample.mask, len(regions), sample.column_areas
    )
