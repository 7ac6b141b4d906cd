"""The report's export formats: GeoJSON, KML, CSV and two zipped shapefiles."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import shapely

from slickscope.core.io.geojson import write_features
from slickscope.core.io.tables import write_csv
from slickscope.report.rendering import GENERATOR_NAME, render_template
from slickscope.report.shapefile import write_shapefile
from slickscope.report.slick_table import COLUMNS, SlickRow, select_georeferenced_rows


@dataclass(frozen=True, kw_only=True)
class ExportFormat:
    suffix: str  # appended to the stem of the page
    title: str
    purpose: str
    media_type: str
    write: Callable[[Path, Sequence[SlickRow]], None]
    requires_georeference: bool = True

    def get_path(self, page_path: Path) -> Path:
        return page_path.with_name(page_path.stem + self.suffix)


def _write_geojson(path: Path, rows: Sequence[SlickRow]) -> None:
    rows = select_georeferenced_rows(rows)
    geometries = shapely.orient_polygons([row.geometry for row in rows])
    features = zip(geometries, (row.cells for row in rows), strict=True)
    write_features(path, features, generator=GENERATOR_NAME)


def _write_kml(path: Path, rows: Sequence[SlickRow]) -> None:
    placemarks = (
        (row, _format_kml_polygons(row.geometry)) for row in select_georeferenced_rows(rows)
    )
    kml = render_template("slicks.kml", placemarks=placemarks)
    path.write_text(kml, encoding="utf-8", newline="\n")


def _format_kml_polygons(geometry: shapely.Geometry) -> list[list[str]]:
    """Return the coordinates of each polygon's rings: first the exterior, then the holes."""
    return [
        [_format_kml_ring(ring) for ring in shapely.get_rings(polygon)]
        for polygon in shapely.get_parts(geometry)
    ]


def _format_kml_ring(ring: shapely.LinearRing) -> str:
    vertices = shapely.get_coordinates(ring).tolist()
    return " ".join([f"{longitude:.7f},{latitude:.7f}" for longitude, latitude in vertices])


def _write_csv(path: Path, rows: Sequence[SlickRow]) -> None:
    write_csv(path, {column.name: [row.cells[column.name] for row in rows] for column in COLUMNS})


def _write_current_shapefile(path: Path, rows: Sequence[SlickRow]) -> None:
    write_shapefile(path, [row for row in rows if row.cells["current"]])


EXPORTS = (
    ExportFormat(
        suffix=".geojson",
        title="GeoJSON",
        purpose="Every slick, for a GIS",
        media_type="application/geo+json",
        write=_write_geojson,
    ),
    ExportFormat(
        suffix=".kml",
        title="KML",
        purpose="Every slick, for Google Earth",
        media_type="application/vnd.google-earth.kml+xml",
        write=_write_kml,
    ),
    ExportFormat(
        suffix=".csv",
        title="CSV",
        purpose="Every slick, for a spreadsheet",
        media_type="text/csv",
        write=_write_csv,
        requires_georeference=False,
    ),
    ExportFormat(
        suffix=".zip",
        title="Shapefile",
        purpose="Every slick, with GNOME's fields",
        media_type="application/zip",
        write=write_shapefile,
    ),
    ExportFormat(
        suffix="-current.zip",
        title="For a drift model",
        purpose="Current slicks only, for GNOME or OpenDrift",
        media_type="application/zip",
        write=_write_current_shapefile,
    ),
)
