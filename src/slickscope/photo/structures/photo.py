"""The `Photo` type, and the resizing and encoding of its pixels."""

from dataclasses import dataclass, field
from datetime import datetime

import cv2
import numpy as np
from PIL import Image

from slickscope.core.arrays import AnyArray, UInt8Array
from slickscope.core.errors import InputError
from slickscope.core.geo.georeference import Georeference
from slickscope.core.io.images import is_high_bit_depth
from slickscope.core.io.input_files import InputFile
from slickscope.photo.structures.camera import Camera

SENSOR = "photo"
MIN_CUTOUT_TRANSPARENCY = 0.02  # fraction of the pixels; rounded corners stay below it
# Cameras store 10, 12 or 14 bits in 16, so white is the first of these levels that contains the
# data. The first is for floats from 0 to 1: it tolerates overshoot, and is truncated to 1.
WHITE_LEVELS = (1.5, 255, 1023, 4095, 16383, 65535)
WHITE_PERCENTILE = 99.9  # excludes hot pixels
JPEG_QUALITY = 92

type ImageLike = Photo | Image.Image | AnyArray


@dataclass(frozen=True, eq=False)
class Photo:
    """An RGB image and its metadata.

    Parameters
    ----------
    pixels
        Array of shape (rows, columns, 3) and type uint8.
    alpha
        Opacity of each pixel, which is 0 for nodata. None if the image is opaque.
    camera
        The camera, if the EXIF and XMP tags describe it.
    georeference
        The georeference of an orthophoto.
    time
        Acquisition time in UTC.
    input_file
        The name and the digest of the file that the photo was read from.
    warnings
        The reasons why areas are unknown or uncertain, from the metadata.
    """

    pixels: UInt8Array = field(repr=False)
    alpha: UInt8Array | None = field(default=None, repr=False)
    camera: Camera | None = None
    georeference: Georeference | None = None
    time: datetime | None = None
    input_file: InputFile | None = None
    warnings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        """Validate the type and the shape of `pixels`."""
        if self.pixels.dtype != np.uint8 or self.pixels.shape[2:] != (3,):
            raise InputError(
                f"`pixels` must be uint8 of shape (rows, columns, 3), got {self.pixels.dtype} of "
                f"shape {self.pixels.shape}. Use Photo.from_image to convert it."
            )

    @property
    def is_cutout(self) -> bool:
        """Whether the image is an object on a transparent background."""
        if self.alpha is None:
            return False
        return bool((self.alpha < 255).mean() > MIN_CUTOUT_TRANSPARENCY)

    @classmethod
    def from_image(cls, image: ImageLike) -> Photo:
        """Convert a Pillow image, or a grayscale, RGB or RGBA array of integers or 0-1 floats."""
        if isinstance(image, Photo):
            return image
        if isinstance(image, Image.Image) and image.mode != "RGB" and not is_high_bit_depth(image):
            image = image.convert("RGBA" if image.has_transparency_data else "RGB")
        channels = _validate_channels(np.asarray(image))
        pixels = _scale_to_uint8(channels[..., :3])
        if channels.shape[2] == 1:
            return cls(cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB))
        if channels.shape[2] == 3:
            return cls(pixels)
        alpha = _scale_to_uint8(channels[..., 3])
        return cls(pixels, None if alpha.min() == 255 else alpha)


def _validate_channels(array: AnyArray) -> AnyArray:
    """Return `array` with the shape (rows, columns, channels)."""
    channels = array[..., None] if array.ndim == 2 else array
    is_numeric = channels.dtype.kind in "buif"
    if not is_numeric or channels.ndim != 3 or channels.shape[2] not in (1, 3, 4):
        raise InputError(
            "expected a numeric image with 1, 3 or 4 channels on its last axis, got "
            f"{array.dtype} of shape {array.shape}."
        )
    if not channels.size:
        raise InputError(f"expected an image with at least one pixel, got shape {array.shape}.")
    return channels


def _scale_to_uint8(values: AnyArray) -> UInt8Array:
    if values.dtype == np.uint8:
        return np.ascontiguousarray(values)
    finite_values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    peak = float(np.percentile(finite_values[::4, ::4], WHITE_PERCENTILE))
    white_level = int(next((level for level in WHITE_LEVELS if peak <= level), peak))
    scaled: UInt8Array = (finite_values * (255 / white_level) + 0.5).clip(0, 255).astype(np.uint8)
    return scaled


def compute_fit_size(shape: tuple[int, ...], max_side_px: int) -> tuple[int, int]:
    """Return the (width, height) of an image of `shape`, downscaled to at most `max_side_px`."""
    scale = min(max_side_px / max(shape[:2]), 1)
    return max(round(shape[1] * scale), 1), max(round(shape[0] * scale), 1)


def resize_image(pixels: AnyArray, size: tuple[int, int]) -> AnyArray:
    """Resize to (width, height) without aliasing."""
    width, height = size
    # Repeated halving is faster than OpenCV's area interpolation over large factors.
    while pixels.shape[1] >= 2 * width and pixels.shape[0] >= 2 * height:
        pixels = cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2))
    would_alias = pixels.shape[1] > 2 * width or pixels.shape[0] > 2 * height
    interpolation = cv2.INTER_AREA if would_alias else cv2.INTER_LINEAR
    resized: AnyArray = cv2.resize(pixels, size, interpolation=interpolation)
    return resized


def resize_labels(labels: UInt8Array, size: tuple[int, int]) -> UInt8Array:
    """Resize to (width, height) by nearest-neighbor interpolation."""
    resized: UInt8Array = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
    return resized


def swap_red_blue(pixels: UInt8Array) -> UInt8Array:
    """Convert between RGB(A) and OpenCV's BGR(A)."""
    conversion = cv2.COLOR_RGB2BGR if pixels.shape[2] == 3 else cv2.COLOR_RGBA2BGRA
    swapped: UInt8Array = cv2.cvtColor(pixels, conversion)
    return swapped


def encode_jpeg(pixels: UInt8Array, quality: int = JPEG_QUALITY) -> bytes:
    """Encode an RGB image as JPEG."""
    _, encoded = cv2.imencode(".jpg", swap_red_blue(pixels), [cv2.IMWRITE_JPEG_QUALITY, quality])
    return bytes(encoded.data)
