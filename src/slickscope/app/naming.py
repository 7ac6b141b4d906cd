"""Collision-free directory names."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from threading import Lock

from slickscope.core.errors import UsageError
from slickscope.core.io.atomic import translate_write_errors

# The displayed command lines write into this directory, so no upload may have its name.
RESULTS_DIRECTORY_NAME = "new-results"
# One path component of up to 60 characters, other than a Windows device name.
VALID_DIRECTORY_NAME = re.compile(
    r"(?!(con|prn|aux|nul|com\d|lpt\d)$)\w([\w .+-]{0,58}\w)?", re.IGNORECASE
)


def iterate_numbered_names(name: str) -> Iterator[str]:
    """Yield `name`, `name-2`, `name-3`, and so on."""
    yield name
    for number in count(2):
        yield f"{name}-{number}"


class OutputRoot:
    """The directory, shared by all clients, in which the studio's datasets persist."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = Lock()
        self._reserved_names: set[str] = set()  # casefolded, for case-insensitive file systems

    @contextmanager
    def reserve_directory(self, name: str) -> Iterator[Path]:
        """Yield an unused path: `name`, or `name-2` and so on if that exists or is reserved."""
        if not VALID_DIRECTORY_NAME.fullmatch(name):
            raise UsageError(
                f"Invalid `output_directory` “{name}”: expected a name of up to 60 letters, "
                "digits, spaces and hyphens, without path separators."
            )
        with self._lock, translate_write_errors(self.path):
            available_name = next(filter(self._is_available, iterate_numbered_names(name)))
            self._reserved_names.add(available_name.casefold())
        try:
            yield self.path / available_name
        finally:
            self._reserved_names.discard(available_name.casefold())

    def _is_available(self, name: str) -> bool:
        return name.casefold() not in self._reserved_names and not os.path.lexists(self.path / name)
