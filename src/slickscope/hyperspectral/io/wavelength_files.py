"""Wavelength files: a table, a single row of numbers, or an ENVI header."""

import re
from pathlib import Path
from statistics import median_low
from unicodedata import normalize

import numpy as np

from slickscope.core import limits
from slickscope.core.arrays import Float64Array
from slickscope.core.errors import InputError, add_error_context
from slickscope.core.io.text import read_text
from slickscope.hyperspectral.io.envi_header import DECIMAL_COMMA_PATTERN, Header
from slickscope.hyperspectral.spectra.wavelengths import MIN_WAVELENGTH_NM, convert_to_nanometers

NUMBER_PATTERN = re.compile(r"(?<![\w.])(?:\d*+\.)?\d++(?:[eE][-+]?\d+)?")
NUMERIC_LINE_PATTERN = re.compile(r"""["' ]*[0-9.]""")
THOUSANDS_POINT_PATTERN = re.compile(r"(?<=(?<![\d.,])[1-9])\.(?=\d{3}(?![\d.]))")  # as in 1.250,5
NON_COMMA_DELIMITER_PATTERN = re.compile(r"""[;\t"]|\d +\d""")
# The mean sign of a column's differences. Overlapping spectrometers reverse a few of them.
MIN_MONOTONICITY = 0.8


def read_wavelengths(path: Path) -> Float64Array:
    """Return the first column that resembles wavelengths, in nm, skipping band numbers."""
    with add_error_context(path):
        limits.HEADER_BYTES.check(path.stat().st_size)
        if path.suffix.lower() == ".hdr":
            columns = [Header.from_file(path).parse_numbers("wavelength")]
        else:
            columns = list(_parse_table(read_text(path)).T)
        for column in columns:
            wavelengths_nm = convert_to_nanometers(column)
            if wavelengths_nm is not None and _is_wavelength_sequence(np.asarray(column)):
                return wavelengths_nm
        raise InputError(
            "no wavelengths found. Expected one per line, in nanometers or micrometers."
        )


def _parse_table(text: str) -> Float64Array:
    """Parse the numeric lines as (rows, columns). A single line is parsed as a column."""
    lines = [line.strip(" \t\ufeff,;") for line in normalize("NFKC", text).splitlines()]
    lines = [line for line in lines if NUMERIC_LINE_PATTERN.match(line)]
    if _has_decimal_commas(lines):
        lines = [THOUSANDS_POINT_PATTERN.sub("", line) for line in lines]
        lines = [DECIMAL_COMMA_PATTERN.sub(".", line) for line in lines]
    rows = [NUMBER_PATTERN.findall(line) for line in lines]
    if len(rows) <= 1:
        return np.array(rows, float).T

    row_lengths = [len(row) for row in rows]
    column_count = median_low(row_lengths)
    first_row = row_lengths.index(column_count)  # skips a title that starts with a digit
    for line, row in zip(lines[first_row:], rows[first_row:], strict=True):
        if len(row) != column_count:
            raise InputError(
                f"the line {line[:40]!r} has {len(row)} numbers, expected {column_count}. "
                "Fill every cell, and remove thousands separators."
            )
    return np.array(rows[first_row:], float)


def _has_decimal_commas(lines: list[str]) -> bool:
    """Return whether points only separate thousands, and commas do not delimit columns."""
    has_point_in_every_line = all("." in line for line in lines)
    has_decimal_point = any("." in THOUSANDS_POINT_PATTERN.sub("", line) for line in lines)
    if has_point_in_every_line or has_decimal_point:
        return False
    return not _is_comma_delimited(lines)


def _is_comma_delimited(lines: list[str]) -> bool:
    if any(NON_COMMA_DELIMITER_PATTERN.search(line) for line in lines):
        return False
    first_cells = [line.split(",")[0].strip() for line in lines]
    starts_with_band_numbers = any(
        first_cells == [str(number) for number in range(start, start + len(lines))]
        for start in (0, 1)
    )
    return starts_with_band_numbers or any(line.count(",") > 1 for line in lines)


def _is_wavelength_sequence(column: Float64Array) -> bool:
    """Return whether `column` is nearly monotonic, and is not a sequence of band numbers."""
    differences = np.diff(column)
    if not len(differences):
        return False
    is_band_numbers = column[0] < MIN_WAVELENGTH_NM and (differences == 1).all()
    is_monotonic = abs(np.sign(differences).mean()) > MIN_MONOTONICITY
    return bool(is_monotonic and not is_band_numbers)
