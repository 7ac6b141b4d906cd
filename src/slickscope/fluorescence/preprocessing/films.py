"""Films, the items of the default method: one layer of oil, measured at one or more excitations.

A film has two properties: its log thickness and its mixing proportion. A feature mask has one
entry per excitation, followed by one per property. Films are compared on the features that both
of them have.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, Float64Array
from slickscope.fluorescence.preprocessing.numerics import (
    compute_row_ids,
    count_previous_occurrences,
)
from slickscope.fluorescence.preprocessing.quality_control import estimate_noise
from slickscope.fluorescence.preprocessing.spectral_grid import SpectralGrid
from slickscope.fluorescence.structures import Spectra

THICKNESS = 0
PROPORTION = 1
PROPERTY_COUNT = 2
MISSING_PROPERTY = -99  # replaces NaN where values are grouped by equality
# Added before the power transform, which amplifies noise near zero. It is an empirical fraction
# of a film's mean intensity.
INTENSITY_OFFSET = 0.02
MIN_NOISE_RATIO = 1e-6  # keeps the logarithm finite


@dataclass(frozen=True, eq=False)
class Films:
    grid: SpectralGrid
    intensity: Float64Array  # (films, excitations, bands); NaN where not measured
    measurement_indices: AnyArray
    film_properties: Float64Array  # (films, 2): log thickness and proportion; NaN where unknown
    available_features: BoolArray  # (films, excitations + 2): a feature mask per film

    @classmethod
    def from_spectra(cls, spectra: Spectra, grid: SpectralGrid) -> Self:
        """Group the rows of aligned spectra into films."""
        excitation_indices = grid.find_excitation_indices(spectra)
        thickness_um = np.where(spectra.thickness_um > 0, spectra.thickness_um, np.nan)
        properties = np.column_stack([np.log(thickness_um), spectra.proportion])
        step_ids = compute_row_ids(
            spectra.measurement_indices, np.nan_to_num(properties, nan=MISSING_PROPERTY)
        )
        # A step that is repeated at the same excitation is a separate film.
        repeat_indices = count_previous_occurrences(compute_row_ids(step_ids, excitation_indices))
        film_indices = compute_row_ids(step_ids, repeat_indices)
        first_rows = np.unique(film_indices, return_index=True)[1]

        intensity = np.full((len(first_rows), *grid.coverage_mask.shape), np.nan)
        intensity[film_indices, excitation_indices] = spectra.intensity
        film_properties = properties[first_rows]
        available_features = np.column_stack(
            [np.isfinite(intensity).any(axis=2), np.isfinite(film_properties)]
        )
        measurement_indices = spectra.measurement_indices[first_rows]
        return cls(grid, intensity, measurement_indices, film_properties, available_features)

    def __len__(self) -> int:
        return len(self.measurement_indices)

    def __getitem__(self, rows: AnyArray) -> Films:
        return Films(
            self.grid,
            self.intensity[rows],
            self.measurement_indices[rows],
            self.film_properties[rows],
            self.available_features[rows],
        )

    def select_complete(self, feature_mask: BoolArray) -> Films:
        """Select the films that have every feature in `feature_mask`."""
        return self[self.available_features[:, feature_mask].all(axis=1)]

    def ignore_properties(self) -> Films:
        """Mark both properties as unavailable, so that only spectra are compared."""
        available_features = self.available_features.copy()
        available_features[:, -PROPERTY_COUNT:] = False
        return replace(self, available_features=available_features)

    def compute_brightness(self, feature_mask: BoolArray) -> Float64Array:
        """Return each film's mean intensity over the selected excitations."""
        return np.asarray(np.hstack(self._bin_spectra(feature_mask, 1)).mean(axis=1))

    def compute_log_noise_ratio(self, feature_mask: BoolArray) -> Float64Array:
        """Return the logarithm of each film's noise divided by its brightness."""
        intensity = self.intensity[:, feature_mask[:-PROPERTY_COUNT]].reshape(len(self), -1)
        ratio = estimate_noise(intensity) / self.compute_brightness(feature_mask)
        return np.log(ratio + MIN_NOISE_RATIO)

    def compute_features(
        self,
        feature_mask: BoolArray,
        bin_count: int,
        *,
        use_brightness: bool,
        use_slope: bool = False,
        exponent: float = 0.5,
    ) -> Float64Array:
        """Return the binned spectra raised to `exponent`, or their first differences.

        Without `use_brightness`, each film is normalized by its mean intensity.
        """
        brightness = self.compute_brightness(feature_mask)[:, None]
        blocks = []
        for binned in self._bin_spectra(feature_mask, bin_count):
            transformed = np.maximum(binned / brightness + INTENSITY_OFFSET, 0) ** exponent
            blocks.append(np.diff(transformed) if use_slope else transformed)
        features = np.hstack(blocks)
        return np.asarray(features * brightness**exponent if use_brightness else features)

    def _bin_spectra(self, feature_mask: BoolArray, bin_count: int) -> list[Float64Array]:
        """Return an array of shape (films, at most `bin_count`) per selected excitation."""
        blocks = []
        for index in np.flatnonzero(feature_mask[:-PROPERTY_COUNT]):
            intensity = self.intensity[:, index, self.grid.coverage_mask[index]]
            band_count = intensity.shape[1]
            edges = np.linspace(0, band_count, min(bin_count, band_count) + 1).astype(int)
            blocks.append(np.add.reduceat(intensity, edges[:-1], axis=1) / np.diff(edges))
        return blocks


def select_features(references: Films, requested_mask: BoolArray, targets: AnyArray) -> BoolArray:
    """Greedily select requested features while every target and half the measurements remain.

    `targets` is the class or the source of each reference measurement. The most frequent
    excitation is always selected. A property that is constant in the references never is.
    """
    excitations = np.flatnonzero(requested_mask[:-PROPERTY_COUNT])
    film_counts = references.available_features[:, excitations].sum(axis=0)
    primary_excitation, *other_excitations = excitations[np.argsort(-film_counts, kind="stable")]
    # Negative indices address a property both in a feature mask and in `film_properties`.
    properties = np.flatnonzero(requested_mask[-PROPERTY_COUNT:]) - PROPERTY_COUNT

    selected_mask = np.zeros_like(requested_mask)
    selected_mask[primary_excitation] = True
    film_mask = references.available_features[:, primary_excitation]
    all_measurements = np.unique(references.measurement_indices[film_mask])
    for feature in (*other_excitations, *properties):
        remaining_mask = film_mask & references.available_features[:, feature]
        measurements = np.unique(references.measurement_indices[remaining_mask])
        if 2 * len(measurements) < len(all_measurements):
            continue
        if set(targets[measurements]) != set(targets[all_measurements]):
            continue
        is_excitation = feature >= 0
        if is_excitation or np.ptp(references.film_properties[remaining_mask, feature]) > 0:
            selected_mask[feature] = True
            film_mask = remaining_mask
    return selected_mask


def group_by_features(
    references: Films, queries: Films, targets: AnyArray
) -> Iterator[tuple[BoolArray, Films]]:
    """Yield each feature mask with the query films that are compared on it."""
    available_masks, available_ids = np.unique(
        queries.available_features, axis=0, return_inverse=True
    )
    selected_masks = np.array(
        [select_features(references, mask, targets) for mask in available_masks]
    )
    unique_masks, selected_ids = np.unique(selected_masks, axis=0, return_inverse=True)
    for index, feature_mask in enumerate(unique_masks):
        yield feature_mask, queries[selected_ids[available_ids] == index]
