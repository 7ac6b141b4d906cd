"""Find, map and identify oil spills. Start from a sensor: `from slickscope import radar`."""

import os

from slickscope.core.execution.devices import use_device

# ONNX Runtime reports to Microsoft as it is imported, before its own switch can be reached.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = ["use_device"]
__version__ = "0.1.0"
