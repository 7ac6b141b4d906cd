"""Write the fixtures of this directory with the code of commit 426f131. See README.md."""

import shlex
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import cv2
import numpy as np
import onnx
import rasterio
from PIL import Image
from slickscope.core.models import Model
from slickscope.core.results import mark_simulated

from slickscope import hyperspectral
from slickscope.cli import main

FIXTURE_DIRECTORIES = ("inputs", "models", "results")
POSITION_AND_TIME = "--position 56.5,3.2 --time 2026-06-01T12:00:00Z"
CUBE_BAND_STEP = 4


def run_command(command: str) -> None:
    try:
        main(shlex.split(command))
    except SystemExit as exit_request:
        if exit_request.code:
            raise


def build_logistic_graph(weights: list[list[float]], biases: list[float]) -> bytes:
    """Return an ONNX graph that computes sigmoid(weights @ channels + biases) per pixel."""
    kernel = np.array(weights, np.float32)[:, :, None, None]
    class_count, channel_count = kernel.shape[:2]
    graph = onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["" : 18]>
        logistic (float[n, {channel_count}, h, w] images)
            => (float[n, {class_count}, h, w] scores)
        {{
            logits = Conv(images, kernel, biases)
            scores = Sigmoid(logits)
        }}
    """)
    graph.graph.initializer.append(onnx.numpy_helper.from_array(kernel, "kernel"))
    graph.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(biases), "biases"))
    return graph.SerializeToString()


def save_model(sensor: str, graph: bytes, preprocessing: dict, parameters: dict) -> None:
    model = Model(
        sensor=sensor,
        method="default",
        preprocessing=preprocessing,
        parameters=parameters,
        training_data=[],
        scores={},
        members={"network.onnx": graph},
    )
    model.save(f"models/{sensor}.zip")


def generate_radar_fixtures() -> None:
    # Dark pixels are oil.
    save_model(
        "radar",
        build_logistic_graph([[-0.1]], [10]),
        {"map": "grey-1", "marine": "azimuth-range-1"},
        {"network": "unet", "threshold": 0.4, "peak": 0.7, "min_area_px": 12, "mirrored": True},
    )
    options = f"--model models/radar.zip {POSITION_AND_TIME} -o results/radar"

    sar_image = np.full((64, 96), 160, np.uint8)
    cv2.ellipse(sar_image, (30, 30), (18, 8), 25, 0, 360, 30, cv2.FILLED)
    cv2.circle(sar_image, (72, 44), 6, 60, cv2.FILLED)
    cv2.imwrite("inputs/sar.png", sar_image)
    run_command(f"radar detect inputs/sar.png --geometry map --range-m 1600 {options}")

    # Two polar scans, between which the slick drifts outward. The clutter decays with range.
    clutter = 200 * np.exp(-np.arange(128) / 40)
    rng = np.random.default_rng(0)
    Path("scans").mkdir()
    for index in range(2):
        gain = np.ones((360, 128), np.float32)
        cv2.ellipse(gain, (40 + index, 100), (7, 16), 0, 0, 360, 0.1, cv2.FILLED)
        np.save(f"scans/scan{index}.npy", gain * clutter + rng.random(gain.shape))
    run_command(
        "radar detect scans --geometry polar --range-m 1000 --recording --interval-s 20 "
        f"--window 1 {options}"
    )


def write_cube(path: str, reflectance: np.ndarray) -> None:
    values = np.nan_to_num(reflectance[..., ::CUBE_BAND_STEP] * 1e4).round().astype(np.int16)
    row_count, column_count, band_count = values.shape
    profile = {
        "count": band_count,
        "height": row_count,
        "width": column_count,
        "dtype": values.dtype,
        "crs": "EPSG:32631",
        "transform": rasterio.Affine(5, 0, 512_000, 0, -5, 6_262_000),
        "compress": "deflate",
        "predictor": 2,
    }
    with rasterio.open(path, "w", **profile) as dataset:
        dataset.write(values.transpose(2, 0, 1))


def generate_hyperspectral_fixtures() -> None:
    run_command("hyperspectral simulate -o cubes --count 4 --size 64x64")
    Path("training").mkdir()
    for name in ("scene001", "scene002", "scene004"):
        write_cube(f"training/{name}.tif", hyperspectral.read(f"cubes/{name}.hdr").read())
        shutil.copy(f"cubes/{name}_truth.png", "training")
    cube = hyperspectral.read("cubes/scene003.hdr")
    write_cube("inputs/cube.tif", cube.read(slice(0, 24)))
    np.savetxt("inputs/wavelengths.txt", cube.wavelengths_nm[::CUBE_BAND_STEP], "%.2f")

    options = "--wavelengths inputs/wavelengths.txt"
    run_command(f"hyperspectral train training -o models/hyperspectral.zip --epochs 20 {options}")
    run_command(
        "hyperspectral detect inputs/cube.tif --model models/hyperspectral.zip "
        f"-o results/hyperspectral {options}"
    )


def generate_photo_fixtures() -> None:
    # Red pixels belong to the first class, and green pixels to the second.
    save_model(
        "photo",
        build_logistic_graph([[0.1, 0, -0.1], [0, 0.1, -0.1]], [-2, -2]),
        {"view_px": [56, 42]},
        {"network": "dinov2-small", "classes": ["rainbow", "sheen"], "threshold": 0.4, "peak": 0.7},
    )
    pixels = np.full((120, 160, 3), (40, 80, 120), np.uint8)
    cv2.ellipse(pixels, (50, 60), (30, 18), 20, 0, 360, (170, 90, 60), cv2.FILLED)
    cv2.circle(pixels, (125, 85), 14, (80, 170, 90), cv2.FILLED)
    # The camera's position and pose are those of a simulated photo.
    run_command("photo simulate -o photos --count 1")
    with Image.open("photos/images/scene001.jpg") as simulated:
        metadata = {"exif": simulated.getexif(), "xmp": simulated.info["xmp"]}
    Image.fromarray(pixels).save("inputs/photo.jpg", quality=100, subsampling=0, **metadata)

    run_command("photo detect inputs/photo.jpg --model models/photo.zip -o results/photo")
    run_command(
        "photo outline inputs/photo.jpg --box 15,35,85,85 --appearance oil=4 -o results/outline"
    )


def generate_fluorescence_fixtures() -> None:
    run_command("fluorescence simulate -o spectra --count 4")
    grid = "--grid 240,600,10"
    run_command(f"fluorescence convert spectra/library.csv {grid} -o library.csv")
    run_command(f"fluorescence convert spectra/ships/suspects.csv {grid} -o suspects.csv")
    run_command(
        f"fluorescence convert spectra/spills --dark spectra/spills/dark.txt {grid} "
        "-o inputs/spills.csv"
    )
    for method in ("default", "paper"):
        model_path = f"models/fluorescence-{method}.zip"
        run_command(f"fluorescence train library.csv --method {method} -o {model_path}")
        run_command(
            f"fluorescence identify inputs/spills.csv --model {model_path} "
            f"-o results/identify-{method}"
        )
    run_command("fluorescence match inputs/spills.csv --suspects suspects.csv -o results/match")


def generate_fixtures(output_directory: Path) -> None:
    # The release stores paths as they are specified, so all of them are relative.
    with tempfile.TemporaryDirectory() as working_directory, chdir(working_directory):
        for name in FIXTURE_DIRECTORIES:
            Path(name).mkdir()
        generate_radar_fixtures()
        generate_hyperspectral_fixtures()
        generate_photo_fixtures()
        generate_fluorescence_fixtures()
        mark_simulated(Path("results"))
        for name in FIXTURE_DIRECTORIES:
            shutil.copytree(name, output_directory / name)


if __name__ == "__main__":
    generate_fixtures(Path(__file__).resolve().parent)
