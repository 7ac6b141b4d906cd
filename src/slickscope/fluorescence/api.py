"""The public functions of `slickscope.fluorescence`.

Each function imports its implementation, so that a command loads only the libraries that it uses.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slickscope.core.errors import UsageError
from slickscope.core.execution.progress import (
    ProgressCallback,
    WarningCallback,
    emit_warning,
    ignore_progress,
)
from slickscope.core.io.paths import PathLike
from slickscope.core.model_files import Model, resolve_model
from slickscope.core.validation import validate_arguments
from slickscope.fluorescence.settings import (
    EvaluateSettings,
    IdentifySettings,
    MatchSettings,
    ReadSettings,
    SimulateSettings,
    TrainSettings,
    WavelengthRange,
)
from slickscope.fluorescence.structures import Spectra, SpectraFiles, SpectraLike

if TYPE_CHECKING:
    from slickscope.fluorescence.evaluation.validation import ClassificationEvaluation
    from slickscope.fluorescence.pipeline.identification import Identifications
    from slickscope.fluorescence.pipeline.matching import Matches

SENSOR = "fluorescence"


@validate_arguments
def read(
    inputs: SpectraFiles,
    *,
    samples: PathLike | None = ReadSettings.samples,
    dark: PathLike | None = ReadSettings.dark,
    blank: PathLike | None = ReadSettings.blank,
    scale_exposure: bool = ReadSettings.scale_exposure,
    saturation: float | None = ReadSettings.saturation,
    excitation: float | WavelengthRange | None = ReadSettings.excitation,
    scatter_nm: float | None = ReadSettings.scatter_nm,
    grid: WavelengthRange | None = ReadSettings.grid,
    warn: WarningCallback = emit_warning,
) -> Spectra:
    """Read spectra, and apply the requested corrections.

    Parameters
    ----------
    inputs
        Instrument files, spectra tables, directories of them, or a pandas DataFrame with the
        layout of a spectra table.
    samples
        A sample sheet with each file's sample, label, series values and exposure.
    dark
        A dark spectrum to subtract.
    blank
        A spectrum of clean water or solvent to subtract.
    scale_exposure
        Whether to divide by each file's integration time in milliseconds.
    saturation
        The detector's full-scale count. Spectra that reach it are flagged as saturated.
    excitation
        The excitation in nanometers of files that specify none: one wavelength, or
        (start, stop, step) for stacked scans.
    scatter_nm
        Half-width of the mask around the Rayleigh and water Raman lines, from 0.1 to 100.
    grid
        Wavelengths to resample to, as (start, stop, step) in nanometers. It includes the stop.
    warn
        Called with each warning message.

    Returns
    -------
    Spectra
        One row per spectrum, on the union of the inputs' wavelengths.
    """
    settings = ReadSettings.from_arguments(locals())
    from slickscope.fluorescence.io.readers import read_spectra

    return read_spectra(inputs, settings, warn)


@validate_arguments
def convert(
    inputs: SpectraLike,
    output: PathLike,
    *,
    overwrite: bool = False,
    on_error: WarningCallback | None = None,
    samples: PathLike | None = ReadSettings.samples,
    dark: PathLike | None = ReadSettings.dark,
    blank: PathLike | None = ReadSettings.blank,
    scale_exposure: bool = ReadSettings.scale_exposure,
    saturation: float | None = ReadSettings.saturation,
    excitation: float | WavelengthRange | None = ReadSettings.excitation,
    scatter_nm: float | None = ReadSettings.scatter_nm,
    grid: WavelengthRange | None = ReadSettings.grid,
    warn: WarningCallback = emit_warning,
) -> Spectra:
    """Convert instrument files to one spectra table.

    The valid files are written even if others are invalid, but such an incomplete table never
    replaces an existing one.

    Parameters
    ----------
    inputs
        What `read` accepts or returns, or the pair (wavelength_nm, intensity).
    output
        The CSV file to write.
    overwrite
        Whether to replace an existing, unmodified table that Slickscope wrote.
    on_error
        Called with the error message of each invalid file. By default, one `InputError` lists
        them all after the table is written.
    samples, dark, blank, scale_exposure, saturation, excitation, scatter_nm, grid
        Corrections, as in `read`. Spectra in memory accept only `saturation` and `scatter_nm`.
    warn
        Called with each warning message.

    Returns
    -------
    Spectra
        The spectra that were written.
    """
    settings = ReadSettings.from_arguments(locals())
    from slickscope.fluorescence.io.conversion import convert_to_table

    return convert_to_table(
        inputs, Path(output), settings, overwrite=overwrite, warn=warn, on_error=on_error
    )


@validate_arguments
def write_table(
    spectra: Spectra | SpectraFiles, path: PathLike, *, overwrite: bool = False
) -> None:
    """Write a spectra table atomically, with ten significant digits.

    Parameters
    ----------
    spectra
        What `read` accepts or returns.
    path
        The CSV file to write.
    overwrite
        Whether to replace an existing, unmodified table that Slickscope wrote.
    """
    from slickscope.fluorescence.io.table_writer import write_spectra_table

    if not isinstance(spectra, Spectra):
        spectra = read(spectra)
    write_spectra_table(spectra, Path(path), overwrite=overwrite)


@validate_arguments
def train(
    spectra: SpectraLike,
    *,
    method: str | None = TrainSettings.method,
    split: str = TrainSettings.split,
    views: str | Iterable[str] | None = TrainSettings.views,
    pair: str = TrainSettings.pair,
    seed: int = TrainSettings.seed,
    samples: PathLike | None = ReadSettings.samples,
    dark: PathLike | None = ReadSettings.dark,
    blank: PathLike | None = ReadSettings.blank,
    scale_exposure: bool = ReadSettings.scale_exposure,
    saturation: float | None = ReadSettings.saturation,
    excitation: float | WavelengthRange | None = ReadSettings.excitation,
    scatter_nm: float | None = ReadSettings.scatter_nm,
    grid: WavelengthRange | None = ReadSettings.grid,
    warn: WarningCallback = emit_warning,
) -> Model:
    """Train a model on labelled reference oils, and on unlabelled ones if they improve it.

    Parameters
    ----------
    spectra
        What `read` accepts or returns.
    method
        "default" or "paper". None selects the default method.
    split
        The unit that validation holds out: "sample" or "measurement". Splitting by measurement
        overstates the accuracy on new oils.
    views
        For the paper's method, two of "thickness", "proportion" and "excitation". Defaults to the
        first two that vary.
    pair
        For the paper's method, its classifiers: "knn-knn" or "tree-knn".
    seed
        Seed of all random number generators.
    samples, dark, blank, scale_exposure, saturation, excitation, scatter_nm, grid
        Corrections, as in `read`. Spectra in memory accept only `saturation` and `scatter_nm`.
    warn
        Called with each warning message.

    Returns
    -------
    Model
        A model for `identify` and `evaluate`. Its `save` method writes a model file.
    """
    settings = TrainSettings.from_arguments(locals())
    from slickscope.fluorescence.training import train_model

    return train_model(spectra, settings, warn)


@validate_arguments
def identify(
    spectra: SpectraLike,
    model: Model | PathLike,
    *,
    standards: SpectraLike | None = None,
    confidence: float = IdentifySettings.confidence,
    samples: PathLike | None = ReadSettings.samples,
    dark: PathLike | None = ReadSettings.dark,
    blank: PathLike | None = ReadSettings.blank,
    scale_exposure: bool = ReadSettings.scale_exposure,
    saturation: float | None = ReadSettings.saturation,
    excitation: float | WavelengthRange | None = ReadSettings.excitation,
    scatter_nm: float | None = ReadSettings.scatter_nm,
    grid: WavelengthRange | None = ReadSettings.grid,
    warn: WarningCallback = emit_warning,
) -> Identifications:
    """Identify the class of oil of each measurement.

    Parameters
    ----------
    spectra
        What `read` accepts or returns, or the pair (wavelength_nm, intensity). Labels are ignored.
    model
        A trained model or its path.
    standards
        Samples of the model's library, measured again with `spectra`, to correct for drift.
    confidence
        Minimum confidence of a match, from 0.5 to 1.
    samples, dark, blank, scale_exposure, saturation, excitation, scatter_nm, grid
        Corrections, as in `read`. They also apply to `standards`. Spectra in memory accept only
        `saturation` and `scatter_nm`.
    warn
        Called with each warning message.

    Returns
    -------
    Identifications
        One identification per valid measurement. Invalid files and measurements are listed in
        `errors`; if none is valid, `InputError` is raised instead.
    """
    settings = IdentifySettings.from_arguments(locals())
    from slickscope.fluorescence.pipeline.identification import identify_spectra

    return identify_spectra(spectra, resolve_model(model, SENSOR), standards, settings, warn)


@validate_arguments
def match(
    spill: SpectraLike,
    suspects: SpectraLike,
    *,
    library: SpectraLike | None = None,
    risk: float = MatchSettings.risk,
    samples: PathLike | None = ReadSettings.samples,
    dark: PathLike | None = ReadSettings.dark,
    blank: PathLike | None = ReadSettings.blank,
    scale_exposure: bool = ReadSettings.scale_exposure,
    saturation: float | None = ReadSettings.saturation,
    excitation: float | WavelengthRange | None = ReadSettings.excitation,
    scatter_nm: float | None = ReadSettings.scatter_nm,
    grid: WavelengthRange | None = ReadSettings.grid,
    warn: WarningCallback = emit_warning,
) -> Matches:
    """Rank the suspect sources of each measurement of a spill.

    Parameters
    ----------
    spill
        What `read` accepts or returns, or the pair (wavelength_nm, intensity).
    suspects
        Spectra of the suspects, preferably with replicates. Each sample is one suspect.
    library
        Other oils. With the suspects, they show how replicates vary and how often two different
        oils are similar.
    risk
        For a match, the maximum probability that any unrelated oil fits as well.
    samples, dark, blank, scale_exposure, saturation, excitation, scatter_nm, grid
        Corrections, as in `read`. Only `saturation` and `scatter_nm` also apply to `suspects` and
        `library`. Spectra in memory accept only `saturation` and `scatter_nm`.
    warn
        Called with each warning message.

    Returns
    -------
    Matches
        One ranking per valid measurement. Invalid files, measurements and suspects are listed in
        `errors`.
    """
    settings = MatchSettings.from_arguments(locals())
    from slickscope.fluorescence.pipeline.matching import match_sources

    return match_sources(spill, suspects, library, settings, warn)


@validate_arguments
def write(
    result: Identifications | Matches,
    output_directory: PathLike,
    *,
    overwrite: bool = False,
    plots: bool = False,
    simulated: bool = False,
) -> None:
    """Write `result.json`, the CSV table and optional plots atomically.

    Parameters
    ----------
    result
        The result of `identify` or `match`.
    output_directory
        The directory to write.
    overwrite
        Whether to replace an existing, unmodified result.
    plots
        Whether to plot each measurement over its best candidates.
    simulated
        Whether to mark the result as simulated. Files from `simulate` are detected automatically.
    """
    from slickscope.fluorescence.pipeline.results import Findings

    if not isinstance(result, Findings):
        raise UsageError(
            f"`result` must be the result of identify or match, got a {type(result).__name__}."
        )
    result.write(output_directory, overwrite=overwrite, plots=plots, simulated=simulated)


@validate_arguments
def evaluate(
    labelled: SpectraLike,
    model: Model | PathLike | None = None,
    *,
    folds: int | None = EvaluateSettings.folds,
    runs: int = EvaluateSettings.runs,
    confidence: float = EvaluateSettings.confidence,
    method: str | None = TrainSettings.method,
    split: str = TrainSettings.split,
    views: str | Iterable[str] | None = TrainSettings.views,
    pair: str = TrainSettings.pair,
    seed: int = TrainSettings.seed,
    samples: PathLike | None = ReadSettings.samples,
    dark: PathLike | None = ReadSettings.dark,
    blank: PathLike | None = ReadSettings.blank,
    scale_exposure: bool = ReadSettings.scale_exposure,
    saturation: float | None = ReadSettings.saturation,
    excitation: float | WavelengthRange | None = ReadSettings.excitation,
    scatter_nm: float | None = ReadSettings.scatter_nm,
    grid: WavelengthRange | None = ReadSettings.grid,
    warn: WarningCallback = emit_warning,
    progress: ProgressCallback = ignore_progress,
) -> ClassificationEvaluation:
    """Score a model or, without one, cross-validate a method or reproduce the paper's Table 2.

    Parameters
    ----------
    labelled
        Labelled spectra: what `read` accepts or returns.
    model
        A trained model or its path, to score on all labelled measurements.
    folds
        Number of cross-validation folds. Defaults to 5, or to Table 2 for the paper's method.
    runs
        Number of random splits for Table 2.
    confidence
        Minimum confidence of a match, from 0.5 to 1.
    method, split, views, pair, seed
        Training settings, as in `train`.
    samples, dark, blank, scale_exposure, saturation, excitation, scatter_nm, grid
        Corrections, as in `read`. Spectra in memory accept only `saturation` and `scatter_nm`.
    warn
        Called with each warning message.
    progress
        Called with the name of a step and its completed fraction.

    Returns
    -------
    ClassificationEvaluation
        Its `scores` are the metrics, and its `write` method stores them with plots.
    """
    settings = EvaluateSettings.from_arguments(locals())
    from slickscope.fluorescence.evaluation.validation import evaluate_method, evaluate_model

    if model is None:
        return evaluate_method(labelled, settings, warn, progress)
    return evaluate_model(labelled, resolve_model(model, SENSOR, method=method), settings, warn)


@validate_arguments
def simulate(
    output_directory: PathLike,
    *,
    count: int = SimulateSettings.count,
    seed: int = SimulateSettings.seed,
    overwrite: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> list[dict[str, Any]]:
    """Write simulated spectra with known ground truth.

    `library.csv` has six mixtures, `pure/oils.csv` the six pure oils, `spills/` raw spectrometer
    files with their dark, and `ships/suspects.csv` the tanks that the spills came from.

    Parameters
    ----------
    output_directory
        The directory to write.
    count
        Number of physical samples of each mixture.
    seed
        Seed of all random number generators.
    overwrite
        Whether to replace an existing, unmodified dataset.
    progress
        Called with the name of a step and its completed fraction.

    Returns
    -------
    list of dict
        The name, label, source, proportion and thickness of each spill.
    """
    settings = SimulateSettings.from_arguments(locals())
    from slickscope.fluorescence.simulation.dataset import write_dataset

    return write_dataset(output_directory, settings, progress, overwrite=overwrite)
