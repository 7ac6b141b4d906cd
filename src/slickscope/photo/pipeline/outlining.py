"""The pipeline of `photo outline`: segments one spill from a box, points or brush strokes."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, Float64Array, UInt8Array
from slickscope.core.errors import UsageError
from slickscope.core.regions import Region, find_regions, regions_to_mask
from slickscope.core.settings import parse_pair
from slickscope.photo.models.interactive import Hints, predict_from_hints
from slickscope.photo.pipeline.geometry import PhotoGeometry
from slickscope.photo.pipeline.measurement import PhotoDetection, build_detection
from slickscope.photo.preprocessing.matting import get_matting_function
from slickscope.photo.settings import OutlineSettings
from slickscope.photo.structures.photo import Photo, compute_fit_size, resize_image

CLASS_NAME = "oil"
SCORE_THRESHOLD = 128
MAX_STROKE_WIDTH_PX = 2**15 - 1  # OpenCV's limit
NO_OIL_REASON = "no region is distinct from the water. Add a point on the oil"

# These constants are empirical.
MIN_BOX_SIDE_PX = 4
CONTEXT_MARGIN = 0.3  # the water around the box that is analyzed, as a fraction of its longer side
MAX_WORKING_SIDE_PX = 1024  # the resolution at which edges are fitted
MIN_RELATIVE_REGION_AREA = 0.01  # compared with the largest region
MIN_BOX_COVERAGE = 0.001

type PointLike = Sequence[float] | str


def outline_spill(
    photo: Photo,
    points: Sequence[PointLike],
    water: Sequence[PointLike],
    settings: OutlineSettings,
) -> PhotoDetection:
    """Segment and measure the spill. `points` are on oil, and `water` on anything else."""
    geometry = PhotoGeometry(photo, settings.altitude_m)
    oil_points = _parse_points("points", points, geometry.shape)
    water_points = _parse_points("water", water, geometry.shape)
    scores = _predict_scores(geometry, settings, oil_points, water_points)
    if settings.brush:
        scores = _apply_strokes(scores, settings.brush)

    oil_mask = scores >= SCORE_THRESHOLD
    if geometry.observed_mask is not None:
        oil_mask &= geometry.observed_mask
    marked_mask = _rasterize_marks(geometry.shape, oil_points, settings.brush or ())
    regions = _remove_small_regions(find_regions(oil_mask), marked_mask, settings.box)

    reason = None if regions else NO_OIL_REASON
    detection = build_detection(geometry, {CLASS_NAME: regions}, scores, settings, reason)
    stored_points = {"points": oil_points.tolist(), "water": water_points.tolist()}
    return replace(
        detection,
        cutout=_extract_rgba(photo.pixels, regions_to_mask(geometry.shape, regions)),
        settings={**detection.settings, **stored_points},
    )


def _parse_points(
    parameter: str, values: Sequence[PointLike], shape: tuple[int, int]
) -> Float64Array:
    """Return (n, 2) columns and rows."""
    rows, columns = shape
    if isinstance(values, str):
        values = [values]
    points = np.empty((len(values), 2))
    for index, value in enumerate(values):
        try:
            x, y = parse_pair(value)
        except TypeError, ValueError:
            raise UsageError(
                f"`{parameter}`: expected a column and a row, such as 120,80, got {value!r}."
            ) from None
        if not (0 <= x < columns and 0 <= y < rows):
            raise UsageError(
                f"`{parameter}`: {x:g},{y:g} is outside the photo of {columns} x {rows} px."
            )
        points[index] = (x, y)
    return points


def _predict_scores(
    geometry: PhotoGeometry,
    settings: OutlineSettings,
    oil_points: Float64Array,
    water_points: Float64Array,
) -> UInt8Array:
    """Return the oil scores before any brush stroke is applied."""
    photo = geometry.photo
    has_oil_hint = settings.box is not None or len(oil_points) > 0
    if matting := get_matting_function(settings.method):
        if has_oil_hint or len(water_points):
            raise UsageError(
                f"`method={settings.method!r}` uses rembg, which accepts no `box`, `points` or "
                "`water`."
            )
        return matting(photo.pixels)
    if has_oil_hint:
        return _predict_inside_box(geometry, settings.box, oil_points, water_points)
    if photo.alpha is not None and photo.is_cutout and not photo.georeference:
        return photo.alpha
    if settings.brush:
        return np.zeros(geometry.shape, np.uint8)
    raise UsageError("the location of the oil is required: specify `box`, `points` or `brush`.")


def _predict_inside_box(
    geometry: PhotoGeometry,
    box: Sequence[float] | None,
    oil_points: Float64Array,
    water_points: Float64Array,
) -> UInt8Array:
    """Analyze the box, or the entire photo, with a margin. Scores outside the box are 0."""
    image_size = np.array(geometry.shape[::-1])
    corners = _clip_box(box, image_size)
    if not ((oil_points >= corners[0]) & (oil_points <= corners[1])).all():
        raise UsageError("one of `points` is outside `box`. Enlarge the box.")

    margin_px = round(CONTEXT_MARGIN * (corners[1] - corners[0]).max())
    start = (corners[0] - margin_px).clip(0, image_size)
    stop = (corners[1] + margin_px).clip(0, image_size)
    context = geometry.fill_nodata()[_to_slices(start, stop)]
    water_points = water_points[((water_points >= start) & (water_points < stop)).all(axis=1)]
    hints = Hints(
        box=(corners - start) / (stop - start) if box else None,
        oil_points=(oil_points + 0.5 - start) / (stop - start),
        water_points=(water_points + 0.5 - start) / (stop - start),
    )
    working_image = resize_image(context, compute_fit_size(context.shape, MAX_WORKING_SIDE_PX))
    probabilities = predict_from_hints(working_image, hints)
    context_scores = cv2.resize(cv2.convertScaleAbs(probabilities, alpha=255), context.shape[1::-1])

    scores = np.zeros(geometry.shape, np.uint8)
    scores[_to_slices(*corners)] = context_scores[_to_slices(*(corners - start))]
    return scores


def _clip_box(box: Sequence[float] | None, image_size: AnyArray) -> AnyArray:
    """Return the integer top left and bottom right corners of `box` inside the image."""
    width, height = image_size
    corners = np.reshape(box or (0, 0, width, height), (2, 2))
    corners = corners.clip(0, image_size).round().astype(int)
    if (corners[1] - corners[0]).min() < MIN_BOX_SIDE_PX:
        raise UsageError(
            f"`box` must overlap the photo of {width} x {height} px by at least "
            f"{MIN_BOX_SIDE_PX} px on each axis."
        )
    return corners


def _to_slices(top_left: AnyArray, bottom_right: AnyArray) -> tuple[slice, slice]:
    return slice(top_left[1], bottom_right[1]), slice(top_left[0], bottom_right[0])


def _apply_strokes(scores: UInt8Array, strokes: Sequence[Sequence[float]]) -> UInt8Array:
    painted = scores.copy()
    for width, *coordinates in strokes:
        # Repeating the first point makes a stroke of one point a valid polyline.
        vertices = np.reshape(coordinates[:2] + coordinates, (-1, 2)).astype(np.int32)
        thickness = min(max(round(abs(width)), 1), MAX_STROKE_WIDTH_PX)
        score = 255 if width > 0 else 0
        cv2.polylines(painted, [vertices], isClosed=False, color=score, thickness=thickness)
    return painted


def _rasterize_marks(
    shape: tuple[int, int], oil_points: Float64Array, strokes: Sequence[Sequence[float]]
) -> BoolArray:
    """Return the pixels that the user marked as oil."""
    mask = np.zeros(shape, bool)
    columns, rows = oil_points.astype(int).T
    mask[rows, columns] = True
    if strokes:
        mask |= _apply_strokes(np.zeros(shape, np.uint8), strokes) > 0
    return mask


def _remove_small_regions(
    regions: Sequence[Region], marked_mask: BoolArray, box: Sequence[float] | None
) -> list[Region]:
    """Filter `regions`, which are sorted by decreasing area. A marked region is always retained."""
    retained_regions = [
        region
        for region in regions
        if region.area_px >= MIN_RELATIVE_REGION_AREA * regions[0].area_px
        or region.get_values(marked_mask).any()
    ]
    if box and not marked_mask.any():
        # Regions that cover almost none of the box are noise, not the object inside it.
        box_area_px = np.subtract(box[2:], box[:2]).clip(max=marked_mask.shape[::-1]).prod()
        if sum(region.area_px for region in retained_regions) < MIN_BOX_COVERAGE * box_area_px:
            return []
    return retained_regions


def _extract_rgba(pixels: UInt8Array, mask: BoolArray) -> UInt8Array:
    """Return the masked pixels. The others are zeroed, so no hidden part of the photo remains."""
    rgba: UInt8Array = cv2.copyTo(cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA), mask.view(np.uint8))
    return rgba
