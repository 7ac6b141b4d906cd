"""Each sensor's part of the demo: simulate its files, process them, and return the ground truth.

Offsets and times are relative to the spill's origin and start time. The constants define the
scenario; none is a measurement.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from affine import Affine
from numpy.random import Generator

from slickscope import fluorescence, hyperspectral, photo, radar
from slickscope.core.arrays import AnyArray, BoolArray
from slickscope.core.geo.georeference import Georeference
from slickscope.core.io.results import write
from slickscope.demo.spill import (
    ORIGIN,
    PATCH_CENTER_M,
    Spill,
    advect_offset,
    convert_to_position,
    convert_to_time,
)
from slickscope.fluorescence.simulation.simulator import OILS, WAVELENGTH_NM, Oil, simulate_spectrum
from slickscope.hyperspectral.simulation import scenes
from slickscope.hyperspectral.simulation.dataset import CRS, PIXEL_M, write_flight
from slickscope.hyperspectral.spectra.wavelengths import AVIRIS_NM
from slickscope.photo.simulation.dataset import write_rendered_photo
from slickscope.photo.simulation.renderer import render_photo
from slickscope.radar.simulation import marine
from slickscope.radar.simulation.dataset import write_recording

type GroundTruth = dict[str, object]

SHIP_OFFSET_M = (60, -340)
SHIP_HEADING_DEG = 35
RADAR_RANGE_M = 1100
RADAR_TIMES_MIN = (0, 15, 30, 45)

FLIGHT_TIME_MIN = 38
FLIGHT_COLUMN_COUNT = 224
FLIGHT_ROW_COUNT = 176

PHOTO_TIME_MIN = 43
PHOTO_SIZE_PX = (960, 720)  # width, height
FOCAL_LENGTH_PX = 720
DRONE_ALTITUDE_M = 300
NADIR_PITCH_DEG = -90
PROMPT_MARGIN_PX = 20  # between the oil and the box that prompts the outline
PHOTO_APPEARANCE = "oil=4"  # Bonn Agreement code 4: discontinuous true color
SYNTHETIC_IMAGE_COUNT = 12
SYNTHETIC_IMAGE_SIZE = "480x360"

SUSPECT_CLASSES = {
    "Ship A": "diesel_20",
    "Ship B": "lube",
    "Ship C": "light_crude",
    "Ship D": "gasoline",
}
SOURCE_SHIP = "Ship C"
REFERENCE_OILS_PER_CLASS = 15
WITHIN_CLASS_VARIATION = 1.0  # between oils of one class, as from different fields or refineries
FILM_THICKNESS_UM = 25
SPECTRA_PER_SAMPLE = 3


@dataclass(frozen=True, kw_only=True)
class SensorDirectories:
    root: Path  # of the demo
    inputs: Path
    results: Path


def run_radar(rng: Generator, spill: Spill, directories: SensorDirectories) -> GroundTruth:
    """Record a few scans from a stationary ship at each of `RADAR_TIMES_MIN`, and detect oil."""
    scenario = marine.Scenario(
        slick_count=0,
        position=convert_to_position(SHIP_OFFSET_M),
        heading_deg=SHIP_HEADING_DEG,
        range_m=RADAR_RANGE_M,
    )
    radar_seed = rng.integers(2**32)  # reused, so that every recording is from the same radar
    scans = []
    areas_m2 = []
    for minutes in RADAR_TIMES_MIN:
        scene = marine.simulate_scene(
            np.random.default_rng(radar_seed),
            replace(scenario, start_time=convert_to_time(minutes)),
            spill.make_thickness_field(minutes, SHIP_OFFSET_M),
        )
        scans += scene.scans
        areas_m2.append(round(scene.oil_mask.sum() * scene.grid.pixel_m**2))
    scans_directory = directories.inputs / "scans"
    write_recording(scans_directory, replace(scene, scans=scans))
    write(radar.detect(scans_directory), directories.results / "scans", simulated=True)
    return {"oil_area_m2": areas_m2}


def run_hyperspectral(rng: Generator, spill: Spill, directories: SensorDirectories) -> GroundTruth:
    """Record a flight line that is centered on the spill, and detect oil."""
    corner_xy = _compute_flight_corner()
    # The simulator renders a square, of which the flight line is the first rows.
    oil_mask = _rasterize_spill(spill, corner_xy, FLIGHT_COLUMN_COUNT)
    cube, _ = scenes.simulate_scene(
        rng, AVIRIS_NM, FLIGHT_COLUMN_COUNT, scenes.Scenario(), oil_mask
    )
    cube_path = directories.inputs / "flight.img"
    write_flight(
        cube_path, cube[:FLIGHT_ROW_COUNT], corner_xy, time=convert_to_time(FLIGHT_TIME_MIN)
    )
    write(hyperspectral.detect(cube_path), directories.results / "flight", simulated=True)
    return {"oil_area_m2": round(oil_mask[:FLIGHT_ROW_COUNT].sum() * PIXEL_M**2)}


def _compute_flight_corner() -> tuple[int, int]:
    """Return the projected coordinates of the flight line's top left corner."""
    latitude, longitude = convert_to_position(advect_offset(np.zeros(2), FLIGHT_TIME_MIN))
    projection = Georeference(Affine.identity(), CRS)
    center_xy = projection.from_lonlat(np.array([[longitude, latitude]]))[0]
    center_to_corner_m = np.array([-FLIGHT_COLUMN_COUNT, FLIGHT_ROW_COUNT]) * PIXEL_M / 2
    x, y = (center_xy + center_to_corner_m).astype(int).tolist()
    return x, y


def _rasterize_spill(spill: Spill, corner_xy: tuple[int, int], size_px: int) -> BoolArray:
    """Return the oil mask of a north-up square in the flight line's projection."""
    x, y = corner_xy
    rows, columns = np.indices((size_px, size_px), np.float64)
    pixel_centers = np.column_stack([columns.ravel(), rows.ravel()]) + 0.5
    lonlat = Georeference(Affine(PIXEL_M, 0, x, 0, -PIXEL_M, y), CRS).to_lonlat(pixel_centers)
    offsets_m = Georeference.from_position(ORIGIN, (0, 0), 1).from_lonlat(lonlat)
    east_m, south_m = offsets_m.T.reshape(2, size_px, size_px)
    return spill.make_thickness_field(FLIGHT_TIME_MIN)(east_m, -south_m) > 0


def run_photo(rng: Generator, spill: Spill, directories: SensorDirectories) -> GroundTruth:
    """Photograph the thick patch from a drone, outline it, and synthesize a training set."""
    drone_offset_m = advect_offset(PATCH_CENTER_M, PHOTO_TIME_MIN)
    width_px, height_px = PHOTO_SIZE_PX
    camera = photo.Camera(
        focal_px=FOCAL_LENGTH_PX,
        centre_px=(width_px / 2, height_px / 2),
        altitude_m=DRONE_ALTITUDE_M,
        pitch_deg=NADIR_PITCH_DEG,
        position=convert_to_position(drone_offset_m),
    )
    thickness_field = spill.make_thickness_field(PHOTO_TIME_MIN, drone_offset_m)
    rendered = render_photo(rng, camera, PHOTO_SIZE_PX, thickness_field)
    photo_path = directories.inputs / "drone.jpg"
    write_rendered_photo(photo_path, rendered, convert_to_time(PHOTO_TIME_MIN))

    detection = photo.outline(
        photo.read(photo_path),
        box=_compute_prompt_box(rendered.class_map),
        appearance=PHOTO_APPEARANCE,
    )
    write(detection, directories.results / "drone", simulated=True)
    assert detection.cutout is not None
    photo.synthesize(
        [detection.cutout],
        directories.root / "training-set",
        count=SYNTHETIC_IMAGE_COUNT,
        size=SYNTHETIC_IMAGE_SIZE,
        warn=_ignore_warning,
    )
    return {"oil_area_m2": rendered.oil_area_m2}


def _compute_prompt_box(class_map: AnyArray) -> tuple[int, int, int, int]:
    """Return the left, top, right and bottom of the oil's bounding box, with a margin."""
    left, top, width, height = cv2.boundingRect(class_map)
    margin = PROMPT_MARGIN_PX
    return left - margin, top - margin, left + width + margin, top + height + margin


def _ignore_warning(message: str) -> None:
    """Discard the expected warnings that one cutout and no backgrounds are too little data."""


def run_fluorescence(rng: Generator, spill: Spill, directories: SensorDirectories) -> GroundTruth:
    """Compare a sample of the spill with a library of oil classes and with four ships' tanks."""
    reference_classes = list(SUSPECT_CLASSES.values()) * REFERENCE_OILS_PER_CLASS
    reference_oils = {
        f"oil {number}": _draw_oil(rng, class_name)
        for number, class_name in enumerate(reference_classes, start=1)
    }
    suspect_oils = {ship: _draw_oil(rng, name) for ship, name in SUSPECT_CLASSES.items()}
    labels = [_format_label(name) for name in reference_classes for _ in range(SPECTRA_PER_SAMPLE)]

    library_path = directories.inputs / "library.csv"
    suspects_path = directories.inputs / "suspects.csv"
    spill_path = directories.inputs / "spill.csv"
    _write_spectra(rng, library_path, reference_oils, label=labels)
    _write_spectra(rng, suspects_path, suspect_oils)
    _write_spectra(rng, spill_path, {"S1": suspect_oils[SOURCE_SHIP]}, measurement="S1")

    model_path = directories.inputs / "library.zip"
    fluorescence.train(library_path).save(model_path)
    identifications = fluorescence.identify(spill_path, model_path)
    fluorescence.write(identifications, directories.results / "class", simulated=True)
    matches = fluorescence.match(spill_path, suspects_path, library=library_path)
    fluorescence.write(matches, directories.results / "source", simulated=True)
    return {"class": _format_label(SUSPECT_CLASSES[SOURCE_SHIP]), "source": SOURCE_SHIP}


def _draw_oil(rng: Generator, class_name: str) -> Oil:
    return OILS[class_name].draw_batch(rng, WITHIN_CLASS_VARIATION)


def _format_label(class_name: str) -> str:
    return class_name.replace("_", " ")


def _write_spectra(
    rng: Generator, path: Path, oils_by_sample: Mapping[str, Oil], **columns: str | Sequence[str]
) -> None:
    """Write a table with `SPECTRA_PER_SAMPLE` spectra of each oil, and the metadata `columns`."""
    intensities = [
        simulate_spectrum(rng, (oil,), 0, FILM_THICKNESS_UM)
        for oil in oils_by_sample.values()
        for _ in range(SPECTRA_PER_SAMPLE)
    ]
    samples = np.repeat(list(oils_by_sample), SPECTRA_PER_SAMPLE)
    spectra = fluorescence.Spectra.of(
        WAVELENGTH_NM, np.round(intensities), **columns, sample=samples
    )
    fluorescence.write_table(spectra, path)


# The order determines each sensor's random stream.
SENSOR_RUNNERS: dict[str, Callable[[Generator, Spill, SensorDirectories], GroundTruth]] = {
    "radar": run_radar,
    "hyperspectral": run_hyperspectral,
    "photo": run_photo,
    "fluorescence": run_fluorescence,
}
