"""The detection pipeline, from radar data to a verdict. Both methods use it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from slickscope.core.arrays import BoolArray
from slickscope.core.detection import Detection, RasterLayers, Slick
from slickscope.core.errors import add_error_context
from slickscope.core.geo.georeference import Georeference
from slickscope.core.io.input_files import InputFile
from slickscope.core.masks import compose_mask
from slickscope.core.regions import Region, find_regions, regions_to_mask
from slickscope.core.series import Series
from slickscope.radar.io import sar
from slickscope.radar.models.detector import InputKind, RadarDetector, select_detector
from slickscope.radar.pipeline.plan_view import PlanLayers, PlanView
from slickscope.radar.pipeline.segmentation import SOFT_MASK_THRESHOLD, predict_oil
from slickscope.radar.preprocessing.enhancement import PreprocessedScan, preprocess_frames
from slickscope.radar.settings import SENSOR, DetectSettings
from slickscope.radar.structures.frames import Frame, SarImage, Scan
from slickscope.radar.structures.recording import RadarData, Recording
from slickscope.radar.structures.stage_callback import StageCallback, ignore_stage

MIN_OBSERVED_FRACTION = 0.05  # below it, the absence of slicks does not mean `clear`
MIN_UNCERTAIN_AREA_M2 = 40_000  # oil-free clutter rarely resembles oil over a larger area


class ClassifiedRegions(NamedTuple):
    """The regions of a marine radar prediction."""

    slicks: list[Region]
    look_alikes: list[Region]  # mast shadows and the ship's wake
    uncertain: list[Region]  # large, but with no pixel above the model's peak probability


def detect_oil(
    data: RadarData,
    detector: RadarDetector | None,
    settings: DetectSettings,
    device: str,
    show_stage: StageCallback = ignore_stage,
) -> Detection | Series:
    """Run the pipeline for the type of `data`. The default detector is the bundled one."""
    source = data.frames[0].source if isinstance(data, Recording) else data.source
    input_kind: InputKind = "map" if isinstance(data, SarImage) else "marine"
    with add_error_context(source or "the array"):
        selected_detector = select_detector(detector, settings.method, input_kind, device)
    if isinstance(data, SarImage):
        return detect_sar(data, selected_detector, settings, show_stage)
    windows = data.split_windows(settings.window) if isinstance(data, Recording) else []
    if len(windows) <= 1:
        return detect_marine_radar(data, selected_detector, settings, show_stage)
    return Series(
        len(windows),
        lambda index: detect_marine_radar(windows[index], selected_detector, settings, show_stage),
    )


def detect_marine_radar(
    data: Frame | Recording,
    detector: RadarDetector,
    settings: DetectSettings,
    show_stage: StageCallback = ignore_stage,
) -> Detection:
    """Detect oil in one frame or in one window of a recording, as in the paper's Figure 7."""
    frames = list(data) if isinstance(data, Recording) else [data]
    scan = preprocess_frames(frames, show_stage)
    prediction = predict_oil(
        scan.enhanced_image, scan.visible_mask, detector, settings.seed, is_polar=True
    )
    plan_view = PlanView(scan, north_up=isinstance(data, Recording))
    plan = plan_view.project_prediction(prediction)
    regions = _classify_regions(plan, plan_view, detector, settings)

    # Oil would be indistinguishable from these regions, so they count as unobserved.
    ambiguous_mask = regions_to_mask(plan_view.shape, regions.look_alikes + regions.uncertain)
    slick_mask = regions_to_mask(plan_view.shape, regions.slicks)
    mask = compose_mask(slick_mask, plan.observed_mask & ~ambiguous_mask)
    layers = RasterLayers(
        plan.image, mask, plan.scores, plan_view.georeference, plan_view.antenna_px
    )
    _show_segmentation_stages(show_stage, layers, plan.oil_mask)

    observed_fraction = plan_view.compute_observed_fraction(mask)
    return Detection(
        sensor=SENSOR,
        slicks=tuple(plan_view.measure_slick(region, layers) for region in regions.slicks),
        observed_fraction=observed_fraction,
        reason=_get_cannot_assess_reason(scan, plan_view, regions, observed_fraction),
        warnings=_list_warnings(settings, plan_view.georeference),
        time=scan.fix.time,
        mask=plan_view.project_mask_to_scan(mask) if isinstance(data, Scan) else mask,
        chart=layers,
        inputs=_list_input_files(frames),
        settings=_serialize_settings(settings, detector),
        model=detector.model.identity,
        acquisition=_describe_acquisition(scan, len(frames)),
    )


def detect_sar(
    image: SarImage,
    detector: RadarDetector,
    settings: DetectSettings,
    show_stage: StageCallback = ignore_stage,
) -> Detection:
    """Detect oil in a SAR image, which requires no preprocessing."""
    # In a PPI, the far sea and the blind sector would be classified as oil.
    is_ppi = sar.is_ppi(image)
    valid_mask = np.zeros(image.pixels.shape, bool) if is_ppi else image.valid_mask
    show_stage("Image", image.pixels)
    prediction = predict_oil(image.pixels, valid_mask, detector, settings.seed, is_polar=False)
    oil_mask = prediction.soft_mask > SOFT_MASK_THRESHOLD
    min_area_px = _compute_min_area_px(image.georeference, detector.segmenter.min_area_px, settings)
    regions = detector.segmenter.select_regions(oil_mask, prediction.scores, min_area_px)
    mask = compose_mask(regions_to_mask(oil_mask.shape, regions), valid_mask)
    layers = RasterLayers(image.pixels, mask, prediction.scores, image.georeference)
    _show_segmentation_stages(show_stage, layers, oil_mask)

    observed_fraction = (
        1.0 if valid_mask is None else np.count_nonzero(valid_mask) / valid_mask.size
    )
    reason = None
    if is_ppi:
        reason = "the input is a marine radar image, not a SAR image; check `geometry` and `model`"
    elif observed_fraction < MIN_OBSERVED_FRACTION and not regions:
        reason = "the image is blank or almost entirely nodata"
    return Detection(
        sensor=SENSOR,
        slicks=Slick.from_regions(regions, layers, image.time),
        observed_fraction=observed_fraction,
        reason=reason,
        warnings=_list_warnings(settings, image.georeference),
        time=image.time,
        mask=mask,
        chart=layers,
        inputs=_list_input_files([image]),
        settings=_serialize_settings(settings, detector),
        model=detector.model.identity,
    )


def _classify_regions(
    plan: PlanLayers, plan_view: PlanView, detector: RadarDetector, settings: DetectSettings
) -> ClassifiedRegions:
    model_min_area_px = detector.segmenter.min_area_px * plan_view.pixels_per_bin**2
    min_area_px = _compute_min_area_px(plan_view.georeference, model_min_area_px, settings)
    confident_regions = detector.segmenter.select_regions(plan.oil_mask, plan.scores, min_area_px)
    remaining_mask = plan.oil_mask & ~regions_to_mask(plan_view.shape, confident_regions)
    min_uncertain_area_px = max(min_area_px, MIN_UNCERTAIN_AREA_M2 / plan_view.pixel_m**2)
    look_alikes = [region for region in confident_regions if plan_view.is_look_alike(region)]
    return ClassifiedRegions(
        slicks=[region for region in confident_regions if region not in look_alikes],
        look_alikes=look_alikes,
        uncertain=find_regions(remaining_mask, min_uncertain_area_px),
    )


def _compute_min_area_px(
    georeference: Georeference | None, model_min_area_px: float, settings: DetectSettings
) -> float:
    """Return the larger of the model's minimum area and, if there is a scale, `min_area_m2`."""
    if georeference is None:
        return model_min_area_px
    return max(model_min_area_px, settings.min_area_m2 / georeference.compute_pixel_area_m2(0, 0))


def _get_cannot_assess_reason(
    scan: PreprocessedScan,
    plan_view: PlanView,
    regions: ClassifiedRegions,
    observed_fraction: float,
) -> str | None:
    """Return why a marine radar result is `cannot_assess`, or None if it is `oil` or `clear`."""
    if regions.slicks:
        return None
    if scan.is_invalid_geometry:
        return "the input does not resemble a radar scan; check `geometry` and `centre`"
    if observed_fraction < MIN_OBSERVED_FRACTION:
        return "too little sea clutter, so oil is not detectable"
    if not all(plan_view.is_look_alike(region) for region in regions.uncertain):
        return "a large dark region may be oil, but its confidence is too low; average more scans"
    return None


def _show_segmentation_stages(
    show_stage: StageCallback, layers: RasterLayers, oil_mask: BoolArray
) -> None:
    show_stage("Regions", layers.score)
    show_stage("Threshold", oil_mask)
    show_stage("Specks and wake removed", layers.mask)


def _list_warnings(settings: DetectSettings, georeference: Georeference | None) -> tuple[str, ...]:
    if settings.position and not georeference:
        return ("`position` requires `range_m` to georeference the result.",)
    return ()


def _list_input_files(images: Iterable[Frame | SarImage]) -> tuple[InputFile, ...]:
    """Return the distinct files that `images` were read from."""
    return tuple(dict.fromkeys(image.input_file for image in images if image.input_file))


def _serialize_settings(settings: DetectSettings, detector: RadarDetector) -> dict[str, object]:
    return DetectSettings.from_settings(settings).serialize() | {"method": detector.method}


def _describe_acquisition(scan: PreprocessedScan, scan_count: int) -> dict[str, float | None]:
    range_m = scan.last_frame.range_m
    position = scan.fix.position
    return {
        "scans": scan_count,
        "range_m": None if range_m is None else round(range_m, 1),
        "latitude": None if position is None else round(position[0], 7),
        "longitude": None if position is None else round(position[1], 7),
        "heading_deg": scan.fix.heading_deg,
    }
