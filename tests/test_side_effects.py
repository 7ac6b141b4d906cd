"""Using the library leaves the process-wide settings of its caller unchanged.

The test runs this file as a script, because pytest resets warning filters and has already imported
Slickscope. Slickscope is therefore imported only inside `run_workflows`.
"""

import json
import os
import subprocess
import sys
import warnings
from importlib import import_module
from pathlib import Path

INPUTS = Path(__file__).parent / "released" / "inputs"
MODELS = Path(__file__).parent / "released" / "models"
# These add warning filters or environment variables of their own when they are imported.
THIRD_PARTY_MODULES = (
    "cv2",
    "lightgbm",
    "matplotlib.figure",
    "pandas",
    "pyogrio",
    "rasterio.features",
    "scipy.stats",
    "sklearn",
)
# Only what the interpreter needs. The rest would hide a variable that Slickscope sets by default.
INHERITED_VARIABLES = ("HOME", "PATH", "PYTHONPATH", "SYSTEMROOT", "USERPROFILE")


def get_process_state():
    import cv2
    import matplotlib
    import pyproj
    from PIL import Image

    return {
        "warning filters": {repr(entry) for entry in warnings.filters},
        "environment": {f"{name}={value}" for name, value in os.environ.items()},
        "blocked modules": {name for name, module in sys.modules.items() if module is None},
        # Indexing the backend would select one and import pyplot.
        "rcParams": {
            f"{name}={matplotlib.rcParams[name]!r}"
            for name in matplotlib.rcParams
            if name != "backend"
        },
        "Pillow's size limit": {Image.MAX_IMAGE_PIXELS},
        "pyproj's network setting": {pyproj.network.is_network_enabled()},
        "OpenCV's thread count": {cv2.getNumThreads()},
    }


def run_workflows(output_directory):
    """Read, detect and write for each sensor, then render a plot and a report."""
    from slickscope import fluorescence, hyperspectral, photo, radar
    from slickscope.report import report

    results_directory = output_directory / "results"

    image = radar.read(INPUTS / "sar.png", geometry="map", range_m=1600, position=(56.5, 3.2))
    radar.write(radar.detect(image), results_directory / "radar")

    cube = hyperspectral.read(INPUTS / "cube.tif", wavelengths=INPUTS / "wavelengths.txt")
    detection = hyperspectral.detect(cube, model=MODELS / "hyperspectral.zip")
    hyperspectral.write(detection, results_directory / "hyperspectral")

    detection = photo.detect(photo.read(INPUTS / "photo.jpg"), model=MODELS / "photo.zip")
    photo.write(detection, results_directory / "photo")

    spectra = fluorescence.read(INPUTS / "spills.csv")
    identifications = fluorescence.identify(spectra, MODELS / "fluorescence-default.zip")
    fluorescence.write(identifications, results_directory / "fluorescence")
    identifications.plot(0)

    report(results_directory, output_directory / "report.html")


def find_state_changes(output_directory):
    """Return the values that the workflows added or removed, by setting."""
    for name in THIRD_PARTY_MODULES:
        import_module(name)
    before = get_process_state()
    run_workflows(output_directory)
    after = get_process_state()
    return {
        name: list(before[name] ^ after[name]) for name in before if before[name] != after[name]
    }


def test_library_preserves_process_state(tmp_path):
    environment = {name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ}
    # The inputs are based on WGS 84, so PROJ has no datum grid to download.
    environment["PROJ_NETWORK"] = "ON"
    process = subprocess.run(
        [sys.executable, __file__, tmp_path],
        env=environment,
        stdout=subprocess.PIPE,
        check=True,
        text=True,
    )
    assert (tmp_path / "report.html").exists()
    assert json.loads(process.stdout) == {}


if __name__ == "__main__":
    print(json.dumps(find_state_changes(Path(sys.argv[1]))))
