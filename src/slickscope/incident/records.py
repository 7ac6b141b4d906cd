"""The data types of an incident.

Observations and slicks are compared by identity (`eq=False`), so they are cheap to hash and two
slicks with equal values remain distinct.
"""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Literal

import shapely

from slickscope.core.detection import Verdict
from slickscope.core.series import aggregate_verdicts

IMAGING_SENSORS = ("radar", "hyperspectral", "photo")  # in display order

type LonLat = tuple[float, float]
type VolumeRange = tuple[float, float | None]  # minimum and maximum in m3; None if unbounded
type AnalysisTarget = Literal["class", "source"]


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """The version, model and settings that produced a result. Many results have equal values."""

    sensor: str
    version: str
    model_name: str | None
    model_sha256: str | None
    settings_text: str


@dataclass(frozen=True, eq=False, kw_only=True)
class ResultRecord:
    """The fields that the results of all sensors have in common."""

    name: str  # unique within the incident
    directory: Path
    input_names: tuple[str, ...]
    provenance: Provenance
    is_simulated: bool
    warnings: tuple[str, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class SlickRecord:
    """A slick read from a result. `centroid` and `geometry` are None without a georeference."""

    class_name: str
    area_m2: float | None
    length_m: float | None
    centroid: LonLat | None
    confidence: float | None
    appearance: str | None  # the name of a Bonn Agreement code
    volume_m3: VolumeRange | None
    geometry: shapely.Geometry | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Observation(ResultRecord):
    """An imaging sensor's result for one image, one cube or one window of a recording."""

    sensor: str
    recording_name: str  # `name` without the window number
    verdict: Verdict
    reason: str | None
    time: datetime | None
    area_m2: float | None
    volume_m3: VolumeRange | None
    observed_fraction: float
    is_prompted: bool  # segmented from a box or clicks, so the rest of the image was not searched
    footprint: shapely.Geometry | None  # the region in which oil would have been detected
    slicks: tuple[SlickRecord, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class SlickObservation:
    """A slick with its observation. The same oil has one of these for each time it is detected."""

    number: int  # unique within the incident, from 1
    observation: Observation
    slick: SlickRecord


@dataclass(frozen=True, kw_only=True)
class Finding:
    """The class or source of one fluorescence measurement."""

    measurement: str
    sample: str  # the physical sample, which may be measured several times
    verdict: str
    reason: str
    candidate: str  # the best-ranked class or source; established only if `verdict` is "match"
    probability: float  # the confidence of a class, or the false-match rate of a source


@dataclass(frozen=True, eq=False, kw_only=True)
class Analysis(ResultRecord):
    """A fluorescence result."""

    target: AnalysisTarget
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class Incident:
    """The results of one spill."""

    observations: tuple[Observation, ...]  # in chronological order; those without a time last
    analyses: tuple[Analysis, ...]

    @property
    def results(self) -> tuple[ResultRecord, ...]:
        return *self.observations, *self.analyses

    @cached_property
    def slicks(self) -> tuple[SlickObservation, ...]:
        """The slicks of all observations, numbered consecutively."""
        pairs = (
            (observation, slick)
            for observation in self.observations
            for slick in observation.slicks
        )
        return tuple(
            SlickObservation(number=number, observation=observation, slick=slick)
            for number, (observation, slick) in enumerate(pairs, start=1)
        )

    @cached_property
    def georeferenced_slicks(self) -> tuple[SlickObservation, ...]:
        return tuple(item for item in self.slicks if item.slick.geometry is not None)

    @property
    def verdict(self) -> Verdict | None:
        """The aggregate verdict of the observations, or None if there are none."""
        if not self.observations:
            return None
        return aggregate_verdicts([observation.verdict for observation in self.observations])

    def select_observations(self, sensor: str) -> list[Observation]:
        return [observation for observation in self.observations if observation.sensor == sensor]

    def select_findings(self, target: AnalysisTarget) -> list[Finding]:
        return [
            finding
            for analysis in self.analyses
            if analysis.target == target
            for finding in analysis.findings
        ]
