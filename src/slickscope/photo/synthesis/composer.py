"""Composition of one synthetic image. The methods differ only in their `AugmentationSettings`."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import AnyArray, UInt8Array
from slickscope.photo.structures.image_record import ImageRecord
from slickscope.photo.structures.photo import resize_image, resize_labels
from slickscope.photo.synthesis.blending import (
    blend_alpha,
    blend_pyramid,
    recolor_water,
    transfer_waves,
)
from slickscope.photo.synthesis.cache import ImageCache
from slickscope.photo.synthesis.cutouts import LABEL_ALPHA_THRESHOLD, Cutout
from slickscope.photo.synthesis.geometric import (
    CropBox,
    apply_elastic_deformation,
    crop_image,
    crop_randomly,
    draw_crop_box,
)
from slickscope.photo.synthesis.photometric import apply_photometric_transforms
from slickscope.photo.synthesis.placement import Pose, transform_cutout
from slickscope.photo.synthesis.settings import AugmentationSettings
from slickscope.photo.synthesis.weather import add_fog, add_glint, add_rain, apply_low_light
from slickscope.segmentation.datasets.class_masks import UNLABELLED

# These names are both settings and keys in `manifest.jsonl`. Their values are drawn in this
# order, so reordering them changes the images of every seed.
PROBABILITY_SETTINGS = (
    "on_water",
    "fade",
    "waves",
    "decoys",
    "recolour",
    "stirred",
    "fog",
    "rain",
    "low_light",
    "glint",
    "white_balance",
    "equalize",
    "crop",
)
RANGE_SETTINGS = ("noise", "blur", "sharpness", "contrast")
WEATHER_TRANSFORMS = {"fog": add_fog, "rain": add_rain, "low_light": apply_low_light}
BLEND_FUNCTIONS = {"alpha": blend_alpha, "pyramid": blend_pyramid}

# The limits are empirical.
MAX_ATTEMPTS = 6
MIN_BACKGROUND_AREA_FRACTION = 0.5  # of a background that its random crop retains
MIN_WATER_MASK_MEAN = 25  # out of 255, in the crop of a background that receives oil
RECOLOR_STRENGTH_RANGE = (0.5, 1)
MAX_UPSCALING = 3.0  # of a cutout on water, relative to the fraction of its source that it filled
MIN_FORESHORTENING = 0.35
WATER_SAMPLE_STEP = 4
COLOR_SAMPLE_SIZE = (32, 32)
LOWER_HALF = CropBox(left=0, top=0.5, width=1, height=0.5)


@dataclass(eq=False)
class SyntheticImage:
    """An image and its labels, which the stages of `Composer` modify."""

    pixels: UInt8Array
    class_map: UInt8Array  # 0 for water, or a class number from 1
    # Its line of `manifest.jsonl`: the sources and the drawn parameters.
    metadata: dict[str, Any] = field(repr=False)
    # The area to which oil is restricted, at thumbnail resolution.
    water_mask: UInt8Array | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False)
class Composer:
    """Composes images from the spills and backgrounds of one split or fold."""

    settings: AugmentationSettings
    cache: ImageCache
    spills: Sequence[ImageRecord]
    backgrounds: Sequence[ImageRecord]
    water_backgrounds: Sequence[ImageRecord]  # the backgrounds with enough water to receive oil

    def compose_image(self, rng: Generator, *, is_oil_free: bool) -> SyntheticImage:
        """Draw the parameters of one image and render it."""
        parameters = self._draw_parameters(rng) | {"clean": is_oil_free}
        spill = draw_item(rng, self.spills)
        # An entire photo is usable only if every pixel has a label.
        if is_oil_free or spill.is_cutout or spill.contains_classes([UNLABELLED]):
            parameters["stirred"] = False
        if parameters["stirred"]:
            image = self._deform_photo(rng, spill, parameters)
        else:
            image = self._create_background(rng, parameters)
            self._paste_cutouts(rng, image)
        _add_weather(rng, image)
        if parameters["crop"]:
            self._apply_random_crop(rng, image)
        image.pixels = apply_photometric_transforms(
            rng,
            image.pixels,
            self.settings.size,
            noise=parameters["noise"],
            blur=parameters["blur"],
            sharpness=parameters["sharpness"],
            contrast=parameters["contrast"],
            white_balance=parameters["white_balance"],
            equalize=parameters["equalize"],
        )
        return image

    def _draw_parameters(self, rng: Generator) -> dict[str, Any]:
        parameters: dict[str, Any] = {}
        for name in PROBABILITY_SETTINGS:
            parameters[name] = rng.random() < getattr(self.settings, name)
        for name in RANGE_SETTINGS:
            parameters[name] = round(rng.uniform(*getattr(self.settings, name)), 3)
        return parameters

    def _deform_photo(
        self, rng: Generator, spill: ImageRecord, parameters: dict[str, Any]
    ) -> SyntheticImage:
        crop = crop_randomly(rng, self.cache.get_scene(spill), self.settings.size)
        scene = apply_elastic_deformation(rng, crop)
        sources = {"background": None, "spills": [{"source": spill.name}], "decoy": None}
        metadata = sources | parameters | {"decoys": False, "recolour": False}
        return SyntheticImage(scene.pixels, scene.class_map, metadata)

    def _create_background(self, rng: Generator, parameters: dict[str, Any]) -> SyntheticImage:
        """Crop a random background, and recolor it if `parameters["recolour"]` is set."""
        width, height = self.settings.size
        needs_water = parameters["on_water"] and not parameters["clean"]
        background = draw_item(rng, self.water_backgrounds if needs_water else self.backgrounds)
        full_image = self.cache.get_scene(background).pixels
        aspect_ratio = width / height * full_image.shape[0] / full_image.shape[1]
        water_mask = None
        for _ in range(MAX_ATTEMPTS):
            box = draw_crop_box(rng, MIN_BACKGROUND_AREA_FRACTION, aspect_ratio)
            mirror = rng.random() < self.settings.flip / 2
            if parameters["on_water"]:
                water_mask = crop_image(self.cache.get_water_mask(background), box, mirror=mirror)
            if not needs_water or cv2.mean(water_mask)[0] > MIN_WATER_MASK_MEAN:
                break
        pixels = crop_image(full_image, box, mirror=mirror)

        metadata = {
            "background": background.name,
            "view": np.round(box, 4).tolist(),
            "mirrored": mirror,
            "spills": [],
            "decoy": None,
            **parameters,
        }
        image = SyntheticImage(pixels, np.zeros((height, width), np.uint8), metadata, water_mask)
        if parameters["recolour"]:
            self._recolor_background(rng, image)
        image.pixels = resize_image(image.pixels, self.settings.size)
        return image

    def _recolor_background(self, rng: Generator, image: SyntheticImage) -> None:
        """Shift the water toward the color of the water around a random spill."""
        cutout = self._get_cutout(draw_item(rng, self.spills), image)
        if cutout is None or cutout.water_color is None:
            image.metadata["recolour"] = False
            return
        color = _compute_mean_color(image.pixels, image.water_mask)
        target_color = color + (cutout.water_color - color) * rng.uniform(*RECOLOR_STRENGTH_RANGE)
        image.pixels = recolor_water(image.pixels, color, target_color)

    def _get_cutout(self, spill: ImageRecord, image: SyntheticImage) -> Cutout | None:
        return self.cache.get_cutout(spill, feather=image.metadata["fade"])

    def _paste_cutouts(self, rng: Generator, image: SyntheticImage) -> None:
        if image.metadata["decoys"]:
            self._paste_hard_negative(rng, image)
        if image.metadata["clean"]:
            return
        min_count, max_count = self.settings.spills
        for _ in range(rng.integers(round(min_count), round(max_count) + 1)):
            self._paste_spill(rng, image)

    def _paste_spill(self, rng: Generator, image: SyntheticImage) -> None:
        for _ in range(MAX_ATTEMPTS):
            spill = draw_item(rng, self.spills)
            cutout = self._get_cutout(spill, image)
            if cutout and (pose := self._paste_cutout(rng, image, cutout)):
                image.metadata["spills"].append({"source": spill.name, **asdict(pose)})
                return

    def _paste_hard_negative(self, rng: Generator, image: SyntheticImage) -> None:
        """Paste water from another background in the shape of a spill, without a label."""
        template = self._get_cutout(draw_item(rng, self.spills), image)
        if template is None:
            return
        background = draw_item(rng, self.water_backgrounds)
        size = template.rgba.shape[1::-1]
        pixels = crop_image(self.cache.get_scene(background).pixels, LOWER_HALF)
        water_mask = crop_image(self.cache.get_water_mask(background), LOWER_HALF)
        rgba = cv2.cvtColor(resize_image(pixels, size), cv2.COLOR_RGB2RGBA)
        rgba[..., 3] = cv2.min(template.rgba[..., 3], resize_image(water_mask, size))
        cutout = Cutout(rgba, 0, water_color=None, source_fraction=template.source_fraction)
        if pose := self._paste_cutout(rng, image, replace(cutout, water_color=cutout.mean_color)):
            image.metadata["decoy"] = {"source": background.name, **asdict(pose)}

    def _paste_cutout(self, rng: Generator, image: SyntheticImage, cutout: Cutout) -> Pose | None:
        """Paste `cutout` at a random pose. Return None, with no change, if it would be hidden."""
        size = self.settings.size
        pose = self._draw_pose(rng, cutout, image.water_mask)
        layer = transform_cutout(cutout, pose, size, with_transmittance=image.metadata["waves"])
        if layer is None:
            return None
        alpha = layer.alpha
        if image.water_mask is not None:
            coverage = cv2.resize(cv2.blur(image.water_mask, (3, 3)), size)[layer.window]
            # Map coverage from 50-100% to 0-100%, so that the oil ends inside the water.
            alpha = cv2.min(alpha, cv2.addWeighted(coverage, 2, coverage, 0, -255))
        _, label_mask = cv2.threshold(alpha, LABEL_ALPHA_THRESHOLD - 1, 1, cv2.THRESH_BINARY)
        if not cv2.hasNonZero(label_mask):
            return None

        background = image.pixels[layer.window]
        foreground = layer.pixels
        if layer.transmittance is not None:
            water_color = cutout.water_color
            if water_color is None:
                water_color = _compute_mean_color(background, None)
            foreground = transfer_waves(background, foreground, layer.transmittance, water_color)
        if cutout.max_opacity < 255:
            alpha = cv2.convertScaleAbs(alpha, alpha=cutout.max_opacity / 255)
        background[:] = BLEND_FUNCTIONS[self.settings.blend](background, foreground, alpha)

        class_map = layer.class_map
        if isinstance(class_map, int):
            class_map = np.full(label_mask.shape, class_map, np.uint8)
        previous_labels = image.class_map[layer.window].copy()
        image.class_map[layer.window] = cv2.copyTo(class_map, label_mask, previous_labels)
        return pose

    def _draw_pose(self, rng: Generator, cutout: Cutout, water_mask: UInt8Array | None) -> Pose:
        settings = self.settings
        scale = rng.uniform(*settings.scale)
        foreshortening = 1.0
        center_px = None
        step = WATER_SAMPLE_STEP
        if water_mask is not None and len(water_cells := np.argwhere(water_mask[::step, ::step])):
            scale = min(scale, max(MAX_UPSCALING * cutout.source_fraction, settings.scale[0] / 2))
            # The fewer rows the water spans, the more oblique the view.
            row_fraction = step * (np.ptp(water_cells[:, 0]) + 1) / water_mask.shape[0]
            foreshortening = min(max(row_fraction, MIN_FORESHORTENING), 1)
            cell = water_cells[int(rng.integers(len(water_cells)))]
            center_px = (step * cell / water_mask.shape)[::-1] * settings.size
        rows, columns = cutout.rgba.shape[:2]
        factor = scale * max(settings.size) / max(rows, columns)
        pose = Pose(
            size=(math.ceil(columns * factor), math.ceil(rows * factor * foreshortening)),
            rotation_deg=round(rng.uniform(*settings.rotation), 2),
            flips=(rng.random() < settings.flip, rng.random() < settings.flip),
        )
        return replace(pose, corner=self._draw_corner(rng, pose, center_px))

    def _draw_corner(
        self, rng: Generator, pose: Pose, center_px: AnyArray | None
    ) -> tuple[int, int]:
        """Take each coordinate from the `x` or `y` setting, from `center_px`, or at random."""
        corner = []
        for axis, corner_range in enumerate((self.settings.x, self.settings.y)):
            image_side_px = self.settings.size[axis]
            cutout_side_px = pose.bounding_size[axis]
            if corner_range:
                coordinate = rng.uniform(corner_range[0], min(corner_range[1], image_side_px - 1))
            elif center_px is not None:
                coordinate = center_px[axis] - cutout_side_px / 2
            else:
                coordinate = rng.random() * (image_side_px - cutout_side_px)
            corner.append(round(coordinate))
        return corner[0], corner[1]

    def _apply_random_crop(self, rng: Generator, image: SyntheticImage) -> None:
        size = self.settings.size
        width = min(round(rng.uniform(*self.settings.crop_width)), size[0])
        height = min(round(rng.uniform(*self.settings.crop_height)), size[1])
        left, top = rng.integers(np.subtract(size, (width, height)) + 1).tolist()
        window = np.s_[top : top + height, left : left + width]
        # The photometric stage resizes the pixels, after it has processed the smaller crop.
        image.pixels = image.pixels[window]
        image.class_map = resize_labels(image.class_map[window], size)
        image.metadata["crop"] = (left, top, width, height)


def _add_weather(rng: Generator, image: SyntheticImage) -> None:
    if image.metadata["glint"]:
        water_mask = image.water_mask
        if water_mask is None:
            water_mask = np.full((8, 8), 255, np.uint8)
        image.pixels = add_glint(rng, image.pixels, water_mask)
    for name, transform in WEATHER_TRANSFORMS.items():
        if image.metadata[name]:
            image.pixels = transform(rng, image.pixels)


def _compute_mean_color(pixels: UInt8Array, mask: UInt8Array | None) -> AnyArray:
    """Estimate the mean color inside `mask`, or of the entire image if it is None or empty."""
    samples = cv2.resize(pixels, COLOR_SAMPLE_SIZE, interpolation=cv2.INTER_NEAREST)
    sample_mask = None if mask is None else resize_labels(mask, COLOR_SAMPLE_SIZE)
    if sample_mask is not None and not sample_mask.any():
        sample_mask = None
    return np.array(cv2.mean(samples, sample_mask)[:3])


def draw_item[Item](rng: Generator, items: Sequence[Item]) -> Item:
    """Draw one of `items` uniformly."""
    return items[int(rng.integers(len(items)))]
