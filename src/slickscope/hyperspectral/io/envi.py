"""The ENVI format: a text header paired with a flat binary file or a TIFF."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from slickscope.core.arrays import AnyArray
from slickscope.core.errors import InputError, add_error_context
from slickscope.hyperspectral.io import tiff
from slickscope.hyperspectral.io.envi_header import Header
from slickscope.hyperspectral.io.envi_metadata import apply_header_metadata
from slickscope.hyperspectral.io.raw import RawFile
from slickscope.hyperspectral.structures import Cube, check_size_limits

HEADER_SUFFIX = ".hdr"
INTERLEAVES = ("bil", "bip", "bsq")
RAW_SUFFIXES: tuple[str, ...] = (
    "", ".img", ".dat", ".raw", ".bil", ".bip", ".bsq", ".bin", ".envi", ".hyspex", ".cube", ".sli"
)  # fmt: skip
DTYPE_BY_CODE = {
    1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"
}  # fmt: skip
CODE_BY_DTYPE = {dtype: code for code, dtype in DTYPE_BY_CODE.items()}


def find_header_file(path: Path) -> Path | None:
    """Return the header that describes `path`, which may be `path` itself."""
    suffix = path.suffix.lower()
    if suffix == HEADER_SUFFIX:
        return path
    if suffix in tiff.SUFFIXES:
        return _find_tiff_header_file(path)
    stems = (path.name, path.stem) if suffix in RAW_SUFFIXES else (path.name,)
    return _find_sibling_file(path, [stem + HEADER_SUFFIX for stem in stems])


def find_data_file(path: Path) -> Path | None:
    """Return the data file of a header, or None if there is none. Return any other path as is."""
    if path.suffix.lower() != HEADER_SUFFIX:
        return path
    try:
        is_tiff = "tiff" in Header.from_file(path).file_type
        suffixes = (*tiff.SUFFIXES, "") if is_tiff else RAW_SUFFIXES
        return _find_sibling_file(path, [path.stem + suffix for suffix in suffixes])
    except InputError, OSError:  # opening the cube reports the error
        return None


def _find_tiff_header_file(path: Path) -> Path | None:
    """A header with the same stem may describe a raw copy, so its data file must be `path`."""
    for stem in (path.name, path.stem):
        for suffix in (HEADER_SUFFIX, HEADER_SUFFIX.upper()):
            header_path = path.with_name(stem + suffix)
            if header_path.is_file() and find_data_file(header_path) == path:
                return header_path
    return None


def _find_sibling_file(path: Path, names: list[str]) -> Path | None:
    """Return the first of `names` that exists beside `path`, preferring an exact letter case."""
    for name in names:
        if (sibling := path.with_name(name)).is_file():
            return sibling
    siblings = list(path.parent.iterdir())
    for name in names:
        for sibling in siblings:
            if sibling.name.lower() == name.lower() and sibling.is_file():
                return sibling
    return None


def open_file_pair(path: Path) -> tuple[Path, Header]:
    """Return the data file's path and the parsed header. `path` is either file."""
    header_path = find_header_file(path)
    assert header_path is not None
    with add_error_context(header_path):
        header = Header.from_file(header_path)
    if "library" in header.file_type:
        raise InputError("the file is a spectral library, expected an image.")
    data_path = find_data_file(path)
    if data_path is None:
        raise InputError(f"the data file is missing. Expected {path.stem}.img beside the header.")
    return data_path, header


def open_raw_file(data_path: Path, header: Header) -> RawFile:
    if header.get("file compression", "0") != "0":
        raise InputError(
            "compressed data is not supported. Decompress the data file, and remove "
            "'file compression' from the header."
        )
    dtype = _parse_dtype(header)
    row_count, column_count, band_count = map(header.parse_integer, ("lines", "samples", "bands"))
    shape = (row_count, column_count, band_count)
    check_size_limits(shape)
    interleave = _parse_interleave(data_path, header) if band_count > 1 else "bsq"
    return RawFile(data_path, shape, dtype, interleave, header.parse_integer("header offset", 0))


def _parse_dtype(header: Header) -> np.dtype[np.generic]:
    code = header.parse_integer("data type")
    if code not in DTYPE_BY_CODE:
        raise InputError(
            f"the header has 'data type = {code}', expected integers or real numbers. "
            "Export the cube as floats."
        )
    is_big_endian = header.parse_integer("byte order", 0) != 0
    return np.dtype(DTYPE_BY_CODE[code]).newbyteorder(">" if is_big_endian else "<")


def _parse_interleave(data_path: Path, header: Header) -> str:
    """There is no default, because a cube read with the wrong interleave is detected as oil."""
    interleave = header.get("interleave", data_path.suffix[1:]).lower()
    if interleave in INTERLEAVES:
        return interleave
    entry = f"'interleave = {interleave[:20]}'" if "interleave" in header else "no 'interleave'"
    raise InputError(f"the header has {entry}, expected bsq, bil or bip.")


def open_cube(path: Path) -> Cube:
    data_path, header = open_file_pair(path)
    if data_path.suffix.lower() in tiff.SUFFIXES:
        cube = tiff.open_cube(data_path)
    else:
        raw_file = open_raw_file(data_path, header)
        cube = Cube(shape=raw_file.shape, read_raw_rows=raw_file.read_rows)
    return apply_header_metadata(cube, header, data_path.name)


def write_cube(path: Path, values: AnyArray, entries: Mapping[str, object]) -> None:
    """Write (rows, columns, bands) to `path` as little-endian BIL, and a header with `entries`."""
    row_count, column_count, band_count = values.shape
    header = {
        "samples": column_count,
        "lines": row_count,
        "bands": band_count,
        "data type": CODE_BY_DTYPE[values.dtype.str[1:]],
        "interleave": "bil",
        "byte order": 0,
        **entries,
    }
    lines = [f"{key} = {_format_header_value(value)}" for key, value in header.items()]
    path.with_suffix(HEADER_SUFFIX).write_text("\n".join(["ENVI", *lines, ""]), encoding="utf-8")
    path.write_bytes(values.transpose(0, 2, 1).astype(values.dtype.newbyteorder("<")).tobytes())


def _format_header_value(value: object) -> str:
    if isinstance(value, list):
        return "{" + ", ".join(map(str, value)) + "}"
    return str(value)
