"""Conventions that every exported function follows."""

import importlib
import inspect
import re
from annotationlib import Format

import pytest
import typer.main

import slickscope
from slickscope.cli import create_cli
from slickscope.core.errors import UsageError

SENSORS = ("radar", "hyperspectral", "photo", "fluorescence")
PACKAGES = [
    slickscope,
    *(importlib.import_module(f"slickscope.{name}") for name in (*SENSORS, "report", "app")),
]
FUNCTIONS = {
    f"{package.__name__}.{name}": getattr(package, name)
    for package in PACKAGES
    for name in package.__all__
    if inspect.isfunction(getattr(package, name))
}
# Options about printing, writing and batches, which Python callers control themselves.
INTERFACE_OPTIONS = {"output", "overwrite", "json", "resume", "scheduler", "workers", "plots"}
KEYWORDS_BY_OPTION = {"point": "points"}


def get_parameters(function):
    return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters


@pytest.mark.parametrize("name", FUNCTIONS)
def test_parameters_are_explicit_and_documented(name):
    docstring = inspect.getdoc(FUNCTIONS[name])
    for parameter in get_parameters(FUNCTIONS[name]).values():
        assert parameter.kind is not parameter.VAR_KEYWORD
        assert re.search(rf"^(\w+, )*{parameter.name}(,|$| :)", docstring, re.MULTILINE), parameter


@pytest.mark.parametrize("sensor", SENSORS)
def test_every_option_is_a_keyword_of_the_same_function(sensor):
    for command_name, command in (
        typer.main.get_command(create_cli(sensor)).commands[sensor].commands.items()
    ):
        keywords = get_parameters(FUNCTIONS[f"slickscope.{sensor}.{command_name}"])
        flags = (flag for option in command.params for flag in option.opts if flag[:2] == "--")
        names = {flag[2:].replace("-", "_") for flag in flags} - INTERFACE_OPTIONS
        expected_keywords = {KEYWORDS_BY_OPTION.get(name, name) for name in names}
        assert expected_keywords <= keywords.keys(), command_name


@pytest.mark.parametrize(
    "name",
    [name for name, function in FUNCTIONS.items() if "overwrite" in get_parameters(function)],
)
def test_overwrite_must_be_a_boolean(name):
    with pytest.raises(UsageError) as error:
        FUNCTIONS[name](overwrite="no")
    assert error.value.parameter == "overwrite"
