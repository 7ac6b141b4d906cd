"""The protocol that every imaging sensor's detector implements, and how one is obtained."""

from functools import lru_cache
from pathlib import Path
from typing import ClassVar, Protocol, Self

from slickscope.core.errors import add_error_context
from slickscope.core.execution.devices import resolve_device
from slickscope.core.io.paths import PathLike
from slickscope.core.model_files import Model, check_method, resolve_model

# Parsing a forest can take longer than detecting in a scene, so recent detectors are cached.
CACHED_DETECTOR_COUNT = 4


class Detector(Protocol):
    """A model that is parsed, validated and ready to run on a device."""

    sensor: ClassVar[str]

    @property
    def method(self) -> str:
        """The key of its preset: "default" or "paper"."""

    @classmethod
    def from_model(cls, model: Model, device: str) -> Self:
        """Parse the members of `model`. Raise `InputError` if they are invalid."""


def resolve_detector[SensorDetector: Detector](
    detector_type: type[SensorDetector],
    model: SensorDetector | Model | PathLike | None,
    *,
    method: str | None = None,
    device: str | None = None,
    bundled_path: Path | None = None,
) -> SensorDetector:
    """Return a detector for the `model` argument of a public function.

    A detector is returned unchanged, on its own device. See `resolve_model` for the rest.
    """
    device = resolve_device(device)
    if isinstance(model, detector_type):
        check_method(method, model.method)
        return model
    resolved = resolve_model(model, detector_type.sensor, method=method, bundled_path=bundled_path)
    return _build_detector(detector_type, resolved, device)  # type: ignore[return-value]


@lru_cache(maxsize=CACHED_DETECTOR_COUNT)
def _build_detector(detector_type: type[Detector], model: Model, device: str) -> Detector:
    with add_error_context(model.name or "the model"):
        return detector_type.from_model(model, device)
