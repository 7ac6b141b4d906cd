"""Connected components of a binary mask, and their polygons."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import contourpy
import cv2
import numpy as np
import shapely

from slickscope.core.arrays import AnyArray, BoolArray

# Bounds the size of one contouring call, which needs about 30 bytes per pixel.
CONTOUR_BLOCK_PX = 1024
# Just below 0.5, so that diagonally adjacent pixels belong to the same polygon.
CONTOUR_THRESHOLD = 0.499
# The Douglas-Peucker tolerance. It is empirical, and below half a pixel.
SIMPLIFY_TOLERANCE_PX = 0.4
COORDINATE_DECIMALS = 6
# The center of pixel i has the coordinate i + 0.5.
PIXEL_CENTER_OFFSET = 0.5


@dataclass(frozen=True, eq=False)
class Region:
    """One 8-connected component.

    Attributes
    ----------
    box
        The row and column slices of its bounding box.
    mask
        Its pixels within `box`.
    area_px
        Its pixel count.
    centroid_px
        Its centroid as (column, row), from the top left corner of the image.
    """

    box: tuple[slice, slice]
    mask: BoolArray
    area_px: int
    centroid_px: tuple[float, float]

    def get_values(self, image: AnyArray) -> AnyArray:
        """Return the values of `image` at the region's pixels."""
        values: AnyArray = image[self.box][self.mask]
        return values

    def compute_offsets(self, origin_px: tuple[float, float]) -> tuple[AnyArray, AnyArray]:
        """Return each pixel's rightward and upward offsets from `origin_px` (column, row)."""
        origin_column, origin_row = origin_px
        left, top = _get_top_left(self)
        rows, columns = np.nonzero(self.mask)
        right_px = columns + (left + PIXEL_CENTER_OFFSET - origin_column)
        up_px = (origin_row - (top + PIXEL_CENTER_OFFSET)) - rows
        return right_px, up_px

    def trace_outline(self) -> shapely.Geometry:
        """Return the region's polygon. See `trace_outlines`."""
        return trace_outlines([self])[0]


def find_regions(mask: BoolArray, min_area_px: float = 0) -> list[Region]:
    """Return the 8-connected components of at least `min_area_px` pixels, largest first."""
    crop_left, crop_top, crop_width, crop_height = cv2.boundingRect(mask.view(np.uint8))
    if crop_width == 0:
        return []
    crop = mask[crop_top : crop_top + crop_height, crop_left : crop_left + crop_width]
    _, labels, statistics, centroids = cv2.connectedComponentsWithStats(crop.view(np.uint8))
    centroid_offset = (crop_left + PIXEL_CENTER_OFFSET, crop_top + PIXEL_CENTER_OFFSET)

    regions = []
    # Label 0 is the background.
    for label in np.flatnonzero(statistics[1:, cv2.CC_STAT_AREA] >= min_area_px) + 1:
        x, y, width, height, area_px = statistics[label].tolist()
        rows = slice(crop_top + y, crop_top + y + height)
        columns = slice(crop_left + x, crop_left + x + width)
        region_mask = labels[y : y + height, x : x + width] == label
        column, row = (centroids[label] + centroid_offset).tolist()
        regions.append(Region((rows, columns), region_mask, area_px, (column, row)))
    return sorted(regions, key=lambda region: -region.area_px)


def regions_to_mask(shape: tuple[int, ...], regions: Iterable[Region]) -> BoolArray:
    """Rasterize `regions` into a mask of `shape`."""
    mask = np.zeros(shape, bool)
    for region in regions:
        mask[region.box] |= region.mask
    return mask


def trace_outlines(regions: Sequence[Region]) -> AnyArray:
    """Return one polygon per region, with holes, along the pixel edges.

    Coordinates are (column, row) from the top left corner of the image. A scene can have thousands
    of small regions, so they are contoured in batches. Large ones are contoured in blocks.
    """
    outlines = np.empty(len(regions), object)
    small_indices = []
    for index, region in enumerate(regions):
        padded_side_px = max(region.mask.shape) + 2
        if padded_side_px > CONTOUR_BLOCK_PX:
            outlines[index] = _trace_in_blocks(region)
        else:
            small_indices.append(index)
    for batch in _iterate_batches(regions, small_indices):
        outlines[batch] = _trace_batch([regions[index] for index in batch])
    simplified: AnyArray = shapely.simplify(outlines, SIMPLIFY_TOLERANCE_PX)
    return simplified


def _get_top_left(region: Region) -> tuple[int, int]:
    """Return the first (column, row) of the region's bounding box."""
    rows, columns = region.box
    return columns.start, rows.start


def _iterate_batches(regions: Sequence[Region], indices: list[int]) -> Iterator[AnyArray]:
    """Group `indices` into batches of similar region height, each about one block in area."""
    indices_by_max_height: defaultdict[int, list[int]] = defaultdict(list)
    for index in indices:
        max_height = 2 ** len(regions[index].mask).bit_length()
        indices_by_max_height[max_height].append(index)
    for max_height, group in indices_by_max_height.items():
        cumulative_widths = np.cumsum([regions[index].mask.shape[1] + 1 for index in group])
        batch_numbers = cumulative_widths * max_height // CONTOUR_BLOCK_PX**2
        yield from np.split(group, np.flatnonzero(np.diff(batch_numbers)) + 1)


def _trace_batch(regions: list[Region]) -> AnyArray:
    """Contour `regions` in one call, packed side by side with a margin of one pixel."""
    boundaries = np.cumsum([1, *(region.mask.shape[1] + 1 for region in regions)])
    start_columns = boundaries[:-1]
    max_height = max(len(region.mask) for region in regions)
    atlas = np.zeros((max_height + 2, boundaries[-1]), bool)
    for region, start_column in zip(regions, start_columns.tolist(), strict=True):
        height, width = region.mask.shape
        atlas[1 : height + 1, start_column : start_column + width] = region.mask

    polygons = _trace_block(atlas, (0, 0))
    # Sorting by the left edge restores the order of `regions`.
    polygons = polygons[shapely.bounds(polygons)[:, 0].argsort()]

    offsets = np.array([_get_top_left(region) for region in regions]) - PIXEL_CENTER_OFFSET
    offsets[:, 0] -= start_columns - 1
    points, polygon_indices = shapely.get_coordinates(polygons, return_index=True)
    # Rounding makes an outline independent of the region's position in the atlas.
    image_points = (points + offsets[polygon_indices]).round(COORDINATE_DECIMALS)
    outlines: AnyArray = shapely.set_coordinates(polygons, image_points)
    return outlines


def _trace_in_blocks(region: Region) -> shapely.Geometry:
    """Contour `region` in blocks that overlap by one pixel, and merge the polygons."""
    padded = np.pad(region.mask, 1)
    left, top = _get_top_left(region)
    block_starts = [range(0, size - 1, CONTOUR_BLOCK_PX) for size in padded.shape]
    polygons: list[shapely.Geometry] = []
    for row, column in product(*block_starts):
        block = padded[row : row + CONTOUR_BLOCK_PX + 1, column : column + CONTOUR_BLOCK_PX + 1]
        x = left + column - PIXEL_CENTER_OFFSET
        y = top + row - PIXEL_CENTER_OFFSET
        if block.all():
            height, width = block.shape
            polygons.append(shapely.box(x, y, x + width - 1, y + height - 1))
        elif block.any():
            polygons.extend(_trace_block(block, (x, y)))
    return shapely.union_all(polygons)


def _trace_block(block: BoolArray, origin: tuple[float, float]) -> AnyArray:
    """Return the polygons of `block`, whose first pixel has its center at `origin`."""
    generator = contourpy.contour_generator(
        z=block.astype(float), fill_type="ChunkCombinedOffsetOffset"
    )
    # There is one chunk. Any upper level above 1 includes all foreground pixels.
    points, ring_offsets, polygon_offsets = (
        np.asarray(chunks[0]) for chunks in generator.filled(CONTOUR_THRESHOLD, 2)
    )
    offsets = (ring_offsets.astype(np.int64), polygon_offsets.astype(np.int64))
    polygons: AnyArray = shapely.from_ragged_array(
        shapely.GeometryType.POLYGON, points + origin, offsets
    )
    return polygons
