"""Converts what the public functions accept (files, DataFrames, arrays or `Spectra`) to spectra."""

import os
from dataclasses import asdict, replace

from slickscope.core.errors import InputError, UsageError
from slickscope.core.execution.progress import WarningCallback
from slickscope.fluorescence.io.corrections import detect_saturation, mask_scatter
from slickscope.fluorescence.settings import ReadSettings
from slickscope.fluorescence.structures import Spectra, SpectraLike, normalize_proportions

IN_MEMORY_SETTINGS = ("saturation", "scatter_nm")  # the other read settings apply only to files


def load_spectra(inputs: SpectraLike, settings: ReadSettings, warn: WarningCallback) -> Spectra:
    """Load spectra with a name for every measurement. Raise if any file is invalid."""
    spectra, errors = load_spectra_with_errors(inputs, settings, warn)
    if errors:
        raise InputError(errors[0])
    return spectra.name_measurements()


def load_spectra_with_errors(
    inputs: SpectraLike, settings: ReadSettings, warn: WarningCallback
) -> tuple[Spectra, list[str]]:
    """Return the valid files' spectra and the other files' errors. Raise if none is valid."""
    settings = ReadSettings.from_settings(settings)
    if (
        isinstance(inputs, tuple)
        and len(inputs) == 2
        and not isinstance(inputs[0], str | os.PathLike)
    ):
        inputs = Spectra.of(*inputs)
    if isinstance(inputs, Spectra):
        return _correct_in_memory(inputs, settings), []

    from slickscope.fluorescence.io.readers import iterate_spectra

    results = list(iterate_spectra(inputs, settings, warn))
    errors = [str(result) for result in results if isinstance(result, InputError)]
    parts = [result for result in results if isinstance(result, Spectra)]
    if not parts:
        raise InputError("\n".join(errors))
    return Spectra.concatenate(parts), errors


def get_reference_settings(settings: ReadSettings) -> ReadSettings:
    """Return the settings for reference tables, without the query's sheet, dark and blank."""
    return ReadSettings(saturation=settings.saturation, scatter_nm=settings.scatter_nm)


def _correct_in_memory(spectra: Spectra, settings: ReadSettings) -> Spectra:
    for name, value in asdict(settings).items():
        if value and name not in IN_MEMORY_SETTINGS:
            raise UsageError(f"`{name}` applies only to files. Pass it to fluorescence.read.")
    saturated = spectra.saturated | detect_saturation(spectra, settings.saturation)
    if settings.scatter_nm:
        spectra = mask_scatter(spectra, settings.scatter_nm)
    return replace(
        spectra, saturated=saturated, proportion=normalize_proportions(spectra.proportion)
    )
