"""Options that mean the same in every command, and options generated from a `Settings` class."""

from collections.abc import Callable
from dataclasses import MISSING, Field, fields
from functools import wraps
from inspect import Parameter, Signature, signature
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.models import ArgumentInfo

from slickscope.cli.console import format_message
from slickscope.core.execution.devices import resolve_device
from slickscope.core.settings import Settings, get_flag, get_option

type Command = Callable[..., None]

# Typer does not resolve `type` aliases, so these are plain assignments.
OutputDirectory = Annotated[
    Path, typer.Option("-o", "--output", metavar="DIR", help="The output directory.")
]
OutputModel = Annotated[
    Path, typer.Option("-o", "--output", metavar="MODEL", help="The model file to write.")
]
ScoresDirectory = Annotated[
    Path | None,
    typer.Option("-o", "--output", metavar="DIR", help="Also write the scores and plots here."),
]
ModelFile = Annotated[
    Path | None,
    typer.Option("--model", metavar="M", help="A trained model. Default: the bundled model."),
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace an existing output if it is unmodified.")
]
Json = Annotated[bool, typer.Option("--json", help="Print each result as one line of JSON.")]
Workers = Annotated[
    int | None,
    typer.Option(
        "--workers", min=1, metavar="N", help="Inputs to process in parallel. Default: CPU count."
    ),
]
Resume = Annotated[bool, typer.Option("--resume", help="Continue an interrupted run.")]
Scheduler = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help="Run on this Dask cluster, which must share the file system."
    ),
]
Device = Annotated[
    str,
    typer.Option(
        metavar="auto|cpu|cuda[:N]", help="The device that runs networks.", callback=resolve_device
    ),
]


def declare_argument(metavar: str, help: str | None = None) -> ArgumentInfo:
    """Declare an input path. Its reader rejects an unreadable one, so that a batch continues."""
    argument: ArgumentInfo = typer.Argument(metavar=metavar, help=help, readable=False)
    return argument


def with_settings(settings_type: type[Settings]) -> Callable[[Command], Command]:
    """Add an option for each field of `settings_type`, and pass the instance as `settings`."""

    def get_annotation(setting: Field[Any]) -> object:
        option = get_option(setting)
        metavar = option.metavar or "|".join(option.choices) or None
        flag = typer.Option(get_flag(setting), help=format_message(option.help), metavar=metavar)
        return Annotated[str | None if option.parse else setting.type, flag]

    return with_flags(settings_type, "settings", get_annotation)


def with_flags(
    dataclass_type: type,
    parameter_name: str,
    get_annotation: Callable[[Field[Any]], object] = attrgetter("type"),
) -> Callable[[Command], Command]:
    """Expand the command's dataclass parameter `parameter_name` into one option for each field."""
    field_parameters = [
        Parameter(
            field.name,
            Parameter.KEYWORD_ONLY,
            default=Parameter.empty if field.default is MISSING else field.default,
            annotation=get_annotation(field),
        )
        for field in fields(dataclass_type)
    ]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run_command(**arguments: object) -> None:
            values = {field.name: arguments.pop(field.name) for field in field_parameters}
            command(**arguments, **{parameter_name: dataclass_type(**values)})

        other_parameters = dict(signature(command).parameters)
        del other_parameters[parameter_name]
        parameters = [*other_parameters.values(), *field_parameters]
        run_command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        run_command.__annotations__ = {
            parameter.name: parameter.annotation for parameter in parameters
        }
        return run_command

    return decorate
