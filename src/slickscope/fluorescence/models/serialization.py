"""Converts a `Library` to and from the members and card parameters of a model file."""

import io
from contextlib import suppress
from typing import Any

import numpy as np

from slickscope.core.errors import InputError, add_error_context
from slickscope.core.model_files import Model
from slickscope.fluorescence.models.library import Library
from slickscope.fluorescence.settings import PRESETS
from slickscope.fluorescence.structures import NAME_COLUMNS, SERIES_COLUMNS, Spectra

# These two names belong to model format 1.
PSEUDO_LABEL_MEMBER = "guessed"
HYPERPARAMETERS_KEY = "design"
CORRUPT_LIBRARY_ERRORS = EOFError, InputError, KeyError, MemoryError, OSError, TypeError, ValueError


def serialize_parameters(library: Library) -> dict[str, Any]:
    """Return the `parameters` of the model card."""
    return {
        "split": library.split,
        "seed": library.seed,
        HYPERPARAMETERS_KEY: library.hyperparameters,
    }


def serialize_members(library: Library) -> dict[str, bytes]:
    """Return one .npy file per array."""
    arrays = {name: getattr(library.spectra, name) for name in (*NAME_COLUMNS, *SERIES_COLUMNS)}
    arrays["intensity"] = library.spectra.intensity.astype(np.float32)
    arrays[PSEUDO_LABEL_MEMBER] = library.is_pseudo_labelled
    members = {}
    for name, array in arrays.items():
        buffer = io.BytesIO()
        np.save(buffer, np.ascontiguousarray(array))
        members[f"{name}.npy"] = buffer.getvalue()
    return members


def load_library(model: Model) -> Library:
    """Load and validate the library of a model."""
    with add_error_context(model.name or "the model"):
        with suppress(*CORRUPT_LIBRARY_ERRORS):
            library = _deserialize_library(model)
            if (
                set(library.hyperparameters) == PRESETS[model.method].hyperparameter_keys
                and library.is_pseudo_labelled.shape == library.spectra.first_row_indices.shape
                and library.is_testable.any()
            ):
                return library
        raise InputError("The model's library of spectra is corrupt. Train the model again.")


def _deserialize_library(model: Model) -> Library:
    arrays = {
        name.removesuffix(".npy"): np.load(io.BytesIO(content))
        for name, content in model.members.items()
    }
    is_pseudo_labelled = arrays.pop(PSEUDO_LABEL_MEMBER).astype(bool)
    parameters = dict(model.parameters)
    hyperparameters = parameters.pop(HYPERPARAMETERS_KEY)
    spectra = Spectra.of(model.bands or (), **arrays)
    return Library(spectra, is_pseudo_labelled, hyperparameters=hyperparameters, **parameters)
