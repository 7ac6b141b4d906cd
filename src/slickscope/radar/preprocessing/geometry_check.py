"""Rejection of inputs that are not a radar scan in the specified geometry.

The thresholds are empirical.
"""

import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, Float32Array
from slickscope.radar.preprocessing import clutter, polar
from slickscope.radar.structures.disc import find_disc
from slickscope.radar.structures.frames import Frame, Ppi, Scan

# Fraction of the bearings on which the echo must decay with range.
MIN_PPI_DECAY_FRACTION = 0.85  # in an image without a visible rim
MIN_POLAR_DECAY_FRACTION = 0.6
# Minimum ratio of the speckle contrast at these two percentiles of the blocks.
SPECKLE_PERCENTILES = (10, 90)
MIN_SPECKLE_UNIFORMITY = 0.28
PROFILE_SEGMENT_COUNT = 32
TRIMMED_STEP_COUNT = 2  # at each extreme


def is_invalid_geometry(
    frame: Frame, decay_fraction: float, echo_ratio: Float32Array, visible_mask: BoolArray
) -> bool:
    """Return whether `frame` is clearly not what it was read as, such as a photo read as a PPI."""
    if not visible_mask.any():
        return False
    if isinstance(frame, Scan):
        return _is_invalid_scan(frame, decay_fraction)
    return _is_invalid_ppi(frame, decay_fraction, echo_ratio, visible_mask)


def _is_invalid_scan(scan: Scan, decay_fraction: float) -> bool:
    if scan.has_header:
        return False
    # The echo decays with range, but has no net change over a full rotation.
    azimuth_decay = _compute_trimmed_decay(scan.echo.mean(axis=1))
    range_decay = _compute_trimmed_decay(scan.echo.mean(axis=0))
    is_transposed = azimuth_decay > range_decay
    return bool(is_transposed or decay_fraction < MIN_POLAR_DECAY_FRACTION or find_disc(scan.echo))


def _is_invalid_ppi(
    ppi: Ppi, decay_fraction: float, echo_ratio: Float32Array, visible_mask: BoolArray
) -> bool:
    if ppi.disc:
        return False
    # Clutter has speckle everywhere, whereas a photo has both smooth and sharp areas.
    high_pass = np.abs(echo_ratio - polar.blur_polar(echo_ratio, 7, 7))
    blocks, is_valid_block = clutter.compute_block_means(high_pass, visible_mask)
    outer_rings = np.s_[:, blocks.shape[1] // 3 :]
    speckle_contrast = blocks[outer_rings][is_valid_block[outer_rings]]
    if decay_fraction < MIN_PPI_DECAY_FRACTION or not speckle_contrast.size:
        return True
    low_contrast, high_contrast = np.percentile(speckle_contrast, SPECKLE_PERCENTILES)
    return bool(low_contrast < MIN_SPECKLE_UNIFORMITY * high_contrast)


def _compute_trimmed_decay(profile: AnyArray) -> float:
    """Return the decrease of `profile` from start to end, without its steepest steps.

    Those are the edges of a blind sector or of a blank center.
    """
    segments = np.array_split(profile, PROFILE_SEGMENT_COUNT)
    steps = np.diff([segment.mean(dtype=float) for segment in segments])
    return float(-np.sort(steps)[TRIMMED_STEP_COUNT:-TRIMMED_STEP_COUNT].sum())
