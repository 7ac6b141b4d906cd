"""Tiled inference: run a network on overlapping tiles and merge the outputs into one score map."""

from collections.abc import Callable, Iterable
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from slickscope.core.arrays import Float32Array, Float64Array, UInt8Array
from slickscope.core.execution.parallel import map_parallel
from slickscope.core.execution.thread_limits import get_cpu_count

# From this many tiles per CPU, one thread per tile is faster than all threads on each tile.
MIN_TILES_PER_CPU = 2


class _Span(NamedTuple):
    """The extent of a tile along one axis."""

    source: slice  # in the input image
    target: slice  # in the score map


class _Tile(NamedTuple):
    """The (rows, columns) slices that a tile reads from the image and writes to the score map."""

    source: tuple[slice, slice]
    target: tuple[slice, slice]


def predict_cropped_tiles(
    predict: Callable[[UInt8Array], UInt8Array], image: UInt8Array, *, tile_px: int, margin_px: int
) -> UInt8Array:
    """Score `image` in squares of `tile_px`, each with `margin_px` of context that is then cropped.

    `predict` returns (rows, columns) scores of its input's size, and must be thread-safe.
    """
    row_count, column_count = image.shape[:2]
    tiles = _combine_spans(
        _compute_margin_spans(row_count, tile_px, margin_px),
        _compute_margin_spans(column_count, tile_px, margin_px),
    )
    scores = np.empty((row_count, column_count), np.uint8)

    def score_tile(tile: _Tile) -> None:
        top_margin = tile.target[0].start - tile.source[0].start
        left_margin = tile.target[1].start - tile.source[1].start
        tile_scores = predict(image[tile.source])
        scores[tile.target] = tile_scores[top_margin:, left_margin:][:tile_px, :tile_px]

    cpu_count = get_cpu_count()
    worker_count = cpu_count if len(tiles) >= MIN_TILES_PER_CPU * cpu_count else 1
    list(map_parallel(score_tile, tiles, worker_count))
    return scores


def predict_blended_tiles(
    predict: Callable[[UInt8Array], Float32Array],
    image: UInt8Array,
    *,
    grid_shape: tuple[int, int],
    overlap: float,
    output_shape: tuple[int, int, int],
) -> Float32Array:
    """Score `image` in a (rows, columns) grid of tiles and return their weighted mean.

    Adjacent tiles share the fraction `overlap` of their length. `predict` returns (classes, rows,
    columns) scores that span its input at any resolution, and `output_shape` has the same axes.
    """
    tiles = _combine_spans(
        _compute_overlapping_spans(image.shape[0], output_shape[1], grid_shape[0], overlap),
        _compute_overlapping_spans(image.shape[1], output_shape[2], grid_shape[1], overlap),
    )
    scores = np.zeros(output_shape, np.float32)
    weight_sums = np.zeros(output_shape[1:], np.float32)
    for tile in tiles:
        row_count, column_count = weight_sums[tile.target].shape
        weights = np.outer(_compute_window(row_count), _compute_window(column_count))
        for class_sums, class_scores in zip(scores, predict(image[tile.source]), strict=True):
            class_sums[tile.target] += cv2.resize(class_scores, (column_count, row_count)) * weights
        weight_sums[tile.target] += weights
    scores /= weight_sums
    return scores


def _combine_spans(row_spans: Iterable[_Span], column_spans: Iterable[_Span]) -> list[_Tile]:
    """Return the tiles in row-major order."""
    return [
        _Tile((rows.source, columns.source), (rows.target, columns.target))
        for rows, columns in product(row_spans, column_spans)
    ]


def _compute_margin_spans(length: int, tile_px: int, margin_px: int) -> list[_Span]:
    return [
        _Span(
            source=slice(max(start - margin_px, 0), start + tile_px + margin_px),
            target=slice(start, start + tile_px),
        )
        for start in range(0, length, tile_px)
    ]


def _compute_overlapping_spans(
    source_length: int, target_length: int, tile_count: int, overlap: float
) -> list[_Span]:
    tile_fraction = 1 / (tile_count - overlap * (tile_count - 1))
    return [
        _Span(
            source=_scale_interval(start, start + tile_fraction, source_length),
            target=_scale_interval(start, start + tile_fraction, target_length),
        )
        for start in np.linspace(0, 1 - tile_fraction, tile_count).tolist()
    ]


def _scale_interval(start: float, stop: float, length: int) -> slice:
    """Convert an interval within [0, 1] to a slice of `length` pixels, rounding outward."""
    return slice(int(start * length), int(np.ceil(stop * length)))


def _compute_window(length: int) -> Float64Array:
    """Return positive triangular weights, which peak at the tile's center and so hide the seams."""
    return np.bartlett(length + 2)[1:-1].astype(np.float64, copy=False)
