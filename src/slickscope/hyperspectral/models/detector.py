"""The hyperspectral detector, and its conversion to and from a model file."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from slickscope.core.arrays import Float64Array, UInt8Array
from slickscope.core.detector import resolve_detector
from slickscope.core.errors import InputError, UsageError
from slickscope.core.io.paths import PathLike
from slickscope.core.model_files import Model
from slickscope.hyperspectral.models.forest import Forest
from slickscope.hyperspectral.models.novelty import Fingerprint
from slickscope.hyperspectral.preprocessing.band_matching import BandSet
from slickscope.hyperspectral.preprocessing.features import FeatureExtractor
from slickscope.hyperspectral.preprocessing.pca import PrincipalComponents
from slickscope.hyperspectral.preprocessing.tiles import pad_to_tiles
from slickscope.hyperspectral.presets import Preset, get_preset
from slickscope.hyperspectral.settings import SENSOR
from slickscope.segmentation.inference.runtime import load_graph
from slickscope.segmentation.inference.segmenter import GRAPH_MEMBER, Segmenter

# Identifies the meaning of the features. A model with another version cannot run.
PREPROCESSING_VERSION = "sea-1"
BUNDLED_MODEL_PATH = Path(__file__).parents[1] / "weights" / "label-free.zip"

# Members and keys of model format 1.
COMPONENTS_MEMBER = "components.npy"
FOREST_MEMBER_PREFIX = "forest"
VERSION_KEY = "recipe"
ANOMALY_THRESHOLD_KEY = "plain"
FINGERPRINTS_KEY = "seas"


@dataclass(frozen=True, eq=False, kw_only=True)
class HyperspectralDetector:
    """A feature extractor, a forest and a network. It implements `core.detector.Detector`."""

    sensor: ClassVar[str] = SENSOR

    method: str
    extractor: FeatureExtractor
    forest: Forest | None  # if None, a forest is fitted to each scene's pseudo-labels
    network: Segmenter
    training_fingerprints: list[Fingerprint]
    identity: Mapping[str, Any] | None = None

    @classmethod
    def from_model(cls, model: Model, device: str) -> Self:
        """Parse `model`. Inconsistent members raise here, and not in the middle of a scene."""
        version = model.preprocessing.get(VERSION_KEY)
        if version != PREPROCESSING_VERSION:
            raise InputError(
                f"the preprocessing version is {version!r}, expected {PREPROCESSING_VERSION!r}. "
                "Upgrade Slickscope."
            )
        try:
            extractor = _parse_extractor(model)
            bands = extractor.bands
            detector = cls(
                method=model.method,
                extractor=extractor,
                forest=_parse_forest(model) if bands else None,
                network=Segmenter.from_model(model, device),
                training_fingerprints=_parse_fingerprints(model, bands) if bands else [],
                identity=model.identity,
            )
        except (KeyError, TypeError, ValueError, IndexError, EOFError) as error:
            raise InputError(f"the model is corrupt ({error}). Train it again.") from None
        load_graph(detector.network.graph, device)  # validates the graph and the device
        return detector

    @property
    def preset(self) -> Preset:
        return get_preset(self.method)

    def replace_threshold(self, threshold: float | None) -> Self:
        """Return a copy with `threshold`. None retains the current value."""
        if threshold is None:
            return self
        return replace(self, network=replace(self.network, threshold=threshold))

    def predict_scores(self, network_input: UInt8Array) -> UInt8Array:
        """Run the network on (rows, columns, channels), and return oil scores in [0, 255]."""
        row_count, column_count, _ = network_input.shape
        if self.preset.pads_to_tiles:
            network_input = pad_to_tiles(network_input, 0)
        scores = self.network.predict_scores(
            network_input,
            tile_px=self.preset.network_tile_px,
            margin_px=self.preset.network_margin_px,
        )
        return scores[:row_count, :column_count]

    def to_model(self, training_data: list[Mapping[str, Any]], scores: Mapping[str, Any]) -> Model:
        bands = self.extractor.bands
        return Model(
            sensor=SENSOR,
            method=self.method,
            preprocessing={
                VERSION_KEY: PREPROCESSING_VERSION,
                "quantity": self.extractor.quantity,
                "used_bands": bands.used_bands.astype(int).tolist() if bands else None,
                "windows_nm": _serialize_array(bands.window_centers_nm) if bands else None,
            },
            bands=_serialize_array(bands.wavelengths_nm) if bands else None,
            parameters={
                **self.network.get_parameters(),
                ANOMALY_THRESHOLD_KEY: self.extractor.anomaly_threshold,
                FINGERPRINTS_KEY: self.training_fingerprints,
            },
            training_data=training_data,
            scores=scores,
            members=self._serialize_members(),
        )

    def _serialize_members(self) -> dict[str, bytes]:
        members = {GRAPH_MEMBER: self.network.graph}
        if self.forest:
            for number, part in enumerate(self.forest.parts, start=1):
                members[f"{FOREST_MEMBER_PREFIX}{number}.txt"] = part.encode()
        if components := self.extractor.components:
            buffer = io.BytesIO()
            np.save(buffer, np.c_[components.weights, components.projected_mean])
            members[COMPONENTS_MEMBER] = buffer.getvalue()
        return members


def load_detector(
    model: HyperspectralDetector | Model | PathLike | None,
    method: str | None = None,
    device: str | None = None,
) -> HyperspectralDetector:
    """Resolve `model`, which defaults to the bundled unsupervised model."""
    if model is None and not get_preset(method).has_bundled_model:
        raise UsageError(
            f"`model` is required with `method={method!r}`, which is supervised. "
            "Train a model with that method first."
        )
    return resolve_detector(
        HyperspectralDetector, model, method=method, device=device, bundled_path=BUNDLED_MODEL_PATH
    )


def _parse_extractor(model: Model) -> FeatureExtractor:
    bands = _parse_bands(model)
    return FeatureExtractor(
        bands=bands,
        quantity=model.preprocessing["quantity"],
        components=_parse_components(model, bands) if get_preset(model.method).uses_pca else None,
        anomaly_threshold=float(model.parameters[ANOMALY_THRESHOLD_KEY]),
    )


def _parse_bands(model: Model) -> BandSet | None:
    """Return None for an unsupervised model, which accepts any bands."""
    used_flags = model.preprocessing["used_bands"]
    window_centers = model.preprocessing["windows_nm"]
    if used_flags is None:
        return None
    used_bands = np.array(used_flags, bool).ravel()
    wavelengths_nm = None
    if model.bands is not None:
        wavelengths_nm = np.array(model.bands, float).reshape(len(used_bands))
    window_centers_nm = None if window_centers is None else np.array(window_centers, float).ravel()
    return BandSet(wavelengths_nm, used_bands, window_centers_nm)


def _parse_components(model: Model, bands: BandSet | None) -> PrincipalComponents:
    """Each stored row has a component's weights, followed by its projected mean."""
    rows = np.load(io.BytesIO(model.members[COMPONENTS_MEMBER])).astype(np.float32)
    if bands is None or rows.shape[1:] != (bands.used_band_count + 1,):
        raise ValueError("the principal components do not match the bands")
    return PrincipalComponents(rows[:, :-1], rows[:, -1])


def _parse_forest(model: Model) -> Forest:
    names = [name for name in model.members if name.startswith(FOREST_MEMBER_PREFIX)]
    if not names:
        raise ValueError("the forest is missing")
    return Forest(tuple(model.members[name].decode() for name in names))


def _parse_fingerprints(model: Model, bands: BandSet) -> list[Fingerprint]:
    rows = model.parameters[FINGERPRINTS_KEY]
    shape = (len(rows), 1 + bands.channel_count)
    fingerprints: list[Fingerprint] = np.array(rows, float).reshape(shape).tolist()
    return fingerprints


def _serialize_array(values: Float64Array | None) -> list[float] | None:
    return None if values is None else np.asarray(values, float).tolist()
