"""Splits spectra that follow each other in one pair of columns, as long tables or stacked scans."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from slickscope.core.arrays import AnyArray
from slickscope.core.errors import InputError
from slickscope.core.io.tables import unescape_formula
from slickscope.fluorescence.io.scans import Scan
from slickscope.fluorescence.io.tabular.blocks import (
    EXCITATION_HEADER,
    MIN_POINT_COUNT,
    NUMBER_PATTERN,
    NumericBlock,
)
from slickscope.fluorescence.io.tabular.cells import normalize_header

MIN_UNIQUE_FRACTION = 0.9  # of the wavelengths of one spectrum; rounding creates some duplicates
SAMPLE_HEADER = re.compile(r"(sample ?)?(name|id)|sample|variable")  # "variable": pandas.melt
EXCITATION_TITLE = re.compile(
    r"(?<![a-z])ex(?:c|citation)?[ ._]*(?:wl|wavelength)?(?:[ :=]|\(nm\))*"
    rf"(?=[0-9]{{3}}){NUMBER_PATTERN}",
    re.IGNORECASE,
)


class KeyColumns(NamedTuple):
    """The columns of a long table that identify the spectrum of each point."""

    sample: int | None
    excitation: int | None


def parse_decimal(text: str) -> float:
    """Parse a match of `NUMBER_PATTERN`, which has a decimal point or a decimal comma."""
    return float(text.replace(",", "."))


def find_key_columns(block: NumericBlock) -> KeyColumns:
    header_row = block.header_rows[-1] if block.header_rows else []
    headers = [normalize_header(cell).replace("_", " ") for cell in header_row]
    non_numeric_columns = np.flatnonzero(np.isnan(block.values[0])).tolist()
    text_columns = [column for column in non_numeric_columns if block.cells[0, column]]
    wavelengths = block.values[:, block.axis_column]
    has_repeats = _has_repeated_wavelengths(wavelengths[np.isfinite(wavelengths)])

    def find_column(match_header: Callable[[str], object]) -> int | None:
        for column, header in enumerate(headers):
            if column == block.axis_column or not match_header(header):
                continue
            # An intensity column can have the header "Sample" too, but its values rarely repeat.
            if (has_repeats or column in text_columns) and _is_key_column(block.cells[:, column]):
                return column
        return None

    sample_column = find_column(SAMPLE_HEADER.fullmatch)
    excitation_column = find_column(EXCITATION_HEADER.match)
    if sample_column is None and has_repeats:
        sample_column = _find_distinguishing_column(block, text_columns, excitation_column)
    return KeyColumns(sample_column, excitation_column)


def split_scan(
    scan: Scan, block: NumericBlock, row_mask: AnyArray, column: int, keys: KeyColumns
) -> list[Scan]:
    """Split `scan`, which holds the `row_mask` rows of the block's `column`, into its spectra."""
    wavelength_nm = scan.wavelength_nm
    has_several_samples = keys.sample is not None and len(set(block.cells[:, keys.sample])) > 1
    if not (has_several_samples or _has_repeated_wavelengths(wavelength_nm)):
        return [scan]

    rows = np.flatnonzero(row_mask)
    is_stacked = keys.sample is None and keys.excitation is None
    scan_numbers = _count_restarts(wavelength_nm) if is_stacked else np.zeros(len(rows), int)
    points_by_key: dict[tuple[str, float, int], list[int]] = {}
    for point, row in enumerate(rows):
        name = scan.name
        excitation_nm = 0.0
        if keys.sample is not None:
            name = unescape_formula(block.cells[row, keys.sample])
        if keys.excitation is not None:
            excitation_nm = np.nan_to_num(block.values[row, keys.excitation])
        points_by_key.setdefault((name, excitation_nm, scan_numbers[point]), []).append(point)

    scans = []
    for (name, excitation_nm, _), points in points_by_key.items():
        if len(points) < MIN_POINT_COUNT or _has_repeated_wavelengths(wavelength_nm[points]):
            raise InputError("The wavelengths repeat in an order that forms no complete spectra.")
        scans.append(
            Scan(
                wavelength_nm[points],
                scan.values[points],
                name,
                excitation_nm or scan.excitation_nm,
                is_stacked=is_stacked,
            )
        )
    if not is_stacked:
        return scans
    titles = [block.title_rows.get(int(rows[points[0]]), []) for points in points_by_key.values()]
    return _apply_titles(scans, titles, column)


def _find_distinguishing_column(
    block: NumericBlock, text_columns: list[int], excitation_column: int | None
) -> int | None:
    """Return the first text column that, with the wavelengths, identifies every point."""
    coordinate_columns = [block.axis_column]
    if excitation_column is not None:
        coordinate_columns.append(excitation_column)
    coordinates = list(map(tuple, block.values[:, coordinate_columns].tolist()))
    for column in text_columns:
        cells = block.cells[:, column]
        if _is_key_column(cells) and len(set(zip(cells, coordinates, strict=True))) == len(cells):
            return column
    return None


def _is_key_column(cells: AnyArray) -> bool:
    """Return whether every value occurs often enough to label a spectrum."""
    return bool(np.unique(cells, return_counts=True)[1].min() >= MIN_POINT_COUNT)


def _has_repeated_wavelengths(wavelengths: AnyArray) -> bool:
    return len(np.unique(wavelengths)) < MIN_UNIQUE_FRACTION * len(wavelengths)


def _count_restarts(wavelength_nm: AnyArray) -> AnyArray:
    """Return, per point, how often the wavelength has stepped against its main direction."""
    directions = np.sign(np.diff(wavelength_nm))
    main_direction = np.sign(directions.sum()) or 1
    return np.concatenate([[0], np.cumsum(directions == -main_direction)])


def _apply_titles(scans: list[Scan], titles: list[list[list[str]]], column: int) -> list[Scan]:
    """Take excitations, or else names, from a title row that differs between the scans."""
    names: list[str] = []
    # Rows are visited from bottom to top, so that the top row takes precedence.
    for rows in zip(*map(reversed, titles), strict=False):
        lines = [" ".join(filter(None, row)) for row in rows]
        matches = [match for line in lines if (match := EXCITATION_TITLE.search(line))]
        if len(matches) == len(lines):
            scans = [
                replace(scan, excitation_nm=parse_decimal(match[1]), is_stacked=False)
                for scan, match in zip(scans, matches, strict=True)
            ]
        elif len(set(lines)) > 1:
            cells = [row[column] for row in rows]
            cells_are_names = all(cells) and len(set(cells)) == len(set(lines))
            names = cells if cells_are_names else lines
    if not names:
        return scans
    return [
        replace(scan, title=unescape_formula(name)) for scan, name in zip(scans, names, strict=True)
    ]
