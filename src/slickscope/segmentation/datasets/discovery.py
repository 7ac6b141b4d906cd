"""Find the labelled images in a dataset, in any of the supported label formats."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any, NoReturn

from slickscope.core.arrays import UInt8Array
from slickscope.core.errors import InputError, add_error_context
from slickscope.core.io.images import IMAGE_SUFFIXES, open_image, open_undecoded_image
from slickscope.core.io.manifest import find_output_directories
from slickscope.core.io.paths import list_files
from slickscope.core.io.text import read_json, read_text
from slickscope.core.masks import compose_mask
from slickscope.segmentation.datasets import coco, labelme, yolo
from slickscope.segmentation.datasets.class_masks import (
    UNLABELLED,
    ClassMasks,
    check_label_size,
    compose_class_map,
)
from slickscope.segmentation.datasets.class_names import (
    YAML_SUFFIXES,
    ClassNamesIndex,
    is_class_names_file,
    is_yaml,
)
from slickscope.segmentation.datasets.image_index import (
    ImageIndex,
    exclude_directories,
    find_split_name,
    infer_split,
    normalize_path_parts,
)
from slickscope.segmentation.datasets.mask_files import parse_mask
from slickscope.segmentation.datasets.pairing import (
    YOLO_LABEL_SUFFIX,
    ErrorHandler,
    LabelsByImage,
    find_dataset_directory,
    is_yolo_label,
    pair_in_parallel_directories,
    pair_in_same_directory,
)

TEXT_LABEL_SUFFIXES = (YOLO_LABEL_SUFFIX, ".json", *YAML_SUFFIXES)


@dataclass(frozen=True)
class LabelledImage:
    """An image and its label file, which is rasterized on demand."""

    image: Path | bytes  # bytes if the only copy is embedded in the label file
    label: Path | None  # None for an oil-free image of a YOLO dataset
    split: str | None
    parse_label: Callable[[tuple[int, ...]], ClassMasks]

    @property
    def name(self) -> str:
        """The path of the file that contains the image."""
        return str(self.image if isinstance(self.image, Path) else self.label)

    def read_class_masks(self, shape: tuple[int, ...]) -> ClassMasks:
        """Rasterize the label for an image of (rows, columns) `shape`."""
        with add_error_context(self.label):
            return self.parse_label(shape)


def _raise_error(error: InputError) -> NoReturn:
    raise error


def find_labelled_images(
    dataset: Path,
    image_suffixes: Sequence[str] = IMAGE_SUFFIXES,
    on_error: ErrorHandler = _raise_error,
) -> list[LabelledImage]:
    """Return the labelled images of `dataset`: a directory, a `data.yaml` or a JSON label file.

    An error that affects only some images is passed to `on_error`, which by default raises it.
    Raises `InputError` if there is no labelled image.
    """
    output_directories = find_output_directories(dataset)
    labelled_images = search_labelled_images(dataset, image_suffixes, on_error, output_directories)
    if not labelled_images:
        raise InputError(
            f"{dataset}: no labelled images found. Expected images/ beside masks/ or labels/, "
            "or Labelme or COCO JSON files."
        )
    return labelled_images


def search_labelled_images(
    dataset: Path,
    image_suffixes: Sequence[str],
    on_error: ErrorHandler,
    excluded_directories: Collection[Path] = (),
) -> list[LabelledImage]:
    """Like `find_labelled_images`, but skip `excluded_directories` and allow an empty result."""
    with add_error_context(dataset):
        dataset.stat()
    root = _get_root_directory(dataset)
    suffixes = {*image_suffixes, *IMAGE_SUFFIXES, *TEXT_LABEL_SUFFIXES}
    paths = exclude_directories(list_files(root, suffixes, recursive=True), excluded_directories)
    image_paths = [path for path in paths if path.suffix.lower() not in TEXT_LABEL_SUFFIXES]
    if _is_json(dataset):
        return list(_read_json_labels(root, [dataset], image_paths, on_error))

    class_names_paths = [dataset] if is_yaml(dataset) else filter(is_class_names_file, paths)
    class_names = ClassNamesIndex(root, class_names_paths)
    paths = [path for path in paths if not is_class_names_file(path)]
    pairs = pair_in_parallel_directories(
        root, paths, image_suffixes, class_names.has_yaml, on_error
    )

    # The root directory can also hold datasets with other layouts.
    remaining_paths = exclude_directories(paths, _find_dataset_directories(root, pairs))
    if adjacent_pairs := pair_in_same_directory(root, remaining_paths, image_suffixes, on_error):
        return _build_paired_images(root, pairs | adjacent_pairs, class_names)
    paired_images = _build_paired_images(root, pairs, class_names)
    json_images = _read_json_labels(root, remaining_paths, image_paths, on_error)
    return paired_images + [labelled for labelled in json_images if labelled.image not in pairs]


def compose_target_mask(
    class_masks: ClassMasks, oil_classes: set[str], shape: tuple[int, ...]
) -> UInt8Array:
    """Merge `class_masks` into one mask of water, oil and unobserved pixels."""
    oil_mask = compose_class_map(class_masks, sorted(oil_classes), shape) > 0
    observed_mask = ~class_masks[UNLABELLED] if UNLABELLED in class_masks else None
    return compose_mask(oil_mask, observed_mask)


def _is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def _get_root_directory(dataset: Path) -> Path:
    if _is_json(dataset) and dataset.parent.name.lower() == "annotations":  # COCO's layout
        return dataset.parent.parent
    return dataset.parent if _is_json(dataset) or is_yaml(dataset) else dataset


def _find_dataset_directories(root: Path, pairs: LabelsByImage) -> set[Path]:
    image_directories = {image_path.parent for image_path in pairs}
    return {find_dataset_directory(root, directory) for directory in image_directories}


def _build_paired_images(
    root: Path, pairs: LabelsByImage, class_names: ClassNamesIndex
) -> list[LabelledImage]:
    labelled_images = []
    for image_path, label_path in pairs.items():
        if label_path and not is_yolo_label(label_path):
            parse_label = partial(_read_mask_file, label_path)
        else:
            names = class_names.find_class_names(label_path or image_path)
            parse_label = partial(_read_yolo_file, label_path, names)
        split = infer_split(root, image_path)
        labelled_images.append(LabelledImage(image_path, label_path, split, parse_label))
    return labelled_images


def _read_mask_file(path: Path, shape: tuple[int, ...]) -> ClassMasks:
    # Reject a wrong size before decoding. EXIF rotation can still swap the width and height.
    with open_undecoded_image(path) as header:
        if sorted(header.size) != sorted(shape):
            check_label_size(header.size[::-1], shape)
    return parse_mask(open_image(path), shape)


def _read_yolo_file(
    path: Path | None, class_names: dict[int, str], shape: tuple[int, ...]
) -> ClassMasks:
    return yolo.parse_polygons(read_text(path) if path else "", shape, class_names)


def _read_json_labels(
    root: Path, paths: Sequence[Path], image_paths: Sequence[Path], on_error: ErrorHandler
) -> Iterator[LabelledImage]:
    """Yield the images that the Labelme and COCO files among `paths` describe."""
    json_paths = [path for path in paths if _is_json(path)]
    if not json_paths:
        return
    image_index = ImageIndex(root, image_paths)
    for path in json_paths:
        try:
            with add_error_context(path):
                document = read_json(path)
                if not isinstance(document, dict):
                    continue
                if coco.is_coco_document(document):
                    yield from _resolve_coco_images(root, path, document, image_index, on_error)
                elif labelme.is_labelme_document(document):
                    yield _resolve_labelme_image(root, path, document, image_index)
        except InputError as error:
            on_error(error)


def _resolve_labelme_image(
    root: Path, label_path: Path, document: dict[str, Any], image_index: ImageIndex
) -> LabelledImage:
    # PureWindowsPath accepts both slashes and backslashes.
    declared_path = PureWindowsPath(str(document.get("imagePath")))
    same_stem_path = _find_same_stem_image(label_path, image_index)
    image_path = (
        image_index.resolve_labelme_path(label_path.parent, declared_path) or same_stem_path
    )
    image = image_path or labelme.decode_embedded_image(document)
    if image is None:
        raise InputError(
            f"its image, {declared_path.name}, is missing. Put it in the same directory."
        )
    if same_stem_path and image_path and not _have_same_stem(image_path, same_stem_path):
        raise InputError(
            f"it is stored beside {same_stem_path.name}, but labels {image_path.name}. "
            "Correct its imagePath."
        )
    document["imageData"] = None  # otherwise every image of the dataset would stay in memory
    parse_label = partial(labelme.parse_shapes, document)
    return LabelledImage(image, label_path, infer_split(root, label_path), parse_label)


def _find_same_stem_image(label_path: Path, image_index: ImageIndex) -> Path | None:
    for suffix in IMAGE_SUFFIXES:
        if image_path := image_index.find_image(label_path.with_suffix(suffix)):
            return image_path
    return None


def _have_same_stem(first_path: Path, second_path: Path) -> bool:
    first_stem = normalize_path_parts(Path(first_path.stem))
    return first_stem == normalize_path_parts(Path(second_path.stem))


def _resolve_coco_images(
    root: Path,
    label_path: Path,
    document: dict[str, Any],
    image_index: ImageIndex,
    on_error: ErrorHandler,
) -> Iterator[LabelledImage]:
    directory_names = label_path.relative_to(root).parts[:-1]
    stem_words = re.split(r"[\W_]", label_path.stem)
    label_split = find_split_name([*directory_names, *stem_words])
    for coco_image in coco.list_images(document):
        declared_path = PureWindowsPath(coco_image.file_name)
        matches = image_index.find_best_matches(declared_path, label_path, label_split)
        if len(matches) == 1:
            split = label_split or infer_split(root, matches[0])
            parse_label = partial(coco.parse_annotations, coco_image)
            yield LabelledImage(matches[0], label_path, split, parse_label)
        else:
            cause = f"matches {len(matches)} files" if matches else "is missing"
            message = f"its image {coco_image.file_name} {cause}. Put it in the same directory."
            on_error(InputError(f"{label_path}: {message}"))
