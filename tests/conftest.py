import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from slickscope.cli import main

SHARED_DIRECTORY = Path(__file__).parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def shared_directory():
    """The directory of real data and case generators, which is not part of the repository."""
    if not (SHARED_DIRECTORY / "data").is_dir():
        pytest.skip("requires the real data in ../shared/data")
    return SHARED_DIRECTORY


@pytest.fixture(scope="session")
def implanted_cases(shared_directory, tmp_path_factory):
    """Slicks implanted in real scans, as recordings and as PPI images."""
    directory = tmp_path_factory.mktemp("implanted")
    generator = shared_directory / "tools/radar_cases.py"
    subprocess.run([sys.executable, generator, directory, "--count=8", "--seed=101"], check=True)
    return directory


@pytest.fixture
def run_cli(capsys):
    """A function that runs the CLI in this process and returns its status, stdout and stderr."""

    def run_main(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            main([str(argument) for argument in arguments])
        return exit_info.value.code or 0, *capsys.readouterr()

    return run_main
