"""Write a simulated dataset, with its ground truth in the manifest."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from slickscope.core.execution.parallel import map_parallel
from slickscope.core.execution.progress import ProgressCallback
from slickscope.core.io.atomic import write_directory
from slickscope.core.io.manifest import SIMULATION_MANIFEST, build_document, write_manifest
from slickscope.core.io.paths import PathLike

# Separates these scenes' random numbers from those that training draws with the same seed.
RANDOM_STREAM = 3
OIL_FREE_SCENE_INTERVAL = 4


@dataclass(frozen=True)
class SceneSpec:
    """The index and the random number generator of one simulated scene."""

    index: int
    rng: Generator

    @property
    def name(self) -> str:
        return f"scene{self.index + 1:03d}"

    @property
    def has_oil(self) -> bool:
        return (self.index + 1) % OIL_FREE_SCENE_INTERVAL != 0


def write_simulated_dataset(
    output_directory: PathLike,
    write_content: Callable[[Path], Mapping[str, Any]],
    sensor: str | None,
    settings: Mapping[str, Any],
    *,
    overwrite: bool,
    manifest_name: str = SIMULATION_MANIFEST,
) -> Mapping[str, Any]:
    """Write a dataset atomically, and return its ground truth.

    `write_content` writes the files into a staging directory and returns that ground truth.
    """
    with write_directory(Path(output_directory), manifest_name, overwrite=overwrite) as staged:
        ground_truth = write_content(staged)
        document = build_document(sensor, {"data": "simulated", **ground_truth}, settings)
        write_manifest(staged / manifest_name, document)
    return ground_truth


def simulate_scenes(
    write_scene: Callable[[SceneSpec], dict[str, Any]],
    count: int,
    seed: int,
    progress: ProgressCallback,
    workers: int | None = None,
) -> list[dict[str, Any]]:
    """Call `write_scene` for each scene, and return the ground truths with the scenes' names."""
    specs = [
        SceneSpec(index, np.random.default_rng([seed, RANDOM_STREAM, index]))
        for index in range(count)
    ]
    scenes = []
    for spec, ground_truth in zip(specs, map_parallel(write_scene, specs, workers), strict=True):
        scenes.append({"name": spec.name, **ground_truth})
        progress("Simulating", len(scenes) / count)
    return scenes
