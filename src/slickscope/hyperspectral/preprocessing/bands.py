"""Selection of the noisy bands that training excludes."""

import numpy as np

from slickscope.core.arrays import BoolArray, Float32Array, Float64Array
from slickscope.hyperspectral.spectra.wavelengths import AVIRIS_NM, is_aviris

# Zero-based indices of AVIRIS bands, from section 3.2 of the paper.
PAPER_NOISY_BANDS = [103, *range(106, 115), *range(152, 170), 221, 222, 223]

# Clipping prevents a few bright pixels from dominating a band's correlations.
CLIP_PERCENTILE = 95
# A band is noisy if its unexplained variance fraction exceeds both of these empirical bounds.
MAX_UNEXPLAINED_VARIANCE = 0.5
MAX_RATIO_TO_MEDIAN = 2


def find_noisy_bands(spectra: Float32Array) -> BoolArray:
    """Return which bands of (pixels, bands) are constant or correlate with no other band."""
    deviations = np.nan_to_num(spectra - np.nanmedian(spectra, axis=0))
    clip_limits = np.percentile(np.abs(deviations), CLIP_PERCENTILE, axis=0)
    is_varying = clip_limits > 0
    if np.count_nonzero(is_varying) < 2:
        return ~is_varying
    correlations = np.corrcoef(deviations.clip(-clip_limits, clip_limits)[:, is_varying].T)
    np.fill_diagonal(correlations, 0)
    unexplained_variance = np.ones(len(is_varying))
    unexplained_variance[is_varying] = 1 - np.square(correlations).max(axis=1)
    threshold = max(MAX_UNEXPLAINED_VARIANCE, MAX_RATIO_TO_MEDIAN * np.median(unexplained_variance))
    is_noisy: BoolArray = ~is_varying | (unexplained_variance > threshold)
    return is_noisy


def get_paper_noisy_bands(band_count: int, wavelengths_nm: Float64Array | None) -> BoolArray | None:
    """Return `PAPER_NOISY_BANDS` as a mask, or None if the bands are not those of AVIRIS."""
    if band_count != len(AVIRIS_NM):
        return None
    if wavelengths_nm is not None and not is_aviris(wavelengths_nm):
        return None
    return np.isin(np.arange(band_count), PAPER_NOISY_BANDS)
