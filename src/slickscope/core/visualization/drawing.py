"""Drawing primitives of the overview image: text, hatching, a scale bar and a north arrow.

Images and colors are BGR. The `draw_` functions modify their image in place.
"""

import math

import cv2
import numpy as np

from slickscope.core.arrays import Float64Array, UInt8Array

type Color = tuple[int, int, int]

BACKGROUND_COLOR = (32, 24, 20)
FOREGROUND_COLOR = (245, 245, 245)

FONT = cv2.FONT_HERSHEY_SIMPLEX
TEXT_FONT_SCALE = 0.52
LABEL_FONT_SCALE = 0.6

# An unobserved pixel becomes UNOBSERVED_GAIN * color + UNOBSERVED_TINT.
UNOBSERVED_GAIN = 0.45
UNOBSERVED_TINT = (92, 58, 38)
HATCH_COLOR = (190, 160, 140)
HATCH_PERIOD_PX = 8

MAX_SCALE_BAR_PX = 240
# The distances along the north arrow from its center.
ARROW_TAIL_PX = -24
ARROW_TIP_PX = 12
ARROW_LABEL_PX = 28


def measure_text(text: str, font_scale: float) -> tuple[int, int]:
    """Return the width and height of `text` in pixels."""
    (width, height), _ = cv2.getTextSize(text, FONT, font_scale, 1)
    return width, height


def draw_text(
    image: UInt8Array,
    text: str,
    x: float,
    y: float,
    color: Color = FOREGROUND_COLOR,
    font_scale: float = TEXT_FONT_SCALE,
) -> None:
    """Draw `text` with the left end of its baseline at (`x`, `y`)."""
    cv2.putText(image, text, (int(x), int(y)), FONT, font_scale, color, 1, cv2.LINE_AA)


def draw_label(image: UInt8Array, text: str, x: float, y: float, color: Color) -> None:
    """Draw `text` on an opaque rectangle, so that it is legible on any scene."""
    width, height = measure_text(text, LABEL_FONT_SCALE)
    top_left = (int(x) - 3, int(y) - height - 2)
    bottom_right = (int(x) + width + 3, int(y) + 4)
    cv2.rectangle(image, top_left, bottom_right, BACKGROUND_COLOR, cv2.FILLED)
    draw_text(image, text, x, y, color, LABEL_FONT_SCALE)


def apply_nodata_hatching(image: UInt8Array) -> UInt8Array:
    """Return a tinted and hatched copy of `image`. A tint alone would resemble blue water."""
    color_matrix = np.column_stack([UNOBSERVED_GAIN * np.eye(3), UNOBSERVED_TINT])
    hatched: UInt8Array = cv2.transform(image, color_matrix)
    for row in range(HATCH_PERIOD_PX):
        column = -row % HATCH_PERIOD_PX
        hatched[row::HATCH_PERIOD_PX, column::HATCH_PERIOD_PX] = HATCH_COLOR
    return hatched


def draw_scale_bar(image: UInt8Array, pixel_m: float, left: int, baseline: int) -> None:
    """Draw the longest bar of 1, 2 or 5 times a power of ten meters that fits."""
    max_length_m = MAX_SCALE_BAR_PX * pixel_m
    decade_m = 10 ** math.floor(math.log10(max_length_m))
    length_m = max(step * decade_m for step in (1, 2, 5) if step * decade_m <= max_length_m)
    right = left + round(length_m / pixel_m)
    cv2.rectangle(image, (left, baseline - 8), (right, baseline - 4), FOREGROUND_COLOR, cv2.FILLED)
    label = f"{length_m / 1000:g} km" if length_m >= 1000 else f"{length_m:g} m"
    draw_text(image, label, right + 10, baseline)


def draw_north_arrow(image: UInt8Array, center: tuple[int, int], direction: Float64Array) -> None:
    """Draw an arrow along `direction`, a unit vector in (column, row), and label it N."""
    tail = (center + ARROW_TAIL_PX * direction).round().astype(int).tolist()
    tip = (center + ARROW_TIP_PX * direction).round().astype(int).tolist()
    # The thicker arrow becomes the border of the thinner one.
    for color, thickness in ((BACKGROUND_COLOR, 5), (FOREGROUND_COLOR, 2)):
        cv2.arrowedLine(image, tail, tip, color, thickness, cv2.LINE_AA, tipLength=0.35)
    x, y = center + ARROW_LABEL_PX * direction
    draw_label(image, "N", x - 7, y + 7, FOREGROUND_COLOR)
