"""The `slickscope fluorescence` commands."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from slickscope import fluorescence
from slickscope.cli.common import evaluate_and_save, make_simulate_command, train_and_save
from slickscope.cli.console import format_metric_lines, print_error, print_result, print_warning
from slickscope.cli.options import (
    Json,
    OutputDirectory,
    OutputModel,
    Overwrite,
    ScoresDirectory,
    declare_argument,
    with_settings,
)
from slickscope.core.io.atomic import check_output_directory
from slickscope.core.io.manifest import RESULT_MANIFEST
from slickscope.fluorescence.settings import (
    EvaluateSettings,
    IdentifySettings,
    MatchSettings,
    ReadSettings,
    SimulateSettings,
    TrainSettings,
)

if TYPE_CHECKING:
    from slickscope.fluorescence.pipeline.results import Findings

app = typer.Typer(no_args_is_help=True)

CLASSIFICATION_METRICS = ("accuracy", "precision", "recall", "f1", "kappa")
VERDICT_METRICS = ("match", "wrong_match", "inconclusive", "unknown")
TABLE2_METRICS = {
    "OA": "accuracy",
    "Max": "max_accuracy",
    "Min": "min_accuracy",
    "Precision": "precision",
    "Recall": "recall",
    "F1": "f1",
    "Kappa": "kappa",
}
TABLE2_CELL_WIDTH = 10
SPECTRA_HELP = "Spectra tables, instrument files, or directories of them."
Plots = Annotated[
    bool, typer.Option("--plots", help="Also plot each measurement over its best candidates.")
]


@app.command()
@with_settings(ReadSettings)
def convert(
    files: Annotated[list[Path], declare_argument("FILE...", SPECTRA_HELP)],
    *,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="TABLE.csv", help="The table to write.")
    ],
    overwrite: Overwrite = False,
    json: Json = False,
    settings: ReadSettings,
) -> None:
    """Convert instrument files to one spectra table."""
    from slickscope.fluorescence.structures import serialize_inputs

    errors: list[str] = []
    spectra = fluorescence.convert(
        files,
        output,
        overwrite=overwrite,
        warn=print_warning,
        on_error=errors.append,
        **asdict(settings),
    )
    first_nm, last_nm = spectra.wavelength_nm[[0, -1]]
    summary = {
        "table": output,
        "spectra": len(spectra),
        "wavelength_nm": [first_nm, last_nm],
        "inputs": serialize_inputs(spectra.inputs),
        "refused": errors,
    }
    message = f"Wrote {output}, from {first_nm:g} to {last_nm:g} nm. Spectra: {len(spectra)}."
    print_result(json, summary, message)
    _exit_on_errors(errors)


@app.command()
@with_settings(TrainSettings)
def train(
    tables: Annotated[list[Path], declare_argument("TABLE...", SPECTRA_HELP)],
    *,
    output: OutputModel,
    overwrite: Overwrite = False,
    json: Json = False,
    settings: TrainSettings,
) -> None:
    """Train a model on a library of reference oils."""
    model = train_and_save(
        lambda progress: fluorescence.train(tables, warn=print_warning, **asdict(settings)),
        output,
        overwrite=overwrite,
    )
    scores = model.scores
    lines = [f"Wrote {output}: {len(scores['classes'])} classes, from {scores['samples']} samples."]
    if scores["unlabelled"]:
        lines.append(
            f"Used {scores['unlabelled_used']} of {scores['unlabelled']} unlabelled measurements."
        )
    lines.append("To estimate its accuracy on other oils, run: slickscope fluorescence evaluate")
    print_result(json, {"model": output, **model.get_card()}, *lines)


@app.command()
@with_settings(IdentifySettings)
def identify(
    spectra: Annotated[list[Path], declare_argument("SPECTRA...", SPECTRA_HELP)],
    *,
    model: Annotated[Path, typer.Option("--model", metavar="M", help="A trained model.")],
    output: OutputDirectory,
    standards: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Library samples measured again, to correct for drift."),
    ] = None,
    plots: Plots = False,
    overwrite: Overwrite = False,
    json: Json = False,
    settings: IdentifySettings,
) -> None:
    """Identify the class of oil of each measurement."""
    check_output_directory(output, RESULT_MANIFEST, overwrite=overwrite)
    identifications = fluorescence.identify(
        spectra, model, standards=standards, warn=print_warning, **asdict(settings)
    )
    identifications.write(output, overwrite=overwrite, plots=plots)
    _print_findings(identifications, output, as_json=json)


@app.command()
@with_settings(MatchSettings)
def match(
    spill: Annotated[list[Path], declare_argument("SPILL...", SPECTRA_HELP)],
    *,
    suspects: Annotated[
        list[Path],
        typer.Option(metavar="TABLE", help="The suspects' spectra, preferably with replicates."),
    ],
    output: OutputDirectory,
    library: Annotated[
        list[Path] | None,
        typer.Option(metavar="TABLE", help="Reference oils, to estimate the false-match rate."),
    ] = None,
    plots: Plots = False,
    overwrite: Overwrite = False,
    json: Json = False,
    settings: MatchSettings,
) -> None:
    """Rank suspect sources against a spill."""
    check_output_directory(output, RESULT_MANIFEST, overwrite=overwrite)
    matches = fluorescence.match(
        spill, suspects, library=library, warn=print_warning, **asdict(settings)
    )
    matches.write(output, overwrite=overwrite, plots=plots)
    _print_findings(matches, output, as_json=json)


@app.command()
@with_settings(EvaluateSettings)
def evaluate(
    labelled: Annotated[list[Path], declare_argument("LABELLED...", SPECTRA_HELP)],
    *,
    output: ScoresDirectory = None,
    model: Annotated[
        Path | None,
        typer.Option("--model", metavar="M", help="Score this model on all labelled spectra."),
    ] = None,
    overwrite: Overwrite = False,
    json: Json = False,
    settings: EvaluateSettings,
) -> None:
    """Score a model, or cross-validate. With --method paper, reproduce the paper's Table 2."""
    run_evaluation = partial(
        fluorescence.evaluate, labelled, model, warn=print_warning, **asdict(settings)
    )
    scores = evaluate_and_save(run_evaluation, output, overwrite=overwrite)
    if "table2" in scores:
        lines = _format_table2(scores)
    else:
        lines = format_metric_lines(scores, CLASSIFICATION_METRICS + VERDICT_METRICS)
    lines.append(f"{scores['measurements']} measurements of {scores['samples']} samples")
    if overlap_count := scores.get("familiar_samples"):
        lines.append(
            f"The model was trained on {overlap_count} of them, so the scores may be overestimated."
        )
    print_result(json, scores, *lines)


app.command()(make_simulate_command(fluorescence, SimulateSettings, "spills"))


def _print_findings(findings: Findings[Any], output_directory: Path, *, as_json: bool) -> None:
    summary = {"folder": output_directory, **findings.get_summary()}
    print_result(as_json, summary, *(finding.format_summary() for finding in findings))
    _exit_on_errors(findings.errors)


def _exit_on_errors(errors: Sequence[str]) -> None:
    """Print each error, and exit with status 1 if there is any."""
    for message in errors:
        print_error(message)
    if errors:
        raise typer.Exit(1)


def _format_table2(scores: Mapping[str, Any]) -> list[str]:
    """Format a line per column of the paper's table."""
    names = [f"{column['model']}, {column['data']}" for column in scores["table2"]]
    name_width = max(map(len, names))
    headers = "".join(header.rjust(TABLE2_CELL_WIDTH) for header in TABLE2_METRICS)
    lines = [f"Means of {scores['runs']} runs".ljust(name_width) + headers]
    for name, column in zip(names, scores["table2"], strict=True):
        cells = "".join(f"{column[key]:>{TABLE2_CELL_WIDTH}.2%}" for key in TABLE2_METRICS.values())
        lines.append(name.ljust(name_width) + cells)
    return lines
