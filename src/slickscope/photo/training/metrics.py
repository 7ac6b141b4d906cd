"""Pixel, instance and false-alarm metrics, for validation during training and for `evaluate`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from slickscope.core.arrays import BoolArray, Float64Array
from slickscope.core.masks import compose_mask
from slickscope.core.metrics import (
    SceneMetrics,
    compute_confusion_counts,
    compute_pooled_scores,
    compute_wilson_interval,
)
from slickscope.core.regions import find_regions, regions_to_mask
from slickscope.photo.models.detector import MIN_SLICK_FRACTION, PhotoDetector
from slickscope.photo.structures.image_record import Scene
from slickscope.segmentation.training.curves import (
    MATCH_IOU,
    PrecisionRecallCurves,
    compute_best_ious,
)
from slickscope.segmentation.training.inputs import IGNORE_INDEX

FALSE_ALARM_FRACTION = 0.01  # of an oil-free photo that must be classified as oil
COCO_IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
SCORE_DECIMALS = 4
FULL_RESOLUTION_PX = 2**15  # a maximum side length that downscales no photo


@dataclass(frozen=True, eq=False)
class PhotoMetrics(SceneMetrics):
    """The metrics of one photo."""

    # One row per predicted slick: its confidence, and its best IoU with a ground-truth slick.
    detections: Float64Array
    target_slick_count: int
    class_overlaps: dict[str, tuple[int, int]]  # the pixel counts of intersection and union

    @property
    def is_false_alarm(self) -> bool:
        """Whether the photo is oil-free and has too many false positive pixels."""
        false_positives = self.counts[1]
        return self.is_oil_free and bool(false_positives > FALSE_ALARM_FRACTION * self.counts.sum())


def evaluate_image(
    name: str,
    detector: PhotoDetector,
    scene: Scene,
    class_names: Sequence[str],
    detail: int | None = None,
) -> PhotoMetrics:
    """Run `detector` on `scene`, whose class numbers refer to `class_names`."""
    prediction = detector.predict_scores(scene.pixels, detail)
    labelled_mask = scene.class_map != IGNORE_INDEX
    target_mask = scene.oil_mask
    regions = detector.select_regions(prediction, labelled_mask)
    predicted_mask = regions_to_mask(target_mask.shape, regions)
    target_regions = find_regions(target_mask, MIN_SLICK_FRACTION * target_mask.size)
    confidences = [region.get_values(prediction.oil_scores).mean() / 255 for region in regions]
    ious = compute_best_ious(regions, target_regions, target_mask.shape)
    class_overlaps = {}
    if len(detector.class_names) > 1:
        class_masks = detector.split_by_class(prediction, predicted_mask)
        class_overlaps = _count_class_overlaps(class_masks, scene, class_names)
    counts = compute_confusion_counts(
        compose_mask(predicted_mask), compose_mask(target_mask, labelled_mask)
    )
    detections = np.column_stack([confidences, ious])
    return PhotoMetrics(name, counts, len(regions), detections, len(target_regions), class_overlaps)


def _count_class_overlaps(
    predicted_masks: dict[str, BoolArray], scene: Scene, class_names: Sequence[str]
) -> dict[str, tuple[int, int]]:
    overlaps = {}
    for name, predicted_mask in predicted_masks.items():
        if name in class_names:
            target_mask = scene.class_map == class_names.index(name) + 1
            intersection = int(np.count_nonzero(target_mask & predicted_mask))
            union = int(np.count_nonzero(target_mask | predicted_mask))
            overlaps[name] = (intersection, union)
    return overlaps


def compute_slick_curves(
    metrics: Sequence[PhotoMetrics], iou_threshold: float = MATCH_IOU
) -> PrecisionRecallCurves:
    """Return the instance-level curves, where a match has an IoU above `iou_threshold`."""
    confidences, ious = np.vstack([np.empty((0, 2)), *(photo.detections for photo in metrics)]).T
    target_count = sum(photo.target_slick_count for photo in metrics)
    return PrecisionRecallCurves.from_detections(confidences, ious > iou_threshold, target_count)


def aggregate_metrics(metrics: Sequence[PhotoMetrics], seed: int = 0) -> dict[str, Any]:
    """Pool the photos' metrics. `seed` is for the bootstrap intervals."""
    pooled = compute_pooled_scores(metrics, seed)
    intervals = pooled["intervals"]
    false_alarm_count = len([photo for photo in metrics if photo.is_false_alarm])
    false_alarm_rate = None
    false_alarm_interval = None
    if oil_free_count := pooled["clean_frames"]:
        false_alarm_rate = round(false_alarm_count / oil_free_count, SCORE_DECIMALS)
        false_alarm_interval = compute_wilson_interval(false_alarm_count, oil_free_count)
    iou_interval = None
    if intervals["dice"]:
        iou_interval = [_convert_dice_to_iou(bound) for bound in intervals["dice"]]
    return {
        "iou": _convert_dice_to_iou(pooled["dice"]),
        "f1": pooled["dice"],
        **pooled,
        "false_alarms": false_alarm_count,
        "false_alarm_rate": false_alarm_rate,
        **_compute_average_precisions(metrics),
        "slicks": compute_slick_curves(metrics).get_best_f1_scores(),
        "class_iou": _compute_class_ious(metrics),
        "intervals": {
            "iou": iou_interval,
            "precision": intervals["precision"],
            "recall": intervals["recall"],
            "f1": intervals["dice"],
            "false_alarm_rate": false_alarm_interval,
        },
    }


def _compute_average_precisions(metrics: Sequence[PhotoMetrics]) -> dict[str, float | None]:
    if not any(photo.target_slick_count for photo in metrics):
        return {"map50": None, "map50_95": None}
    precisions = [
        compute_slick_curves(metrics, threshold).average_precision
        for threshold in COCO_IOU_THRESHOLDS
    ]
    return {
        "map50": round(precisions[0], SCORE_DECIMALS),
        "map50_95": round(float(np.mean(precisions)), SCORE_DECIMALS),
    }


def _compute_class_ious(metrics: Sequence[PhotoMetrics]) -> dict[str, float]:
    ious = {}
    for name in metrics[0].class_overlaps:
        intersection, union = np.sum([photo.class_overlaps[name] for photo in metrics], axis=0)
        ious[name] = round(int(intersection) / max(int(union), 1), SCORE_DECIMALS)
    return ious


def _convert_dice_to_iou(dice: float | None) -> float | None:
    return None if dice is None else round(dice / (2 - dice), SCORE_DECIMALS)
