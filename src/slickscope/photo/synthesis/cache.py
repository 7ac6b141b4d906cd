"""LRU caches of decoded images, cutouts and water masks."""

from collections.abc import Sequence
from functools import lru_cache

from slickscope.core.arrays import UInt8Array
from slickscope.photo.structures.image_record import ImageRecord, Scene
from slickscope.photo.synthesis.cutouts import Cutout, extract_cutout
from slickscope.photo.synthesis.water_mask import compute_water_mask

CACHE_BYTES = 2**28  # approximate budget of each of the three caches
WATER_MASK_BYTES = 2**15
MIN_CACHED_IMAGES = 4


class ImageCache:
    """Loads records with the labels of `class_names`, downscaled to at most `max_side_px`."""

    def __init__(self, class_names: Sequence[str], max_side_px: int) -> None:
        self.class_names = tuple(class_names)
        self.max_side_px = max_side_px
        image_capacity = max(CACHE_BYTES // (2 * max_side_px**2), MIN_CACHED_IMAGES)
        self.get_scene = lru_cache(image_capacity)(self._load_scene)
        self.get_cutout = lru_cache(image_capacity)(self._extract_cutout)
        self.get_water_mask = lru_cache(CACHE_BYTES // WATER_MASK_BYTES)(self._compute_water_mask)

    def __reduce__(self) -> tuple[type[ImageCache], tuple[tuple[str, ...], int]]:
        """Pickle without the cached values, so that a data loader's worker starts empty."""
        return ImageCache, (self.class_names, self.max_side_px)

    def _load_scene(self, record: ImageRecord) -> Scene:
        return record.load_scene(self.class_names, self.max_side_px)

    def _extract_cutout(self, record: ImageRecord, *, feather: bool) -> Cutout | None:
        return extract_cutout(self._load_scene(record), feather=feather)

    def _compute_water_mask(self, record: ImageRecord) -> UInt8Array:
        return compute_water_mask(record.decode_thumbnail())
