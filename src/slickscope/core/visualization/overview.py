"""The overview image of a detection: the scene with its outlines, scale and verdict."""

from collections.abc import Sequence

import cv2
import numpy as np
import shapely

from slickscope.core.arrays import UInt8Array
from slickscope.core.detection import Detection, RasterLayers, Slick
from slickscope.core.errors import format_plain_message
from slickscope.core.masks import NOT_OBSERVED
from slickscope.core.visualization import drawing

# The longer side of the scene is scaled into this range.
MIN_SIDE_PX = 768
MAX_SIDE_PX = 1280
# An elongated scene, such as a flight line, keeps this width unless it would exceed this length.
MIN_WIDTH_PX = 480
MAX_LENGTH_PX = 12_000
# Linear interpolation causes aliasing below this zoom.
MIN_LINEAR_ZOOM = 0.5

MAX_NUMBERED_SLICKS = 12
# The fractional bits of OpenCV's fixed-point coordinates.
SUBPIXEL_BITS = 4

# BGR
OIL_COLOR = (0, 140, 255)
EMULSION_COLOR = (60, 30, 220)
VERDICT_COLORS = {"oil": OIL_COLOR, "clear": (140, 220, 130), "cannot_assess": (120, 220, 250)}
SWATCH_GRAY = 72

# The layout of the header and the footer.
BANNER_HEIGHT_PX = 44
MARGIN_PX = 14
HEADER_BASELINE_PX = 30
FOOTER_PADDING_PX = 16
SUMMARY_FONT_SCALE = 0.7
SWATCH_WIDTH_PX = 19
SWATCH_HEIGHT_PX = 17
NORTH_ARROW_ROW = 92
# Distances from the right edge.
TIME_INSET_PX = 380
SWATCH_INSET_PX = 148
LEGEND_INSET_PX = 122
NORTH_ARROW_INSET_PX = 44


def draw_overview(detection: Detection) -> UInt8Array:
    """Render `detection` as a BGR image."""
    layers = detection.chart
    zoom = _compute_zoom(layers.mask.shape)
    image = _render_layers(layers, zoom)
    _draw_outlines(image, detection.slicks, zoom)
    _draw_slick_numbers(image, detection.slicks, zoom)
    if layers.sensor_px:
        position = [round(coordinate * zoom) for coordinate in layers.sensor_px]
        cv2.drawMarker(image, position, drawing.FOREGROUND_COLOR, cv2.MARKER_CROSS, 16, 2)

    canvas = _add_banners(image)
    _draw_header(canvas, detection)
    _draw_footer(canvas, detection)
    _draw_scale_and_north(canvas, layers, zoom)
    return canvas


def _compute_zoom(shape: tuple[int, ...]) -> float:
    shorter_side, longer_side = sorted(shape)
    zoom = min(max(longer_side, MIN_SIDE_PX), MAX_SIDE_PX) / longer_side
    min_zoom = min(1, MIN_WIDTH_PX / shorter_side, MAX_LENGTH_PX / longer_side)
    return max(zoom, min_zoom)


def _render_layers(layers: RasterLayers, zoom: float) -> UInt8Array:
    """Return the scene at `zoom`, with unobserved pixels hatched and thick emulsion filled."""
    size = [max(round(side * zoom), 1) for side in layers.mask.shape[::-1]]
    interpolation = cv2.INTER_AREA if zoom < MIN_LINEAR_ZOOM else cv2.INTER_LINEAR
    image: UInt8Array = cv2.resize(layers.scene, size, interpolation=interpolation)
    if image.ndim == 2:
        image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)

    mask = cv2.resize(layers.mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
    is_unobserved = mask == NOT_OBSERVED
    cv2.copyTo(drawing.apply_nodata_hatching(image), is_unobserved.view(np.uint8), image)

    if layers.emulsion is not None:
        emulsion = layers.emulsion.view(np.uint8)
        emulsion = cv2.resize(emulsion, size, interpolation=cv2.INTER_NEAREST_EXACT)
        image[emulsion > 0] = EMULSION_COLOR
    return image


def _draw_outlines(image: UInt8Array, slicks: Sequence[Slick], zoom: float) -> None:
    rings = shapely.get_rings(np.array([slick.outline_px for slick in slicks], object))
    if len(rings) == 0:
        return
    points, ring_indices = shapely.get_coordinates(rings, return_index=True)
    # OpenCV's origin is the center of the first pixel, not its corner.
    fixed_points = ((points * zoom - 0.5) * 2**SUBPIXEL_BITS).round().astype(np.int32)
    polylines = np.split(fixed_points, np.flatnonzero(np.diff(ring_indices)) + 1)
    cv2.polylines(
        image,
        polylines,
        isClosed=True,
        color=OIL_COLOR,
        thickness=2 if len(slicks) <= MAX_NUMBERED_SLICKS else 1,
        lineType=cv2.LINE_AA,
        shift=SUBPIXEL_BITS,
    )


def _draw_slick_numbers(image: UInt8Array, slicks: Sequence[Slick], zoom: float) -> None:
    """Number the first slicks above their topmost points, within the image."""
    for number, slick in enumerate(slicks[:MAX_NUMBERED_SLICKS], 1):
        points = shapely.get_coordinates(slick.outline_px) * zoom
        top_x, top_y = points[points[:, 1].argmin()]
        x = min(top_x, image.shape[1] - 30)
        y = max(top_y - 8, 22)
        drawing.draw_label(image, str(number), x, y, OIL_COLOR)


def _add_banners(image: UInt8Array) -> UInt8Array:
    """Pad `image` with an empty header and footer, which are at least `MIN_SIDE_PX` wide."""
    canvas: UInt8Array = cv2.copyMakeBorder(
        image,
        top=BANNER_HEIGHT_PX,
        bottom=BANNER_HEIGHT_PX,
        left=0,
        right=max(MIN_SIDE_PX - image.shape[1], 0),
        borderType=cv2.BORDER_CONSTANT,
        value=drawing.BACKGROUND_COLOR,
    )
    return canvas


def _draw_header(canvas: UInt8Array, detection: Detection) -> None:
    """Draw the summary, scaled to fit, and the legend of the emulsion if there is any."""
    summary = format_plain_message(detection.format_summary())
    text_width, _ = drawing.measure_text(summary, SUMMARY_FONT_SCALE)
    available_width = canvas.shape[1] - 2 * MARGIN_PX
    font_scale = SUMMARY_FONT_SCALE * min(1, available_width / text_width)
    title = summary[0].upper() + summary[1:]
    color = VERDICT_COLORS[detection.verdict]
    drawing.draw_text(canvas, title, MARGIN_PX, HEADER_BASELINE_PX, color, font_scale)

    emulsion = detection.chart.emulsion
    if emulsion is not None and emulsion.any():
        swatch = np.full((SWATCH_HEIGHT_PX, SWATCH_WIDTH_PX, 3), EMULSION_COLOR, np.uint8)
        _draw_legend_entry(canvas, swatch, "thick emulsion", HEADER_BASELINE_PX)


def _draw_footer(canvas: UInt8Array, detection: Detection) -> None:
    """Draw the legend of unobserved pixels, and the time."""
    baseline = len(canvas) - FOOTER_PADDING_PX
    swatch = np.full((SWATCH_HEIGHT_PX, SWATCH_WIDTH_PX, 3), SWATCH_GRAY, np.uint8)
    _draw_legend_entry(canvas, drawing.apply_nodata_hatching(swatch), "not observed", baseline)
    if detection.time:
        time_text = f"{detection.time:%Y-%m-%d %H:%M:%S} UTC"
        drawing.draw_text(canvas, time_text, canvas.shape[1] - TIME_INSET_PX, baseline)


def _draw_legend_entry(canvas: UInt8Array, swatch: UInt8Array, label: str, baseline: int) -> None:
    left = canvas.shape[1] - SWATCH_INSET_PX
    bottom = baseline + 3
    canvas[bottom - SWATCH_HEIGHT_PX : bottom, left : left + SWATCH_WIDTH_PX] = swatch
    drawing.draw_text(canvas, label, canvas.shape[1] - LEGEND_INSET_PX, baseline)


def _draw_scale_and_north(canvas: UInt8Array, layers: RasterLayers, zoom: float) -> None:
    """Draw a scale bar if the scale is known, and a north arrow if the position is known too."""
    georeference = layers.georeference
    if georeference is None:
        return
    rows, columns = layers.mask.shape
    jacobian_m = georeference.compute_pixel_scale_m(columns / 2, rows / 2) / zoom
    pixel_m = float(np.linalg.norm(jacobian_m[:, 0]))
    drawing.draw_scale_bar(canvas, pixel_m, MARGIN_PX, len(canvas) - FOOTER_PADDING_PX)
    if georeference.crs:
        north = np.linalg.solve(jacobian_m, (0, 1))
        center = (canvas.shape[1] - NORTH_ARROW_INSET_PX, NORTH_ARROW_ROW)
        drawing.draw_north_arrow(canvas, center, north / np.linalg.norm(north))
