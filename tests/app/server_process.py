"""Run `slickscope app` in a subprocess."""

import os
import re
import subprocess
import sys
from functools import cached_property

import pytest


class ServerProcess:
    """A server whose working directory and temporary files are in `directory`."""

    def __init__(self, directory, *options, stdin=subprocess.DEVNULL, **environment):
        pytest.importorskip("uvicorn", reason="requires the `app` extra")
        self.directory = directory
        self.log_path = directory / "stderr.log"
        self.temporary_directory = directory / "tmp"
        self.temporary_directory.mkdir()
        with self.log_path.open("w") as log_file:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "slickscope", "app", *options],
                cwd=directory,
                env={**os.environ, "TMPDIR": str(self.temporary_directory), **environment},
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=log_file,
                text=True,
                start_new_session=True,  # keeps a password prompt off pytest's terminal
            )

    @cached_property
    def url(self):
        """The server's URL. The first access blocks until the server listens."""
        match = re.search(r"http://\S+", self.process.stdout.readline())
        assert match, self.log_path.read_text()
        return match[0]

    def stop(self):
        with self.process:
            self.process.terminate()
        assert "Traceback" not in self.log_path.read_text()
