"""The passes over the training cubes: band selection, PCA and feature extraction."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import NamedTuple

import numpy as np

from slickscope.core.arrays import UInt8Array
from slickscope.core.errors import InputError, add_error_context
from slickscope.core.execution.progress import ProgressCallback
from slickscope.core.io.input_files import InputFile
from slickscope.core.masks import NOT_OBSERVED, OIL, WATER
from slickscope.hyperspectral.io.datasets import LabelledCube
from slickscope.hyperspectral.models.novelty import Fingerprint, compute_fingerprint
from slickscope.hyperspectral.preprocessing.candidates import ModelInputs
from slickscope.hyperspectral.preprocessing.features import FeatureExtractor
from slickscope.hyperspectral.preprocessing.pca import Moments, PrincipalComponents
from slickscope.hyperspectral.preprocessing.tiles import TILE_PX
from slickscope.hyperspectral.presets import Preset
from slickscope.hyperspectral.structures import Cube
from slickscope.hyperspectral.training.band_selection import select_common_bands
from slickscope.hyperspectral.training.splits import TEST, TRAINING, DatasetSplit

# If the candidates contain less of the labelled oil, the forest classifies every pixel.
MIN_CANDIDATE_RECALL = 0.85


@dataclass(frozen=True, eq=False)
class TrainingScene:
    """The features, labels and split of one scene."""

    name: str
    input_files: tuple[InputFile, ...]
    model_inputs: ModelInputs
    target_mask: UInt8Array  # `NOT_OBSERVED` where unlabelled, and in the test split
    split_map: UInt8Array
    has_polygon_labels: bool
    fingerprint: Fingerprint

    @property
    def candidate_targets(self) -> UInt8Array:
        return self.model_inputs.select_candidates(self.target_mask)

    def count_pixels(self, label: int) -> int:
        return int(np.count_nonzero(self.target_mask == label))


class OpenScene(NamedTuple):
    source: LabelledCube
    cube: Cube
    split_map: UInt8Array


def prepare_scenes(
    sources: Sequence[LabelledCube], split: DatasetSplit, preset: Preset, progress: ProgressCallback
) -> tuple[FeatureExtractor, list[TrainingScene]]:
    """Fit the feature extractor, and apply it to every scene that is not held out."""
    open_scenes = partial(_open_scenes, sources, split, progress)
    extractor = select_common_bands((scene.cube for scene in open_scenes("Bands")), preset)
    if preset.uses_pca:
        components = _fit_components(extractor, open_scenes("Components"))
        extractor = replace(extractor, components=components)
    scenes = [_extract_training_scene(extractor, scene) for scene in open_scenes("Features")]

    oil_count = sum(scene.count_pixels(OIL) for scene in scenes)
    candidate_oil_count = sum(np.count_nonzero(scene.candidate_targets == OIL) for scene in scenes)
    if candidate_oil_count < MIN_CANDIDATE_RECALL * oil_count:
        extractor = replace(extractor, anomaly_threshold=0.0)
        scenes = [_extract_training_scene(extractor, scene) for scene in open_scenes("Features")]
    return extractor, scenes


def _open_scenes(
    sources: Sequence[LabelledCube], split: DatasetSplit, progress: ProgressCallback, step_name: str
) -> Iterator[OpenScene]:
    for scene_index, source in enumerate(sources):
        progress(step_name, scene_index / len(sources))
        if not split.is_held_out(scene_index):
            cube = source.open_cube()
            yield OpenScene(source, cube, split.compute_split_map(scene_index, cube.shape))
    progress(step_name, 1)


def _fit_components(
    extractor: FeatureExtractor, scenes: Iterable[OpenScene]
) -> PrincipalComponents:
    moments = reduce(add, (_compute_training_moments(extractor, scene) for scene in scenes))
    if not moments.pixel_count:
        raise InputError(
            f"the scenes are too small to yield a training tile of {TILE_PX} px. Add more scenes."
        )
    return PrincipalComponents.fit(moments)


def _compute_training_moments(extractor: FeatureExtractor, scene: OpenScene) -> Moments:
    block_moments = []
    with add_error_context(scene.cube.name):
        band_weights = extractor.compute_band_weights(scene.cube)
        for box in scene.cube.get_blocks():
            spectra = scene.cube.project_bands(box, band_weights)
            is_selected = (scene.split_map[box] == TRAINING) & np.isfinite(spectra[0])
            block_moments.append(Moments.from_spectra(spectra[:, is_selected]))
    return reduce(add, block_moments)


def _extract_training_scene(extractor: FeatureExtractor, open_scene: OpenScene) -> TrainingScene:
    source, cube, split_map = open_scene
    target_mask = source.read_target_mask(cube)
    with add_error_context(cube.name):
        features = extractor.extract_features(cube)
        if features is None:
            raise InputError("the cube contains too little open water. Exclude it from training.")
    scene, model_inputs = features
    if source.has_only_oil_polygons(target_mask):
        is_water = scene.observed_mask & (scene.confident_water_mask | ~scene.anomaly_mask)
        target_mask[is_water & (target_mask != OIL)] = WATER
    target_mask[~model_inputs.eligible_mask | (split_map == TEST)] = NOT_OBSERVED
    return TrainingScene(
        name=cube.file_name,
        input_files=source.describe_files(),
        model_inputs=model_inputs,
        target_mask=target_mask,
        split_map=split_map,
        has_polygon_labels=source.has_polygon_labels,
        fingerprint=compute_fingerprint(scene.background),
    )
