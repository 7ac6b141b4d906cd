"""Encode images for display in the page."""

from base64 import b64encode

from slickscope.core.arrays import UInt8Array
from slickscope.photo.structures.photo import compute_fit_size, encode_jpeg, resize_image

MAX_SIDE_PX = 1600
JPEG_QUALITY = 88


def encode_display_jpeg(pixels: UInt8Array, max_side_px: int = MAX_SIDE_PX) -> bytes:
    """Downscale a grayscale or RGB image to at most `max_side_px`, and encode it as JPEG."""
    image = resize_image(pixels, compute_fit_size(pixels.shape, max_side_px))
    if image.ndim == 2:
        image = image[..., None].repeat(3, axis=2)
    return encode_jpeg(image, JPEG_QUALITY)


def encode_data_url(content: bytes, media_type: str) -> str:
    """Return a data URL, which saves the browser a request."""
    return f"data:{media_type};base64,{b64encode(content).decode()}"
