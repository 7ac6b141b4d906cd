"""Reads files, directories and DataFrames into corrected spectra."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from slickscope.core.errors import InputError, UsageError, add_error_context
from slickscope.core.execution.progress import WarningCallback
from slickscope.core.io.paths import PathLike, get_suffix, list_files, to_paths
from slickscope.fluorescence.io.batch_reader import BatchReader
from slickscope.fluorescence.io.formats import SUPPORTED_FORMATS, SUPPORTED_SUFFIX
from slickscope.fluorescence.io.tabular.cells import NoSpectrumError
from slickscope.fluorescence.settings import ReadSettings
from slickscope.fluorescence.structures import Spectra, SpectraFiles

# Documentation, and the lock files of Microsoft Office.
IGNORED_FILE_NAME = re.compile(r"(licen[cs]e|copying|readme|notice)\b.*|~\$.*", re.IGNORECASE)


def read_spectra(inputs: SpectraFiles, settings: ReadSettings, warn: WarningCallback) -> Spectra:
    """Read all inputs, and raise the error of the first invalid one."""
    parts = []
    for result in iterate_spectra(inputs, settings, warn):
        if isinstance(result, InputError):
            raise result
        parts.append(result)
    return Spectra.concatenate(parts)


def iterate_spectra(
    inputs: SpectraFiles, settings: ReadSettings, warn: WarningCallback
) -> Iterator[Spectra | InputError]:
    """Yield each file's spectra or its error. An error in the sample sheet is raised."""
    if hasattr(inputs, "columns") and hasattr(inputs, "to_csv"):  # avoids the slow pandas import
        yield BatchReader([], settings, warn).read_data_frame(inputs)
        return
    files_by_input = {
        path: _list_spectrum_files(path) if path.is_dir() else [path]
        for path in _convert_to_paths(inputs)
    }
    reader = BatchReader(
        [path for files in files_by_input.values() for path in files], settings, warn
    )
    visited_paths: set[Path] = set()
    for input_path, files in files_by_input.items():
        is_directory = input_path.is_dir()
        has_spectra = False
        for path in files:
            if is_directory and reader.is_auxiliary_file(path):
                continue
            if path.resolve() in visited_paths:
                has_spectra = True
                continue
            visited_paths.add(path.resolve())
            result = _read_file(reader, path, warn, is_optional=is_directory)
            if result is not None:
                has_spectra = True
                yield result
        if not has_spectra:
            yield InputError(
                f"{input_path}: The directory contains no spectra. Expected {SUPPORTED_FORMATS}."
            )


def _read_file(
    reader: BatchReader, path: Path, warn: WarningCallback, *, is_optional: bool
) -> Spectra | InputError | None:
    """Return None for an optional file that has no spectrum and is not in the sample sheet."""
    try:
        return reader.read_file(path)
    except InputError as error:
        has_no_spectrum = isinstance(error.__cause__, NoSpectrumError)
        if has_no_spectrum and is_optional and not reader.get_entries(path):
            warn(f"Skipped {path}, which contains no spectrum.")
            return None
        return error


def _convert_to_paths(inputs: PathLike | Iterable[PathLike]) -> list[Path]:
    paths = None
    if not isinstance(inputs, Mapping):
        with suppress(TypeError, UsageError):
            paths = to_paths(inputs)
    if paths:
        return paths
    if paths is not None:
        raise UsageError("Expected at least one input file, got none.")
    raise InputError(
        f"Cannot read spectra from a {type(inputs).__name__}. Expected paths, or a DataFrame with "
        "the layout of a spectra table. For arrays, use Spectra.of(wavelength_nm, intensity)."
    )


def _list_spectrum_files(directory: Path) -> list[Path]:
    with add_error_context(directory):
        suffixes = set(filter(SUPPORTED_SUFFIX.fullmatch, map(get_suffix, directory.iterdir())))
    return [
        path
        for path in list_files(directory, suffixes)
        if not IGNORED_FILE_NAME.fullmatch(path.name)
    ]
