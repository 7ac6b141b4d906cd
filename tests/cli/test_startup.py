import subprocess
import sys

LOAD_ALL_COMMANDS = """
import sys, typer.main
from slickscope.cli import COMMANDS, create_cli
for name in COMMANDS:
    typer.main.get_command(create_cli(name))
print(*sys.modules)
"""


def test_loading_commands_imports_no_numpy():
    module_names = subprocess.check_output([sys.executable, "-c", LOAD_ALL_COMMANDS], text=True)
    assert "slickscope.photo.settings" in module_names.split()
    assert "numpy" not in module_names.split()
