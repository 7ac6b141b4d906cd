"""Inference, from a cube to a detection. Both methods are presets of this pipeline."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from slickscope.core.arrays import Float32Array, UInt8Array
from slickscope.core.detection import Detection, RasterLayers
from slickscope.core.errors import InputError, add_error_context
from slickscope.core.execution.thread_limits import limit_blas_threads
from slickscope.core.io.input_files import InputFile
from slickscope.core.masks import NOT_OBSERVED, compose_mask
from slickscope.core.regions import Region, regions_to_mask
from slickscope.hyperspectral.models.detector import HyperspectralDetector
from slickscope.hyperspectral.models.novelty import list_novelty_warnings
from slickscope.hyperspectral.models.pseudo_labels import predict_from_pseudo_labels
from slickscope.hyperspectral.postprocessing import (
    HyperspectralSlick,
    compute_emulsion_mask,
    extract_oil_regions,
    measure_emulsion,
)
from slickscope.hyperspectral.preprocessing.false_color import render_quicklook
from slickscope.hyperspectral.preprocessing.features import FeatureExtractor
from slickscope.hyperspectral.preprocessing.scene_features import SceneFeatures
from slickscope.hyperspectral.preprocessing.spectral_indices import SpectralIndices
from slickscope.hyperspectral.settings import SENSOR, DetectSettings
from slickscope.hyperspectral.structures import Cube

MIN_OBSERVED_FRACTION = 0.05  # below it, a scene without slicks is not reported as clear


@dataclass(frozen=True, eq=False)
class OilMap:
    """The outputs of each stage, on the cube's pixel grid. Scores are in [0, 255]."""

    scene: SceneFeatures
    forest_scores: UInt8Array
    network_scores: UInt8Array
    regions: list[Region]
    mask: UInt8Array

    @classmethod
    def from_scores(
        cls,
        scene: SceneFeatures,
        forest_scores: UInt8Array,
        network_scores: UInt8Array,
        detector: HyperspectralDetector,
    ) -> Self:
        """Apply the threshold and the region filter of `detector`."""
        regions = extract_oil_regions(network_scores, scene, detector)
        mask = compose_mask(regions_to_mask(network_scores.shape, regions), scene.observed_mask)
        return cls(scene, forest_scores, network_scores, regions, mask)

    def build_layers(self, cube: Cube) -> RasterLayers:
        return RasterLayers(
            self.scene.false_color_image,
            self.mask,
            self.network_scores,
            cube.georeference,
            emulsion=compute_emulsion_mask(self.scene, self.mask),
        )


@limit_blas_threads()  # otherwise rounding would depend on the CPU count
def predict_oil_map(cube: Cube, detector: HyperspectralDetector, seed: int = 0) -> OilMap | None:
    """Run the stages of the paper's Figure 6. Return None if `cube` has too little open water."""
    features = detector.extractor.extract_features(cube)
    if features is None:
        return None
    scene, inputs = features
    if detector.forest:
        candidate_scores = detector.forest.predict_scores(inputs.candidate_features)
    else:
        candidate_scores = predict_from_pseudo_labels(scene, np.random.default_rng(seed))
    network_input = inputs.compose_network_input(candidate_scores)
    network_scores = detector.predict_scores(network_input) * inputs.eligible_mask
    return OilMap.from_scores(scene, network_input[..., 0], network_scores, detector)


@dataclass(frozen=True, eq=False)
class Prediction:
    """The oil probabilities of a cube, which can be thresholded without reading it again.

    Attributes
    ----------
    cube
        The input cube.
    settings
        The settings of the call to `examine`.
    detector
        The model, with the threshold of `settings`.
    input_files
        The names and digests of the files that were read.
    oil_map
        The outputs of each stage, or None if the cube has too little open water.
    quicklook
        A false-color image if `oil_map` is None.
    """

    cube: Cube
    settings: DetectSettings
    detector: HyperspectralDetector = field(repr=False)
    input_files: tuple[InputFile, ...] = field(repr=False)
    oil_map: OilMap | None = field(repr=False)
    quicklook: UInt8Array | None = field(repr=False)

    def detection(self, threshold: float | None = None) -> Detection:
        """Return what `detect` would return with `threshold`.

        Parameters
        ----------
        threshold
            Minimum oil probability of a pixel, in [0.01, 0.99]. Defaults to that of `examine`.
        """
        prediction = self if threshold is None else self._replace_threshold(threshold)
        return _build_detection(prediction)

    def _replace_threshold(self, threshold: float) -> Self:
        settings = replace(self.settings, threshold=threshold)
        detector = self.detector.replace_threshold(settings.threshold)
        oil_map = self.oil_map
        if oil_map:
            oil_map = OilMap.from_scores(
                oil_map.scene, oil_map.forest_scores, oil_map.network_scores, detector
            )
        return replace(self, settings=settings, detector=detector, oil_map=oil_map)


def predict_cube(
    cube: Cube, detector: HyperspectralDetector, settings: DetectSettings
) -> Prediction:
    """Perform every read of `cube` that a detection requires."""
    detector = detector.replace_threshold(settings.threshold)
    with add_error_context(cube.name):
        oil_map = predict_oil_map(cube, detector, settings.seed)
        quicklook = render_quicklook(cube) if oil_map is None else None
        input_files = cube.describe_files()
    return Prediction(cube, settings, detector, input_files, oil_map, quicklook)


def _build_detection(prediction: Prediction) -> Detection:
    cube = prediction.cube
    detector = prediction.detector
    oil_map = prediction.oil_map
    layers = oil_map.build_layers(cube) if oil_map else _build_unobserved_layers(prediction)
    slicks = HyperspectralSlick.from_regions(
        oil_map.regions if oil_map else [],
        layers,
        cube.time,
        partial(measure_emulsion, layers.emulsion),
    )
    observed_fraction = int(np.count_nonzero(layers.mask != NOT_OBSERVED)) / layers.mask.size
    resolved_settings = {"method": detector.method, "threshold": detector.network.threshold}
    return Detection(
        sensor=SENSOR,
        slicks=slicks,
        observed_fraction=observed_fraction,
        reason=None if slicks else _get_unassessable_reason(prediction, observed_fraction),
        warnings=_list_warnings(prediction),
        time=cube.time,
        mask=layers.mask,
        chart=layers,
        inputs=prediction.input_files,
        settings=prediction.settings.serialize() | resolved_settings,
        model=detector.identity,
        acquisition={"bands": cube.band_count, "quantity": cube.quantity},
    )


def _build_unobserved_layers(prediction: Prediction) -> RasterLayers:
    assert prediction.quicklook is not None
    cube = prediction.cube
    mask = np.full(cube.shape[:2], NOT_OBSERVED, np.uint8)
    return RasterLayers(prediction.quicklook, mask, np.zeros_like(mask), cube.georeference)


def _get_unassessable_reason(prediction: Prediction, observed_fraction: float) -> str | None:
    if not prediction.cube.has_data:
        return "the cube contains only nodata"
    if prediction.oil_map is None:
        return "the cube contains too little open water"
    if observed_fraction < MIN_OBSERVED_FRACTION:
        return "nodata, land or cloud cover nearly all of the scene"
    return None


def _list_warnings(prediction: Prediction) -> tuple[str, ...]:
    if prediction.oil_map is None:
        return ()
    detector = prediction.detector
    background = prediction.oil_map.scene.background
    warnings = list_novelty_warnings(background, detector.training_fingerprints)
    has_unknown_quantity = detector.forest is not None and detector.extractor.quantity is None
    if has_unknown_quantity and prediction.cube.quantity == "radiance":
        warnings.append(
            "the cube contains radiance, and the quantity of the model's training data is unknown."
        )
    return tuple(warnings)


def compute_oil_z_scores(cube: Cube) -> Float32Array:
    """Return each pixel's matched-filter output, in standard deviations of the scene's water."""
    with add_error_context(cube.name):
        background = FeatureExtractor().estimate_background(cube)
        if background is None:
            raise InputError("the cube contains too little open water to estimate a background.")
        z_scores = np.empty(cube.shape[:2], np.float32)
        for box in cube.get_blocks():
            residuals = background.read_residuals(cube, box)
            channel_count, *block_shape = residuals.shape
            indices = SpectralIndices.from_residuals(
                background, residuals.reshape(channel_count, -1)
            )
            z_scores[box] = indices.compute_z_scores(background).reshape(block_shape)
    return z_scores
