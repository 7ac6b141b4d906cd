"""Zipped shapefiles in the form that the drift models NOAA GNOME and OpenDrift accept."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyogrio.raw
import shapely

from slickscope.core.arrays import AnyArray
from slickscope.report.archives import create_zip_archive
from slickscope.report.slick_table import COLUMNS, CellValue, SlickRow, select_georeferenced_rows

# By class or Bonn Agreement appearance. GNOME reads "Thick" as 50 um, and any other value as 5 um.
GNOME_OIL_TYPES = {
    "thick_emulsion": "Thick",
    "discontinuous": "Thick",
    "continuous": "Thick",
    "thin_oil": "Thin",
    "sheen": "Thin",
    "rainbow": "Thin",
    "metallic": "Thin",
}
ADDITIVE_FIELDS = ("AREA_M2", "LEAST_M3", "MOST_M3")  # divided among the parts of a slick
MAX_DBF_TEXT_BYTES = 254
DBF_MODIFICATION_DATE = "1980-01-01"  # GDAL otherwise writes the current date
COMPRESSION_LEVEL = 3  # favors speed over size
SLIT_HALF_WIDTH_DEG = 1e-7  # about 1 cm


def write_shapefile(path: Path, rows: Sequence[SlickRow]) -> None:
    """Write the georeferenced `rows` as a zipped shapefile with one record for each polygon."""
    # Newest first, because GNOME releases all oil at the time of the first record.
    rows = sorted(
        select_georeferenced_rows(rows), key=lambda row: row.cells["time"] or "", reverse=True
    )
    geometries = np.array([open_holes(row.geometry) for row in rows], object)
    polygons, fields = _explode_records(geometries, _build_fields(rows))
    with TemporaryDirectory() as temporary_directory:
        pyogrio.raw.write(
            Path(temporary_directory, "slicks.shp"),
            shapely.to_wkb(polygons),
            list(fields.values()),
            list(fields),
            geometry_type="Polygon",
            crs="EPSG:4326",
            encoding="UTF-8",
            layer_options={"DBF_DATE_LAST_UPDATE": DBF_MODIFICATION_DATE},
        )
        member_paths = sorted(Path(temporary_directory).iterdir())
        members = {member.name: member.read_bytes() for member in member_paths}
    path.write_bytes(create_zip_archive(members, compression_level=COMPRESSION_LEVEL))


def open_holes(geometry: shapely.Geometry) -> shapely.Geometry:
    """Connect each hole to the exterior by a slit, because OpenDrift fills holes with oil."""
    slits = [slit for polygon in shapely.get_parts(geometry) for slit in _compute_slits(polygon)]
    return geometry - shapely.union_all(slits) if slits else geometry


def _compute_slits(polygon: shapely.Polygon) -> Iterator[shapely.Polygon]:
    """Yield a box from the easternmost vertex of each hole to the next ring east of it."""
    if not polygon.interiors:
        return
    vertices, ring_indices = shapely.get_coordinates(shapely.get_rings(polygon), return_index=True)
    is_edge = ring_indices[:-1] == ring_indices[1:]
    start_x, start_y = vertices[:-1][is_edge].T
    end_x, end_y = vertices[1:][is_edge].T
    _exterior, *holes = np.split(vertices, np.flatnonzero(~is_edge) + 1)
    margin = SLIT_HALF_WIDTH_DEG
    for hole in holes:
        x, y = hole[hole[:, 0].argmax()]
        crossed = np.flatnonzero((start_y > y) != (end_y > y))
        delta_x = end_x[crossed] - start_x[crossed]
        delta_y = end_y[crossed] - start_y[crossed]
        crossings_x = start_x[crossed] + (y - start_y[crossed]) * delta_x / delta_y
        next_crossing_x = min(crossings_x[crossings_x > x + margin], default=x)
        yield shapely.box(x - margin, y - margin, next_crossing_x + margin, y + margin)


def _build_fields(rows: Sequence[SlickRow]) -> dict[str, AnyArray]:
    """Return the DBF fields: GNOME's three, followed by the table's columns."""
    times = [row.observation.time for row in rows]
    oil_types = [
        GNOME_OIL_TYPES.get(row.slick.appearance or row.slick.class_name, "Unknown") for row in rows
    ]
    fields: dict[str, AnyArray] = {
        "DATE": _format_times(times, "%m/%d/%Y"),
        "TIME": _format_times(times, "%H%M"),
        "OILTYPE": np.array(oil_types, object),
    }
    for column in COLUMNS:
        values = [_truncate_text(row.cells[column.name]) for row in rows]
        fields[column.shapefile_name] = np.array(values, column.shapefile_dtype)
    return fields


def _explode_records(
    geometries: AnyArray, fields: dict[str, AnyArray]
) -> tuple[AnyArray, dict[str, AnyArray]]:
    """Split multipolygons, because OpenDrift fails on a mixture of them and polygons."""
    polygons, row_indices = shapely.get_parts(geometries, return_index=True)
    area_fractions = shapely.area(polygons) / shapely.area(geometries)[row_indices]
    exploded_fields = {name: values[row_indices] for name, values in fields.items()}
    for name in ADDITIVE_FIELDS:
        exploded_fields[name] *= area_fractions
    return polygons, exploded_fields


def _format_times(times: Sequence[datetime | None], time_format: str) -> AnyArray:
    return np.array([time.strftime(time_format) if time else None for time in times], object)


def _truncate_text(value: CellValue) -> CellValue:
    """Truncate a string to `MAX_DBF_TEXT_BYTES` of UTF-8, at a character boundary."""
    if isinstance(value, str):
        return value.encode()[:MAX_DBF_TEXT_BYTES].decode(errors="ignore")
    return value
