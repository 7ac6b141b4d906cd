"""The output directory of `watch`: a log of all verdicts, and the latest result."""

import os
from itertools import count
from pathlib import Path

from slickscope.core.detection import Detection
from slickscope.core.execution.progress import WarningCallback
from slickscope.core.io.atomic import check_output_directory, translate_write_errors
from slickscope.core.io.manifest import RESULT_MANIFEST, read_manifest
from slickscope.core.io.results import write

LOG_NAME = "verdicts.jsonl"
LATEST_NAME = "latest"


def prepare_watch_output(output_directory: Path, warn: WarningCallback) -> None:
    """Raise OutputError if the latest result of a previous run was edited.

    A result without digests, as earlier releases wrote it, is unverifiable and is renamed.
    """
    latest_directory = output_directory / LATEST_NAME
    manifest = read_manifest(latest_directory / RESULT_MANIFEST)
    if manifest and not manifest.digests:
        backup_paths = (output_directory / f"previous-{number}" for number in count(1))
        backup_path = next(path for path in backup_paths if not path.exists())
        with translate_write_errors(latest_directory):
            latest_directory.rename(backup_path)
        warn(f"{latest_directory}: moved to {backup_path.name}, because it has no digests.")
    check_output_directory(latest_directory, RESULT_MANIFEST, overwrite=True)


def write_verdict(output_directory: Path, detection: Detection, json_line: str) -> None:
    """Append `json_line` to the log, and replace the latest result unless it was edited."""
    log_path = output_directory / LOG_NAME
    with translate_write_errors(log_path):
        output_directory.mkdir(parents=True, exist_ok=True)
        _append_line(log_path, json_line)
    write(detection, output_directory / LATEST_NAME, overwrite=True)


def _append_line(path: Path, line: str) -> None:
    """Append a complete line or nothing. A line that a power failure truncated is ended first."""
    with path.open("a+b") as file:
        original_size = file.tell()
        file.seek(max(original_size - 1, 0))
        separator = b"" if file.read() in (b"", b"\n") else b"\n"
    try:
        with path.open("ab") as file:
            file.write(separator + line.encode() + b"\n")
    except OSError:
        os.truncate(path, original_size)
        raise
