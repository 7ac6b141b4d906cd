"""Terminal output. Results go to stdout; progress and messages go to stderr."""

import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from slickscope.core.errors import format_parameters
from slickscope.core.execution.progress import ProgressCallback, ignore_progress
from slickscope.core.io.text import to_json

# The parameters whose option is not their name with dashes.
IRREGULAR_OPTIONS = {"output_directory": "--output", "points": "--point"}


def format_message(message: object) -> str:
    """Render the parameters that a message of the library refers to as command line options."""
    return format_parameters(str(message), _format_option)


def _format_option(name: str, value: str | None) -> str:
    option = IRREGULAR_OPTIONS.get(name) or "--" + name.replace("_", "-")
    return option if value in (None, "True") else f"{option} {value}"


def print_error(message: object) -> None:
    print(f"error: {format_message(message)}", file=sys.stderr, flush=True)


def print_warning(message: str) -> None:
    print(f"warning: {format_message(message)}", file=sys.stderr, flush=True)


def print_result(as_json: bool, result: object, *lines: str) -> None:  # noqa: FBT001 (precedes *lines)
    """Print `result` as one line of JSON, or else `lines`."""
    print(to_json(result) if as_json else format_message("\n".join(lines)), flush=True)


def format_metric_lines(scores: Mapping[str, Any], names: Collection[str]) -> list[str]:
    """Format one line for each of `names`, with its confidence interval if it has one."""
    name_width = max(map(len, names)) + 1
    lines = []
    for name in names:
        value = "n/a" if scores[name] is None else f"{scores[name]:.3f}"
        line = f"{name:<{name_width}}{value}"
        if interval := scores["intervals"].get(name):
            line += f"  (95%: {interval[0]:.3f} to {interval[1]:.3f})"
        lines.append(line)
    return lines


def format_score_lines(scores: Mapping[str, Any]) -> list[str]:
    """Format pooled segmentation scores as a table."""
    frame_counts = (
        f"{scores['frames']} frames, {scores['clean_frames']} of them oil-free, "
        f"with {scores['false_slicks']} false slicks on those"
    )
    return [*format_metric_lines(scores, scores["intervals"]), frame_counts]


@contextmanager
def show_progress_bars() -> Iterator[ProgressCallback]:
    """Show a bar for each running step if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield ignore_progress
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as bars:
        task_ids: dict[str, progress.TaskID] = {}

        def update_bar(step: str, fraction: float) -> None:
            if step not in task_ids:
                task_ids[step] = bars.add_task(step, total=1)
            bars.update(task_ids[step], completed=fraction, visible=fraction < 1)

        yield update_bar
