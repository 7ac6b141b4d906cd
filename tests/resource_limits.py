"""Run commands in a child process with limited memory and time, to test decompression bombs."""

import json
import os
import subprocess
import sys

import pytest

CHILD_SCRIPT = """
import contextlib, io, json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[1]),) * 2)
from slickscope.cli import main
outcomes = []
for arguments in json.load(sys.stdin):
    stderr = io.StringIO()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(stderr):
        try:
            main(arguments)
        except SystemExit as exit_request:
            outcomes.append((exit_request.code or 0, " ".join(stderr.getvalue().split())))
print(json.dumps(outcomes))
"""
# Each thread's stack counts against the memory limit.
SINGLE_THREAD_ENVIRONMENT = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def run_with_resource_limits(*commands, memory_mb=1024, timeout_s=60):
    """Return the exit status and stderr of each command. All run in one child, to start once."""
    if sys.platform != "linux":
        pytest.skip("only Linux enforces RLIMIT_DATA")
    child = subprocess.run(
        [sys.executable, "-c", CHILD_SCRIPT, str(memory_mb * 2**20)],
        input=json.dumps([[str(argument) for argument in command] for command in commands]),
        env=os.environ | SINGLE_THREAD_ENVIRONMENT,
        capture_output=True,
        text=True,
        timeout=timeout_s,
    )
    assert child.returncode == 0, child.stderr
    return [tuple(outcome) for outcome in json.loads(child.stdout.splitlines()[-1])]
