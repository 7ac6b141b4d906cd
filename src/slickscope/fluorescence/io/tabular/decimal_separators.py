"""Distinguishes a decimal separator from a thousands separator."""

import re
from collections.abc import Iterable
from itertools import filterfalse

from slickscope.core.errors import InputError

OPPOSITE_SEPARATOR = {".": ",", ",": "."}
GROUPING_CHARACTERS = "'\u2019 \xa0\u2009\u202f"  # apostrophes and spaces
INTEGER = re.compile(r"[-+]?[0-9]+")
UNGROUPED_NUMBER = re.compile(r"[-+]?([0-9]+([.,][0-9]+)?|[.,][0-9]+|[0-9]+\.)([eE][-+]?[0-9]+)?")
# Numbers with thousands separators, by decimal separator.
GROUPED_NUMBERS = {
    decimal: re.compile(
        rf"[-+]?[1-9][0-9]{{0,2}}([{thousands}{GROUPING_CHARACTERS}][0-9]{{3}})+"
        rf"([{decimal}][0-9]+)?"
    )
    for decimal, thousands in OPPOSITE_SEPARATOR.items()
}
AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # such as 1,503


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in (UNGROUPED_NUMBER, *GROUPED_NUMBERS.values()))


def get_ambiguous_separator(cell: str) -> str:
    """Return the point or comma of a cell that matches `AMBIGUOUS_NUMBER`."""
    return cell[-4]


def infer_separator_from_cell(cell: str) -> str:
    """Return the decimal separator that `cell` implies, or the empty string if it implies none."""
    separators: list[str] = re.findall("[.,]", cell)
    if not separators or AMBIGUOUS_NUMBER.fullmatch(cell) or not is_number(cell):
        return ""
    last_separator = separators[-1]
    is_repeated = separators.count(last_separator) > 1
    return OPPOSITE_SEPARATOR[last_separator] if is_repeated else last_separator


def infer_separator_from_series(cells: Iterable[str], ambiguous_cell: str) -> str | None:
    """Return the decimal separator of a series of values that includes `ambiguous_cell`.

    The result is the empty string if every number is ambiguous, and None if the other numbers are
    integers that do not resolve the ambiguity.
    """
    other_cells = list(filterfalse(AMBIGUOUS_NUMBER.fullmatch, cells))
    for cell in other_cells:
        if separator := infer_separator_from_cell(cell):
            return separator
    integers = [abs(float(cell)) for cell in other_cells if INTEGER.fullmatch(cell)]
    if not integers:
        return ""
    # Counts that rise through the hundreds gain a thousands separator when they reach 1000.
    if 100 <= max(integers) < 1000:
        return OPPOSITE_SEPARATOR[get_ambiguous_separator(ambiguous_cell)]
    return None


def make_ambiguity_error(cell: str) -> InputError:
    integer = cell.replace(get_ambiguous_separator(cell), "")
    return InputError(
        f"'{cell}' is ambiguous: it could be {integer} or a decimal fraction. "
        "Save the file without thousands separators, or with four decimal places."
    )
