"""Writes a simulated dataset: the paper's experiment, and spills with known ground truth."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import Float64Array
from slickscope.core.execution.progress import ProgressCallback
from slickscope.core.io.paths import PathLike
from slickscope.core.simulation import write_simulated_dataset
from slickscope.fluorescence.io.table_writer import write_spectra_csv
from slickscope.fluorescence.settings import SimulateSettings
from slickscope.fluorescence.simulation import simulator
from slickscope.fluorescence.structures import Spectra

RANDOM_STREAM = 5  # separates this generator from others with the same seed
LIBRARY_PROGRESS = 0.9  # the fraction of the run time that the library takes
PURE_SAMPLE_COUNT = 3
SUSPECT_FILM_COUNT = 6
THICKNESS_RANGE_UM = (8, 200)
PROPORTION_RANGE = (0.3, 0.7)
DARK_MEAN_COUNTS = 900
DARK_STD_COUNTS = 15


def write_dataset(
    output_directory: PathLike,
    settings: SimulateSettings,
    progress: ProgressCallback,
    *,
    overwrite: bool,
) -> list[dict[str, Any]]:
    """Write the dataset atomically, and return the ground truth of each spill."""
    rng = np.random.default_rng([settings.seed, RANDOM_STREAM])

    def write_content(directory: Path) -> dict[str, Any]:
        progress("Simulating", 0)
        library = simulator.simulate_library(rng, settings.count)
        write_spectra_csv(library, directory / "library.csv")
        progress("Simulating", LIBRARY_PROGRESS)
        pure_oils = tuple((name,) for name in simulator.OILS)
        pure_library = simulator.simulate_library(rng, PURE_SAMPLE_COUNT, pure_oils)
        write_spectra_csv(pure_library, directory / "pure/oils.csv")
        return {"spills": _write_incident(rng, directory)}

    ground_truth = write_simulated_dataset(
        output_directory, write_content, "fluorescence", settings.serialize(), overwrite=overwrite
    )
    return list(ground_truth["spills"])


def _write_incident(rng: Generator, directory: Path) -> list[dict[str, Any]]:
    """Write a ship per mixture: films from its tank, and one raw spectrum of its spill."""
    dark = DARK_MEAN_COUNTS + rng.normal(0, DARK_STD_COUNTS, len(simulator.WAVELENGTH_NM))
    _write_instrument_file(directory / "spills/dark.txt", dark)
    suspects = []
    spills = []
    for number, oil_names in enumerate(simulator.MIXTURES, 1):
        ship_name = f"ship{number}"
        spill_name = f"spill{number}"
        oils = simulator.draw_sample(rng, oil_names)
        proportion = round(rng.uniform(*PROPORTION_RANGE), 2)
        tank_films = [
            simulator.simulate_spectrum(rng, oils, proportion, thickness_um).round()
            for thickness_um in np.geomspace(*THICKNESS_RANGE_UM, SUSPECT_FILM_COUNT)
        ]
        suspects.append(
            Spectra.of(
                simulator.WAVELENGTH_NM,
                tank_films,
                sample=ship_name,
                excitation_nm=simulator.EXCITATION_NM,
            )
        )

        spill_thickness_um = round(float(np.exp(rng.uniform(*np.log(THICKNESS_RANGE_UM)))), 1)
        signal = simulator.simulate_spectrum(rng, oils, proportion, spill_thickness_um)
        _write_instrument_file(directory / f"spills/{spill_name}.txt", dark + signal)
        spills.append(
            {
                "name": spill_name,
                "label": "+".join(oil_names),
                "source": ship_name,
                "proportion": proportion,
                "thickness_um": spill_thickness_um,
            }
        )
    write_spectra_csv(Spectra.concatenate(suspects), directory / "ships/suspects.csv")
    return spills


def _write_instrument_file(path: Path, counts: Float64Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    points = np.column_stack([simulator.WAVELENGTH_NM, counts])
    header = "Simulated spectrum\nWavelength (nm)\tCounts"
    np.savetxt(path, points, "%.2f\t%.0f", header=header, comments="")
