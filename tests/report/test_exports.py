"""The exports, as GDAL and other independent parsers read them."""

import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyogrio.raw
import pyproj
import pytest
import rasterio
import rasterio.warp
import shapely
from result_builders import (
    ANTIMERIDIAN,
    ARCTIC_ANTIMERIDIAN,
    NEAR_NORTH_POLE,
    NORTH_SEA,
    make_square_mask,
    read_csv_rows,
    read_page_text,
    update_manifest,
    write_detection,
)

from slickscope.report import report

VECTOR_FILE_NAMES = ("report.geojson", "report.kml", "report.zip", "report-current.zip")
RING_MASK = make_square_mask(0, 200, side_m=300) & ~make_square_mask(0, 200, side_m=100)
RING_AREA_M2 = 80_000
NAME_WITH_MARKUP = "=1+1 <b>&amp;\"Ålesund'油 ]]>"


def read_geometries(path):
    metadata, _, geometries_wkb, _ = pyogrio.raw.read(path)
    assert pyproj.CRS(metadata["crs"]).equals("OGC:CRS84", ignore_axis_order=True)
    return shapely.from_wkb(geometries_wkb)


def read_fields(path):
    metadata, _, _, columns = pyogrio.raw.read(path)
    return {name: list(values) for name, values in zip(metadata["fields"], columns, strict=True)}


@pytest.mark.parametrize("position", [NORTH_SEA, ANTIMERIDIAN, ARCTIC_ANTIMERIDIAN])
def test_gdal_reads_correct_position_and_area(tmp_path, position):
    result_directory = write_detection(tmp_path / "result", RING_MASK, position=position)
    ellipsoid = pyproj.Geod(ellps="WGS84")
    latitude, longitude = position
    # Three points north of the center: on the ring, in its hole, and beyond it.
    probes = [ellipsoid.fwd(longitude, latitude, 1, distance)[:2] for distance in (90, 200, 450)]

    report(result_directory, tmp_path / "report.html")

    export_paths = [tmp_path / name for name in VECTOR_FILE_NAMES]
    for path in [result_directory / "slicks.geojson", *export_paths]:
        polygons = shapely.get_parts(read_geometries(path))
        slick = shapely.multipolygons(polygons)
        assert slick.is_valid, path
        assert slick.contains(shapely.points(probes)).tolist() == [True, False, False], path
        area_m2, _perimeter_m = ellipsoid.geometry_area_perimeter(shapely.orient_polygons(slick))
        assert area_m2 == pytest.approx(RING_AREA_M2, rel=0.03), path
        assert (np.abs(slick.bounds) <= 180).all()
        assert all(np.ptp(polygon.bounds[::2]) < 1 for polygon in polygons)
    with rasterio.open(result_directory / "mask.tif") as mask:
        x, y = rasterio.warp.transform("EPSG:4326", mask.crs, *zip(*probes, strict=True))
        assert [int(bands[0]) for bands in mask.sample(zip(x, y, strict=True))] == [255, 0, 0]


def test_shapefile_has_gnome_fields_and_newest_record_first(tmp_path):
    write_detection(
        tmp_path / "results/earlier",
        make_square_mask(),
        sensor="hyperspectral",
        class_name="thick_emulsion",
        minutes=-175,
    )
    write_detection(
        tmp_path / "results/later",
        make_square_mask(300),
        sensor="photo",
        class_name="thin_oil",
        minutes=24 * 60,
    )
    write_detection(tmp_path / "results/untimed", make_square_mask(-300), minutes=None)

    report(tmp_path / "results", tmp_path / "report.html")

    fields = read_fields(tmp_path / "report.zip")
    assert fields["DATE"] == ["06/02/2026", "06/01/2026", None]
    assert fields["TIME"] == ["1200", "0905", None]
    assert fields["OILTYPE"] == ["Thin", "Thick", "Unknown"]
    with zipfile.ZipFile(tmp_path / "report.zip") as archive:
        suffixes = {Path(name).suffix for name in archive.namelist()}
    assert suffixes == {".shp", ".shx", ".dbf", ".prj", ".cpg"}


def test_split_slick_has_uniform_geometry_type_and_proportional_areas(tmp_path):
    oil_mask = make_square_mask() | make_square_mask(300)
    write_detection(tmp_path / "result", oil_mask, position=ANTIMERIDIAN)

    report(tmp_path / "result", tmp_path / "report.html")

    features = read_geometries(tmp_path / "report.geojson")
    assert [feature.geom_type for feature in features] == ["MultiPolygon"] * 2
    records = read_geometries(tmp_path / "report.zip")
    assert [record.geom_type for record in records] == ["Polygon"] * 3
    areas_m2 = sorted(read_fields(tmp_path / "report.zip")["AREA_M2"])
    assert areas_m2 == pytest.approx([20_000, 20_000, 40_000], rel=0.01)


def test_current_shapefile_has_only_latest_observation_of_a_slick(tmp_path):
    for minutes in range(3):
        oil_mask = make_square_mask(50 * minutes)
        write_detection(tmp_path / f"results/{minutes}", oil_mask, minutes=minutes)

    report(tmp_path / "results", tmp_path / "report.html")

    assert [len(read_geometries(tmp_path / name)) for name in VECTOR_FILE_NAMES] == [3, 3, 3, 1]
    assert read_fields(tmp_path / "report-current.zip")["TIME"] == ["1202"]


def test_exports_without_slicks_are_valid_and_empty(tmp_path):
    write_detection(tmp_path / "result", position=NEAR_NORTH_POLE)

    report(tmp_path / "result", tmp_path / "report.html")

    for name in ("report.geojson", "report.zip", "report-current.zip"):
        assert len(read_geometries(tmp_path / name)) == 0
    assert not ElementTree.parse(tmp_path / "report.kml").findall(".//{*}Placemark")


def test_markup_and_formulas_in_names_are_escaped(tmp_path):
    name = NAME_WITH_MARKUP
    write_detection(tmp_path / name, make_square_mask(), class_name=name)

    page_path = report(tmp_path / name, tmp_path / "report.html", title=name).page

    assert read_fields(tmp_path / "report.geojson")["result"] == [name]
    assert read_fields(tmp_path / "report.zip")["RESULT"] == [name]
    kml = ElementTree.parse(tmp_path / "report.kml")
    assert kml.findtext(".//{*}Data[@name='result']/{*}value") == name
    assert "<" not in kml.findtext(".//{*}description")  # viewers render it as HTML
    assert read_csv_rows(tmp_path / "report.csv")[0]["result"] == "'" + name
    assert name in read_page_text(page_path)
    assert "<b>&" not in page_path.read_text("utf-8")


def test_unencodable_text_is_replaced_and_long_text_truncated(tmp_path):
    write_detection(tmp_path / "result", make_square_mask(), class_name="\x01" + "油" * 200)
    update_manifest(tmp_path / "result", inputs=["caf\udce9.png"])

    page_path = report(tmp_path / "result", tmp_path / "report.html").page

    assert len(read_geometries(tmp_path / "report.kml")) == 1
    # 84 characters of three bytes each fit in a DBF field of 254 bytes.
    assert read_fields(tmp_path / "report.zip")["CLASS"] == ["\ufffd" + "油" * 83]
    assert "caf\ufffd.png" in read_page_text(page_path)
