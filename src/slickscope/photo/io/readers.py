"""Reads photos, GeoTIFFs and videos."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from slickscope.core.arrays import UInt8Array
from slickscope.core.errors import add_error_context
from slickscope.core.io.images import open_image, open_undecoded_image, reject_multipage_tiff
from slickscope.core.io.input_files import InputFile
from slickscope.core.io.paths import get_suffix
from slickscope.core.limits import IMAGE_PIXELS
from slickscope.photo.io.metadata import PhotoMetadata
from slickscope.photo.io.video import VIDEO_SUFFIXES, Video
from slickscope.photo.structures.photo import Photo

TIFF_SUFFIXES = (".tif", ".tiff")
BORDER_COLORS = ((0, 0, 0), (255, 255, 255))  # with which mosaic software fills nodata


def read_file(path: Path) -> Photo | Video:
    """Read a photo with its camera or its georeference, or open a video."""
    with add_error_context(path):
        if get_suffix(path) in VIDEO_SUFFIXES:
            return Video(path)
        raster_photo = _read_raster(path) if get_suffix(path) in TIFF_SUFFIXES else None
        photo = raster_photo or _read_tagged_photo(path)
        return replace(photo, input_file=InputFile.from_path(path))


def _read_tagged_photo(path: Path) -> Photo:
    photo = Photo.from_image(open_image(path))
    with open_undecoded_image(path) as stored_image:
        metadata = PhotoMetadata(stored_image)
    camera, warnings = metadata.parse_camera()
    return replace(photo, camera=camera, warnings=warnings, time=metadata.parse_time())


def _read_raster(path: Path) -> Photo | None:
    """Read a TIFF with a georeference or a bit depth that Pillow loses. Return None for others."""
    from slickscope.core.io.geotiff import open_raster

    with path.open("rb") as file:
        reject_multipage_tiff(file)
    with open_raster(path) as raster:
        if raster.georeference is None and raster.dtype == "uint8":
            return None
        IMAGE_PIXELS.check(raster.shape[0] * raster.shape[1])
        colors, valid_mask = raster.read_colors()
        photo = Photo.from_image(colors)
        if raster.georeference and valid_mask.all():
            valid_mask = _compute_valid_mask(photo.pixels)
        alpha = None if valid_mask.all() else valid_mask
        return replace(photo, alpha=alpha, georeference=raster.georeference)


def _compute_valid_mask(pixels: UInt8Array) -> UInt8Array:
    """Return 0 on the black or white regions that touch a corner of a mosaic, and 255 elsewhere."""
    rows, columns = pixels.shape[:2]
    valid_mask = np.full((rows, columns), 255, np.uint8)
    for x, y in product((0, columns - 1), (0, rows - 1)):
        color = tuple(pixels[y, x].tolist())
        if valid_mask[y, x] and color in BORDER_COLORS:
            color_mask = cv2.inRange(pixels, color, color)  # 0 or 255
            filled = cv2.floodFill(color_mask, None, (x, y), 1)[1]
            valid_mask[filled == 1] = 0
    return valid_mask
