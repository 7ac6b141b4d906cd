"""Weighted sums of bands: the inner loop, and the only code that touches every stored value."""

from collections.abc import Iterator

import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, Float32Array

CHUNK_VALUE_COUNT = 2**18  # converted to float32 at a time, so that a chunk fits in the CPU cache
MAX_SPARSE_DENSITY = 0.25  # sparser weights are multiplied in groups, each over its own bands
SPARSE_GROUP_SIZE = 4
PROBE_BAND_COUNT = 5  # about this many bands are compared to detect a constant spectrum


def project_lines(
    lines: AnyArray, weights: Float32Array, used_bands: AnyArray, nodata: float | None
) -> Float32Array:
    """Multiply (lines, bands, pixels) by (outputs, bands), and return (outputs, lines, pixels).

    A pixel is NaN in all outputs if any of its `used_bands` is missing, or if they are all equal.
    """
    projections = np.empty((len(weights), len(lines), lines.shape[2]), np.float32)
    projections_by_line = projections.swapaxes(0, 1)
    with np.errstate(invalid="ignore", over="ignore"):
        for outputs, bands in _group_weights(weights):
            _multiply_in_chunks(
                weights[outputs, bands], lines[:, bands], nodata, projections_by_line[:, outputs]
            )
        is_nodata = ~np.isfinite(projections.sum(axis=0)) | find_constant_spectra(lines, used_bands)
    if is_nodata.any():
        np.copyto(projections, np.nan, where=is_nodata)
    return projections


def convert_to_float32(raw_values: AnyArray, nodata: float | None) -> Float32Array:
    """Convert stored values, and replace `nodata` with NaN unless it is 0.

    A 0 in some bands is dark water, whatever the file declares. `find_constant_spectra` detects
    pixels that are 0 in all bands.
    """
    values = raw_values.astype(np.float32, copy=bool(nodata))
    if nodata:
        np.copyto(values, np.nan, where=values == np.float32(nodata))
    return values


def find_constant_spectra(spectra: AnyArray, band_indices: AnyArray) -> BoolArray:
    """Detect undeclared nodata in (..., bands, pixels), by comparing a few of `band_indices`."""
    first_band, *other_bands = band_indices[:: max(len(band_indices) // PROBE_BAND_COUNT, 1)]
    first_values = spectra[..., first_band, :]
    is_constant = np.full(first_values.shape, bool(other_bands))
    for band in other_bands:
        if is_constant.any():
            is_constant &= spectra[..., band, :] == first_values
    return is_constant


def _group_weights(weights: Float32Array) -> Iterator[tuple[slice, slice]]:
    """Yield the (outputs, bands) blocks of `weights` that contain its nonzero entries."""
    is_sparse = np.count_nonzero(weights) < MAX_SPARSE_DENSITY * weights.size
    group_size = SPARSE_GROUP_SIZE if is_sparse else len(weights)
    for start in range(0, len(weights), group_size):
        outputs = slice(start, start + group_size)
        bands = np.flatnonzero(weights[outputs].any(axis=0))
        yield outputs, slice(bands[0], bands[-1] + 1) if len(bands) else slice(0, 1)


def _multiply_in_chunks(
    weights: Float32Array, lines: AnyArray, nodata: float | None, out: Float32Array
) -> None:
    has_weight = weights.any(axis=0)
    lines_per_chunk = max(CHUNK_VALUE_COUNT // lines[0].size, 1)
    for start in range(0, len(lines), lines_per_chunk):
        chunk_lines = slice(start, start + lines_per_chunk)
        chunk = convert_to_float32(lines[chunk_lines], nodata)
        products = np.matmul(weights, chunk, out=out[chunk_lines])
        if not np.isfinite(products[:, 0]).all():  # NaN propagates even through a weight of 0
            np.matmul(weights[:, has_weight], chunk[:, has_weight], out=products)
