"""Rendering of the report's self-contained HTML page."""

from collections.abc import Sequence

from slickscope import __version__
from slickscope.incident.association import MAX_TIME_GAP_S, Associations
from slickscope.incident.records import Incident, Provenance, ResultRecord, SlickObservation
from slickscope.incident.text import replace_unprintable
from slickscope.report.embedding import Download, embed_overview_images
from slickscope.report.formatting import format_time_range
from slickscope.report.maps.layout import build_maps
from slickscope.report.maps.viewport import HEIGHT_PX, WIDTH_PX
from slickscope.report.rendering import render_template
from slickscope.report.summary import Summary
from slickscope.report.timeline import HOUR_S, build_timeline

# The page's tables are truncated. The exports are complete.
MAX_LISTED_SLICKS = 25
MAX_LISTED_MULTISENSOR_SLICKS = 6


def render_page(
    incident: Incident,
    associations: Associations,
    *,
    title: str,
    summary: Summary,
    downloads: Sequence[Download],
) -> str:
    times = [observation.time for observation in incident.observations if observation.time]
    mapped_sensors = {item.observation.sensor for item in incident.georeferenced_slicks}
    return render_template(
        "page.html",
        title=replace_unprintable(title),
        incident=incident,
        associations=associations,
        summary=summary,
        time_range=format_time_range(times[0], times[-1]) if times else None,
        maps=list(build_maps(incident, associations)),
        map_size_px=(WIDTH_PX, HEIGHT_PX),
        timeline=build_timeline(incident),
        has_sensor_comparison=len(mapped_sensors) > 1,
        listed_multisensor_slicks=associations.multisensor_slicks[:MAX_LISTED_MULTISENSOR_SLICKS],
        max_time_gap_hours=MAX_TIME_GAP_S // HOUR_S,
        overview_images=embed_overview_images(incident),
        listed_slicks=_rank_slicks(incident, associations)[:MAX_LISTED_SLICKS],
        downloads=downloads,
        results_by_provenance=_group_by_provenance(incident),
        version=__version__,
    )


def _rank_slicks(incident: Incident, associations: Associations) -> list[SlickObservation]:
    """Sort by descending area, with superseded slicks last."""
    return sorted(
        incident.slicks,
        key=lambda item: (item in associations.superseded, -(item.slick.area_m2 or 0)),
    )


def _group_by_provenance(incident: Incident) -> dict[Provenance, list[ResultRecord]]:
    groups: dict[Provenance, list[ResultRecord]] = {}
    for result in incident.results:
        groups.setdefault(result.provenance, []).append(result)
    return groups
