"""Variants of a file format, as other programs write them, produce identical results."""

import json
import re
import struct

import numpy as np
import pytest
import rasterio
import scipy.io
import shapely
from hyperspectral_builders import (
    MAP_INFO,
    SLICK_BOX,
    compute_f1,
    make_aviris_cube,
    make_sea,
    make_spill,
    write_mat73,
)
from radar_builders import make_disc_shape, simulate_scans_with_slick, write_scans

from slickscope import hyperspectral
from slickscope.core.errors import InputError
from slickscope.core.geo.georeference import Georeference
from slickscope.core.io.images import read_grayscale
from slickscope.core.masks import NOT_OBSERVED, OIL
from slickscope.hyperspectral.io import envi
from slickscope.hyperspectral.io.label_masks import read_mask_labels
from slickscope.hyperspectral.io.label_polygons import read_polygon_labels

VALUES = np.random.default_rng(0).integers(1, 3000, (7, 9, 6)).astype("i2")
HEADER = """ENVI
description = {
  Überflug 3; 油 = oil}
samples = 9
lines = 7
bands = 6
data type = 2
interleave = bil
sensor type =
map info = {UTM, 1.5, 1.5, 500000.25, 6260000.75, 2.5, 2.5, 31, North, WGS-84, units=Meters}
reflectance scale factor = 0.5
data ignore value = -3.4e38
data gain values = {1.5, 1, 1, 1, 1, 2.5}
bbl = {1.0, 1.0, 0.0, 1.0, 1.0, 1.0}
wavelength = {450.5, 550, 650.25,
 760, 850, 1600}
"""
HEADER_ENCODERS = {
    "BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "Windows code page": lambda text: text.encode("cp1252", "replace"),
    "upper case": lambda text: text.upper().encode(),
    "lower case": lambda text: text.lower().encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", " \n\n\t")).encode(),
    "decimal commas": lambda text: text.replace(".", ",").encode(),
    "semicolons": lambda text: text.replace(",", ";").replace(".", ",").encode(),
    "no spaces": lambda text: text.replace(", ", ",").replace(" = ", "=").encode(),
    "comments": lambda text: re.sub(r"(= [^{\n]+)\n", r"\1 ; so\n; lines = 1\n", text).encode(),
}


@pytest.mark.parametrize("encode", HEADER_ENCODERS.values(), ids=HEADER_ENCODERS)
def test_envi_header_variants_are_equivalent(tmp_path, encode):
    (tmp_path / "Öl 1.hyspex").write_bytes(VALUES.transpose(0, 2, 1).tobytes())
    (tmp_path / "Öl 1.hdr").write_bytes(encode(HEADER))
    cube = hyperspectral.read(tmp_path)
    assert (cube.read() == VALUES * [3, 2, 2, 2, 2, 5]).all()
    assert cube.wavelengths_nm.tolist() == [450.5, 550, 650.25, 760, 850, 1600]
    assert cube.nodata == -3.4e38
    assert cube.good_bands.sum() == 5
    assert cube.georeference.transform[:6] == pytest.approx(
        (2.5, 0, 499_999, 0, -2.5, 6_260_002), abs=1e-6
    )
    assert rasterio.CRS.from_wkt(cube.georeference.crs).to_epsg() == 32631


def test_undeclared_nodata_and_name_collisions_in_every_format(tmp_path, run_cli):
    values, target_mask = make_spill((96, 128))
    nodata_values = {"a/line.img": -9999, "b/line.npy": np.nan, "c/line.mat": 0, "d/line.img": -50}
    for number, (name, nodata) in enumerate(nodata_values.items(), 1):
        path = tmp_path / name
        path.parent.mkdir()
        values[: 4 * number] = nodata
        if path.suffix == ".img":
            envi.write_cube(path, values, {"map info": MAP_INFO})
        elif path.suffix == ".npy":
            np.save(path, values)
        else:
            write_mat73(path, img=values)
    input_paths = [tmp_path / name for name in nodata_values]
    status, _, _ = run_cli(
        "hyperspectral", "detect", *input_paths, "--sensor=aviris", "-o", tmp_path / "out"
    )
    assert status == 0
    for number, directory_name in enumerate("abcd", 1):
        mask = read_grayscale(tmp_path / f"out/{directory_name}_line/mask.png")
        assert (mask == NOT_OBSERVED).sum(axis=0).tolist() == [4 * number] * 128
        assert compute_f1(mask, target_mask) > 0.95


def test_mat_file_with_extra_variables_or_invalid_type_code(tmp_path):
    extra_variables = {"note": "sea", "meta": {"a": 1}, "phase": np.ones((9, 9, 9), complex)}
    path = tmp_path / "a.mat"
    scipy.io.savemat(path, {**extra_variables, "Cube": VALUES})
    assert (hyperspectral.read(path).read() == VALUES).all()
    tags = (struct.pack("<2I", type_code, VALUES.nbytes) for type_code in (3, 9999))
    path.write_bytes(path.read_bytes().replace(*tags))
    with pytest.raises(InputError, match="corrupt"):
        hyperspectral.read(path)


def test_envi_mask_ignore_value_is_unlabelled(tmp_path):
    labels = np.zeros((8, 8, 1), "u1")
    labels[:2] = 1
    labels[2:4] = 9
    envi.write_cube(tmp_path / "a.img", labels, {"data ignore value": 9})
    target_mask = read_mask_labels(tmp_path / "a.hdr", make_aviris_cube(make_sea((8, 8))), None)
    assert target_mask[:, 0].tolist() == [OIL] * 2 + [NOT_OBSERVED] * 2 + [0] * 4


@pytest.mark.parametrize("west_deg", [3, 179.995, 270])
def test_geographic_crs_at_any_longitude(tmp_path, west_deg):
    georeference = Georeference((1e-4, 0, west_deg, 0, -1e-4, 28), "EPSG:4326")
    cube = make_aviris_cube(make_spill()[0], georeference=georeference)
    detection = hyperspectral.detect(cube)
    hyperspectral.write(detection, tmp_path / "out")
    (slick,) = detection.slicks
    assert slick.centroid[0] == pytest.approx((west_deg + 0.006 + 180) % 360 - 180, abs=1e-4)
    assert slick.area_m2 == pytest.approx(1800 * 9.84 * 11.08, rel=0.05)
    target_mask = read_polygon_labels(tmp_path / "out/slicks.geojson", cube, ["thick_emulsion"])
    assert compute_f1(target_mask, make_spill()[1]) > 0.95


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_polygon_labels_ignore_distant_features(tmp_path, encoding):
    georeference = Georeference((5, 0, 5e5, 0, -5, 1e5), "EPSG:32631")
    nearby_shape = shapely.transform(shapely.box(30, 40, 90, 70), georeference.to_lonlat)
    shapes = nearby_shape, shapely.box(92, -1, 94, 1), shapely.box(-178, -2, -176, 2)
    features = [
        {"properties": {"Ort": "Süd"}, "geometry": shape.__geo_interface__} for shape in shapes
    ]
    cube = make_aviris_cube(make_sea(), georeference=georeference)
    path = tmp_path / "Öl 1.GeoJSON"
    for document in ({"features": features}, features[0], features[0]["geometry"]):
        text = json.dumps(document, indent=1, ensure_ascii=False)
        path.write_text(text, encoding, newline="\r\n")
        is_oil = read_polygon_labels(path, cube, None) == OIL
        assert is_oil[SLICK_BOX].all()
        assert is_oil.sum() == 1800


@pytest.mark.parametrize(
    ("crs", "transform", "expected_text"),
    [
        ("EPSG:4326", (10, 0, 5e5, 0, -10, 6e6), "invalid georeference"),
        ("EPSG:32631", (10, 10, 5e5, 10, 10, 6e6), "invalid georeference"),
        ("IAU_2015:49900", (1e-4, 0, 3, 0, -1e-4, 5), "Earth"),
        ("EPSG:4326", None, None),
    ],
)
def test_sar_image_with_invalid_or_partial_georeference(
    tmp_path, run_cli, rng, crs, transform, expected_text
):
    georeference = {"crs": crs, "transform": transform and rasterio.Affine(*transform)}
    with rasterio.open(
        tmp_path / "a.tif", "w", "GTiff", 64, 64, 1, dtype="uint8", **georeference
    ) as file:
        file.write(rng.integers(90, 160, (1, 64, 64), np.uint8))
    status, _, stderr = run_cli(
        "radar", "detect", tmp_path, "--geometry=map", "-o", tmp_path / "out"
    )
    assert status == (1 if expected_text else 0)
    assert (expected_text or "") in stderr
    assert not (tmp_path / "out/a/slicks.geojson").exists()


def test_slick_bearing_when_heading_wraps_through_north(tmp_path, run_cli):
    scans = simulate_scans_with_slick(
        make_disc_shape(0, 650, 160), heading_deg=6, yaw_rate_deg_s=2, speed_m_s=5
    )
    assert scans[0].fix.heading_deg > 340
    write_scans(scans, tmp_path / "Fahrt 3 ö")
    assert run_cli("radar", "detect", tmp_path / "Fahrt 3 ö", "-o", tmp_path / "out")[0] == 0
    (slick,) = json.loads((tmp_path / "out/Fahrt 3 ö/result.json").read_text())["slicks"]
    assert slick["area_m2"] == pytest.approx(np.pi * 160**2, rel=0.15)
    assert slick["range_m"] == pytest.approx(650, abs=20)
    assert (slick["bearing_deg"] + 180) % 360 == pytest.approx(180, abs=2)


@pytest.mark.parametrize(
    ("name", "expected_text"),
    [
        ("usgs/s07_AV95_envi.hdr", "spectral library"),
        ("usgs/s07_AV95_envi.sli", "spectral library"),
        ("hosd_outlines.npz", "not read from .npz files. Export it as ENVI"),
    ],
)
def test_real_non_cube_files_are_rejected(shared_directory, run_cli, tmp_path, name, expected_text):
    path = shared_directory / "data/hyperspectral" / name
    status, _, stderr = run_cli("hyperspectral", "detect", path, "-o", tmp_path)
    assert status == 1
    assert expected_text in stderr
