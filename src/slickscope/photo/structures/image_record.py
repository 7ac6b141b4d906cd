"""A dataset image: its metadata, and the loader of its pixels and labels."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from slickscope.core.arrays import BoolArray, UInt8Array
from slickscope.core.errors import add_error_context
from slickscope.photo.structures.photo import Photo, compute_fit_size, resize_image, resize_labels
from slickscope.segmentation.datasets.class_masks import UNLABELLED, ClassMasks, compose_class_map
from slickscope.segmentation.training.inputs import IGNORE_INDEX

THUMBNAIL_SIDE_PX = 192

# Takes the required length of the longer side, so that a JPEG can be decoded at a reduced size.
type ImageLoader = Callable[[int], tuple[Photo, ClassMasks]]


@dataclass(frozen=True, eq=False)
class Scene:
    """An RGB image and its labels, of equal size."""

    pixels: UInt8Array
    class_map: UInt8Array  # 0 for water, a class number from 1, or IGNORE_INDEX
    alpha: UInt8Array | None = None

    @property
    def oil_mask(self) -> BoolArray:
        """True for the pixels of any oil class."""
        oil_mask: BoolArray = (self.class_map > 0) & (self.class_map != IGNORE_INDEX)
        return oil_mask


@dataclass(frozen=True, eq=False)
class ImageRecord:
    """One image of a dataset. Records are compared and hashed by identity."""

    name: str  # stored in outputs; for a file, its path relative to its dataset
    loader: ImageLoader = field(repr=False)
    path: Path | None = None  # for error messages only
    split: str | None = None
    data_kind: str = "real"  # "real", "simulated" or "implanted"
    is_cutout: bool = False  # the image has no water around its oil
    # The remaining fields are set when the dataset is indexed.
    class_pixel_counts: dict[str, int] = field(default_factory=dict)  # in the dataset's order
    is_fully_labelled: bool = False  # every pixel has a class, so none is implicitly water
    canonical_class_names: Mapping[str, str] = field(default_factory=dict)  # by spelling
    label_checksum: int = 0
    thumbnail_jpeg: bytes = field(default=b"", repr=False)

    @property
    def display_name(self) -> str:
        """The text that identifies the image in a warning or an error message."""
        return str(self.path or self.name)

    def decode_thumbnail(self) -> UInt8Array:
        """Return the RGB thumbnail."""
        encoded = np.frombuffer(self.thumbnail_jpeg, np.uint8)
        thumbnail: UInt8Array = cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)
        return thumbnail

    def contains_classes(self, class_names: Iterable[str]) -> bool:
        """Return whether any of `class_names` has labelled pixels."""
        return any(self.class_pixel_counts.get(name) for name in class_names)

    def load_scene(self, class_names: Sequence[str], max_side_px: int) -> Scene:
        """Load the image and its class map, downscaled to at most `max_side_px`."""
        with add_error_context(self.display_name):
            photo, class_masks = self.loader(max_side_px)
        # The masks have the image's full size, even if a JPEG was decoded at a reduced size.
        full_shape = next(iter(class_masks.values()), photo.pixels).shape[:2]
        class_map = compose_class_map(self._merge_spellings(class_masks), class_names, full_shape)
        if UNLABELLED in class_masks:
            class_map[class_masks[UNLABELLED]] = IGNORE_INDEX
        size = compute_fit_size(full_shape, max_side_px)
        alpha = None if photo.alpha is None else resize_image(photo.alpha, size)
        return Scene(resize_image(photo.pixels, size), resize_labels(class_map, size), alpha)

    def _merge_spellings(self, class_masks: ClassMasks) -> ClassMasks:
        merged_masks: ClassMasks = {}
        for spelling, mask in class_masks.items():
            name = self.canonical_class_names.get(spelling, spelling)
            merged_masks[name] = merged_masks[name] | mask if name in merged_masks else mask
        return merged_masks


def format_data_kinds(records: Iterable[ImageRecord]) -> str:
    """Describe the kinds of data in `records`, such as "real and simulated"."""
    return " and ".join(sorted({record.data_kind for record in records}))
