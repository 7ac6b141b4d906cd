"""Pair images with mask files or YOLO labels by file name."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

from slickscope.core.errors import InputError
from slickscope.core.io.images import IMAGE_SUFFIXES
from slickscope.segmentation.datasets.image_index import (
    LABEL_DIRECTORIES,
    MASK_STEM_SUFFIX,
    PathKey,
    find_split_name,
    infer_split,
    normalize_path_parts,
)

# Maps each image to its label file. In YOLO datasets, an image without a label is oil-free.
type LabelsByImage = dict[Path, Path | None]
type ErrorHandler = Callable[[InputError], None]
# An image and its label have the same key.
type _PathsByKey = dict[PathKey, Path]

IMAGE_DIRECTORIES = ("images", "image", "jpegimages")
YOLO_LABEL_SUFFIX = ".txt"


def is_yolo_label(path: Path) -> bool:
    return path.suffix.lower() == YOLO_LABEL_SUFFIX


def pair_in_parallel_directories(
    root: Path,
    paths: Sequence[Path],
    image_suffixes: Sequence[str],
    has_yaml: Callable[[Path], bool],
    on_error: ErrorHandler,
) -> LabelsByImage:
    """Pair the files in `images/` with those in `masks/` or `labels/`.

    If an image has both a mask and a YOLO label, the label is used only if `has_yaml(label)`.
    """
    images = _index_files(root, paths, IMAGE_DIRECTORIES, image_suffixes)
    labels = _index_files(root, paths, LABEL_DIRECTORIES, IMAGE_SUFFIXES)
    yolo_labels = _index_files(root, paths, LABEL_DIRECTORIES, [YOLO_LABEL_SUFFIX])
    for key, path in yolo_labels.items():
        if key not in labels or has_yaml(path):
            labels[key] = path
    return _match_labels(root, images, labels, on_error)


def pair_in_same_directory(
    root: Path, paths: Sequence[Path], image_suffixes: Sequence[str], on_error: ErrorHandler
) -> LabelsByImage:
    """Pair `a.jpg` with `a_mask.png` or `a.txt`, provided that most images have such a label."""
    images: _PathsByKey = {}
    masks: _PathsByKey = {}
    text_files: _PathsByKey = {}
    for path in paths:
        *directory_names, stem = normalize_path_parts(path.with_suffix(""))
        suffix = path.suffix.lower()
        if is_yolo_label(path):
            text_files[*directory_names, stem] = path
        elif stem.endswith(MASK_STEM_SUFFIX) and suffix in IMAGE_SUFFIXES:
            masks[*directory_names, stem.removesuffix(MASK_STEM_SUFFIX)] = path
        elif suffix in image_suffixes:
            images[*directory_names, stem] = path

    yolo_labels = {key: path for key, path in text_files.items() if key in images}
    for labels in (masks, yolo_labels):
        if 2 * len(labels) > len(images):
            return _match_labels(root, images, labels, on_error)
    return {}


def find_dataset_directory(root: Path, directory: Path) -> Path:
    """Return the dataset that contains `directory`: `a` for `a/images/val` or `a/val/images`."""
    names = directory.relative_to(root).parts
    layout_depths = [depth for depth, name in enumerate(names) if _is_layout_directory(name)]
    depth = max(layout_depths, default=0)
    while depth and (_is_layout_directory(names[depth - 1]) or find_split_name([names[depth - 1]])):
        depth -= 1
    return root.joinpath(*names[:depth])


def _is_layout_directory(name: str) -> bool:
    return name.lower() in (*IMAGE_DIRECTORIES, *LABEL_DIRECTORIES)


def _index_files(
    root: Path, paths: Sequence[Path], directory_names: Sequence[str], suffixes: Sequence[str]
) -> _PathsByKey:
    """Index the `paths` that have one of `suffixes` and are inside one of `directory_names`."""
    paths_by_key: _PathsByKey = {}
    for path in paths:
        if path.suffix.lower() not in suffixes:
            continue
        key = _compute_pairing_key(root, path, directory_names)
        if key and paths_by_key.setdefault(key, path) != path:
            raise InputError(f"{path}: {paths_by_key[key].name} has the same name. Remove one.")
    return paths_by_key


def _compute_pairing_key(root: Path, path: Path, directory_names: Sequence[str]) -> PathKey | None:
    """Return `path` without `directory_names` and suffixes, or None if it contains none of them."""
    *parent_names, stem = normalize_path_parts(path.relative_to(root).with_suffix(""))
    other_names = [name for name in parent_names if name not in directory_names]
    if other_names == parent_names:
        return None
    return *other_names, stem.removesuffix(MASK_STEM_SUFFIX)


def _match_labels(
    root: Path, images: _PathsByKey, labels: _PathsByKey, on_error: ErrorHandler
) -> LabelsByImage:
    """Join `images` and `labels` by key, and pass unmatched files to `on_error`.

    An image without a label is oil-free only if others of its dataset and split have YOLO labels.
    """
    if not labels:
        return {}
    for key in sorted(labels.keys() - images.keys()):
        on_error(
            InputError(f"{labels[key]}: the label has no image. Add the image or remove the label.")
        )

    labels_by_image = {image: labels.get(key) for key, image in images.items()}
    for (dataset_directory, split), split_images in _group_by_split(root, labels_by_image).items():
        split_labels = [label for image in split_images if (label := labels_by_image[image])]
        if any(is_yolo_label(label) for label in split_labels):
            continue
        unlabelled_images = [image for image in split_images if not labels_by_image[image]]
        if split_labels:
            for image in unlabelled_images:
                on_error(
                    InputError(
                        f"{image}: the image has no mask. Add a black one if it is oil-free."
                    )
                )
        else:
            on_error(_build_unlabelled_split_error(dataset_directory, split))
        for image in unlabelled_images:
            del labels_by_image[image]
    return labels_by_image


def _group_by_split(
    root: Path, labels_by_image: LabelsByImage
) -> dict[tuple[Path, str | None], list[Path]]:
    """Group the images by (dataset directory, split)."""
    get_dataset_directory = cache(partial(find_dataset_directory, root))
    groups = defaultdict(list)
    for image in labels_by_image:
        groups[get_dataset_directory(image.parent), infer_split(root, image)].append(image)
    return groups


def _build_unlabelled_split_error(dataset_directory: Path, split: str | None) -> InputError:
    subject = f"{split} images" if split else "images"
    return InputError(
        f"{dataset_directory}: its {subject} have no labels, as masks or YOLO files. Add them, or "
        "specify a dataset of another format separately."
    )
