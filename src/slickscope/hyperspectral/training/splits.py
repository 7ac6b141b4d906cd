"""The division of labelled scenes into training, validation and test data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from slickscope.core.arrays import UInt8Array
from slickscope.core.errors import InputError
from slickscope.core.splitting import assign_splits, rank_groups
from slickscope.hyperspectral.preprocessing.tiles import TILE_PX

TRAINING = 0
VALIDATION = 1
TEST = 2
MIN_SCENE_COUNT = 3  # one for each split


@dataclass(frozen=True)
class DatasetSplit:
    """A seeded split of each scene's tiles, or of entire scenes after `assign_scenes`."""

    seed: int
    fractions: tuple[float, float]  # training and validation. The remainder is the test split
    scene_splits: tuple[int, ...] | None = None

    @classmethod
    def create_test_only(cls, seed: int) -> Self:
        return cls(seed, fractions=(0, 0))

    def assign_scenes(self, scene_count: int) -> Self:
        """Return a split in which all pixels of a scene stay together."""
        if scene_count < MIN_SCENE_COUNT:
            raise InputError(
                f"`split='scenes'` requires at least {MIN_SCENE_COUNT} scenes, got {scene_count}. "
                "Use `split='tiles'`, specify `model`, or score unsupervised detection with "
                "`split='none'`."
            )
        ranks = rank_groups(np.random.default_rng(self.seed), np.arange(scene_count))
        scene_splits = assign_splits(ranks, self.fractions, min_count=1)
        return replace(self, scene_splits=tuple(scene_splits.tolist()))

    def is_held_out(self, scene_index: int) -> bool:
        """Return whether the entire scene is in the test split."""
        return self.scene_splits is not None and self.scene_splits[scene_index] == TEST

    def has_test_pixels(self, scene_index: int) -> bool:
        return self.scene_splits is None or self.is_held_out(scene_index)

    def compute_split_map(self, scene_index: int, shape: Sequence[int]) -> UInt8Array:
        """Return `TRAINING`, `VALIDATION` or `TEST` for each pixel of a scene."""
        row_count, column_count = shape[:2]
        if self.scene_splits:
            return np.full((row_count, column_count), self.scene_splits[scene_index], np.uint8)
        grid_shape = (math.ceil(row_count / TILE_PX), math.ceil(column_count / TILE_PX))
        rng = np.random.default_rng([self.seed, scene_index])
        ranks = rank_groups(rng, np.arange(math.prod(grid_shape)))
        tile_splits = assign_splits(ranks, self.fractions).reshape(grid_shape)
        split_map = tile_splits.repeat(TILE_PX, axis=0).repeat(TILE_PX, axis=1)
        return split_map[:row_count, :column_count]
