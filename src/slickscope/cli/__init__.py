"""The command line.

Only the requested command's module is imported, and it imports the library only when it runs.
"""

import sys
from importlib import import_module
from typing import Annotated, NamedTuple

import typer

from slickscope import __version__
from slickscope.cli.console import print_error
from slickscope.cli.startup import configure_process
from slickscope.core.errors import SlickscopeError, UsageError


class CommandSpec(NamedTuple):
    attribute: str  # in the module of the command's name: a function, or a Typer of subcommands
    help: str


COMMANDS = {
    "demo": CommandSpec("demo", "Simulate a spill for all sensors and write its report."),
    "report": CommandSpec("report", "Write the incident report and its GIS exports."),
    "app": CommandSpec("serve", "Serve the web app until Ctrl-C."),
    "radar": CommandSpec("app", "Detect oil slicks in marine radar and SAR data."),
    "hyperspectral": CommandSpec("app", "Detect oil in hyperspectral flight lines."),
    "photo": CommandSpec("app", "Outline and detect spills, and synthesize training data."),
    "fluorescence": CommandSpec("app", "Identify the class and source of an oil from its spectra."),
}


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit: with 1 for an invalid input or output, and 2 for invalid usage."""
    configure_process()
    arguments = sys.argv[1:] if arguments is None else arguments
    command_name = next((argument for argument in arguments if argument in COMMANDS), None)
    try:
        create_cli(command_name)(arguments, prog_name="slickscope")
    except (SlickscopeError, OSError) as error:  # OSError: for example, stdout is on a full disk
        print_error(error)
        sys.exit(2 if isinstance(error, UsageError) else 1)


def create_cli(command_name: str | None) -> typer.Typer:
    """Load `command_name`. The other commands are placeholders that `--help` lists."""
    cli = typer.Typer(
        help="Find, map and identify oil spills.",
        callback=_declare_global_options,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for name, spec in COMMANDS.items():
        if name != command_name:
            cli.command(name, help=spec.help)(lambda: None)
            continue
        command = getattr(import_module(f"{__name__}.{name}"), spec.attribute)
        if isinstance(command, typer.Typer):
            cli.add_typer(command, name=name, help=spec.help)
        else:
            cli.command(name, help=spec.help)(command)
    return cli


def _show_version(is_requested: bool) -> None:  # noqa: FBT001 (Typer passes it by position)
    if is_requested:
        print(f"slickscope {__version__}")
        raise typer.Exit


def _declare_global_options(
    *,
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    pass
