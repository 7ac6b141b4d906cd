"""The `slickscope hyperspectral` commands."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from slickscope import hyperspectral
from slickscope.cli.batch import BatchOptions
from slickscope.cli.common import evaluate_and_save, make_simulate_command, train_and_save
from slickscope.cli.console import print_result
from slickscope.cli.options import (
    Device,
    Json,
    ModelFile,
    OutputModel,
    Overwrite,
    ScoresDirectory,
    declare_argument,
    with_flags,
    with_settings,
)
from slickscope.cli.startup import import_without
from slickscope.hyperspectral.settings import (
    DetectSettings,
    EvaluateSettings,
    SimulateSettings,
    TrainSettings,
)

if TYPE_CHECKING:
    from slickscope.core.execution.batch import DetectFunction

app = typer.Typer(no_args_is_help=True)

COLUMN_TITLES = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "auc": "AUC",
    "poor_tile_share": "Poor tiles",
}
ROW_TITLE_WIDTH = 14
COLUMN_WIDTH = 11
# LightGBM imports these if they are installed, which takes longer than detection in a small cube.
LIGHTGBM_OPTIONAL_IMPORTS = ("sklearn", "pandas", "dask", "joblib")

Labels = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE_OR_DIR",
        help="A mask, GeoJSON polygons, or a directory of either, named like the scenes. Default: "
        "a MAT file's map variable, or NAME_mask.png or NAME.geojson beside the scene.",
    ),
]


@app.command()
@with_settings(DetectSettings)
@with_flags(BatchOptions, "batch")
def detect(
    cubes: Annotated[
        list[Path], declare_argument("CUBE...", "ENVI, GeoTIFF, MAT or .npy files, or directories.")
    ],
    *,
    model: ModelFile = None,
    batch: BatchOptions,
    settings: DetectSettings,
) -> None:
    """Detect oil, and write a result directory for each cube. The default needs no labels."""
    from slickscope.core.execution.batch import DetectionJob
    from slickscope.hyperspectral.io.readers import find_cube_paths, get_cube_stem

    jobs = DetectionJob.from_paths(find_cube_paths(cubes), get_cube_stem)
    if not batch.scheduler:
        import_without("lightgbm", *LIGHTGBM_OPTIONAL_IMPORTS)
    create_detect_function = partial(_create_detect_function, model, settings, batch.device)
    batch.run_jobs(jobs, create_detect_function, settings, model)


@app.command()
@with_settings(TrainSettings)
def train(
    scenes: Annotated[
        list[Path] | None, declare_argument("SCENE...", "Cubes, or directories of cubes.")
    ] = None,
    *,
    output: OutputModel,
    labels: Labels = None,
    overwrite: Overwrite = False,
    json: Json = False,
    device: Device = "auto",
    settings: TrainSettings,
) -> None:
    """Train a forest and a network on labelled scenes."""
    train_model = partial(
        hyperspectral.train, scenes or (), labels=labels, device=device, **asdict(settings)
    )
    model = train_and_save(train_model, output, overwrite=overwrite)
    scores = model.scores["validation"]
    f1_score = _format_score(scores["dice"])
    print_result(
        json,
        {"model": output, **model.get_card()},
        f"Wrote {output}. F1 is {f1_score} on {scores['tiles']} validation tiles.",
        "To estimate the accuracy on other flights, run: slickscope hyperspectral evaluate",
    )


@app.command()
@with_settings(EvaluateSettings)
def evaluate(
    labelled: Annotated[
        list[Path], declare_argument("LABELLED...", "Cubes, or directories of cubes.")
    ],
    *,
    output: ScoresDirectory = None,
    model: Annotated[
        Path | None,
        typer.Option("--model", metavar="M", help="Score this model on every scene."),
    ] = None,
    labels: Labels = None,
    overwrite: Overwrite = False,
    json: Json = False,
    device: Device = "auto",
    settings: EvaluateSettings,
) -> None:
    """Score a model, or train one on part of the scenes and score it on the remainder.

    The forest is scored alone, and with the network.
    """
    evaluate_model = partial(
        hyperspectral.evaluate,
        labelled,
        labels=labels,
        model=model,
        device=device,
        **asdict(settings),
    )
    scores = evaluate_and_save(evaluate_model, output, overwrite=overwrite)
    print_result(json, scores, *_format_score_table(scores), *_format_score_notes(scores))


app.command()(make_simulate_command(hyperspectral, SimulateSettings))


def _create_detect_function(
    model_path: Path | None, settings: DetectSettings, device: str
) -> DetectFunction:
    from slickscope.hyperspectral.models.detector import load_detector

    detector = load_detector(model_path, settings.method, device)
    return partial(hyperspectral.detect, model=detector, **asdict(settings))


def _format_score_table(scores: Mapping[str, Any]) -> list[str]:
    from slickscope.hyperspectral.evaluation import STAGE_TITLES

    rows = {"": list(COLUMN_TITLES.values())}
    for stage, title in STAGE_TITLES.items():
        rows[title] = [_format_score(scores[stage][metric]) for metric in COLUMN_TITLES]
    return [
        title.ljust(ROW_TITLE_WIDTH) + "".join(cell.rjust(COLUMN_WIDTH) for cell in cells)
        for title, cells in rows.items()
    ]


def _format_score_notes(scores: Mapping[str, Any]) -> list[str]:
    from slickscope.hyperspectral.evaluation import NETWORK_STAGE, POOR_TILE_F1

    notes = [
        f"Scenes tested: {scores['frames']}. "
        f"Poor tiles contain oil and have an F1 below {POOR_TILE_F1}."
    ]
    if interval := scores[NETWORK_STAGE]["f1_interval"]:
        lower, upper = interval
        notes.append(f"With the CNN, the 95% interval of F1 is {lower:.3f} to {upper:.3f}.")
    if training_scene_count := scores["familiar_scenes"]:
        notes.append(
            f"The model was trained on {training_scene_count} of these scenes, so the scores may "
            "overestimate its accuracy on a new flight."
        )
    return notes


def _format_score(score: float | None) -> str:
    return "n/a" if score is None else f"{score:.4f}"
