"""The fluorescence commands' settings and method presets. Imports only the standard library."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import SupportsFloat

from slickscope.core.errors import UsageError
from slickscope.core.settings import (
    METHODS,
    Settings,
    declare_option,
    declare_path_option,
    declare_seed_option,
)

MAX_RANGE_STEPS = 100_000
RANGE_TOLERANCE = 1e-6  # in steps: keeps STOP in a range despite rounding errors
VIEW_COLUMNS = {
    "thickness": "thickness_um",
    "proportion": "proportion",
    "excitation": "excitation_nm",
}

type WavelengthRange = str | Iterable[float]  # START,STOP,STEP in nanometers


@dataclass(frozen=True, kw_only=True)
class Preset:
    """The parameters that differ between methods."""

    # Whether it co-trains two classifiers on the 2DPCA features of two series matrices. Otherwise
    # it classifies each film by kernel ridge regression.
    uses_view_pair: bool
    max_band_count: int | None  # with a limit, the library is trimmed and downsampled
    evaluates_table2: bool  # whether `evaluate` defaults to Table 2 instead of cross-validation
    hyperparameter_keys: frozenset[str]  # in the model card


PRESETS: dict[str, Preset] = {
    "default": Preset(
        uses_view_pair=False,
        max_band_count=360,
        evaluates_table2=False,
        hyperparameter_keys=frozenset({"bins", "slope", "level", "floor", "sharpness", "ridge"}),
    ),
    "paper": Preset(
        uses_view_pair=True,
        max_band_count=None,
        evaluates_table2=True,
        hyperparameter_keys=frozenset({"pair", "views"}),
    ),
}


def expand_range(wavelength_range: tuple[float, ...]) -> list[float]:
    """Return the wavelengths of a `grid` or `excitation` setting. STOP is included."""
    if len(wavelength_range) == 1:
        return list(wavelength_range)
    start, stop, step = wavelength_range
    count = int((stop - start) / step + RANGE_TOLERANCE) + 1
    return [round(start + step * index, 8) for index in range(count)]


def _parse_numbers(value: WavelengthRange | SupportsFloat) -> tuple[float, ...]:
    """Return the numbers in `value`, or an empty tuple if an item is not a number."""
    items = value.split(",") if isinstance(value, str) else value
    try:
        return tuple(map(float, items)) if isinstance(items, Iterable) else (float(items),)
    except ValueError:
        return ()


def _parse_range(value: WavelengthRange | SupportsFloat) -> tuple[float, ...]:
    numbers = _parse_numbers(value)
    if len(numbers) == 3 and math.isfinite(sum(numbers)):
        start, stop, step = numbers
        if start > 0 and step > 0 and 1 <= (stop - start) / step <= MAX_RANGE_STEPS:
            return numbers
    raise ValueError("expected an ascending START,STOP,STEP in nanometers, such as 300,600,2")


def _parse_excitation(value: WavelengthRange | SupportsFloat) -> tuple[float, ...]:
    numbers = _parse_numbers(value)
    return numbers if len(numbers) == 1 else _parse_range(value)


def _parse_view_names(value: str | Iterable[str]) -> tuple[str, ...]:
    names = tuple(value.replace(" ", "").lower().split(",") if isinstance(value, str) else value)
    if len(names) != 2 or len(set(names) & set(VIEW_COLUMNS)) != 2:
        raise ValueError(f"expected two of {', '.join(VIEW_COLUMNS)}, separated by a comma")
    return names


@dataclass(frozen=True, kw_only=True)
class ReadSettings(Settings):
    """Corrections that apply during reading. By default, wavelengths and values are unchanged."""

    samples: str | None = declare_path_option(
        "A sample sheet with each file's sample, label, series and exposure.", metavar="SHEET"
    )
    dark: str | None = declare_path_option("A dark spectrum to subtract.")
    blank: str | None = declare_path_option("A spectrum of clean water or solvent to subtract.")
    scale_exposure: bool = declare_option(
        default=False, help="Divide by the integration time in each file's header."
    )
    saturation: float | None = declare_option(
        None, "The detector's full-scale count. Spectra that reach it are flagged.", low=1e-9
    )
    excitation: tuple[float, ...] | None = declare_option(
        None,
        "Excitation of files that specify none: one value, or START,STOP,STEP for stacked scans.",
        parse=_parse_excitation,
        low=0.001,
        metavar="NM",
    )
    scatter_nm: float | None = declare_option(
        None, "Half-width of the mask around the Rayleigh and water Raman lines.", low=0.1, high=100
    )
    grid: tuple[float, ...] | None = declare_option(
        None, "Resample to these wavelengths, in nm.", parse=_parse_range, metavar="START,STOP,STEP"
    )


@dataclass(frozen=True, kw_only=True)
class TrainSettings(ReadSettings):
    method: str | None = declare_option(None, "The default method or the paper's.", choices=METHODS)
    split: str = declare_option(
        "sample",
        "The unit that validation holds out. Splitting by measurement overstates the accuracy on "
        "new oils.",
        choices=("sample", "measurement"),
    )
    views: tuple[str, ...] | None = declare_option(
        None,
        "The two series of the paper's method. Default: the first two that vary.",
        parse=_parse_view_names,
        metavar="A,B",
    )
    pair: str = declare_option(
        "knn-knn", "The two classifiers of the paper's method.", choices=("knn-knn", "tree-knn")
    )
    seed: int = declare_seed_option()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.preset.uses_view_pair:
            return
        if self.views:
            raise UsageError("`views` requires `method='paper'`.")
        if self.pair != TrainSettings.pair:
            raise UsageError("`pair` requires `method='paper'`.")

    @property
    def method_name(self) -> str:
        return self.method or "default"

    @property
    def preset(self) -> Preset:
        return PRESETS[self.method_name]


@dataclass(frozen=True, kw_only=True)
class IdentifySettings(ReadSettings):
    confidence: float = declare_option(0.9, "Minimum confidence of a match.", low=0.5, high=1)


@dataclass(frozen=True, kw_only=True)
class EvaluateSettings(TrainSettings, IdentifySettings):
    folds: int | None = declare_option(
        None,
        "Number of cross-validation folds. Default: 5, or Table 2 for the paper's method.",
        low=2,
    )
    runs: int = declare_option(100, "Number of random splits for Table 2.", low=1)


@dataclass(frozen=True, kw_only=True)
class MatchSettings(ReadSettings):
    risk: float = declare_option(
        0.05,
        "For a match, the maximum probability that an unrelated oil fits as well.",
        low=0,
        high=1,
    )


@dataclass(frozen=True, kw_only=True)
class SimulateSettings(Settings):
    count: int = declare_option(50, "Number of physical samples of each of six mixtures.", low=1)
    seed: int = declare_seed_option()
