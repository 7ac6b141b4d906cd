"""A pinhole camera above flat water, which maps pixels to meters east and north of its nadir."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from slickscope.core.arrays import AnyArray, Float64Array
from slickscope.core.geo.georeference import Position

# At this angle below the horizon, a pitch error of half a degree changes an area by 15%.
MIN_DEPRESSION_DEG = 10.0
NO_DISTORTION = (0.0,) * 5
# For each EXIF orientation: the upright image's x and y axes, in the sensor's frame.
ORIENTATION_MATRICES = {
    1: ((1, 0), (0, 1)),
    2: ((-1, 0), (0, 1)),
    3: ((-1, 0), (0, -1)),
    4: ((1, 0), (0, -1)),
    5: ((0, 1), (1, 0)),
    6: ((0, -1), (1, 0)),
    7: ((0, -1), (-1, 0)),
    8: ((0, 1), (-1, 0)),
}
# The distortion polynomial diverges outside its calibrated field of view, so its inverse is
# clipped to this normalized image coordinate.
MAX_NORMALIZED_COORDINATE = 20.0
UNDISTORTION_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 1e-9)
# `cv2.projectPoints` also returns a Jacobian of 240 bytes per point, so it is called in batches.
PROJECTION_BATCH_SIZE = 2**12
MIN_DEPTH_M = 1e-6  # prevents a division by zero for points beside or behind the camera
MAX_REPROJECTION_ERROR = 0.01  # as a fraction of the image width


@dataclass(frozen=True, kw_only=True)
class Camera:
    """The intrinsics and the pose of a camera.

    Pixel coordinates are (column, row) in the upright photo, from its top left corner.

    Parameters
    ----------
    focal_px
        Focal length in pixels.
    centre_px
        Principal point in pixels.
    altitude_m
        Height above the water, or None if it is unknown.
    pitch_deg
        0 points at the horizon and -90 points straight down.
    yaw_deg
        Degrees clockwise from north.
    roll_deg
        Positive with the right side down.
    position
        Latitude and longitude.
    distortion
        OpenCV's distortion coefficients: k1, k2, p1, p2 and k3.
    orientation
        EXIF orientation, from 1 to 8.
    """

    focal_px: float
    centre_px: tuple[float, float]
    altitude_m: float | None
    pitch_deg: float
    yaw_deg: float = 0.0
    roll_deg: float = 0.0
    position: Position | None = None
    distortion: tuple[float, ...] = NO_DISTORTION
    orientation: int = 1

    def compute_rays(self, points_px: AnyArray) -> Float64Array:
        """Convert (n, 2) pixel coordinates to (n, 3) unit vectors: east, north and up."""
        orientation_matrix = np.array(ORIENTATION_MATRICES[self.orientation], float)
        distorted = (points_px - self.centre_px) / self.focal_px @ orientation_matrix
        normalized = self._undistort_points(distorted)
        rays = np.column_stack([normalized, np.ones(len(normalized))]) @ self._compute_axes()
        unit_rays: Float64Array = rays / np.sqrt(np.einsum("ij,ij->i", rays, rays))[:, None]
        return unit_rays

    def project_to_ground(self, points_px: AnyArray) -> Float64Array:
        """Convert (n, 2) pixel coordinates below the horizon to meters east and north."""
        rays = self.compute_rays(points_px)
        return rays[:, :2] * ((self.altitude_m or math.nan) / -rays[:, 2:])

    def project_to_image(self, points_m: AnyArray) -> Float64Array:
        """Invert `project_to_ground`, for points inside the field of view."""
        heights_m = np.full(len(points_m), -(self.altitude_m or math.nan))
        camera_points = np.column_stack([points_m, heights_m]) @ self._compute_axes().T
        normalized = camera_points[:, :2] / np.maximum(camera_points[:, 2:], MIN_DEPTH_M)
        orientation_matrix = np.array(ORIENTATION_MATRICES[self.orientation])
        offsets_px: Float64Array = (
            self._distort_points(normalized) @ orientation_matrix.T * self.focal_px
        )
        return offsets_px + self.centre_px

    def has_invertible_distortion(self) -> bool:
        """Return whether the distortion can be inverted up to the corners of the image."""
        size_px = 2 * np.array(self.centre_px)
        grid_px = np.mgrid[0:1:9j, 0:1:9j].reshape(2, -1).T * size_px
        nadir_camera = replace(self, altitude_m=1, pitch_deg=-90)
        reprojected_px = nadir_camera.project_to_image(nadir_camera.project_to_ground(grid_px))
        return bool(np.abs(reprojected_px - grid_px).max() < MAX_REPROJECTION_ERROR * size_px[0])

    def _compute_axes(self) -> Float64Array:
        """Return the camera's right, down and forward unit vectors, as rows."""
        yaw, pitch, roll = np.radians([self.yaw_deg, self.pitch_deg, self.roll_deg])
        forward = np.array(
            [np.sin(yaw) * np.cos(pitch), np.cos(yaw) * np.cos(pitch), np.sin(pitch)]
        )
        roll_matrix = cv2.Rodrigues(forward * roll)[0]
        right = roll_matrix @ (np.cos(yaw), -np.sin(yaw), 0)
        return np.array([right, np.cross(forward, right), forward])

    def _distort_points(self, normalized: Float64Array) -> Float64Array:
        if not any(self.distortion):
            return normalized
        points = np.column_stack([normalized, np.ones(len(normalized))])
        distorted = np.empty((len(points), 2))
        for start in range(0, len(points), PROJECTION_BATCH_SIZE):
            batch = slice(start, start + PROJECTION_BATCH_SIZE)
            projected, _ = cv2.projectPoints(
                points[batch], np.zeros(3), np.zeros(3), np.eye(3), np.array(self.distortion)
            )
            distorted[batch] = projected.reshape(-1, 2)
        return distorted

    def _undistort_points(self, distorted: Float64Array) -> Float64Array:
        if not any(self.distortion) or not len(distorted):
            return distorted
        undistorted = cv2.undistortPoints(
            distorted[:, None], np.eye(3), np.array(self.distortion), criteria=UNDISTORTION_CRITERIA
        )
        normalized: Float64Array = np.nan_to_num(undistorted.reshape(-1, 2))
        return normalized.clip(-MAX_NORMALIZED_COORDINATE, MAX_NORMALIZED_COORDINATE)
