"""Small files that declare huge sizes are rejected, in a process with limited memory and time."""

import gzip
import io
import json
import re
import shutil
import struct
import zipfile
from compression import zstd

import numpy as np
import pytest
import rasterio
import scipy.io
from hyperspectral_builders import write_mat73
from resource_limits import run_with_resource_limits

from slickscope import hyperspectral
from slickscope.core.io.geotiff import open_raster
from slickscope.core.model_files import load_model
from slickscope.radar.models.detector import WEIGHTS_DIRECTORY

WAMOS_HEADER = b"SDRNG 100\nSFREQ 40\nFIFO %d\n%sEOH\n%10d"
ZEROS = bytes(2**24)
DETECT_CUBE = ("hyperspectral", "detect")
EVALUATE_CUBE = ("hyperspectral", "evaluate", "--split=none", "--sensor=aviris")
DETECT_RADAR = ("radar", "detect")


def make_npy_header(shape):
    header = {"descr": "|u1", "fortran_order": False, "shape": shape}
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue()


def write_sparse_file(path, size_bytes, header=b""):
    with path.open("wb") as file:
        file.write(header)
        file.truncate(len(header) + size_bytes)


def write_envi(path, rows, columns, bands):
    path.write_text(f"ENVI\nlines={rows}\nsamples={columns}\nbands={bands}\ndata type=2\n")
    write_sparse_file(path.with_suffix(".bsq"), min(2 * rows * columns * bands, 2**37))


def write_tiff(path, side_px, band_count, block_px):
    layout = {"tiled": True, "blockxsize": block_px, "blockysize": block_px, "interleave": "band"}
    layout |= {"sparse_ok": True, "bigtiff": "yes", "transform": rasterio.Affine.scale(2)}
    rasterio.open(
        path, "w", "GTiff", side_px, side_px, band_count, dtype="uint16", **layout
    ).close()


def write_mat5(path):
    file = io.BytesIO()
    scipy.io.savemat(file, {"img": np.zeros((3, 5, 7))})
    actual_dimensions = struct.pack("<3i", 3, 5, 7)
    declared_dimensions = struct.pack("<3i", 10**5, 10**5, 224)
    path.write_bytes(file.getvalue().replace(actual_dimensions, declared_dimensions))


def write_model(path, name, content, declared_size=None, compression=zipfile.ZIP_DEFLATED):
    card = load_model(WEIGHTS_DIRECTORY / "map.zip", "radar").get_card()
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("card.json", json.dumps(card))
        file.writestr(name, content, compression)
        file.filelist[-1].file_size = declared_size or len(content)


def write_scans(path, compress):
    frames = b"".join(b"F%04d\n" % number for number in range(4000))
    scan = compress(ZEROS + b"%10d" % len(ZEROS))
    path.write_bytes(compress(WAMOS_HEADER % (4096, frames, len(ZEROS))) + scan * 100)


def make_text_writer(text):
    return lambda path: path.write_text(text)


POLYGON_TEMPLATE = '{"type": "MultiPolygon", "coordinates": [%s[]]}'
# File name: (command or option that reads the file, writer, pattern of the expected error).
CASES = {
    "bomb.pol.zst": (DETECT_RADAR, lambda path: write_scans(path, zstd.compress), "bytes of scans"),
    "bomb.pol.gz": (DETECT_RADAR, lambda path: write_scans(path, gzip.compress), "bytes of scans"),
    "headerless.pol.gz": (
        DETECT_RADAR,
        lambda path: path.write_bytes(gzip.compress(ZEROS) * 99),
        "no WaMoS",
    ),
    "bins.pol": (
        DETECT_RADAR,
        lambda path: path.write_bytes(WAMOS_HEADER % (10**9, b"", 2)),
        "field FIFO",
    ),
    "spokes.pol": (
        DETECT_RADAR,
        lambda path: write_sparse_file(path, 2**26, WAMOS_HEADER % (32, b"", 2**26)),
        "byte count",
    ),
    "wide.npy": (
        DETECT_RADAR,
        lambda path: write_sparse_file(path, 2**36, make_npy_header((2**18, 2**18))),
        "pixels",
    ),
    "wide.tif": (
        (*DETECT_RADAR, "--geometry=map"),
        lambda path: write_tiff(path, 10**6, 1, 2**13),
        "pixels",
    ),
    "short.npy": (
        DETECT_CUBE,
        lambda path: path.write_bytes(make_npy_header((10**6,) * 3)),
        "truncated",
    ),
    "row_count.hdr": (DETECT_CUBE, lambda path: write_envi(path, 10**9, 600, 224), "pixels"),
    "column_count.hdr": (
        DETECT_CUBE,
        lambda path: write_envi(path, 2, 10**8, 224),
        "values in a row",
    ),
    "band_count.hdr": (DETECT_CUBE, lambda path: write_envi(path, 2, 2, 10**9), "bands"),
    "value_count.hdr": (DETECT_CUBE, lambda path: write_envi(path, 10**6, 1000, 5000), "values"),
    "data.hdr": (
        DETECT_CUBE,
        lambda path: write_sparse_file(path, 2**36, b"ENVI\n"),
        "Specify the header",
    ),
    "blank.hdr": (
        DETECT_CUBE,
        make_text_writer("ENVI\n" + " " * 10**5 + "\n" + "a={\n" * 10**5),
        "missing",
    ),
    "blocks.tif": (
        DETECT_CUBE,
        lambda path: write_tiff(path, 2**15, 224, 2**13),
        "decompressed bytes",
    ),
    "version5.mat": (DETECT_CUBE, write_mat5, "decompressed bytes"),
    "version73.mat": (
        DETECT_CUBE,
        lambda path: write_mat73(
            path, img={"shape": (224, 10**5, 10**5), "dtype": "f4", "chunks": True}
        ),
        "decompressed bytes",
    ),
    "large.mat": (
        DETECT_CUBE,
        lambda path: write_mat73(
            path, img={"shape": (224, 2000, 2000), "dtype": "f4", "chunks": True}
        ),
        "memory",
    ),
    "bomb.zip": (
        "--model",
        lambda path: write_model(path, "a.onnx", ZEROS, 2**40),
        "decompressed bytes",
    ),
    "understated.zip": ("--model", lambda path: write_model(path, "a.onnx", ZEROS, 9), "corrupt"),
    "bzip.zip": (
        "--model",
        lambda path: write_model(path, "a.onnx", b"a", 1, zipfile.ZIP_BZIP2),
        "corrupt",
    ),
    "array.zip": (
        "--model",
        lambda path: write_model(path, "a.npy", make_npy_header((10**12,))),
        "member a.npy",
    ),
    "polygon_count.geojson": (
        "--labels",
        make_text_writer(POLYGON_TEMPLATE % ("[[[0,0]]]," * (10**6 + 1))),
        "polygons",
    ),
    "vertex_count.geojson": (
        "--labels",
        make_text_writer(POLYGON_TEMPLATE % ("[]," * 2 * 10**7)),
        "vertices",
    ),
    "nested.geojson": ("--labels", make_text_writer("[" * 10**5), "nesting"),
    "mask.npy": (
        "--labels",
        lambda path: write_sparse_file(path, 2**36, make_npy_header((2**18, 2**18))),
        "pixels",
    ),
}


@pytest.fixture(scope="module")
def command_results(tmp_path_factory):
    """The exit status and the error message of each case."""
    directory = tmp_path_factory.mktemp("oversized")
    commands = []
    cube_path = directory / "cube.npy"
    np.save(cube_path, np.random.default_rng(0).random((8, 8, 224)))
    for name, (command, write_file, _) in CASES.items():
        write_file(directory / name)
        if command == "--model":
            command = (*DETECT_RADAR, cube_path, command)
        elif command == "--labels":
            command = (*EVALUATE_CUBE, cube_path, command)
        commands.append([*command, directory / name, "-o", directory / "out"])
    try:
        return dict(zip(CASES, run_with_resource_limits(*commands), strict=True))
    finally:
        shutil.rmtree(directory)  # copying the temporary directory would expand the sparse files


@pytest.mark.parametrize("name", CASES)
def test_oversized_file_is_rejected_with_cause(command_results, name):
    status, message = command_results[name]
    assert status == 1
    _, _, expected_pattern = CASES[name]
    assert re.search(f"{name}: .*({expected_pattern})", message)


def test_large_realistic_files_are_within_limits(tmp_path):
    write_envi(tmp_path / "a.hdr", 200_000, 640, 425)  # 109 GB
    assert hyperspectral.read(tmp_path / "a.hdr").read(slice(-2, None)).shape == (2, 640, 425)
    (tmp_path / "a.bsq").unlink()
    write_tiff(tmp_path / "a.tif", 25_000, 1, 512)
    with open_raster(tmp_path / "a.tif") as raster:
        assert raster.shape == (25_000, 25_000)
