"""The stages after the network: region filtering and emulsion measurement."""

from dataclasses import dataclass

import cv2
import numpy as np

from slickscope.core.arrays import BoolArray, UInt8Array
from slickscope.core.detection import Slick
from slickscope.core.formatting import round_quantity
from slickscope.core.masks import OIL
from slickscope.core.regions import Region, find_regions
from slickscope.hyperspectral.models.detector import HyperspectralDetector
from slickscope.hyperspectral.preprocessing.absorptions import can_detect_emulsion
from slickscope.hyperspectral.preprocessing.scene_features import SceneFeatures

# Probabilities of 0.9 and 0.65, scaled to [0, 255]. A supervised model is calibrated on the user's
# labels, so it requires less confidence than the bundled model.
UNSUPERVISED_CONFIDENT_SCORE = 230
SUPERVISED_CONFIDENT_SCORE = 166

# Empirical criteria for a high-confidence region.
MIN_CONFIDENT_FRACTION = 0.4  # of the region's pixels
MIN_ANOMALY_FRACTION = 0.05  # of its confident pixels
MIN_CONFIDENT_ANOMALY_PX = 12

# Other regions are retained within about this distance of one, measured on a coarse grid.
GRID_CELL_PX = 32
NEIGHBORHOOD_RADIUS_CELLS = 4

EMULSION_MEDIAN_FILTER_PX = 3
MIN_EMULSION_FRACTION = 0.05  # of a slick of the class "thick_emulsion"
MIN_EMULSION_PX = 4


@dataclass(frozen=True, kw_only=True)
class HyperspectralSlick(Slick):
    """A slick with its thick emulsion fraction, which is None for a cube without SWIR bands."""

    emulsion_share: float | None = None  # fraction of the slick's area
    emulsion_area_m2: float | None = None


def extract_oil_regions(
    scores: UInt8Array, scene: SceneFeatures, detector: HyperspectralDetector
) -> list[Region]:
    regions = find_regions(scores >= detector.network.threshold_uint8)
    if not detector.preset.filters_regions:
        return regions
    min_score = SUPERVISED_CONFIDENT_SCORE if detector.forest else UNSUPERVISED_CONFIDENT_SCORE
    return _filter_regions(regions, scores >= min_score, scene.anomaly_mask)


def _filter_regions(
    regions: list[Region], confident_mask: BoolArray, anomaly_mask: BoolArray
) -> list[Region]:
    """Keep the regions near a high-confidence region.

    A weak region is noise in an oil-free scene, but beside a slick it is part of the same spill.
    """
    grid = np.zeros([size_px // GRID_CELL_PX + 1 for size_px in confident_mask.shape], np.uint8)
    for region in regions:
        if _is_high_confidence(region, confident_mask, anomaly_mask):
            grid[_get_grid_cells(region)] = 1
    kernel_size = 2 * NEIGHBORHOOD_RADIUS_CELLS + 1
    neighborhood = cv2.dilate(grid, np.ones((kernel_size, kernel_size), np.uint8))
    return [region for region in regions if neighborhood[_get_grid_cells(region)].any()]


def _is_high_confidence(region: Region, confident_mask: BoolArray, anomaly_mask: BoolArray) -> bool:
    """The network's score is not sufficient: the spectra must also differ from the water's."""
    if region.area_px < MIN_CONFIDENT_ANOMALY_PX:
        return False
    is_confident = region.get_values(confident_mask)
    confident_count = int(np.count_nonzero(is_confident))
    anomaly_count = int(np.count_nonzero(region.get_values(anomaly_mask)[is_confident]))
    return (
        confident_count >= MIN_CONFIDENT_FRACTION * region.area_px
        and anomaly_count >= MIN_ANOMALY_FRACTION * confident_count
        and anomaly_count >= MIN_CONFIDENT_ANOMALY_PX
    )


def _get_grid_cells(region: Region) -> tuple[slice, ...]:
    return tuple(
        slice(pixels.start // GRID_CELL_PX, pixels.stop // GRID_CELL_PX + 1)
        for pixels in region.box
    )


def compute_emulsion_mask(scene: SceneFeatures, mask: UInt8Array) -> BoolArray | None:
    """Return which oil pixels of `mask` are thick emulsion, or None if the bands cannot show it."""
    if not can_detect_emulsion(scene.background.channels):
        return None
    # Noise deepens an absorption in isolated pixels, which the median filter removes.
    filtered_mask = cv2.medianBlur(scene.emulsion_mask.view(np.uint8), EMULSION_MEDIAN_FILTER_PX)
    emulsion_mask: BoolArray = filtered_mask.view(bool) & (mask == OIL)
    return emulsion_mask


def measure_emulsion(
    emulsion_mask: BoolArray | None, region: Region, area_m2: float | None
) -> dict[str, object]:
    """Return the fields of `HyperspectralSlick` that depend on thickness."""
    if emulsion_mask is None:
        return {}
    emulsion_px = int(np.count_nonzero(region.get_values(emulsion_mask)))
    fraction = emulsion_px / region.area_px
    is_thick = emulsion_px >= MIN_EMULSION_PX and fraction >= MIN_EMULSION_FRACTION
    return {
        "kind": "thick_emulsion" if is_thick else "thin_oil",
        "emulsion_share": round(fraction, 3),
        "emulsion_area_m2": area_m2 and round_quantity(fraction * area_m2),
    }
