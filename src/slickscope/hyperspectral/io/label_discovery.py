"""Finding the label file that belongs to a cube."""

from pathlib import Path

from slickscope.core.errors import InputError, add_error_context
from slickscope.core.io.images import IMAGE_SUFFIXES
from slickscope.core.io.paths import list_files
from slickscope.hyperspectral.io import matlab
from slickscope.hyperspectral.io.label_masks import MAT_LABEL_VARIABLES
from slickscope.hyperspectral.io.readers import LABEL_STEM_SUFFIXES, get_cube_stem, load_cube
from slickscope.hyperspectral.settings import ReadSettings

LABEL_SUFFIXES = (*IMAGE_SUFFIXES, ".geojson", ".npy", ".mat", ".hdr")
RESULT_MASK_NAME = "mask.png"


def find_label_file(cube_path: Path, label_directory: Path | None) -> Path:
    """Search `label_directory`, or by default the cube's own MAT file and then its directory."""
    with add_error_context(cube_path):
        if not cube_path.is_file():
            load_cube(cube_path, ReadSettings())  # raises if it is missing or contains no cube
        if label_directory is None and _has_embedded_labels(cube_path):
            return cube_path

    stem = get_cube_stem(cube_path)
    label_path = _find_by_name(cube_path, label_directory)
    if label_directory:
        label_path = label_path or _find_result_mask(label_directory, stem)
    if label_path is None:
        raise InputError(
            f"{cube_path}: no labels found in {label_directory or 'its directory'}. Specify a mask "
            f"or polygons with `labels`, or save them as {stem}_mask.png or {stem}.geojson."
        )
    return label_path


def _has_embedded_labels(path: Path) -> bool:
    return path.suffix.lower() == ".mat" and bool(matlab.read_variables(path, MAT_LABEL_VARIABLES))


def _find_by_name(cube_path: Path, label_directory: Path | None) -> Path | None:
    """Match the cube's stem with one of `LABEL_STEM_SUFFIXES`, or else the stem alone."""
    stem = get_cube_stem(cube_path).casefold()
    stems_by_path = {
        path: get_cube_stem(path.with_suffix("")).casefold()
        for path in list_files(label_directory or cube_path.parent, LABEL_SUFFIXES)
    }
    for stem_suffix in LABEL_STEM_SUFFIXES:
        for path, label_stem in stems_by_path.items():
            if label_stem == stem + stem_suffix:
                return path
    allowed_suffixes = _get_same_stem_suffixes(cube_path, label_directory)
    for path, label_stem in stems_by_path.items():
        if label_stem == stem and path.suffix.lower() in allowed_suffixes:
            return path
    return None


def _get_same_stem_suffixes(cube_path: Path, label_directory: Path | None) -> tuple[str, ...]:
    """In the cube's directory, a file with the same stem is probably a copy or a preview of it."""
    if label_directory is None:
        return (".geojson",)
    if label_directory.samefile(cube_path.parent):
        return (".geojson", ".png")
    return LABEL_SUFFIXES


def _find_result_mask(directory: Path, stem: str) -> Path | None:
    """`directory` may contain many results, or be the result directory of this cube."""
    mask_paths = [directory / stem / RESULT_MASK_NAME]
    if directory.name == stem:
        mask_paths.append(directory / RESULT_MASK_NAME)
    return next(filter(Path.is_file, mask_paths), None)
