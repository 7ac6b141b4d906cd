"""Discovery and opening of cubes from files, directories and arrays."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from slickscope.core.arrays import AnyArray, Float64Array
from slickscope.core.errors import InputError, SlickscopeError, UsageError, add_error_context
from slickscope.core.geo.georeference import Georeference
from slickscope.core.io.input_files import FileSnapshot
from slickscope.core.io.npy import map_npy
from slickscope.core.io.paths import PathLike, list_files
from slickscope.core.validation import check_type
from slickscope.hyperspectral.io import envi, matlab, tiff
from slickscope.hyperspectral.io.raw import RawFile
from slickscope.hyperspectral.io.wavelength_files import read_wavelengths
from slickscope.hyperspectral.settings import ReadSettings
from slickscope.hyperspectral.spectra.wavelengths import (
    SENSOR_WAVELENGTHS_NM,
    convert_to_nanometers,
)
from slickscope.hyperspectral.structures import ARRAY_NAME, Cube, NotACubeError

SELF_DESCRIBING_SUFFIXES = (".mat", ".npy")
CUBE_SUFFIXES = (envi.HEADER_SUFFIX, *SELF_DESCRIBING_SUFFIXES, *tiff.SUFFIXES)
SUPPORTED_FORMATS = "ENVI with its .hdr, GeoTIFF, MAT or .npy"
LABEL_STEM_SUFFIXES = ("_truth", "_mask", "_labels", "_label", "_gt", "_map", "_class")
GEOMETRY_STEM_SUFFIXES = ("_glt", "_igm", "_loc", "_obs", "_obs_ort")  # of AVIRIS flight lines

_FORMAT_EXTENSIONS = [suffix[1:] for suffix in (*CUBE_SUFFIXES, *envi.RAW_SUFFIXES) if suffix]
FORMAT_SUFFIXES_PATTERN = re.compile(rf"(?<=.)(\.({'|'.join(_FORMAT_EXTENSIONS)}))+$", re.I)

type CubeLike = Cube | AnyArray | PathLike
type ScenesLike = CubeLike | Sequence[CubeLike]
type LabelsLike = PathLike | AnyArray | Sequence[PathLike | AnyArray]


def load_cube(
    source: CubeLike, settings: ReadSettings, georeference: Georeference | None = None
) -> Cube:
    """Open `source`, and fill its missing metadata. A `Cube` that needs none is returned as is."""
    cube = source if isinstance(source, Cube) else _open_source(source, settings.sensor)
    with add_error_context(cube.name):
        if cube.wavelengths_nm is None and (settings.sensor or settings.wavelengths):
            cube = replace(cube, wavelengths_nm=_resolve_wavelengths(settings, cube.shape))
        if settings.quantity:
            cube = replace(cube, specified_quantity=settings.quantity)
        if cube.time is None and settings.time:
            cube = replace(cube, time=settings.time)
        if georeference and cube.georeference:
            raise UsageError(f"`transform` cannot be applied: {cube.name} has a georeference.")
        if georeference:
            cube = replace(cube, georeference=georeference)
    return cube


def find_cube_paths(paths: Iterable[Path]) -> list[Path]:
    """Expand directories, and return one path per cube.

    A path without a valid cube is retained, so that opening it reports the error.
    """
    paths_by_data_file: dict[Path, Path] = {}
    for path in paths:
        for cube_path in _list_directory_cubes(path) or [path]:
            data_path = envi.find_data_file(cube_path) or cube_path
            paths_by_data_file.setdefault(data_path.resolve(), cube_path)
    if not paths_by_data_file:
        raise UsageError("expected at least one cube, got none.")
    return list(paths_by_data_file.values())


def list_source_files(path: Path) -> list[Path]:
    """Return `path`, followed by the other file of its ENVI pair if it has one."""
    if not path.is_file() or path.suffix.lower() in SELF_DESCRIBING_SUFFIXES:
        return [path]
    pair_paths = (path, envi.find_header_file(path), envi.find_data_file(path))
    return list(dict.fromkeys(filter(None, pair_paths)))


def get_cube_stem(path: Path) -> str:
    """Return the name that both files of an ENVI pair have in common: "a" for "a.img.hdr"."""
    return FORMAT_SUFFIXES_PATTERN.sub("", path.name)


def _open_source(source: AnyArray | PathLike, sensor: str | None) -> Cube:
    if isinstance(source, np.ndarray):
        with add_error_context(ARRAY_NAME):
            return Cube.from_array(source)
    check_type("cube", source, PathLike)
    paths = find_cube_paths([Path(source)])
    if len(paths) > 1:
        raise InputError(f"{source}: the directory contains {len(paths)} cubes, expected one.")
    (path,) = paths
    with add_error_context(path):
        snapshot = FileSnapshot.from_paths(list_source_files(path))
        cube = _open_file(path, sensor)
        snapshot.check_unchanged()
        return replace(cube, source=str(path), snapshot=snapshot)


def _open_file(path: Path, sensor: str | None) -> Cube:
    if path.is_dir():
        raise InputError(f"the directory contains no cube. Expected {SUPPORTED_FORMATS}.")
    path.stat()  # raises FileNotFoundError, which is clearer than a format error
    suffix = path.suffix.lower()
    if suffix == ".mat":
        return matlab.open_cube(path, sensor)
    if suffix == ".npy":
        return _open_npy(path)
    if envi.find_header_file(path):
        return envi.open_cube(path)
    if suffix in tiff.SUFFIXES:
        return tiff.open_cube(path)
    if suffix in envi.RAW_SUFFIXES:
        raise InputError(f"the header {path.stem}.hdr is missing. Expected {SUPPORTED_FORMATS}.")
    raise InputError(f"cubes are not read from {suffix} files. Export it as {SUPPORTED_FORMATS}.")


def _open_npy(path: Path) -> Cube:
    values = map_npy(path)
    cube = Cube.from_array(values)
    if cube.is_column_major:
        return cube
    raw_file = RawFile(path, cube.shape, values.dtype, "bip", values.offset)
    return replace(cube, read_raw_rows=raw_file.read_rows)


def _resolve_wavelengths(settings: ReadSettings, shape: tuple[int, int, int]) -> Float64Array:
    wavelengths_nm: Float64Array | None
    if settings.sensor:
        wavelengths_nm = SENSOR_WAVELENGTHS_NM[settings.sensor]
        origin = f"`sensor={settings.sensor!r}`"
    elif isinstance(settings.wavelengths, str):
        wavelengths_nm = read_wavelengths(Path(settings.wavelengths))
        origin = settings.wavelengths
    else:
        wavelengths_nm = convert_to_nanometers(settings.wavelengths)
        origin = "`wavelengths`"
    if wavelengths_nm is None:
        raise UsageError("`wavelengths` must be in nanometers or micrometers, from 0.1 to 15 um.")

    band_count = shape[2]
    if len(wavelengths_nm) != band_count:
        remedy = "Specify `wavelengths` with one value for each band."
        if len(wavelengths_nm) in shape:
            remedy = f"The shape is {shape}, so reorder the axes as (rows, columns, bands)."
        raise InputError(
            f"the cube has {band_count} bands, but {origin} has {len(wavelengths_nm)}. {remedy}"
        )
    return wavelengths_nm


def _list_directory_cubes(path: Path) -> list[Path]:
    if not path.is_dir():
        return []
    return list(filter(_is_possible_cube, list_files(path, CUBE_SUFFIXES)))


def _is_possible_cube(path: Path) -> bool:
    """A file that fails to open counts as a cube, so that its error is reported."""
    if get_cube_stem(path).lower().endswith((*LABEL_STEM_SUFFIXES, *GEOMETRY_STEM_SUFFIXES)):
        return False
    if path.suffix.lower() == ".mat":  # opening it would load all of its data
        return True
    try:
        _open_file(path, sensor=None)
    except (SlickscopeError, OSError) as error:
        return not isinstance(error, NotACubeError)
    return True
