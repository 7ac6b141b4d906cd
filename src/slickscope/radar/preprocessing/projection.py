"""Resampling between radar frames and the azimuth-range image that `polar` defines."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import cv2
import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, Float32Array
from slickscope.radar.preprocessing import polar
from slickscope.radar.structures.frames import Frame, Ppi, Scan

# A coordinate so far outside an image that `cv2.remap` returns zero for it.
OUTSIDE_INDEX = -9
# Rim pixels lie partly outside the disc, so a scan's cells are sampled this far inside it.
RIM_MARGIN_PX = 0.75
# Spokes further apart than both of these limits enclose a sector that was not recorded.
MAX_SPOKE_GAP_DEG = 3.0
MAX_SPOKE_GAP_SPACINGS = 4
MIN_VALID_FRACTION = 0.5  # of a cell's area that must have data


@dataclass(frozen=True)
class DiscProjection:
    """The position, size and rotation of the radar disc in a Cartesian image."""

    shape: tuple[int, int]
    center_px: tuple[float, float]  # x, y, where (0, 0) is the center of the first pixel
    radius_px: float
    rotation_deg: float = 0.0  # clockwise from the top of the image to azimuth zero

    @classmethod
    def from_ppi(cls, ppi: Ppi) -> Self:
        """Return the projection onto the pixels of `ppi`."""
        return cls(ppi.echo.shape, ppi.center_px, ppi.radius_px)

    @classmethod
    def from_side_length(cls, side_px: int, rotation_deg: float = 0.0) -> Self:
        """Return the projection onto the disc that is inscribed in a square image."""
        center = (side_px - 1) / 2
        return cls((side_px, side_px), (center, center), side_px / 2, rotation_deg)

    def project_to_cartesian(self, polar_image: AnyArray) -> AnyArray:
        """Render an azimuth-range image as a Cartesian image that is zero outside the disc."""
        # Replicating the last bin prevents interpolation from darkening the rim.
        padded = cv2.copyMakeBorder(
            polar.pad_azimuth(polar_image, 1), 0, 0, 1, 1, cv2.BORDER_REPLICATE
        )
        bin_map, spoke_map = _compute_polar_maps(self, polar_image.shape[:2])
        image: AnyArray = cv2.remap(padded, bin_map, spoke_map, cv2.INTER_LINEAR)
        return image

    def sample_at_scan_cells(self, image: AnyArray, scan: Scan) -> AnyArray:
        """Return the nearest pixel of a Cartesian image for each cell of `scan`."""
        right, up = polar.compute_scan_cell_centers(scan, self.rotation_deg)
        radius_px = np.float32(self.radius_px - RIM_MARGIN_PX)
        x_map = self.center_px[0] + right * radius_px
        y_map = self.center_px[1] - up * radius_px
        samples: AnyArray = cv2.remap(image, x_map, y_map, cv2.INTER_NEAREST)
        return samples


def project_to_polar(
    frame: Frame, values: AnyArray | None = None, reference: Frame | None = None
) -> Float32Array:
    """Resample `values` on the grid of `frame`, by default its echo, to azimuth and range.

    A PPI is read out to the radius of `reference`, so that the images of a window align.
    """
    if values is None:
        values = frame.echo
    if isinstance(frame, Scan):
        return _resample_scan(values.astype(np.float32), frame, polar.compute_bin_count(frame))
    if not isinstance(reference, Ppi):
        reference = frame
    projection = replace(DiscProjection.from_ppi(frame), radius_px=reference.radius_px)
    return _resample_ppi(values, projection, polar.compute_bin_count(reference))


def project_valid_echo(
    frame: Frame, reference: Frame | None = None
) -> tuple[Float32Array, BoolArray]:
    """Return the azimuth-range image of `frame` and the mask of its cells that have data.

    The other cells are filled with the mean of the valid cells at the same range.
    """
    reference = reference or frame
    echo = project_to_polar(frame, reference=reference)
    valid_mask = np.ones(echo.shape, bool)
    if isinstance(reference, Ppi) and reference.radius_px > reference.edge_distance_px:
        valid_mask = _find_cells_inside_image(reference, echo.shape)
    if frame.nodata_mask is not None:
        valid_fraction = 1 - project_to_polar(frame, frame.nodata_mask, reference)
        valid_mask &= valid_fraction > MIN_VALID_FRACTION
        echo /= valid_fraction.clip(MIN_VALID_FRACTION)
    if not valid_mask.all():
        valid_counts = valid_mask.sum(axis=0, dtype=np.float32)
        ring_means = (echo * valid_mask).sum(axis=0) / valid_counts.clip(1)
        echo = np.where(valid_mask, echo, ring_means)
    return echo, valid_mask


def _find_cells_inside_image(ppi: Ppi, shape: tuple[int, ...]) -> BoolArray:
    """Return the cells of a cropped disc's azimuth-range image that lie inside the PPI."""
    right, up = polar.compute_cell_centers(shape)
    right_px = ppi.radius_px * right
    up_px = ppi.radius_px * up
    x, y = ppi.center_px
    height, width = ppi.echo.shape
    is_inside: BoolArray = (-x < right_px) & (right_px < width - 1 - x)
    is_inside &= (y + 1 - height < up_px) & (up_px < y)
    return is_inside


@lru_cache(maxsize=2)
def _compute_polar_maps(
    projection: DiscProjection, polar_shape: tuple[int, int]
) -> tuple[Float32Array, Float32Array]:
    """Return the bin and spoke of each pixel, in an azimuth-range image padded by one cell."""
    height, width = projection.shape
    x, y = projection.center_px
    right = (np.arange(width, dtype=np.float32) - x) / projection.radius_px
    up = (y - np.arange(height, dtype=np.float32)) / projection.radius_px
    right_grid, up_grid = np.meshgrid(right, up)
    spoke_map, bin_map = polar.compute_cell_indices(
        right_grid, up_grid, polar_shape, projection.rotation_deg
    )
    bin_map[bin_map > polar_shape[1] - 0.5] = OUTSIDE_INDEX
    return bin_map + 1, spoke_map + 1


def _resample_ppi(image: AnyArray, projection: DiscProjection, bin_count: int) -> Float32Array:
    # Downsample first, so that no pixel falls between two samples.
    factor = max(int(projection.radius_px / bin_count), 1)
    downsampled = cv2.resize(
        image.astype(np.float32), None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA
    )
    x_map, y_map = _compute_cartesian_maps(projection, bin_count, factor)
    oversampled = cv2.remap(
        downsampled, x_map, y_map, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    return polar.resize_polar(oversampled, polar.SPOKE_COUNT, bin_count)


@lru_cache(maxsize=2)
def _compute_cartesian_maps(
    projection: DiscProjection, bin_count: int, downsampling_factor: int
) -> tuple[AnyArray, AnyArray]:
    """Return the x and y of each cell in the downsampled PPI, with two samples per spoke."""
    right, up = polar.compute_cell_centers((2 * polar.SPOKE_COUNT, bin_count))
    x = projection.center_px[0] + right * projection.radius_px
    y = projection.center_px[1] - up * projection.radius_px
    return (x + 0.5) / downsampling_factor - 0.5, (y + 0.5) / downsampling_factor - 0.5


def _resample_scan(values: Float32Array, scan: Scan, bin_count: int) -> Float32Array:
    inner_fraction = polar.compute_inner_fraction(scan)
    source_bin_count = min(values.shape[1], math.ceil(bin_count * (1 - inner_fraction)))
    values = polar.resize_polar(values, len(values), source_bin_count)

    relative_range = (polar.compute_midpoints(bin_count) - inner_fraction) / (1 - inner_fraction)
    bin_indices = np.clip(relative_range * source_bin_count - 0.5, 0, source_bin_count - 1)
    bin_indices[relative_range < 0] = OUTSIDE_INDEX
    spoke_indices = _compute_spoke_indices(scan)

    bin_map, spoke_map = np.meshgrid(
        bin_indices.astype(np.float32), spoke_indices.astype(np.float32)
    )
    oversampled = polar.sample_polar(values, spoke_map, bin_map)
    return polar.resize_polar(oversampled, polar.SPOKE_COUNT, bin_count)


def _compute_spoke_indices(scan: Scan) -> AnyArray:
    """Return the fractional spoke of `scan` at evenly spaced bearings, at least one per spoke."""
    source_deg = polar.get_spoke_bearings_deg(scan)
    source_count = len(scan.echo)
    target_count = polar.SPOKE_COUNT * math.ceil(source_count / polar.SPOKE_COUNT)
    first_deg = source_deg[0]
    target_deg = (360 * polar.compute_midpoints(target_count) - first_deg) % 360 + first_deg
    periodic_deg = np.append(source_deg, max(first_deg + 360, source_deg[-1]))
    spoke_indices: AnyArray = np.interp(target_deg, periodic_deg, np.arange(len(periodic_deg)))

    # Interpolating across a sector that was not recorded would fabricate sea clutter.
    gap_deg = np.diff(periodic_deg)[spoke_indices.astype(int).clip(max=source_count - 1)]
    max_gap_deg = max(MAX_SPOKE_GAP_DEG, MAX_SPOKE_GAP_SPACINGS * 360 / source_count)
    spoke_indices[gap_deg > max_gap_deg] = OUTSIDE_INDEX
    return spoke_indices
