"""Simulated inputs for every command. `scale` multiplies the size of a typical input."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import rasterio

from benchmarks.common import TEST_SEED, WORK_DIRECTORY
from slickscope import fluorescence, hyperspectral, photo, radar, report
from slickscope.fluorescence import Spectra
from slickscope.fluorescence.simulation import simulator
from slickscope.radar.simulation.dataset import write_recording
from slickscope.radar.simulation.marine import Scenario, simulate_scene
from slickscope.radar.simulation.sar import simulate_sar_tile

CACHE_DIRECTORY = WORK_DIRECTORY / "workloads"
OUTPUT_DIRECTORY = CACHE_DIRECTORY / "out"
CUBE_SIDE_PX = 640
OUTLINE_BOX_PX = 200, 300, 1400, 1100  # in a photo of 2 MP
FILM_THICKNESSES_UM = 20, 60, 200


@dataclass(frozen=True)
class Workload:
    command: list[object]  # without the output option
    call: Callable[[], object]  # the same work through Python, which writes `output`
    inputs: Path
    output: Path = OUTPUT_DIRECTORY


def get_cached_path(name: str, create: Callable[[Path], object]) -> Path:
    """Return a file or directory in the cache, after calling `create` if it does not exist."""
    path = CACHE_DIRECTORY / name
    if not path.exists():
        CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        create(path)
    return path


def create_rng() -> np.random.Generator:
    return np.random.default_rng(TEST_SEED)


def get_radar_dataset() -> Path:
    return get_cached_path("radar", lambda path: radar.simulate(path, count=8, seed=TEST_SEED))


def get_photo_dataset() -> Path:
    return get_cached_path("photos", lambda path: photo.simulate(path, count=48, seed=TEST_SEED))


def get_photo_model() -> Path:
    def train_model(path: Path) -> None:
        photo.train(get_photo_dataset(), minutes=0.6).save(path)

    return get_cached_path("photo.zip", train_model)


def get_resized_image(source: Path, name: str, pixel_count: float) -> Path:
    def write_image(path: Path) -> None:
        image = cv2.imread(str(source), cv2.IMREAD_UNCHANGED)
        zoom = (pixel_count / image.shape[0] / image.shape[1]) ** 0.5
        cv2.imwrite(str(path), cv2.resize(image, None, fx=zoom, fy=zoom))

    return get_cached_path(name, write_image)


def link_copies(name: str, sources: list[Path], copy_count: int) -> Path:
    def create_links(directory: Path) -> None:
        directory.mkdir()
        for index in range(copy_count):
            for source in sources:
                os.link(source, directory / f"{index}-{source.name}")

    return get_cached_path(name, create_links)


def make_radar_workload(path: Path, range_m: float | None = None) -> Workload:
    options = ["--range-m", range_m] if range_m else []
    return Workload(
        ["radar", "detect", path, *options],
        lambda: radar.write(radar.detect(path, range_m=range_m), OUTPUT_DIRECTORY),
        path,
    )


def make_ppi_workload(scale: int) -> Workload:
    source = min((get_radar_dataset() / "pictures/images").iterdir())
    path = get_resized_image(source, f"ppi{scale}.png", scale * 2**20)
    return make_radar_workload(path, range_m=1400)


def make_recording_workload(scale: int) -> Workload:
    def write_scans(directory: Path) -> None:
        write_recording(directory, simulate_scene(create_rng(), Scenario(scan_count=16 * scale)))

    return make_radar_workload(get_cached_path(f"scans{scale}", write_scans))


def make_sar_workload(scale: int) -> Workload:
    def write_geotiff(path: Path) -> None:
        tile = simulate_sar_tile(create_rng(), 10, 1000)[0]
        amplitude = np.tile(tile.astype(np.uint16) * 8 + 1, (2 * scale, 2))
        height, width = amplitude.shape
        georeference = {"crs": "EPSG:32631", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 6e6)}
        with rasterio.open(
            path, "w", "GTiff", width, height, 1, dtype="uint16", **georeference
        ) as file:
            file.write(amplitude, 1)

    return make_radar_workload(get_cached_path(f"sar{scale}.tif", write_geotiff))


def make_cube_workload(scale: int) -> Workload:
    def write_scene(path: Path) -> None:
        hyperspectral.simulate(path, count=1, size=(CUBE_SIDE_PX, CUBE_SIDE_PX), seed=TEST_SEED)

    def write_flight_line(directory: Path) -> None:
        scene = get_cached_path("cube", write_scene) / "scene001.hdr"
        directory.mkdir()
        header = scene.read_text().replace(
            f"lines = {CUBE_SIDE_PX}", f"lines = {CUBE_SIDE_PX * scale}"
        )
        (directory / "line.hdr").write_text(header)
        with (directory / "line.img").open("wb") as file:
            file.writelines([scene.with_suffix(".img").read_bytes()] * scale)

    directory = get_cached_path(f"line{scale}", write_flight_line)
    return Workload(
        ["hyperspectral", "detect", directory],
        lambda: hyperspectral.write(hyperspectral.detect(directory / "line.hdr"), OUTPUT_DIRECTORY),
        directory,
    )


def get_photo(scale: int) -> Path:
    source = min(get_photo_dataset().glob("images/**/*.jpg"))
    return get_resized_image(source, f"photo{scale}.jpg", scale * 2e6)


def make_photo_detection_workload(scale: int) -> Workload:
    path = get_photo(scale)
    model = get_photo_model()
    return Workload(
        ["photo", "detect", path, "--model", model],
        lambda: photo.write(photo.detect(path, model=model), OUTPUT_DIRECTORY),
        path,
    )


def make_outline_workload(scale: int) -> Workload:
    path = get_photo(scale)
    box = ",".join(str(round(coordinate * scale**0.5)) for coordinate in OUTLINE_BOX_PX)
    return Workload(
        ["photo", "outline", path, "--box", box],
        lambda: photo.write(photo.outline(photo.read(path), box=box), OUTPUT_DIRECTORY),
        path,
    )


def make_synthesis_workload(scale: int) -> Workload:
    dataset = get_photo_dataset()
    backgrounds = dataset / "seas"
    count = 100 * scale
    return Workload(
        ["photo", "synthesize", dataset, "--backgrounds", backgrounds, "--count", count],
        lambda: photo.synthesize(dataset, OUTPUT_DIRECTORY, backgrounds=backgrounds, count=count),
        dataset,
    )


def make_audit_workload(scale: int) -> Workload:
    def write_dataset(directory: Path) -> None:
        photo.simulate(directory, count=100 * scale, seas=0, seed=TEST_SEED)
        (directory / "simulation.json").unlink()  # so that it is searched like a real dataset

    dataset = get_cached_path(f"set{scale}", write_dataset)
    return Workload(
        ["photo", "audit", dataset], lambda: photo.audit(dataset).write(OUTPUT_DIRECTORY), dataset
    )


@cache
def simulate_films(spectrum_count: int) -> Spectra:
    rng = create_rng()
    mixtures = simulator.MIXTURES
    sample_count = spectrum_count // len(FILM_THICKNESSES_UM)
    samples = [
        simulator.draw_sample(rng, mixtures[index % len(mixtures)]) for index in range(sample_count)
    ]
    intensities = [
        simulator.simulate_spectrum(rng, sample, 0.5, thickness_um).round()
        for sample in samples
        for thickness_um in FILM_THICKNESSES_UM
    ]
    sample_ids = np.arange(sample_count).repeat(len(FILM_THICKNESSES_UM))
    return Spectra.of(simulator.WAVELENGTH_NM, intensities, sample=sample_ids)


def get_cached_table(name: str, create_spectra: Callable[[], Spectra]) -> Path:
    return get_cached_path(
        f"{name}.csv", lambda path: fluorescence.write_table(create_spectra(), path)
    )


def get_film_table(spectrum_count: int) -> Path:
    return get_cached_table(f"films{spectrum_count}", lambda: simulate_films(spectrum_count))


def get_library_table(scale: int) -> Path:
    return get_cached_table(
        f"library{scale}", lambda: simulator.simulate_library(create_rng(), 5 * scale)
    )


def make_convert_workload(scale: int) -> Workload:
    dataset = get_cached_path("films", lambda path: fluorescence.simulate(path, count=1))
    directory = link_copies(f"files{scale}", sorted(dataset.glob("spills/spill*")), 10 * scale)
    output = OUTPUT_DIRECTORY.with_suffix(".csv")
    return Workload(
        ["fluorescence", "convert", directory],
        lambda: fluorescence.convert(directory, output),
        directory,
        output,
    )


def make_library_training_workload(scale: int) -> Workload:
    table = get_library_table(scale)
    output = OUTPUT_DIRECTORY.with_suffix(".zip")
    return Workload(
        ["fluorescence", "train", table],
        lambda: fluorescence.train(table).save(output),
        table,
        output,
    )


def make_identify_workload(scale: int) -> Workload:
    def train_model(path: Path) -> None:
        fluorescence.train(get_library_table(1)).save(path)

    def identify_films() -> None:
        identifications = fluorescence.identify(table, model, warn=lambda message: None)
        fluorescence.write(identifications, OUTPUT_DIRECTORY)

    model = get_cached_path("oils.zip", train_model)
    table = get_film_table(150 * scale)
    return Workload(["fluorescence", "identify", table, "--model", model], identify_films, table)


def make_match_workload(scale: int) -> Workload:
    suspects = get_film_table(150 * scale)
    spill = get_film_table(6)
    return Workload(
        ["fluorescence", "match", spill, "--suspects", suspects],
        lambda: fluorescence.write(fluorescence.match(spill, suspects), OUTPUT_DIRECTORY),
        suspects,
    )


def make_report_workload(scale: int) -> Workload:
    def write_results(directory: Path) -> None:
        recordings = sorted(get_radar_dataset().glob("recordings/*/"))
        detections = [radar.detect(recording) for recording in recordings]
        for index in range(16 * scale):
            radar.write(detections[index % len(detections)], directory / str(index))

    results = get_cached_path(f"results{scale}", write_results)
    output = OUTPUT_DIRECTORY / "report.html"
    return Workload(["report", results], lambda: report.report([results], output), results, output)


WORKLOADS = {
    "`radar detect`: an image of 1 Mpx": make_ppi_workload,
    "`radar detect`: 16 scans": make_recording_workload,
    "`radar detect`: SAR, 4 Mpx": make_sar_workload,
    "`hyperspectral detect`: 640 lines, 0.18 GB": make_cube_workload,
    "`photo detect`: 2 MP": make_photo_detection_workload,
    "`photo outline`: 2 MP": make_outline_workload,
    "`photo synthesize`: 100 images": make_synthesis_workload,
    "`photo audit`: 100 labelled photos": make_audit_workload,
    "`fluorescence convert`: 60 files": make_convert_workload,
    "`fluorescence train`: 540 spectra": make_library_training_workload,
    "`fluorescence identify`: 150 spectra": make_identify_workload,
    "`fluorescence match`: 50 suspects": make_match_workload,
    "`report`: 16 results": make_report_workload,
}
