import numpy as np

from slickscope import fluorescence
from slickscope.fluorescence.simulation import simulator


def test_coupling_outperforms_single_spectrum_on_simulated_films(rng):
    library = simulator.simulate_library(rng, 30)
    run_count = 9

    scores = fluorescence.evaluate(library, method="paper", runs=run_count).scores

    columns = {(column["model"], column["data"]): column for column in scores["table2"]}
    assert len(columns) == 10
    assert 0.7 < columns["KNN", "single-thickness"]["accuracy"] < 0.87
    coupling = columns["Co-training KNN", "coupling"]
    assert coupling["min_accuracy"] <= coupling["accuracy"] <= coupling["max_accuracy"]
    assert coupling["accuracy"] > 0.97
    assert np.sum(coupling["confusion"]) == run_count * library.measurement_count / 2
