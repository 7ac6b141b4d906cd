"""Render HTML fragments with the macros of `static/macros.html`, which escape all user text."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path

from jinja2 import Environment, FileSystemLoader

from slickscope.app.clients import ClientState
from slickscope.app.labels import format_label
from slickscope.app.uploads import Upload

STATIC_DIRECTORY = Path(__file__).with_name("static")
MAX_TABLE_ROWS = 50
MAX_WARNINGS = 8
MAX_LISTED_FILES = 6  # file names per upload field, and likewise errors

_TEMPLATES = Environment(
    loader=FileSystemLoader(STATIC_DIRECTORY), autoescape=True, trim_blocks=True
)


def read_static_file(name: str) -> str:
    return (STATIC_DIRECTORY / name).read_text(encoding="utf-8")


def render_placeholder(text: str) -> str:
    """Render the instructions that a panel shows until it has a result."""
    return _call_macro("render_message", "placeholder", text)


def render_note(text: str) -> str:
    return _call_macro("render_message", "note", text)


def render_error(text: str) -> str:
    return _call_macro("render_message", "error", f"Error: {text}")


def render_warnings(messages: Iterable[str]) -> str:
    """Render the first `MAX_WARNINGS` distinct messages, and the count of the rest."""
    distinct_messages = list(dict.fromkeys(messages))
    lines = [f"Warning: {message}" for message in distinct_messages[:MAX_WARNINGS]]
    if len(distinct_messages) > MAX_WARNINGS:
        lines.append(f"Warnings not shown: {len(distinct_messages) - MAX_WARNINGS}.")
    return "".join(_call_macro("render_message", "warning", line) for line in lines)


def render_heading(text: str) -> str:
    return _call_macro("render_heading", text)


def render_verdict(
    style: str, text: str, *, name: str, is_simulated: bool, detail: str = ""
) -> str:
    """Render the banner for the input `name`. `style` selects its color in `app.css`."""
    return _call_macro("render_verdict", style, text, name, is_simulated, detail)


def render_figure(url: str, caption: str, *, is_wide: bool = False) -> str:
    return _call_macro("render_figure", url, caption, is_wide)


def render_gallery(heading: str, urls_by_caption: Mapping[str, str]) -> str:
    return _call_macro("render_gallery", heading, urls_by_caption)


def render_layers(urls_by_caption: Mapping[str, str], row_count: int, column_count: int) -> str:
    """Render aligned images of one cube. `pixel_picker.js` maps clicks to its rows and columns."""
    return _call_macro("render_layers", urls_by_caption, row_count, column_count)


def render_table(heading: str, rows: Sequence[Mapping[str, object]]) -> str:
    """Render the first `MAX_TABLE_ROWS` rows, without the columns whose values are all None."""
    if not rows:
        return ""
    columns = dict.fromkeys(
        column for row in rows for column, value in row.items() if value is not None
    )
    cells = [
        [_format_cell(column, row.get(column)) for column in columns]
        for row in rows[:MAX_TABLE_ROWS]
    ]
    if len(rows) > MAX_TABLE_ROWS:
        heading += f": first {MAX_TABLE_ROWS} of {len(rows):,} rows. The download has all rows"
    return _call_macro("render_table", heading, map(format_label, columns), cells)


def render_downloads(
    client: ClientState, paths: Iterable[Path], *, is_highlighted: bool = False
) -> str:
    links = [(path.name, client.get_download_url(path)) for path in paths]
    return _call_macro("render_downloads", links, is_highlighted)


def render_download_grid(client: ClientState, descriptions: Mapping[Path, str]) -> str:
    """Render download links with descriptions. The first link is styled as the primary one."""
    links = [
        (path.name, client.get_download_url(path), description)
        for path, description in descriptions.items()
    ]
    return _call_macro("render_download_grid", links)


def render_commands(commands: Iterable[str], uploads: Iterable[Upload] = ()) -> str:
    """Render `commands`, preceded by the commands that generate the examples in `uploads`."""
    example_commands = dict.fromkeys(
        upload.example_command for upload in uploads if upload.example_command
    )
    return _call_macro("render_commands", [*example_commands, *commands])


def render_collapsible(summary: str, html: str) -> str:
    """Render a collapsed section. `html` is not escaped, so it must come from this module."""
    return _call_macro("render_collapsible", summary, html)


def render_iframe(url: str, title: str) -> str:
    return _call_macro("render_iframe", url, title)


def render_uploader(client: ClientState, upload: Upload) -> str:
    """Render an upload field with its file names and the errors of its last batch."""
    paths = upload.list_input_paths()
    file_names = [
        client.redact_paths(str(path)) + ("/" if path.is_dir() else "")
        for path in paths[:MAX_LISTED_FILES]
    ]
    url = f"uploads/{client.page_id}/{upload.field.name}"
    return _call_macro("render_uploader", upload, url, file_names, len(paths), MAX_LISTED_FILES)


def _format_cell(column: str, value: object) -> str:
    match value:
        case None:
            return ""
        case (minimum, None) if column == "volume_m3":
            return f"over {minimum:g}"
        case (minimum, maximum) if column == "volume_m3":
            return f"{minimum:g} to {maximum:g}"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M:%S} UTC"
        case int() | float():
            return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
        case _:
            return str(value)


def _call_macro(name: str, *arguments: object) -> str:
    macro = getattr(_TEMPLATES.get_template("macros.html").module, name)
    return str(macro(*arguments))
