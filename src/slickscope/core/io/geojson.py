"""Reading and writing of GeoJSON (RFC 7946)."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from affine import Affine

from slickscope.core import limits
from slickscope.core.errors import InputError, add_error_context
from slickscope.core.geo.georeference import Georeference
from slickscope.core.io.text import MALFORMED_JSON_ERRORS, read_json, to_json

# Exceeds any real coordinate in meters, feet or pixels.
MAX_COORDINATE = 1e9
# Some sources use longitudes from 0 to 360.
MAX_LONLAT = (360, 90)

# A geometry and its properties.
type Feature = tuple[shapely.Geometry, Mapping[str, Any]]


def write_features(path: Path, features: Iterable[Feature], **members: str) -> None:
    """Write a feature collection with one feature per line. `members` are extra top-level keys."""
    header = {"type": "FeatureCollection", **members}
    header_text = ", ".join(f"{to_json(key)}: {to_json(value)}" for key, value in header.items())
    # GEOS serializes the geometries, which avoids a Python object for every coordinate.
    features_text = ",\n".join(
        f'{{"type": "Feature", "properties": {to_json(properties)}, '
        f'"geometry": {shapely.to_geojson(geometry)}}}'
        for geometry, properties in _unify_polygon_types(list(features))
    )
    path.write_text(f'{{{header_text}, "features": [\n{features_text}\n]}}\n', encoding="utf-8")


def read_polygons(path: Path, *, is_geographic: bool = True) -> list[Feature]:
    """Read the nonempty polygons of a feature collection, a feature or a geometry.

    If `is_geographic`, they are converted to longitude and latitude: QGIS writes a layer's own
    coordinates with a `crs` member, as the 2008 specification allowed. Otherwise the coordinates
    are returned unchanged.
    """
    with add_error_context(path):
        _check_size(path)
        geometries, properties, crs = _parse_document(read_json(path))
        _check_polygons(geometries)
        if is_geographic and geometries:
            geometries = _convert_to_lonlat(geometries, crs)
    features = zip(geometries, properties, strict=True)
    return [(geometry, values) for geometry, values in features if not geometry.is_empty]


def _unify_polygon_types(features: list[Feature]) -> list[Feature]:
    """Convert a mixture of polygons and multipolygons, which OpenDrift cannot read."""
    if {geometry.geom_type for geometry, _ in features} != {"Polygon", "MultiPolygon"}:
        return features
    return [
        (shapely.multipolygons(shapely.get_parts(geometry)), properties)
        for geometry, properties in features
    ]


def _check_size(path: Path) -> None:
    """Check the limits by counting brackets, since parsing needs 20 times the file's size."""
    limits.TEXT_BYTES.check(path.stat().st_size)
    content = path.read_bytes().translate(None, b" \t\r\n\0")
    limits.POLYGONS.check(content.count(b"]]]"))
    limits.VERTICES.check(content.count(b"[") + content.count(b"{"))


def _parse_document(
    document: object,
) -> tuple[list[shapely.Geometry], list[dict[str, Any]], str | None]:
    """Return the geometries, their properties and the name of the document's CRS."""
    error = InputError("not a GeoJSON feature collection. Export the file again.")
    if not isinstance(document, dict) or not document:
        raise error
    if "shapes" in document:
        raise InputError("a Labelme file is not GeoJSON. Export its shapes as a mask or GeoJSON.")
    try:
        features = [feature for feature in _get_features(document) if feature["geometry"]]
        with np.errstate(invalid="ignore"):
            geometries = [shapely.geometry.shape(feature["geometry"]) for feature in features]
        properties = [dict(feature.get("properties") or {}) for feature in features]
        crs = document["crs"]["properties"]["name"] if document.get("crs") else None
    except (*MALFORMED_JSON_ERRORS, shapely.errors.ShapelyError):
        raise error from None
    return geometries, properties, str(crs) if crs else None


def _get_features(document: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the features of a collection. A feature or a geometry is a collection of one."""
    if "features" in document:
        return list(document["features"])
    if "geometry" in document:
        return [document]
    return [{"geometry": document}]


def _check_polygons(geometries: list[shapely.Geometry]) -> None:
    if any(shapely.get_dimensions(geometry) != 2 for geometry in geometries):
        raise InputError("expected polygons, got points or lines. Draw each slick as a polygon.")
    if not (np.abs(shapely.get_coordinates(geometries)) < MAX_COORDINATE).all():
        raise InputError(
            f"coordinates must be finite and below {MAX_COORDINATE:g} in magnitude. "
            "Export the file again."
        )


def _convert_to_lonlat(
    geometries: list[shapely.Geometry], crs: str | None
) -> list[shapely.Geometry]:
    if crs is not None:
        georeference = Georeference(Affine.identity(), crs)
        geometries = list(shapely.transform(geometries, georeference.to_lonlat))
    if not (np.abs(shapely.get_coordinates(geometries)) <= MAX_LONLAT).all():
        raise InputError("the coordinates are not degrees. Export the file in WGS 84 (EPSG:4326).")
    return geometries
