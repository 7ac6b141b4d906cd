"""Labelled radar datasets: images with masks or polygons, or recordings with GeoJSON outlines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from slickscope.core.arrays import UInt8Array
from slickscope.core.errors import InputError, add_error_context
from slickscope.core.geo.georeference import Georeference
from slickscope.core.geo.rasterization import rasterize_polygons
from slickscope.core.io.geojson import read_polygons
from slickscope.core.io.images import read_grayscale
from slickscope.core.io.paths import list_files
from slickscope.core.masks import compose_mask
from slickscope.radar.io.discovery import RASTER_SUFFIXES, Source, group_sources
from slickscope.radar.io.readers import convert_array, read_image_file, read_source
from slickscope.radar.settings import ReadSettings
from slickscope.radar.structures.frames import Frame, SarImage
from slickscope.radar.structures.recording import RadarData, Recording
from slickscope.segmentation.datasets.classes import select_oil_classes
from slickscope.segmentation.datasets.discovery import (
    LabelledImage,
    compose_target_mask,
    find_labelled_images,
)

# Returns the ground-truth mask on a grid with the specified shape and georeference.
type TargetMaskReader = Callable[[tuple[int, ...], Georeference | None], UInt8Array]


@dataclass(frozen=True)
class LabelledScene:
    """One image or recording of a dataset, with functions that read it and its ground truth."""

    name: str
    split: str | None
    paths: tuple[Path, ...]  # of the radar data and the labels
    read_data: Callable[[], RadarData]
    read_target_mask: TargetMaskReader

    def read_last_window(self, max_frame_count: int) -> RadarData:
        """Read the data, but only the last window of a recording: its outlines are of its end."""
        data = self.read_data()
        return data.split_windows(max_frame_count)[-1] if isinstance(data, Recording) else data


def find_labelled_scenes(
    dataset_directory: Path, settings: ReadSettings, oil_classes: Sequence[str] | None = None
) -> list[LabelledScene]:
    """List each `recordings/NAME/` with its `outlines/NAME.geojson`, or else labelled images."""
    directories = {path.name.lower(): path for path in dataset_directory.glob("*") if path.is_dir()}
    if {"recordings", "outlines"} <= directories.keys():
        return _find_recording_scenes(directories["recordings"], directories["outlines"], settings)
    return _find_image_scenes(dataset_directory, settings, oil_classes)


def _find_image_scenes(
    dataset_directory: Path, settings: ReadSettings, requested_classes: Sequence[str] | None
) -> list[LabelledScene]:
    labelled_images = find_labelled_images(dataset_directory, RASTER_SUFFIXES)
    class_names: set[str] = set()
    for labelled_image in labelled_images:
        image = _read_image(labelled_image, settings)
        shape = image.pixels.shape if isinstance(image, SarImage) else image.echo.shape
        class_names.update(labelled_image.read_class_masks(shape))
    with add_error_context(dataset_directory):
        oil_classes = select_oil_classes(class_names, requested_classes)
    return [
        LabelledScene(
            name=labelled_image.name,
            split=labelled_image.split,
            paths=_list_paths(labelled_image),
            read_data=partial(_read_image, labelled_image, settings),
            read_target_mask=partial(_read_image_target_mask, labelled_image, oil_classes),
        )
        for labelled_image in labelled_images
    ]


def _list_paths(labelled_image: LabelledImage) -> tuple[Path, ...]:
    files = (labelled_image.image, labelled_image.label)
    return tuple(file for file in files if isinstance(file, Path))


def _read_image(labelled_image: LabelledImage, settings: ReadSettings) -> Frame | SarImage:
    with add_error_context(labelled_image.name):
        if isinstance(labelled_image.image, bytes):  # embedded in a Labelme file
            return convert_array(read_grayscale(labelled_image.image), settings)
        return read_image_file(labelled_image.image, settings)


def _read_image_target_mask(
    labelled_image: LabelledImage,
    oil_classes: set[str],
    shape: tuple[int, ...],
    georeference: Georeference | None,
) -> UInt8Array:
    """Read labels in pixel coordinates, for which `georeference` is irrelevant."""
    return compose_target_mask(labelled_image.read_class_masks(shape), oil_classes, shape)


def _find_recording_scenes(
    recordings_directory: Path, outlines_directory: Path, settings: ReadSettings
) -> list[LabelledScene]:
    sources = [source for source in group_sources([recordings_directory]) if source.is_recording]
    if not sources:
        raise InputError(
            f"{recordings_directory}: no WaMoS scans found. Expected one directory per recording."
        )
    outline_paths = {
        path.stem.casefold(): path for path in list_files(outlines_directory, [".json", ".geojson"])
    }
    scenes = []
    for source in sources:
        directory = source.paths[0].parent
        outline_path = outline_paths.get(directory.name.casefold())
        if outline_path is None:
            raise InputError(
                f"{directory}: {outlines_directory / directory.name}.geojson is missing. "
                "An oil-free recording requires an empty feature collection."
            )
        scenes.append(_build_recording_scene(source, outline_path, settings))
    return scenes


def _build_recording_scene(
    source: Source, outline_path: Path, settings: ReadSettings
) -> LabelledScene:
    directory = source.paths[0].parent
    polygons = [polygon for polygon, _ in read_polygons(outline_path)]

    def rasterize_outlines(shape: tuple[int, ...], georeference: Georeference | None) -> UInt8Array:
        if georeference is None or georeference.crs is None:
            raise InputError(
                f"{directory}: the outlines cannot be located, because the scans have no position "
                "or no heading."
            )
        return compose_mask(rasterize_polygons(polygons, georeference, shape))

    return LabelledScene(
        name=str(directory),
        split=None,
        paths=(*source.paths, outline_path),
        read_data=partial(read_source, source, settings),
        read_target_mask=rasterize_outlines,
    )
