"""Simulated datasets with ground truth, in the layouts that `train` and `evaluate` read."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from slickscope.core.arrays import AnyArray, BoolArray
from slickscope.core.execution.progress import ProgressCallback
from slickscope.core.geo.geometry import project_to_lonlat
from slickscope.core.io.geojson import write_features
from slickscope.core.io.images import write_png
from slickscope.core.masks import compose_mask
from slickscope.core.regions import find_regions
from slickscope.core.simulation import SceneSpec, simulate_scenes, write_simulated_dataset
from slickscope.radar.io import wamos
from slickscope.radar.settings import SENSOR, SimulateSettings
from slickscope.radar.simulation.marine import Scenario, Scene, render_ppi, simulate_scene
from slickscope.radar.simulation.sar import simulate_sar_tile

RANGE_M = 1500.0
PPI_SIDE_PX = 1024
MAX_SLICK_COUNT = 3


def write_dataset(
    output_directory: Path,
    settings: SimulateSettings,
    progress: ProgressCallback,
    *,
    overwrite: bool,
) -> list[dict[str, Any]]:
    """Write the scenes atomically, and return the ground truth of each."""

    def write_scenes(staging_directory: Path) -> dict[str, Any]:
        write_scene = partial(_write_scene, staging_directory, settings)
        return {"scenes": simulate_scenes(write_scene, settings.count, settings.seed, progress)}

    ground_truth = write_simulated_dataset(
        output_directory, write_scenes, SENSOR, settings.serialize(), overwrite=overwrite
    )
    return list(ground_truth["scenes"])


def write_recording(directory: Path, scene: Scene) -> None:
    """Create `directory` with one WaMoS file per scan."""
    directory.mkdir(parents=True)
    for number, scan in enumerate(scene.scans, 1):
        (directory / f"scan{number:04d}.pol").write_bytes(wamos.encode_scan(scan))


def _write_scene(directory: Path, settings: SimulateSettings, spec: SceneSpec) -> dict[str, Any]:
    slick_count = int(spec.rng.integers(1, MAX_SLICK_COUNT + 1)) if spec.has_oil else 0
    if settings.geometry == "map":
        tile, oil_mask = simulate_sar_tile(spec.rng, slick_count)
        _write_labelled_image(directory, spec.name, tile, oil_mask)
        return {"oil": bool(oil_mask.any())}
    scenario = Scenario.draw_random(spec.rng, settings.scans, slick_count)
    scene = simulate_scene(spec.rng, replace(scenario, range_m=RANGE_M))
    return _write_marine_scene(directory, spec.name, scene)


def _write_marine_scene(directory: Path, name: str, scene: Scene) -> dict[str, Any]:
    """Write the recording with its outlines, and its last scan as a PPI with its mask."""
    write_recording(directory / "recordings" / name, scene)
    oil_area_m2 = _write_outlines(directory / "outlines" / f"{name}.geojson", scene)
    ppi = render_ppi(scene.scans[-1], PPI_SIDE_PX)
    oil_mask = scene.render_ppi_oil_mask(PPI_SIDE_PX)
    _write_labelled_image(directory / "pictures", name, ppi.echo, oil_mask)
    return {
        "oil": oil_area_m2 > 0,
        "oil_area_m2": oil_area_m2,
        "range_m": ppi.range_m,
        "position": ppi.fix.position,
        "time": ppi.fix.time,
    }


def _write_outlines(path: Path, scene: Scene) -> float:
    """Write the ground-truth slicks as GeoJSON, and return their total area in square meters."""
    features = [
        (
            project_to_lonlat(region.trace_outline(), scene.georeference),
            {"area_m2": round(region.area_px * scene.grid.pixel_m**2)},
        )
        for region in find_regions(scene.oil_mask)
    ]
    path.parent.mkdir(exist_ok=True)
    write_features(path, features)
    return sum(properties["area_m2"] for _, properties in features)


def _write_labelled_image(directory: Path, name: str, image: AnyArray, oil_mask: BoolArray) -> None:
    for subdirectory, pixels in (("images", image), ("masks", compose_mask(oil_mask))):
        (directory / subdirectory).mkdir(parents=True, exist_ok=True)
        write_png(directory / subdirectory / f"{name}.png", pixels)
