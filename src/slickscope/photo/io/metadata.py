"""Parses the camera and the acquisition time from EXIF and DJI's XMP tags."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, SupportsFloat

import numpy as np
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from slickscope.core.arrays import Float64Array
from slickscope.core.geo.georeference import Position
from slickscope.core.io.images import CORRUPT_IMAGE_ERRORS
from slickscope.photo.structures.camera import NO_DISTORTION, ORIENTATION_MATRICES, Camera

# Matches attributes and elements. No XML parser is used, so entities are never expanded or fetched.
XMP_PROPERTY = re.compile(r"""(?:drone-dji|crs):(\w{1,64})\s*(?:=\s*["']([^"']*)|>([^<]*)</)""")
FULL_FRAME_DIAGONAL_MM = 43.27
SENSOR_ASPECT_RATIOS = (4 / 3, 3 / 2, 16 / 9)
MIN_WIDESCREEN_ASPECT_RATIO = 1.6  # between 3:2 and 16:9

# Tolerances for rounding in the tags.
ASPECT_RATIO_TOLERANCE = 0.01
MAX_DIGITAL_ZOOM = 1.01
MAX_DOWNSCALING = 1.02

# Values outside these limits are treated as corrupt.
MIN_FOCAL_RATIO = 0.1  # focal length over image width, of a fisheye lens
MAX_FOCAL_RATIO = 200  # of the longest zoom lens
MIN_ALTITUDE_M = 1
MAX_ALTITUDE_M = 20_000
MAX_PRINCIPAL_POINT_OFFSET = 0.25  # fraction of the image width
MAX_TAG_MAGNITUDE = 1e9


class Intrinsics(NamedTuple):
    """The lens parameters, in the pixels of the stored image."""

    focal_px: float
    principal_point_offset_px: Float64Array  # from the image's center
    distortion: tuple[float, ...]


class PhotoMetadata:
    """The tags of an image as it is stored, before its EXIF orientation is applied."""

    def __init__(self, stored_image: Image.Image) -> None:
        self._width, self._height = stored_image.size
        self._exif: dict[int, Any] = {}
        self._gps: dict[int, Any] = {}
        with suppress(*CORRUPT_IMAGE_ERRORS):
            exif = stored_image.getexif()
            self._exif |= exif
            self._exif |= exif.get_ifd(IFD.Exif)
            self._gps = exif.get_ifd(IFD.GPSInfo)
        self._xmp = _parse_xmp(stored_image.info.get("xmp"))

    def parse_time(self) -> datetime | None:
        """Return the time in UTC, or None if no tag has a time zone, which is common."""
        with suppress(*CORRUPT_IMAGE_ERRORS):
            date = datetime.strptime(self._gps[GPS.GPSDateStamp], "%Y:%m:%d").replace(tzinfo=UTC)
            return date + timedelta(hours=_parse_sexagesimal(self._gps[GPS.GPSTimeStamp]))
        with suppress(*CORRUPT_IMAGE_ERRORS):
            timestamp = self._exif[Base.DateTimeOriginal] + self._exif[Base.OffsetTimeOriginal]
            return datetime.strptime(timestamp, "%Y:%m:%d %H:%M:%S%z").astimezone(UTC)
        return None

    def parse_camera(self) -> tuple[Camera | None, tuple[str, ...]]:
        """Return the camera, and warnings that explain why it is missing or uncertain."""
        pitch_deg = _get_number(self._xmp, "GimbalPitchDegree")
        if pitch_deg is None:
            return None, ()
        if reason := self._get_rejection_reason():
            return None, (reason,)
        camera = self._build_camera(pitch_deg)
        if any(camera.distortion) and not camera.has_invertible_distortion():
            return None, ("areas are unknown: the metadata has an invalid lens distortion.",)
        if any(width > MAX_DOWNSCALING * self._width for width, _ in self._list_declared_sizes()):
            return camera, (
                "the photo is smaller than its tags declare. Areas are valid if it was resized, "
                "but not if it was cropped.",
            )
        return camera, ()

    def _get_rejection_reason(self) -> str | None:
        if self._is_cropped():
            return "areas are unknown: the photo was cropped or rotated. Use the original."
        if (_get_number(self._exif, Base.DigitalZoomRatio) or 1) > MAX_DIGITAL_ZOOM:
            return "areas are unknown: the photo was taken with digital zoom."
        if not MIN_FOCAL_RATIO < self._compute_focal_px() / self._width < MAX_FOCAL_RATIO:
            return "areas are unknown: the metadata has no focal length."
        return None

    def _build_camera(self, pitch_deg: float) -> Camera:
        intrinsics = self._parse_intrinsics()
        orientation = self._exif.get(Base.Orientation)
        if orientation not in ORIENTATION_MATRICES:
            orientation = 1
        matrix = np.array(ORIENTATION_MATRICES[orientation])
        upright_center_px = np.abs(matrix) @ (self._width, self._height) / 2
        x, y = (upright_center_px + matrix @ intrinsics.principal_point_offset_px).tolist()
        altitude_m = _get_number(self._xmp, "RelativeAltitude") or 0
        yaw_deg = _get_number(self._xmp, "GimbalYawDegree")
        return Camera(
            focal_px=intrinsics.focal_px,
            centre_px=(x, y),
            altitude_m=altitude_m if MIN_ALTITUDE_M <= altitude_m <= MAX_ALTITUDE_M else None,
            pitch_deg=pitch_deg,
            yaw_deg=yaw_deg or 0,
            roll_deg=_get_number(self._xmp, "GimbalRollDegree") or 0,
            position=None if yaw_deg is None else self._parse_position(),
            distortion=intrinsics.distortion,
            orientation=orientation,
        )

    def _get_calibration_size(self) -> tuple[float, float]:
        """Return the image size at which DJI calibrated the camera, or zeros."""
        center_x = _get_number(self._xmp, "CalibratedOpticalCenterX") or 0
        center_y = _get_number(self._xmp, "CalibratedOpticalCenterY") or 0
        return 2 * center_x, 2 * center_y

    def _compute_calibration_scale(self) -> float:
        """Return the factor from calibration pixels to image pixels, or 0 without a calibration."""
        width, height = self._get_calibration_size()
        return self._width / width if min(width, height) > 0 else 0

    def _list_declared_sizes(self) -> list[tuple[float, float]]:
        """Return the image sizes in the tags, which an editor may have left unchanged."""
        sizes = [self._get_calibration_size()]
        for width_tag, height_tag in (
            (Base.ExifImageWidth, Base.ExifImageHeight),
            (Base.ImageWidth, Base.ImageLength),
        ):
            width = _get_number(self._exif, width_tag) or 0
            height = _get_number(self._exif, height_tag) or 0
            sizes.append((width, height))
        return [size for size in sizes if min(size) > 0]

    def _compute_focal_px(self) -> float:
        calibrated_focal_px = _get_number(self._xmp, "CalibratedFocalLength") or 0
        if focal_px := self._compute_calibration_scale() * calibrated_focal_px:
            return focal_px
        # A 35 mm equivalent refers to the diagonal of the entire sensor, and 16:9 is a 4:3 crop.
        is_widescreen = self._width > MIN_WIDESCREEN_ASPECT_RATIO * self._height
        sensor_height_px = self._width * 3 / 4 if is_widescreen else self._height
        equivalent_mm = _get_number(self._exif, Base.FocalLengthIn35mmFilm) or 0
        return equivalent_mm * math.hypot(self._width, sensor_height_px) / FULL_FRAME_DIAGONAL_MM

    def _parse_intrinsics(self) -> Intrinsics:
        """Use DJI's lens calibration if the camera has not already corrected the distortion."""
        nominal = Intrinsics(self._compute_focal_px(), np.zeros(2), NO_DISTORTION)
        scale = self._compute_calibration_scale()
        if self._xmp.get("DewarpFlag") != "0" or not scale:
            return nominal
        with suppress(*CORRUPT_IMAGE_ERRORS):
            values = self._xmp["DewarpData"].split(";")[1].split(",")
            fx, fy, cx, cy, *distortion = map(float, values)
            focal_px = scale * (fx + fy) / 2
            offset_px = scale * np.array([cx, cy])
            # A calibration only refines the nominal camera. A larger change indicates corruption.
            if (
                len(distortion) == len(NO_DISTORTION)
                and (np.abs(distortion) < 1).all()
                and abs(focal_px / nominal.focal_px - 1) < 1
                and (np.abs(offset_px) < MAX_PRINCIPAL_POINT_OFFSET * self._width).all()
            ):
                return Intrinsics(focal_px, offset_px, tuple(distortion))
        return nominal

    def _is_cropped(self) -> bool:
        def matches_aspect_ratio(ratio: float) -> bool:
            return abs(self._width / self._height / ratio - 1) < ASPECT_RATIO_TOLERANCE

        declared_ratios = [width / height for width, height in self._list_declared_sizes()]
        return (
            self._xmp.get("HasCrop", "").lower() == "true"
            or not any(map(matches_aspect_ratio, SENSOR_ASPECT_RATIOS))
            or not all(map(matches_aspect_ratio, declared_ratios))
        )

    def _parse_position(self) -> Position | None:
        """Prefer the EXIF position, and fall back to the XMP position."""
        latitude: float | None
        longitude: float | None
        try:
            latitude = self._parse_gps_angle(GPS.GPSLatitude, GPS.GPSLatitudeRef)
            longitude = self._parse_gps_angle(GPS.GPSLongitude, GPS.GPSLongitudeRef)
        except CORRUPT_IMAGE_ERRORS:
            latitude = _get_number(self._xmp, "GpsLatitude")
            misspelled_longitude = _get_number(self._xmp, "GpsLongtitude")  # DJI writes both
            longitude = _get_number(self._xmp, "GpsLongitude") or misspelled_longitude
        if latitude is None or longitude is None:
            return None
        if latitude == 0 and longitude == 0:  # the placeholder of a receiver without a fix
            return None
        return (latitude, longitude) if abs(latitude) <= 90 and abs(longitude) <= 180 else None

    def _parse_gps_angle(self, angle_tag: int, hemisphere_tag: int) -> float:
        angle_deg = _parse_sexagesimal(self._gps[angle_tag])
        return -angle_deg if self._gps[hemisphere_tag][0] in "SW" else angle_deg


def _parse_xmp(packet: object) -> dict[str, str]:
    if isinstance(packet, bytes):
        packet = packet.decode(errors="replace")
    if not isinstance(packet, str):
        return {}
    return {
        name: (attribute_value or element_text).strip()
        for name, attribute_value, element_text in XMP_PROPERTY.findall(packet)
    }


def _get_number[Key](tags: Mapping[Key, Any], key: Key) -> float | None:
    """Return the tag as a float, or None if it is missing, malformed, too large or NaN."""
    with suppress(*CORRUPT_IMAGE_ERRORS):
        value = float(tags[key])
        if abs(value) < MAX_TAG_MAGNITUDE:
            return value
    return None


def _parse_sexagesimal(components: Iterable[SupportsFloat]) -> float:
    """Convert (degrees or hours, minutes, seconds) to a decimal number."""
    return sum(float(component) / 60**index for index, component in enumerate(components))
