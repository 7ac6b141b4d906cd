"""The common representation of all label formats: one boolean mask per class name."""

from collections.abc import Iterable, Sequence

import numpy as np

from slickscope.core.arrays import BoolArray, UInt8Array
from slickscope.core.errors import InputError
from slickscope.core.limits import CLASSES, IMAGE_CLASSES

type ClassMasks = dict[str, BoolArray]

UNLABELLED = "__ignore__"  # Labelme's class name for pixels that are excluded from training


def create_empty_masks(class_names: Iterable[str], shape: tuple[int, ...]) -> ClassMasks:
    """Return an empty mask per class. They share one read-only array until they are modified."""
    empty_mask = np.zeros(shape, bool)
    empty_mask.flags.writeable = False
    class_masks = dict.fromkeys(class_names, empty_mask)
    CLASSES.check(len(class_masks))
    return class_masks


def get_writable_mask(
    class_masks: ClassMasks, class_name: str, shape: tuple[int, ...]
) -> BoolArray:
    """Return the mask of `class_name`, allocating it in `class_masks` on first use."""
    if class_name not in class_masks or not class_masks[class_name].flags.writeable:
        allocated_masks = [mask for mask in class_masks.values() if mask.flags.writeable]
        IMAGE_CLASSES.check(len(allocated_masks) + 1)
        class_masks[class_name] = np.zeros(shape, bool)
    return class_masks[class_name]


def count_class_pixels(class_masks: ClassMasks) -> dict[str, int]:
    """Return the pixel count of each class. An array that classes share is scanned only once."""
    masks_by_id = {id(mask): mask for mask in class_masks.values()}
    counts_by_id = {mask_id: int(np.count_nonzero(mask)) for mask_id, mask in masks_by_id.items()}
    return {name: counts_by_id[id(mask)] for name, mask in class_masks.items()}


def compose_class_map(
    class_masks: ClassMasks, class_names: Sequence[str], shape: tuple[int, ...]
) -> UInt8Array:
    """Return each pixel's 1-based index in `class_names`, or 0 if it has another class or none.

    Where masks overlap, the smaller one takes precedence: a ship over a slick, a slick over water.
    """
    pixel_counts = count_class_pixels(class_masks)
    present_names = [name for name, count in pixel_counts.items() if count and name != UNLABELLED]
    present_names.sort(key=lambda name: (-pixel_counts[name], name in class_names, name))
    class_map = np.zeros(shape, np.uint8)
    for name in present_names:
        class_number = class_names.index(name) + 1 if name in class_names else 0
        np.copyto(class_map, class_number, where=class_masks[name])
    return class_map


def check_label_size(label_shape: Sequence[object], image_shape: tuple[int, ...]) -> None:
    """Raise `InputError` unless the (rows, columns) that a label declares equal `image_shape`.

    Label files store a length as an integer, a float or a string, so lengths are compared as text.
    """
    label_lengths = [str(length).removesuffix(".0") for length in label_shape]
    image_lengths = [str(length) for length in image_shape]
    if label_lengths == image_lengths:
        return
    rotation_note = " after EXIF rotation" if label_lengths[::-1] == image_lengths else ""
    raise InputError(
        f"the label is {label_lengths[1]} x {label_lengths[0]} px, but the image is "
        f"{image_shape[1]} x {image_shape[0]}{rotation_note}. "
        "Label the image at its current size and orientation."
    )
