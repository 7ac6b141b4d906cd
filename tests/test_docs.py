"""The manual's examples run as written, in order."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/radar.md",
        "docs/hyperspectral.md",
        "docs/photo.md",
        "docs/fluorescence.md",
        "docs/spectra-files.md",
        "docs/report.md",
        "docs/results.md",
        "docs/clusters.md",
    ],
)
def test_manual_examples_run(page, tmp_path, monkeypatch, run_cli):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / page).read_text(encoding="utf-8").replace("\\\n", " ")
    command_count = 0
    for language, block in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(block, {})
        for command in re.findall(r"^slickscope (.*)", block, re.MULTILINE):
            status, stdout, stderr = run_cli(*shlex.split(command, comments=True))
            assert status == 0, stderr
            if command.split()[1] == "detect":
                assert ": oil: " in stdout  # an example must detect oil
            command_count += 1
    assert command_count >= 2
