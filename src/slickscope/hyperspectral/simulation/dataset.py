"""Simulated ENVI cubes with ground truth, in the layout that `train` reads."""

from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from slickscope.core.arrays import AnyArray
from slickscope.core.execution.progress import ProgressCallback
from slickscope.core.io.images import write_png
from slickscope.core.io.paths import PathLike
from slickscope.core.masks import OIL
from slickscope.core.simulation import SceneSpec, simulate_scenes, write_simulated_dataset
from slickscope.hyperspectral.io import envi
from slickscope.hyperspectral.settings import SENSOR, SimulateSettings
from slickscope.hyperspectral.simulation.scenes import Scenario, simulate_scene
from slickscope.hyperspectral.spectra.wavelengths import AVIRIS_NM

PIXEL_M = 7.5
REFLECTANCE_SCALE = 10_000
DEFAULT_TIME = datetime(2026, 6, 1, 12, 30, tzinfo=UTC)

# The scenes are located in the North Sea.
UTM_ZONE = 31
CRS = f"EPSG:326{UTM_ZONE}"
EASTING_RANGE_M = (490_000, 510_000)
NORTHING_RANGE_M = (6_250_000, 6_270_000)
ROTATION_RANGE_DEG = (-60, 60)


def write_dataset(
    output_directory: PathLike,
    settings: SimulateSettings,
    progress: ProgressCallback,
    *,
    overwrite: bool,
) -> list[dict[str, Any]]:
    """Write the scenes atomically, and return the ground truth of each."""

    def write_scenes(directory: Path) -> dict[str, Any]:
        write_scene = partial(_write_scene, directory, settings)
        # One worker, because a scene can require gigabytes of memory.
        scenes = simulate_scenes(write_scene, settings.count, settings.seed, progress, workers=1)
        return {"scenes": scenes}

    ground_truth = write_simulated_dataset(
        output_directory, write_scenes, SENSOR, settings.serialize(), overwrite=overwrite
    )
    return list(ground_truth["scenes"])


def _write_scene(directory: Path, settings: SimulateSettings, spec: SceneSpec) -> dict[str, Any]:
    rng = spec.rng
    width, height = settings.size
    is_radiance = settings.quantity == "radiance"
    scenario = Scenario.draw(rng, has_oil=spec.has_oil, is_radiance=is_radiance)
    values, target_mask = simulate_scene(rng, AVIRIS_NM, max(width, height), scenario)
    values = values[:height, :width]
    target_mask = target_mask[:height, :width]

    corner_m = (int(rng.integers(*EASTING_RANGE_M)), int(rng.integers(*NORTHING_RANGE_M)))
    rotation_deg = int(rng.integers(*ROTATION_RANGE_DEG))
    data_path = directory / f"{spec.name}.img"
    write_flight(data_path, values, corner_m, rotation_deg, quantity=settings.quantity)
    write_png(directory / f"{spec.name}_truth.png", target_mask)
    oil_area_m2 = int(np.count_nonzero(target_mask == OIL)) * PIXEL_M**2
    return {"oil": oil_area_m2 > 0, "oil_area_m2": oil_area_m2}


def write_flight(
    path: Path,
    values: AnyArray,
    corner_m: tuple[int, int],
    rotation_deg: int = 0,
    time: datetime = DEFAULT_TIME,
    *,
    quantity: str = "reflectance",
) -> None:
    """Write an ENVI cube with AVIRIS's bands. `corner_m` is its top left corner in `CRS`."""
    map_info = ["UTM", 1, 1, *corner_m, PIXEL_M, PIXEL_M, UTM_ZONE, "North", "WGS-84"]
    entries: dict[str, object] = {
        "description": [f"simulated {quantity}"],
        "map info": [*map_info, "units=Meters", f"rotation={rotation_deg}"],
        "acquisition time": f"{time:%Y-%m-%dT%H:%M:%SZ}",
        "wavelength units": "Nanometers",
        "wavelength": AVIRIS_NM.round(2).tolist(),
    }
    if quantity == "reflectance":
        entries["reflectance scale factor"] = REFLECTANCE_SCALE
        int16 = np.iinfo(np.int16)
        values = (values * REFLECTANCE_SCALE).round().clip(int16.min, int16.max).astype(np.int16)
    envi.write_cube(path, values, entries)
