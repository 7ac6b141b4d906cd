"""Locate hyperspectral cubes in an upload or in the server's data directory."""

from pathlib import Path

from slickscope import hyperspectral
from slickscope.app.uploads import Upload
from slickscope.core.errors import UsageError
from slickscope.hyperspectral.io.readers import get_cube_stem


def find_uploaded_cube(upload: Upload) -> Path:
    """Return the single cube in `upload`. Raise UsageError if there are several."""
    paths = upload.require_input_paths()
    cubes = hyperspectral.find_cubes(paths)
    if len(cubes) > 1:
        # `find_cubes` skips notes and sidecar files in a directory, but not among explicit paths.
        directories = [*upload.loose_directories, *filter(Path.is_dir, paths)]
        cubes = list(filter(Path.is_file, hyperspectral.find_cubes(directories))) or cubes[:1]
    if len(cubes) > 1:
        names = ", ".join(path.name for path in cubes)
        raise UsageError(
            f"Expected one cube, got {len(cubes)}: {names}. Press “Clear” and upload one of them."
        )
    return cubes[0]


def list_data_cubes(data_directory: Path) -> list[str]:
    """Return the sorted relative paths of the cubes at any depth of `data_directory`."""
    directories = [directory for directory, _, _ in data_directory.walk()]
    cubes = hyperspectral.find_cubes(directories)
    names = (path.relative_to(data_directory).as_posix() for path in cubes)
    return sorted(name for name in names if resolve_data_cube(data_directory, name))


def resolve_data_cube(data_directory: Path, name: str) -> Path | None:
    """Return the path of the cube `name`, or None if it is missing or outside `data_directory`.

    The check follows symbolic links, and includes the other file of an ENVI pair.
    """
    path = data_directory / name
    if not path.is_file():
        return None
    stem = get_cube_stem(path).casefold()
    related_files = [
        file for file in path.parent.iterdir() if get_cube_stem(file).casefold() == stem
    ]
    is_confined = all(file.resolve().is_relative_to(data_directory) for file in related_files)
    return path if is_confined else None
