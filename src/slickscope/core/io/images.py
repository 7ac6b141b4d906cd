"""Reading of image files with Pillow, and writing of PNG."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, TiffImagePlugin, UnidentifiedImageError

from slickscope.core.arrays import AnyArray
from slickscope.core.errors import InputError
from slickscope.core.limits import IMAGE_PIXELS
from slickscope.core.overrides import SharedOverride

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".pgm")
# Pillow detects formats by content, so it would run Ghostscript on PostScript named `.jpg`.
ALLOWED_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "GIF", "TIFF", "WEBP", "JPEG2000", "AVIF")
# The exceptions of Pillow for a corrupt image or tag, or for a tag of an unexpected type.
CORRUPT_IMAGE_ERRORS = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    struct.error,
)
# The EXIF orientations that swap width and height.
TRANSPOSING_ORIENTATIONS = (5, 6, 7, 8)
# The size of an ISO base media file's first box header, including the major brand.
SIGNATURE_BYTES = 12
HEIC_SIGNATURES = (b"ftypheic", b"ftypheix", b"ftypmif1")

# Exceeds the page count of any pyramid of overviews and their masks.
MAX_TIFF_DIRECTORIES = 64
TIFF_HEADER_BYTES = 8
BIGTIFF_HEADER_BYTES = 16
BIGTIFF_VERSION = 43
# The bits of the NewSubfileType tag that mark an overview or a mask.
OVERVIEW_OR_MASK_BITS = 0b101


def open_image(source: Path | bytes, side_px: int | None = None) -> Image.Image:
    """Decode an image and apply its EXIF orientation.

    With `side_px`, a JPEG is decoded faster at a reduced scale, with a longer side of at least
    `side_px`. In every case, `info["full_size"]` is the unreduced (width, height).
    """
    with open_undecoded_image(source) as image:
        width, height = image.size
        longer_side = max(width, height)
        if side_px and side_px < longer_side:
            min_width = max(width * side_px // longer_side, 1)
            min_height = max(height * side_px // longer_side, 1)
            image.draft(None, (min_width, min_height))
        image.load()

        # A corrupt EXIF tag does not make the pixels unusable.
        with suppress(*CORRUPT_IMAGE_ERRORS):
            if image.getexif().get(ExifTags.Base.Orientation) in TRANSPOSING_ORIENTATIONS:
                width, height = height, width
            ImageOps.exif_transpose(image, in_place=True)
        supports_reduction = image.format in ("JPEG", "MPO")
        image.info["full_size"] = (width, height) if supports_reduction else image.size
    return image


@contextmanager
def open_undecoded_image(source: Path | bytes) -> Iterator[Image.Image]:
    """Open and validate an image without decoding it or applying its orientation.

    Pillow's errors inside the block are converted to `InputError`.
    """
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
        signature = file.read(SIGNATURE_BYTES)
        try:
            with _pixel_limit_override:
                image = Image.open(file, formats=ALLOWED_FORMATS)
            IMAGE_PIXELS.check(image.width * image.height)
            # Pillow would open the preview of a DNG file instead of its image.
            if ExifTags.Base.DNGVersion in getattr(image, "tag_v2", ()):
                raise InputError("a camera raw file is not supported. Export it as JPEG or TIFF.")
            reject_multipage_tiff(file)
            yield image
        except UnidentifiedImageError:
            raise InputError(_describe_unsupported_file(signature)) from None
        except Image.DecompressionBombError, Image.DecompressionBombWarning:
            raise IMAGE_PIXELS.create_error() from None
        except MemoryError:
            raise InputError(f"the image does not fit in memory. {IMAGE_PIXELS.hint}") from None
        except CORRUPT_IMAGE_ERRORS as error:
            raise InputError(f"the image is corrupt ({error}). Copy the file again.") from None


def reject_multipage_tiff(file: BinaryIO) -> None:
    """Raise `InputError` for a TIFF with several pages, since only the first would be read."""
    position = file.tell()
    page_sizes: list[tuple[int, int]] = []
    # Other formats raise these errors too. The reader of a corrupt TIFF reports the cause.
    with suppress(*CORRUPT_IMAGE_ERRORS):
        page_sizes.extend(_iterate_tiff_page_sizes(file))
    file.seek(position)
    # Some writers do not mark a thumbnail as an overview.
    if not all(_is_thumbnail(size, page_sizes[0]) for size in page_sizes[1:]):
        raise InputError("the TIFF has several pages. Save each page as a separate file.")


def is_high_bit_depth(image: Image.Image) -> bool:
    """Return whether `image` is grayscale with more than 8 bits, which `convert` would clip."""
    return image.mode == "F" or image.mode.startswith("I")


def read_grayscale(source: Path | bytes) -> AnyArray:
    """Read an image as grayscale, at the bit depth of the file."""
    image = open_image(source)
    return np.asarray(image if is_high_bit_depth(image) else image.convert("L"))


def write_png(path: Path, pixels: AnyArray) -> None:
    """Write a grayscale or BGR image as PNG."""
    parameters = []
    if pixels.ndim == 2:
        # Masks consist of constant runs, which PNG's filters do not shorten.
        parameters = [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]
    _, encoded = cv2.imencode(".png", pixels, parameters)
    path.write_bytes(encoded)


@contextmanager
def _raise_pillow_pixel_limit() -> Iterator[None]:
    """Raise Pillow's size limit to `IMAGE_PIXELS`, because its default warns about a 100 MP photo.

    Pillow has no limit per call, but checks it only while it parses the header.
    """
    previous_limit = Image.MAX_IMAGE_PIXELS
    if previous_limit is not None:
        Image.MAX_IMAGE_PIXELS = max(previous_limit, IMAGE_PIXELS.maximum)
    try:
        yield
    finally:
        Image.MAX_IMAGE_PIXELS = previous_limit


_pixel_limit_override = SharedOverride(_raise_pillow_pixel_limit)


def _iterate_tiff_page_sizes(file: BinaryIO) -> Iterator[tuple[int, int]]:
    """Yield (width, height) of the first image, and of later ones except overviews and masks."""
    file.seek(0)
    header = file.read(BIGTIFF_HEADER_BYTES)
    # The version is a 16-bit integer in either byte order.
    if BIGTIFF_VERSION not in header[2:4]:
        header = header[:TIFF_HEADER_BYTES]
    tags = TiffImagePlugin.ImageFileDirectory_v2(header)
    visited_offsets: set[int] = set()
    while tags.next and tags.next not in visited_offsets:
        if len(visited_offsets) == MAX_TIFF_DIRECTORIES:
            return
        is_first = not visited_offsets
        visited_offsets.add(tags.next)
        file.seek(tags.next)
        tags.load(file)
        if is_first or not tags.get(ExifTags.Base.NewSubfileType, 0) & OVERVIEW_OR_MASK_BITS:
            yield int(tags[ExifTags.Base.ImageWidth]), int(tags[ExifTags.Base.ImageLength])


def _is_thumbnail(size: tuple[int, int], full_size: tuple[int, int]) -> bool:
    """Return whether `size` is at most half of `full_size`, with the same aspect ratio."""
    width, height = size
    full_width, full_height = full_size
    has_same_aspect_ratio = abs(width * full_height - height * full_width) <= max(full_size)
    return has_same_aspect_ratio and width <= (full_width + 1) // 2


def _describe_unsupported_file(signature: bytes) -> str:
    """Return the error message for a file that starts with `signature`."""
    if not signature:
        return "not an image, but an empty file. Copy the file again."
    # The first four bytes of an ISO base media file are the size of its first box.
    box = signature[4:]
    if box in HEIC_SIGNATURES:
        return "HEIC images are not supported. Export it as JPEG."
    if box.startswith(b"ftyp"):
        return (
            "not an image, but a video. Export its frames as JPEG, or rename it to .mp4 for "
            "detection."
        )
    return "not an image. Export it as PNG, JPEG or TIFF."
