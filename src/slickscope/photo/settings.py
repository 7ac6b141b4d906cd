"""The settings of the photo commands, except `synthesize`. Imports no third-party library."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import cast

from slickscope.core.errors import UsageError
from slickscope.core.settings import (
    METHODS,
    Settings,
    declare_classes_option,
    declare_option,
    declare_path_option,
    declare_seed_option,
    parse_size,
    parse_time,
)
from slickscope.photo.presets import DINOV2_NETWORKS, METHOD_BY_NETWORK, YOLO_NETWORKS

# The Bonn Agreement's appearance codes, from 1 to 5.
APPEARANCES = ("sheen", "rainbow", "metallic", "discontinuous", "continuous")
SPLIT_NAMES = ("train", "val", "test")
DEFAULT_IMAGE_SIZE = "640x480"
DEFAULT_TRAINING_MINUTES = 10.0
MAX_STROKE_VALUE_PX = 1e6


def parse_numbers(value: str | Iterable[float]) -> tuple[float, ...]:
    """Parse comma-separated text or a collection. Return no numbers if an item is not one."""
    try:
        return tuple(map(float, value.split(",") if isinstance(value, str) else value))
    except ValueError:
        return ()


def _parse_box(value: str | Sequence[float]) -> tuple[float, float, float, float]:
    """Return (left, top, right, bottom), from any two opposite corners."""
    coordinates = parse_numbers(value)
    if len(coordinates) == 4 and math.isfinite(sum(coordinates)):
        x0, y0, x1, y1 = coordinates
        if x0 != x1 and y0 != y1:
            return min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)
    raise ValueError("expected two opposite corners in pixels, such as 40,60,300,220")


def _parse_strokes(value: str | Sequence[Sequence[float]]) -> tuple[tuple[float, ...], ...]:
    strokes = tuple(map(parse_numbers, value.split("/") if isinstance(value, str) else value))
    for stroke in strokes:
        has_width_and_points = len(stroke) >= 3 and len(stroke) % 2 == 1
        is_in_range = all(abs(number) < MAX_STROKE_VALUE_PX for number in stroke)
        if not (has_width_and_points and is_in_range):
            raise ValueError("expected a width and then points, such as 20,40,60,90,65/-8,50,60")
    return strokes


def _parse_appearances(value: str | Mapping[str, int | str]) -> dict[str, int]:
    """Map each case-folded class name to its code. A code is a number or an appearance's name."""
    codes = {text: code for code, name in enumerate(APPEARANCES, 1) for text in (name, str(code))}
    try:
        if isinstance(value, str):
            value = dict(item.rsplit("=", 1) for item in value.split(","))
        return {
            class_name.strip().casefold(): codes[str(code).strip().lower()]
            for class_name, code in value.items()
        }
    except AttributeError, KeyError, ValueError:
        raise ValueError(
            f"expected CLASS=CODE, where a code is 1 to 5 or one of {', '.join(APPEARANCES)}"
        ) from None


def declare_size_option(low: int | None = None, high: int | None = None) -> tuple[int, int]:
    """Declare an image size. Its default is text, which is parsed like any other value."""
    help_text = "Width and height of each image, in pixels."
    option = declare_option(
        DEFAULT_IMAGE_SIZE, help_text, parse=parse_size, low=low, high=high, metavar="WxH"
    )
    return cast("tuple[int, int]", option)


@dataclass(frozen=True, kw_only=True)
class MeasurementSettings(Settings):
    """The settings that convert a slick's pixels to an area, a volume and a time."""

    altitude_m: float | None = declare_option(
        None,
        "The camera's height above the water. Default: DJI's height above the take-off point.",
        low=1,
        high=20_000,
        metavar="A",
    )
    time: datetime | None = declare_option(
        None,
        "Time of the photo or of the video's first frame, in ISO 8601. Default zone: UTC.",
        parse=parse_time,
        metavar="T",
    )
    appearance: Mapping[str, int] | None = declare_option(
        None,
        "The Bonn Agreement code of each class, for volumes, such as sheen=1,truecolor=5.",
        parse=_parse_appearances,
        metavar="CLASS=CODE,...",
    )


@dataclass(frozen=True, kw_only=True)
class OutlineSettings(MeasurementSettings):
    """The settings of `outline`."""

    box: tuple[float, float, float, float] | None = declare_option(
        None,
        "Two opposite corners of a box around the oil, in pixels.",
        parse=_parse_box,
        metavar="X0,Y0,X1,Y1",
    )
    brush: tuple[tuple[float, ...], ...] | None = declare_option(
        None,
        "Strokes that paint oil, each a width and then its points. A negative width erases.",
        parse=_parse_strokes,
        metavar="W,X,Y,.../W,X,Y,...",
    )
    method: str = declare_option(
        "default",
        "Interactive segmentation, or the paper's rembg, which accepts no box or points.",
        choices=METHODS,
    )


@dataclass(frozen=True, kw_only=True)
class TilingSettings(Settings):
    """The settings of tiled inference."""

    detail: int | None = declare_option(
        None,
        "Also run the network on N x N tiles. A larger N finds smaller slicks, but is slower. "
        "Default: 1 up to 1,000 px, 2 up to 4,000 px, and 3 above that. For YOLO, 1.",
        low=1,
        high=32,
    )


@dataclass(frozen=True, kw_only=True)
class DetectSettings(TilingSettings, MeasurementSettings):
    """The settings of `detect`."""

    method: str | None = declare_option(
        None, "The method that the model must have. Default: the model's.", choices=METHODS
    )
    every_s: float = declare_option(
        1.0, "Interval between the sampled frames of a video, in seconds.", low=0.01
    )


@dataclass(frozen=True, kw_only=True)
class LabelSettings(Settings):
    """The settings of every command that reads labels."""

    classes: tuple[str, ...] | None = declare_classes_option()


@dataclass(frozen=True, kw_only=True)
class EvaluateSettings(LabelSettings, TilingSettings):
    """The settings of `evaluate`."""

    split: str | None = declare_option(
        None,
        "The split to score. Default: test if it exists, otherwise val, otherwise all.",
        choices=(*SPLIT_NAMES, "all"),
    )
    seed: int = declare_seed_option()


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(LabelSettings):
    """The settings that `train` and `compare` share."""

    method: str = declare_option(
        "default", "DINOv2 (default) or YOLO-seg (paper).", choices=METHODS
    )
    network: str | None = declare_option(
        None,
        f"One of {', '.join(DINOV2_NETWORKS)}, or with `method='paper'` a YOLO from "
        f"{YOLO_NETWORKS[0]} to {YOLO_NETWORKS[-1]}. Default: dinov2-small or yolo11n-seg.",
        choices=tuple(METHOD_BY_NETWORK),
        metavar="NAME",
    )
    pretrained: bool = declare_option(
        default=False, help="Download Ultralytics' weights and initialize YOLO with them."
    )
    weights: str | None = declare_path_option(
        "Initial weights: a YOLO .pt file, or a timm .safetensors file for DINOv2."
    )
    image_px: int = declare_option(
        320, "The longer side of YOLO's input, in pixels.", low=64, high=2048
    )
    seed: int = declare_seed_option()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.network and METHOD_BY_NETWORK[self.network] != self.method:
            required_method = METHOD_BY_NETWORK[self.network]
            raise UsageError(f"`network={self.network!r}` requires `method={required_method!r}`.")
        if self.weights and not self.network:
            raise UsageError("`weights` requires `network`, which names their architecture.")


@dataclass(frozen=True, kw_only=True)
class TrainSettings(NetworkSettings):
    """The settings of `train`."""

    minutes: float | None = declare_option(
        None,
        f"Time limit of the entire command. Default: {DEFAULT_TRAINING_MINUTES:g}, or none with "
        "`steps`.",
        low=0.01,
        high=100_000,
    )
    steps: int | None = declare_option(
        None, "Train for this many steps, without a time limit.", low=1, metavar="N"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.steps and self.minutes:
            raise UsageError("`steps` and `minutes` are mutually exclusive. Specify only one.")
        if not self.steps and not self.minutes:
            object.__setattr__(self, "minutes", DEFAULT_TRAINING_MINUTES)


@dataclass(frozen=True, kw_only=True)
class CompareSettings(NetworkSettings):
    """The settings of `compare`."""

    seeds: int = declare_option(
        3, "Number of runs for each kind of training data.", low=1, high=100
    )
    steps: int = declare_option(600, "Training steps in each run.", low=1)
    images: int = declare_option(800, "Training images in each run.", low=20)
    minutes: float | None = declare_option(
        None, "Time limit, which reduces the steps and images of all runs equally.", low=0.01
    )


@dataclass(frozen=True, kw_only=True)
class SimulateSettings(Settings):
    """The settings of `simulate`."""

    count: int = declare_option(24, "Number of labelled photos. Every fourth is oil-free.", low=1)
    seas: int = declare_option(12, "Number of additional oil-free backgrounds.", low=0)
    size: tuple[int, int] = declare_size_option(low=32, high=8192)
    seed: int = declare_seed_option()
