"""The radar paper's Tables 2 to 5 and section 4.1 on implanted slicks, and NGO against mealpy."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from statistics import mean, median
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from benchmarks.common import (
    PEERS_DIRECTORY,
    PPI_RANGE_M,
    ROOT,
    SCORE_HEADERS,
    TEST_SEED,
    format_score_cells,
    generate_implanted_cases,
    print_table,
)
from slickscope import radar
from slickscope.core.arrays import AnyArray
from slickscope.radar.models.detector import select_detector
from slickscope.radar.models.threshold import (
    ThresholdSearch,
    compute_otsu_costs,
    create_ngo_search,
    create_otsu_objective,
    search_exhaustively,
)
from slickscope.radar.ngo import ORIGINAL, Ngo, Objective, minimise

PAPER_NGO = Ngo(pinhole="literal")
ABLATIONS = {
    "chaos": replace(PAPER_NGO, chaos=False),
    "opposition": replace(PAPER_NGO, opposition=False),
    "Levy flight": replace(PAPER_NGO, levy=False),
    "adaptive weight": replace(PAPER_NGO, adaptive_weight=False),
    "decaying radius": replace(PAPER_NGO, decaying_radius=False),
    "pinhole": replace(PAPER_NGO, pinhole=None),
}
PINHOLE_SCALE_FACTORS = (0.93, 0.94, 0.95)
MEALPY_NGO_NAME = "NGO (mealpy)"
RUNS_PER_HISTOGRAM = 10  # of Slickscope's optimizers; mealpy runs once

TEST_FUNCTION_DIMENSION_COUNT = 10
TEST_FUNCTION_BOUND = 5.12  # the conventional domain of the Rastrigin function
TEST_FUNCTION_RUN_COUNT = 50
OPTIMUM_OFFSETS = (0, 2.5)


class SearchResult(NamedTuple):
    """One run of an optimizer on one histogram."""

    threshold: float
    duration_s: float
    evaluation_count: int
    is_optimal: bool


# Runs the mealpy optimizer with the specified name on a histogram.
type MealpyRunner = Callable[[str, AnyArray, Generator], SearchResult]


def reproduce_paper_tables() -> None:
    """Print the paper's comparisons and ablations."""
    with _start_mealpy() as run_mealpy:
        optimizer_searches = {
            "Improved NGO, literal pinhole (`--method paper`)": create_ngo_search(PAPER_NGO),
            "Improved NGO, greedy pinhole": create_ngo_search(Ngo()),
            "Original NGO": create_ngo_search(ORIGINAL),
            "WOA (mealpy)": lambda histogram, rng: run_mealpy("WOA", histogram, rng).threshold,
            "SSA (mealpy)": lambda histogram, rng: run_mealpy("SSA", histogram, rng).threshold,
            "Exhaustive search": search_exhaustively,
        }
        _print_search_scores("Tables 2 and 4: optimizers", optimizer_searches)
    pinhole_searches = {
        f"h = {h}, {pinhole}": create_ngo_search(Ngo(h=h, pinhole=pinhole))
        for pinhole in ("literal", "greedy")
        for h in PINHOLE_SCALE_FACTORS
    }
    _print_search_scores("Table 3: the pinhole's h", pinhole_searches)
    ablated_searches = {
        f"Without {name}": create_ngo_search(ngo) for name, ngo in ABLATIONS.items()
    }
    _print_search_scores("Table 5: ablation of the literal form", ablated_searches)
    _print_region_type_scores()


def benchmark_optimizer() -> None:
    """Print the speed and the accuracy of the optimizers, without the rest of the pipeline."""
    histograms = _collect_histograms()
    rng = np.random.default_rng(TEST_SEED)
    with _start_mealpy() as run_mealpy:
        results = {MEALPY_NGO_NAME: [run_mealpy("NGO", histogram, rng) for histogram in histograms]}
    for name, ngo in (("Improved NGO", Ngo()), ("Original NGO", ORIGINAL)):
        results[name] = [
            _run_ngo(ngo, histogram, rng) for histogram in histograms * RUNS_PER_HISTOGRAM
        ]
    mealpy_duration_s = median(result.duration_s for result in results[MEALPY_NGO_NAME])
    print_table(
        "The optimizer, on the histograms of the images' regions",
        [
            "Data",
            "Optimizer",
            "Runs",
            "Evaluations",
            "Time",
            "Speed against mealpy",
            "Exhaustive optimum",
        ],
        (_format_optimizer_row(name, runs, mealpy_duration_s) for name, runs in results.items()),
    )
    _print_test_function_costs(rng)


@contextmanager
def _start_mealpy() -> Iterator[MealpyRunner]:
    command = [ROOT / ".venv-peers/bin/python", PEERS_DIRECTORY / "mealpy_search.py"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as peer:

        def run_mealpy(optimizer_name: str, histogram: AnyArray, rng: Generator) -> SearchResult:
            request = {
                "optimizer_name": optimizer_name,
                "costs": compute_otsu_costs(histogram).tolist(),
                "seed": int(rng.integers(2**31)),
            }
            print(json.dumps(request), file=peer.stdin, flush=True)
            response = json.loads(peer.stdout.readline())
            return SearchResult(
                **response, is_optimal=_is_optimal(histogram, response["threshold"])
            )

        yield run_mealpy


def _run_ngo(ngo: Ngo, histogram: AnyArray, rng: Generator) -> SearchResult:
    objective = create_otsu_objective(histogram)
    start_s = time.perf_counter()
    optimum = minimise(objective, 0, 255, rng, ngo)
    duration_s = time.perf_counter() - start_s
    threshold = optimum.position[0]
    is_optimal = _is_optimal(histogram, threshold)
    return SearchResult(threshold, duration_s, optimum.evaluation_count, is_optimal)


def _is_optimal(histogram: AnyArray, threshold: float) -> bool:
    costs = compute_otsu_costs(histogram)
    return bool(costs[int(threshold)] == costs.min())


def _evaluate_search(search: ThresholdSearch | None, *, use_boxes: bool = False) -> list[str]:
    """Return the score cells of the paper's method with `search`, on the implanted PPIs."""
    bundled_detector = select_detector(None, "paper", "marine", "auto")
    segmenter = replace(bundled_detector.segmenter, use_boxes=use_boxes)
    detector = replace(bundled_detector, segmenter=segmenter, threshold_search=search)
    evaluation = radar.evaluate(
        generate_implanted_cases() / "ppi", model=detector, range_m=PPI_RANGE_M, workers=1
    )
    return format_score_cells(evaluation.scores)


def _print_search_scores(title: str, searches: Mapping[str, ThresholdSearch]) -> None:
    rows = (["implanted", name, *_evaluate_search(search)] for name, search in searches.items())
    print_table(title, ["Data", "Threshold from", *SCORE_HEADERS], rows)


def _print_region_type_scores() -> None:
    searches = {
        "none": None,
        "literal pinhole": create_ngo_search(PAPER_NGO),
        "exhaustive": search_exhaustively,
    }
    print_table(
        "Section 4.1: boxes against masks as the regions",
        ["Data", "Regions", "Threshold", *SCORE_HEADERS],
        (
            ["implanted", region_type, name, *_evaluate_search(search, use_boxes=use_boxes)]
            for region_type, use_boxes in (("masks", False), ("boxes", True))
            for name, search in searches.items()
        ),
    )


def _collect_histograms() -> list[AnyArray]:
    """Return the histograms that the pipeline searches, for both masks and boxes."""
    histograms = []

    def record_and_search(histogram: AnyArray, rng: Generator) -> float:
        histograms.append(histogram)
        return search_exhaustively(histogram, rng)

    _evaluate_search(record_and_search)
    _evaluate_search(record_and_search, use_boxes=True)
    return histograms


def _format_optimizer_row(
    name: str, results: list[SearchResult], mealpy_duration_s: float
) -> list[object]:
    duration_s = median(result.duration_s for result in results)
    optimal_results = [result for result in results if result.is_optimal]
    return [
        "implanted",
        name,
        len(results),
        round(mean(result.evaluation_count for result in results)),
        f"{1000 * duration_s:.1f} ms",
        f"{mealpy_duration_s / duration_s:.1f}x",
        f"{len(optimal_results) / len(results):.1%}",
    ]


def _print_test_function_costs(rng: Generator) -> None:
    """Compare on analytic functions, because a histogram is too easy to separate the optimizers."""
    rows = []
    for name, compute_costs in (("Sphere", _compute_sphere), ("Rastrigin", _compute_rastrigin)):
        for offset in OPTIMUM_OFFSETS:
            objective = partial(compute_costs, optimum=offset)
            costs = [_measure_median_cost(objective, ngo, rng) for ngo in (ORIGINAL, Ngo())]
            rows.append(["analytic", name, offset, *(f"{cost:.2g}" for cost in costs)])
    print_table(
        "Test functions in ten dimensions: the median cost of 50 runs, where 0 is the optimum",
        ["Data", "Function", "Optimum at", "Original NGO", "Improved NGO"],
        rows,
    )


def _measure_median_cost(objective: Objective, ngo: Ngo, rng: Generator) -> float:
    upper = np.full(TEST_FUNCTION_DIMENSION_COUNT, TEST_FUNCTION_BOUND)
    return median(
        minimise(objective, -upper, upper, rng, ngo).cost for _ in range(TEST_FUNCTION_RUN_COUNT)
    )


def _compute_sphere(positions: AnyArray, optimum: float) -> AnyArray:
    return np.square(positions - optimum).sum(axis=1)


def _compute_rastrigin(positions: AnyArray, optimum: float) -> AnyArray:
    offsets = positions - optimum
    return (np.square(offsets) + 10 - 10 * np.cos(2 * np.pi * offsets)).sum(axis=1)
