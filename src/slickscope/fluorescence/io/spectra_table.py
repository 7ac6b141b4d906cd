"""Parser of the spectra table: one spectrum per row, and one wavelength per column."""

import io
import re
import warnings
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, Any
from unicodedata import normalize

import numpy as np

from slickscope.core.arrays import AnyArray, Float64Array
from slickscope.core.errors import InputError
from slickscope.core.execution.progress import WarningCallback
from slickscope.core.io.tables import unescape_formula
from slickscope.fluorescence.io.scans import MIN_WAVELENGTH_NM, FileContents, flag_saturation
from slickscope.fluorescence.io.tabular.cells import TextTable, normalize_header
from slickscope.fluorescence.io.tabular.decimal_separators import make_ambiguity_error
from slickscope.fluorescence.settings import ReadSettings
from slickscope.fluorescence.structures import (
    METADATA_COLUMNS,
    NAME_COLUMNS,
    SERIES_COLUMNS,
    Spectra,
    normalize_proportions,
)

if TYPE_CHECKING:
    from pandas import DataFrame

HEADER_SEARCH_ROWS = 50
MIN_COLUMN_COUNT = 3  # a name and two wavelengths
MAX_LISTED_COLUMNS = 8
SUMMARY_ROW_NAME = re.compile(r"(grand )?total|sum|mean|average", re.IGNORECASE)
WAVELENGTH_HEADER = re.compile(
    r"(?:x|nm|em|wl)?[ _]?([0-9]+(?:[.,][0-9]+)?(?:e\+?[0-9]+)?)[ _]?\(?(?:nm)?\)?", re.IGNORECASE
)
QUANTITY_COLUMNS = (*SERIES_COLUMNS, "exposure_ms")
NONZERO_COLUMNS = ("excitation_nm", "exposure_ms")
TABLE_COLUMNS = {*METADATA_COLUMNS, *QUANTITY_COLUMNS}
BOOLEAN_VALUES = {
    **dict.fromkeys(("", "false", "no", "0"), False),
    **dict.fromkeys(("true", "yes", "1"), True),
}


@dataclass(frozen=True)
class TableHeader:
    row_index: int
    cells: list[str]
    metadata_columns: dict[str, int]  # the index of each of `TABLE_COLUMNS` that is present
    wavelength_columns: dict[int, float]  # the wavelength in nm, by column index

    def get_row_number(self, data_index: int) -> int:
        """Return the number, from 1, of a data row in the file."""
        return self.row_index + data_index + 2

    def is_column_used(self, index: int) -> bool:
        return index in self.wavelength_columns or index in self.metadata_columns.values()


def find_table_header(table: TextTable) -> TableHeader | None:
    """Return the header row, or None if `table` is not a spectra table."""
    for row_index, cells in enumerate(islice(table.iterate_rows(), HEADER_SEARCH_ROWS)):
        if len(cells) < MIN_COLUMN_COUNT:
            continue
        wavelength_columns = {}
        named_columns = []
        for index, cell in enumerate(cells):
            if match := WAVELENGTH_HEADER.fullmatch(normalize("NFKC", cell)):
                wavelength_columns[index] = float(match[1].replace(",", "."))
            elif (name := normalize_header(cell)) in TABLE_COLUMNS:
                named_columns.append((name, index))
        names = [name for name, _ in named_columns]
        wavelengths_nm = wavelength_columns.values()
        # A table with only an excitation column is a matrix, which is one measurement.
        has_metadata = set(names) - {"excitation_nm"}
        if has_metadata and len(wavelengths_nm) > 1 and min(wavelengths_nm) >= MIN_WAVELENGTH_NM:
            reject_duplicate_headers(names)
            reject_duplicate_headers([f"{wavelength_nm:.12g}" for wavelength_nm in wavelengths_nm])
            return TableHeader(row_index, cells, dict(named_columns), wavelength_columns)
    return None


def reject_duplicate_headers(headers: list[str]) -> None:
    for header, count in Counter(headers).items():
        if count > 1:
            raise InputError(f"{count} columns have the header {header!r}. Remove the duplicates.")


def parse_quantity(table: TextTable, column_name: str, cell: str) -> float:
    """Parse a cell of one of `QUANTITY_COLUMNS`. An empty cell is NaN."""
    if table.is_ambiguous(cell):
        raise make_ambiguity_error(cell)
    is_percentage = column_name == "proportion" and cell.endswith("%")
    value = table.parse_number(cell[:-1] if is_percentage else cell)
    is_invalid_zero = value == 0 and column_name in NONZERO_COLUMNS
    if value is None or value < 0 or value == np.inf or is_invalid_zero:
        raise InputError(f"{column_name!r} must be a positive number without a unit, got {cell!r}.")
    return value / 100 if is_percentage else value


def parse_data_frame(
    frame: DataFrame, settings: ReadSettings, warn: WarningCallback
) -> FileContents:
    """Parse a pandas DataFrame by the same rules as a CSV file."""
    text = frame.to_csv(index=any(frame.index.names), lineterminator="\n")
    table = TextTable(text, has_decimal_points=True, known_delimiter=",")
    header = find_table_header(table)
    if header is None or header.row_index != 0:
        raise InputError(
            "Expected a row per spectrum, a 'sample' column, and a column per wavelength in "
            "nanometers. Alternatively, pass the pair (wavelength_nm, intensity)."
        )
    return parse_spectra_table(table, header, settings, warn)


def parse_spectra_table(
    table: TextTable, header: TableHeader, settings: ReadSettings, warn: WarningCallback
) -> FileContents:
    data_rows = islice(table.iterate_rows(), header.row_index + 1, None)
    table = table.resolve_decimal_separator(
        [row[index] for index in header.wavelength_columns if index < len(row)] for row in data_rows
    )
    frame = _load_frame(table, header)
    _reject_columns_without_header(table, header, frame)
    intensity = _parse_intensities(table, header, frame)
    metadata_cells = {
        name: [cell.strip() for cell in frame[index]]
        for name, index in header.metadata_columns.items()
    }
    rows = _select_spectrum_rows(header, intensity, metadata_cells)
    _warn_about_skipped_cells(header, metadata_cells, rows, warn)

    columns = _parse_metadata(table, header, metadata_cells, rows)
    exposure_ms = np.array(columns.pop("exposure_ms", np.full(len(rows), np.nan)))
    if settings.excitation and len(settings.excitation) == 1:
        excitation_nm = np.array(columns.get("excitation_nm", np.nan))
        columns["excitation_nm"] = np.where(
            np.isnan(excitation_nm), settings.excitation[0], excitation_nm
        )
    if len(rows) < len(intensity):
        intensity = intensity[rows]
    spectra = Spectra.of(list(header.wavelength_columns.values()), intensity, **columns)
    spectra = replace(spectra, proportion=normalize_proportions(spectra.proportion))
    return FileContents(flag_saturation(spectra, settings.saturation), exposure_ms)


def _load_frame(table: TextTable, header: TableHeader) -> DataFrame:
    """Load the data rows with pandas. The columns are numbered, and only intensities are parsed."""
    import pandas as pd

    extra_column = len(header.cells)  # a row may end in a delimiter
    columns = range(extra_column + 1)
    try:
        # A column that mixes text and numbers is parsed cell by cell afterwards.
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                io.BytesIO(table.text.encode()),
                sep=r"\s+" if table.delimiter == " " else table.delimiter,
                decimal=table.decimal_separator,
                skiprows=header.row_index + 1,
                names=columns,
                dtype={index: str for index in columns if index not in header.wavelength_columns},
                keep_default_na=False,
                na_values={index: [""] for index in header.wavelength_columns},
                skipinitialspace=True,
                skip_blank_lines=False,
            )
    except ValueError, OverflowError:
        frame = None
    # If the rows have more cells than `columns`, pandas uses the first ones as an index.
    if frame is None or not isinstance(frame.index, pd.RangeIndex):
        _reject_ragged_rows(table, header)
        raise InputError("The rows do not match the header. Check the quotation marks.")
    if frame[extra_column].str.strip().any() or frame[max(header.wavelength_columns)].isna().any():
        _reject_ragged_rows(table, header)
    return frame


def _reject_ragged_rows(table: TextTable, header: TableHeader) -> None:
    """Raise for a missing or extra cell, which would shift a spectrum along its wavelengths."""
    first_band = min(header.wavelength_columns)
    last_band = max(header.wavelength_columns)
    column_count = len(header.cells)
    for row_number, cells in islice(enumerate(table.iterate_rows(), 1), header.row_index + 1, None):
        is_too_long = any(cells[column_count:])
        is_too_short = len(cells) <= last_band and any(cells[first_band:])
        if is_too_long or is_too_short:
            raise InputError(
                f"row {row_number}: expected {column_count} cells, got {len(cells)}. The file is "
                "truncated, or a name contains a delimiter and needs quotation marks."
            )


def _reject_columns_without_header(table: TextTable, header: TableHeader, frame: DataFrame) -> None:
    # The first column is exempt, because R and pandas write their row index there.
    for index, cell in enumerate(header.cells[1:], 1):
        if header.is_column_used(index) or table.parse_number(cell) is None:
            continue
        if frame[index].str.strip().any():
            raise InputError(f"column {index + 1} has values, but no wavelength in its header.")


def _parse_intensities(table: TextTable, header: TableHeader, frame: DataFrame) -> Float64Array:
    bands = frame[list(header.wavelength_columns)]
    text_columns = {index for index, dtype in bands.dtypes.items() if dtype.kind not in "iuf"}
    if not text_columns:
        intensity: Float64Array = np.array(bands, float, order="C")
        intensity[np.isinf(intensity)] = np.nan  # a division by zero, not an overflow marker
        return intensity

    intensity = np.empty(bands.shape)
    for band, (index, wavelength_nm) in enumerate(header.wavelength_columns.items()):
        cells = bands[index].tolist()
        values = cells
        if index in text_columns:
            values = [
                cell if type(cell) is float else table.parse_number(str(cell)) for cell in cells
            ]
        if None in values:
            row = values.index(None)
            raise InputError(
                f"row {header.get_row_number(row)}: expected a number or an empty cell at "
                f"{wavelength_nm:g} nm, got {cells[row]!r}."
            )
        intensity[:, band] = values
    return intensity


def _select_spectrum_rows(
    header: TableHeader, intensity: Float64Array, metadata_cells: dict[str, list[str]]
) -> AnyArray:
    """Return the data rows, except empty ones, repeated headers and a final row of totals."""
    rows = np.flatnonzero(~np.isnan(intensity).all(axis=1))
    if "sample" in metadata_cells:  # concatenated tables repeat their header
        rows = rows[(intensity[rows] != list(header.wavelength_columns.values())).any(axis=1)]
    if rows.size:
        last_names = [cells[rows[-1]] for cells in metadata_cells.values() if cells[rows[-1]]]
        if len(last_names) == 1 and SUMMARY_ROW_NAME.fullmatch(last_names[0]):
            rows = rows[:-1]
    if not rows.size:
        raise InputError("The table has a header, but no spectra.")
    return rows


def _warn_about_skipped_cells(
    header: TableHeader, metadata_cells: dict[str, list[str]], rows: AnyArray, warn: WarningCallback
) -> None:
    is_skipped = np.array([any(cells) for cells in zip(*metadata_cells.values(), strict=True)])
    is_skipped[rows] = False
    if is_skipped.any():
        warn(f"Skipped {np.count_nonzero(is_skipped)} rows that contain no spectrum.")
    unknown_columns = [
        cell for index, cell in enumerate(header.cells) if cell and not header.is_column_used(index)
    ]
    if unknown_columns:
        warn(f"Skipped unknown columns: {', '.join(unknown_columns[:MAX_LISTED_COLUMNS])}.")


def _parse_metadata(
    table: TextTable, header: TableHeader, metadata_cells: dict[str, list[str]], rows: AnyArray
) -> dict[str, Any]:
    columns: dict[str, Any] = {name: [] for name in metadata_cells}
    for name, cells in metadata_cells.items():
        for row in rows.tolist():
            try:
                columns[name].append(_parse_metadata_cell(table, name, cells[row]))
            except InputError as error:
                raise InputError(f"row {header.get_row_number(row)}: {error}") from None
    return columns


def _parse_metadata_cell(table: TextTable, column_name: str, cell: str) -> str | float | bool:
    if column_name in NAME_COLUMNS:
        return unescape_formula(cell)
    if column_name in QUANTITY_COLUMNS:
        return parse_quantity(table, column_name, cell)
    if cell.lower() not in BOOLEAN_VALUES:
        raise InputError(f"{column_name!r} must be true or false, got {cell!r}.")
    return BOOLEAN_VALUES[cell.lower()]
