"""Settings whose default, range and help text are declared once, for every interface.

This module imports only the standard library, so that `--help` is fast.
"""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import Field, asdict, dataclass, field, fields
from datetime import UTC, datetime
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Self

from slickscope.core.errors import UsageError
from slickscope.core.validation import check_type, list_union_members

METHODS = ("default", "paper")
MIN_IMAGE_SIDE_PX = 32
# The upper bound of a range that declares none. It rejects infinity.
MAX_NUMBER = 1e300


@dataclass(frozen=True)
class Option:
    """The description and the constraints of one setting."""

    help: str
    low: float | None = None
    high: float | None = None
    choices: tuple[str, ...] = ()
    # Converts text or a Python value, or raises ValueError("expected ...").
    parse: Callable[[Any], Any] | None = None
    metavar: str | None = None
    is_path: bool = False


def declare_option[Value](
    default: Value,
    help: str,
    *,
    low: float | None = None,
    high: float | None = None,
    choices: tuple[str, ...] = (),
    parse: Callable[[Any], Any] | None = None,
    metavar: str | None = None,
) -> Value:
    """Declare a field of a `Settings` class."""
    option = Option(help, low, high, choices, parse, metavar)
    return field(default=default, metadata={"option": option})


def declare_path_option(
    help: str, *, metavar: str = "FILE", parse: Callable[[Any], Any] = os.fspath
) -> str | None:
    """Declare an optional input file. Results record its name without its directory.

    With another `parse`, it may also hold data in place of a file's path.
    """
    option = Option(help, parse=parse, metavar=metavar, is_path=True)
    return field(default=None, metadata={"option": option})


def declare_classes_option() -> tuple[str, ...] | None:
    help_text = "The label classes that are oil, if their names are ambiguous."
    return declare_option(None, help_text, parse=parse_names, metavar="A,B")


def declare_seed_option() -> int:
    return declare_option(0, "Seed of all random number generators.", low=0)


def get_option(setting: Field[Any]) -> Option:
    option: Option = setting.metadata["option"]
    return option


def get_flag(setting: Field[Any]) -> str:
    return "--" + setting.name.replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Base class of settings. Fields are parsed and validated on construction."""

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if value is None and setting.default is None:
                continue
            object.__setattr__(self, setting.name, _validate_setting(setting, value))

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """Build settings from `locals()` of a function that has a parameter for each field."""
        return cls(**{setting.name: arguments[setting.name] for setting in fields(cls)})

    @classmethod
    def from_settings(cls, superset: Settings) -> Self:
        """Build settings from others that have all of these fields."""
        return cls.from_arguments(vars(superset))

    def get_paths(self) -> dict[str, Path]:
        """Return the input files that are specified, by setting name."""
        return {
            setting.name: Path(value)
            for setting in fields(self)
            if get_option(setting).is_path and isinstance(value := getattr(self, setting.name), str)
        }

    def serialize(self) -> dict[str, Any]:
        """Return the values as results and models store them: files by name only."""
        return asdict(self) | {name: path.name for name, path in self.get_paths().items()}


def _validate_setting(setting: Field[Any], value: object) -> object:
    option = get_option(setting)
    if not option.parse:
        check_type(setting.name, value, setting.type)
    try:
        parsed = option.parse(value) if option.parse else _to_builtin(value, setting.type)
        _check_constraints(option, parsed)
    except ValueError as error:
        raise UsageError(f"`{setting.name}`: {str(error).rstrip('.')}, got {value!r}.") from None
    except AttributeError, OverflowError, TypeError:
        expected = option.metavar or "another value"
        raise UsageError(f"`{setting.name}`: expected {expected}, got {value!r}.") from None
    return parsed


def _to_builtin(value: object, annotation: object) -> object:
    """Convert NumPy scalars, and integers for a float setting, so that they serialize alike."""
    expected_types = list_union_members(annotation)
    if bool in expected_types:
        return bool(value)
    if int in expected_types and isinstance(value, Integral):
        return int(value)
    if float in expected_types and isinstance(value, Real):
        return float(value)
    return value


def _check_constraints(option: Option, value: object) -> None:
    if option.choices and value not in option.choices:
        raise ValueError(f"expected one of {', '.join(option.choices)}")
    if option.low is None:
        return
    numbers: tuple[Any, ...] = value if isinstance(value, tuple) else (value,)
    if all(option.low <= number <= (option.high or MAX_NUMBER) for number in numbers):
        return
    if option.high:
        raise ValueError(f"expected a number from {option.low:g} to {option.high:g}")
    raise ValueError(f"expected a number of at least {option.low:g}")


def _split_items(value: object, separator: str = ",") -> list[Any]:
    """Return the items of delimited text or of a collection. Others raise `TypeError`."""
    if isinstance(value, str):
        return value.split(separator)
    return list(value)  # type: ignore[call-overload,no-any-return]


def parse_pair(value: object) -> tuple[float, float]:
    error = ValueError("expected two finite numbers, such as 56.5,3.2")
    try:
        first, second = map(float, _split_items(value))
    except ValueError:
        raise error from None
    if not math.isfinite(first + second):
        raise error
    return first, second


def parse_size(value: object) -> tuple[int, int]:
    sides = _split_items(value.lower() if isinstance(value, str) else value, "x")
    are_valid = all(str(side).isdecimal() and int(side) >= MIN_IMAGE_SIDE_PX for side in sides)
    if len(sides) != 2 or not are_valid:
        raise ValueError(
            f"expected a width and a height of at least {MIN_IMAGE_SIDE_PX}, such as 640x480"
        )
    return int(sides[0]), int(sides[1])


def parse_position(value: object) -> tuple[float, float]:
    latitude, longitude = parse_pair(value)
    if abs(latitude) > 90 or abs(longitude) > 180:
        raise ValueError("expected latitude (-90 to 90) and then longitude (-180 to 180)")
    return latitude, longitude


def parse_time(value: datetime | str) -> datetime:
    """Parse ISO 8601 and convert to UTC. A time without a zone is interpreted as UTC."""
    try:
        time = value if isinstance(value, datetime) else datetime.fromisoformat(value)
    except TypeError, ValueError:
        raise ValueError("expected an ISO 8601 time, such as 2026-06-01T12:00:00Z") from None
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def parse_names(value: object) -> tuple[str, ...]:
    return tuple(name.strip() for name in _split_items(value))
