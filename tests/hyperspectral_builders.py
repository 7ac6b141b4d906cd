"""Builders of cubes, label files and ground truth for the hyperspectral tests."""

import json
from dataclasses import replace
from functools import cache

import h5py
import numpy as np

from slickscope.core.masks import OIL
from slickscope.hyperspectral.io.datasets import find_labelled_cubes
from slickscope.hyperspectral.settings import FitSettings
from slickscope.hyperspectral.simulation.scenes import Scenario, simulate_scene
from slickscope.hyperspectral.spectra import optics
from slickscope.hyperspectral.spectra.wavelengths import AVIRIS_NM
from slickscope.hyperspectral.structures import Cube

EASTING_M = 500_000
NORTHING_M = 6_260_000
PIXEL_M = 5
CRS = "EPSG:32631"
TRANSFORM = (PIXEL_M, 0, EASTING_M, 0, -PIXEL_M, NORTHING_M)
MAP_INFO = [
    "UTM", 1, 1, EASTING_M, NORTHING_M, PIXEL_M, PIXEL_M, 31, "North", "WGS-84", "units=Meters"
]  # fmt: skip
SLICK_BOX = np.s_[40:70, 30:90]
SLICK_AREA_PX = 30 * 60

# A small cube for the tests of file formats.
SMALL_CUBE = np.random.default_rng(0).integers(1, 3000, (37, 9, 6)).astype("i2")
SMALL_CUBE_NM = [450.5, 550, 650.25, 760, 850, 1600]

FAST_TRAINING_SETTINGS = {"epochs": 3, "forest_pixels": 5000}


@cache
def simulate_flight(seed, size_px=128, **scenario):
    """Return read-only values with AVIRIS's bands, and the target mask."""
    rng = np.random.default_rng([11, seed])
    values, target_mask = simulate_scene(rng, AVIRIS_NM, size_px, Scenario(**scenario))
    values.flags.writeable = False
    return values, target_mask


def simulate_flights(seeds):
    """Return a list of arrays and a list of target masks, for scenes with seaweed."""
    flights = [simulate_flight(seed, has_seaweed=True) for seed in seeds]
    return [values for values, _ in flights], [target_mask for _, target_mask in flights]


def make_sea(shape=(128, 128), wavelengths_nm=AVIRIS_NM, seed=0, noise_sigma=8e-4):
    """Return the reflectance of clear water with skylight, glint and noise."""
    rng = np.random.default_rng(seed)
    glint = 0.01 * rng.lognormal(0, 0.4, (*shape, 1))
    noise = noise_sigma * rng.standard_normal((*shape, len(wavelengths_nm)), np.float32)
    water = optics.compute_water_reflectance(wavelengths_nm)
    skylight = 0.02 * (450 / wavelengths_nm) ** 3
    return (water + skylight + glint + noise).astype(np.float32)


def make_emulsion_spectrum(wavelengths_nm=AVIRIS_NM, thickness_mm=1.0):
    layer = optics.OilLayer(thickness_mm, oil_fraction=0.55)
    reflectance, _ = optics.compute_oil_layer_optics(wavelengths_nm, layer)
    return reflectance


def make_spill(shape=(128, 128), wavelengths_nm=AVIRIS_NM, thickness_mm=1.0, seed=0):
    """Return a sea with oil in `SLICK_BOX`, and its target mask."""
    values = make_sea(shape, wavelengths_nm, seed)
    values[SLICK_BOX] += 0.2 * make_emulsion_spectrum(wavelengths_nm, thickness_mm)
    target_mask = np.zeros(shape, np.uint8)
    target_mask[SLICK_BOX] = OIL
    return values, target_mask


def make_spill_tile():
    """Return one 64 x 64 tile of a spill that contains both classes, and its target mask."""
    values, target_mask = make_spill()
    tile_box = np.s_[24:88, 16:80]
    return values[tile_box], target_mask[tile_box]


def make_aviris_cube(values, **metadata):
    return replace(Cube.from_array(values), wavelengths_nm=AVIRIS_NM, **metadata)


def write_mat73(path, **variables):
    """Write MAT version 7.3. A variable is an array, a link or keywords of `create_dataset`."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            if isinstance(value, dict):
                file.create_dataset(name, **value)
            else:
                file[name] = getattr(value, "T", value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def write_polygons(path, *rectangles):
    """Write GeoJSON as QGIS does, in `CRS` and with an empty feature.

    Each rectangle is a pair: (left, top, right, bottom) in pixels, and its properties.
    """
    features = [{"type": "Feature", "properties": {"id": None}, "geometry": None}]
    for (left, top, right, bottom), properties in rectangles:
        corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
        ring = [[EASTING_M + PIXEL_M * x, NORTHING_M - PIXEL_M * y] for x, y in corners]
        geometry = {"type": "MultiPolygon", "coordinates": [[ring]]}
        features.append({"type": "Feature", "properties": properties, "geometry": geometry})
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32631"}}
    path.write_text(json.dumps({"type": "FeatureCollection", "crs": crs, "features": features}))
    return path


def read_target_mask(scene, labels=None, **settings):
    (labelled_cube,) = find_labelled_cubes(scene, labels, FitSettings(**settings))
    return labelled_cube.read_target_mask(labelled_cube.open_cube())


def compute_f1(mask, target_mask):
    is_predicted = np.equal(mask, OIL)
    is_oil = np.equal(target_mask, OIL)
    true_positive_count = np.count_nonzero(is_predicted & is_oil)
    return 2 * true_positive_count / (np.count_nonzero(is_predicted) + np.count_nonzero(is_oil))
