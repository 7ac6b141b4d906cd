"""Arrays in MATLAB files: version 5 through SciPy, and version 7.3 through h5py."""

import math
import struct
import zlib
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from slickscope.core import limits
from slickscope.core.arrays import AnyArray, Float64Array
from slickscope.core.errors import InputError
from slickscope.hyperspectral.spectra.wavelengths import (
    SENSOR_WAVELENGTHS_NM,
    convert_to_nanometers,
)
from slickscope.hyperspectral.structures import Cube

NUMERIC_DTYPE_KINDS = "biuf"
WAVELENGTH_VARIABLES = ("wavelength", "wavelengths", "wl", "lambda")
SELECTED_BANDS_VARIABLE = "slectbands"  # as the Jasper Ridge file spells it. Indices start at 1

# HOSD stores reflectance as integers. A subsample shows whether a cube is scaled like it.
HOSD_REFLECTANCE_SCALE = 10_000
MAX_UNSCALED_VALUE = 100
SCALE_PROBE_STEP = 16

# The major versions that `scipy.io.matlab.matfile_version` reports.
MAJOR_VERSION_5 = 1
MAJOR_VERSION_7_3 = 2

# The layout of version 5, from MathWorks' "MAT-File Format".
ENDIAN_INDICATOR_OFFSET = 126
TAG_BYTES = 8
ARRAY_FLAGS_BYTES = 16  # with their tag
COMPRESSED_TYPE = 15
NUMERIC_CLASSES = range(6, 16)
CLASS_MASK = 0xFF
COMPLEX_FLAG = 0x800
ITEM_BYTES_BY_TYPE = {1: 1, 2: 1, 3: 2, 4: 2, 5: 4, 6: 4, 7: 4, 9: 8, 12: 8, 13: 8}
ARRAY_HEADER_BYTES = 4096  # enough for an array's flags, dimensions and name


class DataElement(NamedTuple):
    data_type: int
    data: bytes  # possibly only a prefix


def open_cube(path: Path, sensor: str | None) -> Cube:
    """Load the entire cube into memory."""
    variables = {name.lower(): array for name, array in read_variables(path).items()}
    values = _find_cube_values(variables)
    cube = Cube.from_array(values)
    probe_values = values[::SCALE_PROBE_STEP, ::SCALE_PROBE_STEP]
    has_hosd_scale = sensor == "aviris" and bool((probe_values > MAX_UNSCALED_VALUE).any())
    return replace(
        cube,
        wavelengths_nm=_find_wavelengths(variables, sensor),
        gain=1 / HOSD_REFLECTANCE_SCALE if has_hosd_scale else 1.0,
    )


def read_variables(path: Path, names: Collection[str] | None = None) -> dict[str, AnyArray]:
    """Return the real arrays, with MATLAB's axis order. `names` selects some, in lower case."""
    try:
        variables = _load_variables(path, names)
    except InputError, FileNotFoundError, PermissionError:
        raise
    except MemoryError:
        raise InputError(
            "too large for the available memory. Save it as ENVI, which is read in blocks."
        ) from None
    except Exception as error:  # SciPy and h5py raise many exception types for corrupt files
        raise InputError(f"not a MAT file, or a corrupt one ({error}). Copy it again.") from None
    return {
        name: value
        for name, value in variables.items()
        if isinstance(value, np.ndarray) and value.dtype.kind in NUMERIC_DTYPE_KINDS
    }


def _load_variables(path: Path, names: Collection[str] | None) -> dict[str, object]:
    import scipy.io

    with path.open("rb") as file:
        major_version, _ = scipy.io.matlab.matfile_version(file)
        if major_version == MAJOR_VERSION_7_3:
            return _load_hdf5_variables(path, names)
        if major_version == MAJOR_VERSION_5:
            names = _list_valid_arrays(file, names)
        variables: dict[str, object] = scipy.io.loadmat(file, variable_names=names)
        return variables


def _load_hdf5_variables(path: Path, names: Collection[str] | None) -> dict[str, object]:
    import h5py

    with h5py.File(path, "r") as file:
        # Soft links, external links and external storage could reference other files.
        objects = {
            name: file[name]
            for name in file
            if isinstance(file.get(name, getlink=True), h5py.HardLink) and _is_selected(name, names)
        }
        datasets = {
            name: dataset
            for name, dataset in objects.items()
            if isinstance(dataset, h5py.Dataset)
            and dataset.dtype.kind in NUMERIC_DTYPE_KINDS
            and not (dataset.external or dataset.is_virtual)
        }
        limits.DECOMPRESSED_BYTES.check(sum(dataset.nbytes for dataset in datasets.values()))
        return {name: np.transpose(dataset[()]) for name, dataset in datasets.items()}


def _list_valid_arrays(file: IO[bytes], names: Collection[str] | None) -> list[str]:
    """Return the names that are safe to load. An invalid type code would make SciPy segfault."""
    file.seek(ENDIAN_INDICATOR_OFFSET)
    byte_order = "<" if file.read(2) == b"IM" else ">"
    byte_counts = {}
    for header in _iterate_array_headers(file, byte_order):
        (flags,) = struct.unpack_from(f"{byte_order}I", header, TAG_BYTES)
        if flags & CLASS_MASK not in NUMERIC_CLASSES or flags & COMPLEX_FLAG:
            continue
        dimensions, name_element, values = _parse_subelements(header, byte_order)
        if values.data_type not in ITEM_BYTES_BY_TYPE:
            raise ValueError(f"unknown data type {values.data_type}")
        name = name_element.data.decode("latin-1")
        if name and _is_selected(name, names):
            value_count = math.prod(np.frombuffer(dimensions.data, f"{byte_order}u4").tolist())
            byte_counts[name] = value_count * ITEM_BYTES_BY_TYPE[values.data_type]
    limits.DECOMPRESSED_BYTES.check(sum(byte_counts.values()))
    return list(byte_counts)


def _iterate_array_headers(file: IO[bytes], byte_order: str) -> Iterator[bytes]:
    """Yield the decompressed beginning of each top-level element, without its tag."""
    while tag := file.read(TAG_BYTES):
        data_type, byte_count = struct.unpack(f"{byte_order}2I", tag)
        header = file.read(min(byte_count, ARRAY_HEADER_BYTES))
        file.seek(byte_count - len(header), 1)
        if data_type == COMPRESSED_TYPE:
            header = zlib.decompressobj().decompress(header, ARRAY_HEADER_BYTES)[TAG_BYTES:]
        yield header


def _parse_subelements(header: bytes, byte_order: str) -> Iterator[DataElement]:
    """Yield the three subelements after an array's flags: its dimensions, name and values."""
    offset = ARRAY_FLAGS_BYTES
    for _ in range(3):
        data_type, byte_count = struct.unpack_from(f"{byte_order}2I", header, offset)
        # The small element format stores up to four bytes of data in the second half of the tag.
        if small_byte_count := data_type >> 16:
            start = offset + TAG_BYTES // 2
            yield DataElement(data_type & 0xFFFF, header[start : start + small_byte_count])
            offset += TAG_BYTES
        else:
            start = offset + TAG_BYTES
            yield DataElement(data_type, header[start : start + byte_count])
            offset = start + math.ceil(byte_count / TAG_BYTES) * TAG_BYTES


def _is_selected(name: str, names: Collection[str] | None) -> bool:
    return names is None or name.lower() in names


def _find_cube_values(variables: dict[str, AnyArray]) -> AnyArray:
    """Return HOSD's img, or the largest 3-D array, or (bands, pixels) reshaped by nRow and nCol."""
    if "img" in variables and variables["img"].ndim == 3:
        return variables["img"]
    largest_array = max(variables.values(), key=np.size, default=np.zeros(0))
    if largest_array.ndim == 3:
        return largest_array

    row_count = float(np.sum(variables.get("nrow", 0)))
    column_count = float(np.sum(variables.get("ncol", 0)))
    has_size = all(count >= 1 and count.is_integer() for count in (row_count, column_count))
    if has_size and largest_array.ndim == 2 and largest_array.shape[1] == row_count * column_count:
        shape = (int(column_count), int(row_count), len(largest_array))
        return largest_array.T.reshape(shape).swapaxes(0, 1)

    contents = ", ".join(f"{name} {array.shape}" for name, array in variables.items())
    raise InputError(
        f"the file contains {contents or 'no numbers outside a struct or cell'}. "
        "Expected a variable 'img' of shape (rows, columns, bands)."
    )


def _find_wavelengths(variables: dict[str, AnyArray], sensor: str | None) -> Float64Array | None:
    wavelengths = next(
        (variables[name] for name in WAVELENGTH_VARIABLES if name in variables), None
    )
    wavelengths_nm = convert_to_nanometers(wavelengths)
    if wavelengths_nm is None and sensor and SELECTED_BANDS_VARIABLE in variables:
        sensor_wavelengths_nm = SENSOR_WAVELENGTHS_NM[sensor]
        band_numbers = np.arange(1, len(sensor_wavelengths_nm) + 1)
        return sensor_wavelengths_nm[np.isin(band_numbers, variables[SELECTED_BANDS_VARIABLE])]
    return wavelengths_nm
