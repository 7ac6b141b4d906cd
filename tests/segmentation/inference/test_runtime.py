import os
import subprocess
import sys

import pytest

from slickscope.core.errors import InputError
from slickscope.segmentation.inference.runtime import load_graph

PRINT_VARIABLE = "import os; print(os.environ.get('ORT_DISABLE_TELEMETRY'))"


def test_load_graph_rejects_corrupt_graph():
    with pytest.raises(InputError, match="corrupt"):
        load_graph(b"not an ONNX model")


def test_telemetry_variable_is_set_only_during_import(tmp_path):
    # The child's working directory is first on its module path, so this mock is imported.
    (tmp_path / "onnxruntime.py").write_text(PRINT_VARIABLE)
    environment = os.environ.copy()
    environment.pop("ORT_DISABLE_TELEMETRY", None)
    script = f"import slickscope.segmentation.inference.runtime; {PRINT_VARIABLE}"
    output = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True
    )
    during_import, after_import = output.split()
    assert during_import == "1"
    assert after_import == "None"
