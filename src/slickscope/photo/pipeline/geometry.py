"""Determines which pixels of a photo show the sea, and how they project onto the water."""

from dataclasses import replace

import cv2
import numpy as np

from slickscope.core.arrays import BoolArray, UInt8Array
from slickscope.photo.pipeline.ground_projection import GroundProjection
from slickscope.photo.structures.photo import Photo

# A photo outside these empirical limits cannot be assessed.
MIN_SIDE_PX = 24
MIN_OBSERVED_FRACTION = 0.01
MIN_BRIGHT_LEVEL = 12  # of the brightest pixels
MAX_DARK_LEVEL = 250  # of the darkest pixels
EXPOSURE_TAIL_PERCENT = 2
EXPOSURE_SAMPLE_SIDE_PX = 200


class PhotoGeometry:
    """A photo with its mask of observed pixels and its ground projection.

    `altitude_m` replaces the altitude in the photo's tags.
    """

    def __init__(self, photo: Photo, altitude_m: float | None) -> None:
        self.photo = photo
        self.shape: tuple[int, int] = (photo.pixels.shape[0], photo.pixels.shape[1])
        camera = photo.camera
        if camera and altitude_m:
            camera = replace(camera, altitude_m=altitude_m)
        self.projection = GroundProjection(camera, self.shape) if camera else None
        self.observed_mask = self._compute_observed_mask()  # None if every pixel is observed

        self.warnings = photo.warnings
        if camera and not camera.altitude_m:
            self.warnings += ("areas are unknown: the metadata has no altitude. Set `altitude_m`.",)
        if altitude_m and not (camera or photo.georeference or photo.warnings):
            self.warnings += ("areas are unknown: `altitude_m` requires DJI gimbal tags.",)

    @property
    def observed_fraction(self) -> float:
        """The fraction of the pixels that are neither sky nor nodata."""
        if self.observed_mask is None:
            return 1.0
        return np.count_nonzero(self.observed_mask) / self.observed_mask.size

    def fill_nodata(self) -> UInt8Array:
        """Return the pixels with nodata set to the mean color, because black resembles oil."""
        pixels = self.photo.pixels
        alpha = self.photo.alpha
        if alpha is None:
            return pixels
        mean_color_image = np.full_like(pixels, np.round(cv2.mean(pixels, alpha)[:3]))
        return np.asarray(cv2.copyTo(pixels, alpha, mean_color_image))

    def get_rejection_reason(self) -> str | None:
        """Return why the photo cannot be assessed, or None if it can."""
        if min(self.shape) < MIN_SIDE_PX:
            return "the image is too small"
        if self.observed_fraction < MIN_OBSERVED_FRACTION:
            is_blank = self.photo.alpha is not None and not self.photo.alpha.any()
            return "the image is blank" if is_blank else "the image shows no sea"
        step = max(max(self.shape) // EXPOSURE_SAMPLE_SIDE_PX, 1)
        samples = self.photo.pixels[::step, ::step]
        if self.observed_mask is not None:
            samples = samples[self.observed_mask[::step, ::step]]
        if not samples.size:
            return "the image is too dark"
        if np.percentile(samples.max(axis=-1), 100 - EXPOSURE_TAIL_PERCENT) < MIN_BRIGHT_LEVEL:
            return "the image is too dark"
        if np.percentile(samples.min(axis=-1), EXPOSURE_TAIL_PERCENT) > MAX_DARK_LEVEL:
            return "the image is overexposed"
        return None

    def _compute_observed_mask(self) -> BoolArray | None:
        sea_mask = self.projection.compute_sea_mask() if self.projection else None
        if self.photo.alpha is None:
            return sea_mask
        has_data = self.photo.alpha > 0
        return has_data if sea_mask is None else has_data & sea_mask
