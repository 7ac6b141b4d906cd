"""Filters and coordinates of the azimuth-range image on which every stage operates.

The image has shape (SPOKE_COUNT, bins). Spoke i is centered on (i + 0.5) * 360 / SPOKE_COUNT
degrees clockwise from the frame's heading, and bin j on (j + 0.5) / bins of the maximum range.
The azimuth axis is periodic.
"""

import cv2
import numpy as np

from slickscope.core.arrays import AnyArray, Float32Array, Float64Array
from slickscope.radar.structures.frames import Frame, Scan

SPOKE_COUNT = 512  # 0.7 degrees: about half the beamwidth of a marine radar
BIN_M = 5.5  # about half a short pulse
MIN_BIN_COUNT = 128
MAX_BIN_COUNT = 1024
BIN_COUNT_MULTIPLE = 8
# The bin count of a frame that has no scale, and the range that the networks then assume.
DEFAULT_BIN_COUNT = 256
DEFAULT_RANGE_M = DEFAULT_BIN_COUNT * BIN_M


def compute_bin_count(frame: Frame) -> int:
    """Return the number of bins in the azimuth-range image of `frame`."""
    if frame.max_range_m is None:
        return DEFAULT_BIN_COUNT
    bin_count = BIN_COUNT_MULTIPLE * round(frame.max_range_m / BIN_M / BIN_COUNT_MULTIPLE)
    return min(max(bin_count, MIN_BIN_COUNT), MAX_BIN_COUNT)


def pad_azimuth(image: AnyArray, spoke_count: int) -> AnyArray:
    """Pad both ends of the azimuth axis periodically with `spoke_count` spokes."""
    return np.concatenate([image[len(image) - spoke_count :], image, image[:spoke_count]])


def blur_polar(image: AnyArray, spoke_count: int, bin_count: int) -> AnyArray:
    """Apply a mean filter with azimuth wraparound. Both kernel sizes must be odd."""
    margin = spoke_count // 2
    blurred: AnyArray = cv2.blur(pad_azimuth(image, margin), (bin_count, spoke_count))
    return blurred[margin : margin + len(image)]


def dilate_polar(mask: AnyArray, spoke_radius: int, bin_radius: int) -> AnyArray:
    """Dilate a boolean mask with a rectangular kernel and azimuth wraparound."""
    kernel = np.ones((2 * spoke_radius + 1, 2 * bin_radius + 1), np.uint8)
    dilated: AnyArray = cv2.dilate(pad_azimuth(mask, spoke_radius).view(np.uint8), kernel)
    return dilated[spoke_radius : spoke_radius + len(mask)].view(bool)


def dilate_spokes(spoke_mask: AnyArray, radius: int) -> AnyArray:
    """Dilate a boolean mask of shape (spokes,) with azimuth wraparound."""
    return dilate_polar(spoke_mask[:, None], radius, 0)[:, 0]


def resize_polar(image: AnyArray, spoke_count: int, bin_count: int) -> AnyArray:
    """Resize with azimuth wraparound: downsample by area, and upsample by interpolation."""
    if spoke_count > len(image) and spoke_count % len(image) == 0:
        interpolation = cv2.INTER_AREA if bin_count < image.shape[1] else cv2.INTER_LINEAR
        margin = spoke_count // len(image)
        padded_size = (bin_count, spoke_count + 2 * margin)
        padded: AnyArray = cv2.resize(
            pad_azimuth(image, 1), padded_size, interpolation=interpolation
        )
        return padded[margin:-margin]
    resized: AnyArray = cv2.resize(image, (bin_count, spoke_count), interpolation=cv2.INTER_AREA)
    return resized


def sample_polar(image: AnyArray, spoke_map: Float32Array, bin_map: Float32Array) -> AnyArray:
    """Interpolate at fractional spokes in [-1, spoke count]. Bins outside the image give zero."""
    samples: AnyArray = cv2.remap(pad_azimuth(image, 1), bin_map, spoke_map + 1, cv2.INTER_LINEAR)
    return samples


def compute_midpoints(interval_count: int) -> Float64Array:
    """Return the midpoints of `interval_count` equal intervals of [0, 1]."""
    return (np.arange(interval_count) + 0.5) / interval_count


def compute_cell_centers(
    shape: tuple[int, ...], rotation_deg: float = 0.0
) -> tuple[Float32Array, Float32Array]:
    """Return each cell's offsets to the right of and above the antenna, in maximum ranges.

    `rotation_deg` is the angle of azimuth zero, clockwise from up.
    """
    angle_deg = 360 * compute_midpoints(shape[0]) + rotation_deg
    return _convert_to_cartesian(angle_deg, compute_midpoints(shape[1]))


def compute_cell_indices(
    right: Float32Array, up: Float32Array, shape: tuple[int, ...], rotation_deg: float = 0.0
) -> tuple[Float32Array, Float32Array]:
    """Return the fractional spoke and bin of each offset: the inverse of `compute_cell_centers`."""
    distance, angle_deg = cv2.cartToPolar(up, right, angleInDegrees=True)
    revolutions = (angle_deg - np.float32(rotation_deg)) / 360
    spoke_map = (revolutions - np.floor(revolutions)) * shape[0] - 0.5
    bin_map = distance * shape[1] - 0.5
    return spoke_map, bin_map


def compute_scan_cell_centers(scan: Scan, rotation_deg: float) -> tuple[Float32Array, Float32Array]:
    """Return the offsets of `compute_cell_centers` for the spokes and bins of `scan`."""
    inner_fraction = compute_inner_fraction(scan)
    distance = inner_fraction + (1 - inner_fraction) * compute_midpoints(scan.echo.shape[1])
    return _convert_to_cartesian(get_spoke_bearings_deg(scan) + rotation_deg, distance)


def get_spoke_bearings_deg(scan: Scan) -> Float64Array:
    """Return the recorded bearings, or evenly spaced ones if `scan` has none."""
    if scan.bearing_deg is not None:
        return scan.bearing_deg
    return np.linspace(0, 360, len(scan.echo), endpoint=False)


def compute_inner_fraction(scan: Scan) -> float:
    """Return the range of the first bin's inner edge as a fraction of the maximum range."""
    return scan.inner_m / scan.range_m if scan.range_m else 0.0


def _convert_to_cartesian(angle_deg: AnyArray, distance: AnyArray) -> tuple[AnyArray, AnyArray]:
    """Return the right and up offsets on the grid of shape (angles, distances)."""
    angle = np.radians(angle_deg, dtype=np.float32)[:, None]
    distance = distance.astype(np.float32)
    return np.sin(angle) * distance, np.cos(angle) * distance
