"""Loading of an incident from result directories and from result objects."""

import os
import reprlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol, runtime_checkable

from slickscope.core.detection import Detection
from slickscope.core.errors import UsageError
from slickscope.core.io.paths import PathLike, get_stem, make_unique_names
from slickscope.core.io.result_reader import SeriesResult, read_single_result
from slickscope.core.io.results import write
from slickscope.core.schema import FluorescenceResult, ImagingResult, StoredResult
from slickscope.core.series import Series
from slickscope.incident.conversion import build_analysis, build_observation, list_input_names
from slickscope.incident.discovery import find_result_directories
from slickscope.incident.records import Analysis, Incident, Observation
from slickscope.incident.text import replace_unprintable

MAX_TIME = datetime.max.replace(tzinfo=UTC)  # sorts an observation without a time last


@runtime_checkable
class WritableFindings(Protocol):
    """The result of fluorescence's `identify` or `match`. This package imports no sensor."""

    def __len__(self) -> int: ...

    def write(self, output_directory: PathLike) -> None: ...


type UnsavedResult = Detection | Series | WritableFindings
type ResultSource = PathLike | StoredResult | SeriesResult | UnsavedResult

UNSAVED_RESULT_TYPES = (Detection, Series, WritableFindings)
SOURCE_TYPES = (
    str,
    os.PathLike,
    ImagingResult,
    FluorescenceResult,
    SeriesResult,
    *UNSAVED_RESULT_TYPES,
)


@dataclass(frozen=True)
class _LoadedResult:
    result: StoredResult
    directory: Path  # absolute, with symbolic links resolved
    is_temporary: bool

    @property
    def recording_directory(self) -> Path:
        """The directory of the series if the result is a window, and otherwise its own."""
        is_window = isinstance(self.result, ImagingResult) and self.result.window is not None
        return self.directory.parent if is_window else self.directory


@contextmanager
def open_incident(results: ResultSource | Iterable[ResultSource]) -> Iterator[Incident]:
    """Load `results` as one incident. A result that is specified several times is loaded once.

    Unsaved results are written to a temporary directory and read back, so that they give the same
    records as saved ones. Their files exist until the block exits. A corrupt result raises
    `InputError` and is never skipped, because it may contain oil.
    """
    sources = _list_sources(results)
    with TemporaryDirectory() as temporary_directory:
        yield _build_incident(_load_results(sources, Path(temporary_directory)))


def _list_sources(results: ResultSource | Iterable[ResultSource]) -> list[ResultSource]:
    candidates: Iterable[object] = [results]
    # Most single results are iterable too.
    if isinstance(results, Iterable) and not isinstance(results, SOURCE_TYPES):
        candidates = results
    sources: dict[int, ResultSource] = {}
    for source in candidates:
        if not isinstance(source, SOURCE_TYPES):
            raise UsageError(
                "`results` must contain paths, detections, series, fluorescence findings or "
                f"results of read_result, got {reprlib.repr(source)}."
            )
        sources[id(source)] = source
    if not sources:
        raise UsageError("`results` is empty, expected at least one result.")
    return list(sources.values())


def _load_results(
    sources: Sequence[ResultSource], temporary_directory: Path
) -> list[_LoadedResult]:
    loaded: dict[Path, _LoadedResult] = {}
    for index, source in enumerate(sources):
        is_temporary = isinstance(source, UNSAVED_RESULT_TYPES)
        for result in _read_source(source, temporary_directory / str(index)):
            directory = result.directory.resolve()
            loaded.setdefault(directory, _LoadedResult(result, directory, is_temporary))
    return list(loaded.values())


def _read_source(source: ResultSource, temporary_directory: Path) -> Sequence[StoredResult]:
    match source:
        case ImagingResult() | FluorescenceResult():
            return [source]
        case SeriesResult():
            return source.windows
        case Detection() | Series():
            write(source, temporary_directory)
            root = temporary_directory
        case WritableFindings():
            source.write(temporary_directory)
            root = temporary_directory
        case _:
            root = Path(source)
    return [read_single_result(directory) for directory in find_result_directories(root)]


def _build_incident(loaded_results: Sequence[_LoadedResult]) -> Incident:
    recording_names = _assign_recording_names(loaded_results)
    observations: list[Observation] = []
    analyses: list[Analysis] = []
    for loaded in loaded_results:
        result = loaded.result
        recording_name = recording_names[loaded.recording_directory]
        if isinstance(result, FluorescenceResult):
            analyses.append(build_analysis(result, name=recording_name))
        else:
            window_name = replace_unprintable(loaded.directory.name)
            name = f"{recording_name}/{window_name}" if result.window else recording_name
            observations.append(build_observation(result, name=name, recording_name=recording_name))
    observations.sort(key=lambda observation: observation.time or MAX_TIME)
    return Incident(tuple(observations), tuple(analyses))


def _assign_recording_names(loaded_results: Sequence[_LoadedResult]) -> dict[Path, str]:
    """Map each recording directory to a unique name.

    A saved result is named after its directory. An unsaved one is named after its first input, or
    after its sensor if it has none.
    """
    saved = [loaded.recording_directory for loaded in loaded_results if not loaded.is_temporary]
    directories = list(dict.fromkeys(saved))
    saved_names = map(replace_unprintable, make_unique_names(directories))
    names = dict(zip(directories, saved_names, strict=True))
    used_names = set(names.values())
    for loaded in loaded_results:
        if loaded.recording_directory not in names:
            input_names = list_input_names(loaded.result)
            stem = get_stem(Path(input_names[0])) if input_names else loaded.result.sensor
            name = _make_unused_name(stem, used_names)
            names[loaded.recording_directory] = name
            used_names.add(name)
    return names


def _make_unused_name(stem: str, used_names: set[str]) -> str:
    if stem not in used_names:
        return stem
    numbered_names = (f"{stem}_{number}" for number in count(2))
    return next(name for name in numbered_names if name not in used_names)
