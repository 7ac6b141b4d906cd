"""The sample sheet, which specifies the oil in each file and how it was measured."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from slickscope.core.arrays import BoolArray
from slickscope.core.errors import InputError
from slickscope.core.execution.progress import WarningCallback
from slickscope.core.io.tables import unescape_formula
from slickscope.fluorescence.io.scans import FileContents
from slickscope.fluorescence.io.spectra_table import (
    HEADER_SEARCH_ROWS,
    QUANTITY_COLUMNS,
    SUMMARY_ROW_NAME,
    parse_quantity,
    reject_duplicate_headers,
)
from slickscope.fluorescence.io.tabular.cells import (
    DELIMITERS,
    TextTable,
    normalize_header,
    split_rows,
)
from slickscope.fluorescence.io.tabular.loading import load_text_tables
from slickscope.fluorescence.structures import (
    NAME_COLUMNS,
    SERIES_COLUMNS,
    Spectra,
    normalize_proportions,
)

BACKGROUND_KINDS = ("dark", "blank")  # in the order of subtraction
SHEET_COLUMNS = ("file", "spectrum", *NAME_COLUMNS, *QUANTITY_COLUMNS, *BACKGROUND_KINDS)
COLUMN_ALIASES = {"filename": "file", "file_name": "file", "integration_time_ms": "exposure_ms"}
HEADER_SEARCH_CHARACTERS = 20_000
MAX_LISTED_SAMPLES = 6


class SheetHeader(NamedTuple):
    row_index: int
    delimiter: str
    column_names: list[str]


@dataclass(frozen=True)
class SheetEntry:
    """One row of a sample sheet."""

    row_number: int
    file: str
    spectrum: str  # selects one sample of a file that has several
    values: dict[str, Any]  # the non-empty cells of `NAME_COLUMNS` and `QUANTITY_COLUMNS`
    background_files: dict[str, str]  # by kind

    def select_rows(self, spectra: Spectra) -> BoolArray:
        """Return a mask of the rows that this entry describes."""
        if not self.spectrum:
            return np.ones(len(spectra), bool)
        row_mask: BoolArray = spectra.sample == self.spectrum
        if not row_mask.any():
            raise InputError(
                f"Row {self.row_number} of the sample sheet refers to the spectrum "
                f"{self.spectrum!r}, but the file contains {_format_sample_names(spectra)}."
            )
        return row_mask


class FileResolver:
    """Resolves a file name in a sheet: relative to the sheet's directory, or as a path suffix."""

    def __init__(self, sheet_directory: Path, paths: Sequence[Path]) -> None:
        self.sheet_directory = sheet_directory
        self.paths_by_absolute_path = {_make_absolute(path): path for path in paths}
        self.paths_by_suffix: dict[tuple[str, ...], set[Path]] = defaultdict(set)
        for absolute_path, path in self.paths_by_absolute_path.items():
            path_without_extension = absolute_path.removesuffix(path.suffix)
            for parts in map(_split_normalized_path, (absolute_path, path_without_extension)):
                for start in range(len(parts)):
                    self.paths_by_suffix[parts[start:]].add(path)

    def join_to_sheet_directory(self, name: str) -> Path:
        return self.sheet_directory / name.replace("\\", "/")

    def find_path(self, name: str) -> Path | None:
        """Return the known path that `name` refers to, if any."""
        relative_path = self.join_to_sheet_directory(name)
        if exact_path := self.paths_by_absolute_path.get(_make_absolute(relative_path)):
            return exact_path
        if relative_path.is_file():
            return None  # it refers to that file, not to another one of the same name
        candidates = sorted(self.paths_by_suffix.get(_split_normalized_path(name), ()))
        if len(candidates) > 1:
            raise InputError(
                f"The file name {name!r} is ambiguous: it matches {candidates[0]} and "
                f"{candidates[1]}. Include its directory and its suffix."
            )
        return candidates[0] if candidates else None


def find_sheet_header(table: TextTable) -> SheetHeader | None:
    """Return the header row, or None if `table` is not a sample sheet."""
    text = table.text[:HEADER_SEARCH_CHARACTERS]
    if "file" not in text.casefold():
        return None
    for delimiter in DELIMITERS.replace(" ", ""):
        for row_index, cells in enumerate(islice(split_rows(text, delimiter), HEADER_SEARCH_ROWS)):
            names = [COLUMN_ALIASES.get(name, name) for name in map(normalize_header, cells)]
            if "file" in names and len(set(names) & set(SHEET_COLUMNS)) > 1:
                return SheetHeader(row_index, delimiter, names)
    return None


def parse_sample_sheet(data: bytes, warn: WarningCallback) -> list[SheetEntry]:
    table, header = _find_sheet(data)
    reject_duplicate_headers([name for name in header.column_names if name in SHEET_COLUMNS])
    unknown_columns = [name for name in header.column_names if name and name not in SHEET_COLUMNS]
    if unknown_columns:
        warn(f"Skipped unknown columns: {', '.join(unknown_columns)}.")

    entries = []
    for row_number, cells in islice(enumerate(table.iterate_rows(), 1), header.row_index + 1, None):
        try:
            if entry := _parse_entry(table, header.column_names, row_number, cells):
                entries.append(entry)
        except InputError as error:
            raise InputError(f"row {row_number}: {error}") from None
    if entries and SUMMARY_ROW_NAME.fullmatch(entries[-1].file):
        entries.pop()

    blend_values = [entry.values for entry in entries if "proportion" in entry.values]
    proportions = normalize_proportions(np.array([values["proportion"] for values in blend_values]))
    for values, proportion in zip(blend_values, proportions, strict=True):
        values["proportion"] = proportion
    return _join_series(entries)


def apply_entries(
    contents: FileContents, entries: Sequence[SheetEntry], warn: WarningCallback
) -> FileContents:
    """Override the file's metadata with the values of its sheet entries."""
    spectra = contents.spectra
    columns = {
        name: getattr(spectra, name).astype(object) for name in (*NAME_COLUMNS, *SERIES_COLUMNS)
    }
    columns["exposure_ms"] = contents.exposure_ms.astype(object)
    is_described = np.zeros(len(spectra), bool)
    for entry in entries:
        row_mask = entry.select_rows(spectra)
        if (is_described & row_mask).any():
            raise InputError(
                f"Row {entry.row_number} of the sample sheet is a duplicate entry for this file."
            )
        _check_entry(entry, spectra, row_mask)
        is_described |= row_mask
        for name, value in entry.values.items():
            columns[name][row_mask] = value
    if not is_described.all():
        missing_samples = ", ".join(dict.fromkeys(spectra.sample[~is_described]))
        warn(f"The sample sheet has no row for {missing_samples}.")

    typed_columns: dict[str, Any] = {
        name: column.astype(str if name in NAME_COLUMNS else float)
        for name, column in columns.items()
    }
    exposure_ms = typed_columns.pop("exposure_ms")
    return FileContents(replace(spectra, **typed_columns), exposure_ms)


def _find_sheet(data: bytes) -> tuple[TextTable, SheetHeader]:
    for table in load_text_tables(data):
        if header := find_sheet_header(table):
            return replace(table, known_delimiter=header.delimiter), header
    raise InputError(
        f"A sample sheet needs a 'file' column and one of: {', '.join(SHEET_COLUMNS[1:])}."
    )


def _parse_entry(
    table: TextTable, column_names: list[str], row_number: int, cells: list[str]
) -> SheetEntry | None:
    """Parse one row, or return None if its known columns are all empty."""
    if any(cells[len(column_names) :]):
        raise InputError("more cells than column headers. Enclose names in quotation marks.")
    row = {
        name: unescape_formula(cell)
        for name, cell in zip(column_names, cells, strict=False)
        if cell and name in SHEET_COLUMNS
    }
    if not row:
        return None
    if "file" not in row:
        raise InputError("the 'file' cell is empty.")
    values: dict[str, Any] = {name: row[name] for name in NAME_COLUMNS if name in row}
    for name in QUANTITY_COLUMNS:
        quantity = parse_quantity(table, name, row.get(name, ""))
        if not np.isnan(quantity):
            values[name] = quantity
    background_files = {kind: row[kind] for kind in BACKGROUND_KINDS if kind in row}
    return SheetEntry(row_number, row["file"], row.get("spectrum", ""), values, background_files)


def _join_series(entries: list[SheetEntry]) -> list[SheetEntry]:
    """Clear the default measurement names of a sample's series, so that its steps are grouped."""
    steps_by_sample = defaultdict(set)
    for entry in entries:
        if "sample" in entry.values:
            steps_by_sample[entry.values["sample"]].add(
                tuple(map(entry.values.get, SERIES_COLUMNS))
            )
    return [
        replace(entry, values={"measurement": "", **entry.values})
        if len(steps_by_sample[entry.values.get("sample")]) > 1
        else entry
        for entry in entries
    ]


def _check_entry(entry: SheetEntry, spectra: Spectra, row_mask: BoolArray) -> None:
    """Reject an entry that would merge distinct samples or distinct excitations."""
    if len(set(spectra.sample[row_mask])) > 1 and entry.values.keys() & {"sample", "measurement"}:
        raise InputError(
            f"The file contains several samples ({_format_sample_names(spectra)}), and row "
            f"{entry.row_number} of the sample sheet would merge them. Add a row per sample, with "
            "its name in the 'spectrum' column."
        )
    excitation_nm = spectra.excitation_nm[row_mask]
    if "excitation_nm" in entry.values and len(set(excitation_nm[np.isfinite(excitation_nm)])) > 1:
        raise InputError(
            "The file has several excitations. Leave 'excitation_nm' empty in row "
            f"{entry.row_number} of the sample sheet."
        )


def _format_sample_names(spectra: Spectra) -> str:
    names = list(dict.fromkeys(spectra.sample))
    if len(names) > MAX_LISTED_SAMPLES:
        names = [*names[:MAX_LISTED_SAMPLES], "..."]
    return ", ".join(names)


def _make_absolute(path: Path) -> str:
    return os.path.abspath(path)  # noqa: PTH100 (unlike Path.resolve, it keeps symbolic links)


def _split_normalized_path(path: str) -> tuple[str, ...]:
    """Split a path, ignoring letter case, Unicode composition and the kind of slash."""
    return PurePosixPath(unicodedata.normalize("NFC", path).casefold().replace("\\", "/")).parts
