"""A trained network and its thresholds, applied to a photo of any size."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import cv2
import numpy as np

from slickscope.core.arrays import BoolArray, Float32Array, UInt8Array
from slickscope.core.errors import InputError
from slickscope.core.io.paths import PathLike
from slickscope.core.model_files import Model
from slickscope.core.regions import Region, find_regions
from slickscope.photo.models.networks import Network, load_network
from slickscope.photo.preprocessing.guided_filter import apply_guided_filter
from slickscope.photo.presets import METHOD_BY_NETWORK, YOLO_NETWORKS
from slickscope.photo.structures.photo import SENSOR, compute_fit_size, resize_image, resize_labels
from slickscope.segmentation.inference.segmenter import GRAPH_MEMBER
from slickscope.segmentation.inference.tiling import predict_blended_tiles

# These constants are empirical.
TILE_SIDE_PX = 640  # a photo is downscaled to this many pixels per tile
TILE_OVERLAP = 1 / 3
DETAIL_LIMITS_PX = (1000, 4000)  # the default `detail` increases by one above each
# A panorama is tiled even without `detail`, into tiles of about these aspect ratios.
LANDSCAPE_TILE_ASPECT_RATIO = 1.4
PORTRAIT_TILE_ASPECT_RATIO = 1.1
MAX_ASPECT_RATIO = 32
DINOV2_MAP_SIDE_PX = 168  # of the score map, per tile
GUIDED_FILTER_WINDOW_PX = 13
GUIDED_FILTER_UPSCALING = 4
MIN_SLICK_FRACTION = 2e-4  # of the image's area, up to a `detail` of 2

type ModelLike = PathLike | Model | PhotoDetector


class Prediction(NamedTuple):
    """The network's output for one photo."""

    oil_scores: UInt8Array  # probability times 255, at the photo's resolution
    class_map: UInt8Array | None  # the most likely class at a lower resolution; None for one class
    detail: int


@dataclass(frozen=True, eq=False)
class PhotoDetector:
    """Implements the `Detector` protocol for photos."""

    sensor: ClassVar[str] = SENSOR

    network_name: str
    network: Network = field(repr=False)
    class_names: tuple[str, ...]
    threshold: float  # the minimum probability of an oil pixel
    min_peak_probability: float = 0.0  # that a slick must reach in at least one pixel
    model: Model | None = field(default=None, repr=False)

    @classmethod
    def from_model(cls, model: Model, device: str) -> Self:
        """Load the network of `model` on `device`."""
        parameters = model.parameters
        try:
            network_name = parameters["network"]
            if network_name not in METHOD_BY_NETWORK:
                raise ValueError(f"unknown network {network_name!r}")
            if not parameters["classes"]:
                raise ValueError("no classes")
            width, height = map(int, model.preprocessing["view_px"])
            return cls(
                network_name,
                load_network(network_name, model.members[GRAPH_MEMBER], (width, height), device),
                tuple(map(str, parameters["classes"])),
                float(parameters["threshold"]),
                float(parameters["peak"]),
                model,
            )
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"the model is incomplete ({error}). Train it again.") from None

    @property
    def method(self) -> str:
        """The key of its preset."""
        return self.model.method if self.model else METHOD_BY_NETWORK[self.network_name]

    @property
    def model_identity(self) -> dict[str, Any] | None:
        """The description of the model that results store."""
        return self.model.identity if self.model else None

    def get_parameters(self) -> dict[str, Any]:
        """Return the `parameters` of the model card."""
        return {
            "network": self.network_name,
            "classes": self.class_names,
            "threshold": self.threshold,
            "peak": self.min_peak_probability,
        }

    def predict_scores(self, pixels: UInt8Array, detail: int | None = None) -> Prediction:
        """Combine a pass over the entire photo with one over `detail` x `detail` tiles."""
        # YOLO predicts accurate edges. DINOv2's coarse map takes its edges from the photo.
        has_coarse_output = self.network_name not in YOLO_NETWORKS
        if detail is None:
            detail = _select_detail(pixels.shape) if has_coarse_output else 1
        tile_grid = _compute_grid_shape(pixels.shape, detail)
        image = resize_image(pixels, compute_fit_size(pixels.shape, TILE_SIDE_PX * max(tile_grid)))
        if has_coarse_output:
            map_side_px = DINOV2_MAP_SIDE_PX * max(tile_grid) // min(detail, 2)
        else:
            map_side_px = TILE_SIDE_PX * max(tile_grid)
        map_size = compute_fit_size(image.shape, map_side_px)

        class_scores = self._predict_tiles(image, _compute_grid_shape(pixels.shape, 1), map_size)
        if detail > 1:
            # A tile that lies inside a slick may look like water, so tiles only raise the scores.
            increase = (self._predict_tiles(image, tile_grid, map_size) - class_scores).clip(0)
            class_scores += increase * (1 - 1 / detail)

        probabilities = class_scores.max(axis=0)
        if has_coarse_output:
            guide_size = compute_fit_size(image.shape, GUIDED_FILTER_UPSCALING * max(map_size))
            guide = resize_image(image, guide_size)
            probabilities = apply_guided_filter(probabilities, guide, GUIDED_FILTER_WINDOW_PX)
        class_map = None
        if len(class_scores) > 1:
            class_map = (class_scores.argmax(axis=0) + 1).astype(np.uint8)
        oil_scores = cv2.resize(cv2.convertScaleAbs(probabilities, alpha=255), pixels.shape[1::-1])
        return Prediction(oil_scores, class_map, detail)

    def select_regions(
        self, prediction: Prediction, observed_mask: BoolArray | None = None
    ) -> list[Region]:
        """Return the connected regions that pass the area and probability thresholds."""
        oil_mask = prediction.oil_scores >= max(round(255 * self.threshold), 1)
        if observed_mask is not None:
            oil_mask &= observed_mask
        min_area_px = MIN_SLICK_FRACTION * oil_mask.size / max(prediction.detail / 2, 1) ** 2
        return [
            region
            for region in find_regions(oil_mask, min_area_px)
            if region.get_values(prediction.oil_scores).max() >= 255 * self.min_peak_probability
        ]

    def split_by_class(self, prediction: Prediction, oil_mask: BoolArray) -> dict[str, BoolArray]:
        """Divide `oil_mask` into one mask per class."""
        if prediction.class_map is None:
            return {self.class_names[0]: oil_mask}
        class_map = resize_labels(prediction.class_map, oil_mask.shape[::-1])
        return {
            name: oil_mask & (class_map == class_number)
            for class_number, name in enumerate(self.class_names, 1)
        }

    def _predict_tiles(
        self, image: UInt8Array, grid_shape: tuple[int, int], map_size: tuple[int, int]
    ) -> Float32Array:
        width, height = map_size
        return predict_blended_tiles(
            self.network,
            image,
            grid_shape=grid_shape,
            overlap=TILE_OVERLAP,
            output_shape=(len(self.class_names), height, width),
        )


def _select_detail(shape: tuple[int, ...]) -> int:
    exceeded_limits = [limit_px for limit_px in DETAIL_LIMITS_PX if max(shape) > limit_px]
    return 1 + len(exceeded_limits)


def _compute_grid_shape(image_shape: tuple[int, ...], detail: int) -> tuple[int, int]:
    """Return the numbers of tile rows and tile columns."""
    aspect_ratio = min(max(image_shape[1] / image_shape[0], 1 / MAX_ASPECT_RATIO), MAX_ASPECT_RATIO)
    row_count = max(round(1 / aspect_ratio / PORTRAIT_TILE_ASPECT_RATIO), 1)
    column_count = max(round(aspect_ratio / LANDSCAPE_TILE_ASPECT_RATIO), 1)
    return detail * row_count, detail * column_count
