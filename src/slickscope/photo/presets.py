"""The table of methods. This module imports only the standard library, so `--help` is fast."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from slickscope.core.errors import UsageError

DINOV2_NETWORKS = ("dinov2-small", "dinov2-base")
YOLO_NETWORKS = tuple(f"{family}{size}-seg" for family in ("yolov8", "yolo11") for size in "nsmlx")


@dataclass(frozen=True, kw_only=True)
class Preset:
    """Everything that differs between the methods."""

    architecture: Literal["dinov2", "yolo"]
    networks: tuple[str, ...]
    default_network: str
    uses_rembg: bool  # for `outline`, and for dataset images without labels
    simulates_backgrounds: bool  # in training, if there are too few real ones
    # Keys of `training.samples.SAMPLING_WEIGHTS`.
    sampling: str
    sampling_without_backgrounds: str
    # The values of the `AugmentationSettings` that the user does not specify.
    augmentation: Mapping[str, object]


DEFAULT_AUGMENTATION: Mapping[str, object] = {
    "spills": (1, 2),
    "scale": (0.4, 1.1),
    "rotation": (-30, 30),
    "flip": 0.5,
    "on_water": 1,
    "fade": 1,
    "blend": "alpha",
    "waves": 1,
    "clean": 0.3,
    "decoys": 0.3,
    "recolour": 0.5,
    "stirred": 0,
    "fog": 0,
    "rain": 0,
    "low_light": 0,
    "glint": 0,
    "noise": 0,
    "blur": 0,
    "sharpness": 1,
    "contrast": 1,
    "white_balance": 0,
    "equalize": 0,
    "crop": 0,
    "crop_width": (10, 500),
    "crop_height": (10, 500),
}
# The ranges of the paper's Table 6. It gives none for scale and noise, and no probabilities.
PAPER_AUGMENTATION: Mapping[str, object] = {
    **DEFAULT_AUGMENTATION,
    "spills": 1,
    "scale": (0.2, 0.7),
    "rotation": (0, 360),
    "on_water": 0,
    "fade": 0,
    "waves": 0,
    "clean": 0,
    "decoys": 0,
    "recolour": 0,
    "noise": (0, 25),
    "blur": (0, 20),
    "sharpness": (0.5, 3),
    "contrast": (0.5, 3),
    "white_balance": 0.5,
    "equalize": 0.5,
    "crop": 0.5,
}

PRESETS: dict[str, Preset] = {
    "default": Preset(
        architecture="dinov2",
        networks=DINOV2_NETWORKS,
        default_network="dinov2-small",
        uses_rembg=False,
        simulates_backgrounds=True,
        sampling="default",
        sampling_without_backgrounds="default",
        augmentation=DEFAULT_AUGMENTATION,
    ),
    "paper": Preset(
        architecture="yolo",
        networks=YOLO_NETWORKS,
        default_network="yolo11n-seg",
        uses_rembg=True,
        simulates_backgrounds=False,
        sampling="paper",
        sampling_without_backgrounds="real",
        augmentation=PAPER_AUGMENTATION,
    ),
}
METHOD_BY_NETWORK = {
    network: method for method, preset in PRESETS.items() for network in preset.networks
}


def get_preset(method: str) -> Preset:
    """Return the preset of `method`, or raise `UsageError` if there is none."""
    if not isinstance(method, str) or method not in PRESETS:
        raise UsageError(f"`method`: expected one of {', '.join(PRESETS)}, got {method!r}.")
    return PRESETS[method]
