"""The `slickscope radar` commands."""

import time
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from slickscope import radar
from slickscope.cli.batch import BatchOptions
from slickscope.cli.common import evaluate_and_save, make_simulate_command, train_and_save
from slickscope.cli.console import format_score_lines, print_result, print_warning
from slickscope.cli.options import (
    Device,
    Json,
    ModelFile,
    OutputDirectory,
    OutputModel,
    Overwrite,
    ScoresDirectory,
    Workers,
    declare_argument,
    with_flags,
    with_settings,
)
from slickscope.radar.settings import (
    DetectSettings,
    EvaluateSettings,
    SimulateSettings,
    TrainSettings,
    WatchSettings,
)

if TYPE_CHECKING:
    from slickscope.core.execution.batch import DetectFunction

app = typer.Typer(no_args_is_help=True)


@app.command()
@with_settings(DetectSettings)
@with_flags(BatchOptions, "batch")
def detect(
    inputs: Annotated[
        list[Path],
        declare_argument("INPUT...", "WaMoS scans, images, arrays, GeoTIFFs or directories."),
    ],
    *,
    model: ModelFile = None,
    batch: BatchOptions,
    settings: DetectSettings,
) -> None:
    """Detect oil, and write a result directory for each input."""
    from slickscope.core.execution.batch import DetectionJob
    from slickscope.radar.io.discovery import group_sources

    sources = group_sources(inputs, group_images=settings.recording)
    jobs = [DetectionJob(source.name, source, source.paths) for source in sources]
    create_detect_function = partial(_create_detect_function, model, settings, batch.device)
    batch.run_jobs(jobs, create_detect_function, settings, model)


def _create_detect_function(
    model_path: Path | None, settings: DetectSettings, device: str
) -> DetectFunction:
    """Load the model once per process, and return a function from a `Source` to its result."""
    from slickscope.radar.io.readers import read_source
    from slickscope.radar.models.detector import apply_model_defaults

    detector, settings = apply_model_defaults(model_path, settings, device)
    return lambda source: radar.detect(
        read_source(source, settings), model=detector, device=device, **asdict(settings)
    )


@app.command()
@with_settings(WatchSettings)
def watch(
    input_directory: Annotated[
        Path, declare_argument("DIRECTORY", "The directory that the radar writes its scans to.")
    ],
    *,
    output: OutputDirectory,
    model: ModelFile = None,
    json: Annotated[bool, typer.Option("--json", help="Verdicts are always JSON.")] = False,
    device: Device = "auto",
    settings: WatchSettings,
) -> None:
    """Monitor a directory, and print one line of JSON per verdict until Ctrl-C."""
    with suppress(KeyboardInterrupt):
        updates = radar.watch(
            input_directory,
            output,
            model=model,
            device=device,
            warn=print_warning,
            **asdict(settings),
        )
        for update in updates:
            print(update.to_json_line(), flush=True)


@app.command()
@with_settings(TrainSettings)
def train(
    datasets: Annotated[
        list[Path] | None,
        declare_argument("DATASET...", "Labelme, COCO, YOLO-seg, or images with masks."),
    ] = None,
    *,
    output: OutputModel,
    implant: Annotated[
        list[Path] | None,
        typer.Option(metavar="RECORDING", help="Oil-free scans in which to implant slicks."),
    ] = None,
    overwrite: Overwrite = False,
    json: Json = False,
    device: Device = "auto",
    settings: TrainSettings,
) -> None:
    """Train a model. The model file contains its validation curves as curves.png."""
    start_time_s = time.monotonic()  # before `radar.train` is imported, which counts as training
    train_model = partial(
        radar.train,
        datasets or (),
        implant=implant or (),
        device=device,
        start_time_s=start_time_s,
        **asdict(settings),
    )
    model = train_and_save(train_model, output, overwrite=overwrite)
    print_result(
        json,
        {"model": output, **model.get_card()},
        f"Wrote {output}. Scores on its validation images ({model.scores['data']}):",
        *format_score_lines(model.scores["validation"]),
    )


@app.command()
@with_settings(EvaluateSettings)
def evaluate(
    datasets: Annotated[
        list[Path],
        declare_argument("LABELLED...", "Labelled images, or recordings with outlines."),
    ],
    *,
    output: ScoresDirectory = None,
    model: ModelFile = None,
    overwrite: Overwrite = False,
    json: Json = False,
    workers: Workers = None,
    device: Device = "auto",
    settings: EvaluateSettings,
) -> None:
    """Score a model on labelled data."""
    evaluate_model = partial(
        radar.evaluate, datasets, model=model, workers=workers, device=device, **asdict(settings)
    )
    scores = evaluate_and_save(evaluate_model, output, overwrite=overwrite)
    print_result(json, scores, *format_score_lines(scores))


app.command()(make_simulate_command(radar, SimulateSettings))
