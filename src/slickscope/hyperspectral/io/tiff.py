"""Multi-band GeoTIFF cubes."""

import math
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np

from slickscope.core import limits
from slickscope.core.arrays import AnyArray
from slickscope.core.errors import InputError
from slickscope.hyperspectral.spectra.wavelengths import parse_band_descriptions
from slickscope.hyperspectral.structures import Cube

SUFFIXES = (".tif", ".tiff")
MIN_STRIP_ROWS = 32
CACHED_STRIP_COUNT = 2  # a block of rows may span two strips


def open_cube(path: Path) -> Cube:
    from slickscope.core.io.geotiff import open_raster

    with open_raster(path) as raster:
        bands = raster.read_band_metadata()
        row_count, column_count = raster.shape
        georeference = raster.georeference
        dtype = raster.dtype
    if "complex" in dtype:
        raise InputError(f"the data type is {dtype}, expected real numbers. Export it as floats.")

    band_count = len(bands.descriptions)
    strip_rows = math.ceil(MIN_STRIP_ROWS / bands.block_rows) * bands.block_rows
    bytes_per_row = column_count * band_count * np.dtype(dtype).itemsize
    limits.DECOMPRESSED_BYTES.check(min(strip_rows, row_count) * bytes_per_row)
    return Cube(
        shape=(row_count, column_count, band_count),
        read_raw_rows=_make_row_reader(path, row_count, strip_rows),
        wavelengths_nm=parse_band_descriptions(bands.descriptions),
        gain=bands.scales if (bands.scales != 1).any() else 1.0,
        offset=bands.offsets,
        nodata=bands.nodata,
        georeference=georeference,
    )


def _make_row_reader(path: Path, row_count: int, strip_rows: int) -> Callable[[slice], AnyArray]:
    """Return a reader that caches recent strips, because decompression is expensive."""
    from slickscope.core.io.geotiff import open_raster

    @lru_cache(maxsize=CACHED_STRIP_COUNT)
    def read_strip(start: int) -> AnyArray:
        with open_raster(path) as raster:
            return raster.read_rows(slice(start, min(start + strip_rows, row_count)))

    def read_rows(rows: slice) -> AnyArray:
        first_start = rows.start - rows.start % strip_rows
        strips = [
            read_strip(start)[:, max(rows.start - start, 0) : rows.stop - start]
            for start in range(first_start, max(rows.stop, 1), strip_rows)
        ]
        return np.concatenate(strips, axis=1).transpose(1, 2, 0)

    return read_rows
