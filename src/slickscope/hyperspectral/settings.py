"""The settings of the hyperspectral commands. This module imports only the standard library."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from slickscope.core.errors import UsageError
from slickscope.core.settings import (
    METHODS,
    MIN_IMAGE_SIDE_PX,
    Settings,
    declare_classes_option,
    declare_option,
    declare_path_option,
    declare_seed_option,
    parse_size,
    parse_time,
)

SENSOR = "hyperspectral"
QUANTITIES = ("reflectance", "radiance")


def _parse_wavelengths(value: str | os.PathLike[str] | Iterable[float]) -> str | tuple[float, ...]:
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    try:
        return tuple(map(float, value))
    except TypeError, ValueError:
        raise ValueError("expected a path or a sequence of numbers") from None


@dataclass(frozen=True, kw_only=True)
class ReadSettings(Settings):
    """Metadata that a file may lack. The file's wavelengths and time take precedence."""

    sensor: str | None = declare_option(
        None,
        "Use this sensor's wavelengths for a cube that has none.",
        parse=str.lower,
        choices=("aviris",),
    )
    wavelengths: str | tuple[float, ...] | None = declare_path_option(
        "Wavelengths for a cube that has none: a table in nm or um, or an ENVI header.",
        parse=_parse_wavelengths,
    )
    quantity: str | None = declare_option(
        None,
        "The quantity of the values. Default: inferred from the spectra, then from the header.",
        choices=QUANTITIES,
    )
    time: datetime | None = declare_option(
        None,
        "Acquisition time for a cube that has none: ISO 8601, UTC.",
        parse=parse_time,
        metavar="T",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sensor and self.wavelengths:
            raise UsageError("specify `sensor` or `wavelengths`, not both.")


@dataclass(frozen=True, kw_only=True)
class DetectSettings(ReadSettings):
    """The settings of `detect` and `examine`."""

    method: str | None = declare_option(
        None, "The paper's method requires `model`. Default: the model's method.", choices=METHODS
    )
    threshold: float | None = declare_option(
        None, "Minimum oil probability of a pixel. Default: the model's.", low=0.01, high=0.99
    )
    seed: int = declare_seed_option()


@dataclass(frozen=True, kw_only=True)
class FitSettings(ReadSettings):
    """The settings that `train` and `evaluate` have in common."""

    method: str | None = declare_option(None, "The default method or the paper's.", choices=METHODS)
    classes: tuple[str, ...] | None = declare_classes_option()
    forest_pixels: int = declare_option(
        300_000, "Maximum number of training pixels for the forest.", low=100
    )
    epochs: int | None = declare_option(
        None,
        "Training epochs of the network. Default: 50 for the paper's method, otherwise derived "
        "from the number of tiles.",
        low=1,
    )
    seed: int = declare_seed_option()


@dataclass(frozen=True, kw_only=True)
class TrainSettings(FitSettings):
    """The settings of `train`."""

    simulated: int = declare_option(
        0,
        "Train the unsupervised model on this many simulated scenes, instead of labelled scenes.",
        low=0,
    )


@dataclass(frozen=True, kw_only=True)
class EvaluateSettings(FitSettings):
    """The settings of `evaluate`."""

    split: str = declare_option(
        "scenes",
        "Without `model`: train on part of the data, and test on held-out scenes or tiles. "
        "With none, score unsupervised detection without training.",
        choices=("scenes", "tiles", "none"),
    )


@dataclass(frozen=True, kw_only=True)
class SimulateSettings(Settings):
    """The settings of `simulate`."""

    count: int = declare_option(4, "Number of scenes. Every fourth is oil-free.", low=1)
    size: tuple[int, int] = declare_option(  # type: ignore[assignment]  # the default is parsed
        "320x320",
        "Scene size in pixels. A side of 1024 requires 3 GB of memory, and 2048 requires 12 GB.",
        parse=parse_size,
        low=MIN_IMAGE_SIDE_PX,
        high=2048,
        metavar="WxH",
    )
    quantity: str = declare_option("reflectance", "The quantity of the values.", choices=QUANTITIES)
    seed: int = declare_seed_option()
