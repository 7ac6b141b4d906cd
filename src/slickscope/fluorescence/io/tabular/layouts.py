"""Interprets the columns of an export's numeric block as spectra, column pairs or a matrix."""

import re
from dataclasses import replace
from unicodedata import normalize

import numpy as np

from slickscope.core.arrays import AnyArray, Float64Array
from slickscope.core.errors import InputError
from slickscope.core.execution.progress import WarningCallback
from slickscope.core.io.tables import unescape_formula
from slickscope.fluorescence.io.scans import (
    MAX_WAVELENGTH_NM,
    NO_VALUES_MESSAGE,
    Scan,
    convert_to_nanometers,
)
from slickscope.fluorescence.io.tabular import metadata
from slickscope.fluorescence.io.tabular.blocks import (
    AXIS_HEADER,
    NUMBER_PATTERN,
    WAVELENGTH_VALUE_HEADER,
    NumericBlock,
    find_block,
    is_row_counter,
)
from slickscope.fluorescence.io.tabular.cells import TextTable, normalize_header
from slickscope.fluorescence.io.tabular.stacks import (
    MIN_UNIQUE_FRACTION,
    KeyColumns,
    find_key_columns,
    parse_decimal,
    split_scan,
)

CARY_SCAN_HEADER = re.compile(rf"(.*)_EX_{NUMBER_PATTERN}", re.IGNORECASE)  # name and excitation
NON_INTENSITY_HEADER = re.compile(r"^ex|pixel|index|time|wave", re.IGNORECASE)
RAW_SIGNAL_HEADERS = {"dark", "d", "ref", "reference", "r", "sample", "s"}

# The values are empirical.
MIN_MATRIX_WAVELENGTH_NM = 180
# With more wavelength headers than both of these, any other header is an error in a matrix.
CORRUPT_MATRIX_HEADER_COUNT = 4
CORRUPT_MATRIX_HEADER_FRACTION = 0.8
MIN_STOKES_SHIFT_NM = 20  # excludes the Rayleigh line when the two sides of it are compared
MIN_CELLS_PER_SIDE = 4
MIN_SIDE_INTENSITY_RATIO = 3
NOMINAL_WAVELENGTH_STEP_NM = 0.5  # monochromator settings are multiples of it; pixels are not


def parse_scans(table: TextTable, warn: WarningCallback) -> list[Scan]:
    """Return the spectra of an instrument's export, with the settings that its header specifies."""
    block = find_block(table)
    keys = find_key_columns(block)
    columns = [
        column
        for column in range(block.values.shape[1])
        if column not in keys and _is_intensity_column(block, column)
    ]
    if not columns:
        raise InputError(NO_VALUES_MESSAGE)
    scans = (
        _parse_processed_columns(block, columns)
        or _parse_matrix(block, columns)
        or _parse_spectrum_columns(block, columns, keys)
    )

    expected_count = metadata.parse_point_count(block.metadata_text)
    if expected_count and len(block.values) < expected_count:
        warn(f"The header declares {expected_count} points, but the file has {len(block.values)}.")
    if all(np.isnan(scan.excitation_nm) for scan in scans):
        excitation_nm = metadata.parse_excitation_nm(block.metadata_text)
        scans = [replace(scan, excitation_nm=excitation_nm) for scan in scans]
    exposure_ms = metadata.parse_exposure_ms(block.metadata_text)
    full_scale = metadata.detect_full_scale(block)
    return [replace(scan, exposure_ms=exposure_ms, full_scale=full_scale) for scan in scans]


def _is_intensity_column(block: NumericBlock, column: int) -> bool:
    values = block.values[:, column]
    if column == block.axis_column or np.isfinite(values).sum() < 2:
        return False
    if column > block.axis_column:
        return True
    # Columns left of the wavelengths usually hold pixel numbers or the keys of a long table.
    header = block.header_rows[-1][column] if block.header_rows else ""
    is_long_table = len(set(block.values[:, block.axis_column])) < MIN_UNIQUE_FRACTION * len(values)
    if not header or is_long_table:
        return False
    return not (is_row_counter(values) or NON_INTENSITY_HEADER.search(header))


def _read_wavelengths(
    block: NumericBlock, column: int, rows: AnyArray | slice = slice(None)
) -> Float64Array:
    unit = metadata.parse_axis_unit(block.metadata_text)
    if unit is None:
        header_rows = [row for row in block.header_rows[-2:] if len(row) - row.count("") > 1]
        # A metadata field such as "Integration time: 5" can occupy the position of a header.
        unit = " ".join(row[column] for row in header_rows if not row[column].endswith(":"))
    return convert_to_nanometers(block.values[rows, column], unit)


def _parse_processed_columns(block: NumericBlock, columns: list[int]) -> list[Scan]:
    """Parse Avantes and Jaz exports, which list dark, reference, raw and processed values."""
    for row in block.header_rows:
        columns_by_header = {normalize_header(row[column]): column for column in columns}
        counts_column = columns_by_header.get("sample") or columns_by_header.get("s")
        has_dark = "dark" in columns_by_header or "d" in columns_by_header
        if normalize_header(row[block.axis_column]) in ("wave", "w") and counts_column and has_dark:
            processed_columns = [
                column
                for header, column in columns_by_header.items()
                if header not in RAW_SIGNAL_HEADERS
            ]
            scan = Scan(
                _read_wavelengths(block, block.axis_column),
                block.values[:, max(processed_columns, default=counts_column)],
                raw_counts=block.values[:, counts_column],
            )
            return [scan]
    return []


def _parse_matrix(block: NumericBlock, columns: list[int]) -> list[Scan]:
    """Parse an excitation-emission matrix in either orientation, or return an empty list."""
    header = _find_matrix_header(block, columns)
    if header is None:
        return []
    header_row, column_nm = header
    row_mask = np.isfinite(block.values[:, block.axis_column])
    row_nm = _read_wavelengths(block, block.axis_column, row_mask)
    values = block.values[row_mask][:, columns]
    corner_text = f"{header_row[block.axis_column]} {header_row[columns[0]]}"
    if not _are_rows_emission(row_nm, column_nm, values, corner_text):
        row_nm, column_nm = column_nm, row_nm
        values = values.T
    return [
        Scan(row_nm, values[:, index], excitation_nm=column_nm[index])
        for index in np.argsort(column_nm)
    ]


def _find_matrix_header(
    block: NumericBlock, columns: list[int]
) -> tuple[list[str], Float64Array] | None:
    """Return the header row that gives each column a distinct wavelength, and the wavelengths."""
    if len(columns) < 2:
        return None
    min_corrupt_count = max(
        CORRUPT_MATRIX_HEADER_COUNT, CORRUPT_MATRIX_HEADER_FRACTION * len(columns)
    )
    for row in block.header_rows:
        headers = (normalize("NFKC", row[column]) for column in columns)
        matches = map(WAVELENGTH_VALUE_HEADER.fullmatch, headers)
        column_nm = np.array([parse_decimal(match[1]) if match else np.nan for match in matches])
        is_wavelength = (column_nm >= MIN_MATRIX_WAVELENGTH_NM) & (column_nm <= MAX_WAVELENGTH_NM)
        wavelength_count = len(set(column_nm[is_wavelength]))
        if wavelength_count == len(columns):
            return row, column_nm
        if wavelength_count > min_corrupt_count:
            raise InputError("A column of the matrix has a missing or duplicate wavelength header.")
    return None


def _are_rows_emission(
    row_nm: AnyArray, column_nm: AnyArray, values: AnyArray, corner_text: str
) -> bool:
    """Return whether `row_nm` is the emission axis.

    Vendors use a corner cell of "EX/EM" for both orientations, so the Stokes shift decides where
    it can: fluorescence is emitted at longer wavelengths than it is excited at.
    """
    shift_nm = row_nm[:, None] - column_nm
    is_finite = np.isfinite(values)
    stokes_values = values[(shift_nm > MIN_STOKES_SHIFT_NM) & is_finite]
    anti_stokes_values = values[(shift_nm < -MIN_STOKES_SHIFT_NM) & is_finite]
    if min(stokes_values.size, anti_stokes_values.size) >= MIN_CELLS_PER_SIDE:
        with np.errstate(all="ignore"):
            stokes = abs(stokes_values.mean())
            anti_stokes = abs(anti_stokes_values.mean())
        if max(stokes, anti_stokes) > MIN_SIDE_INTENSITY_RATIO * min(stokes, anti_stokes):
            return bool(stokes > anti_stokes)
    elif max(stokes_values.size, anti_stokes_values.size) >= MIN_CELLS_PER_SIDE:
        return stokes_values.size > anti_stokes_values.size
    if axis_name := re.match(r"e[xm]", corner_text.lower()):
        return axis_name[0] == "em"
    return _rank_emission_axis(row_nm) >= _rank_emission_axis(column_nm)


def _rank_emission_axis(wavelength_nm: AnyArray) -> tuple[bool, float, float]:
    """Return a sort key: emission lies on a detector's uneven pixels, or at longer wavelengths."""
    is_uneven = (wavelength_nm % NOMINAL_WAVELENGTH_STEP_NM != 0).mean() > 0.5
    return bool(is_uneven), float(wavelength_nm.max()), float(wavelength_nm.min())


def _parse_spectrum_columns(
    block: NumericBlock, columns: list[int], keys: KeyColumns
) -> list[Scan]:
    """Parse each column as a spectrum over the nearest column of wavelengths to its left."""
    column_pairs = _pair_with_axes(block, columns)
    if not column_pairs:
        raise InputError(NO_VALUES_MESSAGE)
    names = _select_spectrum_names(block, column_pairs)
    scans = []
    for (axis_column, column), name in zip(column_pairs, names, strict=True):
        row_mask = np.isfinite(block.values[:, axis_column])
        lacks_wavelength = ~row_mask & np.isfinite(block.values[:, column])
        if axis_column == block.axis_column and lacks_wavelength.any():
            cell = block.cells[lacks_wavelength.argmax(), column]
            raise InputError(f"The value {cell} has no wavelength.")
        wavelength_nm = _read_wavelengths(block, axis_column, row_mask)
        scan = Scan(wavelength_nm, block.values[row_mask, column], name)
        if match := CARY_SCAN_HEADER.fullmatch(name):
            scan = replace(scan, name=match[1], excitation_nm=parse_decimal(match[2]))
        scans += split_scan(scan, block, row_mask, column, keys)
    return scans


def _pair_with_axes(block: NumericBlock, columns: list[int]) -> list[tuple[int, int]]:
    """Return (axis column, intensity column) pairs. Some of `columns` can be further axes."""
    first_axis_values = block.values[:, block.axis_column]
    axis_column = block.axis_column
    column_pairs = []
    for column in columns:
        has_axis_header = any(
            row[column] == row[block.axis_column] and AXIS_HEADER.search(row[column])
            for row in block.header_rows
        )
        has_axis_values = np.array_equal(block.values[:, column], first_axis_values, equal_nan=True)
        if (has_axis_header or has_axis_values) and column > axis_column + 1:
            axis_column = column
        else:
            column_pairs.append((axis_column, column))
    return column_pairs


def _select_spectrum_names(block: NumericBlock, column_pairs: list[tuple[int, int]]) -> list[str]:
    """Return the names from the complete header row that has the most distinct values."""
    candidates = [[row[column] for _, column in column_pairs] for row in block.header_rows]
    axis_columns = [axis_column for axis_column, _ in column_pairs]
    if len(set(axis_columns)) == len(column_pairs):  # a pair's name can be above its axis
        candidates += [[row[column] for column in axis_columns] for row in block.header_rows]

    def rank_names(names: list[str]) -> tuple[int, bool]:
        return len(set(names)), bool(CARY_SCAN_HEADER.fullmatch(names[0]))

    best_names = max(filter(all, candidates), key=rank_names, default=[""] * len(column_pairs))
    return [unescape_formula(name) for name in best_names]
