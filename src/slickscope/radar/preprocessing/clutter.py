"""The land mask and the clutter model: the echo that oil-free sea would return.

Both are computed on blocks of BLOCK_SIZE x BLOCK_SIZE cells. The thresholds are empirical.
"""

import cv2
import numpy as np
from numpy.polynomial.chebyshev import chebvander

from slickscope.core.arrays import AnyArray, BoolArray, Float32Array
from slickscope.radar.preprocessing import polar

BLOCK_SIZE = 8
MIN_BLOCK_COVERAGE = 0.6  # fraction of a block's cells that must be valid

# Land mask. The sea intensity and the margin above it are tracked from ring to ring.
MIN_OPEN_BLOCK_COUNT = 4  # in a ring, to update them
MAX_SEA_GROWTH_PER_RING = 1.02
MARGIN_DECAY_PER_RING = 0.9
MARGIN_SIGMAS = 4
MIN_LAND_TO_SEA_RATIO = 1.1
COAST_MARGIN_DIVISOR = 3  # lowers the margin next to blocks that are already land

# Clutter model: the polynomial degree in range for each of 1, cos a, sin a, cos 2a, sin 2a, ...
RANGE_DEGREES = (5, 2, 2, 2, 2, 0, 0)
REGULARIZATION_SCHEDULE = (30, 10, 3, 1)  # factor on the ridge penalties in each iteration
# Relative residuals at which a block's weight is halved. Dark blocks may be oil.
DARK_RESIDUAL_SCALE = 0.15
BRIGHT_RESIDUAL_SCALE = 0.6
STEP_LIMITS = (-1, 2)  # of one Gauss-Newton step in log intensity
LOG_INTENSITY_LIMITS = (-3, 30)


def compute_block_means(image: Float32Array, mask: BoolArray) -> tuple[Float32Array, BoolArray]:
    """Return each block's mean over `mask`, and the blocks that lie mostly inside `mask`."""
    shape = (image.shape[0] // BLOCK_SIZE, image.shape[1] // BLOCK_SIZE)
    weights = mask.astype(np.float32)
    coverage = polar.resize_polar(weights, *shape)
    block_means = polar.resize_polar(image * weights, *shape) / coverage.clip(0.01)
    return block_means, coverage > MIN_BLOCK_COVERAGE


def blur_masked(
    image: Float32Array, mask: BoolArray, spoke_count: int, bin_count: int
) -> Float32Array:
    """Apply a mean filter that uses only the values inside `mask`."""
    weights = mask.astype(np.float32)
    weighted_sum = polar.blur_polar((image * weights).astype(np.float32), spoke_count, bin_count)
    weight_sum = polar.blur_polar(weights, spoke_count, bin_count)
    blurred: Float32Array = weighted_sum / weight_sum.clip(1e-3)
    return blurred


def find_land(blocks: Float32Array, valid_mask: BoolArray, noise_sigma: float) -> BoolArray:
    """Return the blocks of land or heavy rain, and all blocks behind them.

    The search runs outwards. Land is much brighter than the open sea at the same range.
    """
    smoothed = blur_masked(blocks, valid_mask, 3, 3)
    azimuth_differences = np.abs(smoothed - np.roll(smoothed, 3, axis=0))
    land_mask = np.zeros(blocks.shape, bool)
    is_occluded = np.zeros(len(blocks), bool)
    sea_intensity = np.inf
    margin = 0.0
    for ring in range(blocks.shape[1]):
        is_open = valid_mask[:, ring] & ~is_occluded
        open_count = np.count_nonzero(is_open)
        if open_count >= MIN_OPEN_BLOCK_COUNT:
            intensities = np.sort(smoothed[is_open, ring])
            upper_octile = intensities[open_count * 7 // 8]
            lower_quartile = intensities[open_count // 4]
            sea_intensity = min(sea_intensity * MAX_SEA_GROWTH_PER_RING, upper_octile)
            # The lower quartile may rise, as it does beyond a slick or with range-dependent gain.
            sea_intensity = max(sea_intensity, lower_quartile)
            median_difference = np.sort(azimuth_differences[is_open, ring])[open_count // 2]
            margin = max(
                MARGIN_DECAY_PER_RING * margin,
                MARGIN_SIGMAS * noise_sigma,
                MARGIN_SIGMAS * median_difference,
            )
        is_next_to_land = is_occluded | np.roll(is_occluded, 1) | np.roll(is_occluded, -1)
        thresholds = np.where(
            is_next_to_land,
            sea_intensity + margin / COAST_MARGIN_DIVISOR,
            MIN_LAND_TO_SEA_RATIO * sea_intensity + margin,
        )
        is_occluded |= is_open & (smoothed[:, ring] > thresholds)
        land_mask[:, ring] = is_occluded
    return polar.dilate_polar(land_mask, 2, 1)


def fit_clutter(blocks: Float32Array, water_mask: BoolArray, min_clutter: float) -> Float32Array:
    """Return the echo of oil-free sea at full resolution: a range decay modulated by the wind.

    The model has few parameters and dark blocks get low weights, so that it interpolates across
    a slick. `min_clutter` is the lowest echo that is relevant.
    """
    ring_count = water_mask.shape[1]
    water_rings = np.flatnonzero(water_mask.any(axis=0))
    range_span = (water_rings[0] / ring_count, (water_rings[-1] + 1) / ring_count)
    # Normalizing by `min_clutter` makes the fit independent of the units of the echo.
    intensity = np.maximum(blocks / min_clutter, -0.5) + 1
    coefficients = _fit_coefficients(intensity, water_mask, range_span)

    full_shape = (blocks.shape[0] * BLOCK_SIZE, blocks.shape[1] * BLOCK_SIZE)
    azimuth_basis, range_basis = _compute_bases(full_shape, range_span)
    log_intensity = (azimuth_basis @ coefficients @ range_basis.T).astype(np.float32)
    log_intensity = log_intensity.clip(*LOG_INTENSITY_LIMITS)
    clutter: Float32Array = (cv2.exp(log_intensity) - 1) * np.float32(min_clutter)
    return clutter


def _fit_coefficients(
    intensity: Float32Array, water_mask: BoolArray, range_span: tuple[float, float]
) -> AnyArray:
    """Fit log `intensity` by iteratively reweighted ridge regression.

    Return the coefficients as a matrix of shape (azimuth harmonics, range degrees).
    """
    terms = [
        (harmonic, degree)
        for harmonic, max_degree in enumerate(RANGE_DEGREES)
        for degree in range(max_degree + 1)
    ]
    harmonics, degrees = np.array(terms).T
    azimuth_basis, range_basis = _compute_bases(intensity.shape, range_span)
    spokes, rings = np.nonzero(water_mask)
    design_matrix = azimuth_basis[:, harmonics][spokes] * range_basis[:, degrees][rings]
    penalties = _compute_ridge_penalties(harmonics, degrees)

    smoothed = blur_masked(intensity, water_mask, 3, 3)
    log_prediction = _estimate_upper_envelope(np.log(smoothed.clip(0.5)), water_mask)[water_mask]
    for regularization in REGULARIZATION_SCHEDULE:
        prediction = np.exp(log_prediction)
        residuals = smoothed[water_mask] / prediction - 1
        scales = np.where(residuals < 0, DARK_RESIDUAL_SCALE, BRIGHT_RESIDUAL_SCALE)
        weighted_design = design_matrix.T / (1 + np.square(np.square(residuals / scales)))
        target = log_prediction + (intensity[water_mask] / prediction - 1).clip(*STEP_LIMITS)
        normal_matrix = weighted_design @ design_matrix + np.diag(regularization * penalties)
        solution = np.linalg.solve(normal_matrix, weighted_design @ target)
        log_prediction = (design_matrix @ solution).clip(*LOG_INTENSITY_LIMITS)

    coefficients = np.zeros((len(RANGE_DEGREES), max(RANGE_DEGREES) + 1))
    coefficients[harmonics, degrees] = solution
    return coefficients


def _compute_ridge_penalties(harmonics: AnyArray, degrees: AnyArray) -> AnyArray:
    """Return each term's penalty. High harmonics and range-dependent wind terms cost the most."""
    isotropic_penalties = np.where(degrees > 2, 0.1, 0.0)
    directional_penalties = np.where(degrees > 0, 5, 0.1)
    range_penalties = np.where(harmonics == 0, isotropic_penalties, directional_penalties)
    azimuth_penalties = np.select([harmonics > 4, harmonics > 2], [10, 1], 1e-6)
    penalties: AnyArray = range_penalties + azimuth_penalties
    return penalties


def _estimate_upper_envelope(log_intensity: Float32Array, mask: BoolArray) -> Float32Array:
    """Return the initial model: the upper quartile of each ring plus that of each bearing."""
    bearing_term = np.zeros((len(log_intensity), 1), np.float32)
    has_data = np.count_nonzero(mask, axis=1, keepdims=True) > 0
    for _ in range(2):
        range_term = _compute_upper_quartiles((log_intensity - bearing_term).T, mask.T).T
        # A slick around the ship leaves no oil-free sea in its rings, but clutter never
        # increases with range.
        range_term = np.maximum.accumulate(range_term[:, ::-1], axis=1)[:, ::-1]
        bearing_term = _compute_upper_quartiles(log_intensity - range_term, mask)
        bearing_term = blur_masked(bearing_term, has_data, 9, 1)
    envelope: Float32Array = range_term + bearing_term
    return envelope


def _compute_upper_quartiles(rows: Float32Array, mask: BoolArray) -> Float32Array:
    """Return a column with each row's upper quartile inside `mask`, or 0 for an empty row."""
    sorted_rows = np.sort(np.where(mask, rows, np.inf))
    counts = np.count_nonzero(mask, axis=1, keepdims=True)
    return np.where(counts > 0, np.take_along_axis(sorted_rows, counts * 3 // 4, axis=1), 0)


def _compute_bases(
    shape: tuple[int, ...], range_span: tuple[float, float]
) -> tuple[AnyArray, AnyArray]:
    """Return a Fourier basis in azimuth, and a Chebyshev basis in the square root of range."""
    angle = (np.arange(shape[0]) + 0.5) * 2 * np.pi / shape[0]
    harmonics = [function(order * angle) for order in (1, 2, 3) for function in (np.cos, np.sin)]
    azimuth_basis = np.column_stack([np.ones_like(angle), *harmonics])
    root_range = np.sqrt(polar.compute_midpoints(shape[1]))
    normalized_range = np.interp(root_range, np.sqrt(range_span), (-1, 1))
    return azimuth_basis, chebvander(normalized_range, max(RANGE_DEGREES))
