"""The settings of `synthesize`. This module imports no third-party library."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import cast

from slickscope.core.errors import UsageError
from slickscope.core.settings import METHODS, declare_option, declare_seed_option
from slickscope.photo.presets import get_preset
from slickscope.photo.settings import LabelSettings, declare_size_option, parse_numbers

MAX_IMAGE_PIXELS = 2**26
MAX_IMAGE_SIDE_PX = 16_000
MAX_CORNER_PX = 1500  # the limit in the paper's Table 6

# A constant, or the (low, high) range from which a value is drawn uniformly for each image.
type RangeLike = float | Sequence[float] | str
# The fraction of the images that get a transform, or "yes" or "no".
type ProbabilityLike = float | bool | str


def _parse_number_list(value: RangeLike) -> tuple[float, ...]:
    return parse_numbers(value if isinstance(value, Iterable) else [value])


def _parse_range(value: RangeLike) -> tuple[float, float]:
    bounds = _parse_number_list(value)
    if len(bounds) not in (1, 2) or not bounds[0] <= bounds[-1]:
        raise ValueError("expected a number, or a minimum and a maximum, such as 0.5,3")
    return bounds[0], bounds[-1]


def _parse_probability(value: ProbabilityLike) -> float:
    numbers = _parse_number_list({"yes": 1, "no": 0}.get(str(value).lower(), value))
    if len(numbers) != 1:
        raise ValueError("expected yes, no, or a fraction of the images from 0 to 1")
    return numbers[0]


def _parse_split_weights(value: RangeLike) -> tuple[float, ...]:
    """Return three weights. The training weight must be positive; the test weight is optional."""
    weights = _parse_number_list(value)
    if len(weights) in (2, 3) and weights[0] and min(weights) >= 0 and math.isfinite(sum(weights)):
        return (*weights, 0.0)[:3]
    raise ValueError("expected weights for training, validation and test, such as 80,10,10")


# These fields default to None, which `AugmentationSettings` replaces with the preset's value.


def _declare_range(description: str, low: float, high: float) -> tuple[float, float]:
    help_text = f"{description} From {low:g} to {high:g}."
    option = declare_option(
        None, help_text, low=low, high=high, parse=_parse_range, metavar="A[,B]"
    )
    return cast("tuple[float, float]", option)


def _declare_probability(help_text: str) -> float:
    option = declare_option(
        None, help_text, low=0, high=1, parse=_parse_probability, metavar="yes|no|FRACTION"
    )
    return cast("float", option)


@dataclass(frozen=True, kw_only=True)
class AugmentationSettings(LabelSettings):
    """The ranges and probabilities of the transforms. Defaults come from the method's preset."""

    method: str = declare_option(
        "default", "The preset that supplies the unspecified settings.", choices=METHODS
    )
    size: tuple[int, int] = declare_size_option()
    spills: tuple[float, float] = _declare_range("Number of cutouts in an image.", 1, 20)
    scale: tuple[float, float] = _declare_range(
        "A cutout's longer side, as a fraction of the image's.", 0.02, 2
    )
    rotation: tuple[float, float] = _declare_range(
        "Counterclockwise rotation of a cutout, in degrees.", -360, 360
    )
    flip: float = _declare_probability("Flip a cutout, independently on each axis.")
    x: tuple[float, float] | None = _declare_range(
        "A cutout's left edge, in pixels. Default: random.", 0, MAX_CORNER_PX
    )
    y: tuple[float, float] | None = _declare_range(
        "A cutout's top edge, in pixels. Default: random.", 0, MAX_CORNER_PX
    )
    on_water: float = _declare_probability(
        "Restrict oil to water: below the horizon and behind boats."
    )
    fade: float = _declare_probability(
        "Feather a cutout's outline, and any edge where its photo truncates it."
    )
    blend: str = cast(
        "str", declare_option(None, "The compositing method.", choices=("alpha", "pyramid"))
    )
    waves: float = _declare_probability("Show the background's waves and color through thin oil.")
    clean: float = _declare_probability("Make an image oil-free.")
    decoys: float = _declare_probability(
        "Also paste water, as a hard negative, so that a seam does not imply oil."
    )
    recolour: float = _declare_probability(
        "Recolor the background to match the water around a random spill."
    )
    stirred: float = _declare_probability(
        "For an image with oil: deform an entire photo elastically instead of pasting."
    )
    fog: float = _declare_probability("Add fog.")
    rain: float = _declare_probability("Add rain streaks.")
    low_light: float = _declare_probability("Darken the image and add sensor noise.")
    glint: float = _declare_probability("Add sun glint to the water.")
    noise: tuple[float, float] = _declare_range(
        "Standard deviation of Gaussian noise, in gray levels.", 0, 100
    )
    blur: tuple[float, float] = _declare_range("Sigma of Gaussian blur, in pixels.", 0, 20)
    sharpness: tuple[float, float] = _declare_range("Sharpness factor; 1 is unchanged.", 0.5, 3)
    contrast: tuple[float, float] = _declare_range("Contrast factor; 1 is unchanged.", 0.5, 3)
    white_balance: float = _declare_probability("Apply gray-world white balance.")
    equalize: float = _declare_probability("Apply histogram equalization.")
    crop: float = _declare_probability("Take a random crop and resize it to `size`.")
    crop_width: tuple[float, float] = _declare_range("Width of that crop, in pixels.", 10, 500)
    crop_height: tuple[float, float] = _declare_range("Height of that crop, in pixels.", 10, 500)
    seed: int = declare_seed_option()

    def __post_init__(self) -> None:
        self._apply_preset()
        super().__post_init__()
        width, height = self.size
        if width * height > MAX_IMAGE_PIXELS or max(self.size) > MAX_IMAGE_SIDE_PX:
            raise UsageError(
                f"`size`: expected at most {MAX_IMAGE_PIXELS:,} pixels and {MAX_IMAGE_SIDE_PX:,} "
                f"per side, got {width}x{height}."
            )
        for name, corner_range, side_px in (("x", self.x, width), ("y", self.y, height)):
            if corner_range and corner_range[0] >= side_px:
                raise UsageError(
                    f"`{name}`: expected less than {side_px}, got {corner_range[0]:g}, which is "
                    "outside the image. Increase `size`."
                )

    def _apply_preset(self) -> None:
        if self.crop is None and (self.crop_width or self.crop_height):
            object.__setattr__(self, "crop", 1)
        for name, value in get_preset(self.method).augmentation.items():
            if getattr(self, name) is None:
                object.__setattr__(self, name, value)


@dataclass(frozen=True, kw_only=True)
class SynthesisSettings(AugmentationSettings):
    """The settings of `synthesize` and `SyntheticSet`."""

    count: int = declare_option(1000, "Number of images in all splits.", low=1, metavar="N")
    split: tuple[float, ...] = cast(
        "tuple[float, ...]",
        declare_option(
            "80,10,10",
            "Relative sizes of the training, validation and test splits.",
            parse=_parse_split_weights,
            metavar="A,B,C",
        ),
    )
