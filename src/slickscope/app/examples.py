"""Simulated inputs for the "Try an example" buttons."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from slickscope.app.command_lines import format_command, format_settings
from slickscope.app.events import EventContext
from slickscope.core.settings import Settings


@dataclass(frozen=True)
class Example:
    """A simulated dataset, and the command line that generates it."""

    directory: Path
    command: str


def simulate_example(
    context: EventContext,
    simulate: Callable[..., object],
    settings: Settings,
    *,
    sensor: str,
    tab_name: str,
) -> Example:
    """Call a sensor's `simulate` function with `settings`, once per client and tab."""
    directory = context.client.examples_directory / tab_name / "example"
    if not directory.exists():
        simulate(directory, progress=context.report_progress, **asdict(settings))
    arguments = ["-o", directory, *format_settings(settings)]
    return Example(directory, format_command(context.client, f"{sensor} simulate", arguments))
