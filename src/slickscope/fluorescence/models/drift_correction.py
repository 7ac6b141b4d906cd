"""Corrects instrument drift with standards: library samples measured again with the query."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.polynomial.legendre import legvander

from slickscope.core.arrays import Float64Array
from slickscope.core.errors import InputError
from slickscope.fluorescence.models.library import Library
from slickscope.fluorescence.structures import Spectra

# The values are empirical.
CANDIDATE_SHIFTS_NM = np.arange(-60, 61) / 10
GAIN_POLYNOMIAL_DEGREE = 3
MAX_RELATIVE_ERROR = 0.2  # root mean square, between the corrected standards and the library
REGULARIZATION = 1e-3  # keeps the gain flat at wavelengths where the standards do not emit
STEP_TOLERANCE = 0.01  # relative, between the series values of a standard and a library row


@dataclass(frozen=True)
class _TransferProblem:
    """The standards at one excitation, as measured with the query and in the library."""

    wavelength_nm: Float64Array
    measured: Float64Array  # (standards, bands)
    target: Float64Array  # (standards, bands)

    def fit_coefficients(self, shift_nm: float) -> tuple[Float64Array, float]:
        """Return the ridge solution for `_build_design_matrix`, and its squared relative error."""
        # Weighting by the inverse norm gives dim standards as much influence as bright ones.
        weights = np.repeat(1 / np.linalg.norm(self.target, axis=1), len(self.wavelength_nm))
        design = _build_design_matrix(self.measured, self.wavelength_nm, shift_nm)
        design = design.reshape(len(weights), -1) * weights[:, None]
        gram = design.T @ design
        # The constant gain is not penalized.
        penalty_scales = np.array([0, *[gram[0, 0]] * GAIN_POLYNOMIAL_DEGREE, gram[-1, -1]])
        gram += np.diag(REGULARIZATION * penalty_scales)
        coefficients = np.linalg.solve(gram, design.T @ (self.target.ravel() * weights))
        squared_error = float(len(self.measured) - coefficients @ gram @ coefficients)
        return coefficients, max(squared_error, 0)


def correct_drift(
    query: Spectra, standards: Spectra, library: Library
) -> tuple[Spectra, dict[str, Any]]:
    """Map the query to the library's instrument response, and return it with the correction.

    The correction is one wavelength shift, and per excitation a polynomial gain and an offset.
    `query` and `standards` must be aligned to the library's grid.
    """
    grid = library.grid
    targets = _find_library_spectra(standards, library.spectra)
    standard_excitations = grid.find_excitation_indices(standards)
    query_excitations = grid.find_excitation_indices(query)
    problems = {}
    for index in np.unique(query_excitations):
        rows = standard_excitations == index
        if not rows.any():
            raise InputError(
                f"`standards` has no spectrum excited at {grid.excitation_nm[index]:g} nm. "
                "Measure one at that excitation."
            )
        bands = grid.coverage_mask[index]
        problems[index] = _TransferProblem(
            grid.wavelength_nm[bands], standards.intensity[rows][:, bands], targets[rows][:, bands]
        )
    shift_nm = _select_shift(list(problems.values()))

    intensity = query.intensity.copy()
    gains = []
    for index, problem in problems.items():
        cells = np.ix_(query_excitations == index, grid.coverage_mask[index])
        coefficients, _ = problem.fit_coefficients(shift_nm)
        design = _build_design_matrix(intensity[cells], problem.wavelength_nm, shift_nm)
        intensity[cells] = design @ coefficients
        gains.append(round(float(coefficients[0]), 4))
    correction = {
        "standards": sorted(set(standards.sample.tolist())),
        "shift_nm": shift_nm,
        "gains": gains,
    }
    return replace(query, intensity=intensity), correction


def _select_shift(problems: list[_TransferProblem]) -> float:
    """Return the wavelength shift with the lowest total error, if that error is acceptable."""
    shift_nm: float
    squared_error, shift_nm = min(
        (sum(problem.fit_coefficients(candidate_nm)[1] for problem in problems), candidate_nm)
        for candidate_nm in CANDIDATE_SHIFTS_NM
    )
    standard_count = sum(len(problem.measured) for problem in problems)
    relative_error = (squared_error / standard_count) ** 0.5
    is_at_search_limit = abs(shift_nm) == CANDIDATE_SHIFTS_NM[-1]
    if is_at_search_limit or not relative_error < MAX_RELATIVE_ERROR:
        raise InputError(
            f"No drift correction fits `standards`: at the best shift, {shift_nm:g} nm, they "
            f"differ from the library's samples by {relative_error:.0%}. Check their sample names."
        )
    return shift_nm


def _build_design_matrix(
    intensity: Float64Array, wavelength_nm: Float64Array, shift_nm: float
) -> Float64Array:
    """Return (rows, bands, terms): the shifted spectra times each Legendre polynomial, and 1."""
    shifted = np.array(
        [np.interp(wavelength_nm + shift_nm, wavelength_nm, row) for row in intensity]
    )
    polynomials = legvander(np.linspace(-1, 1, len(wavelength_nm)), GAIN_POLYNOMIAL_DEGREE)
    return np.dstack([shifted[..., None] * polynomials, np.ones_like(shifted)])


def _find_library_spectra(standards: Spectra, references: Spectra) -> Float64Array:
    """Return, per standard, the mean library spectrum of the same sample and series step."""
    means = []
    for sample, step in zip(standards.sample, standards.series_values, strict=True):
        is_equal = np.isclose(references.series_values, step, rtol=STEP_TOLERANCE, equal_nan=True)
        is_same_sample = references.sample == sample
        rows = is_same_sample & is_equal.all(axis=1)
        if not rows.any():
            criterion = "thickness and proportion" if is_same_sample.any() else "name"
            raise InputError(
                f"`standards` includes {sample!s}, but no library sample has that {criterion}. "
                "A standard must be a library sample that was measured again."
            )
        means.append(references.intensity[rows].mean(axis=0))
    return np.array(means)
