"""The `slickscope report` command."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from slickscope.cli.console import print_result
from slickscope.cli.options import Json, Overwrite, declare_argument
from slickscope.cli.startup import import_without

ResultDirectories = Annotated[
    list[Path], declare_argument("DIR...", "Directories that contain results at any depth.")
]
OutputPage = Annotated[
    Path,
    typer.Option(
        "-o",
        "--output",
        metavar="PAGE.html",
        help="The HTML page. The exports are written to the same directory.",
    ),
]
Title = Annotated[
    str | None, typer.Option("--title", metavar="TEXT", help="The name of the incident.")
]


def report(
    directories: ResultDirectories,
    *,
    output: OutputPage,
    title: Title = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    import_without("pyogrio.raw", "pandas", "geopandas")
    from slickscope.report import api

    outcome = api.report(directories, output, overwrite=overwrite, title=title)
    file_lines = [f"Wrote {path}" for path in outcome.files]
    print_result(json, asdict(outcome), *outcome.summary, *file_lines)
