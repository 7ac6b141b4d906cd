"""Format the command line that reproduces a result of the app, quoted for a POSIX shell."""

import shlex
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path

from slickscope.app.clients import ClientState
from slickscope.core.io.text import to_json
from slickscope.core.settings import Settings, get_flag, get_option

MAX_FILES_PER_DIRECTORY = 12  # a command names the directory instead of more files than this
RANGE_METAVAR = "A[,B]"  # identifies a setting whose value is a (minimum, maximum) range
SIZE_METAVAR = "WxH"


def format_command(client: ClientState, subcommand: str, arguments: Iterable[object]) -> str:
    """Return the `slickscope` command line, with files named as they were uploaded."""
    tokens = []
    for argument in arguments:
        token = client.redact_paths(str(argument))
        resembles_option = isinstance(argument, Path) and token.startswith("-")
        tokens.append(f"./{token}" if resembles_option else token)
    return f"slickscope {subcommand} {shlex.join(tokens)}"


def format_settings(settings: Settings) -> list[str]:
    """Return the options that reproduce `settings`, omitting those that the defaults imply."""
    explicit_values = _select_explicit_values(settings)
    tokens = []
    for setting in fields(settings):
        value = explicit_values.get(setting.name)
        if value is True:
            tokens.append(get_flag(setting))
        elif value is not None:
            tokens += [get_flag(setting), format_value(value, get_option(setting).metavar)]
    return tokens


def format_option(option: str, value: object) -> list[str]:
    """Return `option` followed by `value`, or no tokens if `value` is None."""
    return [] if value is None else [option, format_value(value)]


def format_repeated_option(option: str, values: Iterable[object]) -> list[str]:
    return [token for value in values for token in format_option(option, value)]


def format_value(value: object, metavar: str | None = None) -> str:
    """Format `value` as the parser of the setting with `metavar` accepts it."""
    match value:
        case str() | Path():
            return str(value)
        case Mapping():
            return ",".join(f"{key}={item}" for key, item in value.items())
        case tuple():
            return _format_tuple(value, metavar)
        case float():
            return f"{value:.12g}"
        case _:
            return to_json(value).strip('"')  # an integer, or a time in ISO 8601


def abbreviate_paths(paths: Sequence[Path]) -> list[Path]:
    """Replace files with their directory if it has more than `MAX_FILES_PER_DIRECTORY` of them."""
    file_counts = Counter(path.parent for path in paths if path.is_file())
    abbreviated_paths = (
        path.parent if file_counts[path.parent] > MAX_FILES_PER_DIRECTORY else path
        for path in paths
    )
    return list(dict.fromkeys(abbreviated_paths))


def _select_explicit_values(settings: Settings) -> dict[str, object]:
    """Return the keyword arguments from which the class of `settings` rebuilds them."""
    settings_type = type(settings)
    explicit_values: dict[str, object] = {}
    # The method is compared first, because it determines the defaults of the other settings.
    method = getattr(settings, "method", None)
    if method != getattr(settings_type(), "method", None):
        explicit_values["method"] = method
    # Two passes, because an explicit value can change another default, as `crop_width` does.
    for _ in range(2):
        implied_settings = settings_type(**explicit_values)
        for name, value in vars(settings).items():
            if value != getattr(implied_settings, name):
                explicit_values[name] = value
    return explicit_values


def _format_tuple(items: tuple[object, ...], metavar: str | None) -> str:
    if metavar == RANGE_METAVAR and items[0] == items[-1]:
        return format_value(items[0])
    if metavar == SIZE_METAVAR:
        separator = "x"
    elif isinstance(items[0], tuple):  # brush strokes
        separator = "/"
    else:
        separator = ","
    return separator.join(map(format_value, items))
