"""Readers of randomly corrupted scans, cubes, labels and models return or raise `InputError`."""

import gzip
import json
import re
import zipfile
from compression import zstd
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
import rasterio
import scipy.io
from hyperspectral_builders import MAP_INFO, make_aviris_cube, make_sea, write_mat73
from hypothesis import given, settings
from hypothesis import strategies as st
from radar_builders import simulate_oil_free_scene

from slickscope import hyperspectral, radar
from slickscope.core.errors import InputError
from slickscope.core.geo.georeference import Georeference
from slickscope.core.model_files import load_model
from slickscope.hyperspectral.io import envi
from slickscope.hyperspectral.io.label_polygons import read_polygon_labels
from slickscope.hyperspectral.io.wavelength_files import read_wavelengths
from slickscope.hyperspectral.models.forest import Forest
from slickscope.radar.io import wamos
from slickscope.radar.models.detector import WEIGHTS_DIRECTORY

VALUES = np.random.default_rng(0).integers(1, 3000, (8, 9, 6)).astype("i2")
WAVELENGTHS_NM = [450.5, 550, 650.25, 760, 850, 1600]
FEATURES = np.random.default_rng(0).random((200, 3))
TOKEN_PATTERN = re.compile(rb'"[^"\n]*"|[-\w.]+|[^\w\s]')
EDGE_CASE_TOKENS = (
    b'0 -1 2 0.5 1e-300 1e308 1e999 99999999999 NaN null true "" "x" [] {} [[]] { } , ; = \xff'
)
TOKENS = st.sampled_from([*EDGE_CASE_TOKENS.split(), b"", b"\n", b"9" * 400])
EDITS = st.lists(
    st.tuples(st.integers(0, 9973), TOKENS, st.binary(max_size=2)), min_size=1, max_size=3
)


def corrupt_content(content, edits, is_text):
    """Replace tokens of a text file or header, or bytes anywhere in a binary file."""
    content = bytearray(content)
    for position, token, random_bytes in edits:
        if is_text:
            spans = [match.span() for match in TOKEN_PATTERN.finditer(content.partition(b"EOH")[0])]
            content[slice(*spans[position % len(spans)])] = token
        else:
            offset = position % len(content)
            content[offset : offset + max(len(random_bytes), 1)] = random_bytes
    return bytes(content)


def write_cube_files(directory):
    header_fields = {
        "map info": [*MAP_INFO, "rotation=20"],
        "wavelength": WAVELENGTHS_NM,
        "bbl": [1] * 6,
        "data gain values": [2] * 6,
        "data ignore value": -9999,
        "reflectance scale factor": 10_000,
        "header offset": 0,
        "acquisition time": "2026-06-01T12:00:00Z",
    }
    envi.write_cube(directory / "a.img", VALUES, header_fields)
    np.save(directory / "cube.npy", VALUES[:2, :2])
    write_mat73(directory / "version73.mat", img=VALUES)
    scipy.io.savemat(
        directory / "version5.mat", {"Y": VALUES[0].T, "nRow": 3, "nCol": 3, "wl": WAVELENGTHS_NM}
    )
    scipy.io.savemat(directory / "compressed.mat", {"img": VALUES[:2, :2]}, do_compression=True)
    georeference = {"crs": "EPSG:32631", "transform": rasterio.Affine(5, 0, 5e5, 0, -5, 6e6)}
    with rasterio.open(
        directory / "a.tif", "w", "GTiff", 2, 2, 6, dtype="int16", **georeference
    ) as file:
        file.write(VALUES[:2, :2].transpose(2, 0, 1))
    (directory / "nm.csv").write_text(
        "band,nm\n" + "".join(f"{band},{nm}\n" for band, nm in enumerate(WAVELENGTHS_NM))
    )


def write_label_file(directory):
    ring = [[3, 56], [3.001, 56], [3.001, 55.999], [3, 56]]
    feature = {
        "properties": {"class": "oil"},
        "geometry": {"type": "Polygon", "coordinates": [ring]},
    }
    crs = {"properties": {"name": "OGC:CRS84"}}
    (directory / "a.geojson").write_text(json.dumps({"crs": crs, "features": [feature]}))


def write_scan_files(directory):
    scan = simulate_oil_free_scene().scans[0]
    content = wamos.encode_scan(replace(scan, echo=scan.echo[::16, :40]))
    (directory / "a.pol").write_bytes(content)
    (directory / "a.pol.gz").write_bytes(gzip.compress(content))
    (directory / "a.pol.zst").write_bytes(zstd.compress(content))


def write_model_files(directory):
    (trees,) = Forest.fit(FEATURES, FEATURES[:, 0] > 0.5, "scene", 0).parts
    (directory / "forest.txt").write_text(trees.partition("Tree=1")[0])
    model = load_model(WEIGHTS_DIRECTORY / "map.zip", "radar")
    card = replace(model, scores={}, training_data=[]).get_card()
    (directory / "card.json").write_text(json.dumps(card))
    members = {"a.npy": (directory / "cube.npy").read_bytes()}
    replace(model, members=members).save(directory / "model.zip")


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    """A directory with one valid file of each format."""
    directory = tmp_path_factory.mktemp("valid")
    write_cube_files(directory)
    write_label_file(directory)
    write_scan_files(directory)
    write_model_files(directory)
    return directory


def read_cube(path):
    cube = hyperspectral.read(path)
    assert cube.read(slice(0, 2)).shape[1:] == cube.shape[1:]


def read_scans(path):
    (scan,) = wamos.read_scans(path)
    assert scan.echo.max() < 4096


def read_labels(path):
    cube = make_aviris_cube(
        make_sea((8, 8)), georeference=Georeference.from_position((56, 3), (4, 4), 5)
    )
    assert read_polygon_labels(path, cube, None).shape == (8, 8)


def predict_with_forest(path):
    Forest((path.read_text("latin-1"),)).predict_scores(FEATURES)


def detect_with_card(path):
    model_path = path.with_name("card.zip")
    network = load_model(WEIGHTS_DIRECTORY / "map.zip", "radar").members["network.onnx"]
    with zipfile.ZipFile(model_path, "w") as archive:
        archive.write(path, "card.json")
        archive.writestr("network.onnx", network)
    image = np.random.default_rng(0).integers(1, 255, (32, 32), np.uint8)
    assert radar.detect(image, model=model_path, geometry="map").verdict


@pytest.mark.parametrize(
    ("name", "is_text", "read_file"),
    [
        ("a.hdr", True, read_cube),
        ("cube.npy", False, read_cube),
        ("version5.mat", False, read_cube),
        ("compressed.mat", False, read_cube),
        ("version73.mat", False, read_cube),
        ("a.tif", False, read_cube),
        ("nm.csv", True, read_wavelengths),
        ("a.geojson", True, read_labels),
        ("a.pol", True, read_scans),
        ("a.pol.gz", False, read_scans),
        ("a.pol.zst", False, read_scans),
        ("model.zip", False, lambda path: load_model(path, "radar")),
        ("forest.txt", True, predict_with_forest),
        ("card.json", True, detect_with_card),
    ],
)
@settings(max_examples=40)
@given(edits=EDITS)
def test_corrupt_file_returns_result_or_raises_input_error(
    input_directory, name, is_text, read_file, edits
):
    path = input_directory / name
    original_content = path.read_bytes()
    try:
        path.write_bytes(corrupt_content(original_content, edits, is_text))
        with suppress(InputError):
            read_file(path)
    finally:
        path.write_bytes(original_content)
