import doctest
from dataclasses import replace

import numpy as np
import pytest

from slickscope.core.errors import UsageError
from slickscope.radar import ngo
from slickscope.radar.ngo import ORIGINAL, Ngo, compute_levy_sigma, draw_cubic_chaos, minimise

IMPROVEMENTS = ["chaos", "opposition", "levy", "adaptive_weight", "decaying_radius", "pinhole"]
SPHERE_CENTER = [30, -20, 55]
LOWER_BOUNDS = [-100] * 3
UPPER_BOUNDS = [100] * 3


def compute_sphere_cost(positions):
    return np.square(positions - SPHERE_CENTER).sum(axis=1)


def record_evaluated_positions(settings):
    batches = []

    def record_and_evaluate(positions):
        batches.append(positions.copy())
        return compute_sphere_cost(positions)

    rng = np.random.default_rng(1)
    optimum = minimise(record_and_evaluate, LOWER_BOUNDS, UPPER_BOUNDS, rng, settings)
    positions = np.vstack(batches)
    assert optimum.evaluation_count == len(positions)
    return positions


def test_docstring_example_passes():
    results = doctest.testmod(ngo)
    assert results.attempted == 2
    assert results.failed == 0


@pytest.mark.parametrize("settings", [Ngo(), ORIGINAL])
def test_minimise_finds_shifted_optimum(rng, settings):
    optimum = minimise(compute_sphere_cost, LOWER_BOUNDS, UPPER_BOUNDS, rng, settings)
    assert optimum.position == pytest.approx(SPHERE_CENTER, abs=0.2)
    assert optimum.cost == compute_sphere_cost(optimum.position[None])[0]


@pytest.mark.parametrize("improvement", IMPROVEMENTS)
def test_disabling_improvement_changes_search_within_bounds(improvement):
    ablated_settings = replace(Ngo(), **{improvement: getattr(ORIGINAL, improvement)})
    ablated_positions = record_evaluated_positions(ablated_settings)
    assert not np.array_equal(ablated_positions, record_evaluated_positions(Ngo()))
    assert np.abs(ablated_positions).max() <= 100


def test_literal_pinhole_returns_reflected_optimum(rng):
    settings = Ngo(pinhole="literal", h=0.94)
    optimum = minimise(lambda positions: np.abs(positions[:, 0] - 150), 0, 255, rng, settings)
    assert optimum.position[0] == pytest.approx(127.5 * (1 + 1 / 0.94) - 150 / 0.94, abs=0.01)


@pytest.mark.parametrize(
    ("parameter", "value"),
    [("population", 1), ("iterations", 0), ("period", 0), ("h", 0), ("beta", 2)],
)
def test_settings_reject_out_of_range_value(parameter, value):
    with pytest.raises(UsageError) as error:
        Ngo(**{parameter: value})
    assert error.value.parameter == parameter


def test_chaotic_initialization_follows_cubic_map(rng):
    orbits = draw_cubic_chaos(rng, (50, 2))
    assert orbits[1:] == pytest.approx(np.abs(4 * orbits[:-1] ** 3 - 3 * orbits[:-1]))
    assert len(np.unique(orbits)) == 100


def test_levy_sigma_matches_mantegna():
    assert compute_levy_sigma(1.5) == pytest.approx(0.6966, abs=1e-4)
