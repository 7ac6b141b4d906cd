"""Names that identify the files of a dataset in outputs, without revealing its location."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from slickscope.core.io.images import IMAGE_SUFFIXES
from slickscope.core.io.paths import get_suffix


class InputNames:
    """Names each file by its path relative to the input that contains it.

    With several inputs, the name begins with the input's name, which is numbered if it repeats.
    """

    def __init__(self, input_paths: Sequence[Path]) -> None:
        self._labels: dict[Path, str] = {}
        used_labels: set[str] = set()
        for input_path in dict.fromkeys(input_paths):
            base_name = Path(os.path.normpath(input_path.absolute())).name
            label = base_name
            occurrence = 1
            while label in used_labels:
                occurrence += 1
                label = f"{base_name} ({occurrence})"
            used_labels.add(label)
            self._labels[input_path] = label

    def get_name(self, input_path: Path, file_path: Path) -> str:
        """Return the name of `file_path`, which was found through `input_path`."""
        if file_path == input_path and get_suffix(file_path) in IMAGE_SUFFIXES:
            return self._labels[input_path]
        relative_path = Path(os.path.relpath(file_path, _get_root(input_path)))
        return self._get_prefix(input_path) + relative_path.as_posix()

    def remove_directories(self, message: str) -> str:
        """Replace the paths in an error message with names."""
        prefixes = {}
        for input_path, label in self._labels.items():
            root = _get_root(input_path)
            for directory in (root, root.absolute(), root.resolve()):
                prefixes[f"{directory}{os.sep}"] = self._get_prefix(input_path)
                prefixes[f"{directory}:"] = f"{label}:"
        if not prefixes:
            return message
        alternatives = "|".join(map(re.escape, sorted(prefixes, key=len, reverse=True)))
        return re.sub(rf"(?<![^\s(])(?:{alternatives})", lambda match: prefixes[match[0]], message)

    def _get_prefix(self, input_path: Path) -> str:
        return f"{self._labels[input_path]}/" if len(self._labels) > 1 else ""


def _get_root(input_path: Path) -> Path:
    """Return the dataset's directory. The input may be its `data.yaml` or its COCO file."""
    return input_path if input_path.is_dir() else input_path.parent
