"""Fluorescence accuracy benchmarks, on the real KIOST oils and on simulated films."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.random import Generator
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import SVC

from benchmarks.common import TEST_SEED, get_shared_path, print_table
from slickscope import fluorescence
from slickscope.core.settings import METHODS
from slickscope.fluorescence import Spectra
from slickscope.fluorescence.models.film_regression import Estimate
from slickscope.fluorescence.models.library import FOLD_COUNT, Library
from slickscope.fluorescence.preprocessing.numerics import count_previous_occurrences
from slickscope.fluorescence.simulation import simulator

SEEDS = range(TEST_SEED, TEST_SEED + 3)
BASELINES = {
    "1-NN": make_pipeline(Normalizer(), KNeighborsClassifier(1)),
    "SVM": make_pipeline(StandardScaler(), SVC(C=10)),
    "PCA and LDA": make_pipeline(
        Normalizer(), PCA(40, random_state=0), LinearDiscriminantAnalysis()
    ),
}
SCORE_HEADERS = ["Accuracy", "Match", "Wrong match", "Unknown", "Calibration error"]
TABLE2_METRICS = {
    "Accuracy": "accuracy",
    "Max": "max_accuracy",
    "Min": "min_accuracy",
    "Precision": "precision",
    "Recall": "recall",
    "F1": "f1",
    "Kappa": "kappa",
}
KIOST_REPEAT_COUNT = 3

# The implanted drift.
DRIFT_SHIFT_NM = 3
DRIFT_GAIN_RANGE = (1.2, 0.5)  # from the first band to the last
DRIFT_OFFSET = 0.5
TEST_SAMPLE_INTERVAL = 4
STANDARD_SAMPLE_INTERVAL = 30

# Sample counts are per mixture.
SIMULATED_SAMPLE_COUNT = 50
TRAIN_SAMPLE_COUNT = 15
TEST_SAMPLE_COUNT = 25
SINGLE_SPECTRUM_COUNT = 100
PROPORTION_RANGE = (0.1, 0.9)
THICKNESS_RANGE_UM = (2, 400)


def read_kiost(name: str) -> Spectra:
    return fluorescence.read(get_shared_path(f"data/fluorescence/kiost_{name}.csv"))


def ignore_warning(message: str) -> None:
    """Discard a warning that the benchmark expects."""


def select_held_out_half(spectra: Spectra) -> Spectra:
    """Select every second sample by name. The other half was used to choose settings."""
    return spectra[np.isin(spectra.sample, np.unique(spectra.sample)[1::2])]


def flatten_measurements(spectra: Spectra) -> np.ndarray:
    """Return a row per measurement, with its spectra in order of excitation."""
    order = np.lexsort((spectra.excitation_nm, spectra.measurement_indices))
    return spectra.intensity[order].reshape(spectra.measurement_count, -1)


def get_labels(spectra: Spectra) -> np.ndarray:
    return spectra.label[spectra.first_row_indices]


def get_sample_names(spectra: Spectra) -> np.ndarray:
    return spectra.sample[spectra.first_row_indices]


def compute_repeat_indices(spectra: Spectra) -> np.ndarray:
    """Return, per row, the index of its measurement among those of its sample."""
    return count_previous_occurrences(spectra.physical_sample_ids)[spectra.measurement_indices]


def format_scores(runs: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """Return the mean over `runs` for each of `SCORE_HEADERS`."""

    def compute_mean(name: str) -> float:
        return float(np.mean([scores[name] for scores in runs]))

    low, high = np.mean([scores["intervals"]["accuracy"] for scores in runs], axis=0)
    return {
        "Accuracy": f"{compute_mean('accuracy'):.3f} ({low:.2f}-{high:.2f})",
        "Match": f"{compute_mean('match'):.1%}",
        "Wrong match": f"{compute_mean('wrong_match'):.1%}",
        "Unknown": f"{compute_mean('unknown'):.1%}",
        "Calibration error": f"{compute_mean('calibration_error'):.3f}",
    }


def build_score_row(data: str, test: str, method: str, cells: Mapping[str, str]) -> list[str]:
    return [data, test, method, *(cells.get(header, "") for header in SCORE_HEADERS)]


def format_match_rates(is_match: np.ndarray, is_correct: np.ndarray) -> list[str]:
    """Return the rate of matches, and the rate of wrong matches."""
    return [f"{is_match.mean():.1%}", f"{(is_match & ~is_correct).mean():.1%}"]


def score_method(method: str, library: Spectra, later: Spectra, crudes: Spectra) -> list[list[str]]:
    cv_runs = [
        fluorescence.evaluate(library, method=method, folds=FOLD_COUNT, seed=seed).scores
        for seed in SEEDS
    ]
    rows = [build_score_row("real", "Library, five folds", method, format_scores(cv_runs))]
    models = [fluorescence.train(library, method=method, seed=seed) for seed in SEEDS]
    # The library has no crude oil, so only the rates of two verdicts are meaningful for crudes.
    test_sets = [("Later oils", later, SCORE_HEADERS), ("Crudes", crudes, ["Match", "Unknown"])]
    for name, spectra, headers in test_sets:
        subsets = {name: spectra, f"{name}, unseen half": select_held_out_half(spectra)}
        for title, subset in subsets.items():
            cells = format_scores([fluorescence.evaluate(subset, model).scores for model in models])
            rows.append(
                build_score_row("real", title, method, {key: cells[key] for key in headers})
            )
    return rows


def cross_validate_baseline(baseline: Pipeline, spectra: Spectra) -> float:
    """Return the accuracy on the folds that Slickscope's own cross-validation uses."""
    features = flatten_measurements(spectra)
    labels = get_labels(spectra)
    is_correct = []
    for seed in SEEDS:
        folds = Library(spectra, np.zeros(len(labels), bool), seed=seed).assign_folds()
        for fold in range(FOLD_COUNT):
            is_test = folds == fold
            classifier = clone(baseline).fit(features[~is_test], labels[~is_test])
            is_correct.extend(classifier.predict(features[is_test]) == labels[is_test])
    return float(np.mean(is_correct))


def benchmark_classes() -> None:
    """Print the classification scores of both methods and of the baselines."""
    library = read_kiost("library")
    later = read_kiost("later")
    crudes = read_kiost("crudes")
    rows = [row for method in METHODS for row in score_method(method, library, later, crudes)]
    for name, baseline in BASELINES.items():
        classifier = clone(baseline).fit(flatten_measurements(library), get_labels(library))
        accuracies = {
            "Library, five folds": cross_validate_baseline(baseline, library),
            "Later oils": classifier.score(flatten_measurements(later), get_labels(later)),
        }
        for title, accuracy in accuracies.items():
            rows.append(build_score_row("real", title, name, {"Accuracy": f"{accuracy:.3f}"}))
    rows.sort(key=itemgetter(1), reverse=True)
    print_table("Classes of oil", ["Data", "Test", "Method", *SCORE_HEADERS], rows)


def rank_with_baseline(spills: Spectra, suspects: Spectra) -> np.ndarray:
    """Return the rank, from 1, that PCA and LDA give to each spill's true source."""
    classifier = clone(BASELINES["PCA and LDA"])
    classifier.fit(flatten_measurements(suspects), get_sample_names(suspects))
    order = np.argsort(-classifier.decision_function(flatten_measurements(spills)))
    return (classifier.classes_[order] == get_sample_names(spills)[:, None]).argmax(axis=1) + 1


def format_top_k_accuracies(ranks: np.ndarray) -> list[str]:
    return [f"{(ranks <= max_rank).mean():.3f}" for max_rank in (1, 5)]


def benchmark_sources() -> None:
    """Print how well each repeat of an oil is matched to its other repeats."""
    rows = []
    for name in ("library", "crudes"):
        spectra = read_kiost(name)
        repeat_indices = compute_repeat_indices(spectra)
        rankings = []
        baseline_ranks = []
        for repeat_index in range(KIOST_REPEAT_COUNT):
            spills = spectra[repeat_indices == repeat_index]
            suspects = spectra[repeat_indices != repeat_index]
            rankings.extend(fluorescence.match(spills, suspects))
            baseline_ranks.extend(rank_with_baseline(spills, suspects))
        ranks = np.array(
            [
                suspect.rank
                for ranking in rankings
                for suspect in ranking.suspects
                if suspect.sample == ranking.sample
            ]
        )
        is_match = np.array([ranking.verdict == "match" for ranking in rankings])
        title = f"{name.capitalize()}, {spectra.physical_sample_ids.max() + 1} oils"
        default_cells = format_top_k_accuracies(ranks) + format_match_rates(is_match, ranks == 1)
        baseline_cells = format_top_k_accuracies(np.array(baseline_ranks))
        rows.append(["real", title, "default", *default_cells])
        rows.append(["real", title, "PCA and LDA", *baseline_cells, "", ""])
    headers = ["Data", "Suspects", "Method", "Top 1", "Top 5", "Match", "Wrong match"]
    print_table("Sources: each repeat against the other repeats", headers, rows)


def implant_drift(spectra: Spectra) -> Spectra:
    wavelength_nm = spectra.wavelength_nm
    shifted = [
        np.interp(wavelength_nm - DRIFT_SHIFT_NM, wavelength_nm, row) for row in spectra.intensity
    ]
    gain = np.linspace(*DRIFT_GAIN_RANGE, len(wavelength_nm))
    return replace(spectra, intensity=np.array(shifted) * gain + DRIFT_OFFSET)


def benchmark_drift() -> None:
    """Print the accuracy without drift, with implanted drift, and after its correction."""
    spectra = read_kiost("library")
    sample_ids = spectra.physical_sample_ids[spectra.measurement_indices]
    is_test = sample_ids % TEST_SAMPLE_INTERVAL == 0
    is_last_repeat = compute_repeat_indices(spectra) == KIOST_REPEAT_COUNT - 1
    is_standard = ~is_test & is_last_repeat & (sample_ids % STANDARD_SAMPLE_INTERVAL == 1)
    model = fluorescence.train(spectra[~is_test & ~is_standard])

    drifted_query = implant_drift(spectra[is_test])
    drifted_standards = implant_drift(spectra[is_standard])
    corrected_title = f"Drifted, and corrected from {drifted_standards.measurement_count} standards"
    cases = [
        ("real", "None", spectra[is_test], None),
        ("implanted", "Drifted", drifted_query, None),
        ("implanted", corrected_title, drifted_query, drifted_standards),
    ]
    rows = []
    for data, title, query, standards in cases:
        result = fluorescence.identify(query, model, standards=standards, warn=ignore_warning)
        is_correct = np.array([finding.label for finding in result]) == get_labels(query)
        is_match = np.array([finding.verdict == "match" for finding in result])
        match_rates = format_match_rates(is_match, is_correct)
        warned = "yes" if result.drift and result.drift["drifted"] else "no"
        rows.append([data, title, f"{is_correct.mean():.3f}", *match_rates, warned])
    print_table("Drift", ["Data", "Drift", "Accuracy", "Match", "Wrong match", "Warned"], rows)


def print_table2(library: Spectra) -> None:
    columns = fluorescence.evaluate(library, method="paper", seed=TEST_SEED).scores["table2"]
    rows = []
    for column in columns:
        cells = [f"{column[key]:.1%}" for key in TABLE2_METRICS.values()]
        rows.append(["simulated", column["model"], column["data"], *cells])
    print_table(
        "The paper's Table 2, split by film", ["Data", "Model", "Views", *TABLE2_METRICS], rows
    )


def simulate_single_spectra(rng: Generator) -> tuple[Spectra, dict[str, np.ndarray]]:
    """Return labelled spectra without film properties, and the true properties by name."""
    mixtures = simulator.MIXTURES * SINGLE_SPECTRUM_COUNT
    proportions = rng.uniform(*PROPORTION_RANGE, len(mixtures))
    thicknesses_um = np.exp(rng.uniform(*np.log(THICKNESS_RANGE_UM), len(mixtures)))
    intensity = [
        simulator.simulate_spectrum(
            rng, simulator.draw_sample(rng, names), proportion, thickness_um
        )
        for names, proportion, thickness_um in zip(
            mixtures, proportions, thicknesses_um, strict=True
        )
    ]
    labels = ["+".join(names) for names in mixtures]
    spectra = Spectra.of(simulator.WAVELENGTH_NM, intensity, label=labels)
    return spectra, {"thickness_um": thicknesses_um, "proportion": proportions}


def format_estimate_scores(
    estimates: Sequence[Estimate | None], true_values: np.ndarray, *, use_relative_error: bool
) -> list[str]:
    """Return the interval coverage, the fraction with only a lower bound, and the median error."""
    is_covered = []
    errors = []
    for estimate, true_value in zip(estimates, true_values, strict=True):
        if estimate is None:
            continue
        is_covered.append(estimate.low <= true_value <= (estimate.high or np.inf))
        if estimate.high:
            error = abs(estimate.value - true_value)
            errors.append(error / true_value if use_relative_error else error)
    unbounded_fraction = 1 - len(errors) / len(is_covered)
    return [f"{np.mean(is_covered):.0%}", f"{unbounded_fraction:.0%}", f"{np.median(errors):.2f}"]


def benchmark_films() -> None:
    """Print Table 2, the classification scores and the property estimates on simulated films."""
    rng = np.random.default_rng(TEST_SEED)
    library = simulator.simulate_library(rng, SIMULATED_SAMPLE_COUNT)
    print_table2(library)

    single_spectra, true_properties = simulate_single_spectra(rng)
    queries = {
        "Both series": simulator.simulate_library(rng, TEST_SAMPLE_COUNT),
        "One spectrum of unknown thickness and proportion": single_spectra,
    }
    sample_numbers = np.char.rpartition(library.sample, "_")[:, 2].astype(int)
    train_spectra = library[sample_numbers <= TRAIN_SAMPLE_COUNT]
    models = {method: fluorescence.train(train_spectra, method=method) for method in METHODS}
    rows = []
    for method, model in models.items():
        for title, query in queries.items():
            cells = format_scores([fluorescence.evaluate(query, model).scores])
            rows.append(build_score_row("simulated", title, method, cells))
    print_table(
        f"Films, from {TRAIN_SAMPLE_COUNT} samples of each mixture",
        ["Data", "Query", "Method", *SCORE_HEADERS],
        rows,
    )

    identifications = fluorescence.identify(single_spectra, models["default"], warn=ignore_warning)
    rows = []
    for name, true_values in true_properties.items():
        estimates = [getattr(identification, name) for identification in identifications]
        score_cells = format_estimate_scores(
            estimates, true_values, use_relative_error=name == "thickness_um"
        )
        rows.append(["simulated", f"`{name}`", *score_cells])
    headers = ["Data", "Estimate", "Within the 90% interval", "Lower bound only", "Median error"]
    print_table("Film properties", headers, rows)
