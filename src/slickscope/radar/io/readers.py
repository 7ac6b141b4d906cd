"""Reading of files and arrays as frames, recordings and SAR images."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from slickscope.core import limits
from slickscope.core.arrays import AnyArray
from slickscope.core.errors import InputError, add_error_context
from slickscope.core.io.images import read_grayscale
from slickscope.core.io.input_files import FileSnapshot, InputFile
from slickscope.core.io.manifest import RESULT_MANIFEST
from slickscope.core.io.npy import load_npy
from slickscope.core.io.paths import get_suffix
from slickscope.core.io.results import is_result_file
from slickscope.radar.io import sar, wamos
from slickscope.radar.io.discovery import RASTER_SUFFIXES, Source
from slickscope.radar.io.metadata import apply_frame_metadata, apply_sar_metadata, offset_time
from slickscope.radar.settings import ReadSettings
from slickscope.radar.structures.disc import find_disc
from slickscope.radar.structures.frames import Frame, Ppi, SarImage, Scan
from slickscope.radar.structures.recording import LazyFrame, RadarData, Recording

SUPPORTED_FORMATS = "WaMoS .pol (uncompressed, .zst or .gz), PNG, JPEG, TIFF or .npy"
CHANNEL_COUNTS = (1, 3, 4)  # gray, color, color with alpha


def read_source(source: Source, settings: ReadSettings) -> RadarData:
    """Read a single file, or the headers of a recording."""
    if source.is_recording:
        return read_recording(source.paths, settings)
    return read_image_file(source.paths[0], settings)


def read_recording(paths: Sequence[Path], settings: ReadSettings) -> Recording:
    """List the frames of `paths`, sorted by time if all have one."""
    frames = [
        frame for index, path in enumerate(paths) for frame in list_frames(path, settings, index)
    ]
    if all(frame.time for frame in frames):
        frames.sort(key=lambda frame: frame.time or 0)
    return Recording(tuple(frames))


def list_frames(path: Path, settings: ReadSettings, file_index: int) -> list[LazyFrame]:
    """List the frames of the file at `file_index` in a recording, without loading them."""
    if get_suffix(path) != wamos.SUFFIX:
        settings = offset_time(settings, file_index)
        return [LazyFrame(str(path), settings.time, partial(_load_image_frame, path, settings))]
    snapshot = FileSnapshot.from_paths([path])
    return [
        LazyFrame(str(path), fix.time, partial(_load_scan, path, scan_index, snapshot, settings))
        for scan_index, fix in enumerate(wamos.read_header(path).fixes)
    ]


def read_image_file(path: Path, settings: ReadSettings) -> Frame | SarImage:
    """Read an image, a .npy array or a GeoTIFF."""
    with add_error_context(path):
        _check_image_path(path)
        snapshot = FileSnapshot.from_paths([path])
        image = _decode_image_file(path, settings)
        input_file = InputFile.from_path(path)
        snapshot.check_unchanged()
        return replace(image, source=str(path), input_file=input_file)


def convert_array(values: AnyArray, settings: ReadSettings) -> Frame | SarImage:
    """Interpret an array according to `settings.geometry`, by default as a PPI."""
    values = _merge_channels(values)
    if settings.geometry == "map":
        return apply_sar_metadata(sar.convert_array(values), settings)
    frame = Scan(values) if settings.geometry == "polar" else Ppi(values)
    return apply_frame_metadata(frame, settings)


def _load_scan(
    path: Path, scan_index: int, snapshot: FileSnapshot, settings: ReadSettings
) -> Frame:
    """Load one scan of a file. `snapshot` is the state of the file when its header was read."""
    with add_error_context(path):
        scans = _read_cached_scans(path, InputFile.from_path(path))
        snapshot.check_unchanged()
        return apply_frame_metadata(scans[scan_index], settings)


@lru_cache(maxsize=2)  # one file can contain many scans
def _read_cached_scans(path: Path, input_file: InputFile) -> list[Scan]:
    """Read the scans of a file. The digest in `input_file` invalidates the cache on a change."""
    return [replace(scan, input_file=input_file) for scan in wamos.read_scans(path)]


def _load_image_frame(path: Path, settings: ReadSettings) -> Frame:
    image = read_image_file(path, settings)
    if isinstance(image, SarImage):
        raise InputError(f"{path}: a SAR image cannot be averaged. Detect in it separately.")
    return image


def _check_image_path(path: Path) -> None:
    path.stat()  # raises OSError with the cause if the path is missing or inaccessible
    if is_result_file(path / RESULT_MANIFEST if path.is_dir() else path):
        raise InputError("expected radar data, got a result that Slickscope wrote.")
    if path.is_dir():
        raise InputError(
            "the directory contains no radar data, and subdirectories are searched only for "
            f"WaMoS scans. Expected {SUPPORTED_FORMATS}."
        )
    if path.suffix.lower() not in RASTER_SUFFIXES:
        raise InputError(f"not radar data. Expected {SUPPORTED_FORMATS}.")


def _decode_image_file(path: Path, settings: ReadSettings) -> Frame | SarImage:
    suffix = path.suffix.lower()
    if suffix in (".tif", ".tiff") and _is_sar_tiff(path, settings):
        return apply_sar_metadata(sar.read_tiff(path), settings)
    if suffix == ".npy":
        limit = limits.RASTER_PIXELS if settings.geometry == "map" else limits.IMAGE_PIXELS
        values = _merge_channels(load_npy(path, limit))
        geometry = settings.geometry or _infer_array_geometry(values)
        return convert_array(values, replace(settings, geometry=geometry))
    return convert_array(read_grayscale(path), settings)


def _is_sar_tiff(path: Path, settings: ReadSettings) -> bool:
    if settings.geometry:
        return settings.geometry == "map"
    from slickscope.core.io.geotiff import open_raster

    with open_raster(path) as raster:
        return raster.georeference is not None


def _infer_array_geometry(values: AnyArray) -> str:
    is_image = values.ndim == 2 and values.size and values.dtype.kind in "uif"
    return "ppi" if is_image and find_disc(values) else "polar"


def _merge_channels(values: AnyArray) -> AnyArray:
    """Average the color channels of an image array. Return any other array unchanged."""
    if values.ndim != 3 or values.shape[2] not in CHANNEL_COUNTS:
        return values
    brightness = values[..., :3].mean(axis=2)
    if np.ma.is_masked(values):  # the mean of only the unmasked channels would be biased
        has_masked_channel = np.ma.getmaskarray(values)[..., :3].any(axis=2)
        brightness = np.ma.masked_where(has_masked_channel, brightness)
    if values.dtype.kind in "ui":
        brightness = brightness.round()
    grayscale: AnyArray = brightness.astype(values.dtype)
    return grayscale
