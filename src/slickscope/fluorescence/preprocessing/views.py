"""Views: one series of a measurement's spectra, such as the paper's thickness-emission matrix."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.ndimage import uniform_filter1d

from slickscope.core.arrays import AnyArray, BoolArray, Float32Array, Float64Array
from slickscope.core.errors import InputError
from slickscope.fluorescence.preprocessing.numerics import compute_row_ids
from slickscope.fluorescence.settings import VIEW_COLUMNS
from slickscope.fluorescence.structures import SERIES_COLUMNS, Spectra

SMOOTHING_WINDOW_NM = 4.0  # the paper does not specify it
# Relative tolerances within which two steps are equal, in the order of `SERIES_COLUMNS`.
# Excitations are already aligned to the library's.
STEP_TOLERANCES = np.array([0.02, 0.02, 0])


@dataclass(frozen=True, eq=False)
class View:
    name: str
    steps: Float64Array  # (steps, 3), in the order of `SERIES_COLUMNS`
    axis: int  # the column of `steps` that varies

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        return cls(stored["name"], np.array(stored["steps"], float), stored["axis"])

    def to_dict(self) -> dict[str, Any]:
        """Return the form stored in a model card, with null for NaN."""
        steps = [[None if np.isnan(value) else value for value in step] for step in self.steps]
        return {"name": self.name, "steps": steps, "axis": self.axis}

    def find_step_indices(self, spectra: Spectra) -> AnyArray:
        """Return each row's step index, or -1. A row may omit values that are constant here."""
        series_values = spectra.series_values[:, None]
        is_equal = np.isclose(series_values, self.steps, rtol=STEP_TOLERANCES, equal_nan=True)
        is_constant_column = np.arange(len(SERIES_COLUMNS)) != self.axis
        is_equal |= np.isnan(series_values) & is_constant_column
        matches = np.asarray(is_equal.all(axis=2))
        return np.where(matches.any(axis=1), matches.argmax(axis=1), -1)

    def build_matrices(self, spectra: Spectra) -> tuple[Float32Array, BoolArray]:
        """Return smoothed matrices (measurements, steps, bands) and a mask of the measured steps.

        Repeats of a step are averaged.
        """
        shape = (spectra.measurement_count, len(self.steps))
        matrices = np.zeros((*shape, len(spectra.wavelength_nm)), np.float32)
        repeat_counts = np.zeros(shape)
        step_indices = self.find_step_indices(spectra)
        rows = np.flatnonzero(step_indices >= 0)
        for row, intensity in zip(rows, smooth_spectra(spectra[rows]), strict=True):
            index = (spectra.measurement_indices[row], step_indices[row])
            matrices[index] += intensity
            repeat_counts[index] += 1
        matrices /= np.maximum(repeat_counts, 1)[..., None]
        return matrices, repeat_counts > 0


def smooth_spectra(spectra: Spectra) -> Float32Array:
    """Apply the paper's moving average, with NaN treated as zero."""
    band_step_nm = np.median(np.diff(spectra.wavelength_nm))
    odd_window = int(SMOOTHING_WINDOW_NM / band_step_nm) | 1
    intensity = np.nan_to_num(spectra.intensity.astype(np.float32))
    return np.asarray(uniform_filter1d(intensity, odd_window))


def normalize_matrices(matrices: Float32Array) -> Float32Array:
    """Scale each matrix to a mean of 1. Scaling each spectrum would erase the saturation curve."""
    return np.asarray(matrices / matrices.mean(axis=(1, 2), keepdims=True))


def find_views(spectra: Spectra) -> list[View]:
    """Return, per varying series, its longest sequence of steps with the other series constant.

    Only steps that at least half of the measurements have are considered.
    """
    series_values = np.nan_to_num(spectra.series_values, nan=-1)
    steps, step_indices = np.unique(series_values, axis=0, return_inverse=True)
    pairs = np.unique(np.column_stack([step_indices, spectra.measurement_indices]), axis=0)
    measurement_counts = np.bincount(pairs[:, 0])
    common_steps = steps[2 * measurement_counts >= spectra.measurement_count]

    views = []
    for axis, name in enumerate(VIEW_COLUMNS):
        specified_steps = common_steps[common_steps[:, axis] >= 0]
        if not len(specified_steps):
            continue
        series_ids = compute_row_ids(np.delete(specified_steps, axis, 1))
        longest_series = specified_steps[series_ids == np.bincount(series_ids).argmax()]
        if len(longest_series) > 1:
            views.append(View(name, np.where(longest_series < 0, np.nan, longest_series), axis))
    return views


def select_view_pair(spectra: Spectra, names: tuple[str, ...] | None) -> list[View]:
    """Return the paper's two views. A single series is split into its odd and even steps."""
    views_by_name = {view.name: view for view in find_views(spectra)}
    for name in names or ():
        if name not in views_by_name:
            raise InputError(
                f"`views` includes {name!r}, but the spectra have no {VIEW_COLUMNS[name]!r} series."
            )
    if not views_by_name:
        raise InputError(
            "`method='paper'` requires measurements with a common series of 'thickness_um', "
            "'proportion' or 'excitation_nm'. Add one, or use the default method."
        )
    views = [views_by_name[name] for name in names or views_by_name]
    if len(views) > 1:
        return views[:2]
    view = views[0]
    return [
        View(f"{view.name}, odd steps", view.steps[::2], view.axis),
        View(f"{view.name}, even steps", view.steps[1::2], view.axis),
    ]
