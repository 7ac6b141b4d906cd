"""Writing of CSV files, with protection against formula injection in spreadsheets."""

import csv
import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

SIGNIFICANT_DIGITS = 10

# Text that a spreadsheet would evaluate. Leading apostrophes also match, so that escaping is
# reversible.
_FORMULA = re.compile(r"'*(\s*[-+=@]|[\t\r])")
# A name such as `-35# diesel` has no operator, parenthesis or link, so it cannot call a function.
_SIGNED_NAME = re.compile(r"'*[-+][0-9][\w #.%°]*")

type Columns = Mapping[str, Iterable[object]]
type Rows = Iterable[Mapping[str, object]]


def escape_formula(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    if _FORMULA.match(text) and not _SIGNED_NAME.fullmatch(text):
        return "'" + text
    return text


def unescape_formula(text: str) -> str:
    """Invert `escape_formula`."""
    unprefixed = text.removeprefix("'")
    return unprefixed if escape_formula(unprefixed) == text else text


def format_cell(value: object) -> str:
    """Format a Python or NumPy scalar for CSV. Text is escaped, and None and NaN are empty."""
    if hasattr(value, "item"):
        value = value.item()
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return "" if math.isnan(value) else f"{value:.{SIGNIFICANT_DIGITS}g}"
        case _:
            return escape_formula(str(value))


def write_csv(path: Path, table: Columns | Rows) -> None:
    """Write `table` as UTF-8. It maps column names to values, or is an iterable of rows."""
    columns = table if isinstance(table, Mapping) else _convert_rows_to_columns(table)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(format_cell, columns))
        for row in zip(*columns.values(), strict=True):
            writer.writerow(map(format_cell, row))


def _convert_rows_to_columns(rows: Rows) -> Columns:
    """Return the columns in order of first appearance, with None for missing values."""
    rows = list(rows)
    column_names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in column_names}
