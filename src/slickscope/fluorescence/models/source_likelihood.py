"""The likelihood that a film is a repeat of a suspect, given how repeats of similar oils vary."""

from dataclasses import dataclass

import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, Float64Array
from slickscope.core.execution.thread_limits import limit_blas_threads
from slickscope.fluorescence.models.whitening import (
    Whitening,
    compute_group_statistics,
    compute_variance_floor,
)
from slickscope.fluorescence.preprocessing.films import Films
from slickscope.fluorescence.preprocessing.numerics import compute_squared_distances

# The values are empirical.
MIN_BINS_PER_EXCITATION = 22
MIN_TOTAL_BIN_COUNT = 66
MAX_FEATURE_COUNT = 80  # more features are reduced by a truncated SVD
INTENSITY_EXPONENT = 0.7
NEIGHBOR_COUNT = 12  # similar oils, whose repeats give the local covariance
LOCAL_COVARIANCE_WEIGHT = 0.98
VARIANCE_FLOOR = 0.002
STUDENT_DEGREES_OF_FREEDOM = 10  # heavy tails, because some repeats are outliers
MIN_RELATIVE_VARIANCE = 1e-12  # below it, the data has no repeats
FALLBACK_RELATIVE_VARIANCE = 1e-4  # of the isotropic covariance that is then used
FOLD_COUNT = 3
MAX_CV_SAMPLE_COUNT = 300
DUPLICATE_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class ScoreDistributions:
    """Log-likelihoods of held-out films under their true source and under all other sources."""

    same_source: Float64Array
    different_source: Float64Array  # ascending
    sample_count: int

    def compute_false_match_rates(self, descending_scores: Float64Array) -> Float64Array:
        """Return, per suspect, the rate at which unrelated oils score at least as high."""
        score_count = len(self.different_source)
        tail_fractions = 1 - np.searchsorted(self.different_source, descending_scores) / score_count
        pair_count = min(score_count, self.sample_count * (self.sample_count - 1))
        # If the suspects resemble each other, much less similar pairs would dilute the rate.
        relevant_fraction = 1.0
        if len(tail_fractions) > 1:
            relevant_fraction = min(float(2 * np.median(tail_fractions[1:])), 1)
        rates = (tail_fractions * pair_count + 1) / (relevant_fraction * pair_count + 1)
        return np.asarray(np.minimum(rates, 1))


def compute_source_features(
    references: Films, queries: Films, feature_mask: BoolArray
) -> tuple[Float64Array, Float64Array]:
    """Return the features of the reference films and of the query films."""
    bin_count = max(MIN_BINS_PER_EXCITATION, MIN_TOTAL_BIN_COUNT // int(feature_mask.sum()))
    reference_features, query_features = (
        films.compute_features(
            feature_mask, bin_count, use_brightness=True, exponent=INTENSITY_EXPONENT
        )
        for films in (references, queries)
    )
    if reference_features.shape[1] <= MAX_FEATURE_COUNT:
        return reference_features, query_features
    axes = np.linalg.svd(reference_features, full_matrices=False).Vh[:MAX_FEATURE_COUNT].T
    return reference_features @ axes, query_features @ axes


@dataclass(frozen=True, eq=False)
class SourceModel:
    """Reference films of known physical samples. Each array has one entry per film."""

    features: Float64Array
    sample_ids: AnyArray
    measurement_indices: AnyArray

    def __getitem__(self, rows: AnyArray) -> SourceModel:
        return SourceModel(
            self.features[rows], self.sample_ids[rows], self.measurement_indices[rows]
        )

    def contains_duplicate(self, sample_id: int, query_features: Float64Array) -> bool:
        """Return whether any query film is identical to a film of this sample."""
        sample_features = self.features[self.sample_ids == sample_id, None]
        is_equal = np.isclose(sample_features, query_features, rtol=DUPLICATE_TOLERANCE)
        return bool(is_equal.all(axis=2).any())

    @limit_blas_threads()
    def compute_log_likelihoods(
        self, query_features: Float64Array, suspect_ids: AnyArray
    ) -> Float64Array:
        """Return the log density per dimension, of shape (2, query films, suspects).

        The first entry is for the films as measured, and the second for their best-fitting gain.
        """
        residuals, means, degrees_of_freedom = compute_group_statistics(
            self.features, self.sample_ids
        )
        unique_ids, sample_indices, film_counts = np.unique(
            self.sample_ids, return_inverse=True, return_counts=True
        )
        feature_count = means.shape[1]
        has_repeats = film_counts[sample_indices] > 1
        residual_samples = sample_indices[has_repeats]
        bessel_factors = np.sqrt(film_counts / np.maximum(film_counts - 1, 1))
        residuals = residuals[has_repeats] * bessel_factors[residual_samples, None]

        pooled_covariance = residuals.T @ residuals / max(len(residuals), 1)
        use_local_covariance = len(set(residual_samples)) > NEIGHBOR_COUNT
        mean_square = np.mean(means**2)
        if pooled_covariance.trace() < MIN_RELATIVE_VARIANCE * mean_square:
            # Without repeats, the ranking reduces to Euclidean distance.
            pooled_covariance = FALLBACK_RELATIVE_VARIANCE * mean_square * np.eye(feature_count)
            use_local_covariance = False
        relative_floor = compute_variance_floor(VARIANCE_FLOOR, feature_count, degrees_of_freedom)
        floor = relative_floor * pooled_covariance.trace() / feature_count * np.eye(feature_count)
        whitening = Whitening.fit(self.features, self.sample_ids, variance_floor=1)
        whitened_means = whitening.transform(means)

        log_densities = np.empty((2, len(query_features), len(suspect_ids)))
        for column, suspect in enumerate(np.searchsorted(unique_ids, suspect_ids)):
            covariance = pooled_covariance
            if use_local_covariance:
                distances = compute_squared_distances(whitened_means[None, suspect], whitened_means)
                local = _compute_local_covariance(residuals, distances[0][residual_samples])
                covariance = covariance + LOCAL_COVARIANCE_WEIGHT * (local - covariance)
            # The last factor adds the uncertainty of the suspect's mean.
            covariance = (covariance + floor) * (1 + 1 / film_counts[suspect])
            log_densities[:, :, column] = _compute_log_density(
                query_features, means[suspect], covariance
            )
        return np.asarray(log_densities / feature_count)

    def cross_validate(self) -> list[ScoreDistributions]:
        """Return the score distributions as measured, and at the best-fitting gain.

        Each fold holds out one measurement from a third of the samples, so that the other samples
        keep their repeats.
        """
        unique_ids, first_films = np.unique(self.sample_ids, return_index=True)
        cv_samples = np.random.default_rng(0).permutation(len(unique_ids))[:MAX_CV_SAMPLE_COUNT]
        cv_groups = self._assign_cv_groups(unique_ids, first_films)
        same_source = []
        different_source = []
        for fold in range(min(FOLD_COUNT, len(unique_ids))):
            is_test = np.isin(cv_groups, cv_groups[first_films[cv_samples[fold::FOLD_COUNT]]])
            suspect_ids = np.intersect1d(self.sample_ids[~is_test], unique_ids[cv_samples])
            scores = self[~is_test].compute_log_likelihoods(self.features[is_test], suspect_ids)
            is_true_source = self.sample_ids[is_test, None] == suspect_ids
            same_source.append(scores[:, is_true_source])
            different_source.append(scores[:, ~is_true_source])
        return [
            ScoreDistributions(same, different, len(unique_ids))
            for same, different in zip(
                np.hstack(same_source), np.sort(np.hstack(different_source)), strict=True
            )
        ]

    def _assign_cv_groups(self, unique_ids: AnyArray, first_films: AnyArray) -> AnyArray:
        """Group films by measurement. In a sample with one measurement, each film is a group."""
        film_count = len(self.sample_ids)
        last_films = film_count - 1 - np.unique(self.sample_ids[::-1], return_index=True)[1]
        measurements = self.measurement_indices
        single_measurement_ids = unique_ids[measurements[first_films] == measurements[last_films]]
        is_single_measurement = np.isin(self.sample_ids, single_measurement_ids)
        return np.where(is_single_measurement, -1 - np.arange(film_count), measurements)


def _compute_local_covariance(
    residuals: Float64Array, squared_distances: Float64Array
) -> Float64Array:
    """Weight residuals by a Gaussian kernel whose bandwidth spans the nearest samples."""
    bandwidth = np.unique(squared_distances)[: NEIGHBOR_COUNT + 1].max() + 1e-12
    weights = np.exp(-squared_distances / bandwidth)
    return np.asarray((residuals.T * weights) @ residuals / weights.sum())


def _compute_log_density(
    features: Float64Array, mean: Float64Array, covariance: Float64Array
) -> Float64Array:
    """Return Student's t log density, as measured and at the best gain, of shape (2, films)."""
    cholesky_factor = np.linalg.cholesky(covariance)
    whitened = np.linalg.inv(cholesky_factor) @ np.vstack([mean, features]).T
    whitened_mean = whitened[:, 0]
    whitened_films = whitened[:, 1:]
    mean_square = whitened_mean @ whitened_mean
    cross_products = whitened_mean @ whitened_films
    film_squares = (whitened_films**2).sum(axis=0)

    as_measured = mean_square - 2 * cross_products + film_squares
    at_best_gain = mean_square - np.maximum(cross_products, 0) ** 2 / film_squares
    squared_distances = np.maximum([as_measured, at_best_gain], 0)  # Mahalanobis
    exponent = (STUDENT_DEGREES_OF_FREEDOM + len(mean)) / 2
    log_kernel = -(exponent * np.log1p(squared_distances / STUDENT_DEGREES_OF_FREEDOM))
    return np.asarray(log_kernel - np.log(cholesky_factor.diagonal()).sum())
