"""Read a YOLO dataset's class names from the `data.yaml` or `classes.txt` nearest each label."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import yaml

from slickscope.core.errors import InputError, add_error_context
from slickscope.core.io.paths import list_files
from slickscope.core.io.text import MALFORMED_JSON_ERRORS, read_text
from slickscope.core.limits import YAML_BYTES
from slickscope.segmentation.datasets.image_index import find_split_name

YAML_SUFFIXES = (".yaml", ".yml")
# The only files that are read from the parent of a directory that holds a single split.
CONVENTIONAL_STEMS = ("data", "dataset", "classes")


def is_yaml(path: Path) -> bool:
    return path.suffix.lower() in YAML_SUFFIXES


def is_class_names_file(path: Path) -> bool:
    return is_yaml(path) or path.name.lower() == "classes.txt"


class ClassNamesIndex:
    """The class name files under `root`, which may hold datasets with different class numbers."""

    def __init__(self, root: Path, paths: Iterable[Path]) -> None:
        # Prefer `data.yaml`, and then the files nearest to `root`.
        sorted_paths = sorted(
            paths, key=lambda path: (path.stem.lower() != "data", len(path.parts))
        )
        self._paths_by_directory: defaultdict[Path, list[Path]] = defaultdict(list)
        for path in sorted_paths:
            self._paths_by_directory[path.parent].append(path)
        self._fallback_paths = sorted_paths or _list_files_above_split(root)
        self._get_class_names = cache(read_class_names)
        self._get_candidates = cache(self._list_candidates)

    def has_yaml(self, label_path: Path) -> bool:
        """Return whether a YAML file applies to `label_path`."""
        return any(is_yaml(path) for path in self._get_candidates(label_path.parent))

    def find_class_names(self, label_path: Path) -> dict[int, str]:
        """Return the names for `label_path`, skipping files without any, such as `args.yaml`."""
        for path in self._get_candidates(label_path.parent):
            if class_names := self._get_class_names(path):
                return class_names
        return {}

    def _list_candidates(self, directory: Path) -> list[Path]:
        """Return the files that apply to `directory`: YAML files first, and then nearest first."""
        paths = [
            path
            for ancestor in (directory, *directory.parents)
            for path in self._paths_by_directory.get(ancestor, ())
        ]
        return sorted(paths or self._fallback_paths, key=lambda path: not is_yaml(path))


def read_class_names(path: Path) -> dict[int, str]:
    """Return the class names by index, from a YAML file or a text file with one name per line.

    The paths in a `data.yaml` are ignored, because they often refer to another machine.
    """
    with add_error_context(path):
        if path.suffix.lower() == ".txt":
            lines = [line.strip() for line in read_text(path).splitlines()]
            return dict(enumerate(line for line in lines if line))
        YAML_BYTES.check(path.stat().st_size)
        try:
            return _parse_yaml_names(read_text(path))
        except yaml.YAMLError as error:
            raise InputError(f"not valid YAML ({' '.join(str(error).split())}).") from None
        except (*MALFORMED_JSON_ERRORS, RecursionError):
            raise InputError("not a YOLO dataset file: expected a 'names' list.") from None


def _parse_yaml_names(text: str) -> dict[int, str]:
    # Composing nodes constructs no objects, so no tag is executed and no alias is expanded.
    root = yaml.compose(text, yaml.BaseLoader)
    if root is None:
        raise ValueError("the document is empty")
    nodes_by_key = {_get_scalar(key).lower(): node for key, node in root.value}
    names_node = nodes_by_key.get("names")
    if names_node is None:
        return {}
    if isinstance(names_node, yaml.SequenceNode):
        return {index: _get_scalar(name) for index, name in enumerate(names_node.value)}
    return {int(_get_scalar(index)): _get_scalar(name) for index, name in names_node.value}


def _get_scalar(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise TypeError(f"expected a scalar node, got {type(node).__name__}")
    return str(node.value).strip()


def _list_files_above_split(root: Path) -> list[Path]:
    """If `root` is one split of a dataset, return the class name files in its parent directory."""
    root = root.absolute()
    if not find_split_name([root.name]):
        return []
    return [
        path
        for path in list_files(root.parent, (*YAML_SUFFIXES, ".txt"))
        if is_class_names_file(path) and path.stem.lower() in CONVENTIONAL_STEMS
    ]
