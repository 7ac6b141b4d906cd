"""Ranks suspect sources against each measurement of a spill."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from slickscope.core.arrays import AnyArray, Float64Array
from slickscope.core.errors import InputError
from slickscope.core.execution.progress import WarningCallback
from slickscope.core.formatting import format_percentage
from slickscope.fluorescence.io.inputs import (
    get_reference_settings,
    load_spectra,
    load_spectra_with_errors,
)
from slickscope.fluorescence.models.source_likelihood import (
    ScoreDistributions,
    SourceModel,
    compute_source_features,
)
from slickscope.fluorescence.pipeline.results import Findings
from slickscope.fluorescence.plotting.overlays import plot_overlay
from slickscope.fluorescence.preprocessing.alignment import align_or_skip, select_valid_spectra
from slickscope.fluorescence.preprocessing.films import Films, group_by_features
from slickscope.fluorescence.preprocessing.quality_control import (
    ABNORMAL_BASELINE_REASON,
    detect_abnormal_baselines,
)
from slickscope.fluorescence.preprocessing.spectral_grid import SpectralGrid, select_grid
from slickscope.fluorescence.settings import PRESETS, MatchSettings
from slickscope.fluorescence.structures import Spectra, SpectraLike

SUMMARY_SUSPECT_COUNT = 10  # in `result.json`; the table lists all suspects
PLOTTED_SUSPECT_COUNT = 3
DUPLICATE_REASON = "the suspect's data includes the spill's own spectrum, which must be removed"

# The values are empirical.
MIN_REPEAT_COUNT = 5  # held-out repeats that are needed for any verdict
EXCLUSION_QUANTILE = 0.02  # a suspect is excluded below this quantile of true repeats' scores
MIN_SCORE_RATIO = 1.2  # of the first suspect to the second
GAIN_CHANGE_LOG_ODDS = 10.0  # prior log odds against a different exposure


@dataclass(frozen=True)
class Suspect:
    """A ranked source. The field names are keys of `result.json`."""

    sample: str
    rank: int
    score: float  # how many times closer it is to the spill than two unrelated oils typically are
    false_match_rate: float  # how often two different reference oils score at least as high

    def format_label(self) -> str:
        return f"{self.sample} (false-match rate {format_percentage(self.false_match_rate)})"


@dataclass(frozen=True)
class Ranking:
    """The suspects of one measurement, best first. The verdict applies to the first.

    The field names are keys of `result.json`.
    """

    measurement: str
    sample: str
    verdict: str
    reason: str
    suspects: tuple[Suspect, ...]

    def format_summary(self) -> str:
        """Return a one-line summary."""
        source = self.suspects[0].format_label()
        return f"{self.measurement}: {self.verdict}. The closest source is {source}: {self.reason}."


@dataclass(frozen=True, eq=False, kw_only=True)
class Matches(Findings[Ranking]):
    """The result of `match`.

    Attributes
    ----------
    suspects
        The suspects' valid spectra, after preprocessing.
    """

    target_kind = "source"
    table_name = "matches.csv"

    suspects: Spectra = field(repr=False)

    def get_summary(self) -> dict[str, Any]:
        matches = [
            asdict(replace(ranking, suspects=ranking.suspects[:SUMMARY_SUSPECT_COUNT]))
            for ranking in self
        ]
        return super().get_summary() | {"matches": matches}

    def get_rows(self) -> list[dict[str, Any]]:
        return [
            {
                "measurement": ranking.measurement,
                **vars(suspect),
                "spill_sample": ranking.sample,
                "verdict": ranking.verdict if suspect.rank == 1 else None,
            }
            for ranking in self
            for suspect in ranking.suspects
        ]

    def plot(self, index: int = 0) -> bytes:
        ranking = self[index]
        candidates = {
            suspect.format_label(): self.suspects.sample == suspect.sample
            for suspect in ranking.suspects[:PLOTTED_SUSPECT_COUNT]
        }
        title = (
            f"{ranking.measurement}: {ranking.verdict}, "
            f"with {ranking.suspects[0].sample} the closest source"
        )
        return plot_overlay(title, self.get_query_spectra(index), self.suspects, candidates)


def match_sources(
    spill: SpectraLike,
    suspects: SpectraLike,
    library: SpectraLike | None,
    settings: MatchSettings,
    warn: WarningCallback,
) -> Matches:
    """Load and align the spill and the references, and rank the suspects for each measurement."""
    spill_spectra, read_errors = load_spectra_with_errors(spill, settings, warn)
    reference_settings = get_reference_settings(settings)
    all_suspects = _name_samples(load_spectra(suspects, reference_settings, warn))
    grid = select_grid(all_suspects, PRESETS["default"].max_band_count)
    valid_suspects = align_or_skip(all_suspects, grid, warn)
    suspect_errors = [
        f"The suspect {name} has no usable spectrum, and is not ranked."
        for name in np.setdiff1d(all_suspects.sample, valid_suspects.sample)
    ]

    references = valid_suspects
    source_files = spill_spectra.inputs + all_suspects.inputs
    if library is not None:
        library_spectra = align_or_skip(load_spectra(library, reference_settings, warn), grid, warn)
        references = _add_library(valid_suspects, library_spectra)
        source_files += library_spectra.inputs
    if references.physical_sample_ids.max() == 0:
        raise InputError(
            "`suspects` has only one sample, so false matches cannot be estimated. "
            "Add more suspects, or pass reference oils as `library`."
        )

    selection = select_valid_spectra(spill_spectra.name_measurements(), grid, warn)
    suspect_names = np.unique(valid_suspects.sample)
    return Matches(
        findings=_rank_suspects(selection.spectra, references, suspect_names, grid, settings.risk),
        errors=(*read_errors, *selection.errors, *suspect_errors),
        query=selection.spectra,
        inputs=source_files,
        settings=settings.serialize(),
        suspects=valid_suspects,
    )


def _name_samples(spectra: Spectra) -> Spectra:
    """Use the measurement name where the sample name is empty."""
    return replace(
        spectra, sample=np.where(spectra.sample == "", spectra.measurement, spectra.sample)
    )


def _add_library(suspects: Spectra, library: Spectra) -> Spectra:
    """Append the library, except copies of suspect spectra, which would act as perfect repeats."""
    suspect_rows = {row.tobytes() for row in suspects.intensity}
    library = library[np.array([row.tobytes() not in suspect_rows for row in library.intensity])]
    library = replace(library, measurement=np.char.add("library ", library.measurement))
    return Spectra.concatenate([suspects, library])


def _rank_suspects(
    query: Spectra, references: Spectra, suspect_names: AnyArray, grid: SpectralGrid, risk: float
) -> tuple[Ranking, ...]:
    """Return, per query measurement, a ranking of the reference samples in `suspect_names`."""
    sample_ids = references.physical_sample_ids
    reference_names = references.sample[references.first_row_indices]
    ids_by_name = dict(zip(reference_names.tolist(), sample_ids.tolist(), strict=True))
    suspect_ids = np.array([ids_by_name[name] for name in suspect_names.tolist()])
    has_abnormal_baseline = detect_abnormal_baselines(query, references)

    reference_films = Films.from_spectra(references, grid)
    query_films = Films.from_spectra(query, grid).ignore_properties()
    targets = np.where(np.isin(sample_ids, suspect_ids), sample_ids, -1)
    film_groups = group_by_features(reference_films, query_films, targets)

    # A measurement can have films in several groups. The group with the most features is last, so
    # its ranking is the one that remains.
    rankings = {}
    for feature_mask, films in sorted(film_groups, key=lambda group: group[0].sum()):
        complete_films = reference_films.select_complete(feature_mask)
        reference_features, features = compute_source_features(complete_films, films, feature_mask)
        film_measurements = complete_films.measurement_indices
        model = SourceModel(reference_features, sample_ids[film_measurements], film_measurements)
        _check_suspects_are_comparable(suspect_names, suspect_ids, model)
        distributions = model.cross_validate()
        log_likelihoods = model.compute_log_likelihoods(features, suspect_ids)

        for index in np.unique(films.measurement_indices):
            film_mask = films.measurement_indices == index
            scores, distribution = _select_gain_hypothesis(
                log_likelihoods[:, film_mask].mean(axis=1), distributions, features.shape[1]
            )
            order = np.argsort(-scores, kind="stable")
            verdict, reason = _decide_verdict(scores[order], distribution, risk)
            if model.contains_duplicate(suspect_ids[order[0]], features[film_mask]):
                verdict = "inconclusive"
                reason = DUPLICATE_REASON
            elif has_abnormal_baseline[index]:
                verdict = "unknown" if verdict == "unknown" else "inconclusive"
                reason = ABNORMAL_BASELINE_REASON
            row = query.first_row_indices[index]
            rankings[index] = Ranking(
                measurement=str(query.measurement[row]),
                sample=str(query.sample[row]),
                verdict=verdict,
                reason=reason,
                suspects=_build_suspects(suspect_names[order], scores[order], distribution),
            )
    return tuple(rankings[index] for index in sorted(rankings))


def _check_suspects_are_comparable(names: AnyArray, ids: AnyArray, model: SourceModel) -> None:
    missing_names = names[~np.isin(ids, model.sample_ids)]
    if len(missing_names):
        raise InputError(
            f"The suspect {missing_names[0]} was not measured at the spill's excitation. "
            "Measure it at that excitation."
        )


def _select_gain_hypothesis(
    scores: Float64Array, distributions: list[ScoreDistributions], feature_count: int
) -> tuple[Float64Array, ScoreDistributions]:
    """Return the scores as measured, unless those at the best gain outweigh their prior odds."""
    measured_scores, best_gain_scores = scores
    measured_distribution, best_gain_distribution = distributions
    log_likelihood_ratio = (best_gain_scores.max() - measured_scores.max()) * feature_count
    if log_likelihood_ratio > GAIN_CHANGE_LOG_ODDS:
        return best_gain_scores, best_gain_distribution
    return measured_scores, measured_distribution


def _build_suspects(
    names: AnyArray, descending_scores: Float64Array, distribution: ScoreDistributions
) -> tuple[Suspect, ...]:
    relative_scores = np.exp(descending_scores - np.median(distribution.different_source))
    rates = distribution.compute_false_match_rates(descending_scores)
    columns = zip(
        names.tolist(), relative_scores.round(4).tolist(), rates.round(6).tolist(), strict=True
    )
    return tuple(
        Suspect(name, rank, score, rate) for rank, (name, score, rate) in enumerate(columns, 1)
    )


def _decide_verdict(
    descending_scores: Float64Array, distribution: ScoreDistributions, risk: float
) -> tuple[str, str]:
    """Return the verdict on the first suspect, and its reason."""
    if len(distribution.same_source) < MIN_REPEAT_COUNT:
        return "inconclusive", "too few oils were measured twice to know how repeats differ"
    best_score = descending_scores[0]
    if best_score < np.quantile(distribution.same_source, EXCLUSION_QUANTILE):
        return "unknown", "it differs from every suspect by more than repeats do"
    if len(descending_scores) > 1 and best_score - descending_scores[1] < np.log(MIN_SCORE_RATIO):
        return "inconclusive", "the next suspect has a similar score"
    # The true source may not be a suspect, so every reference oil counts as a possible false match.
    false_match_rate = distribution.compute_false_match_rates(descending_scores)[0]
    if 1 - (1 - false_match_rate) ** distribution.sample_count > risk:
        return "inconclusive", "the false match rate is too high"
    return "match", "it scores as a repeat of this suspect, with a low false match rate"
