from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from slickscope.core.errors import UsageError
from slickscope.core.settings import (
    Settings,
    declare_option,
    declare_path_option,
    parse_position,
    parse_time,
)


@dataclass(frozen=True, kw_only=True)
class ExampleSettings(Settings):
    window: int = declare_option(16, "Scans.", low=1, high=256)
    range_m: float | None = declare_option(None, "Range.", low=0)
    recording: bool = declare_option(default=False, help="Average.")
    method: str = declare_option("default", "Method.", choices=("default", "paper"))
    position: tuple[float, float] | None = declare_option(None, "Position.", parse=parse_position)
    time: datetime | None = declare_option(None, "Time.", parse=parse_time)
    dark: str | None = declare_path_option("Dark spectrum.")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("window", 2.5),
        ("window", True),
        ("window", "4"),
        ("window", None),
        ("window", 257),
        ("range_m", float("nan")),
        ("range_m", float("inf")),
        ("range_m", 10**400),
        ("recording", "no"),
        ("recording", 1),
        ("method", "other"),
        ("position", 5),
        ("position", "91,0"),
        ("time", 2026),
        ("dark", 3),
    ],
)
def test_invalid_value_raises_error_with_parameter_name(name, value):
    with pytest.raises(UsageError) as error:
        ExampleSettings(**{name: value})
    assert error.value.parameter == name


def test_serialize_gives_builtin_values_and_file_names():
    settings = ExampleSettings(
        window=np.int64(4),
        range_m=1500,
        recording=np.True_,
        position="56.5,3.2",
        time="2026-06-01T14:00:00+02:00",
        dark=Path("/data/day1/dark.txt"),
    )
    serialized = settings.serialize()
    assert [type(serialized[name]) for name in ("window", "range_m", "recording")] == [
        int,
        float,
        bool,
    ]
    assert serialized["position"] == (56.5, 3.2)
    assert serialized["time"] == datetime(2026, 6, 1, 12, tzinfo=UTC)
    assert serialized["dark"] == "dark.txt"
