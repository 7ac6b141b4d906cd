"""The radar detector, and the preset that defines each method."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Literal, Self

from slickscope.core.detector import resolve_detector
from slickscope.core.errors import InputError
from slickscope.core.io.paths import PathLike
from slickscope.core.model_files import Model, resolve_model
from slickscope.radar.models.threshold import ThresholdSearch, create_ngo_search
from slickscope.radar.ngo import Ngo
from slickscope.radar.preprocessing.enhancement import PREPROCESSING_VERSION
from slickscope.radar.settings import SENSOR, DetectSettings
from slickscope.segmentation.inference.runtime import load_graph
from slickscope.segmentation.inference.segmenter import Segmenter

# Marine radar or SAR. These are the keys of a model's `preprocessing`.
type InputKind = Literal["marine", "map"]

PREPROCESSING_VERSIONS: dict[InputKind, str] = {"marine": PREPROCESSING_VERSION, "map": "grey-1"}
INPUT_DESCRIPTIONS: dict[InputKind, str] = {"marine": "marine radar", "map": "SAR images"}
WEIGHTS_DIRECTORY = Path(__file__).parents[1] / "weights"


@dataclass(frozen=True, kw_only=True)
class Preset:
    """Everything that differs between the methods."""

    network: str
    threshold_search: ThresholdSearch | None  # refines the network's regions
    bundled_file_names: Mapping[InputKind, str]
    supports_mixed_inputs: bool  # whether one model can be trained on marine radar and SAR
    supports_fine_tuning: bool  # whether training can start from the bundled model


PRESETS: dict[str, Preset] = {
    "default": Preset(
        network="unet",
        threshold_search=None,
        bundled_file_names={"marine": "marine.zip", "map": "map.zip"},
        supports_mixed_inputs=False,
        supports_fine_tuning=True,
    ),
    "paper": Preset(
        network="yolo",
        threshold_search=create_ngo_search(Ngo(pinhole="literal", h=0.94, iterations=100)),
        bundled_file_names={"marine": "paper.zip", "map": "paper.zip"},
        supports_mixed_inputs=True,
        supports_fine_tuning=False,
    ),
}


@dataclass(frozen=True)
class RadarDetector:
    """A segmentation network on a device, with the threshold search of its method."""

    sensor: ClassVar[str] = SENSOR

    model: Model
    segmenter: Segmenter
    threshold_search: ThresholdSearch | None

    @classmethod
    def from_model(cls, model: Model, device: str) -> Self:
        """Parse `model`. Raise InputError if its network is invalid."""
        segmenter = Segmenter.from_model(model, device)
        load_graph(segmenter.graph, device)
        return cls(model, segmenter, PRESETS[model.method].threshold_search)

    @property
    def method(self) -> str:
        """The key of the detector's preset."""
        return self.model.method


type ModelLike = RadarDetector | Model | PathLike


def get_bundled_path(method: str, input_kind: InputKind) -> Path:
    """Return the path of the model that the package includes for a method and input kind."""
    return WEIGHTS_DIRECTORY / PRESETS[method].bundled_file_names[input_kind]


def load_bundled_model(method: str, input_kind: InputKind) -> Model:
    """Load the model that the package includes for a method and input kind."""
    return resolve_model(None, SENSOR, bundled_path=get_bundled_path(method, input_kind))


def select_detector(
    model: ModelLike | None, method: str | None, input_kind: InputKind, device: str
) -> RadarDetector:
    """Resolve `model`, by default the bundled one, and check that it supports `input_kind`."""
    bundled_path = get_bundled_path(method or "default", input_kind)
    detector = resolve_detector(
        RadarDetector, model, method=method, device=device, bundled_path=bundled_path
    )
    model_name = detector.model.name or "the model"
    version = detector.model.preprocessing.get(input_kind)
    if version is None:
        other_kind: InputKind = "map" if input_kind == "marine" else "marine"
        raise InputError(
            f"{model_name} was trained on {INPUT_DESCRIPTIONS[other_kind]}, but the input is read "
            f"as {INPUT_DESCRIPTIONS[input_kind]}. Check `geometry`, or omit `model`."
        )
    if version != PREPROCESSING_VERSIONS[input_kind]:
        raise InputError(
            f"{model_name} requires the preprocessing {version!r}. Upgrade Slickscope."
        )
    return detector


def apply_model_defaults[SettingsType: DetectSettings](
    model: ModelLike | None, settings: SettingsType, device: str
) -> tuple[RadarDetector | None, SettingsType]:
    """Resolve `model` if specified. A model for SAR only changes the default geometry to "map"."""
    if model is None:
        return None, settings
    detector = resolve_detector(RadarDetector, model, method=settings.method, device=device)
    if settings.geometry is None and set(detector.model.preprocessing) == {"map"}:
        settings = replace(settings, geometry="map")
    return detector, settings
