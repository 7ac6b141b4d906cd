"""Lists labelled datasets, cutouts, backgrounds and arrays as `ImageRecord`s, without decoding."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from PIL import Image

from slickscope.core.arrays import UInt8Array
from slickscope.core.errors import InputError, add_error_context
from slickscope.core.execution.progress import WarningCallback
from slickscope.core.io.images import IMAGE_SUFFIXES, open_image
from slickscope.core.io.manifest import RESULT_MANIFEST, SYNTHESIS_MANIFEST, find_output_directories
from slickscope.core.io.paths import PathLike, get_suffix, list_files
from slickscope.core.io.results import is_result_file
from slickscope.photo.io.discovery import find_photos, infer_data_kind
from slickscope.photo.io.input_names import InputNames
from slickscope.photo.structures.image_record import ImageRecord
from slickscope.photo.structures.photo import ImageLike, Photo
from slickscope.segmentation.datasets.class_masks import ClassMasks
from slickscope.segmentation.datasets.class_names import is_yaml
from slickscope.segmentation.datasets.classes import is_oil_class
from slickscope.segmentation.datasets.discovery import LabelledImage, search_labelled_images
from slickscope.segmentation.datasets.image_index import exclude_directories, infer_split
from slickscope.segmentation.datasets.mask_files import parse_mask

LABEL_FORMATS = "YOLO-seg, COCO, Labelme, images/ beside masks/"
DEFAULT_CLASS_NAME = "oil"
RESULT_CUTOUT_NAME = "cutout.png"

type ImageInput = PathLike | ImageLike
type DatasetItem = ImageInput | Sequence[ImageInput]  # a sequence is an (image, mask) pair
type DatasetLike = ImageInput | Sequence[DatasetItem]
type MattingFunction = Callable[[UInt8Array], UInt8Array]  # from RGB to alpha


def list_labelled_images(
    dataset: DatasetLike, warn: WarningCallback, matting: MattingFunction | None
) -> Iterator[ImageRecord]:
    """List the images of `dataset`. `matting` labels those with neither labels nor transparency."""
    names = InputNames(list_input_paths(dataset))
    for number, item in enumerate(_list_items(dataset), 1):
        if isinstance(item, str | os.PathLike):
            yield from _list_images_at_path(Path(item), names, warn, matting)
        elif isinstance(item, Sequence):
            with add_error_context(f"pair {number}"):
                photo = load_image(item[0])
                class_masks = _load_mask(item[-1], photo.pixels.shape[:2])
            yield ImageRecord(f"photo {number}", partial(_get_loaded_image, photo, class_masks))
        else:
            loader = partial(_load_cutout, Photo.from_image(item), DEFAULT_CLASS_NAME, matting)
            yield ImageRecord(f"photo {number}", loader, is_cutout=True)


def list_backgrounds(backgrounds: DatasetLike) -> Iterator[ImageRecord]:
    """List oil-free images."""
    names = InputNames(list_input_paths(backgrounds))
    get_data_kind = cache(infer_data_kind)
    for number, item in enumerate(_list_items(backgrounds), 1):
        if not isinstance(item, str | os.PathLike):
            photo = replace(Photo.from_image(item), alpha=None)  # type: ignore[arg-type]
            yield ImageRecord(f"background {number}", partial(_get_loaded_image, photo, {}))
            continue
        input_path = Path(item)
        with add_error_context(item):
            input_path.stat()
        for path in find_photos([input_path]):
            yield ImageRecord(
                names.get_name(input_path, path),
                partial(_load_background, path),
                path=path,
                data_kind=get_data_kind(path.parent),
            )


def list_input_paths(dataset: DatasetLike | None) -> list[Path]:
    """Return the items of `dataset` that are paths."""
    items = [] if dataset is None else _list_items(dataset)
    return [Path(item) for item in items if isinstance(item, str | os.PathLike)]


def load_image(image: ImageInput) -> Photo:
    """Decode a file, or convert an image in memory. The file's metadata is not read."""
    if isinstance(image, str | os.PathLike):
        with add_error_context(image):
            return Photo.from_image(open_image(Path(image)))
    return Photo.from_image(image)


def _list_items(dataset: DatasetLike) -> list[DatasetItem]:
    """Wrap a single path or image in a list. An array with four axes is a batch of images."""
    if isinstance(dataset, str | os.PathLike | Photo | Image.Image):
        return [dataset]
    if isinstance(dataset, np.ndarray) and dataset.ndim < 4:
        return [dataset]
    return list(dataset)


def _list_images_at_path(
    path: Path, names: InputNames, warn: WarningCallback, matting: MattingFunction | None
) -> list[ImageRecord]:
    """List a labelled dataset or, if `path` has no labels at all, its cutouts."""
    outputs = find_output_directories(path.parent if is_yaml(path) else path)
    synthetic_directories = [
        directory for directory, manifest in outputs.items() if manifest == SYNTHESIS_MANIFEST
    ]
    for directory in synthetic_directories:
        warn(f"{directory}: skipped, because it is synthetic. Pass it as a dataset to use it.")
    errors: list[InputError] = []
    images = search_labelled_images(path, IMAGE_SUFFIXES, errors.append, outputs)
    for error in errors:
        warn(str(error))
    if images or errors:
        if path.is_dir():
            _warn_about_missing_json(images, warn)
        return _create_labelled_records(path, images, names)

    # Result directories are searched, because they contain the cutouts of `outline`.
    excluded = {directory for directory, manifest in outputs.items() if manifest != RESULT_MANIFEST}
    cutouts = _list_cutouts(path, excluded, names, matting)
    if not cutouts and not synthetic_directories:
        raise InputError(
            f"{path}: no labelled photos found. Expected {LABEL_FORMATS}, or PNG cutouts."
        )
    return cutouts


def _create_labelled_records(
    input_path: Path, images: Sequence[LabelledImage], names: InputNames
) -> list[ImageRecord]:
    get_data_kind = cache(infer_data_kind)
    return [
        ImageRecord(
            names.get_name(input_path, Path(image.name)),
            partial(_load_labelled_image, image),
            path=Path(image.name),
            split=image.split,
            data_kind=get_data_kind(Path(image.name).parent),
        )
        for image in images
    ]


def _warn_about_missing_json(images: Sequence[LabelledImage], warn: WarningCallback) -> None:
    """Report unlabelled photos in the directories that Labelme or COCO files describe."""
    labelled_paths = {image.image for image in images}
    directories = {
        image.image.parent
        for image in images
        if isinstance(image.image, Path) and image.label and get_suffix(image.label) == ".json"
    }
    unlabelled_paths = [
        path
        for directory in sorted(directories)
        for path in list_files(directory, IMAGE_SUFFIXES)
        if path not in labelled_paths
    ]
    if unlabelled_paths:
        warn(
            f"{format_first_and_count(unlabelled_paths)}: skipped, because it has no JSON label. "
            "Oil-free photos need a label too."
        )


def format_first_and_count(items: Sequence[object]) -> str:
    """Name the first of `items` and count the rest, as in "a.png (and 2 more)"."""
    return f"{items[0]} (and {len(items) - 1} more)" if len(items) > 1 else str(items[0])


def _list_cutouts(
    input_path: Path,
    excluded_directories: Collection[Path],
    names: InputNames,
    matting: MattingFunction | None,
) -> list[ImageRecord]:
    """List unlabelled images. A subdirectory that is named after an oil class sets their class."""
    if input_path.is_dir():
        paths = list_files(input_path, IMAGE_SUFFIXES, recursive=True)
        paths = exclude_directories(paths, excluded_directories)
    elif get_suffix(input_path) in IMAGE_SUFFIXES:
        paths = [input_path]
    else:
        raise InputError(
            f"{input_path}: no labelled photos found. Expected a dataset directory; extract "
            "an archive first."
        )
    get_data_kind = cache(infer_data_kind)
    records = []
    for path in paths:
        is_result = is_result_file(path)
        if is_result and path.name != RESULT_CUTOUT_NAME:
            continue
        is_in_subdirectory = input_path in path.parent.parents and not is_result
        has_class_directory = is_in_subdirectory and is_oil_class(path.parent.name)
        class_name = path.parent.name if has_class_directory else DEFAULT_CLASS_NAME
        records.append(
            ImageRecord(
                names.get_name(input_path, path),
                partial(_load_cutout, path, class_name, matting),
                path=path,
                split=infer_split(input_path, path),
                data_kind=get_data_kind(path.parent),
                is_cutout=True,
            )
        )
    return records


def _load_mask(mask: ImageInput, shape: tuple[int, ...]) -> ClassMasks:
    """Interpret an array by the same rules as a mask file."""
    if isinstance(mask, str | os.PathLike):
        with add_error_context(mask):
            return parse_mask(open_image(Path(mask)), shape)
    array = np.asarray(mask)
    if array.ndim != 2 or array.dtype.kind not in "buif":
        return parse_mask(Image.fromarray(Photo.from_image(array).pixels), shape)
    if array.dtype == bool:
        array = np.where(array, 255, 0)
    return parse_mask(Image.fromarray(array.astype(np.float32)), shape)


# The loaders are module-level functions, so that a data loader can pickle an `ImageRecord`.


def _get_loaded_image(
    photo: Photo, class_masks: ClassMasks, _max_side_px: int
) -> tuple[Photo, ClassMasks]:
    return photo, class_masks


def _load_background(path: Path, max_side_px: int) -> tuple[Photo, ClassMasks]:
    return replace(Photo.from_image(open_image(path, max_side_px)), alpha=None), {}


def _load_labelled_image(labelled: LabelledImage, max_side_px: int) -> tuple[Photo, ClassMasks]:
    image = open_image(labelled.image, max_side_px)
    class_masks = labelled.read_class_masks(image.info["full_size"][::-1])
    return replace(Photo.from_image(image), alpha=None), class_masks


def _load_cutout(
    source: Path | Photo, class_name: str, matting: MattingFunction | None, max_side_px: int
) -> tuple[Photo, ClassMasks]:
    photo = Photo.from_image(
        open_image(source, max_side_px) if isinstance(source, Path) else source
    )
    if not photo.is_cutout:
        if matting is None:
            raise InputError(
                f"the image has no label and no transparency. Expected {LABEL_FORMATS}, or a "
                "result of 'photo outline'."
            )
        photo = replace(photo, alpha=matting(photo.pixels))
    assert photo.alpha is not None
    return photo, {class_name: photo.alpha > photo.alpha.max() // 2}
