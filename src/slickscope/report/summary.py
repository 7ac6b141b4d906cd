"""The report's headline, key figures and summary sentences.

Several observations may show the same oil, so areas and volumes are never summed across them.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from slickscope.core.formatting import format_area, format_percentage
from slickscope.incident.association import Associations
from slickscope.incident.records import (
    IMAGING_SENSORS,
    AnalysisTarget,
    Finding,
    Incident,
    Observation,
    VolumeRange,
)
from slickscope.report.formatting import (
    format_count,
    format_fraction,
    format_list,
    format_sentence,
    format_time,
    format_volume,
)

SENSOR_TITLES = {"radar": "Radar", "hyperspectral": "Hyperspectral imaging", "photo": "Photography"}
TARGET_TITLES: dict[AnalysisTarget, str] = {"class": "Class of oil", "source": "Source"}


@dataclass(frozen=True)
class KeyFigure:
    title: str
    value: str | None  # None if it is not established
    note: str


@dataclass(frozen=True, kw_only=True)
class Summary:
    headline: str
    simulation_notice: str | None
    key_figures: tuple[KeyFigure, ...]
    sentences: tuple[str, ...]

    def format_lines(self) -> tuple[str, ...]:
        """Return the summary as plain text, without the key figures."""
        notices = [self.simulation_notice] if self.simulation_notice else []
        return f"{self.headline}.", *notices, *self.sentences


def summarize_incident(incident: Incident, associations: Associations) -> Summary:
    return Summary(
        headline=_select_headline(incident),
        simulation_notice=_format_simulation_notice(incident),
        key_figures=(*_build_quantity_figures(incident), *_build_fluorescence_figures(incident)),
        sentences=(*_describe_results(incident, associations), *_describe_limitations(incident)),
    )


def _select_headline(incident: Incident) -> str:
    verdicts = {observation.verdict for observation in incident.observations}
    if not verdicts:
        return "Samples were analysed, but not the sea"
    if "oil" in verdicts:
        return "Oil was found"
    if verdicts == {"clear"}:
        return "No oil was found in the sea that was observed"
    if "clear" in verdicts:
        return "No oil was found, but not every observation could be assessed"
    return "The sea could not be assessed"


def _format_simulation_notice(incident: Incident) -> str | None:
    simulated_names = [result.name for result in incident.results if result.is_simulated]
    if not simulated_names:
        return None
    if len(simulated_names) == len(incident.results):
        return "This incident is simulated. No real oil was observed."
    return f"Some results are simulated: {format_list(simulated_names)}."


def _build_quantity_figures(incident: Incident) -> Iterator[KeyFigure]:
    if incident.verdict != "oil":
        return
    areas_m2 = {
        observation: observation.area_m2
        for observation in incident.observations
        if observation.slicks and observation.area_m2 is not None
    }
    if areas_m2:
        observation, area_m2 = max(areas_m2.items(), key=lambda item: item[1])
        yield KeyFigure(
            "Largest area in one observation",
            format_area(area_m2),
            _format_sensor_and_time(observation),
        )
    else:
        yield KeyFigure("Area of oil", None, "No observation has a measured area")
    if max_volume := _find_max_volume(incident):
        observation, volume_m3 = max_volume
        yield KeyFigure(
            "Volume in one photo", format_volume(volume_m3), _format_sensor_and_time(observation)
        )


def _build_fluorescence_figures(incident: Incident) -> Iterator[KeyFigure]:
    for target, title in TARGET_TITLES.items():
        findings = incident.select_findings(target)
        if matches := _select_matches(findings):
            candidates = format_list(match.candidate for match in matches)
            note = f"Matched in {len(matches):,} of {_format_sample_count(findings)}"
            yield KeyFigure(title, candidates, note)
        elif findings:
            yield KeyFigure(title, None, "No sample matched")


def _format_sensor_and_time(observation: Observation) -> str:
    sensor = observation.sensor.capitalize()
    return f"{sensor}, {format_time(observation.time)}" if observation.time else sensor


def _find_max_volume(incident: Incident) -> tuple[Observation, VolumeRange] | None:
    """Return the observation whose volume has the largest lower bound, and that volume."""
    volumes = [
        (observation, observation.volume_m3)
        for observation in incident.observations
        if observation.volume_m3
    ]
    return max(volumes, key=lambda item: item[1][0], default=None)


def _describe_results(incident: Incident, associations: Associations) -> Iterator[str]:
    for sensor in IMAGING_SENSORS:
        if observations := incident.select_observations(sensor):
            yield " ".join(_describe_sensor(SENSOR_TITLES[sensor], observations))
    if slicks := associations.multisensor_slicks:
        sensors = format_list(view.observation.sensor for views in slicks for view in views)
        yield f"More than one sensor observed {format_count(len(slicks), 'slick')}: {sensors}."
    if max_volume := _find_max_volume(incident):
        observation, volume_m3 = max_volume
        yield (
            f"From its appearance, the oil in the photo {observation.name} has a volume of "
            f"{format_volume(volume_m3)}. Oil outside the photo is not counted."
        )
    for target in TARGET_TITLES:
        if findings := incident.select_findings(target):
            yield _describe_findings(target, findings)


def _describe_limitations(incident: Incident) -> Iterator[str]:
    if unmapped_count := len(incident.slicks) - len(incident.georeferenced_slicks):
        yield f"With no georeference, {format_count(unmapped_count, 'slick')} cannot be mapped."
    if results_with_warnings := [result for result in incident.results if result.warnings]:
        result_count = format_count(len(results_with_warnings), "result")
        yield f"Read the warnings on {result_count} before acting."
    if incident.observations:
        yield "Nothing is known of the sea that was not observed: it may contain oil."


def _describe_sensor(title: str, observations: Sequence[Observation]) -> Iterator[str]:
    positives = [item for item in observations if item.verdict == "oil"]
    negatives = [item for item in observations if item.verdict == "clear"]
    unassessed = [item for item in observations if item.verdict == "cannot_assess"]
    if positives and len(observations) == 1:
        yield f"{title} found {_describe_slicks(positives[0])}."
    elif positives:
        yield f"{title} found oil in {len(positives):,} of {len(observations):,} observations."
        yield from _describe_positives(positives, negatives)
    elif negatives:
        yield (
            f"{title} found no oil in {format_count(len(negatives), 'observation')}, "
            f"with {_format_observed_range(negatives)} of the scene observed."
        )
    if unassessed:
        subject = "It" if positives or negatives else title
        reasons = format_list(item.reason or "no reason is recorded" for item in unassessed)
        yield format_sentence(
            f"{subject} could not assess {format_count(len(unassessed), 'observation')}: {reasons}"
        )


def _describe_positives(
    positives: Sequence[Observation], negatives: Sequence[Observation]
) -> Iterator[str]:
    """Describe the latest and the largest of one sensor's observations that contain oil."""
    # `max` returns the first of equal items, so reversing prefers the latest.
    largest = max(reversed(positives), key=lambda item: (item.area_m2 or 0, len(item.slicks)))
    latest = positives[-1]
    # "The latest" is meaningful only if its time is known and differs from the previous one.
    is_tied = len(positives) > 1 and positives[-2].time == latest.time
    latest_time = None if is_tied else latest.time

    if latest_time:
        subject = "The latest of these" if len(positives) > 1 else "That observation"
        yield f"{subject} had {_describe_slicks(latest)}."
    if not latest_time or largest is not latest:
        yield f"The maximum was {_describe_slicks(largest)}."
    if latest_time and (
        later_negatives := [item for item in negatives if item.time and item.time > latest_time]
    ):
        later_count = format_count(len(later_negatives), "later observation")
        yield f"In {later_count}, no oil was found in the observed area."
    unmeasured = [item for item in positives if item.area_m2 is None]
    if largest.area_m2 and unmeasured:
        yield f"The area is unknown in {len(unmeasured):,} of them."


def _describe_slicks(observation: Observation) -> str:
    area_m2 = observation.area_m2
    area = "of unknown area" if area_m2 is None else f"covering {format_area(area_m2)}"
    time = f" at {format_time(observation.time)} UTC" if observation.time else ""
    return f"{format_count(len(observation.slicks), 'slick')} {area}{time}"


def _format_observed_range(observations: Sequence[Observation]) -> str:
    fractions = [observation.observed_fraction for observation in observations]
    minimum = format_fraction(min(fractions))
    maximum = format_fraction(max(fractions))
    return minimum if minimum == maximum else f"{minimum} to {maximum}"


def _describe_findings(target: AnalysisTarget, findings: Sequence[Finding]) -> str:
    verdict_counts = Counter(finding.verdict for finding in findings)
    unmatched = format_list(
        f"{verdict_counts[verdict]:,} {verdict}"
        for verdict in ("inconclusive", "unknown")
        if verdict_counts[verdict]
    )
    if verdict_counts["match"]:
        description = _describe_matches(target, findings)
        if unmatched:
            description += f" Not established for the rest: {unmatched}."
        return description
    subject = "The class of oil" if target == "class" else "The source"
    if len(findings) == 1:
        return f"{subject} is not established: the verdict is {findings[0].verdict}."
    return f"{subject} is not established: of {_format_sample_count(findings)}, {unmatched}."


def _describe_matches(target: AnalysisTarget, findings: Sequence[Finding]) -> str:
    matches = _select_matches(findings)
    if len(findings) == 1:
        clause = f"The sample {matches[0].sample} matches"
    else:
        verb = "matches" if len(matches) == 1 else "match"
        clause = f"Of {_format_sample_count(findings)}, {len(matches):,} {verb}"
    candidates = format_list(match.candidate for match in matches)
    is_plural = len({match.candidate for match in matches}) > 1
    if target == "class":
        noun = "classes" if is_plural else "class"
        return f"{clause} the oil {noun} {candidates}. A class does not name a source."
    noun = "sources" if is_plural else "source"
    max_rate = format_percentage(max(match.probability for match in matches))
    rate = f"at most {max_rate}" if len(matches) > 1 else max_rate
    return f"{clause} the suspect {noun} {candidates}, with a false-match rate of {rate}."


def _select_matches(findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.verdict == "match"]


def _format_sample_count(findings: Sequence[Finding]) -> str:
    """Count distinct samples, so that repeated measurements are not reported as more samples."""
    sample_count = len({finding.sample for finding in findings})
    samples = format_count(sample_count, "sample")
    if len(findings) > sample_count:
        return f"{len(findings):,} measurements of {samples}"
    return samples
