"""The public functions of `slickscope.radar`."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

from slickscope.core.detection import Detection
from slickscope.core.errors import InputError, UsageError
from slickscope.core.execution.devices import resolve_device
from slickscope.core.execution.progress import (
    ProgressCallback,
    WarningCallback,
    emit_warning,
    ignore_progress,
)
from slickscope.core.geo.georeference import CrsLike, Georeference, TransformLike
from slickscope.core.io.paths import PathLike, to_paths
from slickscope.core.io.results import write
from slickscope.core.model_files import Model
from slickscope.core.series import Series
from slickscope.core.validation import validate_arguments
from slickscope.radar.io.discovery import Source, group_sources
from slickscope.radar.io.inputs import (
    RadarLike,
    apply_default_geometry,
    apply_georeference,
    load_radar_data,
)
from slickscope.radar.models.detector import ModelLike, apply_model_defaults, select_detector
from slickscope.radar.pipeline.monitoring import WatchUpdate, monitor_directory
from slickscope.radar.pipeline.stages import detect_oil
from slickscope.radar.settings import (
    DetectSettings,
    EvaluateSettings,
    ReadSettings,
    SimulateSettings,
    TrainSettings,
    WatchSettings,
)
from slickscope.radar.structures.recording import RadarData
from slickscope.radar.structures.stage_callback import StageCallback, ignore_stage

if TYPE_CHECKING:
    from slickscope.core.evaluation import Evaluation

__all__ = ["detect", "evaluate", "find_sources", "read", "simulate", "train", "watch", "write"]

type Pair = Sequence[float]


@validate_arguments
def read(
    source: RadarLike,
    *,
    transform: TransformLike | None = None,
    crs: CrsLike | None = None,
    geometry: str | None = ReadSettings.geometry,
    range_m: float | None = ReadSettings.range_m,
    inner_m: float = ReadSettings.inner_m,
    centre: Pair | str | None = ReadSettings.centre,
    position: Pair | str | None = ReadSettings.position,
    heading: float | None = ReadSettings.heading,
    time: datetime | str | None = ReadSettings.time,
    recording: bool = ReadSettings.recording,
    interval_s: float | None = ReadSettings.interval_s,
) -> RadarData:
    """Read one image, array or SAR raster, or the scans of one recording.

    A WaMoS header takes precedence over the metadata parameters.

    Parameters
    ----------
    source
        A file, a directory, an array, or a list of the files or arrays of one recording.
    transform
        Affine transform from (column, row) to `crs`, for a SAR image without a georeference.
        It implies ``geometry="map"``.
    crs
        Coordinate reference system of `transform`, which requires it.
    geometry
        "ppi", "polar" (one row per spoke) or "map" (SAR). Defaults to "map" for a GeoTIFF, to
        "polar" for a .npy file without a disc, and otherwise to "ppi".
    range_m
        Distance from the center to the nearest edge, or to the end of a polar array's last bin.
        Required for areas.
    inner_m
        Distance to the start of a polar array's first bin.
    centre
        Pixel (x, y) of the antenna. Detected by default.
    position
        Latitude and longitude of the antenna in degrees.
    heading
        True bearing in degrees of the top of the image or of the first spoke. Defaults to north.
    time
        Acquisition time of the first image. Without a time zone, it is UTC.
    recording
        Whether to average the images of a directory, or an array along its first axis.
    interval_s
        Time between the images of a recording. Required for drift.

    Returns
    -------
    Scan, Ppi, SarImage or Recording
        The data. A recording loads its scans on demand.
    """
    settings = ReadSettings.from_arguments(locals())
    georeference = Georeference.from_arguments(transform, crs)
    settings = apply_default_geometry(settings, georeference)
    return apply_georeference(load_radar_data(source, settings), georeference)


@validate_arguments
def find_sources(inputs: PathLike | Iterable[PathLike], *, recording: bool = False) -> list[Source]:
    """Group files and directories as the `detect` command does: one source per result.

    Parameters
    ----------
    inputs
        Files and directories. WaMoS scans form one recording per directory.
    recording
        Whether images also form one recording per directory.

    Returns
    -------
    list of Source
        Each has a `name`, and `paths` to pass to `detect`.
    """
    return group_sources(to_paths(inputs), group_images=recording)


@validate_arguments
def detect(
    data: RadarLike,
    *,
    model: ModelLike | None = None,
    transform: TransformLike | None = None,
    crs: CrsLike | None = None,
    geometry: str | None = DetectSettings.geometry,
    range_m: float | None = DetectSettings.range_m,
    inner_m: float = DetectSettings.inner_m,
    centre: Pair | str | None = DetectSettings.centre,
    position: Pair | str | None = DetectSettings.position,
    heading: float | None = DetectSettings.heading,
    time: datetime | str | None = DetectSettings.time,
    recording: bool = DetectSettings.recording,
    interval_s: float | None = DetectSettings.interval_s,
    method: str | None = DetectSettings.method,
    window: int = DetectSettings.window,
    min_area_m2: float = DetectSettings.min_area_m2,
    seed: int = DetectSettings.seed,
    device: str | None = None,
    show: StageCallback = ignore_stage,
) -> Detection | Series:
    """Detect oil slicks in marine radar scans or in a SAR image.

    Parameters
    ----------
    data
        A path, an array, or the result of `read`. A list of frames or arrays is averaged.
    model
        A trained model or its path. Defaults to the bundled model for `method` and the data.
    transform, crs
        Georeference of a SAR array. See `read`.
    geometry, range_m, inner_m, centre, position, heading, time, recording, interval_s
        Geometry and metadata that the data lacks. See `read`.
    method
        "default" (U-Net) or "paper" (YOLO11n-seg and an NGO threshold). Defaults to the model's.
    window
        Maximum number of scans in one average.
    min_area_m2
        Minimum area of a reported slick, if the data has a scale.
    seed
        Seed of the paper's threshold search.
    device
        "auto", "cpu", "cuda" or "cuda:N".
    show
        Called with the name and image of each stage. See `Stages`.

    Returns
    -------
    Detection or Series
        A series if `data` is a recording of more than one window.
    """
    settings = DetectSettings.from_arguments(locals())
    device = resolve_device(device)
    georeference = Georeference.from_arguments(transform, crs)
    settings = apply_default_geometry(settings, georeference)
    detector, settings = apply_model_defaults(model, settings, device)
    radar_data = apply_georeference(load_radar_data(data, settings), georeference)
    return detect_oil(radar_data, detector, settings, device, show)


@validate_arguments
def watch(
    input_directory: PathLike,
    output_directory: PathLike | None = None,
    *,
    model: ModelLike | None = None,
    every: int = WatchSettings.every,
    idle_s: float | None = WatchSettings.idle_s,
    geometry: str | None = WatchSettings.geometry,
    range_m: float | None = WatchSettings.range_m,
    inner_m: float = WatchSettings.inner_m,
    centre: Pair | str | None = WatchSettings.centre,
    position: Pair | str | None = WatchSettings.position,
    heading: float | None = WatchSettings.heading,
    time: datetime | str | None = WatchSettings.time,
    recording: bool = WatchSettings.recording,
    interval_s: float | None = WatchSettings.interval_s,
    method: str | None = WatchSettings.method,
    window: int = WatchSettings.window,
    min_area_m2: float = WatchSettings.min_area_m2,
    seed: int = WatchSettings.seed,
    device: str | None = None,
    warn: WarningCallback = emit_warning,
) -> Iterator[WatchUpdate]:
    """Detect oil in the newest scans of a directory while a marine radar writes to it.

    Parameters
    ----------
    input_directory
        The directory that the radar writes to.
    output_directory
        If specified, each verdict is appended to its `verdicts.jsonl` and replaces its `latest/`.
        An edited `latest/` is never replaced.
    model
        A trained model or its path. Defaults to the bundled model for `method`.
    every
        Number of new scans between verdicts.
    idle_s
        Stop after this time without a new scan. By default, the iterator never ends.
    geometry, range_m, inner_m, centre, position, heading, time, recording, interval_s
        Geometry and metadata that the data lacks. See `read`.
    method, window, min_area_m2, seed, device
        See `detect`.
    warn
        Called with a message for each file that cannot be read or written.

    Returns
    -------
    Iterator of WatchUpdate
        The detection and the tracks of each window.
    """
    settings = WatchSettings.from_arguments(locals())
    if not Path(input_directory).is_dir():
        raise InputError(f"{input_directory}: not a directory. Expected the radar's output.")
    if settings.geometry == "map":
        raise UsageError("`geometry='map'`: watch requires marine radar. Use detect for SAR.")
    detector = select_detector(model, settings.method, "marine", resolve_device(device))
    output_path = Path(output_directory) if output_directory else None
    return monitor_directory(Path(input_directory), output_path, detector, settings, warn)


@validate_arguments
def train(
    datasets: PathLike | Sequence[PathLike] = (),
    *,
    implant: PathLike | Sequence[PathLike] = (),
    simulated: int = TrainSettings.simulated,
    classes: Sequence[str] | str | None = TrainSettings.classes,
    method: str = TrainSettings.method,
    minutes: float = TrainSettings.minutes,
    steps: int | None = TrainSettings.steps,
    seed: int = TrainSettings.seed,
    geometry: str | None = TrainSettings.geometry,
    range_m: float | None = TrainSettings.range_m,
    inner_m: float = TrainSettings.inner_m,
    centre: Pair | str | None = TrainSettings.centre,
    position: Pair | str | None = TrainSettings.position,
    heading: float | None = TrainSettings.heading,
    time: datetime | str | None = TrainSettings.time,
    recording: bool = TrainSettings.recording,
    interval_s: float | None = TrainSettings.interval_s,
    device: str | None = None,
    progress: ProgressCallback = ignore_progress,
    start_time_s: float | None = None,
) -> Model:
    """Train a model on labelled data, on slicks implanted in oil-free scans, or on simulations.

    Parameters
    ----------
    datasets
        Directories of labelled images or recordings.
    implant
        Oil-free recordings or images in which to implant slicks.
    simulated
        Number of simulated scenes.
    classes
        The label classes that are oil, if their names are ambiguous.
    method
        "default" (U-Net) or "paper" (YOLO11n-seg).
    minutes
        Time limit of the complete call.
    steps
        Number of optimizer steps, instead of `minutes`. On one CPU type and thread count, the same
        `seed` then gives the same model.
    seed
        Seed of the generated samples, the validation split and the training.
    geometry, range_m, inner_m, centre, position, heading, time, recording, interval_s
        Geometry and metadata that the data lacks. See `read`.
    device
        "auto", "cpu", "cuda" or "cuda:N".
    progress
        Called with the name of a step and its completed fraction.
    start_time_s
        The `time.monotonic()` value from which `minutes` counts. Defaults to now.

    Returns
    -------
    Model
        The model. Store it with `save`.
    """
    settings = TrainSettings.from_arguments(locals())
    start_time_s = start_time_s or monotonic()
    from slickscope.radar.training.trainer import train_model

    return train_model(
        to_paths(datasets),
        to_paths(implant),
        settings,
        device=resolve_device(device),
        progress=progress,
        start_time_s=start_time_s,
    )


@validate_arguments
def evaluate(
    labelled: PathLike | Sequence[PathLike],
    *,
    model: ModelLike | None = None,
    classes: Sequence[str] | str | None = EvaluateSettings.classes,
    geometry: str | None = EvaluateSettings.geometry,
    range_m: float | None = EvaluateSettings.range_m,
    inner_m: float = EvaluateSettings.inner_m,
    centre: Pair | str | None = EvaluateSettings.centre,
    position: Pair | str | None = EvaluateSettings.position,
    heading: float | None = EvaluateSettings.heading,
    time: datetime | str | None = EvaluateSettings.time,
    recording: bool = EvaluateSettings.recording,
    interval_s: float | None = EvaluateSettings.interval_s,
    method: str | None = EvaluateSettings.method,
    window: int = EvaluateSettings.window,
    min_area_m2: float = EvaluateSettings.min_area_m2,
    seed: int = EvaluateSettings.seed,
    device: str | None = None,
    workers: int | None = None,
    progress: ProgressCallback = ignore_progress,
) -> Evaluation:
    """Score a model on labelled data, pooled by area.

    Parameters
    ----------
    labelled
        Directories of labelled images or recordings. Of a dataset with splits, only the test
        split is used, or else the validation split.
    model
        A trained model or its path. Defaults to the bundled model for `method` and the data.
    classes
        The label classes that are oil, if their names are ambiguous.
    geometry, range_m, inner_m, centre, position, heading, time, recording, interval_s
        Geometry and metadata that the data lacks. See `read`.
    method, window, min_area_m2, seed, device
        See `detect`.
    workers
        Number of scenes to process in parallel. Defaults to the CPU count.
    progress
        Called with the name of a step and its completed fraction.

    Returns
    -------
    Evaluation
        The pooled `scores`, and the metrics of each scene.
    """
    settings = EvaluateSettings.from_arguments(locals())
    from slickscope.radar.evaluation import evaluate_datasets

    device = resolve_device(device)
    detector, settings = apply_model_defaults(model, settings, device)
    return evaluate_datasets(
        to_paths(labelled),
        detector,
        settings,
        device=device,
        worker_count=workers,
        progress=progress,
    )


@validate_arguments
def simulate(
    output_directory: PathLike,
    *,
    count: int = SimulateSettings.count,
    scans: int = SimulateSettings.scans,
    geometry: str = SimulateSettings.geometry,
    seed: int = SimulateSettings.seed,
    overwrite: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> list[dict[str, Any]]:
    """Write a simulated dataset with ground truth.

    Parameters
    ----------
    output_directory
        The directory to write.
    count
        Number of scenes. Every fourth is oil-free.
    scans
        Number of scans per recording.
    geometry
        "ppi" for marine radar recordings and images, or "map" for SAR tiles.
    seed
        Seed of the scenes.
    overwrite
        Whether to replace an existing, unmodified dataset.
    progress
        Called with the name of a step and its completed fraction.

    Returns
    -------
    list of dict
        The name and ground truth of each scene.
    """
    settings = SimulateSettings.from_arguments(locals())
    from slickscope.radar.simulation.dataset import write_dataset

    return write_dataset(Path(output_directory), settings, progress, overwrite=overwrite)
