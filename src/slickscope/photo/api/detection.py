"""Read photos and videos, and find the oil in them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from slickscope.core.detector import resolve_detector
from slickscope.core.errors import InputError, UsageError
from slickscope.core.geo.georeference import CrsLike, Georeference, TransformLike
from slickscope.core.io.paths import PathLike
from slickscope.core.io.results import write
from slickscope.core.series import Series
from slickscope.core.validation import validate_arguments
from slickscope.photo.io.readers import read_file
from slickscope.photo.io.video import Video
from slickscope.photo.pipeline.measurement import PhotoDetection, validate_appearance
from slickscope.photo.pipeline.outlining import CLASS_NAME, PointLike, outline_spill
from slickscope.photo.settings import DetectSettings, OutlineSettings
from slickscope.photo.structures.photo import ImageLike, Photo

if TYPE_CHECKING:
    from slickscope.photo.models.detector import ModelLike

__all__ = ["detect", "outline", "read", "write"]


@validate_arguments
def read(path: PathLike) -> Photo | Video:
    """Read a photo or open a video.

    Parameters
    ----------
    path
        A JPEG, PNG, WebP, TIFF or GeoTIFF image, or a video file.

    Returns
    -------
    Photo or Video
        A photo has the camera or the georeference that its file describes.
    """
    return read_file(Path(path))


@validate_arguments
def detect(
    data: PathLike | ImageLike | Video,
    *,
    model: ModelLike,
    transform: TransformLike | None = None,
    crs: CrsLike | None = None,
    altitude_m: float | None = DetectSettings.altitude_m,
    time: datetime | str | None = DetectSettings.time,
    appearance: Mapping[str, int | str] | str | None = DetectSettings.appearance,
    detail: int | None = DetectSettings.detail,
    method: str | None = DetectSettings.method,
    every_s: float = DetectSettings.every_s,
    device: str | None = None,
) -> PhotoDetection | Series:
    """Segment oil slicks in a photo or a video with a trained model.

    Parameters
    ----------
    data
        A file path, the result of `read`, a Pillow image, or a grayscale, RGB or RGBA array.
    model
        A model from `train`, or its path.
    transform
        The affine transform from (column, row) to map coordinates. It replaces the photo's own
        georeference or camera.
    crs
        The coordinate reference system of `transform`, which requires it.
    altitude_m
        The camera's height above the water. Defaults to DJI's height above the take-off point.
    time
        The time of the photo or of the video's first frame. The default zone is UTC.
    appearance
        The Bonn Agreement code of each class, such as ``{"sheen": 1}``. It enables volumes.
    detail
        Also run the network on `detail` x `detail` tiles, from 1 to 32. The default depends on
        the size of the photo.
    method
        If specified, the method that the model must have been trained with.
    every_s
        The interval between the sampled frames of a video, in seconds.
    device
        "auto", "cpu", "cuda" or "cuda:N". Defaults to the value of `slickscope.use_device`.

    Returns
    -------
    Detection or Series
        For a video, a series with one detection per sampled frame.
    """
    settings = DetectSettings.from_arguments(locals())
    from slickscope.photo.models.detector import PhotoDetector
    from slickscope.photo.pipeline.detection import detect_in_photo, detect_in_video

    georeference = Georeference.from_arguments(transform, crs)
    detector = resolve_detector(PhotoDetector, model, method=settings.method, device=device)
    validate_appearance(settings, detector.class_names)
    source = _load_input(data, georeference)
    if isinstance(source, Video):
        return detect_in_video(source, detector, settings)
    return detect_in_photo(source, detector, settings)


@validate_arguments
def outline(
    photo: PathLike | ImageLike | Video,
    *,
    box: Sequence[float] | str | None = OutlineSettings.box,
    points: Sequence[PointLike] = (),
    water: Sequence[PointLike] = (),
    brush: Sequence[Sequence[float]] | str | None = OutlineSettings.brush,
    method: str = OutlineSettings.method,
    transform: TransformLike | None = None,
    crs: CrsLike | None = None,
    altitude_m: float | None = OutlineSettings.altitude_m,
    time: datetime | str | None = OutlineSettings.time,
    appearance: Mapping[str, int | str] | str | None = OutlineSettings.appearance,
) -> PhotoDetection:
    """Segment one spill from a box, points or brush strokes, without a trained model.

    Coordinates are (x, y) pixels from the top left corner of the upright photo.

    Parameters
    ----------
    photo
        A file path, a `Photo`, a Pillow image, or a grayscale, RGB or RGBA array.
    box
        Two opposite corners of a box around the oil: (x0, y0, x1, y1).
    points
        Points on the oil.
    water
        Points that are not oil.
    brush
        Strokes, each (width, x0, y0, x1, y1, ...). A negative width erases.
    method
        "default", or "paper" for rembg, which accepts no box or points.
    transform
        The affine transform from (column, row) to map coordinates. It replaces the photo's own
        georeference or camera.
    crs
        The coordinate reference system of `transform`, which requires it.
    altitude_m
        The camera's height above the water. Defaults to DJI's height above the take-off point.
    time
        The time of the photo. The default zone is UTC.
    appearance
        The Bonn Agreement code of the spill, such as ``{"oil": 4}``. It enables volumes.

    Returns
    -------
    Detection
        Its `cutout` is the oil as an RGBA array.
    """
    settings = OutlineSettings.from_arguments(locals())
    validate_appearance(settings, [CLASS_NAME])
    source = _load_input(photo, Georeference.from_arguments(transform, crs))
    if isinstance(source, Video):
        raise InputError(f"{source.path}: expected a photo, got a video. Save one frame first.")
    return outline_spill(source, points, water, settings)


def _load_input(
    data: PathLike | ImageLike | Video, georeference: Georeference | None
) -> Photo | Video:
    source = read_file(Path(data)) if isinstance(data, str | os.PathLike) else data
    if isinstance(source, Video):
        if georeference:
            raise UsageError(f"`transform` applies only to a photo, got the video {source.path}.")
        return source
    photo = Photo.from_image(source)
    if georeference is None:
        return photo
    georeference.validate(photo.pixels.shape[:2])
    return replace(photo, georeference=georeference, camera=None, warnings=())
