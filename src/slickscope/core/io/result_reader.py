"""Read a result directory."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import shapely

from slickscope.core.errors import InputError, add_error_context
from slickscope.core.io.geojson import Feature, read_polygons
from slickscope.core.io.manifest import RESULT_FORMAT, RESULT_MANIFEST
from slickscope.core.io.paths import PathLike
from slickscope.core.io.results import get_window_name
from slickscope.core.io.text import read_json
from slickscope.core.schema import (
    ImagingResult,
    SlickRecord,
    StoredResult,
    Verdict,
    parse_result,
)
from slickscope.core.series import aggregate_verdicts
from slickscope.core.validation import validate_arguments

REMEDY = "Regenerate this result, or remove its directory."


@dataclass(frozen=True)
class SeriesResult:
    """A stored `Series`: one result for each window of a recording or video."""

    directory: Path
    windows: tuple[ImagingResult, ...]

    @property
    def verdict(self) -> Verdict:
        """The verdict over all windows."""
        return aggregate_verdicts([window.verdict for window in self.windows])

    @property
    def slicks(self) -> list[SlickRecord]:
        """The slicks of the last window."""
        return self.windows[-1].slicks

    @property
    def oil_area_m2(self) -> float | None:
        """The oil area of the last window."""
        return self.windows[-1].oil_area_m2

    @property
    def __geo_interface__(self) -> Mapping[str, Any]:
        """The slicks of the last window as a GeoJSON feature collection."""
        return self.windows[-1].__geo_interface__


@validate_arguments
def read_result(path: PathLike) -> StoredResult | SeriesResult:
    """Read and validate a result that any release of Slickscope wrote.

    Parameters
    ----------
    path
        A result directory or its `result.json`, or the directory of a series.

    Returns
    -------
    ImagingResult, FluorescenceResult or SeriesResult
        The keys of `result.json` as attributes. An imaging result also has `mask`, the `observed`
        area, and a `geometry` for each slick.

    Raises
    ------
    InputError
        If a file is missing or corrupt, or a later version wrote it.
    """
    path = Path(path)
    directory = path.parent if path.name == RESULT_MANIFEST else path
    is_series = (directory / get_window_name(1) / RESULT_MANIFEST).exists()
    if is_series and not (directory / RESULT_MANIFEST).exists():
        return _read_series(directory)
    if directory.is_dir() and not (directory / RESULT_MANIFEST).exists():
        raise InputError(
            f"{directory}: the directory has no {RESULT_MANIFEST}. "
            "Specify the directory of one result, such as OUTPUT/NAME."
        )
    return read_single_result(directory)


def read_single_result(directory: Path) -> StoredResult:
    """Read a directory that contains `result.json`."""
    path = directory / RESULT_MANIFEST
    with add_error_context(path):
        result = _parse_result_file(path)
    result.directory = directory
    if isinstance(result, ImagingResult):
        _load_geometries(result)
    return result


def _parse_result_file(path: Path) -> StoredResult:
    document = read_json(path)
    stored_format = document.get("format") if isinstance(document, dict) else None
    if isinstance(stored_format, int) and stored_format > RESULT_FORMAT:
        raise InputError(
            f"the result format is {stored_format}, expected {RESULT_FORMAT}. Upgrade Slickscope."
        )
    try:
        return parse_result(document)
    except InputError as error:
        raise InputError(f"corrupt result: {error} {REMEDY}") from None


def _read_series(directory: Path) -> SeriesResult:
    first_window = _read_window(directory, 1)
    window_count = first_window.window.of if first_window.window else 1
    other_windows = (_read_window(directory, number) for number in range(2, window_count + 1))
    return SeriesResult(directory, (first_window, *other_windows))


def _read_window(directory: Path, number: int) -> ImagingResult:
    result = read_single_result(directory / get_window_name(number))
    if not (isinstance(result, ImagingResult) and result.window):
        raise InputError(f"{directory}: contains several results. Specify one of them.")
    return result


def _load_geometries(result: ImagingResult) -> None:
    """Set `observed` and each slick's `geometry` from the GeoJSON files."""
    slicks_path = result.directory / "slicks.geojson"
    georeferenced_slicks = [slick for slick in result.slicks if slick.centroid]
    result.observed = None
    for slick in result.slicks:
        slick.geometry = None
    if georeferenced_slicks:
        _assign_slick_geometries(georeferenced_slicks, slicks_path)
    if slicks_path.exists():
        features = _read_features(result.directory / "observed.geojson")
        if features:
            result.observed = shapely.union_all([geometry for geometry, _ in features])


def _assign_slick_geometries(slicks: list[SlickRecord], path: Path) -> None:
    """Pair by centroid, because a GIS may have reordered the features."""
    geometries_by_centroid = defaultdict(list)
    for geometry, properties in _read_features(path):
        geometries_by_centroid[_get_centroid_key(properties.get("centroid"))].append(geometry)
    for number, slick in enumerate(slicks, 1):
        geometries = geometries_by_centroid[_get_centroid_key(slick.centroid)]
        if not geometries:
            raise InputError(f"{path}: corrupt file: slick {number} is missing. {REMEDY}")
        slick.geometry = geometries.pop(0)


def _get_centroid_key(centroid: object) -> tuple[object, ...] | None:
    is_pair = isinstance(centroid, list | tuple) and all(
        isinstance(value, int | float) for value in centroid
    )
    return tuple(centroid) if is_pair else None  # type: ignore[arg-type]


def _read_features(path: Path) -> list[Feature]:
    if not path.is_file():
        raise InputError(f"{path}: the file is missing. {REMEDY}")
    try:
        features = read_polygons(path)
    except InputError:
        raise InputError(f"{path}: corrupt file: no polygons in degrees. {REMEDY}") from None
    return [
        (geometry if geometry.is_valid else geometry.buffer(0), properties)
        for geometry, properties in features
    ]
