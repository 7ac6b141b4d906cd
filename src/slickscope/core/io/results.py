"""Write a result directory."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from slickscope.core.arrays import UInt8Array
from slickscope.core.detection import Detection
from slickscope.core.execution.progress import ProgressCallback, ignore_progress
from slickscope.core.geo.geometry import make_track_geometry, project_to_lonlat
from slickscope.core.geo.georeference import Georeference
from slickscope.core.io import geojson
from slickscope.core.io.atomic import write_directory
from slickscope.core.io.images import write_png
from slickscope.core.io.manifest import (
    RESULT_MANIFEST,
    SERIES_MANIFEST,
    build_document,
    is_manifest,
    write_manifest,
)
from slickscope.core.io.paths import PathLike
from slickscope.core.masks import NOT_OBSERVED, compose_mask
from slickscope.core.regions import find_regions, trace_outlines
from slickscope.core.series import Series
from slickscope.core.validation import validate_arguments
from slickscope.core.visualization.overview import draw_overview

RESULT_FILES = {
    RESULT_MANIFEST,
    "mask.png",
    "overview.png",
    "slicks.geojson",
    "observed.geojson",
    "mask.tif",
    "probability.tif",
    "cutout.png",
    "emulsion.png",
    "emulsion.tif",
}
RGBA_TO_BGRA = [2, 1, 0, 3]


def get_window_name(number: int) -> str:
    """Return the directory name of a series' window, numbered from 1."""
    return f"{number:04d}"


def is_result_file(path: Path) -> bool:
    """Return whether `path` is part of a result, even if a user has edited it."""
    return path.name in RESULT_FILES and is_manifest(path.parent / RESULT_MANIFEST)


@validate_arguments
def write(
    result: Detection | Series,
    output_directory: PathLike,
    *,
    overwrite: bool = False,
    simulated: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> None:
    """Write a result directory atomically.

    Parameters
    ----------
    result
        What `detect` returned. A series gets a numbered subdirectory for each window.
    output_directory
        The directory to write.
    overwrite
        Whether to replace an existing result. One with a modified or added file is never replaced.
    simulated
        Whether to mark the result as simulated. Results of files that `simulate` wrote always are.
    progress
        Called with a step name and the completed fraction after each window of a series.
    """
    write_result(
        result, Path(output_directory), overwrite=overwrite, simulated=simulated, progress=progress
    )


def write_result(
    result: Detection | Series,
    directory: Path,
    *,
    overwrite: bool,
    simulated: bool = False,
    progress: ProgressCallback = ignore_progress,
    run: Mapping[str, str] | None = None,
) -> None:
    """As `write`. A batch passes its fingerprint as `run`, and removes stale staging itself."""
    manifest_name = RESULT_MANIFEST if isinstance(result, Detection) else SERIES_MANIFEST
    with write_directory(
        directory, manifest_name, overwrite=overwrite, remove_stale=run is None
    ) as staged:
        if isinstance(result, Detection):
            _write_detection(result, staged, {"window": None, "run": run}, simulated=simulated)
            return
        for number, detection in enumerate(result, 1):
            window_directory = staged / get_window_name(number)
            window_directory.mkdir()
            context = {"window": {"number": number, "of": len(result)}, "run": run}
            _write_detection(detection, window_directory, context, simulated=simulated)
            progress(directory.name, number / len(result))
        _write_series_files(result, staged, run)


def write_result_manifest(
    directory: Path,
    sensor: str,
    content: Mapping[str, Any],
    settings: Mapping[str, Any],
    *,
    simulated: bool,
) -> None:
    """Validate `content` against the schema and write `result.json`, after all other files."""
    from slickscope.core.schema import parse_result

    document = build_document(sensor, content, settings)
    if simulated:
        document["data"] = "simulated"
    write_manifest(directory / RESULT_MANIFEST, parse_result(document).to_document())


def _write_series_files(series: Series, directory: Path, run: Mapping[str, str] | None) -> None:
    if series.tracks or series.last.is_georeferenced:
        features = [
            (make_track_geometry(track.path), track.get_properties()) for track in series.tracks
        ]
        geojson.write_features(directory / "tracks.geojson", features)
    content = {"verdict": series.verdict, "windows": len(series), "run": run}
    document = build_document(series.last.sensor, content, series.last.settings)
    write_manifest(directory / SERIES_MANIFEST, document)


def _write_detection(
    detection: Detection, directory: Path, context: Mapping[str, Any], *, simulated: bool
) -> None:
    write_png(directory / "mask.png", detection.mask)
    write_png(directory / "overview.png", draw_overview(detection))
    if detection.cutout is not None:
        write_png(directory / "cutout.png", detection.cutout[..., RGBA_TO_BGRA])
    layers = detection.map_layers
    emulsion_mask = None
    if layers.emulsion is not None:
        emulsion_mask = compose_mask(layers.emulsion, layers.mask != NOT_OBSERVED)
        write_png(directory / "emulsion.png", emulsion_mask)
    if layers.georeference and layers.georeference.crs:
        _write_gis_files(detection, layers.georeference, emulsion_mask, directory)
    content = {
        **detection.get_summary(),
        **context,
        "acquisition": detection.acquisition,
        "inputs": [input_file.name for input_file in detection.inputs],
        "input_files": [input_file.serialize() for input_file in detection.inputs],
        "model": detection.model,
    }
    simulated = simulated or any(input_file.is_simulated for input_file in detection.inputs)
    write_result_manifest(
        directory, detection.sensor, content, detection.settings, simulated=simulated
    )


def _write_gis_files(
    detection: Detection,
    georeference: Georeference,
    emulsion_mask: UInt8Array | None,
    directory: Path,
) -> None:
    from slickscope.core.io.geotiff import write_cog

    layers = detection.map_layers
    slick_features = [
        (slick.geometry, slick.get_properties()) for slick in detection.slicks if slick.geometry
    ]
    geojson.write_features(directory / "slicks.geojson", slick_features)
    observed_outlines_px = trace_outlines(find_regions(layers.mask != NOT_OBSERVED))
    observed_features = [
        (outline, {"time": detection.time})
        for outline in project_to_lonlat(observed_outlines_px, georeference)
    ]
    geojson.write_features(directory / "observed.geojson", observed_features)
    write_cog(directory / "mask.tif", layers.mask, georeference)
    probabilities = np.linspace(0, 1, 256, dtype=np.float32)
    write_cog(directory / "probability.tif", layers.score, georeference, lookup_table=probabilities)
    if emulsion_mask is not None:
        write_cog(directory / "emulsion.tif", emulsion_mask, georeference)
