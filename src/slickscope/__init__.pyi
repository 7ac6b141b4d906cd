from . import fluorescence, hyperspectral, photo, radar, report
from .core.detection import Detection, Slick
from .core.errors import ClusterError, InputError, OutputError, SlickscopeError, UsageError
from .core.execution.devices import use_device
from .core.io.result_reader import read_result
from .core.model_files import Model
from .core.series import Series

__version__: str

__all__ = [
    "ClusterError",
    "Detection",
    "InputError",
    "Model",
    "OutputError",
    "Series",
    "Slick",
    "SlickscopeError",
    "UsageError",
    "fluorescence",
    "hyperspectral",
    "photo",
    "radar",
    "read_result",
    "report",
    "use_device",
]
