"""Scaling, flipping, rotation and translation of a cutout (the paper's equations 4 to 9)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import cykooz_resizer as resizer
import numpy as np

from slickscope.core.arrays import Float64Array, UInt8Array
from slickscope.photo.synthesis.cutouts import Cutout

ROTATION_DECIMALS = 12  # rounding makes the matrices of right angles exact


@dataclass(frozen=True)
class Pose:
    """The transform of a cutout. The field names are keys in `manifest.jsonl`."""

    size: tuple[int, int]  # width and height after scaling
    rotation_deg: float
    flips: tuple[bool, bool]  # horizontal and vertical
    corner: tuple[int, int] = (0, 0)  # top left of the bounding box after rotation

    @property
    def matrix(self) -> Float64Array:
        """The 2 x 2 matrix of the flips and the rotation."""
        angle = math.radians(self.rotation_deg)
        cosine = round(math.cos(angle), ROTATION_DECIMALS)
        sine = round(math.sin(angle), ROTATION_DECIMALS)
        rotation = np.array([[cosine, sine], [-sine, cosine]])
        matrix: Float64Array = rotation * np.where(self.flips, -1, 1)
        return matrix

    @property
    def bounding_size(self) -> tuple[int, int]:
        """The width and height of the bounding box after rotation."""
        width, height = np.ceil(np.abs(self.matrix) @ self.size).tolist()
        return int(width), int(height)


class Layer(NamedTuple):
    """The part of a transformed cutout that lies inside the image."""

    window: tuple[slice, slice]
    pixels: UInt8Array
    alpha: UInt8Array
    class_map: UInt8Array | int
    transmittance: UInt8Array | None


def transform_cutout(
    cutout: Cutout, pose: Pose, image_size: tuple[int, int], *, with_transmittance: bool
) -> Layer | None:
    """Apply `pose` to `cutout`. Return None if the result lies outside the image."""
    bounding_size = np.array(pose.bounding_size)
    corner = np.array(pose.corner)
    start = corner.clip(0, image_size)
    stop = (corner + bounding_size).clip(0, image_size)
    if (stop <= start).any():
        return None
    center = corner - start + (bounding_size - 1) / 2
    layer_size = (stop - start).tolist()

    def warp_image(image: UInt8Array, interpolation: int, border: int) -> UInt8Array:
        source_size = np.array(image.shape[1::-1])
        linear = pose.matrix * (pose.size / source_size)
        matrix = np.column_stack([linear, center - linear @ (source_size - 1) / 2])
        warped: UInt8Array = cv2.warpAffine(
            image, matrix, layer_size, flags=interpolation, borderMode=border
        )
        return warped

    rgba = warp_image(resize_lanczos(cutout.rgba, pose.size), cv2.INTER_LINEAR, cv2.BORDER_CONSTANT)
    class_map = cutout.class_map
    if not isinstance(class_map, int):
        class_map = warp_image(class_map, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE)
    transmittance = None
    if with_transmittance:
        transmittance = warp_image(cutout.transmittance, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE)
    return Layer(
        window=(slice(start[1], stop[1]), slice(start[0], stop[0])),
        pixels=cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB),
        alpha=cv2.extractChannel(rgba, 3),
        class_map=class_map,
        transmittance=transmittance,
    )


def resize_lanczos(rgba: UInt8Array, size: tuple[int, int]) -> UInt8Array:
    """Resize with a Lanczos filter.

    Pillow's implementation takes seven times as long, and OpenCV's aliases when it downscales.
    """
    rows, columns = rgba.shape[:2]
    source = resizer.ImageData(columns, rows, resizer.PixelType.U8x4, rgba.tobytes())
    destination = resizer.ImageData(*size, resizer.PixelType.U8x4)
    algorithm = resizer.ResizeAlg.convolution(resizer.FilterType.lanczos3)
    resizer.Resizer().resize(source, destination, resizer.ResizeOptions(algorithm, use_alpha=False))
    return np.frombuffer(destination.get_buffer(), np.uint8).reshape(*size[::-1], 4)
