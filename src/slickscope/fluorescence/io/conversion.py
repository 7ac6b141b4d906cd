"""Converts instrument files to one spectra table."""

from pathlib import Path

from slickscope.core.errors import InputError
from slickscope.core.execution.progress import WarningCallback
from slickscope.fluorescence.io.inputs import load_spectra_with_errors
from slickscope.fluorescence.io.table_writer import check_table_output, write_spectra_table
from slickscope.fluorescence.settings import ReadSettings
from slickscope.fluorescence.structures import Spectra, SpectraLike


def convert_to_table(
    inputs: SpectraLike,
    output_path: Path,
    settings: ReadSettings,
    *,
    overwrite: bool,
    warn: WarningCallback,
    on_error: WarningCallback | None,
) -> Spectra:
    """Write the valid inputs as a table. An incomplete table never replaces an existing one."""
    check_table_output(output_path, overwrite=overwrite)
    spectra, errors = load_spectra_with_errors(inputs, settings, warn)
    if errors and output_path.exists():
        summary = f"{output_path} was not replaced, because the new table would be incomplete."
        raise InputError("\n".join([*errors, summary]))
    write_spectra_table(spectra, output_path, overwrite=overwrite and not errors)
    if on_error:
        for message in errors:
            on_error(message)
    elif errors:
        raise InputError("\n".join([*errors, f"{output_path} was written without those inputs."]))
    return spectra
