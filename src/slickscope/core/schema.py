"""The schema of `result.json` and of a model's `card.json`, for writers and readers alike.

docs/results.md describes the keys. pydantic is slow to import, so import this module only when
a command runs.
"""

import reprlib
from collections.abc import Mapping
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from slickscope.core.errors import InputError
from slickscope.core.settings import parse_time

if TYPE_CHECKING:
    from slickscope.core.arrays import UInt8Array

type Verdict = Literal["oil", "clear", "cannot_assess"]
type MatchVerdict = Literal["match", "inconclusive", "unknown"]
type Quantity = Annotated[float, Field(strict=True, ge=0, allow_inf_nan=False)]
type Longitude = Annotated[float, Field(strict=True, ge=-360, le=360)]
type Latitude = Annotated[float, Field(strict=True, ge=-90, le=90)]
type VolumeRange = tuple[Quantity, Quantity | None]  # minimum and maximum, in cubic meters
type UtcTime = Annotated[datetime, AfterValidator(parse_time)]


class Record(BaseModel):
    """A JSON object. Keys that only one sensor writes are preserved as extra attributes."""

    model_config = ConfigDict(extra="allow", defer_build=True)

    @classmethod
    def from_document(cls, document: object) -> Self:
        """Validate parsed JSON. The `InputError` names the first invalid key and its value."""
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            problem = error.errors()[0]
            key = ".".join(map(str, problem["loc"])) or "content"
            cause = problem["msg"]
            if not isinstance(problem["input"], dict):  # a missing key has its parent as input
                cause += f", got {reprlib.repr(problem['input'])}"
            raise InputError(f"invalid {key} ({cause}).") from None

    def to_document(self) -> dict[str, Any]:
        """Return the keys that were set, under their stored names."""
        return self.model_dump(by_alias=True, exclude_unset=True)


class ModelCard(Record):
    """The description of a model file's members."""

    model_config = ConfigDict(strict=True)

    format: int
    sensor: str
    method: Literal["default", "paper"]
    preprocessing: dict[str, Any]
    bands: list[float] | None = None
    parameters: dict[str, Any]
    training_data: list[dict[str, Any]]
    scores: dict[str, Any]
    version: str | None = None


class ModelIdentity(Record):
    """The model that produced a result."""

    name: str | None = None
    method: str | None = None
    sha256: str | None = None


class SlickRecord(Record):
    """A stored slick. Its attributes are those of `Slick`."""

    area_m2: Quantity | None
    length_m: Quantity | None = None
    centroid: tuple[Longitude, Latitude] | None = None
    confidence: Quantity | None = None
    kind: str = Field(default="oil", alias="class")
    time: UtcTime | None = None
    area_px: int | None = None
    centroid_px: tuple[float, float] | None = None
    appearance: str | None = None
    volume_m3: VolumeRange | None = None
    # A Shapely geometry in longitude and latitude. It is stored in `slicks.geojson`.
    geometry: Any = Field(default=None, exclude=True, repr=False)

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        """The slick as a GeoJSON feature. Its geometry is None without a georeference."""
        return {
            "type": "Feature",
            "geometry": self.geometry.__geo_interface__ if self.geometry else None,
            "properties": self.model_dump(mode="json", by_alias=True, exclude_unset=True),
        }


class Window(Record):
    """The position of a result in a series."""

    number: int
    of: int  # the number of windows


class Result(Record):
    """The keys of every `result.json`."""

    format: int
    model: ModelIdentity | None = None
    data: Literal["simulated"] | None = None
    settings: dict[str, Any] = Field(default_factory=dict, repr=False)
    version: str | None = None
    # The directory that it was read from. It is not stored.
    directory: Path = Field(default=Path(), exclude=True)

    def to_document(self) -> dict[str, Any]:
        """Return the stored keys, with the findings before the provenance."""
        document = super().to_document()
        provenance_keys = [key for key in Result.model_fields if key in document][1:]
        provenance = {key: document.pop(key) for key in provenance_keys}
        return document | provenance

    @property
    def is_simulated(self) -> bool:
        """Whether the inputs were simulated."""
        return self.data == "simulated"


class ImagingResult(Result):
    """A stored `Detection`."""

    sensor: Literal["radar", "hyperspectral", "photo"]
    verdict: Verdict
    reason: str | None = None
    warnings: list[str] = Field(default_factory=list)
    oil_area_m2: Quantity | None
    observed_fraction: Quantity
    slicks: list[SlickRecord]
    time: UtcTime | None = None
    oil_volume_m3: VolumeRange | None = None
    window: Window | None = None
    acquisition: dict[str, Any] = Field(default_factory=dict, repr=False)
    inputs: list[str | None] = Field(default_factory=list, repr=False)
    input_files: list[dict[str, Any]] = Field(default_factory=list, repr=False)
    run: dict[str, str] | None = Field(default=None, repr=False)
    # The observed area as a Shapely geometry, or None. It is stored in `observed.geojson`.
    observed: Any = Field(default=None, exclude=True, repr=False)

    @model_validator(mode="after")
    def check_verdict(self) -> Self:
        """Reject a verdict that contradicts the list of slicks."""
        if (self.verdict == "oil") != bool(self.slicks):
            raise ValueError(f"verdict {self.verdict} contradicts {len(self.slicks)} slicks")
        return self

    @cached_property
    def mask(self) -> UInt8Array:
        """The content of `mask.png`: 0 for water, 255 for oil, 128 for unobserved pixels."""
        from slickscope.core.errors import add_error_context
        from slickscope.core.io.images import read_grayscale

        path = self.directory / "mask.png"
        with add_error_context(path):
            return read_grayscale(path)

    @property
    def __geo_interface__(self) -> Mapping[str, Any]:
        """The slicks as a GeoJSON feature collection."""
        features = [slick.__geo_interface__ for slick in self.slicks]
        return {"type": "FeatureCollection", "features": features}


class IdentificationRecord(Record):
    """The oil class of one measurement."""

    measurement: str
    sample: str | None
    label: str
    confidence: Quantity
    verdict: MatchVerdict
    reason: str


class SuspectRecord(Record):
    """One candidate source of a spill."""

    sample: str
    false_match_rate: Quantity


class MatchRecord(Record):
    """The ranked sources of one measurement."""

    measurement: str
    sample: str | None
    verdict: MatchVerdict
    reason: str
    suspects: list[SuspectRecord] = Field(min_length=1)


class FluorescenceResult(Result):
    """The stored findings of `identify` (`names` is "class") or `match` ("source")."""

    sensor: Literal["fluorescence"]
    names: Literal["class", "source"]
    refused: list[str] = Field(default_factory=list)
    drift: dict[str, Any] | None = None
    identifications: list[IdentificationRecord] = Field(default_factory=list)
    matches: list[MatchRecord] = Field(default_factory=list)
    inputs: list[dict[str, Any]] = Field(default_factory=list, repr=False)

    @model_validator(mode="after")
    def check_findings(self) -> Self:
        """Reject a result without the list that `names` refers to."""
        key = "identifications" if self.names == "class" else "matches"
        if key not in self.model_fields_set:
            raise ValueError(f"{key} is missing")
        return self


type StoredResult = ImagingResult | FluorescenceResult


def parse_result(document: object) -> StoredResult:
    """Validate the content of a `result.json` against its sensor's schema."""
    if isinstance(document, dict) and document.get("sensor") == "fluorescence":
        return FluorescenceResult.from_document(document)
    return ImagingResult.from_document(document)
