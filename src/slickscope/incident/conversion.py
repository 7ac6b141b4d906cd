"""Conversion of validated results (`core.schema`) to the records of an incident."""

from collections.abc import Iterator
from pathlib import PureWindowsPath

import shapely

from slickscope.core import schema
from slickscope.core.io.text import to_json
from slickscope.incident.records import Analysis, Finding, Observation, Provenance, SlickRecord
from slickscope.incident.text import replace_unprintable

DRIFT_WARNING = "these spectra differ from the library: the instrument may have drifted."
PROMPT_SETTING = "points"  # only `photo outline` has this setting


def build_observation(
    result: schema.ImagingResult, *, name: str, recording_name: str
) -> Observation:
    return Observation(
        name=name,
        directory=result.directory,
        input_names=list_input_names(result),
        provenance=_build_provenance(result),
        is_simulated=result.is_simulated,
        warnings=tuple(map(replace_unprintable, result.warnings)),
        sensor=result.sensor,
        recording_name=recording_name,
        verdict=result.verdict,
        reason=_sanitize_optional(result.reason),
        time=result.time,
        area_m2=None if result.verdict == "cannot_assess" else result.oil_area_m2,
        volume_m3=result.oil_volume_m3,
        observed_fraction=result.observed_fraction,
        is_prompted=PROMPT_SETTING in result.settings,
        footprint=_compute_footprint(result),
        slicks=tuple(map(_build_slick, result.slicks)),
    )


def build_analysis(result: schema.FluorescenceResult, *, name: str) -> Analysis:
    warnings = [replace_unprintable(message) for message in result.refused]
    if result.drift and result.drift.get("drifted"):
        warnings.append(DRIFT_WARNING)
    return Analysis(
        name=name,
        directory=result.directory,
        input_names=list_input_names(result),
        provenance=_build_provenance(result),
        is_simulated=result.is_simulated,
        warnings=tuple(warnings),
        target=result.names,
        findings=tuple(_build_findings(result)),
    )


def list_input_names(result: schema.StoredResult) -> tuple[str, ...]:
    if isinstance(result, schema.FluorescenceResult):
        paths = [entry.get("path") for entry in result.inputs]
    else:
        paths = list(result.inputs)
    return tuple(_strip_directories(str(path)) for path in paths if path)


def _compute_footprint(result: schema.ImagingResult) -> shapely.Geometry | None:
    """Return the region in which oil would have been detected."""
    if PROMPT_SETTING in result.settings:
        geometries = [slick.geometry for slick in result.slicks if slick.geometry is not None]
        return shapely.union_all(geometries) if geometries else None
    return None if result.verdict == "cannot_assess" else result.observed


def _build_slick(slick: schema.SlickRecord) -> SlickRecord:
    return SlickRecord(
        class_name=replace_unprintable(slick.kind) or "oil",
        area_m2=slick.area_m2,
        length_m=slick.length_m,
        centroid=slick.centroid,
        confidence=slick.confidence,
        appearance=_sanitize_optional(slick.appearance),
        volume_m3=slick.volume_m3,
        geometry=slick.geometry,
    )


def _build_findings(result: schema.FluorescenceResult) -> Iterator[Finding]:
    if result.names == "class":
        for identification in result.identifications:
            yield _build_finding(identification, identification.label, identification.confidence)
    else:
        for match in result.matches:
            best_suspect = match.suspects[0]
            yield _build_finding(match, best_suspect.sample, best_suspect.false_match_rate)


def _build_finding(
    record: schema.IdentificationRecord | schema.MatchRecord, candidate: str, probability: float
) -> Finding:
    return Finding(
        measurement=replace_unprintable(record.measurement),
        sample=replace_unprintable(record.sample or record.measurement),
        verdict=record.verdict,
        reason=replace_unprintable(record.reason),
        candidate=replace_unprintable(candidate),
        probability=probability,
    )


def _build_provenance(result: schema.StoredResult) -> Provenance:
    model = result.model
    return Provenance(
        sensor=result.sensor,
        version=_sanitize_optional(result.version) or "unknown",
        model_name=_sanitize_optional(model.name) if model else None,
        model_sha256=_sanitize_optional(model.sha256) if model else None,
        settings_text=replace_unprintable("; ".join(_format_settings(result))),
    )


def _format_settings(result: schema.StoredResult) -> Iterator[str]:
    """Yield "name = value" for each setting that is not unset, disabled or empty."""
    for name, value in result.settings.items():
        if isinstance(value, str):
            yield f"{name} = {_strip_directories(value)}"
        elif value is not None and value is not False and value not in ([], {}):
            yield f"{name} = {to_json(value)}"


def _strip_directories(path: str) -> str:
    """Return the file name. Results of release 0.1.0 contain paths, which may be private."""
    return replace_unprintable(PureWindowsPath(path).name)  # accepts both separators


def _sanitize_optional(text: str | None) -> str | None:
    return None if text is None else replace_unprintable(text)
