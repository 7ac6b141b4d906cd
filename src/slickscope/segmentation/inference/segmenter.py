"""A trained segmentation network with its thresholds, applicable to images of any size."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from slickscope.core.arrays import BoolArray, Float32Array, UInt8Array
from slickscope.core.errors import InputError
from slickscope.core.model_files import Model
from slickscope.core.regions import Region, find_regions
from slickscope.segmentation.inference.runtime import load_graph
from slickscope.segmentation.inference.tiling import predict_cropped_tiles
from slickscope.segmentation.inference.yolo_outputs import decode_confidence_map

NETWORKS = ("unet", "yolo", "refiner")
GRAPH_MEMBER = "network.onnx"
STRIDE = 32  # the networks require side lengths that are multiples of this
TILE_PX = 1024
TILE_MARGIN_PX = 96  # context on each side of a tile
AZIMUTH_PADDING_PX = 48  # rows of wraparound context at each end of a polar image


@dataclass(frozen=True)
class Segmenter:
    """An ONNX segmentation network and the thresholds that convert its scores to regions.

    Attributes
    ----------
    network
        The architecture, one of `NETWORKS`.
    graph
        The serialized ONNX model.
    threshold
        Minimum oil probability of a pixel.
    min_peak_probability
        Probability that at least one pixel of a region must reach.
    min_area_px
        Minimum area of a region.
    use_boxes
        Whether YOLO's bounding boxes replace its instance masks.
    test_time_augmentation
        Whether to average with the scores of the reflected image: slower, slightly more accurate.
    device
        The inference device: `auto`, `cpu`, `cuda` or `cuda:N`. It is not stored in models.
    """

    network: str
    graph: bytes = field(repr=False)
    threshold: float = 0.5
    min_peak_probability: float = 0.0
    min_area_px: int = 0
    use_boxes: bool = False
    test_time_augmentation: bool = False
    device: str = "auto"

    @classmethod
    def from_model(cls, model: Model, device: str = "auto") -> Segmenter:
        """Load the network and thresholds stored in `model`, to run on `device`."""
        parameters = model.parameters
        try:
            if parameters["network"] not in NETWORKS:
                raise ValueError(f"unknown network {parameters['network']!r}")
            return cls(
                network=parameters["network"],
                graph=model.members[GRAPH_MEMBER],
                threshold=float(parameters["threshold"]),
                min_peak_probability=float(parameters["peak"]),
                min_area_px=int(parameters["min_area_px"]),
                test_time_augmentation=bool(parameters["mirrored"]),
                device=device,
            )
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{model.name}: its network is incomplete ({error}). Train it again."
            ) from None

    def get_parameters(self) -> dict[str, str | float | bool]:
        """Return the parameters to store in a model, under the keys of model format 1."""
        return {
            "network": self.network,
            "threshold": self.threshold,
            "peak": self.min_peak_probability,
            "min_area_px": self.min_area_px,
            "mirrored": self.test_time_augmentation,
        }

    @property
    def threshold_uint8(self) -> int:
        """`threshold` on the scale of `predict_scores`."""
        return max(round(255 * self.threshold), 1)

    def predict_scores(
        self,
        image: UInt8Array,
        *,
        polar: bool = False,
        tile_px: int = TILE_PX,
        margin_px: int = TILE_MARGIN_PX,
    ) -> UInt8Array:
        """Return the oil probability of each pixel of `image`, scaled to [0, 255].

        If `polar` is true, the first and last rows are adjacent and the image is not tiled.
        """
        if polar:
            padding = AZIMUTH_PADDING_PX
            padded_image = cv2.copyMakeBorder(image, padding, padding, 0, 0, cv2.BORDER_WRAP)
            return self._predict_tile(padded_image)[padding:-padding]
        return predict_cropped_tiles(
            self._predict_tile, image, tile_px=tile_px, margin_px=margin_px
        )

    def select_regions(
        self, oil_mask: BoolArray, scores: UInt8Array, min_area_px: float
    ) -> list[Region]:
        """Return the regions of `oil_mask` that reach `min_area_px` and `min_peak_probability`."""
        min_peak_score = round(255 * self.min_peak_probability)
        return [
            region
            for region in find_regions(oil_mask, min_area_px)
            if region.get_values(scores).max() >= min_peak_score
        ]

    def _predict_tile(self, tile: UInt8Array) -> UInt8Array:
        row_count, column_count = tile.shape[:2]
        batch = _build_batch(tile)
        if self.network == "yolo":
            probabilities = self._predict_instance_confidences(batch)
        else:
            probabilities = self._predict_pixel_probabilities(batch)
        scores: UInt8Array = cv2.convertScaleAbs(
            probabilities[:row_count, :column_count], alpha=255
        )
        return scores

    def _predict_instance_confidences(self, batch: Float32Array) -> Float32Array:
        candidates, prototypes = load_graph(self.graph, self.device)(batch)
        # The lowest confidence that rounds to `threshold_uint8`.
        min_confidence = (self.threshold_uint8 - 0.5) / 255
        return decode_confidence_map(
            candidates[0], prototypes[0], min_confidence, use_boxes=self.use_boxes
        )

    def _predict_pixel_probabilities(self, batch: Float32Array) -> Float32Array:
        run_graph = load_graph(self.graph, self.device)
        probabilities: Float32Array = run_graph(batch)[0][0, 0]
        if self.test_time_augmentation:
            # Reflect about the anti-diagonal, and reflect the output back.
            reflected_batch = np.ascontiguousarray(batch[..., ::-1, ::-1].swapaxes(2, 3))
            reflected_probabilities = run_graph(reflected_batch)[0][0, 0]
            probabilities = (probabilities + reflected_probabilities.T[::-1, ::-1]) / 2
        return probabilities


def _build_batch(image: UInt8Array) -> Float32Array:
    """Return `image` as (1, channels, rows, columns), padded to multiples of `STRIDE`."""
    row_count, column_count = image.shape[:2]
    batch = np.atleast_3d(image).transpose(2, 0, 1)[None]
    if row_count % STRIDE or column_count % STRIDE:
        padding = (0, 0), (0, 0), (0, -row_count % STRIDE), (0, -column_count % STRIDE)
        batch = np.pad(batch, padding, "symmetric")
    return batch.astype(np.float32, order="C")
