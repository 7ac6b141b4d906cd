"""Application of the geometry, position and time in `ReadSettings` to radar data."""

from dataclasses import replace
from datetime import timedelta

from slickscope.core.geo.georeference import Georeference
from slickscope.radar.settings import ReadSettings
from slickscope.radar.structures.frames import Fix, Frame, Ppi, SarImage
from slickscope.radar.structures.recording import LazyFrame, Recording


def apply_frame_metadata(frame: Frame, settings: ReadSettings) -> Frame:
    """Override the frame's metadata with `settings`, except for values from a file header."""
    specified_fix = Fix(settings.position, settings.heading, settings.time)
    fix = _merge_fixes(specified_fix, fallback=frame.fix)
    range_m = settings.range_m or frame.range_m
    if isinstance(frame, Ppi):
        return replace(frame, fix=fix, range_m=range_m, centre=settings.centre or frame.centre)
    if frame.has_header:
        return replace(frame, fix=_merge_fixes(frame.fix, fallback=specified_fix))
    return replace(frame, fix=fix, range_m=range_m, inner_m=settings.inner_m or frame.inner_m)


def apply_sar_metadata(image: SarImage, settings: ReadSettings) -> SarImage:
    """Set the image's time from `settings`, and its georeference if it has none."""
    georeference = image.georeference or _build_georeference(image.pixels.shape, settings)
    return replace(image, time=settings.time or image.time, georeference=georeference)


def apply_recording_metadata(recording: Recording, settings: ReadSettings) -> Recording:
    """Apply `settings` to each frame when it is loaded. Frames that have a time keep it."""

    def wrap_frame(index: int, frame: LazyFrame) -> LazyFrame:
        frame_settings = (
            replace(settings, time=None) if frame.time else offset_time(settings, index)
        )
        return LazyFrame(
            frame.source,
            frame.time or frame_settings.time,
            lambda: apply_frame_metadata(frame.load(), frame_settings),
        )

    return Recording(
        tuple(wrap_frame(index, frame) for index, frame in enumerate(recording.frames))
    )


def offset_time(settings: ReadSettings, image_index: int) -> ReadSettings:
    """Return `settings` with the time of the image at `image_index` in a recording."""
    if not (settings.time and settings.interval_s):
        return settings
    elapsed = timedelta(seconds=image_index * settings.interval_s)
    return replace(settings, time=settings.time + elapsed)


def _build_georeference(shape: tuple[int, ...], settings: ReadSettings) -> Georeference | None:
    """Interpret `range_m`, `position` and `heading` for a SAR image as for a centered PPI."""
    if settings.range_m is None:
        return None
    height, width = shape
    pixel_m = 2 * settings.range_m / min(height, width)
    return Georeference.from_position(
        settings.position, (width / 2, height / 2), pixel_m, settings.heading or 0
    )


def _merge_fixes(preferred: Fix, fallback: Fix) -> Fix:
    known_values = {name: value for name, value in vars(preferred).items() if value is not None}
    return replace(fallback, **known_values)
