"""Composition of each site's map from layers, slick labels, a graticule and a scale bar."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import shapely

from slickscope.incident.association import Associations
from slickscope.incident.records import IMAGING_SENSORS, Incident, Observation, SlickObservation
from slickscope.report.formatting import format_length, format_position
from slickscope.report.maps.graticule import Graticule, build_graticule
from slickscope.report.maps.svg_paths import encode_footprints, encode_slicks
from slickscope.report.maps.viewport import (
    HEIGHT_PX,
    WIDTH_PX,
    Geometries,
    Viewport,
    cluster_sites,
)
from slickscope.report.ticks import round_up_step

MAX_LABEL_COUNT = 12
LABEL_CLEARANCE_PX = 70
# With more slicks, outlines are thinner, because bold ones would exaggerate the oil area.
DENSE_SLICK_COUNT = 100
# A site gets an additional detail map if that magnifies its slicks by more than this factor.
MIN_DETAIL_MAGNIFICATION = 4
MIN_SCALE_BAR_PX = WIDTH_PX / 9


@dataclass(frozen=True, kw_only=True)
class SensorLayer:
    """The SVG path data of one sensor."""

    sensor: str
    footprint_path: str
    superseded_path: str
    slick_path: str


@dataclass(frozen=True)
class SlickLabel:
    slick: SlickObservation
    x_percent: float
    y_percent: float


@dataclass(frozen=True)
class ScaleBar:
    width_percent: float
    label: str


@dataclass(frozen=True, kw_only=True)
class Map:
    caption: str
    layers: list[SensorLayer]
    is_dense: bool
    labels: list[SlickLabel]
    graticule: Graticule
    scale_bar: ScaleBar


@dataclass(frozen=True)
class _Site:
    """Observations that are shown on the same map, and their georeferenced slicks."""

    observations: list[Observation]
    slicks: list[SlickObservation]

    @property
    def extent(self) -> Geometries:
        footprints = [observation.footprint for observation in self.observations]
        return [*footprints, *_get_geometries(self.slicks)]


def build_maps(incident: Incident, associations: Associations) -> Iterator[Map]:
    """Yield an overview of each site, followed by a detail map if its slicks are small."""
    for site in _group_by_site(incident):
        overview = Viewport.from_geometries(site.extent)
        yield _build_map(site, overview, associations, caption_prefix="Centred on")
        if site.slicks:
            detail = Viewport.from_geometries(_get_geometries(site.slicks))
            if detail.pixel_size_m * MIN_DETAIL_MAGNIFICATION < overview.pixel_size_m:
                yield _build_map(site, detail, associations, caption_prefix="Detail of the oil at")


def _group_by_site(incident: Incident) -> list[_Site]:
    """Return the sites, those with oil first, because the first map is beside the summary."""
    slicks_by_observation: dict[Observation, list[SlickObservation]] = {}
    for item in incident.georeferenced_slicks:
        slicks_by_observation.setdefault(item.observation, []).append(item)
    singletons = [
        _Site([observation], slicks_by_observation.get(observation, []))
        for observation in incident.observations
        if observation.footprint is not None or observation in slicks_by_observation
    ]
    sites = []
    for indices in cluster_sites([singleton.extent for singleton in singletons]):
        observations = [singletons[index].observations[0] for index in indices]
        slicks = [item for index in indices for item in singletons[index].slicks]
        sites.append(_Site(observations, slicks))
    return sorted(sites, key=lambda site: not site.slicks)


def _build_map(
    site: _Site, viewport: Viewport, associations: Associations, *, caption_prefix: str
) -> Map:
    current_slicks = [item for item in site.slicks if item in associations.current]
    return Map(
        caption=f"{caption_prefix} {format_position(viewport.center)}.",
        layers=list(_build_layers(site, viewport, associations)),
        is_dense=len(site.slicks) > DENSE_SLICK_COUNT,
        labels=list(_position_labels(current_slicks, viewport)),
        graticule=build_graticule(viewport),
        scale_bar=_build_scale_bar(viewport),
    )


def _build_layers(
    site: _Site, viewport: Viewport, associations: Associations
) -> Iterator[SensorLayer]:
    for sensor in IMAGING_SENSORS:
        footprints = [item.footprint for item in site.observations if item.sensor == sensor]
        if not footprints:
            continue
        slicks = [item for item in site.slicks if item.observation.sensor == sensor]
        superseded = [item for item in slicks if item in associations.superseded]
        latest = [item for item in slicks if item not in associations.superseded]
        yield SensorLayer(
            sensor=sensor,
            footprint_path=encode_footprints(footprints, viewport),
            superseded_path=encode_slicks(_get_geometries(superseded), viewport),
            slick_path=encode_slicks(_get_geometries(latest), viewport),
        )


def _position_labels(
    slicks: Sequence[SlickObservation], viewport: Viewport
) -> Iterator[SlickLabel]:
    """Label the top of the largest slicks, unless that hides a larger slick or another label."""
    largest_first = sorted(slicks, key=lambda item: -(item.slick.area_m2 or 0))
    obstacles: list[shapely.Geometry] = []
    for item in largest_first[:MAX_LABEL_COUNT]:
        polygon_px = shapely.transform(item.slick.geometry, viewport.georeference.from_lonlat)
        vertices_px = shapely.get_coordinates(polygon_px)
        anchor = shapely.Point(vertices_px[vertices_px[:, 1].argmin()])
        if not shapely.dwithin(anchor, obstacles, LABEL_CLEARANCE_PX).any():
            obstacles += [polygon_px, anchor.buffer(LABEL_CLEARANCE_PX)]
            yield SlickLabel(item, 100 * anchor.x / WIDTH_PX, 100 * anchor.y / HEIGHT_PX)


def _build_scale_bar(viewport: Viewport) -> ScaleBar:
    length_m = round_up_step(MIN_SCALE_BAR_PX * viewport.pixel_size_m)
    return ScaleBar(100 * length_m / viewport.pixel_size_m / WIDTH_PX, format_length(length_m))


def _get_geometries(slicks: Iterable[SlickObservation]) -> list[shapely.Geometry]:
    return [item.slick.geometry for item in slicks]
