"""Northern Goshawk Optimization (NGO), as first published and as the radar paper improves it.

Equation numbers in parentheses are the radar paper's. The population is updated as one array, so
each phase costs one call of the objective function.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from slickscope.core.arrays import AnyArray, Float64Array
from slickscope.core.errors import UsageError

# Maps positions of shape (n, dimensions) to costs of shape (n,).
type Objective = Callable[[Float64Array], Float64Array]
# Maps the index of an iteration to a candidate position for each individual.
type Phase = Callable[[int], Float64Array]

ORIGINAL_CHASE_RADIUS = 0.02  # (5)
LEVY_STEP_SCALE = 0.01  # (12)
INITIAL_ADAPTIVE_WEIGHT = 0.9  # (14)
INITIAL_RADIUS_FRACTION = 0.2  # (17)
RADIUS_DECAY_RATE = 5  # (17)
LEVY_PROBABILITY = 0.5  # of (11) rather than (15); the paper does not specify it
FIXED_POINT_TOLERANCE = 1e-9


@dataclass(frozen=True, kw_only=True)
class Ngo:
    """Settings of the improved optimizer. Each improvement can be disabled.

    Attributes
    ----------
    population
        Number of individuals.
    iterations
        Number of iterations.
    chaos
        Initialize with the cubic chaotic map (7, 8) rather than uniformly.
    opposition
        Use opposition-based initialization (9, 10).
    levy
        Attack with Levy flights (11-13, 15) rather than as the original does (1, 2).
    adaptive_weight
        Scale the Levy flights by the weight of (14) rather than by 1.
    decaying_radius
        Chase with a decaying radius (16-18) rather than as the original does (4, 5).
    pinhole
        Pinhole imaging (19). "greedy" accepts the reflected position only if its cost is lower.
        "literal" always makes it the best position, so a search that ends with this step returns
        the reflection of its optimum. None disables it.
    h
        Scale factor of pinhole imaging.
    period
        Number of iterations between pinhole imaging steps.
    beta
        Stability index of the Levy distribution, in (0, 2).
    """

    population: int = 30
    iterations: int = 100
    chaos: bool = True
    opposition: bool = True
    levy: bool = True
    adaptive_weight: bool = True
    decaying_radius: bool = True
    pinhole: Literal["greedy", "literal"] | None = "greedy"
    h: float = 0.94
    period: int = 10
    beta: float = 1.5

    def __post_init__(self) -> None:
        """Validate the ranges of the settings."""
        for name, minimum in (("population", 2), ("iterations", 1), ("period", 1)):
            if (value := getattr(self, name)) < minimum:
                raise UsageError(f"`{name}` must be at least {minimum}, got {value}.")
        if self.h <= 0:
            raise UsageError(f"`h` must be positive, got {self.h}.")
        if not 0 < self.beta < 2:
            raise UsageError(f"`beta` must be between 0 and 2, got {self.beta}.")


ORIGINAL = Ngo(
    chaos=False,
    opposition=False,
    levy=False,
    adaptive_weight=False,
    decaying_radius=False,
    pinhole=None,
)


@dataclass(frozen=True, eq=False)
class Optimum:
    """The best position of a search, its cost, and the number of positions evaluated."""

    position: Float64Array
    cost: float
    evaluation_count: int


def minimise(
    objective: Objective, lower: ArrayLike, upper: ArrayLike, rng: Generator, ngo: Ngo = Ngo()
) -> Optimum:
    """Minimize a function within bounds.

    Parameters
    ----------
    objective
        Maps positions of shape (n, dimensions) to costs of shape (n,).
    lower, upper
        The bounds, with one value per dimension.
    rng
        Source of the random draws.
    ngo
        Settings of the optimizer.

    Examples
    --------
    >>> best = minimise(lambda x: ((x - 3) ** 2).sum(1), [-9, -9], [9, 9], np.random.default_rng(0))
    >>> best.position.round(2)
    array([3., 3.])
    """
    population = _Population(objective, lower, upper)
    population.initialize_positions(rng, ngo)
    create_attack = _create_levy_attack if ngo.levy else _create_original_attack
    create_chase = _create_decaying_chase if ngo.decaying_radius else _create_original_chase
    propose_attack = create_attack(population, rng, ngo)
    propose_chase = create_chase(population, rng, ngo)
    for iteration in range(ngo.iterations):
        population.accept_improvements(propose_attack(iteration))
        population.accept_improvements(propose_chase(iteration))
        if ngo.pinhole and (iteration + 1) % ngo.period == 0:
            population.apply_pinhole_imaging(ngo.h, always_accept=ngo.pinhole == "literal")
    return Optimum(
        population.best_position.copy(), float(population.best_cost), population.evaluation_count
    )


class _Population:
    """The candidate solutions, their costs and the best position so far."""

    def __init__(self, objective: Objective, lower: ArrayLike, upper: ArrayLike) -> None:
        lower_bounds, upper_bounds = np.broadcast_arrays(*np.atleast_1d(lower, upper))
        if not (lower_bounds < upper_bounds).all():
            raise UsageError(f"`lower` must be less than `upper`, got {lower!r} and {upper!r}.")
        self.lower = lower_bounds.astype(float)
        self.upper = upper_bounds.astype(float)
        self.evaluation_count = 0
        self._objective = objective

    def initialize_positions(self, rng: Generator, ngo: Ngo) -> None:
        """Draw and evaluate the initial positions."""
        shape = (ngo.population, len(self.lower))
        fractions = draw_cubic_chaos(rng, shape) if ngo.chaos else rng.random(shape)
        positions = self.lower + (self.upper - self.lower) * fractions  # (7)
        if ngo.opposition:
            positions = np.vstack([positions, self.lower + self.upper - positions])  # (9, 10)
        costs = np.asarray(self._clip_and_evaluate(positions), float)
        # (10) doubles the population, so the better half is selected.
        best_indices = np.argsort(costs, kind="stable")[: ngo.population]
        self.positions = positions[best_indices]
        self.costs = costs[best_indices]
        self.best_position = self.positions[0]
        self.best_cost = self.costs[0]

    def accept_improvements(self, candidates: Float64Array) -> None:
        """Move each individual to its candidate position if that has a lower cost (3, 6)."""
        costs = self._clip_and_evaluate(candidates)
        np.copyto(self.positions, candidates, where=(costs < self.costs)[:, None])
        np.fmin(self.costs, costs, out=self.costs)
        best_index = self.costs.argmin()
        if self.costs[best_index] <= self.best_cost:
            self.best_position = self.positions[best_index]
            self.best_cost = self.costs[best_index]

    def apply_pinhole_imaging(self, h: float, *, always_accept: bool) -> None:
        """Evaluate the reflection of the best position about the center of the bounds (19)."""
        reflection = (self.lower + self.upper) / 2 * (1 + 1 / h) - self.best_position / h
        cost = self._clip_and_evaluate(reflection[None])[0]
        is_improvement = cost < self.best_cost
        if is_improvement:
            worst_index = self.costs.argmax()
            self.positions[worst_index] = reflection
            self.costs[worst_index] = cost
        if is_improvement or always_accept:
            self.best_position = reflection
            self.best_cost = cost

    def _clip_and_evaluate(self, positions: Float64Array) -> Float64Array:
        """Clip `positions` to the bounds in place, and return their costs."""
        np.maximum(positions, self.lower, out=positions)
        np.minimum(positions, self.upper, out=positions)
        self.evaluation_count += len(positions)
        return self._objective(positions)


def draw_cubic_chaos(rng: Generator, shape: tuple[int, int]) -> Float64Array:
    """Return the absolute values along one orbit of the cubic map (8) for each column."""
    orbits = np.empty(shape)
    state = rng.uniform(-1, 1, shape[1])
    for row in orbits:
        # From 0, 0.5 and 1 of either sign, the map reaches a fixed point. Restart such orbits.
        is_degenerate = np.abs(2 * state - np.rint(2 * state)) < FIXED_POINT_TOLERANCE
        if is_degenerate.any():
            state[is_degenerate] = rng.uniform(-1, 1, np.count_nonzero(is_degenerate))
        state = 4 * state**3 - 3 * state
        row[:] = state
    return np.abs(orbits)


def compute_levy_sigma(beta: float) -> float:
    """Return the standard deviation in Mantegna's algorithm (13)."""
    numerator = math.gamma(1 + beta) * math.sin(math.pi * beta / 2)
    denominator = math.gamma((1 + beta) / 2) * beta * 2 ** ((beta - 1) / 2)
    return float((numerator / denominator) ** (1 / beta))


def _draw_prey_indices(rng: Generator, ngo: Ngo) -> AnyArray:
    """Return the index of a different individual for each iteration and individual (1)."""
    offsets = rng.integers(1, ngo.population, (ngo.iterations, ngo.population))
    return (np.arange(ngo.population) + offsets) % ngo.population


def _compute_progress(ngo: Ngo) -> Float64Array:
    """Return t / T with shape (iterations, 1, 1)."""
    return (np.arange(1, ngo.iterations + 1) / ngo.iterations)[:, None, None]


def _create_original_attack(population: _Population, rng: Generator, ngo: Ngo) -> Phase:
    shape = (ngo.iterations, *population.positions.shape)
    prey_indices = _draw_prey_indices(rng, ngo)
    step_sizes = rng.random(shape)
    intensities = rng.integers(1, 3, (*shape[:2], 1))

    def propose_positions(iteration: int) -> Float64Array:  # (2)
        positions = population.positions
        prey = positions[prey_indices[iteration]]
        is_prey_better = population.costs[prey_indices[iteration]] < population.costs
        directions = np.where(
            is_prey_better[:, None], prey - intensities[iteration] * positions, positions - prey
        )
        candidates: Float64Array = positions + step_sizes[iteration] * directions
        return candidates

    return propose_positions


def _create_original_chase(population: _Population, rng: Generator, ngo: Ngo) -> Phase:
    radii = ORIGINAL_CHASE_RADIUS * (1 - _compute_progress(ngo))  # (5)
    factors = 1 + radii * rng.uniform(-1, 1, (ngo.iterations, *population.positions.shape))
    return lambda iteration: population.positions * factors[iteration]  # (4)


def _create_levy_attack(population: _Population, rng: Generator, ngo: Ngo) -> Phase:
    shape = (ngo.iterations, *population.positions.shape)
    # (12), but multiplied by sigma as in Mantegna's algorithm: the paper's division is a misprint.
    tail_factors = np.abs(rng.standard_normal(shape)) ** (-1 / ngo.beta)
    step_scale = LEVY_STEP_SCALE * compute_levy_sigma(ngo.beta)
    levy_steps = step_scale * rng.standard_normal(shape) * tail_factors
    if ngo.adaptive_weight:
        levy_steps *= INITIAL_ADAPTIVE_WEIGHT * (1 - _compute_progress(ngo)) ** 2  # (14)
    uses_levy = rng.random((*shape[:2], 1)) < LEVY_PROBABILITY
    best_weights = np.where(uses_levy, levy_steps, 0.0)
    prey_weights = np.where(uses_levy, 0.0, rng.random(shape))
    prey_indices = _draw_prey_indices(rng, ngo)

    def propose_positions(iteration: int) -> Float64Array:
        positions = population.positions
        prey = positions.take(prey_indices[iteration], axis=0)
        steps_to_best = best_weights[iteration] * (population.best_position - positions)  # (11)
        steps_to_prey = prey_weights[iteration] * (prey - positions)  # (15)
        candidates: Float64Array = positions + steps_to_best + steps_to_prey
        return candidates

    return propose_positions


def _create_decaying_chase(population: _Population, rng: Generator, ngo: Ngo) -> Phase:
    # (17) as a fraction of the bounds. As a length, it would make (16) overshoot the best position.
    radii = INITIAL_RADIUS_FRACTION * np.exp(-RADIUS_DECAY_RATE * _compute_progress(ngo))
    directions = rng.uniform(-1, 1, (ngo.iterations, *population.positions.shape))
    random_steps = radii * (population.upper - population.lower) * directions  # (18)

    def propose_positions(iteration: int) -> Float64Array:
        positions = population.positions
        mean_cost = np.add.reduce(population.costs) / len(population.costs)  # faster than mean()
        is_below_mean = population.costs < mean_cost
        steps_to_best = radii[iteration] * (population.best_position - positions)  # (16)
        steps = np.where(is_below_mean[:, None], steps_to_best, random_steps[iteration])
        candidates: Float64Array = positions + steps
        return candidates

    return propose_positions
