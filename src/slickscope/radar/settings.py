"""The settings of the radar commands. This module imports only the standard library."""

from dataclasses import dataclass
from datetime import datetime

from slickscope.core.errors import UsageError
from slickscope.core.settings import (
    METHODS,
    Settings,
    declare_classes_option,
    declare_option,
    declare_seed_option,
    parse_pair,
    parse_position,
    parse_time,
)

SENSOR = "radar"
GEOMETRIES = ("ppi", "polar", "map")
DEFAULT_TRAINING_MINUTES = 10.0


@dataclass(frozen=True, kw_only=True)
class ReadSettings(Settings):
    """Geometry and metadata that an image or array lacks. A WaMoS header takes precedence."""

    geometry: str | None = declare_option(
        None,
        "Geometry of the images. Default: map for a GeoTIFF, polar (one row per spoke) for a "
        ".npy file without a disc, and ppi for any other image.",
        choices=GEOMETRIES,
    )
    range_m: float | None = declare_option(
        None,
        "Distance in meters from the center to the nearest edge, or to the end of a polar array's "
        "last bin. Required for areas.",
        low=200,
        high=500_000,
    )
    inner_m: float = declare_option(
        0.0, "Distance in meters to the start of a polar array's first bin.", low=0
    )
    centre: tuple[float, float] | None = declare_option(
        None, "Pixel of the antenna. Default: detected.", parse=parse_pair, metavar="X,Y"
    )
    position: tuple[float, float] | None = declare_option(
        None, "Position of the antenna in degrees.", parse=parse_position, metavar="LAT,LON"
    )
    heading: float | None = declare_option(
        None,
        "True bearing of the top of the image, or of the first spoke. Default: north.",
        low=-360,
        high=360,
        metavar="DEG",
    )
    time: datetime | None = declare_option(
        None, "Acquisition time of the first image: ISO 8601, UTC.", parse=parse_time, metavar="T"
    )
    recording: bool = declare_option(
        default=False, help="Average the images of a directory, ordered by name."
    )
    interval_s: float | None = declare_option(
        None,
        "Seconds between the images of a recording. Required for drift.",
        low=0.01,
        high=86_400,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.inner_m and not self.range_m:
            raise UsageError("`inner_m` requires `range_m`.")


@dataclass(frozen=True, kw_only=True)
class DetectSettings(ReadSettings):
    """Settings of `detect`."""

    method: str | None = declare_option(
        None, "The default method or the paper's. A `model` implies its method.", choices=METHODS
    )
    window: int = declare_option(16, "Maximum number of scans in one average.", low=1, high=256)
    min_area_m2: float = declare_option(
        1500.0, "Minimum area of a reported slick, if the input has a scale.", low=0
    )
    seed: int = declare_seed_option()


@dataclass(frozen=True, kw_only=True)
class WatchSettings(DetectSettings):
    """Settings of `watch`."""

    every: int = declare_option(4, "Number of new scans between verdicts.", low=1)
    idle_s: float | None = declare_option(
        None, "Stop after this many seconds without a new scan.", low=0
    )


@dataclass(frozen=True, kw_only=True)
class LabelSettings(Settings):
    """Settings for reading labelled datasets."""

    classes: tuple[str, ...] | None = declare_classes_option()


@dataclass(frozen=True, kw_only=True)
class EvaluateSettings(LabelSettings, DetectSettings):
    """Settings of `evaluate`."""


@dataclass(frozen=True, kw_only=True)
class TrainSettings(LabelSettings, ReadSettings):
    """Settings of `train`."""

    method: str = declare_option(
        "default", "The default method (U-Net) or the paper's (YOLO11n-seg).", choices=METHODS
    )
    simulated: int = declare_option(0, "Number of simulated scenes to train on.", low=0)
    minutes: float = declare_option(
        DEFAULT_TRAINING_MINUTES, "Time limit of the complete command.", low=0.01, high=100_000
    )
    steps: int | None = declare_option(
        None,
        "Number of optimizer steps, instead of `minutes`. The same `seed` gives the same model.",
        low=1,
    )
    seed: int = declare_seed_option()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.steps and self.minutes != DEFAULT_TRAINING_MINUTES:
            raise UsageError("`steps` and `minutes` are mutually exclusive.")


@dataclass(frozen=True, kw_only=True)
class SimulateSettings(Settings):
    """Settings of `simulate`."""

    count: int = declare_option(4, "Number of scenes. Every fourth is oil-free.", low=1)
    scans: int = declare_option(6, "Number of scans per recording.", low=1, high=1000)
    geometry: str = declare_option(
        "ppi", "Marine radar (ppi) or SAR tiles (map).", choices=("ppi", "map")
    )
    seed: int = declare_seed_option()
