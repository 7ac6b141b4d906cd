"""The public functions. Each imports its stages when called, to keep the others' start-up fast."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from slickscope.core.arrays import AnyArray, Float32Array
from slickscope.core.detection import Detection
from slickscope.core.errors import UsageError, add_error_context
from slickscope.core.execution.devices import resolve_device
from slickscope.core.execution.progress import ProgressCallback, ignore_progress
from slickscope.core.geo.georeference import CrsLike, Georeference, TransformLike
from slickscope.core.io.paths import PathLike, to_paths
from slickscope.core.io.results import write
from slickscope.core.validation import validate_arguments
from slickscope.hyperspectral.io.readers import (
    CubeLike,
    LabelsLike,
    ScenesLike,
    find_cube_paths,
    load_cube,
)
from slickscope.hyperspectral.presets import get_preset
from slickscope.hyperspectral.settings import (
    DetectSettings,
    EvaluateSettings,
    ReadSettings,
    SimulateSettings,
    TrainSettings,
)
from slickscope.hyperspectral.structures import Cube

if TYPE_CHECKING:
    from slickscope.core.model_files import Model
    from slickscope.hyperspectral.evaluation import StageEvaluation
    from slickscope.hyperspectral.models.detector import HyperspectralDetector
    from slickscope.hyperspectral.pipeline import Prediction

__all__ = [
    "detect",
    "evaluate",
    "examine",
    "find_cubes",
    "oil_evidence",
    "pixel_spectrum",
    "plot_spectrum",
    "read",
    "simulate",
    "train",
    "write",
]

type ModelLike = Model | PathLike | HyperspectralDetector
type WavelengthsLike = PathLike | Sequence[float] | AnyArray


@validate_arguments
def read(
    source: CubeLike,
    *,
    sensor: str | None = ReadSettings.sensor,
    wavelengths: WavelengthsLike | None = ReadSettings.wavelengths,
    quantity: str | None = ReadSettings.quantity,
    time: datetime | str | None = ReadSettings.time,
    transform: TransformLike | None = None,
    crs: CrsLike | None = None,
) -> Cube:
    """Open a hyperspectral cube. Its pixels are loaded on demand.

    Parameters
    ----------
    source
        A `Cube`, a path to an ENVI, GeoTIFF, MAT or .npy file, a directory that contains one cube,
        or an array of shape (rows, columns, bands).
    sensor
        "aviris" assigns that sensor's wavelengths to a cube that has none.
    wavelengths
        Band centers in nm or um for a cube that has none, or the path of a table or an ENVI header.
    quantity
        "reflectance" or "radiance". By default it is inferred from the spectra, then the header.
    time
        The acquisition time for a cube that has none. A time without a zone is UTC.
    transform
        An `affine.Affine` from (column, row) to map coordinates, for an array or a file without a
        georeference. It requires `crs`.
    crs
        The coordinate reference system of `transform`, such as "EPSG:32631".

    Returns
    -------
    Cube
        The cube. Using it raises `InputError` if its files have changed since this call.
    """
    settings = ReadSettings.from_arguments(locals())
    return load_cube(source, settings, Georeference.from_arguments(transform, crs))


@validate_arguments
def find_cubes(inputs: PathLike | Iterable[PathLike]) -> list[Path]:
    """List the cubes among files and directories.

    Parameters
    ----------
    inputs
        One or more paths. In a directory, masks and geometry files are skipped.

    Returns
    -------
    list of pathlib.Path
        One path per cube. An input without a valid cube is retained, so that `read` reports why.
    """
    return find_cube_paths(to_paths(inputs))


@validate_arguments
def detect(
    cube: CubeLike,
    *,
    model: ModelLike | None = None,
    method: str | None = DetectSettings.method,
    threshold: float | None = DetectSettings.threshold,
    seed: int = DetectSettings.seed,
    sensor: str | None = DetectSettings.sensor,
    wavelengths: WavelengthsLike | None = DetectSettings.wavelengths,
    quantity: str | None = DetectSettings.quantity,
    time: datetime | str | None = DetectSettings.time,
    transform: TransformLike | None = None,
    crs: CrsLike | None = None,
    device: str | None = None,
) -> Detection:
    """Segment oil slicks in a hyperspectral cube.

    Parameters
    ----------
    cube
        A `Cube`, a path to an ENVI, GeoTIFF, MAT or .npy file, a directory that contains one cube,
        or an array of shape (rows, columns, bands).
    model
        A trained model or its path. Defaults to the bundled unsupervised model.
    method
        "default" or "paper". If specified, it must be the model's method.
    threshold
        Minimum oil probability of a pixel, in [0.01, 0.99]. Defaults to the model's value.
    seed
        Seed for sampling the pseudo-labelled pixels.
    sensor, wavelengths, quantity, time, transform, crs
        Metadata that the input lacks, as in `read`.
    device
        "auto", "cpu", "cuda" or "cuda:N". Defaults to the value of `slickscope.use_device`.

    Returns
    -------
    Detection
        The verdict, the slicks and the masks. `write` stores it.
    """
    settings = DetectSettings.from_arguments(locals())
    georeference = Georeference.from_arguments(transform, crs)
    return _predict_source(cube, model, settings, georeference, device).detection()


@validate_arguments
def examine(
    cube: CubeLike,
    *,
    model: ModelLike | None = None,
    method: str | None = DetectSettings.method,
    threshold: float | None = DetectSettings.threshold,
    seed: int = DetectSettings.seed,
    sensor: str | None = DetectSettings.sensor,
    wavelengths: WavelengthsLike | None = DetectSettings.wavelengths,
    quantity: str | None = DetectSettings.quantity,
    time: datetime | str | None = DetectSettings.time,
    transform: TransformLike | None = None,
    crs: CrsLike | None = None,
    device: str | None = None,
) -> Prediction:
    """Predict oil probabilities in one pass over a cube, for any number of thresholds.

    Parameters
    ----------
    cube, model, method, threshold, seed, device
        As in `detect`.
    sensor, wavelengths, quantity, time, transform, crs
        Metadata that the input lacks, as in `read`.

    Returns
    -------
    Prediction
        Its method ``detection(threshold)`` returns what `detect` would.
    """
    settings = DetectSettings.from_arguments(locals())
    georeference = Georeference.from_arguments(transform, crs)
    return _predict_source(cube, model, settings, georeference, device)


def _predict_source(
    source: CubeLike,
    model: ModelLike | None,
    settings: DetectSettings,
    georeference: Georeference | None,
    device: str | None,
) -> Prediction:
    from slickscope.hyperspectral.models.detector import load_detector
    from slickscope.hyperspectral.pipeline import predict_cube

    detector = load_detector(model, settings.method, device)
    return predict_cube(load_cube(source, settings, georeference), detector, settings)


@validate_arguments
def oil_evidence(
    cube: CubeLike,
    *,
    sensor: str | None = ReadSettings.sensor,
    wavelengths: WavelengthsLike | None = ReadSettings.wavelengths,
    quantity: str | None = ReadSettings.quantity,
    time: datetime | str | None = ReadSettings.time,
) -> Float32Array:
    """Compute each pixel's matched-filter response to oil, without labels or spatial context.

    Parameters
    ----------
    cube
        A `Cube`, a path or an array, as in `detect`.
    sensor, wavelengths, quantity, time
        Metadata that the input lacks, as in `read`.

    Returns
    -------
    numpy.ndarray
        float32 of shape (rows, columns), in standard deviations of the scene's water. Nodata is
        NaN. Land and cloud are not masked.
    """
    settings = ReadSettings.from_arguments(locals())
    from slickscope.hyperspectral.pipeline import compute_oil_z_scores

    return compute_oil_z_scores(load_cube(cube, settings))


@validate_arguments
def pixel_spectrum(
    cube: CubeLike,
    column: int,
    row: int,
    *,
    sensor: str | None = ReadSettings.sensor,
    wavelengths: WavelengthsLike | None = ReadSettings.wavelengths,
) -> dict[str, AnyArray]:
    """Read the spectrum of one pixel.

    Parameters
    ----------
    cube
        A `Cube`, a path or an array, as in `detect`.
    column, row
        The pixel's zero-based position, from the top left corner.
    sensor, wavelengths
        Metadata that the input lacks, as in `read`.

    Returns
    -------
    dict of numpy.ndarray
        The columns "band" (from 1), "wavelength_nm" (if known) and "value". The value is NaN for
        nodata and for bands that are marked bad.
    """
    cube = read(cube, sensor=sensor, wavelengths=wavelengths)
    row_count, column_count, band_count = cube.shape
    for name, index, count in (("column", column, column_count), ("row", row, row_count)):
        if not 0 <= index < count:
            raise UsageError(f"`{name}` must be from 0 to {count - 1}, got {index}.")

    table: dict[str, AnyArray] = {"band": np.arange(1, band_count + 1)}
    if cube.wavelengths_nm is not None:
        table["wavelength_nm"] = cube.wavelengths_nm
    with add_error_context(cube.name):
        spectrum = cube.read(slice(row, row + 1))[0, column]
        table["value"] = np.where(cube.readable_bands, spectrum, np.nan)
    return table


@validate_arguments
def plot_spectrum(
    cube: CubeLike,
    column: int,
    row: int,
    *,
    sensor: str | None = ReadSettings.sensor,
    wavelengths: WavelengthsLike | None = ReadSettings.wavelengths,
    quantity: str | None = ReadSettings.quantity,
) -> bytes:
    """Plot the spectrum of one pixel, with the scene's median spectrum.

    Parameters
    ----------
    cube, column, row
        As in `pixel_spectrum`.
    sensor, wavelengths, quantity
        Metadata that the input lacks, as in `read`.

    Returns
    -------
    bytes
        A PNG image.
    """
    from slickscope.hyperspectral.plotting import plot_pixel_spectrum

    cube = read(cube, sensor=sensor, wavelengths=wavelengths, quantity=quantity)
    values = pixel_spectrum(cube, column, row)["value"]
    return plot_pixel_spectrum(cube, values, label=f"Pixel {column},{row}")


@validate_arguments
def train(
    scenes: ScenesLike = (),
    *,
    labels: LabelsLike | None = None,
    simulated: int = TrainSettings.simulated,
    method: str | None = TrainSettings.method,
    classes: str | Sequence[str] | None = TrainSettings.classes,
    forest_pixels: int = TrainSettings.forest_pixels,
    epochs: int | None = TrainSettings.epochs,
    seed: int = TrainSettings.seed,
    sensor: str | None = TrainSettings.sensor,
    wavelengths: WavelengthsLike | None = TrainSettings.wavelengths,
    quantity: str | None = TrainSettings.quantity,
    time: datetime | str | None = TrainSettings.time,
    transform: TransformLike | None = None,
    crs: CrsLike | None = None,
    device: str | None = None,
    progress: ProgressCallback = ignore_progress,
) -> Model:
    """Train a forest and a network on labelled scenes. This requires the "train" extra.

    Parameters
    ----------
    scenes
        One or more cubes, arrays, files or directories.
    labels
        A mask array or a label file for each scene, one polygon file for all, or a directory of
        files that are named like the scenes. By default they are found in or beside each file.
    simulated
        Train the unsupervised model on this many simulated scenes, instead of on `scenes`.
    method
        "default" or "paper".
    classes
        The label classes that are oil, if their names are ambiguous.
    forest_pixels
        Maximum number of training pixels for the forest.
    epochs
        Training epochs of the network. Defaults to 50 for the paper's method, and is otherwise
        derived from the number of tiles.
    seed
        Seed of all random number generators.
    sensor, wavelengths, quantity, time, transform, crs
        Metadata that the scenes lack, as in `read`. `transform` requires a single scene.
    device
        "auto", "cpu", "cuda" or "cuda:N". Defaults to the value of `slickscope.use_device`.
    progress
        Called with a step name and the completed fraction.

    Returns
    -------
    Model
        The model. Its method ``save(path)`` stores it.
    """
    settings = TrainSettings.from_arguments(locals())
    from slickscope.hyperspectral.io.datasets import find_labelled_cubes
    from slickscope.hyperspectral.training import trainer
    from slickscope.hyperspectral.training.splits import DatasetSplit

    device = resolve_device(device)
    georeference = Georeference.from_arguments(transform, crs)
    has_scenes = not isinstance(scenes, Sequence) or len(scenes) > 0
    if has_scenes == bool(settings.simulated):
        raise UsageError("specify either labelled scenes or `simulated`.")
    if settings.simulated:
        return trainer.train_unsupervised_model(settings, progress, device)
    sources = find_labelled_cubes(scenes, labels, settings, georeference)
    split = DatasetSplit(settings.seed, get_preset(settings.method).split_fractions)
    return trainer.train_supervised_model(sources, split, settings, progress, device)


@validate_arguments
def evaluate(
    labelled: ScenesLike,
    *,
    labels: LabelsLike | None = None,
    model: ModelLike | None = None,
    split: str = EvaluateSettings.split,
    method: str | None = EvaluateSettings.method,
    classes: str | Sequence[str] | None = EvaluateSettings.classes,
    forest_pixels: int = EvaluateSettings.forest_pixels,
    epochs: int | None = EvaluateSettings.epochs,
    seed: int = EvaluateSettings.seed,
    sensor: str | None = EvaluateSettings.sensor,
    wavelengths: WavelengthsLike | None = EvaluateSettings.wavelengths,
    quantity: str | None = EvaluateSettings.quantity,
    time: datetime | str | None = EvaluateSettings.time,
    transform: TransformLike | None = None,
    crs: CrsLike | None = None,
    device: str | None = None,
    progress: ProgressCallback = ignore_progress,
) -> StageEvaluation:
    """Score a model on labelled scenes, or train on part of them and score the remainder.

    Parameters
    ----------
    labelled
        One or more cubes, arrays, files or directories.
    labels
        The labels of the scenes, as in `train`.
    model
        A trained model or its path, which is scored on every scene.
    split
        Without `model`: "scenes" tests on held-out scenes, and "tiles" on held-out tiles of every
        scene. "none" scores unsupervised detection on every scene.
    method, classes, forest_pixels, epochs, seed
        As in `train`.
    sensor, wavelengths, quantity, time, transform, crs
        Metadata that the scenes lack, as in `read`. `transform` requires a single scene.
    device
        "auto", "cpu", "cuda" or "cuda:N". Defaults to the value of `slickscope.use_device`.
    progress
        Called with a step name and the completed fraction.

    Returns
    -------
    StageEvaluation
        The scores of the forest alone and with the network. Its method ``write`` stores them.
    """
    settings = EvaluateSettings.from_arguments(locals())
    from slickscope.hyperspectral.evaluation import create_evaluation_split, evaluate_detector
    from slickscope.hyperspectral.io.datasets import find_labelled_cubes
    from slickscope.hyperspectral.models.detector import load_detector
    from slickscope.hyperspectral.training.splits import DatasetSplit
    from slickscope.hyperspectral.training.trainer import train_supervised_model

    device = resolve_device(device)
    georeference = Georeference.from_arguments(transform, crs)
    if model is not None and settings.split == "tiles":
        raise UsageError(
            "`split='tiles'` cannot be used with `model`, which is scored on all data."
        )
    sources = find_labelled_cubes(labelled, labels, settings, georeference)
    dataset_split = DatasetSplit.create_test_only(settings.seed)
    if model is None and settings.split != "none":
        dataset_split = create_evaluation_split(settings, len(sources))
        model = train_supervised_model(sources, dataset_split, settings, progress, device)
    detector = load_detector(model, settings.method, device)
    return evaluate_detector(detector, sources, dataset_split, settings, progress)


@validate_arguments
def simulate(
    output_directory: PathLike,
    *,
    count: int = SimulateSettings.count,
    size: str | tuple[int, int] = SimulateSettings.size,
    quantity: str = SimulateSettings.quantity,
    seed: int = SimulateSettings.seed,
    overwrite: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> list[dict[str, Any]]:
    """Write simulated ENVI cubes with AVIRIS's bands, each with its ground-truth mask.

    Parameters
    ----------
    output_directory
        The directory to write.
    count
        Number of scenes. Every fourth is oil-free.
    size
        Width and height in pixels, from 32 to 2048, as a pair or as text such as "320x240".
    quantity
        "reflectance" or "radiance".
    seed
        Seed of all random number generators.
    overwrite
        Whether to replace an existing, unmodified dataset.
    progress
        Called with a step name and the completed fraction.

    Returns
    -------
    list of dict
        Each scene's "name", "oil" (whether it contains any) and "oil_area_m2".
    """
    settings = SimulateSettings.from_arguments(locals())
    from slickscope.hyperspectral.simulation.dataset import write_dataset

    return write_dataset(output_directory, settings, progress, overwrite=overwrite)
