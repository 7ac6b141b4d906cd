"""Loads the bytes of a text file or a workbook as text tables."""

import csv
import io
import re
import zipfile
import zlib

from slickscope.core.errors import InputError
from slickscope.core.io.text import decode_text
from slickscope.core.limits import SHEET_CELLS, TEXT_BYTES
from slickscope.fluorescence.io.tabular.cells import TextTable

XLSX_SIGNATURE = b"PK\x03\x04"
XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
WORKBOOK_SIGNATURES = (XLSX_SIGNATURE, XLS_SIGNATURE)
CORRUPT_ARCHIVE_ERRORS = (
    EOFError,
    KeyError,
    RuntimeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
)
CELL_REFERENCE = re.compile(rb"""\br=["']([A-Za-z]+)([0-9]+)""")


def load_text_tables(data: bytes) -> list[TextTable]:
    """Return one table for a text file, or one per worksheet."""
    if data.startswith(WORKBOOK_SIGNATURES):
        return _load_worksheets(data)
    text = decode_text(data)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Drop NUL padding and the DOS end-of-file character.
    return [TextTable(text.replace("\0", "").replace("\x1a", ""))]


def _load_worksheets(data: bytes) -> list[TextTable]:
    from python_calamine import CalamineError, CalamineWorkbook

    tables = []
    try:
        if data.startswith(XLSX_SIGNATURE):
            _check_workbook_size(zipfile.ZipFile(io.BytesIO(data)))
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            buffer = io.StringIO()
            writer = csv.writer(buffer, delimiter="\t", lineterminator="\n")
            writer.writerows(
                map(_format_cell, row) for row in sheet.to_python(skip_empty_area=False)
            )
            tables.append(TextTable(buffer.getvalue(), name, has_decimal_points=True))
    except (CalamineError, *CORRUPT_ARCHIVE_ERRORS):
        raise InputError(
            "Corrupt workbook, or an unsupported proprietary format. Export it as xlsx or CSV."
        ) from None
    return tables


def _format_cell(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _check_workbook_size(archive: zipfile.ZipFile) -> None:
    """Limit the bounding box of the cells, because the reader allocates memory for all of it."""
    archive.getinfo("xl/workbook.xml")  # raises KeyError for another kind of ZIP file
    TEXT_BYTES.check(sum(member.file_size for member in archive.infolist()))
    for name in archive.namelist():
        if name.endswith(".xml") and (references := CELL_REFERENCE.findall(archive.read(name))):
            columns, rows = map(set, zip(*references, strict=True))
            last_column = max(columns, key=lambda letters: (len(letters), letters))
            SHEET_CELLS.check(_parse_column_number(last_column) * max(map(int, rows)))


def _parse_column_number(letters: bytes) -> int:
    """Convert a column name to its number: A is 1, and AA is 27."""
    number = 0
    for letter in letters.upper():
        number = 26 * number + letter - ord("A") + 1
    return number
