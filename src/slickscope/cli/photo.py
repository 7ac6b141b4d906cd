"""The `slickscope photo` commands."""

import os
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from slickscope import photo
from slickscope.cli.batch import BatchOptions
from slickscope.cli.common import evaluate_and_save, make_simulate_command, train_and_save
from slickscope.cli.console import print_result, print_warning, show_progress_bars
from slickscope.cli.options import (
    Device,
    Json,
    OutputDirectory,
    OutputModel,
    Overwrite,
    Resume,
    Scheduler,
    ScoresDirectory,
    Workers,
    declare_argument,
    with_flags,
    with_settings,
)
from slickscope.cli.photo_text import format_audit, format_comparison, format_scores
from slickscope.core.io.atomic import check_output_directory
from slickscope.core.io.manifest import AUDIT_MANIFEST, COMPARISON_MANIFEST
from slickscope.photo.settings import (
    CompareSettings,
    DetectSettings,
    EvaluateSettings,
    LabelSettings,
    OutlineSettings,
    SimulateSettings,
    TrainSettings,
)
from slickscope.photo.synthesis.settings import SynthesisSettings

if TYPE_CHECKING:
    from slickscope.core.execution.batch import DetectFunction

FFMPEG_LOG_QUIET = "-8"
DATASET_HELP = "YOLO-seg, COCO, Labelme, images with masks, or PNG cutouts."

app = typer.Typer(no_args_is_help=True)

Dataset = Annotated[Path, declare_argument("DATASET", DATASET_HELP)]
Datasets = Annotated[list[Path], declare_argument("DATASET...", DATASET_HELP)]
Backgrounds = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Oil-free photos of the sea. Default: simulated.")
]
TrainedModel = Annotated[
    Path, typer.Option("--model", metavar="M", help="A model from 'photo train'.")
]


@app.command()
@with_settings(OutlineSettings)
def outline(
    photo_path: Annotated[Path, declare_argument("PHOTO")],
    *,
    output: OutputDirectory,
    point: Annotated[
        list[str] | None, typer.Option(metavar="X,Y", help="A point on the oil. Repeatable.")
    ] = None,
    water: Annotated[
        list[str] | None, typer.Option(metavar="X,Y", help="A point that is not oil. Repeatable.")
    ] = None,
    overwrite: Overwrite = False,
    json: Json = False,
    settings: OutlineSettings,
) -> None:
    """Outline one spill from a box or points, and write a result directory with its cutout."""
    from slickscope.core.execution.batch import DetectionJob

    _silence_video_decoder()
    outline_file = partial(photo.outline, points=point or (), water=water or (), **asdict(settings))
    batch = BatchOptions(output, overwrite=overwrite, json=json)
    batch.run_jobs(DetectionJob.from_paths([photo_path]), lambda: outline_file, settings)


@app.command()
@with_settings(LabelSettings)
def audit(
    dataset: Dataset,
    *,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="DIR", help="Also write contact sheets here."),
    ] = None,
    overwrite: Overwrite = False,
    json: Json = False,
    workers: Workers = None,
    settings: LabelSettings,
) -> None:
    """Count a labelled dataset, and find its invalid labels and its duplicates across splits."""
    if output:
        check_output_directory(output, AUDIT_MANIFEST, overwrite=overwrite)
    result = photo.audit(dataset, workers=workers, **asdict(settings))
    if output:
        result.write(output, overwrite=overwrite)
    print_result(json, result.summary, *format_audit(result.summary))


@app.command()
@with_settings(SynthesisSettings)
def synthesize(
    datasets: Datasets,
    *,
    output: OutputDirectory,
    backgrounds: Backgrounds = None,
    overwrite: Overwrite = False,
    json: Json = False,
    workers: Workers = None,
    resume: Resume = False,
    scheduler: Scheduler = None,
    settings: SynthesisSettings,
) -> None:
    """Paste spills on backgrounds, and write a dataset. A,B is a range to draw values from."""
    with show_progress_bars() as progress:
        summary = photo.synthesize(
            datasets,
            output,
            backgrounds=backgrounds,
            overwrite=overwrite,
            resume=resume,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
            warn=print_warning,
            **asdict(settings),
        )
    split_counts = ", ".join(f"{count} {name}" for name, count in summary["images"].items())
    message = (
        f"Wrote the dataset to {output}. Images: {split_counts}. Oil-free: {summary['clean']}."
    )
    print_result(json, {"folder": output, **summary}, message)


@app.command()
@with_settings(TrainSettings)
def train(
    datasets: Datasets,
    *,
    output: OutputModel,
    backgrounds: Backgrounds = None,
    overwrite: Overwrite = False,
    json: Json = False,
    device: Device = "auto",
    settings: TrainSettings,
) -> None:
    """Train a detector. The model file contains its training curves, as curves.png."""
    start_time_s = time.monotonic()  # before the imports that `photo.train` triggers
    train_model = partial(
        photo.train,
        datasets,
        backgrounds=backgrounds,
        device=device,
        start_time_s=start_time_s,
        warn=print_warning,
        **asdict(settings),
    )
    model = train_and_save(train_model, output, overwrite=overwrite)
    lines = [f"Wrote {output}."]
    if validation_scores := model.scores["validation"]:
        lines.append(f"On held-out photos ({model.scores['data']}):")
        lines += format_scores(validation_scores)
    print_result(json, {"model": output, **model.get_card()}, *lines)


@app.command()
@with_settings(CompareSettings)
def compare(
    dataset: Dataset,
    *,
    test: Annotated[Path, typer.Option(metavar="DATASET", help="The labelled test photos.")],
    output: OutputDirectory,
    backgrounds: Backgrounds = None,
    overwrite: Overwrite = False,
    json: Json = False,
    device: Device = "auto",
    settings: CompareSettings,
) -> None:
    """Compare training on real photos, with backgrounds, and with each method's synthesis."""
    check_output_directory(output, COMPARISON_MANIFEST, overwrite=overwrite)
    with show_progress_bars() as progress:
        comparison = photo.compare(
            dataset,
            test=test,
            backgrounds=backgrounds,
            device=device,
            progress=progress,
            warn=print_warning,
            **asdict(settings),
        )
    comparison.write(output, overwrite=overwrite)
    print_result(json, comparison.scores, *format_comparison(comparison.scores))


@app.command()
@with_settings(DetectSettings)
@with_flags(BatchOptions, "batch")
def detect(
    inputs: Annotated[
        list[Path], declare_argument("PHOTO...", "Photos, GeoTIFFs, videos or directories.")
    ],
    *,
    model: TrainedModel,
    batch: BatchOptions,
    settings: DetectSettings,
) -> None:
    """Detect oil, and write a result directory for each photo or video."""
    from slickscope.core.execution.batch import DetectionJob
    from slickscope.core.io.images import IMAGE_SUFFIXES
    from slickscope.photo.io.discovery import find_photos
    from slickscope.photo.io.video import VIDEO_SUFFIXES

    _silence_video_decoder()
    jobs = DetectionJob.from_paths(find_photos(inputs, IMAGE_SUFFIXES + VIDEO_SUFFIXES))
    create_function = partial(_create_detect_function, model, settings, batch.device)
    batch.run_jobs(jobs, create_function, settings, model)


@app.command()
@with_settings(EvaluateSettings)
def evaluate(
    labelled: Annotated[list[Path], declare_argument("LABELLED...", "Labelled datasets.")],
    *,
    model: TrainedModel,
    output: ScoresDirectory = None,
    overwrite: Overwrite = False,
    json: Json = False,
    workers: Workers = None,
    device: Device = "auto",
    settings: EvaluateSettings,
) -> None:
    """Score a model against labels."""
    evaluate_model = partial(
        photo.evaluate,
        labelled,
        model=model,
        device=device,
        workers=workers,
        warn=print_warning,
        **asdict(settings),
    )
    scores = evaluate_and_save(evaluate_model, output, overwrite=overwrite)
    print_result(json, scores, *format_scores(scores))


app.command()(make_simulate_command(photo, SimulateSettings))


def _create_detect_function(
    model_path: Path, settings: DetectSettings, device: str
) -> DetectFunction:
    """Load the model once, in the process that will run the jobs."""
    from slickscope.core.detector import resolve_detector
    from slickscope.photo.models.detector import PhotoDetector

    detector = resolve_detector(PhotoDetector, model_path, method=settings.method, device=device)
    return partial(photo.detect, model=detector, **asdict(settings))


def _silence_video_decoder() -> None:
    """Suppress FFmpeg's and OpenCV's logs about a corrupt video, which gets its own warning."""
    import cv2

    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", FFMPEG_LOG_QUIET)
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
