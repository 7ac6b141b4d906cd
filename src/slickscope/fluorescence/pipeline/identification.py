"""Identifies the class of oil of each measurement."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from slickscope.core.arrays import BoolArray
from slickscope.core.execution.progress import WarningCallback
from slickscope.core.execution.thread_limits import limit_blas_threads
from slickscope.core.model_files import Model
from slickscope.fluorescence.io.inputs import load_spectra, load_spectra_with_errors
from slickscope.fluorescence.models import fusion
from slickscope.fluorescence.models.calibration import MeasurementPredictions
from slickscope.fluorescence.models.drift_correction import correct_drift
from slickscope.fluorescence.models.library import Library
from slickscope.fluorescence.models.serialization import load_library
from slickscope.fluorescence.pipeline.results import Findings
from slickscope.fluorescence.pipeline.verdicts import (
    Identification,
    build_identifications,
    detect_drift,
)
from slickscope.fluorescence.plotting.overlays import plot_overlay
from slickscope.fluorescence.preprocessing.alignment import align_or_skip, select_valid_spectra
from slickscope.fluorescence.settings import PRESETS, IdentifySettings, Preset
from slickscope.fluorescence.structures import Spectra, SpectraLike

LISTED_CANDIDATE_COUNT = 3
ALWAYS_PLOTTED_CANDIDATE_COUNT = 2
MIN_PLOTTED_PROBABILITY = 0.01  # of any further candidate
PROPERTY_NAMES = ("thickness_um", "proportion")
DRIFT_WARNING = (
    "This batch is farther from the library than held-out library oils: the instrument has "
    "drifted, or these are other kinds of oil. To correct for drift, measure some of the library's "
    "samples again and pass them as `standards`."
)
RESIDUAL_DRIFT_WARNING = (
    "Even after drift correction, this batch is farther from the library than held-out oils."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Identifications(Findings[Identification]):
    """The result of `identify`.

    Attributes
    ----------
    drift
        The result of the drift test, or None if the batch has too few samples.
    correction
        The drift correction that was fitted to the standards, if any.
    """

    target_kind = "class"
    table_name = "identifications.csv"

    drift: dict[str, Any] | None
    correction: dict[str, Any] | None
    library: Library = field(repr=False)

    def get_summary(self) -> dict[str, Any]:
        return super().get_summary() | {
            "identifications": [asdict(identification) for identification in self],
            "drift": self.drift,
            "correction": self.correction,
        }

    def get_rows(self) -> list[dict[str, Any]]:
        estimated_properties = [
            name
            for name in PROPERTY_NAMES
            if any(getattr(identification, name) for identification in self)
        ]
        return [_build_row(identification, estimated_properties) for identification in self]

    def plot(self, index: int = 0) -> bytes:
        identification = self[index]
        references = self.library.spectra
        top_candidates = list(identification.candidates.items())[:LISTED_CANDIDATE_COUNT]
        candidates = {
            f"{label}, {int(100 * probability)}%": references.label == label
            for rank, (label, probability) in enumerate(top_candidates)
            if rank < ALWAYS_PLOTTED_CANDIDATE_COUNT or probability >= MIN_PLOTTED_PROBABILITY
        }
        title = (
            f"{identification.measurement}: {identification.verdict}, "
            f"with {identification.label} the most probable class"
        )
        return plot_overlay(title, self.get_query_spectra(index), references, candidates)


def identify_spectra(
    inputs: SpectraLike,
    model: Model,
    standards: SpectraLike | None,
    settings: IdentifySettings,
    warn: WarningCallback,
) -> Identifications:
    """Load, align, drift-correct and classify the query."""
    library = load_library(model)
    settings = apply_model_settings(settings, model)
    spectra, read_errors = load_spectra_with_errors(inputs, settings, warn)
    spectra = replace(spectra.name_measurements(), label=np.full(len(spectra), ""))
    spectra, inferred_row_mask = _infer_excitations(spectra, library)
    selection = select_valid_spectra(spectra, library.grid, warn)

    query = selection.spectra
    source_files = spectra.inputs
    correction = None
    if standards is not None:
        standard_spectra = align_or_skip(
            load_spectra(standards, settings, warn), library.grid, warn
        )
        query, correction = correct_drift(query, standard_spectra, library)
        source_files += standard_spectra.inputs

    predictions = predict_measurements(library, query, PRESETS[model.method])
    inferred_counts = np.bincount(
        query.measurement_indices, inferred_row_mask[selection.valid_mask]
    )
    identifications = build_identifications(
        library,
        query,
        predictions,
        min_confidence=settings.confidence,
        has_inferred_excitation=inferred_counts > 0,
    )
    drift = detect_drift(library, predictions, query.physical_sample_ids)
    if drift and drift["drifted"]:
        warn(RESIDUAL_DRIFT_WARNING if correction else DRIFT_WARNING)
    return Identifications(
        findings=tuple(identifications),
        errors=(*read_errors, *selection.errors),
        query=query,
        inputs=source_files,
        settings=settings.serialize(),
        model=model.identity,
        drift=drift,
        correction=correction,
        library=library,
    )


def apply_model_settings[T: IdentifySettings](settings: T, model: Model) -> T:
    """Use the scatter mask that the model's library was trained with, if it has one."""
    return replace(
        settings, scatter_nm=model.preprocessing.get("scatter_nm") or settings.scatter_nm
    )


def predict_measurements(
    library: Library, query: Spectra, preset: Preset
) -> MeasurementPredictions:
    """Predict the class probabilities and the novelty of each aligned query measurement."""
    predict = fusion.predict_measurements
    if preset.uses_view_pair:
        from slickscope.fluorescence.models import cotraining_knn  # imports scikit-learn

        predict = cotraining_knn.predict_measurements
    with limit_blas_threads():
        return predict(library, query)


def _infer_excitations(spectra: Spectra, library: Library) -> tuple[Spectra, BoolArray]:
    """Give a single spectrum without an excitation that of the most similar library spectrum.

    Returns the spectra and a mask of the rows that were changed.
    """
    row_counts = np.bincount(spectra.measurement_indices)[spectra.measurement_indices]
    has_several_excitations = len(library.grid.excitation_nm) > 1
    row_mask = np.isnan(spectra.excitation_nm) & (row_counts == 1) & has_several_excitations
    if not row_mask.any():
        return spectra, row_mask
    references = np.nan_to_num(library.spectra.intensity)
    queries = np.nan_to_num(spectra[row_mask].resample(library.grid.wavelength_nm).intensity)
    similarities = queries @ references.T / np.linalg.norm(references, axis=1)
    excitation_nm = spectra.excitation_nm.copy()
    excitation_nm[row_mask] = library.spectra.excitation_nm[similarities.argmax(axis=1)]
    return replace(spectra, excitation_nm=excitation_nm), row_mask


def _build_row(identification: Identification, property_names: list[str]) -> dict[str, Any]:
    row: dict[str, Any] = {
        "measurement": identification.measurement,
        "sample": identification.sample,
        "label": identification.label,
        "confidence": identification.confidence,
        "verdict": identification.verdict,
    }
    runners_up = list(identification.candidates.items())[1:LISTED_CANDIDATE_COUNT]
    for rank, (label, probability) in enumerate(runners_up, 2):
        row[f"label_{rank}"] = label
        row[f"confidence_{rank}"] = probability
    for name in property_names:
        estimate = getattr(identification, name)
        row[name] = estimate.value if estimate else None
        row[f"{name}_low"] = estimate.low if estimate else None
        row[f"{name}_high"] = estimate.high if estimate else None
    row["nearest_sample"] = identification.nearest_sample
    row["reason"] = identification.reason
    return row
