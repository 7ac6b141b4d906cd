"""The cells of a text table as arrays, in which a block of numbers can be searched."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, Float64Array
from slickscope.core.limits import SHEET_CELLS
from slickscope.fluorescence.io.tabular.cells import TextTable


@dataclass(frozen=True, eq=False)
class CellGrid:
    """The non-empty rows of a table, padded with empty cells to equal length."""

    line_numbers: AnyArray  # per row, from 1, for messages
    row_lengths: AnyArray  # before padding
    cells: AnyArray  # (rows, columns): the text
    values: Float64Array  # NaN for an empty or text cell; infinity for an overflow marker
    text_mask: BoolArray  # cells that are neither numbers nor missing values

    @classmethod
    def from_table(cls, table: TextTable) -> Self:
        rows = {number: row for number, row in enumerate(table.iterate_rows(), 1) if any(row)}
        row_lengths = np.array([len(row) for row in rows.values()], int)
        column_count = row_lengths.max(initial=0)
        SHEET_CELLS.check(len(rows) * column_count)

        is_present = np.arange(column_count) < row_lengths[:, None]
        cells = np.full(is_present.shape, "", object)
        values = np.full(is_present.shape, np.nan)
        text_mask = np.zeros_like(is_present)
        flat_cells = list(chain.from_iterable(rows.values()))
        cells[is_present] = flat_cells
        values[is_present], text_mask[is_present] = table.parse_numbers(flat_cells)
        return cls(np.array(list(rows), int), row_lengths, cells, values, text_mask)

    def __len__(self) -> int:
        return len(self.line_numbers)

    def __getitem__(self, rows: AnyArray | slice) -> CellGrid:
        """Select rows by ascending indices. Consecutive rows are a view, not a copy."""
        if not isinstance(rows, slice) and len(rows) and rows[-1] - rows[0] == len(rows) - 1:
            rows = slice(rows[0], rows[-1] + 1)
        return CellGrid(
            self.line_numbers[rows],
            self.row_lengths[rows],
            self.cells[rows],
            self.values[rows],
            self.text_mask[rows],
        )

    @cached_property
    def number_counts(self) -> AnyArray:
        """The number of numeric cells in each row."""
        return np.asarray((~np.isnan(self.values)).sum(axis=1))

    def get_nonzero_mask(self, column: int) -> BoolArray:
        """Return which rows have a finite, nonzero number in `column`, as a wavelength must be."""
        return np.asarray(np.isfinite(self.values[:, column]) & (self.values[:, column] != 0))

    def get_nonzero_values(self, column: int) -> Float64Array:
        return self.values[self.get_nonzero_mask(column), column]

    def format_text(self) -> str:
        """Join the cells with spaces, and the rows with newlines."""
        rows = zip(self.cells, self.row_lengths, strict=True)
        return "\n".join(" ".join(cells[:length]) for cells, length in rows)

    def shift_row_right(self, row: int) -> None:
        """Insert an empty first cell, in place. The row must be shorter than the longest."""
        for array in (self.cells, self.values, self.text_mask):
            array[row] = np.roll(array[row], 1)
        self.row_lengths[row] += 1

    def transpose(self) -> CellGrid:
        """Swap rows and columns, and drop the rows that are then empty."""
        column_count = self.cells.shape[1]
        transposed = CellGrid(
            line_numbers=np.arange(column_count) + 1,
            row_lengths=np.full(column_count, len(self)),
            cells=self.cells.T,
            values=self.values.T,
            text_mask=self.text_mask.T,
        )
        return transposed[np.flatnonzero((self.cells != "").any(axis=0))]
