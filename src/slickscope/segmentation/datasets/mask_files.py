"""Read masks that are stored as images: binary, class numbers, palette or RGB colors."""

import cv2
import numpy as np
from PIL import Image

from slickscope.core.arrays import AnyArray
from slickscope.core.errors import InputError
from slickscope.core.io.images import is_high_bit_depth
from slickscope.core.masks import NOT_OBSERVED, OIL, WATER
from slickscope.segmentation.datasets.class_masks import UNLABELLED, ClassMasks, check_label_size

MAX_CLASS_COUNT = 32
VOC_VOID_COLOR = "#e0e0c0"  # Pascal VOC's color for unlabelled pixels
UINT16_TO_UINT8_DIVISOR = 257

# Empirical limits that distinguish the types of mask.
MAX_GRAY_CHANNEL_DIFFERENCE = 8  # lossy compression adds a little color to gray pixels
MAX_DISCRETE_GRAY_VALUE_COUNT = 6  # a mask with more values is binary, with soft edges or noise
MAX_ANTIALIASING_RATIO = 5  # of the maximum value to the lowest nonzero value


def parse_mask(image: Image.Image, shape: tuple[int, ...]) -> ClassMasks:
    """Return the classes in a mask `image`, which must have (rows, columns) `shape`.

    Black is water and white is "oil". Other classes are named by their value or as `#rrggbb`.
    """
    check_label_size(image.size[::-1], shape)
    if is_high_bit_depth(image):
        return _parse_gray_values(_scale_to_8_bit_range(image))
    if image.mode in ("1", "L") and not image.has_transparency_data:
        return _parse_gray_values(np.asarray(image.convert("L")))
    return _parse_color_mask(image)


def _scale_to_8_bit_range(image: Image.Image) -> AnyArray:
    values: AnyArray = np.nan_to_num(np.asarray(image), posinf=0, neginf=0).clip(0)
    holds_fractions = image.mode == "F" and values.max() <= 1 and (values % 1).any()
    if holds_fractions:
        values = values * OIL
    if values.max() > OIL:
        values = (values / UINT16_TO_UINT8_DIVISOR).clip(0, OIL)
    return values


def _parse_color_mask(image: Image.Image) -> ClassMasks:
    red, green, blue, alpha = (np.asarray(channel) for channel in image.convert("RGBA").split())
    is_visible = alpha > 0
    is_black_on_transparent = np.ptp(alpha) and not (red | green | blue)[is_visible].any()
    if is_black_on_transparent:
        return _parse_gray_values(alpha)

    chroma = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    if np.where(is_visible, chroma, 0).max() <= MAX_GRAY_CHANNEL_DIFFERENCE:
        return _parse_gray_values(np.where(is_visible, green, 0))

    packed_colors = red * np.int32(1 << 16) + green * np.int32(1 << 8) + blue
    packed_colors[~is_visible] = 0
    if image.mode == "P" and packed_colors.all():
        # If no pixel is black, the first palette entry is the background.
        packed_colors[np.asarray(image) == 0] = 0
    class_masks = _split_by_value(packed_colors, name_format="#{:06x}")
    return {
        UNLABELLED if name == VOC_VOID_COLOR else name: mask for name, mask in class_masks.items()
    }


def _parse_gray_values(values: AnyArray) -> ClassMasks:
    unique_values = set(_find_unique_values(values))
    if unique_values <= {WATER, NOT_OBSERVED, OIL}:  # the encoding that Slickscope writes
        class_masks = {"oil": values == OIL, UNLABELLED: values == NOT_OBSERVED}
        return {name: mask for name, mask in class_masks.items() if mask.any()}

    max_value = max(unique_values)
    holds_class_numbers = max_value <= MAX_CLASS_COUNT and len(unique_values) <= MAX_CLASS_COUNT
    has_few_values = len(unique_values) <= MAX_DISCRETE_GRAY_VALUE_COUNT
    if holds_class_numbers or (has_few_values and not _is_antialiased(values, unique_values)):
        return _split_by_value(values.astype(np.uint8), name_format="{}")
    return {"oil": values >= max_value / 2}


def _is_antialiased(values: AnyArray, unique_values: set[float]) -> bool:
    """Return whether the intermediate values only form thin edges. Classes would fill areas."""
    max_value = max(unique_values)
    is_intermediate = ((values > 0) & (values < max_value)).view(np.uint8)
    if not is_intermediate.any() or cv2.erode(is_intermediate, np.ones((3, 3), np.uint8)).any():
        return False
    return min(unique_values - {0}) > max_value / MAX_ANTIALIASING_RATIO


def _find_unique_values(values: AnyArray) -> list[float]:
    """Return the sorted unique values. A mask has long runs, so only run starts are sorted."""
    flat_values = values.ravel()
    run_values = flat_values[1:][flat_values[1:] != flat_values[:-1]]
    return list(np.union1d(flat_values[:1], run_values).tolist())


def _split_by_value(values: AnyArray, name_format: str) -> ClassMasks:
    """Return a mask for each nonzero value, named with `name_format`."""
    class_values = [value for value in _find_unique_values(values) if value]
    if len(class_values) > MAX_CLASS_COUNT:
        raise InputError(
            f"the mask has {len(class_values)} colors, expected at most {MAX_CLASS_COUNT}. "
            "Save masks as PNG."
        )
    return {name_format.format(value): values == value for value in class_values}
