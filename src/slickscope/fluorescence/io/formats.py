"""Detects the format of a file, and dispatches to its parser."""

import codecs
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from slickscope.core.errors import InputError
from slickscope.core.execution.progress import WarningCallback
from slickscope.fluorescence.io import binary_formats, jcamp
from slickscope.fluorescence.io.sample_sheet import find_sheet_header
from slickscope.fluorescence.io.scans import FileContents, Scan, combine_scans
from slickscope.fluorescence.io.spectra_table import find_table_header, parse_spectra_table
from slickscope.fluorescence.io.tabular import layouts
from slickscope.fluorescence.io.tabular.cells import NoSpectrumError, TextTable
from slickscope.fluorescence.io.tabular.loading import WORKBOOK_SIGNATURES, load_text_tables
from slickscope.fluorescence.settings import ReadSettings
from slickscope.fluorescence.structures import Spectra

SUPPORTED_FORMATS = "CSV, text, xlsx, JCAMP-DX, SPC, or Ocean Optics or Avantes files"
# The files that are read from a directory. A file that is named explicitly can have any suffix.
SUPPORTED_SUFFIX = re.compile(
    r"\.(csv|tsv|txt|dat|asc|prn|xlsx?|xlsm|jdx|dx|jcm|jcamp|spc"
    r"|procspec|jaz\w*|scope|transmission|absorbance|irradiance"
    r"|t[trap]t|roh|trm|abs|(raw|rwd|rfl|trm|abs|irr|rir|str)8x?)",
    re.IGNORECASE,
)
AVASOFT_SIGNATURE = re.compile(rb"(AVS|STR)[0-9]{2}")
AVASOFT_HEADER_BYTES = 100  # these contain a NUL, unlike text that starts with the signature
# A file is binary if its first bytes include too many control characters.
CONTROL_BYTE = re.compile(rb"[\x01-\x08\x0e-\x19]")
BINARY_SAMPLE_BYTES = 4000
MAX_CONTROL_BYTES = 8


def parse_file(
    path: Path, data: bytes, default_name: str, settings: ReadSettings, warn: WarningCallback
) -> FileContents:
    """Parse `data`, the content of `path`. Spectra without a name get `default_name`."""
    if not data.strip():
        raise InputError("The file is empty. Export it again.")
    if scans := _parse_binary_file(path, data):
        return combine_scans(scans, default_name, settings)

    parts = []
    titled_scans = []
    errors = []
    for table in load_text_tables(data):
        try:
            if header := find_table_header(table):
                parts.append(parse_spectra_table(table, header, settings, warn))
            else:
                titled_scans.append((table.title, _parse_export(table, warn)))
        except NoSpectrumError as error:
            errors.append(error)
    if scans := _name_scans(titled_scans, settings, warn):
        parts.append(combine_scans(scans, default_name, settings))
    if not parts:
        raise errors[0] if errors else NoSpectrumError("The workbook has no worksheets.")
    spectra = Spectra.concatenate([part.spectra for part in parts])
    return FileContents(spectra, np.concatenate([part.exposure_ms for part in parts]))


def _parse_binary_file(path: Path, data: bytes) -> list[Scan]:
    """Return the scans of a binary instrument file, or an empty list for text or a workbook."""
    suffix = path.suffix.lower()
    if suffix == ".procspec":
        return binary_formats.parse_procspec(data)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return []
    if AVASOFT_SIGNATURE.match(data) and b"\0" in data[:AVASOFT_HEADER_BYTES]:
        return binary_formats.parse_avasoft(path)
    if data[:4] in binary_formats.LEGACY_AVASOFT_LAYOUTS:
        return binary_formats.parse_legacy_avasoft(path, data)
    if suffix == ".spc":
        return binary_formats.parse_spc(data)
    control_byte_count = len(CONTROL_BYTE.findall(data[:BINARY_SAMPLE_BYTES]))
    if control_byte_count > MAX_CONTROL_BYTES and not data.startswith(WORKBOOK_SIGNATURES):
        raise InputError(f"Unsupported binary format. Expected {SUPPORTED_FORMATS}.")
    return []


def _parse_export(table: TextTable, warn: WarningCallback) -> list[Scan]:
    if jcamp.SIGNATURE.match(table.text):
        return jcamp.parse_jcamp(table.text)
    if find_sheet_header(table):
        raise NoSpectrumError("The file is a sample sheet. Pass it as `samples`.")
    return layouts.parse_scans(table, warn)


def _name_scans(
    titled_scans: list[tuple[str, list[Scan]]], settings: ReadSettings, warn: WarningCallback
) -> list[Scan]:
    """Flatten the scans of all worksheets, and name them by worksheet or block title."""
    scans = []
    for worksheet_title, worksheet_scans in titled_scans:
        if len(titled_scans) > 1 and _is_single_sample(worksheet_scans):
            scans += [replace(scan, name=worksheet_title) for scan in worksheet_scans]
        else:
            scans += worksheet_scans

    # With a range of excitations, titled blocks are one matrix rather than several samples.
    if len(settings.excitation or ()) < 2:
        is_single_sample = _is_single_sample(scans)
        for index, scan in enumerate(scans):
            if scan.title:
                name = scan.title if is_single_sample else f"{scan.title}_{scan.name}"
                scans[index] = replace(scan, name=name, is_stacked=False)
    if any(scan.is_stacked for scan in scans) and not settings.excitation:
        warn(
            f"{len(scans)} scans have no excitation or name, and were read as one matrix. "
            "Set `excitation` to START,STOP,STEP, or add titles if the scans are separate samples."
        )
    return scans


def _is_single_sample(scans: list[Scan]) -> bool:
    return len({scan.name for scan in scans}) == 1
