"""OpenDrift's use of the report's exports, and the run time of `report` and `demo`."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import shapely
from numpy.random import Generator

from benchmarks.common import (
    PEERS_DIRECTORY,
    ROOT,
    TEST_SEED,
    WORK_DIRECTORY,
    measure_process,
    print_table,
)
from slickscope.core.arrays import AnyArray, BoolArray, Float64Array
from slickscope.core.detection import Detection, RasterLayers, Slick
from slickscope.core.geo.georeference import Georeference, Position
from slickscope.core.io.geojson import read_polygons
from slickscope.core.io.results import write
from slickscope.core.masks import compose_mask
from slickscope.core.regions import find_regions
from slickscope.demo import demo
from slickscope.report import report
from slickscope.report.formatting import format_count
from slickscope.segmentation.datasets.simulated_shapes import draw_random_field

OUTPUT_DIRECTORY = WORK_DIRECTORY / "handover"
DEMO_DIRECTORY = OUTPUT_DIRECTORY / "demo"
OPENDRIFT_ENVIRONMENT = ROOT / ".venv-drift"
SLICKSCOPE_COMMAND = (sys.executable, "-m", "slickscope")

NORTH_SEA = (56.5, 3.2)
START_TIME = datetime(2026, 6, 1, 12, tzinfo=UTC)
PIXEL_M = 10
OIL_SCORE = 200
WATER_INTENSITY = 220

PARTICLE_COUNT = 5000
# OpenDrift stores positions as float32, with an error of up to 1 m near the antimeridian.
TOLERANCE_M = 1.0
MIN_INSIDE_FRACTION = 0.99
EXPORT_NAMES = {
    "GeoJSON": "report.geojson",
    "Shapefile": "report.zip",
    "Current shapefile": "report-current.zip",
}
IRREGULAR_SLICK_POSITIONS = {
    "North Sea": NORTH_SEA,
    "on the antimeridian": (-17.0, 180.0),
    "at 82°N": (82.0, 10.0),
}
IRREGULAR_SCENE_SIZE_PX = 300

REPORT_WORKLOADS = ((3, 200), (1, 3000), (300, 200))  # result count, scene size in pixels
SENSOR_CYCLE = ("radar", "radar", "hyperspectral")
GDAL_CONVERSION_SCRIPT = """
import sys
import pyogrio.raw

metadata, _, geometries, columns = pyogrio.raw.read(sys.argv[1])
pyogrio.raw.write(
    sys.argv[2], geometries, columns, metadata["fields"],
    geometry_type="Unknown", crs=metadata["crs"], driver="KML",
)
"""


def check_opendrift_seeding() -> None:
    """Seed OpenDrift from each export, and fail unless the particles lie in the results' slicks."""
    directories = dict(_write_opendrift_cases())
    export_paths = [
        directory / name for directory in directories.values() for name in EXPORT_NAMES.values()
    ]
    command = [_install_opendrift(), PEERS_DIRECTORY / "opendrift_seed.py", str(PARTICLE_COUNT)]
    peer_output = json.loads(subprocess.check_output([*command, *export_paths]))

    rows = []
    failures = []
    for case_name, directory in directories.items():
        polygons = _read_slick_polygons(directory)
        filled_polygons = shapely.polygons(shapely.get_exterior_ring(polygons))
        row = [case_name, len(polygons), shapely.get_num_interior_rings(polygons).sum()]
        for format_name, file_name in EXPORT_NAMES.items():
            particles = np.array(peer_output["positions"][str(directory / file_name)])
            row.append(f"{_compute_inside_fraction(particles, polygons):.1%}")
            # OpenDrift fills holes, and only the shapefiles open them with slits.
            expected_region = filled_polygons if format_name == "GeoJSON" else polygons
            if _compute_inside_fraction(particles, expected_region) < MIN_INSIDE_FRACTION:
                failures.append(f"{case_name}, {format_name}")
        rows.append(row)

    title = (
        f"Fraction of {PARTICLE_COUNT:,} particles that OpenDrift {peer_output['version']} "
        "seeds on oil (simulated)"
    )
    print_table(title, ["Slicks", "Polygons", "Holes", *EXPORT_NAMES], rows)
    if failures:
        sys.exit(f"OpenDrift seeded particles outside the slicks: {'; '.join(failures)}")


def benchmark_commands() -> None:
    """Time `report` against GDAL's conversion of its GeoJSON to KML, and time `demo`."""
    rng = np.random.default_rng(TEST_SEED)
    rows = [_time_report(rng, result_count, size_px) for result_count, size_px in REPORT_WORKLOADS]
    seconds, peak_mb = measure_process(
        *SLICKSCOPE_COMMAND, "demo", "-o", DEMO_DIRECTORY, "--overwrite"
    )
    page_mb = _format_size_mb(DEMO_DIRECTORY / "report.html")
    rows.append(["`demo`", f"{seconds:.1f}", "", f"{peak_mb:.0f}", page_mb])
    headers = ["Command", "Seconds", "Over GDAL's GeoJSON to KML", "Peak MB", "Page, MB"]
    print_table("The report and the demo (simulated)", headers, rows)


def _time_report(rng: Generator, result_count: int, size_px: int) -> list[str]:
    directory = OUTPUT_DIRECTORY / f"{result_count}-results"
    shutil.rmtree(directory, ignore_errors=True)
    # Every result shows the same slicks, with slightly different outlines.
    base_field = draw_random_field(rng, size_px, 22) + 0.3 * draw_random_field(rng, size_px, 5)
    for index in range(result_count):
        oil_mask = base_field + 0.1 * draw_random_field(rng, size_px, 8) > 1.2
        sensor = SENSOR_CYCLE[index % len(SENSOR_CYCLE)]
        detection = _make_detection(oil_mask, NORTH_SEA, sensor, minutes=index)
        write(detection, directory / sensor / f"{index:04d}")

    page_path = directory / "report.html"
    slick_count = report(directory, page_path).slicks
    seconds, peak_mb = measure_process(
        *SLICKSCOPE_COMMAND, "report", directory, "-o", page_path, "--overwrite"
    )
    gdal_paths = (directory / "report.geojson", directory / "gdal.kml")
    gdal_seconds, _ = measure_process(sys.executable, "-c", GDAL_CONVERSION_SCRIPT, *gdal_paths)
    return [
        f"`report`: {slick_count:,} slicks in {format_count(result_count, 'result')}",
        f"{seconds:.1f}",
        f"{seconds / gdal_seconds:.1f}",
        f"{peak_mb:.0f}",
        _format_size_mb(page_path),
    ]


def _install_opendrift() -> Path:
    """Install OpenDrift in a separate virtual environment, and return that environment's Python.

    It is separate because OpenDrift depends on about a hundred packages.
    """
    python = OPENDRIFT_ENVIRONMENT / "bin/python"
    requirements = PEERS_DIRECTORY / "drift-requirements.txt"
    installed = OPENDRIFT_ENVIRONMENT / requirements.name
    if not installed.exists() or installed.read_bytes() != requirements.read_bytes():
        subprocess.run([sys.executable, "-m", "venv", OPENDRIFT_ENVIRONMENT], check=True)
        (OPENDRIFT_ENVIRONMENT / ".gitignore").write_text("*\n")
        subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", requirements], check=True)
        shutil.copy(requirements, installed)
    return python


def _write_opendrift_cases() -> Iterator[tuple[str, Path]]:
    """Write each case's results and report, and yield its name and directory."""
    demo(DEMO_DIRECTORY, overwrite=True)
    yield "Demo", DEMO_DIRECTORY
    rng = np.random.default_rng(TEST_SEED)
    for index, (name, position) in enumerate(IRREGULAR_SLICK_POSITIONS.items()):
        directory = OUTPUT_DIRECTORY / f"irregular-{index}"
        shutil.rmtree(directory, ignore_errors=True)
        coarse_noise = draw_random_field(rng, IRREGULAR_SCENE_SIZE_PX, 90)
        fine_noise = draw_random_field(rng, IRREGULAR_SCENE_SIZE_PX, 12)
        oil_mask = coarse_noise + 0.5 * fine_noise > 0.2
        write(_make_detection(oil_mask, position, "hyperspectral", minutes=0), directory / "result")
        report(directory, directory / "report.html")
        yield f"Irregular, {name}", directory


def _make_detection(
    oil_mask: BoolArray, position: Position, sensor: str, *, minutes: int
) -> Detection:
    center_px = len(oil_mask) / 2
    georeference = Georeference.from_position(position, (center_px, center_px), PIXEL_M)
    score = np.where(oil_mask, OIL_SCORE, 0).astype(np.uint8)
    layers = RasterLayers(WATER_INTENSITY - score, compose_mask(oil_mask), score, georeference)
    time = START_TIME + timedelta(minutes=minutes)
    slicks = Slick.from_regions(find_regions(oil_mask), layers, time)
    return Detection(
        sensor=sensor, slicks=slicks, observed_fraction=1, time=time, mask=layers.mask, chart=layers
    )


def _read_slick_polygons(directory: Path) -> AnyArray:
    geometries = [
        geometry
        for path in directory.rglob("slicks.geojson")
        for geometry, _properties in read_polygons(path)
    ]
    return shapely.get_parts(geometries)


def _compute_inside_fraction(particles_lonlat: Float64Array, polygons: AnyArray) -> float:
    """Return the fraction of the requested particles within `TOLERANCE_M` of a polygon."""
    longitude, latitude = particles_lonlat[0]
    project_to_meters = Georeference.from_position((latitude, longitude), (0, 0), 1).from_lonlat
    tree = shapely.STRtree(shapely.transform(polygons, project_to_meters))
    points = shapely.points(project_to_meters(particles_lonlat))
    particle_indices, _polygon_indices = tree.query(points, "dwithin", TOLERANCE_M)
    return len(set(particle_indices)) / PARTICLE_COUNT


def _format_size_mb(path: Path) -> str:
    return f"{path.stat().st_size / 1e6:.1f}"
