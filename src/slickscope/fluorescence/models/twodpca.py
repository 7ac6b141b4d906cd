"""Two-dimensional PCA: one projection of the wavelength axis for every spectrum of a series."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from slickscope.core.arrays import AnyArray

COMPONENT_COUNT = 9  # from the paper
POWER_ITERATION_COUNT = 3  # of the randomized SVD


class TwoDPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Reduce matrices of shape (samples, steps, bands) to (samples, steps x `n_components`).

    The components are the leading eigenvectors of the mean of (A - mean)' (A - mean) over the
    samples' matrices A, so the step axis is preserved.

    Parameters
    ----------
    n_components
        Number of components. It is reduced if the data has fewer rows or bands.
    n_steps
        For two-dimensional input, the number of spectra that are concatenated in each row.
    random_state
        Seed of the randomized SVD.
    """

    def __init__(
        self,
        n_components: int = COMPONENT_COUNT,
        *,
        n_steps: int = 1,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_components = n_components
        self.n_steps = n_steps
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:  # noqa: N803 (scikit-learn's convention)
        """Fit the components to `X`. `y` is ignored."""
        matrices = self._validate_matrices(X, reset=True)
        self.mean_ = matrices.mean(axis=0)
        rows = (matrices - self.mean_).reshape(-1, matrices.shape[2])
        component_count = min(self.n_components, *rows.shape)
        pca = PCA(
            component_count,
            copy=False,
            iterated_power=POWER_ITERATION_COUNT,
            random_state=self.random_state,
        )
        with np.errstate(invalid="ignore", divide="ignore"):  # a single sample has no variance
            pca.fit(rows)
        self.components_ = pca.components_
        self.explained_variance_ratio_ = pca.explained_variance_ratio_
        self._n_features_out = len(self.mean_) * component_count
        return self

    def transform(self, X: ArrayLike) -> AnyArray:  # noqa: N803 (as above)
        """Project each matrix of `X` onto the components, and flatten the result."""
        check_is_fitted(self)
        matrices = self._validate_matrices(X, reset=False)
        if matrices.shape[1:] != self.mean_.shape:
            raise ValueError(
                f"`X` must contain matrices of shape {self.mean_.shape}, got {matrices.shape[1:]}."
            )
        projected = matrices.reshape(-1, matrices.shape[2]) @ self.components_.T
        projected_mean = (self.mean_ @ self.components_.T).ravel()
        return np.asarray(projected.reshape(len(matrices), -1) - projected_mean)

    def _validate_matrices(self, data: ArrayLike, *, reset: bool) -> AnyArray:
        values: AnyArray = validate_data(
            self, data, reset=reset, allow_nd=True, dtype=[np.float64, np.float32]
        )
        if values.ndim == 3:
            return values
        if values.ndim > 3 or values.shape[1] % self.n_steps:
            raise ValueError(
                f"`X` of shape {values.shape} cannot be split into `n_steps={self.n_steps}` "
                "spectra per sample."
            )
        return values.reshape(len(values), self.n_steps, -1)

    def __sklearn_tags__(self) -> Tags:
        """Declare support for three-dimensional and float32 input."""
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
