"""Callbacks through which long operations report progress and warnings."""

import warnings
from collections.abc import Callable

# Receives the name of the current step and its completed fraction, from 0 to 1.
type ProgressCallback = Callable[[str, float], None]
# Receives a message about an input that was skipped or a result that is unreliable.
type WarningCallback = Callable[[str], None]


def emit_warning(message: str) -> None:
    """Issue `message` as a `UserWarning`. This is the default `WarningCallback`."""
    warnings.warn(message, stacklevel=2)


def ignore_progress(step: str, fraction: float) -> None:
    """Do nothing. This is the default `ProgressCallback`."""
