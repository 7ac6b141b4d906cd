"""Evaluates a model on labelled spectra, or a method by cross-validation or the paper's Table 2."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from slickscope.core.arrays import AnyArray
from slickscope.core.errors import InputError, UsageError
from slickscope.core.evaluation import Evaluation
from slickscope.core.execution.progress import ProgressCallback, WarningCallback
from slickscope.core.model_files import Model
from slickscope.core.splitting import assign_folds
from slickscope.fluorescence.evaluation.scores import score_identifications
from slickscope.fluorescence.io.inputs import load_spectra
from slickscope.fluorescence.models.library import FOLD_COUNT, NO_FOLD, Library
from slickscope.fluorescence.models.serialization import load_library
from slickscope.fluorescence.pipeline.identification import (
    apply_model_settings,
    predict_measurements,
)
from slickscope.fluorescence.pipeline.verdicts import Identification, build_identifications
from slickscope.fluorescence.preprocessing.alignment import align_or_skip
from slickscope.fluorescence.settings import PRESETS, EvaluateSettings, Preset
from slickscope.fluorescence.structures import Spectra, SpectraLike, serialize_inputs
from slickscope.fluorescence.training import build_library, fit_library, propagate_labels


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassificationEvaluation(Evaluation):
    """The scores of a classification, with the spectra that its plots show."""

    classification_scores: dict[str, Any] = field(repr=False)
    spectra: Spectra = field(repr=False)

    @cached_property
    def scores(self) -> dict[str, Any]:
        """The metrics, with the names and digests of the input files."""
        return self.classification_scores | {"inputs": serialize_inputs(self.spectra.inputs)}

    def render_plots(self) -> dict[str, bytes]:
        """Return every PNG that `write` stores, by file name."""
        from slickscope.fluorescence.plotting.evaluation_plots import render_evaluation_plots

        return render_evaluation_plots(self.spectra, self.scores)


def evaluate_model(
    inputs: SpectraLike, model: Model, settings: EvaluateSettings, warn: WarningCallback
) -> ClassificationEvaluation:
    """Score a trained model on all labelled measurements."""
    if settings.folds:
        raise UsageError(
            "`folds` cannot be combined with `model`, which is scored without training."
        )
    settings = apply_model_settings(settings, model)
    library = load_library(model)
    spectra = propagate_labels(load_spectra(inputs, settings, warn), library.classes)
    is_labelled = spectra.label != ""
    if not is_labelled.any():
        raise InputError("No spectrum has a label to score against. Fill in the 'label' column.")
    spectra = align_or_skip(spectra[is_labelled], library.grid, warn)

    identifications = _identify_spectra(
        library, spectra, PRESETS[model.method], settings.confidence
    )
    true_names = spectra.label[spectra.first_row_indices]
    scores = score_identifications(
        identifications, true_names, spectra.physical_sample_ids, settings.seed
    )
    training_samples = set(library.spectra.sample.tolist()) - {""}
    scores["familiar_samples"] = len(training_samples.intersection(spectra.sample.tolist()))
    return _build_evaluation(scores, spectra, settings, model)


def evaluate_method(
    inputs: SpectraLike,
    settings: EvaluateSettings,
    warn: WarningCallback,
    progress: ProgressCallback,
) -> ClassificationEvaluation:
    """Score a method on held-out parts of the labelled measurements."""
    library = build_library(load_spectra(inputs, settings, warn), settings, warn)
    if settings.preset.evaluates_table2 and not settings.folds:
        from slickscope.fluorescence.evaluation.table2 import evaluate_table2

        scores = evaluate_table2(library, settings, warn, progress)
    else:
        scores = _cross_validate(library, settings, progress)
    return _build_evaluation(scores, library.spectra[library.spectra.label != ""], settings)


def _cross_validate(
    library: Library, settings: EvaluateSettings, progress: ProgressCallback
) -> dict[str, Any]:
    """Run nested cross-validation: all of training is repeated without each fold."""
    fold_count = settings.folds or FOLD_COUNT
    folds = np.where(library.is_labelled, assign_folds(library.rank_groups(), fold_count), NO_FOLD)
    spectra = library.spectra
    identifications: list[Identification] = []
    fold_indices: list[AnyArray] = []
    for fold in np.unique(folds[folds != NO_FOLD]):
        train_library = replace(library.select_measurements(folds != fold), seed=settings.seed + 1)
        if not train_library.is_testable.any() or len(train_library.classes) < 2:
            raise InputError(
                f"Cross-validation requires at least three {library.split}s per class. Add more."
            )
        fitted = fit_library(train_library, settings)
        test_spectra = spectra[folds[spectra.measurement_indices] == fold]
        identifications += _identify_spectra(
            fitted, test_spectra, settings.preset, settings.confidence
        )
        fold_indices.append(np.flatnonzero(folds == fold))
        progress("Cross-validating", len(fold_indices) / fold_count)

    test_indices = np.concatenate(fold_indices)
    true_names = spectra.label[spectra.first_row_indices][test_indices]
    sample_ids = spectra.physical_sample_ids[test_indices]
    scores = score_identifications(identifications, true_names, sample_ids, settings.seed)
    return scores | {"folds": len(fold_indices)}


def _identify_spectra(
    library: Library, spectra: Spectra, preset: Preset, min_confidence: float
) -> list[Identification]:
    return build_identifications(
        library,
        spectra,
        predict_measurements(library, spectra, preset),
        min_confidence=min_confidence,
        has_inferred_excitation=np.zeros(spectra.measurement_count, bool),
        estimate_properties=False,
    )


def _build_evaluation(
    scores: dict[str, Any], spectra: Spectra, settings: EvaluateSettings, model: Model | None = None
) -> ClassificationEvaluation:
    return ClassificationEvaluation(
        sensor="fluorescence",
        scene_metrics=(),
        settings=settings.serialize(),
        model=model.identity if model else None,
        classification_scores=scores,
        spectra=spectra,
    )
