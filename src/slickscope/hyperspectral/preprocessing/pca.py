"""The paper's features: the principal components of the standardized bands."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from slickscope.core.arrays import Float32Array, Float64Array
from slickscope.core.execution.parallel import map_parallel
from slickscope.core.execution.thread_limits import limit_blas_threads
from slickscope.hyperspectral.preprocessing.candidates import ModelInputs
from slickscope.hyperspectral.structures import Box, Cube

COMPONENT_COUNT = 32  # from the paper
CONSTANT_BAND_TOLERANCE = 1e-6  # relative to the largest standard deviation
MAX_FEATURE_MAGNITUDE = 6e4  # within the range of float16


@dataclass(frozen=True, eq=False)
class Moments:
    """Sufficient statistics for PCA, which are additive across blocks and scenes."""

    pixel_count: int
    sums: Float64Array  # (bands,)
    product_sums: Float64Array  # (bands, bands)

    @classmethod
    def from_spectra(cls, spectra: Float32Array) -> Self:
        """Compute the moments of (bands, pixels)."""
        values = spectra.astype(float)
        return cls(values.shape[1], values.sum(axis=1), values @ values.T)

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.pixel_count + other.pixel_count,
            self.sums + other.sums,
            self.product_sums + other.product_sums,
        )


@dataclass(frozen=True, eq=False)
class PrincipalComponents:
    weights: Float32Array  # (components, bands), including the standardization of equation 1
    projected_mean: Float32Array  # (components,)

    @classmethod
    def fit(cls, moments: Moments) -> Self:
        mean = moments.sums / moments.pixel_count
        covariance = moments.product_sums / moments.pixel_count - np.outer(mean, mean)
        sigmas = np.sqrt(np.diag(covariance).clip(0))
        is_constant = sigmas <= CONSTANT_BAND_TOLERANCE * sigmas.max()
        sigmas[is_constant] = np.inf  # gives the band a weight of 0
        _, eigenvectors = np.linalg.eigh(covariance / np.outer(sigmas, sigmas))
        principal_axes = eigenvectors[:, ::-1][:, :COMPONENT_COUNT]
        weights = principal_axes.T / sigmas
        return cls(weights.astype(np.float32), (weights @ mean).astype(np.float32))

    def transform_cube(self, cube: Cube, band_weights: Float32Array) -> ModelInputs:
        """Project every pixel. `band_weights` resamples `cube` to the model's bands."""
        weights = self.weights @ band_weights
        features = np.empty((*cube.shape[:2], len(weights)), np.float16)

        def transform_block(box: Box) -> None:
            components = cube.project_bands(box, weights).transpose(1, 2, 0) - self.projected_mean
            features[box] = components.clip(-MAX_FEATURE_MAGNITUDE, MAX_FEATURE_MAGNITUDE)

        with limit_blas_threads():
            list(map_parallel(transform_block, cube.get_blocks()))
        valid_mask = np.isfinite(features[..., 0])
        return ModelInputs(
            input_channels=np.zeros((1, *valid_mask.shape), np.uint8),
            eligible_mask=valid_mask,
            candidate_indices=slice(None),
            candidate_features=features.reshape(-1, len(weights)),
        )
