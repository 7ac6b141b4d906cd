"""Statistics of a scene's water, which make different flights comparable.

Haze, calibration and water color differ more between flights than oil differs from water. Each
pixel is therefore expressed as its residual: its value minus the scene's mean water, divided by
the value of a white surface.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slickscope.core.arrays import BoolArray, Float32Array, Float64Array
from slickscope.hyperspectral.preprocessing.channels import Channels
from slickscope.hyperspectral.spectra import optics
from slickscope.hyperspectral.structures import Box, Cube

# The matched filters' targets: thin oil and thick oil.
TARGET_OIL_LAYERS = (
    optics.OilLayer(0.04, 0.4, 200, 65, 1.3),
    optics.OilLayer(0.7, 0.6, 150, 100, 0.7),
)
# The seaweeds that the filters suppress, as (brown pigment, water in mm).
SEAWEED_PARAMETERS = ((0, 0.4), (2, 0.4), (1, 4))
SEAWEED_ABUNDANCE_SIGMA = 0.1
MODEL_ERROR_SIGMA = 1e-3  # in reflectance

# Empirical bounds for a pixel that is classified as water.
MAX_WATER_ANOMALY_SCORE = 2.2  # squared Mahalanobis distance per channel
MAX_WATER_OIL_Z_SCORE = 2.5


@dataclass(frozen=True, eq=False)
class WaterBackground:
    channels: Channels
    mean: Float64Array  # in the cube's units
    white_reference: Float64Array  # a reflectance of 1, in the cube's units
    covariance: Float64Array  # of the water's residuals

    @property
    def reflectance(self) -> Float64Array:
        return self.mean / self.white_reference

    def read_residuals(self, cube: Cube, box: Box) -> Float32Array:
        """Return the residuals of a block as (channels, rows, columns), with NaN for nodata."""
        weights = (self.channels.weights / self.white_reference[:, None]).astype(np.float32)
        water = self.reflectance.astype(np.float32)[:, None, None]
        residuals: Float32Array = np.subtract(cube.project_bands(box, weights), water, order="C")
        return residuals

    @cached_property
    def whitening_matrix(self) -> Float32Array:
        """The matrix that maps the water's residuals to uncorrelated noise of unit variance.

        Adding 1 to each covariance gives spectrally flat glint a large variance, which removes it.
        """
        return _compute_whitening_matrix(self.covariance + 1)

    @cached_property
    def oil_filters(self) -> Float64Array:
        """Matched filters for thin and thick oil, as (2, channels), with outputs in reflectance.

        They suppress this water's variation and the common look-alikes.
        """
        centers_nm = self.channels.centers_nm
        assert centers_nm is not None
        seaweeds = SEAWEED_ABUNDANCE_SIGMA * np.array(
            [
                optics.compute_vegetation_reflectance(centers_nm, 1, brown_pigment, water_mm)
                for brown_pigment, water_mm in SEAWEED_PARAMETERS
            ]
        )
        targets = np.array(
            [optics.compute_oil_layer_optics(centers_nm, layer)[0] for layer in TARGET_OIL_LAYERS]
        )
        targets /= targets.max(axis=1, keepdims=True)
        filters = np.linalg.solve(self._clutter_covariance + seaweeds.T @ seaweeds, targets.T).T
        unit_filters: Float64Array = filters / (filters * targets).sum(axis=1, keepdims=True)
        return unit_filters

    @cached_property
    def oil_filter_sigmas(self) -> Float64Array:
        """The standard deviation of each oil filter's output over water."""
        variances = ((self.oil_filters @ self.covariance) * self.oil_filters).sum(axis=1)
        sigmas: Float64Array = np.sqrt(variances)
        return sigmas

    def classify_water_pixels(self, values: Float64Array) -> BoolArray:
        """Return which of (pixels, channels) are consistent with this background."""
        residuals = (values - self.mean) / self.white_reference
        whitened = residuals @ _compute_whitening_matrix(self._clutter_covariance).T
        squared_distances = np.square(whitened).sum(axis=1)
        is_water: BoolArray = squared_distances < MAX_WATER_ANOMALY_SCORE * len(self.mean)
        if self.channels.has_color:
            filter_outputs = residuals @ self.oil_filters.T
            max_outputs = MAX_WATER_OIL_Z_SCORE * self.oil_filter_sigmas
            is_water &= (filter_outputs < max_outputs).all(axis=1)
        return is_water

    @cached_property
    def _clutter_covariance(self) -> Float64Array:
        """The covariance, inflated by variation that the water may have outside the sample."""
        centers_nm = self.channels.centers_nm
        if centers_nm is None:
            return self.covariance + 1
        variations = _compute_water_variations(centers_nm)
        covariance: Float64Array = self.covariance + variations.T @ variations
        return covariance + MODEL_ERROR_SIGMA**2 * np.eye(len(centers_nm))


def _compute_water_variations(centers_nm: Float64Array) -> Float64Array:
    """Return (variations, channels), each scaled to its empirical standard deviation."""
    clear_water = optics.compute_water_reflectance(centers_nm)
    silty_water = optics.compute_water_reflectance(centers_nm, sediment_g_m3=2)
    turbid_water = optics.compute_water_reflectance(
        centers_nm, chlorophyll_mg_m3=2, dissolved_absorption_per_m=0.2, sediment_g_m3=20
    )
    glint = np.ones(len(centers_nm))
    silt = 0.1 * (silty_water - clear_water)
    turbidity = 0.035 * (turbid_water - clear_water)
    shadow = 0.15 * clear_water
    skylight = 0.003 * (450 / centers_nm) ** 3
    return np.array([glint, silt, turbidity, shadow, skylight])


def _compute_whitening_matrix(covariance: Float64Array) -> Float32Array:
    matrix: Float32Array = np.linalg.inv(np.linalg.cholesky(covariance)).astype(np.float32)
    return matrix
