"""Recursive search for result directories."""

from pathlib import Path

from slickscope.core.errors import InputError, add_error_context
from slickscope.core.io.manifest import RESULT_MANIFEST, read_manifest
from slickscope.core.io.paths import list_files
from slickscope.core.io.result_reader import REMEDY
from slickscope.core.io.text import read_json

# A directory that has all files of one of these groups is a result, even without `result.json`.
RESULT_FILE_GROUPS = (
    ("mask.png", "overview.png"),
    ("slicks.geojson", "observed.geojson"),
    ("identifications.csv",),
    ("matches.csv",),
)
SEARCHED_SUFFIXES = (".json", ".geojson", ".png", ".csv")
# The keys that distinguish Slickscope's `result.json` from another program's.
IDENTIFYING_KEYS = frozenset({"format", "sensor"})
SIDECAR_MANIFEST_PATTERN = ".*.manifest"  # the hidden manifests of `write_files`


def find_result_directories(path: Path) -> list[Path]:
    """Return the result directories at any depth under `path`, a directory or a `result.json`.

    Symbolic links are followed and hidden directories are skipped. Raise `InputError` if there is
    no result, or if a result has no `result.json`.
    """
    root = path.parent if path.name == RESULT_MANIFEST and path.is_file() else path
    if not root.is_dir():
        cause = "not a directory" if root.exists() else "no such directory"
        raise InputError(f"{path}: {cause}. Expected a directory of results.")
    names_by_directory: dict[Path, set[str]] = {}
    for file_path in list_files(root, SEARCHED_SUFFIXES, recursive=True):
        names_by_directory.setdefault(file_path.parent, set()).add(file_path.name)
    directories = [
        directory
        for directory, file_names in names_by_directory.items()
        if _is_result_directory(directory, file_names)
    ]
    if not directories:
        raise InputError(
            f"{path}: contains no results. Expected the output of detect, outline, identify or "
            "match."
        )
    return directories


def _is_result_directory(directory: Path, file_names: set[str]) -> bool:
    groups = [group for group in RESULT_FILE_GROUPS if file_names.issuperset(group)]
    if RESULT_MANIFEST in file_names:
        return bool(groups) or _has_identifying_keys(directory / RESULT_MANIFEST)
    # The exports of a report can have the same names: `matches.html` writes `matches.csv`.
    if any(_list_sidecar_files(directory).isdisjoint(group) for group in groups):
        raise InputError(f"{directory}: {RESULT_MANIFEST} is missing. {REMEDY}")
    return False


def _has_identifying_keys(path: Path) -> bool:
    with add_error_context(path):
        document = read_json(path)
    return isinstance(document, dict) and document.keys() >= IDENTIFYING_KEYS


def _list_sidecar_files(directory: Path) -> set[str]:
    """Return the names of the files in `directory` that belong to a standalone output."""
    manifests = filter(None, map(read_manifest, directory.glob(SIDECAR_MANIFEST_PATTERN)))
    return {name for manifest in manifests for name in manifest.digests}
