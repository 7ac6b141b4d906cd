"""Finds the block of numbers in a vendor's export, among its titles, metadata and logs."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, Float64Array
from slickscope.core.errors import InputError
from slickscope.fluorescence.io.scans import MAX_WAVELENGTH_NM, MIN_WAVELENGTH_NM
from slickscope.fluorescence.io.tabular.cells import MISSING_VALUES, NoSpectrumError, TextTable
from slickscope.fluorescence.io.tabular.grids import CellGrid

NUMBER_PATTERN = r"([0-9]+(?:[.,][0-9]+)?(?:e[-+]?[0-9]+)?)"
# Matches a header that is a wavelength, such as "Ex 250 nm".
WAVELENGTH_VALUE_HEADER = re.compile(
    rf"(?:x|e[xm][a-z]*)?[ _=:.]*{NUMBER_PATTERN} ?(?:nm)?", re.IGNORECASE
)
# Matches the header of a column of wavelengths, such as "Wavelength (nm)".
AXIS_HEADER = re.compile(
    r"wave|\bwl\b|^\W*nm\W*$|\(nm\)|lambda|λ|^em(ission)?\b|^w$", re.IGNORECASE
)
EXCITATION_HEADER = re.compile(r"ex(c|citation)?\b", re.IGNORECASE)
NO_BLOCK_MESSAGE = (
    "Found no column of wavelengths with values beside it. Export the spectrum as CSV."
)

# The values are empirical.
MAX_HEADER_ROWS = 5
MIN_POINT_COUNT = 3
MIN_HORIZONTAL_POINT_COUNT = 8  # of a spectrum that is stored in a row
AXIS_SEARCH_COLUMNS = 3  # an axis without a header must be in one of the first columns
MIN_MONOTONIC_FRACTION = 0.75  # of an axis's steps; stacked scans reverse at each restart
STEP_QUANTILE = 0.9  # this quantile of an axis's steps must be below ...
MAX_STEP_RATIO = 3  # ... this multiple of the smallest step
MIN_CONTINUATION_FRACTION = 1 / 4  # of the lowest wavelength, for rows that follow a comment
MIN_FIRST_POINT_FRACTION = 1 / 20  # of the median wavelength; a smaller number is a header


@dataclass(frozen=True)
class NumericBlock:
    values: Float64Array  # (points, columns); NaN for an empty or text cell
    cells: AnyArray  # the same cells as text
    header_rows: list[list[str]]  # the rows directly above the block, from top to bottom
    axis_column: int  # the column of wavelengths
    metadata_text: str  # all text outside the block
    title_rows: dict[int, list[list[str]]]  # by point index, the text rows directly above it


def find_block(table: TextTable) -> NumericBlock:
    """Find the block, and parse it again if its values imply another decimal separator."""
    block = _extract_block(table)
    resolved = table.resolve_decimal_separator(column.tolist() for column in block.cells.T)
    if resolved.decimal_separator == table.decimal_separator:
        return block
    return _extract_block(resolved)


def is_row_counter(values: Float64Array) -> bool:
    """Return whether `values` are consecutive numbers that start below any wavelength."""
    return bool(values[0] < MIN_WAVELENGTH_NM and (np.diff(values) == 1).all())


def _extract_block(table: TextTable) -> NumericBlock:
    grid = CellGrid.from_table(table)
    numeric_rows = _find_numeric_rows(grid)
    if _is_corner_cell_missing(grid[numeric_rows[:2]]):
        grid.shift_row_right(numeric_rows[0])
    if _has_spectra_in_rows(grid[numeric_rows]):
        grid = grid[numeric_rows].transpose()
        numeric_rows = _find_numeric_rows(grid)
    if len(numeric_rows) < MIN_POINT_COUNT:
        raise NoSpectrumError(NO_BLOCK_MESSAGE)

    axis_column = _find_axis_column(grid[numeric_rows], grid[: numeric_rows[0]])
    rows = _find_data_rows(grid, axis_column)
    body = grid[rows]
    header = grid[: rows[0]][-MAX_HEADER_ROWS:]
    _reject_text_cells(body, header, axis_column)

    column_count = body.row_lengths.max()
    title_counts = np.minimum(np.diff(rows, prepend=-1) - 1, MAX_HEADER_ROWS)
    title_rows = {
        point: grid.cells[rows[point] - title_counts[point] : rows[point]].tolist()
        for point in np.flatnonzero(title_counts).tolist()
    }
    return NumericBlock(
        values=body.values[:, :column_count],
        cells=body.cells[:, :column_count],
        header_rows=header.cells[:, :column_count].tolist(),
        axis_column=axis_column,
        metadata_text=grid[np.delete(np.arange(len(grid)), rows)].format_text(),
        title_rows=title_rows,
    )


def _split_into_runs(row_mask: BoolArray) -> list[AnyArray]:
    """Return the runs of consecutive selected rows. An empty selection gives one empty run."""
    rows = np.flatnonzero(row_mask)
    return np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)


def _select_largest_run(grid: CellGrid, runs: list[AnyArray]) -> AnyArray:
    return max(runs, key=lambda run: grid.number_counts[run].sum())


def _find_numeric_rows(grid: CellGrid) -> AnyArray:
    """Return the largest run of rows that have two or more numbers and no more text cells."""
    is_numeric = grid.number_counts >= np.maximum(grid.text_mask.sum(axis=1), 2)
    return _select_largest_run(grid, _split_into_runs(is_numeric))


def _is_wavelength_axis(values: Float64Array) -> bool:
    """Return whether the finite values are plausible wavelengths with roughly equal steps."""
    values = values[np.isfinite(values)]
    if len(values) < 2 or values.min() < MIN_WAVELENGTH_NM or values.max() > MAX_WAVELENGTH_NM:
        return False
    steps = np.diff(values) * np.sign(values[-1] - values[0])
    return bool(
        steps.min() > 0 and np.quantile(steps, STEP_QUANTILE) < MAX_STEP_RATIO * steps.min()
    )


def _is_corner_cell_missing(first_rows: CellGrid) -> bool:
    """Detect a matrix whose top left cell is omitted, as R and space-delimited files do."""
    if len(first_rows) < 2:
        return False
    header_length, row_length = first_rows.row_lengths
    is_one_cell_short = header_length > 1 and header_length == row_length - 1
    return is_one_cell_short and _is_wavelength_axis(first_rows.values[0])


def _has_spectra_in_rows(grid: CellGrid) -> bool:
    """Return whether the first row contains wavelengths, and no leading column does."""
    if len(grid) < 2 or grid.number_counts[0] < MIN_HORIZONTAL_POINT_COUNT:
        return False
    first_row = grid.values[0].copy()
    if first_row[0] < MIN_WAVELENGTH_NM:  # a numeric corner cell
        first_row[0] = np.nan
    if not _is_wavelength_axis(first_row):
        return False
    leading_columns = map(grid[1:].get_nonzero_values, range(np.isfinite(first_row).argmax()))
    return not any(
        len(values) >= MIN_POINT_COUNT and (values >= MIN_WAVELENGTH_NM).all()
        for values in leading_columns
    )


def _find_axis_column(grid: CellGrid, preamble: CellGrid) -> int:
    """Return the column whose header names wavelengths, or else the first monotonic column."""
    column_count = grid.row_lengths.max()
    monotonic_columns = []
    for column in range(column_count):
        values = grid.get_nonzero_values(column)
        if len(values) < MIN_POINT_COUNT:
            continue
        header_cells = preamble.cells[-2:, column][preamble.row_lengths[-2:] > column]
        header = " ".join(header_cells).replace("_", " ")
        if EXCITATION_HEADER.match(header) and len(set(values)) <= len(values) / 2:
            continue  # a long table, with a row per excitation and emission

        steps = np.diff(values)
        is_monotonic = max((steps > 0).mean(), (steps < 0).mean()) > MIN_MONOTONIC_FRACTION
        is_leading = column < AXIS_SEARCH_COLUMNS
        has_axis_header = AXIS_HEADER.search(header) and not WAVELENGTH_VALUE_HEADER.fullmatch(
            header
        )
        if has_axis_header and (is_monotonic or is_leading):
            return column
        if is_monotonic and is_leading and column < column_count - 1 and not is_row_counter(values):
            monotonic_columns.append(column)
    if not monotonic_columns:
        raise NoSpectrumError(NO_BLOCK_MESSAGE)
    return monotonic_columns[0]


def _find_data_rows(grid: CellGrid, axis_column: int) -> AnyArray:
    """Return the largest run of points, with the equally wide runs that text separates from it."""
    # If spectra are side by side, the first one can end before the others.
    continues_other_spectra = (grid.number_counts > 1) & (grid.cells[:, axis_column] == "")
    candidate_runs = _split_into_runs(grid.get_nonzero_mask(axis_column) | continues_other_spectra)
    trimmed_runs = (_trim_numeric_header(grid, run, axis_column) for run in candidate_runs)
    runs = [run for run in trimmed_runs if len(run)]
    if not runs or len(main_run := _select_largest_run(grid, runs)) < 2:
        raise NoSpectrumError(NO_BLOCK_MESSAGE)
    number_counts = set(grid.number_counts[main_run].tolist())
    min_wavelength = (
        grid[main_run].get_nonzero_values(axis_column).min() * MIN_CONTINUATION_FRACTION
    )

    def is_continuation(run: AnyArray) -> bool:
        if grid.number_counts[run[0]] not in number_counts:
            return False
        return bool(grid[run].get_nonzero_values(axis_column).min() > min_wavelength)

    rows = np.concatenate([run for run in runs if run is main_run or is_continuation(run)])
    rows = _trim_footer(grid, rows, axis_column)
    _reject_rows_without_wavelength(grid, rows, axis_column, number_counts)
    return rows


def _trim_numeric_header(grid: CellGrid, run: AnyArray, axis_column: int) -> AnyArray:
    """Drop leading rows that are numeric but not points: column headers, or a point count."""
    run_grid = grid[run]
    wavelengths = run_grid.get_nonzero_values(axis_column)
    if not len(wavelengths):
        return run[:0]
    min_wavelength = min(MIN_WAVELENGTH_NM, np.median(wavelengths) * MIN_FIRST_POINT_FRACTION)
    is_plausible = run_grid.values[:, axis_column] > min_wavelength
    is_plausible[2:] = True  # only the first two rows can be headers
    is_point = run_grid.get_nonzero_mask(axis_column) & (run_grid.row_lengths > 1) & is_plausible
    return run[is_point.argmax() :] if is_point.any() else run[:0]


def _trim_footer(grid: CellGrid, rows: AnyArray, axis_column: int) -> AnyArray:
    """Drop last rows such as "Peak;455.1;880", whose text before the axis the points lack."""
    if not grid.text_mask[rows[-1], :axis_column].any():
        return rows
    text_cells = np.where(grid.text_mask[rows, :axis_column], grid.cells[rows, :axis_column], "")
    prefixes = list(map(tuple, text_cells))
    prefix_counts = Counter(prefixes)
    common_rows = np.flatnonzero([prefix_counts[prefix] >= MIN_POINT_COUNT for prefix in prefixes])
    return rows[: common_rows[-1] + 1] if len(common_rows) > len(rows) / 2 else rows


def _reject_rows_without_wavelength(
    grid: CellGrid, data_rows: AnyArray, axis_column: int, number_counts: set[int]
) -> None:
    """Raise for a skipped row inside the block that is a corrupt point or starts another matrix."""
    data_lines = set(grid.line_numbers[data_rows].tolist())
    is_skipped = (
        (grid.number_counts > 0)
        & ~grid.get_nonzero_mask(axis_column)
        & (grid.row_lengths > axis_column)
    )
    is_skipped[data_rows] = False
    for row in data_rows[0] + np.flatnonzero(is_skipped[data_rows[0] : data_rows[-1]]):
        line = grid.line_numbers[row]
        if _is_wavelength_axis(grid.values[row]):
            raise InputError(f"A second matrix starts in row {line}. Export one matrix per file.")
        if grid.number_counts[row] + 1 in number_counts and {line - 1, line + 1} <= data_lines:
            raise _make_cell_error(grid, row, axis_column)


def _reject_text_cells(body: CellGrid, header: CellGrid, axis_column: int) -> None:
    """Raise for text in a numeric column. A column that is mostly text is allowed."""
    for column in np.flatnonzero(body.text_mask.any(axis=0)).tolist():
        if column >= axis_column and len(body.get_nonzero_values(column)) > len(body) / 2:
            raise _make_cell_error(body, int(body.text_mask[:, column].argmax()), column)

    # The last header row can really be the first point, with a corrupt wavelength.
    if len(header) > 1 and header.number_counts[-1] == body.number_counts[0] - 1:
        axis_header, cell = header.cells[-2:, axis_column]
        is_corrupt = cell.lower() in MISSING_VALUES or re.search("[0-9]", cell)
        if (
            is_corrupt
            and AXIS_HEADER.search(axis_header)
            and not _is_wavelength_axis(header.values[-1])
        ):
            raise _make_cell_error(header, -1, axis_column)


def _make_cell_error(grid: CellGrid, row: int, column: int) -> InputError:
    return InputError(
        f"row {grid.line_numbers[row]}: expected a number, got {grid.cells[row, column]!r}."
    )
