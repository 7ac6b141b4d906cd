"""Conversion of the data arguments of the public functions to radar data types."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from slickscope.core.arrays import AnyArray
from slickscope.core.errors import InputError, UsageError
from slickscope.core.geo.georeference import Georeference
from slickscope.core.io.paths import PathLike
from slickscope.radar.io.discovery import group_sources
from slickscope.radar.io.metadata import (
    apply_frame_metadata,
    apply_recording_metadata,
    apply_sar_metadata,
)
from slickscope.radar.io.readers import convert_array, read_source
from slickscope.radar.settings import ReadSettings
from slickscope.radar.structures.frames import Frame, SarImage
from slickscope.radar.structures.recording import RadarData, Recording

type RadarLike = RadarData | AnyArray | PathLike | Sequence[Frame | AnyArray | PathLike]


def load_radar_data(data: RadarLike, settings: ReadSettings) -> RadarData:
    """Read or convert `data`, and apply the metadata in `settings`. A list is one recording."""
    if isinstance(data, str | os.PathLike):
        return _read_paths([Path(data)], settings)
    if isinstance(data, list | tuple):
        paths = [Path(item) for item in data if isinstance(item, str | os.PathLike)]
        if len(paths) == len(data):
            return _read_paths(paths, settings)
        return _load_recording(data, settings)
    if isinstance(data, np.ndarray):
        return (
            _load_recording(data, settings) if settings.recording else convert_array(data, settings)
        )
    return _apply_metadata(data, settings)


def apply_default_geometry[SettingsType: ReadSettings](
    settings: SettingsType, georeference: Georeference | None
) -> SettingsType:
    """Select the SAR geometry if the caller specifies a georeference."""
    if georeference is None:
        return settings
    if settings.geometry not in (None, "map"):
        raise UsageError(f"`transform` requires `geometry='map'`, got {settings.geometry!r}.")
    for name in ("range_m", "position", "heading"):
        if getattr(settings, name) is not None:
            raise UsageError(f"`transform` and `{name}` are mutually exclusive.")
    return replace(settings, geometry="map")


def apply_georeference(data: RadarData, georeference: Georeference | None) -> RadarData:
    """Attach the caller's georeference to a SAR image that has none."""
    if georeference is None:
        return data
    if not isinstance(data, SarImage):
        raise UsageError(f"`transform` requires a SAR image, got a {type(data).__name__}.")
    if data.georeference:
        raise UsageError("`transform` must be omitted for an image that has a georeference.")
    georeference.validate(data.pixels.shape)
    return replace(data, georeference=georeference)


def _read_paths(paths: Sequence[Path], settings: ReadSettings) -> RadarData:
    sources = group_sources(paths, group_images=settings.recording)
    if len(sources) > 1:
        raise InputError(
            f"{paths[0]}: expected one input, got {len(sources)} separate inputs. Read one at a "
            "time, or set `recording=True` to average images."
        )
    return read_source(sources[0], settings)


def _load_recording(items: Iterable[RadarLike], settings: ReadSettings) -> Recording:
    frame_settings = replace(settings, recording=False, time=None)
    frames = []
    for item in items:
        frame = load_radar_data(item, frame_settings)
        if not isinstance(frame, Frame):
            raise InputError(
                f"only scans and PPIs can be averaged, got a {type(frame).__name__} in a list. "
                "Pass it separately."
            )
        frames.append(frame)
    return apply_recording_metadata(Recording.from_frames(frames), settings)


def _apply_metadata(data: object, settings: ReadSettings) -> RadarData:
    if isinstance(data, SarImage):
        return apply_sar_metadata(data, settings)
    if isinstance(data, Frame):
        return apply_frame_metadata(data, settings)
    if isinstance(data, Recording):
        return apply_recording_metadata(data, settings)
    raise InputError(
        f"expected a path, an array or the result of radar.read, got a {type(data).__name__}."
    )
