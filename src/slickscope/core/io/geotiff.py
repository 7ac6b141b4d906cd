"""Reading and writing of GeoTIFF. Import this module lazily: rasterio is slow to import."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import numpy as np
import rasterio
import rasterio.shutil
from rasterio._err import CPLE_BaseError
from rasterio.enums import Resampling
from rasterio.errors import CRSError, RasterioError
from rasterio.io import DatasetReader, MemoryFile
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from slickscope.core import limits
from slickscope.core.arrays import AnyArray, UInt8Array
from slickscope.core.errors import InputError
from slickscope.core.geo.georeference import Georeference

# Rasters are read and written in strips of about this size, to bound memory.
STRIP_PIXELS = 2**22
# GDAL's default tile height. The height of a strip is a multiple of it.
TILE_ROWS = 256
# GDAL's default is 5% of the machine's memory.
GDAL_CACHE_MB = 64
# The external overviews and masks that GDAL opens together with a TIFF.
SIDECAR_SUFFIXES = (".ovr", ".OVR", ".msk", ".MSK")
RGB_BAND_NAMES = ("red", "green", "blue")
# The header of a 2 x 2 image of bytes.
DUMMY_ENVI_HEADER = "ENVI\nsamples = 2\nlines = 2\nbands = 1\ndata type = 1\ninterleave = bsq\n"
DUMMY_ENVI_DATA = bytes(4)


class BandMetadata(NamedTuple):
    """The metadata of a TIFF's bands.

    Attributes
    ----------
    descriptions
        The tags and the name of each band, as `key=value` pairs separated by spaces.
    scales, offsets
        The linear conversion of each band from stored to physical values.
    nodata
        The stored value of missing pixels.
    block_rows
        The number of rows that are compressed together.
    """

    descriptions: list[str]
    scales: AnyArray
    offsets: AnyArray
    nodata: float | None
    block_rows: int


class Raster:
    """An open TIFF whose size and georeference have been validated."""

    def __init__(self, dataset: DatasetReader | WarpedVRT) -> None:
        limits.RASTER_PIXELS.check(dataset.height * dataset.width)
        limits.CUBE_BANDS.check(dataset.count)
        self._dataset = dataset
        self.shape: tuple[int, int] = dataset.shape
        self.dtype = dataset.dtypes[0]
        self.georeference = _get_georeference(dataset)
        if self.georeference is not None:
            self.georeference.validate(self.shape)

    def read_band_metadata(self) -> BandMetadata:
        """Return the metadata of all bands."""
        dataset = self._dataset
        descriptions = []
        for band, name in enumerate(dataset.descriptions, 1):
            tags = {**dataset.tags(band), **dataset.tags(band, ns="IMAGERY"), "name": name}
            descriptions.append(" ".join(f"{key}={value}" for key, value in tags.items()))
        block_rows, _ = dataset.block_shapes[0]
        return BandMetadata(
            descriptions=descriptions,
            scales=np.array(dataset.scales),
            offsets=np.array(dataset.offsets),
            nodata=dataset.nodata,
            block_rows=block_rows,
        )

    def read_rows(self, rows: slice) -> AnyArray:
        """Return `rows` of all bands, as (bands, rows, columns)."""
        window = Window.from_slices(rows, (0, self.shape[1]))
        values: AnyArray = self._dataset.read(window=window)
        return values

    def read_colors(self) -> tuple[AnyArray, UInt8Array]:
        """Return the image, and a validity mask that is 0 for missing pixels.

        The image is RGB with shape (rows, columns, 3), or grayscale with shape (rows, columns, 1).
        """
        dataset = self._dataset
        band_names = [interpretation.name for interpretation in dataset.colorinterp]
        bands = _select_color_bands(band_names)
        image = np.empty((*self.shape, len(bands)), self.dtype)
        dataset.read(bands, out=image.transpose(2, 0, 1))
        valid_mask = dataset.dataset_mask()
        image[valid_mask == 0] = 0
        if band_names[0] == "palette":
            colormap = dataset.colormap(1)
            palette = np.array([colormap[index][:3] for index in sorted(colormap)], np.uint8)
            image = palette[image[..., 0]]
        return image, valid_mask

    def read_preview(self, side_px: int) -> AnyArray:
        """Return the first band as a masked array, with each side reduced to at most `side_px`."""
        shape = tuple(min(size, side_px) for size in self.shape)
        values: AnyArray = self._dataset.read(1, out_shape=shape, masked=True)
        return values

    def iterate_strips(self) -> Iterator[tuple[slice, AnyArray]]:
        """Yield the rows of each strip, and its first band as a masked array."""
        for rows, window in _iterate_strip_windows(self.shape):
            yield rows, self._dataset.read(1, window=window, masked=True)


@contextmanager
def open_raster(path: Path) -> Iterator[Raster]:
    """Open a TIFF. One with only ground control points, as Sentinel-1 has, is warped to a map."""
    # Raises FileNotFoundError, whereas GDAL's error would be reported as a corrupt file.
    path.stat()
    try:
        with (
            rasterio.Env(GDAL_CACHEMAX=GDAL_CACHE_MB, GDAL_DISABLE_READDIR_ON_OPEN=True),
            _open_self_contained_tiff(path.absolute()) as dataset,
        ):
            gcp_crs = dataset.gcps[1] if dataset.crs is None else None
            if gcp_crs:
                nodata = dataset.nodata or 0
                with WarpedVRT(dataset, src_crs=gcp_crs, crs=gcp_crs, nodata=nodata) as warped:
                    yield Raster(warped)
            else:
                yield Raster(dataset)
    except (RasterioError, CPLE_BaseError, CRSError, UnicodeError) as error:
        raise InputError(
            f"not a TIFF, or a corrupt one ({error.__cause__ or error}). Copy or export it again."
        ) from None


def parse_envi_georeference(entries: Mapping[str, str]) -> Georeference | None:
    """Parse the georeferencing `entries` of an ENVI header with GDAL, through a dummy image."""
    lines = [f"{key} = {{{' '.join(value.split())}}}\n" for key, value in entries.items()]
    header = DUMMY_ENVI_HEADER + "".join(lines)
    directory = uuid4().hex
    with (
        MemoryFile(header.encode(), dirname=directory, filename="dummy.hdr"),
        MemoryFile(DUMMY_ENVI_DATA, dirname=directory, filename="dummy.img") as image_file,
        image_file.open(driver="ENVI") as dataset,
    ):
        return _get_georeference(dataset)


def write_cog(
    path: Path,
    layer: UInt8Array,
    georeference: Georeference,
    *,
    lookup_table: AnyArray | None = None,
) -> None:
    """Write `layer`, or `lookup_table[layer]`, as a cloud-optimized GeoTIFF."""
    if lookup_table is None:
        lookup_table = np.arange(256, dtype=np.uint8)
    profile = {
        "driver": "GTiff",
        "height": layer.shape[0],
        "width": layer.shape[1],
        "count": 1,
        "dtype": lookup_table.dtype,
        "crs": georeference.crs,
        "transform": georeference.transform,
    }
    if layer.size > STRIP_PIXELS:
        profile |= {"compress": "deflate", "zlevel": 1, "tiled": True, "bigtiff": "if_safer"}
    # GDAL builds both files in memory, so that a full disk raises an OSError with its cause.
    with (
        rasterio.Env(GDAL_CACHEMAX=GDAL_CACHE_MB),
        MemoryFile() as intermediate_file,
        MemoryFile() as cog_file,
    ):
        with intermediate_file.open(**profile) as dataset:
            for rows, window in _iterate_strip_windows(layer.shape):
                dataset.write(lookup_table.take(layer[rows]), 1, window=window)
        rasterio.shutil.copy(
            intermediate_file.name,
            cog_file.name,
            driver="COG",
            compress="deflate",
            level=1,
            resampling=Resampling.nearest.name,
        )
        path.write_bytes(cog_file.read())


@contextmanager
def _open_self_contained_tiff(path: Path) -> Iterator[DatasetReader]:
    """Open a TIFF after checking that neither it nor its sidecar files refer to other files.

    GDAL would follow an overview tag, or a VRT with the name of a sidecar, to any path or URL.
    """
    for suffix in SIDECAR_SUFFIXES:
        sidecar_path = Path(f"{path}{suffix}")
        if sidecar_path.exists():
            with _open_self_contained_tiff(sidecar_path):
                pass
    with rasterio.open(path, driver="GTiff") as dataset:
        if dataset.tags(ns="OVERVIEWS"):
            raise InputError(
                f"{path.name} names another file for its overviews, which is not read. "
                "Export it again without overviews."
            )
        yield dataset


def _get_georeference(dataset: DatasetReader | WarpedVRT) -> Georeference | None:
    crs = dataset.crs
    if not crs or not (crs.is_projected or crs.is_geographic):
        return None
    # GDAL returns the identity for a dataset without a transform.
    if dataset.transform.is_identity:
        return None
    return Georeference(dataset.transform, crs.to_wkt())


def _select_color_bands(band_names: list[str]) -> list[int]:
    """Return the numbers (from 1) of the red, green and blue bands, or of the grayscale band."""
    if set(RGB_BAND_NAMES) <= set(band_names):
        return [band_names.index(name) + 1 for name in RGB_BAND_NAMES]
    return [1, 2, 3] if len(band_names) >= len(RGB_BAND_NAMES) else [1]


def _iterate_strip_windows(shape: tuple[int, ...]) -> Iterator[tuple[slice, Window]]:
    row_count, column_count = shape[:2]
    strip_rows = max(STRIP_PIXELS // column_count // TILE_ROWS, 1) * TILE_ROWS
    for start_row in range(0, row_count, strip_rows):
        rows = slice(start_row, min(start_row + strip_rows, row_count))
        yield rows, Window.from_slices(rows, (0, column_count))
