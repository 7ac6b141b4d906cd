import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slickscope import photo

ANGLES_DEG = st.floats(-180, 180)


def test_distortion_follows_brown_conrady_model():
    distortion = (-0.267, 0.112, 0.0009, 0.0001, -0.033)
    k1, k2, p1, p2, k3 = distortion
    camera = photo.Camera(
        focal_px=900, centre_px=(684, 456), altitude_m=50, pitch_deg=-90, distortion=distortion
    )
    points_m = np.array([(40.0, 25), (-10, 5), (-42, -27)])
    x, y = (points_m * (1, -1) / 50).T
    r2 = x**2 + y**2
    radial = 1 + k1 * r2 + k2 * r2**2 + k3 * r2**3
    distorted_x = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x**2)
    distorted_y = y * radial + p1 * (r2 + 2 * y**2) + 2 * p2 * x * y
    expected_px = 900 * np.column_stack([distorted_x, distorted_y]) + (684, 456)

    assert camera.project_to_image(points_m) == pytest.approx(expected_px)
    assert camera.project_to_ground(expected_px) == pytest.approx(points_m, abs=0.01)


@given(
    pitch_deg=st.floats(-90, 0),
    yaw_deg=ANGLES_DEG,
    roll_deg=ANGLES_DEG,
    orientation=st.integers(1, 8),
    distortion=st.sampled_from([(0, 0, 0, 0, 0), (-0.26, 0.11, 0, 0, -0.03)]),
)
def test_ground_projection_round_trips(pitch_deg, yaw_deg, roll_deg, orientation, distortion):
    camera = photo.Camera(
        focal_px=600,
        centre_px=(400, 300),
        altitude_m=80,
        pitch_deg=pitch_deg,
        yaw_deg=yaw_deg,
        roll_deg=roll_deg,
        orientation=orientation,
        distortion=distortion,
    )
    grid_px = np.mgrid[0:801:100, 0:601:100].reshape(2, -1).T.astype(float)
    points_px = grid_px[camera.compute_rays(grid_px)[:, 2] < -0.05]
    reprojected_px = camera.project_to_image(camera.project_to_ground(points_px))
    assert reprojected_px == pytest.approx(points_px, abs=0.1)
