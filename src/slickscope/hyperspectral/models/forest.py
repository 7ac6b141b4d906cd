"""Random forests: the adapter for LightGBM, which is slow to import."""

from dataclasses import dataclass, field
from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, UInt8Array
from slickscope.core.errors import InputError, SlickscopeError
from slickscope.core.execution.parallel import map_parallel
from slickscope.core.execution.thread_limits import get_cpu_count
from slickscope.hyperspectral.models.forest_validation import sanitize_booster_text

if TYPE_CHECKING:
    from lightgbm import Booster

PREDICTION_BATCH_SIZE = 2**17
SEED_MODULUS = 2**31  # LightGBM's seed is a signed 32-bit integer

# With binary labels, squared error selects the same splits as Gini impurity, and each leaf stores
# its fraction of oil. A bootstrap sample contains 63.2% of the distinct rows.
RANDOM_FOREST_PARAMETERS = {
    "boosting": "rf",
    "objective": "l2",
    "bagging_fraction": 0.632,
    "bagging_freq": 1,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}


class ForestConfig(NamedTuple):
    part_count: int
    parameters: dict[str, float]  # LightGBM's, for each part


FOREST_CONFIGS = {
    # The paper's forest: 100 trees with pure leaves, and sqrt(32) features per split.
    "full_depth": ForestConfig(
        part_count=4,
        parameters={
            "num_iterations": 25,
            "num_leaves": 2**14,
            "min_data_in_leaf": 1,
            "min_gain_to_split": 1e-3,
            "feature_fraction_bynode": 5 / 32,
            "histogram_pool_size": 512,
        },
    ),
    "shallow": ForestConfig(
        part_count=2,
        parameters={"num_iterations": 6, "num_leaves": 96, "feature_fraction_bynode": 0.4},
    ),
    # For the pseudo-labels of one scene, which are easily separable.
    "scene": ForestConfig(
        part_count=1,
        parameters={
            "num_iterations": 8,
            "num_leaves": 12,
            "feature_fraction_bynode": 0.25,
            "max_bin": 63,
        },
    ),
}


@dataclass(frozen=True, eq=False)
class Forest:
    """A forest in parts that train on one thread each. LightGBM's threads stall on a busy CPU."""

    parts: tuple[str, ...] = field(repr=False)  # boosters in LightGBM's text format

    @classmethod
    def fit(cls, features: AnyArray, is_oil: BoolArray, config_name: str, seed: int) -> Forest:
        """Fit a forest to (pixels, features), with an entry of `FOREST_CONFIGS`."""
        lightgbm = _import_lightgbm()
        config = FOREST_CONFIGS[config_name]
        float_features = features.astype(np.float32)

        def fit_part(part_index: int) -> str:
            part_seed = (seed + part_index) % SEED_MODULUS
            parameters = {**RANDOM_FOREST_PARAMETERS, **config.parameters, "seed": part_seed}
            dataset = lightgbm.Dataset(float_features, is_oil, params=parameters)
            booster = lightgbm.train(parameters, dataset, keep_training_booster=True)
            return str(booster.model_to_string())

        return cls(tuple(map_parallel(fit_part, range(config.part_count))))

    def predict_scores(self, features: AnyArray) -> UInt8Array:
        """Return the oil probability of each of (pixels, features), scaled to [0, 255]."""
        feature_count = features.shape[1]
        if any(booster.num_feature() != feature_count for booster in self._boosters):
            raise InputError(
                f"the model's forest does not accept its {feature_count} features. Train it again."
            )
        scores = np.empty(len(features), np.uint8)
        for start in range(0, len(features), PREDICTION_BATCH_SIZE):
            rows = slice(start, start + PREDICTION_BATCH_SIZE)
            batch = features[rows].astype(np.float32)
            part_probabilities = [
                booster.predict(batch, num_threads=get_cpu_count()) for booster in self._boosters
            ]
            probabilities = np.nan_to_num(np.mean(part_probabilities, axis=0)).clip(0, 1)
            scores[rows] = (255 * probabilities).round()
        return scores

    @cached_property
    def _boosters(self) -> list[Booster]:
        lightgbm = _import_lightgbm()
        try:
            return [lightgbm.Booster(model_str=sanitize_booster_text(part)) for part in self.parts]
        except (lightgbm.basic.LightGBMError, KeyError, ValueError) as error:
            raise InputError(f"the model's forest is corrupt ({error}). Train it again.") from None


def draw_forest_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(SEED_MODULUS))


def _import_lightgbm() -> ModuleType:
    try:
        import lightgbm
    except OSError as error:
        raise SlickscopeError(
            f"LightGBM cannot be loaded ({error}). Install the system's OpenMP library."
        ) from None
    return lightgbm
