"""Temporary changes to a library's process-wide setting, safe to use from several threads."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from threading import Lock


class SharedOverride:
    """A reference-counted, reentrant context manager around another one.

    The first thread to enter applies the override, and the last to exit restores the setting.
    Overlapping threads that each saved and restored it could leave the override behind.
    """

    def __init__(self, create_context: Callable[[], AbstractContextManager[object]]) -> None:
        self._create_context = create_context
        self._lock = Lock()
        self._reference_count = 0
        self._exit_stack = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._reference_count == 0:
                self._exit_stack.enter_context(self._create_context())
            self._reference_count += 1

    def __exit__(self, *exception_info: object) -> None:
        with self._lock:
            self._reference_count -= 1
            if self._reference_count == 0:
                self._exit_stack.close()
