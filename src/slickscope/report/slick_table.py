"""The attribute table that all exports have in common, with one row for each slick."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import shapely

from slickscope.incident.association import Associations
from slickscope.incident.records import Incident, Observation, SlickObservation, SlickRecord

type CellValue = str | float | bool | None


@dataclass(frozen=True)
class Column:
    name: str
    shapefile_name: str  # at most ten characters
    shapefile_dtype: type


COLUMNS = (
    Column("slick", "SLICK", np.int32),
    Column("result", "RESULT", object),
    Column("sensor", "SENSOR", object),
    Column("time", "UTC", object),
    Column("class", "CLASS", object),
    Column("area_m2", "AREA_M2", float),
    Column("length_m", "LENGTH_M", float),
    Column("longitude", "LONGITUDE", float),
    Column("latitude", "LATITUDE", float),
    Column("confidence", "CONFIDENCE", float),
    Column("appearance", "APPEARANCE", object),
    Column("least_volume_m3", "LEAST_M3", float),
    Column("most_volume_m3", "MOST_M3", float),
    Column("current", "CURRENT", bool),
    Column("corroborated", "CORROBORAT", bool),
    Column("simulated", "SIMULATED", bool),
)


@dataclass(frozen=True, kw_only=True)
class SlickRow:
    observation: Observation
    slick: SlickRecord
    cells: dict[str, CellValue]  # by column name, in the order of `COLUMNS`

    @property
    def geometry(self) -> shapely.Geometry:
        return self.slick.geometry


def build_rows(incident: Incident, associations: Associations) -> list[SlickRow]:
    return [
        SlickRow(
            observation=item.observation, slick=item.slick, cells=_build_cells(item, associations)
        )
        for item in incident.slicks
    ]


def select_georeferenced_rows(rows: Iterable[SlickRow]) -> list[SlickRow]:
    return [row for row in rows if row.geometry is not None]


def _build_cells(item: SlickObservation, associations: Associations) -> dict[str, CellValue]:
    observation = item.observation
    slick = item.slick
    longitude, latitude = slick.centroid or (None, None)
    min_volume_m3, max_volume_m3 = slick.volume_m3 or (None, None)
    # Association needs a position, so its flags are unknown without one.
    is_georeferenced = slick.centroid is not None
    return {
        "slick": item.number,
        "result": observation.name,
        "sensor": observation.sensor,
        "time": _format_iso_time(observation.time) if observation.time else None,
        "class": slick.class_name,
        "area_m2": slick.area_m2,
        "length_m": slick.length_m,
        "longitude": longitude,
        "latitude": latitude,
        "confidence": slick.confidence,
        "appearance": slick.appearance,
        "least_volume_m3": min_volume_m3,
        "most_volume_m3": max_volume_m3,
        "current": item in associations.current if is_georeferenced else None,
        "corroborated": item in associations.corroborated if is_georeferenced else None,
        "simulated": observation.is_simulated,
    }


def _format_iso_time(time: datetime) -> str:
    return time.astimezone(UTC).isoformat().replace("+00:00", "Z")
