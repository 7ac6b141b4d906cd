"""Conversion of a labelled scene to the network's input image and target mask."""

from slickscope.core.errors import InputError
from slickscope.core.masks import NOT_OBSERVED, OIL, compose_mask
from slickscope.radar.io import sar
from slickscope.radar.io.datasets import LabelledScene
from slickscope.radar.pipeline.plan_view import PlanView
from slickscope.radar.preprocessing.enhancement import preprocess_frames
from slickscope.radar.preprocessing.projection import project_to_polar
from slickscope.radar.settings import DetectSettings
from slickscope.radar.structures.frames import Frame, SarImage
from slickscope.radar.structures.recording import Recording
from slickscope.segmentation.datasets.samples import Sample


def build_labelled_sample(scene: LabelledScene) -> Sample:
    """Preprocess a scene as `detect` does, and resample its ground truth to the same grid."""
    data = scene.read_last_window(DetectSettings.window)
    if isinstance(data, SarImage):
        return _build_sar_sample(scene, data)
    return _build_marine_sample(scene, data)


def _build_sar_sample(scene: LabelledScene, image: SarImage) -> Sample:
    if sar.is_ppi(image):
        raise InputError(f"{scene.name}: expected a SAR image, got a PPI. Set `geometry='ppi'`.")
    target_mask = scene.read_target_mask(image.pixels.shape, None)
    if image.valid_mask is not None:
        target_mask[~image.valid_mask] = NOT_OBSERVED
    return Sample(image.pixels, target_mask, scene.name)


def _build_marine_sample(scene: LabelledScene, data: Frame | Recording) -> Sample:
    if isinstance(data, Recording):
        scan = preprocess_frames(data)
        plan_view = PlanView(scan, north_up=True)
        plan_mask = scene.read_target_mask(plan_view.shape, plan_view.georeference)
        frame_mask = plan_view.project_mask_to_scan(plan_mask)
    else:
        scan = preprocess_frames([data])
        frame_mask = scene.read_target_mask(data.echo.shape, None)
    if scan.is_invalid_geometry:
        raise InputError(
            f"{scene.name}: the image does not resemble a PPI. For SAR, set `geometry='map'`."
        )
    is_oil = project_to_polar(scan.last_frame, frame_mask == OIL) > 0.5
    is_unlabelled = project_to_polar(scan.last_frame, frame_mask == NOT_OBSERVED) > 0.5
    is_scored = scan.visible_mask & ~is_unlabelled
    target_mask = compose_mask(is_oil & is_scored, is_scored)
    return Sample(scan.enhanced_image, target_mask, scene.name, is_polar=True)
