"""The pipeline of `photo detect`."""

from dataclasses import replace
from datetime import timedelta

import numpy as np

from slickscope.core.regions import Region, find_regions, regions_to_mask
from slickscope.core.series import Series
from slickscope.photo.io.video import Video
from slickscope.photo.models.detector import PhotoDetector, Prediction
from slickscope.photo.pipeline.geometry import PhotoGeometry
from slickscope.photo.pipeline.measurement import PhotoDetection, build_detection
from slickscope.photo.settings import DetectSettings
from slickscope.photo.structures.photo import Photo


def detect_in_photo(
    photo: Photo, detector: PhotoDetector, settings: DetectSettings
) -> PhotoDetection:
    """Segment and measure the oil in one photo."""
    geometry = PhotoGeometry(photo, settings.altitude_m)
    reason = geometry.get_rejection_reason()
    if reason:
        oil_scores = np.zeros(geometry.shape, np.uint8)
        regions_by_class = {}
    else:
        prediction = detector.predict_scores(geometry.fill_nodata(), settings.detail)
        oil_scores = prediction.oil_scores
        regions_by_class = _find_regions_by_class(detector, prediction, geometry)
    detection = build_detection(geometry, regions_by_class, oil_scores, settings, reason)
    return replace(detection, model=detector.model_identity)


def detect_in_video(video: Video, detector: PhotoDetector, settings: DetectSettings) -> Series:
    """Return a lazy series with one detection per sampled frame."""
    frame_indices = video.sample_frame_indices(settings.every_s)

    def detect_in_window(window_index: int) -> PhotoDetection:
        frame_index = frame_indices[window_index]
        offset_s = round(frame_index / video.frame_rate_hz, 3)
        frame_time = settings.time + timedelta(seconds=offset_s) if settings.time else None
        frame = video.read_frame(frame_index)
        detection = detect_in_photo(frame, detector, replace(settings, time=frame_time))
        return replace(detection, acquisition={"frame": frame_index, "offset_s": offset_s})

    return Series(len(frame_indices), detect_in_window)


def _find_regions_by_class(
    detector: PhotoDetector, prediction: Prediction, geometry: PhotoGeometry
) -> dict[str, list[Region]]:
    regions = detector.select_regions(prediction, geometry.observed_mask)
    if len(detector.class_names) == 1:
        return {detector.class_names[0]: regions}
    class_masks = detector.split_by_class(prediction, regions_to_mask(geometry.shape, regions))
    return {name: find_regions(mask) for name, mask in class_masks.items()}
