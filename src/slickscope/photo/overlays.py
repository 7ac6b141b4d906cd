"""Draws labels on photos, for visual inspection."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from slickscope.core.arrays import UInt8Array
from slickscope.photo.structures.image_record import Scene
from slickscope.photo.structures.photo import resize_image, resize_labels
from slickscope.segmentation.training.inputs import IGNORE_INDEX

CLASS_COLORS = (
    (255, 140, 0),
    (255, 60, 220),
    (255, 255, 60),
    (60, 255, 120),
    (255, 255, 255),
    (255, 60, 60),
)
IGNORED_COLOR = (128, 128, 128)
TINT_OPACITY = 0.08

# The layout of a contact sheet.
MIN_COLUMN_COUNT = 2  # leaves space for the legend
MAX_COLUMN_COUNT = 8
CELL_IMAGE_WIDTH_PX = 256
CELL_IMAGE_HEIGHT_PX = 192
CELL_PADDING_PX = 2
CAPTION_HEIGHT_PX = 18
CAPTION_BASELINE_PX = 14
CAPTION_FONT_SCALE = 0.42
MAX_CAPTION_LENGTH = 36
LEGEND_HEIGHT_PX = 28
LEGEND_BASELINE_PX = 19
LEGEND_FONT_SCALE = 0.55
LEGEND_SPACING_PX = 20
BACKGROUND_COLOR = (20, 24, 32)
TEXT_COLOR = (235, 235, 235)
FONT = cv2.FONT_HERSHEY_SIMPLEX

type Color = tuple[int, int, int]


def draw_overlay(pixels: UInt8Array, class_map: UInt8Array) -> UInt8Array:
    """Return a copy of `pixels` with each class tinted and outlined. Ignored pixels are gray."""
    image = pixels.copy()
    line_width_px = max(pixels.shape) // 1000 + 1
    for class_number in np.unique(class_map[class_map > 0]).tolist():
        mask = class_map == class_number
        color = _get_class_color(class_number)
        image[mask] = (1 - TINT_OPACITY) * image[mask] + TINT_OPACITY * np.array(color)
        contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(image, contours, -1, color, line_width_px)
    return image


def draw_contact_sheet(
    scenes: Sequence[Scene], captions: Sequence[str], class_names: Sequence[str]
) -> UInt8Array:
    """Return a grid of captioned overlays below a legend of `class_names`."""
    cell_width = CELL_IMAGE_WIDTH_PX + 2 * CELL_PADDING_PX
    cell_height = CELL_IMAGE_HEIGHT_PX + CAPTION_HEIGHT_PX + 2 * CELL_PADDING_PX
    row_count = math.ceil(len(scenes) / MAX_COLUMN_COUNT)
    column_count = max(min(len(scenes), MAX_COLUMN_COUNT), MIN_COLUMN_COUNT)
    sheet_shape = (LEGEND_HEIGHT_PX + row_count * cell_height, column_count * cell_width, 3)
    sheet = np.full(sheet_shape, BACKGROUND_COLOR, np.uint8)
    for index, (scene, caption) in enumerate(zip(scenes, captions, strict=True)):
        row, column = divmod(index, MAX_COLUMN_COUNT)
        top = LEGEND_HEIGHT_PX + row * cell_height
        left = column * cell_width
        _draw_cell(sheet[top : top + cell_height, left : left + cell_width], scene, caption)
    _draw_legend(sheet, class_names)
    return sheet


def _draw_cell(cell: UInt8Array, scene: Scene, caption: str) -> None:
    rows, columns = scene.class_map.shape
    scale = min(CELL_IMAGE_WIDTH_PX / columns, CELL_IMAGE_HEIGHT_PX / rows)
    width = max(int(columns * scale), 1)
    height = max(int(rows * scale), 1)
    cell[:height, CELL_PADDING_PX : CELL_PADDING_PX + width] = draw_overlay(
        resize_image(scene.pixels, (width, height)), resize_labels(scene.class_map, (width, height))
    )
    origin = (CELL_PADDING_PX + 1, height + CAPTION_BASELINE_PX)
    _draw_text(cell, caption[:MAX_CAPTION_LENGTH], origin, CAPTION_FONT_SCALE, TEXT_COLOR)


def _draw_legend(sheet: UInt8Array, class_names: Sequence[str]) -> None:
    left = 2 * CELL_PADDING_PX
    for class_number, name in enumerate(class_names, 1):
        color = _get_class_color(class_number)
        _draw_text(sheet, name, (left, LEGEND_BASELINE_PX), LEGEND_FONT_SCALE, color)
        (text_width, _), _ = cv2.getTextSize(name, FONT, LEGEND_FONT_SCALE, 1)
        left += text_width + LEGEND_SPACING_PX


def _draw_text(
    image: UInt8Array, text: str, origin: tuple[int, int], font_scale: float, color: Color
) -> None:
    cv2.putText(image, text, origin, FONT, font_scale, color, 1, cv2.LINE_AA)


def _get_class_color(class_number: int) -> Color:
    if class_number == IGNORE_INDEX:
        return IGNORED_COLOR
    return CLASS_COLORS[(class_number - 1) % len(CLASS_COLORS)]
