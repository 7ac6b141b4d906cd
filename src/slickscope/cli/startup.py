"""Process-wide settings, which only the command line may change because it owns its process."""

import atexit
import gc
import io
import signal
import sys
from contextlib import suppress
from importlib import import_module

from slickscope.core.execution.thread_limits import configure_malloc
from slickscope.core.library_warnings import ignore_library_warnings


def configure_process() -> None:
    # SIGTERM then raises KeyboardInterrupt, so that staging directories are removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The terminal's encoding may be unable to represent a file name.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    atexit.register(_skip_final_garbage_collection)
    configure_malloc()
    ignore_library_warnings()


def _skip_final_garbage_collection() -> None:
    """Save the traversal of every library's objects when the interpreter exits."""
    # PyTorch's extensions report uncollected objects as leaks.
    if "torch" not in sys.modules:
        gc.freeze()


def import_without(module: str, *optional_dependencies: str) -> None:
    """Import `module` as if its slow optional dependencies were not installed.

    The module lacks their features for the rest of the process. Call it before any thread starts.
    """
    hidden_names = [name for name in optional_dependencies if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden_names))  # type: ignore[arg-type]
    try:
        with suppress(ImportError, OSError):  # the module's adapter reports the error
            import_module(module)
    finally:
        for name in hidden_names:
            del sys.modules[name]
