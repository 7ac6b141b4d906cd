"""Writer of the spectra table."""

from pathlib import Path

import numpy as np

from slickscope.core.errors import OutputError
from slickscope.core.io.atomic import check_output_files, write_files
from slickscope.core.io.tables import format_cell
from slickscope.fluorescence.structures import SERIES_COLUMNS, Spectra

WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods")
INTENSITY_FORMAT = "%.10g"


def check_table_output(path: Path, *, overwrite: bool) -> None:
    """Raise `OutputError` if a table cannot be written to `path`."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        raise OutputError(
            f"Cannot write {path}: a spectra table is a CSV file. Use the suffix .csv."
        )
    check_output_files([path], overwrite=overwrite)


def write_spectra_table(spectra: Spectra, path: Path, *, overwrite: bool) -> None:
    """Write a CSV file atomically, with the manifest that later allows overwriting it."""
    input_paths = (source.path for source in spectra.inputs if source.path.exists())
    if path.exists() and any(map(path.samefile, input_paths)):
        raise OutputError(f"Cannot overwrite {path}: it is one of the inputs.")
    check_table_output(path, overwrite=overwrite)
    with write_files([path], overwrite=overwrite) as (staging_path,):
        write_spectra_csv(spectra, staging_path)


def write_spectra_csv(spectra: Spectra, path: Path) -> None:
    """Write the table directly to `path`, which must be a staging path or inside one."""
    columns = {name: getattr(spectra, name).tolist() for name in _select_columns(spectra)}
    wavelength_headers = [repr(nm).removesuffix(".0") for nm in spectra.wavelength_nm.tolist()]
    # One format string for a complete row is several times faster than a CSV writer.
    row_format = f",{INTENSITY_FORMAT}" * len(wavelength_headers) + "\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join([*columns, *wavelength_headers]) + "\n")
        for intensity, *metadata in zip(spectra.intensity, *columns.values(), strict=True):
            file.write(",".join(map(_format_metadata_cell, metadata)))
            file.write((row_format % tuple(intensity.tolist())).replace("nan", ""))


def _select_columns(spectra: Spectra) -> list[str]:
    """Return the sample and label columns, and the optional columns that have any value."""
    columns = ["measurement"] if (spectra.measurement != "").any() else []
    columns += ["sample", "label"]
    columns += [name for name in SERIES_COLUMNS if np.isfinite(getattr(spectra, name)).any()]
    if spectra.saturated.any():
        columns.append("saturated")
    return columns


def _format_metadata_cell(value: object) -> str:
    text = format_cell(value)
    if not isinstance(value, str):
        return text
    escaped_text = text.replace('"', '""')
    return f'"{escaped_text}"'
