"""Labelled datasets: cubes paired with HOSD's map, a mask or polygons."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from slickscope.core.arrays import AnyArray, UInt8Array
from slickscope.core.errors import InputError, UsageError, add_error_context
from slickscope.core.geo.georeference import Georeference
from slickscope.core.io.input_files import FileSignature, FileSnapshot, InputFile, describe_inputs
from slickscope.core.io.paths import to_paths
from slickscope.core.masks import OIL, WATER
from slickscope.hyperspectral.io.label_discovery import find_label_file
from slickscope.hyperspectral.io.label_masks import read_label_mask, read_mask_labels
from slickscope.hyperspectral.io.label_polygons import read_polygon_classes, read_polygon_labels
from slickscope.hyperspectral.io.readers import (
    LabelsLike,
    ScenesLike,
    find_cube_paths,
    get_cube_stem,
    list_source_files,
    load_cube,
)
from slickscope.hyperspectral.settings import FitSettings
from slickscope.hyperspectral.structures import Cube
from slickscope.segmentation.datasets.classes import select_oil_classes

POLYGON_SUFFIXES = (".geojson", ".json")

type CubeSource = Cube | AnyArray | Path
type LabelSource = AnyArray | Path


@dataclass(frozen=True, eq=False)
class LabelledCube:
    """A cube and its labels. Each pass reopens them, because a MAT file is loaded into memory."""

    cube_source: CubeSource
    label_source: LabelSource
    settings: FitSettings
    georeference: Georeference | None
    snapshot: FileSnapshot  # ensures that every pass reads the same files

    @property
    def has_polygon_labels(self) -> bool:
        return _is_polygon_file(self.label_source)

    def has_only_oil_polygons(self, target_mask: UInt8Array) -> bool:
        return self.has_polygon_labels and OIL in target_mask and WATER not in target_mask

    def open_cube(self) -> Cube:
        cube = load_cube(self.cube_source, self.settings, self.georeference)
        self.snapshot.check_unchanged()
        return cube

    def read_target_mask(self, cube: Cube) -> UInt8Array:
        """Return `OIL`, `WATER`, or `NOT_OBSERVED` for unlabelled pixels."""
        source = self.label_source
        with add_error_context(source if isinstance(source, Path) else f"the mask of {cube.name}"):
            if isinstance(source, Path) and self.has_polygon_labels:
                target_mask = read_polygon_labels(source, cube, self.settings.classes)
            else:
                target_mask = read_mask_labels(source, cube, self.settings.classes)
        self.snapshot.check_unchanged()
        return target_mask

    def describe_files(self) -> tuple[InputFile, ...]:
        """Return the names and digests of the cube's and the labels' files."""
        input_files = describe_inputs(self.snapshot.signatures)
        self.snapshot.check_unchanged()
        return input_files


def find_labelled_cubes(
    scenes: ScenesLike,
    labels: LabelsLike | None,
    settings: FitSettings,
    georeference: Georeference | None = None,
) -> list[LabelledCube]:
    """Pair each scene with its labels, and reject inconsistent datasets before any training."""
    cube_sources = _list_cube_sources(scenes)
    label_sources = _list_label_sources(labels, cube_sources)
    if len(label_sources) != len(cube_sources):
        raise UsageError(
            f"`labels` has {len(label_sources)} masks for {len(cube_sources)} scenes, expected one "
            "for each. Specify a directory of masks that are named like the scenes."
        )
    if georeference and len(cube_sources) > 1:
        raise UsageError(
            f"`transform` applies to one scene, got {len(cube_sources)}. Pass cubes from read()."
        )
    _reject_duplicate_scenes(cube_sources, label_sources)
    if settings.classes:
        _reject_absent_classes(settings.classes, label_sources)
    return [
        LabelledCube(cube, label, settings, georeference, _take_snapshot(cube, label))
        for cube, label in zip(cube_sources, label_sources, strict=True)
    ]


def _take_snapshot(*sources: CubeSource | LabelSource) -> FileSnapshot:
    signatures: dict[Path, FileSignature | None] = {}
    for source in sources:
        if isinstance(source, Cube):
            signatures |= source.snapshot.signatures
        elif isinstance(source, Path):
            signatures |= FileSnapshot.from_paths(list_source_files(source)).signatures
    return FileSnapshot(signatures)


def _is_polygon_file(source: LabelSource) -> bool:
    return isinstance(source, Path) and source.suffix.lower() in POLYGON_SUFFIXES


def _list_cube_sources(scenes: ScenesLike) -> Sequence[CubeSource]:
    if isinstance(scenes, str) or not isinstance(scenes, Sequence):
        scenes = [scenes]
    sources = [
        scene if isinstance(scene, Cube | np.ndarray) else to_paths([scene])[0] for scene in scenes
    ]
    paths = [source for source in sources if isinstance(source, Path)]
    return find_cube_paths(paths) if len(paths) == len(sources) else sources


def _list_label_sources(
    labels: LabelsLike | None, cube_sources: Sequence[CubeSource]
) -> Sequence[LabelSource]:
    if labels is None:
        return [find_label_file(_require_path(source), None) for source in cube_sources]
    if isinstance(labels, str | os.PathLike):
        path = Path(labels)
        with add_error_context(path):
            path.stat()
        if path.is_dir():
            return [find_label_file(_require_path(source), path) for source in cube_sources]
        if _is_polygon_file(path):  # one layer may span many flight lines
            return [path] * len(cube_sources)
        return [path]
    if isinstance(labels, np.ndarray) and labels.ndim == 2:
        return [labels]
    return [
        Path(label) if isinstance(label, str | os.PathLike) else np.asanyarray(label)
        for label in labels
    ]


def _require_path(source: CubeSource) -> Path:
    path = source.source if isinstance(source, Cube) else source
    if not isinstance(path, str | Path):
        raise UsageError("`labels` must contain a mask or a file for each scene that is an array.")
    return Path(path)


def _reject_duplicate_scenes(
    cube_sources: Sequence[CubeSource], label_sources: Sequence[LabelSource]
) -> None:
    """A scene in two formats would leak into the test split, and a mask fits only one scene."""
    cube_paths_by_key: dict[Path, Path] = {}
    for cube_path, label_source in zip(cube_sources, label_sources, strict=True):
        if not isinstance(cube_path, Path):
            continue
        keys = [cube_path.parent / get_cube_stem(cube_path)]
        if isinstance(label_source, Path) and not _is_polygon_file(label_source):
            keys.append(label_source)
        for key in keys:
            first_path = cube_paths_by_key.setdefault(key.resolve(), cube_path)
            if first_path != cube_path:
                raise InputError(
                    f"name collision between {first_path} and {cube_path}. If they are the same "
                    "scene, specify it once. Otherwise rename one, with its labels."
                )


def _reject_absent_classes(classes: Sequence[str], label_sources: Sequence[LabelSource]) -> None:
    """An oil-free scene may lack a requested class, but a class that no scene has is a typo."""
    requested_names = {name.casefold() for name in classes}
    class_names: set[str] = set()
    for source in label_sources:
        with add_error_context(source if isinstance(source, Path) else "a mask"):
            if isinstance(source, Path) and _is_polygon_file(source):
                class_names.update(read_polygon_classes(source, classes))
            else:
                class_names.update(read_label_mask(source).compute_class_masks())
        if requested_names <= {name.casefold() for name in class_names}:
            return
    select_oil_classes(class_names, classes)  # raises an error that lists the available classes
