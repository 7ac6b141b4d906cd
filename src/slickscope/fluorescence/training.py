"""Builds a model from a library of reference oils."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from slickscope.core.errors import InputError
from slickscope.core.execution.progress import WarningCallback
from slickscope.core.execution.thread_limits import limit_blas_threads
from slickscope.core.model_files import Model
from slickscope.fluorescence.io.inputs import load_spectra
from slickscope.fluorescence.models import fusion
from slickscope.fluorescence.models.library import Library
from slickscope.fluorescence.models.serialization import serialize_members, serialize_parameters
from slickscope.fluorescence.preprocessing.alignment import align_or_skip
from slickscope.fluorescence.preprocessing.spectral_grid import select_grid
from slickscope.fluorescence.settings import TrainSettings
from slickscope.fluorescence.structures import Spectra, SpectraLike, serialize_inputs

MAX_LISTED_CLASSES = 8


def train_model(inputs: SpectraLike, settings: TrainSettings, warn: WarningCallback) -> Model:
    library = build_library(load_spectra(inputs, settings, warn), settings, warn)
    fitted = fit_library(library, settings)
    for name in fitted.classes[fitted.is_singleton_class]:
        warn(
            f"The class {name} has only one {fitted.split}, so it cannot be validated and will "
            f"never be a match. Add another {fitted.split} of it."
        )
    labelled_sample_ids = library.spectra.physical_sample_ids[library.is_labelled]
    return Model(
        sensor="fluorescence",
        method=settings.method_name,
        preprocessing={"scatter_nm": settings.scatter_nm},
        bands=fitted.spectra.wavelength_nm.tolist(),
        parameters=serialize_parameters(fitted),
        training_data=[*serialize_inputs(library.spectra.inputs)],
        scores={
            "classes": fitted.classes.tolist(),
            "measurements": len(labelled_sample_ids),
            "samples": len(np.unique(labelled_sample_ids)),
            "unlabelled": int(np.count_nonzero(~library.is_labelled)),
            "unlabelled_used": int(np.count_nonzero(fitted.is_pseudo_labelled)),
        },
        members=serialize_members(fitted),
    )


def build_library(spectra: Spectra, settings: TrainSettings, warn: WarningCallback) -> Library:
    """Align the valid spectra to one grid, and check that they can be cross-validated."""
    spectra = propagate_labels(spectra)
    grid = select_grid(spectra, settings.preset.max_band_count)
    spectra = align_or_skip(spectra, grid, warn)
    is_pseudo_labelled = np.zeros(spectra.measurement_count, bool)
    library = Library(spectra, is_pseudo_labelled, settings.split, settings.seed)
    _check_classes(library)
    if settings.split == "sample" and not _has_sample_names(spectra):
        warn(
            "No 'sample' is specified, so each measurement counts as a separate oil. If some "
            "are replicates, scores and confidence are overestimated: use one 'sample' for them."
        )
    return library


def fit_library(library: Library, settings: TrainSettings) -> Library:
    """Return the library with its hyperparameters, and without the measurements left unlabelled."""
    if settings.preset.uses_view_pair:
        from slickscope.fluorescence.models import cotraining_knn  # imports scikit-learn

        with limit_blas_threads():
            return cotraining_knn.fit_library(library, settings)
    return _fit_default_method(library)


def propagate_labels(spectra: Spectra, known_classes: Iterable[str] = ()) -> Spectra:
    """Copy the label on any row of a physical sample to all of its rows.

    Labels that differ only in letter case are merged. The spelling in `known_classes` takes
    precedence, and otherwise the first one.
    """
    spellings: dict[str, str] = {}
    for label in (*known_classes, *spectra.label):
        spellings.setdefault(label.casefold(), label)
    row_labels = np.array([spellings[label.casefold()] for label in spectra.label])
    is_labelled = row_labels != ""
    sample_ids = spectra.physical_sample_ids[spectra.measurement_indices]
    sample_labels = np.full(sample_ids.max() + 1, "", row_labels.dtype)
    sample_labels[sample_ids[is_labelled]] = row_labels[is_labelled]
    propagated_labels = sample_labels[sample_ids]

    has_conflict = is_labelled & (row_labels != propagated_labels)
    if has_conflict.any():
        row = has_conflict.argmax()
        raise InputError(
            f"The sample {spectra.sample[row] or spectra.measurement[row]} is labelled both "
            f"{row_labels[row]} and {propagated_labels[row]}. Use a separate 'sample' name for "
            "each physical oil."
        )
    return replace(spectra, label=propagated_labels)


@limit_blas_threads()
def _fit_default_method(library: Library) -> Library:
    """Tune on the labelled measurements, and add pseudo-labels if they improve accuracy."""
    fitted = library.select_measurements(library.is_labelled)
    hyperparameters = fusion.tune_hyperparameters(fitted)
    if not library.is_labelled.all():
        from slickscope.fluorescence.models import semi_supervised  # imports scikit-learn

        labels = semi_supervised.select_pseudo_labels(library, hyperparameters)
        fitted = library.apply_pseudo_labels(labels)
    return replace(fitted, hyperparameters=hyperparameters.to_card())


def _check_classes(library: Library) -> None:
    if len(library.classes) < 2:
        actual = f"only {library.classes[0]}" if len(library.classes) else "none"
        raise InputError(
            f"Training requires at least two classes of oil, got {actual}. Fill in the 'label' "
            "column, or pass a sample sheet as `samples`."
        )
    if np.count_nonzero(~library.is_singleton_class) < 2:
        singleton_names = library.classes[library.is_singleton_class][:MAX_LISTED_CLASSES]
        remedy = f"Add more {library.split}s"
        if library.split == "sample":
            remedy += ", or set `split='measurement'` if each one was measured twice"
        raise InputError(
            f"These classes have only one {library.split}: {', '.join(singleton_names)}. "
            f"Calibration requires two classes with two {library.split}s each. {remedy}. "
            "To identify a source, use the match command."
        )


def _has_sample_names(spectra: Spectra) -> bool:
    # Instrument files without a sample sheet use the file name as sample and as measurement.
    has_file_names = (spectra.sample == spectra.measurement).all() and (
        len(spectra.inputs) >= spectra.measurement_count
    )
    return not (has_file_names or (spectra.sample == "").all())
