"""Threshold search with mealpy's optimizers, run in the peers' virtual environment.

Each line of stdin is a JSON request for `search_threshold`. Each line of stdout is its response.
"""

import json
import sys
import time

from mealpy import NGO, SSA, WOA, FloatVar

OPTIMIZERS = {"NGO": NGO.OriginalNGO, "WOA": WOA.OriginalWOA, "SSA": SSA.OriginalSSA}
# The defaults of `slickscope.radar.ngo.Ngo`.
ITERATION_COUNT = 100
POPULATION_SIZE = 30


def search_threshold(optimizer_name: str, costs: list[float], seed: int) -> dict[str, float]:
    """Minimize over the gray levels, whose costs are `costs`."""
    evaluation_count = 0

    def look_up_cost(position: list[float]) -> float:
        nonlocal evaluation_count
        evaluation_count += 1
        return costs[int(position[0])]

    problem = {
        "obj_func": look_up_cost,
        "bounds": FloatVar([0], [len(costs) - 1]),
        "minmax": "min",
        "log_to": None,
    }
    start_s = time.perf_counter()
    optimizer = OPTIMIZERS[optimizer_name](epoch=ITERATION_COUNT, pop_size=POPULATION_SIZE)
    best_agent = optimizer.solve(problem, seed=seed)
    return {
        "threshold": float(best_agent.solution[0]),
        "duration_s": time.perf_counter() - start_s,
        "evaluation_count": evaluation_count,
    }


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(search_threshold(**json.loads(line))), flush=True)
