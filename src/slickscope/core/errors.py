"""The errors that Slickscope raises deliberately. Their messages are written for users.

A message refers to a parameter by its Python name in backticks, optionally with a value:
"`inner_m` requires `range_m`", "set `method='paper'`". Each interface renders these references
in its own notation with `format_parameters`.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

PARAMETER_REFERENCE = re.compile(r"`(?P<name>[a-z][a-z0-9_]*)(?:=(?P<value>[^`]*))?`")


class SlickscopeError(Exception):
    """The base class of Slickscope's errors."""

    @property
    def parameter(self) -> str | None:
        """The name of the first parameter that the message refers to, if any."""
        reference = PARAMETER_REFERENCE.search(str(self))
        return reference["name"] if reference else None


class InputError(SlickscopeError):
    """An input is invalid or unreadable. The message names the file and the cause."""


class OutputError(SlickscopeError):
    """An output cannot be written, or writing it would lose data."""


class UsageError(SlickscopeError):
    """An argument has the wrong type, is out of range or contradicts another argument."""


class ClusterError(SlickscopeError):
    """The scheduler connection was lost, or a task killed every worker that ran it."""


def format_parameters(message: str, format_reference: Callable[[str, str | None], str]) -> str:
    """Replace each parameter reference in `message` with `format_reference(name, value)`.

    `value` is the text after the equals sign, without quotes, or None if there is no value.
    """

    def format_match(reference: re.Match[str]) -> str:
        value = reference["value"]
        return format_reference(reference["name"], None if value is None else value.strip("'\""))

    return PARAMETER_REFERENCE.sub(format_match, message)


def format_plain_message(message: str) -> str:
    """Render the parameter references in `message` for images and reports."""
    return format_parameters(message, lambda name, value: f"{name} = {value}" if value else name)


@contextmanager
def add_error_context(source: object) -> Iterator[None]:
    """Prefix read errors with the name of `source`, so that parsers need no paths."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(f"{source}: "):
            raise
        raise InputError(f"{source}: {error}") from error
    except MemoryError:
        raise InputError(
            f"{source}: too large for the available memory. Split it into smaller files."
        ) from None
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"{source}: cannot be read ({cause}). Check the path.") from error


def strip_context_directories(message: str) -> str:
    """Reduce the absolute paths that `add_error_context` added to names, for storing `message`."""
    parts = message.split(": ")
    return ": ".join(Path(part).name if Path(part).is_absolute() else part for part in parts)


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Convert a failed import into an error that says how to install the optional dependency."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SlickscopeError(
            f"{error.name} is not installed. It is in the extra slickscope[{extra}]: "
            f'in the checkout, run pip install ".[{extra}]"'
        ) from error
