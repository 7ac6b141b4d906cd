"""The plan view: a Cartesian projection around the antenna, on which slicks are measured."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from slickscope.core.arrays import BoolArray, UInt8Array
from slickscope.core.detection import RasterLayers, Slick
from slickscope.core.geo.georeference import Georeference, compute_bearing_deg
from slickscope.core.masks import NOT_OBSERVED, compose_mask
from slickscope.core.regions import Region
from slickscope.radar.pipeline import wakes
from slickscope.radar.pipeline.segmentation import SOFT_MASK_THRESHOLD, OilPrediction
from slickscope.radar.preprocessing import polar
from slickscope.radar.preprocessing.enhancement import ECHO_RATIO_BY_GRAY_LEVEL, PreprocessedScan
from slickscope.radar.preprocessing.projection import DiscProjection
from slickscope.radar.structures.frames import Frame, Ppi, Scan

# Limits on the side length of a scan's plan view.
MIN_SIDE_PX = 512
MAX_SIDE_PX = 2048
MIN_WAKE_SPEED_M_S = 1.0
# The shadow correction is approximate, and its residual resembles oil. A region is a shadow if
# more than this fraction of it, and of its nearest NEAR_END_PERCENT, is inside one.
MAX_SHADOWED_FRACTION = 0.75
NEAR_END_PERCENT = 10


@dataclass(frozen=True, kw_only=True)
class RadarSlick(Slick):
    """A slick with its position relative to the antenna."""

    range_m: float | None  # from the antenna to the centroid
    bearing_deg: float  # true, or from the bow if the heading is unknown
    damping: float  # the fraction of the oil-free echo that is missing


class PlanLayers(NamedTuple):
    """The Cartesian layers of one prediction."""

    oil_mask: BoolArray
    scores: UInt8Array
    observed_mask: BoolArray  # where a negative result is reliable
    image: UInt8Array


class PlanView:
    """The output grid. A PPI keeps its pixels, and a scan is north-up with one pixel per bin."""

    def __init__(self, scan: PreprocessedScan, *, north_up: bool) -> None:
        frame = scan.last_frame
        heading_deg = scan.fix.heading_deg or 0.0
        is_north_up = north_up or isinstance(frame, Scan)
        projection = _create_projection(frame)
        self._scan = scan
        self._projection = replace(projection, rotation_deg=heading_deg if is_north_up else 0.0)
        self._top_bearing_deg = 0.0 if is_north_up else heading_deg
        self.shape = projection.shape
        self.antenna_px = (projection.center_px[0] + 0.5, projection.center_px[1] + 0.5)
        self.pixels_per_bin = projection.radius_px / scan.enhanced_image.shape[1]
        # Without a scale, sizes are compared at the scale that the network assumed.
        self.pixel_m = (frame.max_range_m or polar.DEFAULT_RANGE_M) / projection.radius_px
        self.georeference: Georeference | None = None
        if frame.range_m:
            position = None if scan.fix.heading_deg is None else scan.fix.position
            self.georeference = Georeference.from_position(
                position, self.antenna_px, self.pixel_m, self._top_bearing_deg
            )

    def project_prediction(self, prediction: OilPrediction) -> PlanLayers:
        """Project an azimuth-range prediction, with the scan's image and masks, onto this grid."""
        scan = self._scan
        observed = compose_mask(scan.visible_mask & ~scan.low_sensitivity_mask)
        image = np.where(scan.visible_mask, scan.enhanced_image, scan.background_image)
        channels = cv2.merge([prediction.soft_mask, prediction.scores, observed, image])
        soft_mask, scores, observed, image = cv2.split(
            self._projection.project_to_cartesian(channels)
        )
        frame = scan.last_frame
        if isinstance(frame, Ppi) and frame.nodata_mask is not None:
            soft_mask[frame.nodata_mask] = 0
            observed[frame.nodata_mask] = 0
        return PlanLayers(
            soft_mask > SOFT_MASK_THRESHOLD, scores, observed > SOFT_MASK_THRESHOLD, image
        )

    def project_mask_to_scan(self, mask: UInt8Array) -> UInt8Array:
        """Resample a mask on this grid to the spokes and bins of the last scan."""
        frame = self._scan.last_frame
        assert isinstance(frame, Scan)
        scan_mask: UInt8Array = self._projection.sample_at_scan_cells(mask, frame)
        if frame.nodata_mask is not None:
            scan_mask[frame.nodata_mask] = NOT_OBSERVED
        return scan_mask

    def is_look_alike(self, region: Region) -> bool:
        """Return whether a mast shadow or the ship's wake explains a dark region."""
        return self._is_mast_shadow(region) or self._is_own_wake(region)

    def measure_slick(self, region: Region, layers: RasterLayers) -> RadarSlick:
        """Measure a region's geometry, range, bearing and damping."""
        right_px, down_px = np.subtract(region.centroid_px, self.antenna_px).tolist()
        range_m = math.hypot(right_px, down_px) * self.pixel_m
        bearing_deg = compute_bearing_deg(right_px, -down_px) + self._top_bearing_deg
        echo_ratio = ECHO_RATIO_BY_GRAY_LEVEL[region.get_values(layers.scene)].mean()
        return RadarSlick.from_region(
            region,
            layers,
            self._scan.fix.time,
            range_m=round(range_m, 1) if self.georeference else None,
            bearing_deg=round(bearing_deg, 1) % 360,
            damping=round(float(np.clip(1 - echo_ratio, 0, 1)), 2),
        )

    def compute_observed_fraction(self, mask: UInt8Array) -> float:
        """Return the fraction of the disc that `mask` marks as water or oil."""
        disc_area_px = math.pi * self._projection.radius_px**2
        return min(np.count_nonzero(mask != NOT_OBSERVED) / disc_area_px, 1.0)

    def _is_mast_shadow(self, region: Region) -> bool:
        right_px, up_px = region.compute_offsets(self.antenna_px)
        revolutions = (
            np.arctan2(right_px, up_px) / (2 * np.pi) - self._projection.rotation_deg / 360
        )
        spokes = np.floor(revolutions * polar.SPOKE_COUNT).astype(int)
        is_shadowed = self._scan.is_shadowed.take(spokes, mode="wrap")
        # A band of constant width fits inside a wedge at long range, but not near the ship.
        distance_px = np.hypot(right_px, up_px)
        is_near_end = distance_px <= np.percentile(distance_px, NEAR_END_PERCENT)
        shadowed_fraction = min(is_shadowed.mean(), is_shadowed[is_near_end].mean())
        return bool(shadowed_fraction > MAX_SHADOWED_FRACTION)

    def _is_own_wake(self, region: Region) -> bool:
        speed_m_s = self._scan.fix.speed_m_s
        if speed_m_s is not None and speed_m_s < MIN_WAKE_SPEED_M_S:
            return False
        first_visible_bin = self._scan.visible_mask.any(axis=0).argmax()
        min_range_m = first_visible_bin * self.pixels_per_bin * self.pixel_m
        # Only a recorder that logs the ship's speed is known to measure bearings from the bow.
        astern_deg = None if speed_m_s is None else self._projection.rotation_deg + 180
        return wakes.is_own_wake(region, self.antenna_px, self.pixel_m, min_range_m, astern_deg)


def _create_projection(frame: Frame) -> DiscProjection:
    if isinstance(frame, Ppi):
        return DiscProjection.from_ppi(frame)
    radius_bins = frame.echo.shape[1] / (1 - polar.compute_inner_fraction(frame))
    side_px = min(max(2 * round(radius_bins), MIN_SIDE_PX), MAX_SIDE_PX)
    return DiscProjection.from_side_length(side_px)
