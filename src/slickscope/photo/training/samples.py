"""Draws an endless stream of augmented training samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator

from slickscope.photo.simulation.renderer import simulate_backgrounds
from slickscope.photo.structures.image_record import ImageRecord, Scene
from slickscope.photo.structures.photo import resize_image, resize_labels
from slickscope.photo.synthesis.composer import Composer, draw_item
from slickscope.photo.synthesis.dataset import select_water_backgrounds
from slickscope.photo.synthesis.geometric import apply_elastic_deformation, crop_randomly
from slickscope.photo.synthesis.photometric import apply_color_jitter
from slickscope.photo.synthesis.settings import AugmentationSettings
from slickscope.photo.training.data import TrainingData
from slickscope.segmentation.training.inputs import TrainingSample

FALLBACK_BACKGROUND_COUNT = 5  # simulated, if no background shows open water


@dataclass(frozen=True, kw_only=True)
class SamplingWeights:
    """The relative frequency of each type of sample."""

    photos: float = 0  # crops of any labelled photo
    spills: float = 0  # crops of the labelled photos with oil
    deformed_spills: float = 0
    backgrounds: float = 0  # crops of oil-free photos and backgrounds
    augmented_backgrounds: float = 0  # recolored, with hard negatives
    pasted_spills: float = 0
    augmentation: AugmentationSettings = field(default_factory=AugmentationSettings)


# The keys are the names of the arms in `comparison.json`.
SAMPLING_WEIGHTS = {
    "real": SamplingWeights(photos=1),
    "real and seas": SamplingWeights(spills=5, backgrounds=3),
    # The paper synthesizes five images for each real one.
    "paper": SamplingWeights(
        photos=1, pasted_spills=5, augmentation=AugmentationSettings(method="paper")
    ),
    # Pasting increased the false alarms, so only cutouts, which cannot be deformed, are pasted.
    "default": SamplingWeights(spills=1, deformed_spills=4, backgrounds=1, augmented_backgrounds=2),
}


class SampleGenerator:
    """Draws samples of `size`. A sample's sources are all from one fold, if that fold has any."""

    def __init__(
        self,
        data: TrainingData,
        weights: SamplingWeights,
        size: tuple[int, int],
        excluded_fold: int | None = None,
    ) -> None:
        self._data = data
        self._size = size
        self._augmentation = weights.augmentation
        self._recoloring_augmentation = replace(weights.augmentation, recolour=1)

        photos = [photo for photo in data.photos if data.folds[photo] != excluded_fold]
        backgrounds = [image for image in data.backgrounds if data.folds[image] != excluded_fold]
        self._spills = [photo for photo in photos if photo.contains_classes(data.class_names)]
        # Keyed by the fields of `SamplingWeights`. The order affects the random draws.
        self._pools = {
            "photos": photos,
            "spills": self._spills,
            "deformed_spills": self._spills,
            "backgrounds": backgrounds,
            "augmented_backgrounds": backgrounds,
            "pasted_spills": self._spills,
        }
        frequencies = np.array(
            [getattr(weights, name) if pool else 0 for name, pool in self._pools.items()], float
        )
        self._probabilities = frequencies / frequencies.sum()

        self._spills_by_fold = self._group_by_fold(self._spills)
        self._water_backgrounds_by_fold = self._group_by_fold(
            select_water_backgrounds(backgrounds, data.cache, weights.augmentation)
        )
        self._fallback_backgrounds = [
            background for fold in self._water_backgrounds_by_fold for background in fold
        ] or simulate_backgrounds(weights.augmentation.size, 0, FALLBACK_BACKGROUND_COUNT)

    def generate_samples(self, rng: Generator) -> Iterator[TrainingSample]:
        """Yield samples without end."""
        sample_types = list(self._pools)
        while True:
            sample_type = sample_types[rng.choice(len(sample_types), p=self._probabilities)]
            record = draw_item(rng, self._pools[sample_type])
            scene = self._render_scene(rng, sample_type, record)
            pixels = apply_color_jitter(rng, scene.pixels)
            yield TrainingSample(pixels, scene.class_map, self._data.folds[record])

    def _group_by_fold(self, records: Sequence[ImageRecord]) -> list[list[ImageRecord]]:
        return [
            [record for record in records if self._data.folds[record] == fold]
            for fold in range(self._data.fold_count)
        ]

    def _render_scene(self, rng: Generator, sample_type: str, record: ImageRecord) -> Scene:
        cache = self._data.cache
        fold = self._data.folds[record]
        water_backgrounds = self._water_backgrounds_by_fold[fold] or self._fallback_backgrounds
        if sample_type == "augmented_backgrounds":
            spills = self._spills_by_fold[fold] or self._spills
            composer = Composer(
                self._recoloring_augmentation, cache, spills, [record], water_backgrounds
            )
            return self._compose_scene(rng, composer, is_oil_free=True)
        if sample_type == "pasted_spills" or record.is_cutout:
            composer = Composer(
                self._augmentation, cache, [record], water_backgrounds, water_backgrounds
            )
            return self._compose_scene(rng, composer, is_oil_free=False)
        crop = crop_randomly(rng, cache.get_scene(record), self._size)
        return apply_elastic_deformation(rng, crop) if sample_type == "deformed_spills" else crop

    def _compose_scene(self, rng: Generator, composer: Composer, *, is_oil_free: bool) -> Scene:
        image = composer.compose_image(rng, is_oil_free=is_oil_free)
        return Scene(
            resize_image(image.pixels, self._size), resize_labels(image.class_map, self._size)
        )
