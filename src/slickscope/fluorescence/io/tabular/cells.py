"""Splits delimited text into cells, and parses the numbers in them."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from unicodedata import normalize

import numpy as np

from slickscope.core.arrays import BoolArray, Float64Array
from slickscope.core.errors import InputError
from slickscope.fluorescence.io.tabular.decimal_separators import (
    AMBIGUOUS_NUMBER,
    GROUPED_NUMBERS,
    OPPOSITE_SEPARATOR,
    UNGROUPED_NUMBER,
    get_ambiguous_separator,
    infer_separator_from_cell,
    infer_separator_from_series,
    is_number,
    make_ambiguity_error,
)

DELIMITERS = "\t; ,|"  # the first one wins a tie: in "1,5;2,5" the commas are decimal separators
# These bound the part of a file that is examined for its delimiter and decimal separator. It must
# include the titles, the column headers and some numbers.
SAMPLE_CHARACTER_COUNT = 200_000
DELIMITER_SAMPLE_LINES = 80
DELIMITER_SAMPLE_LINE_LENGTH = 400  # complete lines are slow if there are thousands of columns
DECIMAL_SAMPLE_ROWS = 150
DECIMAL_SAMPLE_COLUMNS = 60
PARSE_BATCH_SIZE = 128  # cells that NumPy converts in one call

MISSING_VALUES = {
    *("", "-", "--", "?"),
    *("na", "n/a", "#n/a", "nan", "null", "none", "#div/0!", "#num!"),
}
NON_FINITE_VALUES = {"nan", "inf", "infinity", "∞"}
OVERFLOW_MARKER = re.compile(r"#?(over(flow|range)?|ovr?flw?|ovf|sat(urated)?)!?", re.IGNORECASE)
QUOTED_NUMBER = re.compile(r'"[-+]?[0-9][0-9.,\' ]*"')


class NoSpectrumError(InputError):
    """The file contains no spectrum. Inside a directory, such a file is skipped."""


@dataclass(frozen=True)
class TextTable:
    """The content of a text file, or of one worksheet."""

    text: str
    title: str = ""
    has_decimal_points: bool = False  # true if the text was generated from typed numbers
    known_delimiter: str = ""
    known_decimal_separator: str = ""

    def iterate_rows(self) -> Iterator[list[str]]:
        return split_rows(self.text, self.delimiter)

    @cached_property
    def delimiter(self) -> str:
        return self.known_delimiter or _detect_delimiter(self.text)

    @cached_property
    def decimal_separator(self) -> str:
        return self.known_decimal_separator or max(".,", key=self._separator_counts.__getitem__)

    @cached_property
    def _separator_counts(self) -> Counter[str]:
        """The count of leading numbers that imply each decimal separator."""
        rows = split_rows(self.text[:SAMPLE_CHARACTER_COUNT], self.delimiter)
        separators = (
            infer_separator_from_cell(cell)
            for row in islice(rows, DECIMAL_SAMPLE_ROWS)
            for cell in row[:DECIMAL_SAMPLE_COLUMNS]
        )
        return Counter(filter(None, separators))

    def is_ambiguous(self, cell: str) -> bool:
        """Return whether the cell's separator could be a decimal or a thousands separator."""
        if self.known_decimal_separator or len(self._separator_counts) == 1:
            return False
        if not AMBIGUOUS_NUMBER.fullmatch(cell):
            return False
        point_is_decimal = self.decimal_separator == "." and (
            self.has_decimal_points or self.delimiter == ","
        )
        return "," in cell or not point_is_decimal

    def resolve_decimal_separator(self, value_series: Iterable[list[str]]) -> TextTable:
        """Infer the separator from complete series of values, if the first rows are ambiguous."""
        pattern = r'"[-+]?[0-9]+,[0-9]{3}"' if self.delimiter == "," else r"[.,][0-9]{3}\b"
        if len(self._separator_counts) == 1 or not re.search(pattern, self.text):
            return self
        # For each result of `infer_separator_from_series`, an ambiguous cell that produced it.
        examples: dict[str | None, str] = {}
        for cells in value_series:
            if ambiguous_cell := next(filter(self.is_ambiguous, cells), None):
                examples[infer_separator_from_series(cells, ambiguous_cell)] = ambiguous_cell

        separators = [separator for separator in examples if separator]
        if len(separators) == 1:
            return replace(self, known_decimal_separator=separators[0])
        if separators or None in examples:
            raise make_ambiguity_error(examples.get(None) or examples[","])
        if "" in examples and not self._separator_counts:  # every number has three decimal places
            return replace(self, known_decimal_separator=get_ambiguous_separator(examples[""]))
        return self

    def parse_number(self, cell: str) -> float | None:
        """Return NaN for a missing value, infinity for an overflow marker, and None for text."""
        if not cell:
            return math.nan
        separator = self.decimal_separator
        if separator == "." and "," not in cell and UNGROUPED_NUMBER.fullmatch(cell):
            return float(cell)
        cell = normalize("NFKC", cell).strip().replace("\N{MINUS SIGN}", "-")
        if GROUPED_NUMBERS[separator].fullmatch(cell):
            cell = re.sub(rf"[^-+0-9{separator}]", "", cell)
        if UNGROUPED_NUMBER.fullmatch(cell.replace(separator, ".")):
            return float(cell.replace(",", "."))
        if cell.lower() in MISSING_VALUES or cell.lower().lstrip("+-") in NON_FINITE_VALUES:
            return math.nan
        return math.inf if OVERFLOW_MARKER.fullmatch(cell) else None

    def parse_numbers(self, cells: list[str]) -> tuple[Float64Array, BoolArray]:
        """Return `parse_number` of each cell, with NaN for text, and a mask of the text cells."""
        values = np.empty(len(cells))
        text_mask = np.zeros(len(cells), bool)
        for start in range(0, len(cells), PARSE_BATCH_SIZE):
            batch = slice(start, start + PARSE_BATCH_SIZE)
            try:
                values[batch] = self._parse_ungrouped_numbers(cells[batch])
            except ValueError:
                numbers = list(map(self.parse_number, cells[batch]))
                values[batch] = numbers
                text_mask[batch] = [number is None for number in numbers]
        return values, text_mask

    def _parse_ungrouped_numbers(self, cells: list[str]) -> Float64Array:
        """Parse empty cells and plain numbers with NumPy, which is much faster, or raise."""
        text = "\0".join([cell or "nan" for cell in cells])
        # NumPy would also accept "1_000" and "inf", and it cannot interpret thousands separators.
        unsupported_characters = "_iI" + OPPOSITE_SEPARATOR[self.decimal_separator]
        if any(character in text for character in unsupported_characters):
            raise ValueError("not all cells are ungrouped numbers")
        return np.array(text.replace(",", ".").split("\0"), float)


def normalize_header(header: str) -> str:
    """Convert a column header to snake case: "Thickness (µm)" becomes "thickness_um"."""
    lowercase = header.casefold().replace("\N{GREEK SMALL LETTER MU}", "u")
    return "_".join(re.findall(r"[^\W_]+|%", lowercase))


def split_rows(text: str, delimiter: str) -> Iterator[list[str]]:
    """Lazily split `text` into rows of stripped cells. A space delimiter also matches tabs."""
    lines: Iterator[str] = map(re.Match.group, re.finditer(r".*\n|.+", text))
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    try:
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
            yield list(map(str.strip, row))
    except csv.Error:
        raise InputError("A quotation mark is not closed, or the file is not text.") from None


def _detect_delimiter(text: str) -> str:
    """Return the delimiter that produces the most numeric cells."""
    lines = text[:SAMPLE_CHARACTER_COUNT].split("\n")
    stride = len(lines) // DELIMITER_SAMPLE_LINES + 1
    sample = "\n".join(line[:DELIMITER_SAMPLE_LINE_LENGTH] for line in lines[::stride])
    sample = QUOTED_NUMBER.sub("0", sample)
    tab_or_semicolon_lines = [line for line in lines if "\t" in line or ";" in line]

    scores = {delimiter: float(_count_numbers(sample, delimiter)) for delimiter in DELIMITERS}
    if len(tab_or_semicolon_lines) > len(lines) / 2:
        # A space also splits at tabs, between groups of thousands, and inside names with numbers.
        scores[" "] /= 2
    return max(scores, key=scores.__getitem__)


def _count_numbers(text: str, delimiter: str) -> int:
    rows = split_rows(text if delimiter == "," else text.replace('"', ""), delimiter)
    cells = [cell for row in rows if len(row) > 1 for cell in row]
    if delimiter == ",":  # "300,5 123,4" is two numbers, so "5 123" must not count
        cells = [cell for cell in cells if " " not in cell]
    return len(list(filter(is_number, cells)))
