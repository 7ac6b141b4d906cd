import numpy as np
import pytest
from hypothesis import given, settings, strategies

from slickscope.radar.preprocessing.projection import DiscProjection, project_to_polar
from slickscope.radar.structures.frames import Ppi, Scan


def project_round_trip(ppi):
    return DiscProjection.from_ppi(ppi).project_to_cartesian(project_to_polar(ppi))


def compute_antenna_distance_px(ppi):
    y, x = np.indices(ppi.echo.shape)
    return np.hypot(x - ppi.center_px[0], y - ppi.center_px[1])


@pytest.mark.parametrize(
    ("shape", "center_px"),
    [((1024, 1024), None), ((301, 457), None), ((1900, 1700), (900.0, 800.0))],
)
def test_ppi_round_trips_through_polar_without_seam(shape, center_px):
    y, x = np.indices(shape)
    echo = (100 + 40 * np.sin(x / 40) + 40 * np.cos(y / 50)).astype(np.float32)
    ppi = Ppi(echo, centre=center_px)
    restored_echo = project_round_trip(ppi)
    relative_distance = compute_antenna_distance_px(ppi) / ppi.radius_px
    assert np.abs(restored_echo - echo)[relative_distance < 0.99].max() < 1.5
    assert not restored_echo[relative_distance > 1.001].any()


@settings(max_examples=25)
@given(
    height=strategies.integers(33, 300),
    width=strategies.integers(33, 300),
    x_fraction=strategies.floats(0, 1),
    y_fraction=strategies.floats(0, 1),
)
def test_round_trip_preserves_constant_image_to_rim(height, width, x_fraction, y_fraction):
    center_px = (16 + x_fraction * (width - 33), 16 + y_fraction * (height - 33))
    ppi = Ppi(np.full((height, width), 100, np.uint8), centre=center_px)
    is_inside = compute_antenna_distance_px(ppi) < ppi.radius_px - 2
    assert np.abs(project_round_trip(ppi)[is_inside] - 100.0).max() < 1


@pytest.mark.parametrize("spoke_count", [360, 820, 4096])
def test_scan_projection_preserves_bearing_and_range(spoke_count):
    bearing_deg = np.linspace(100, 460, spoke_count, endpoint=False)
    echo = np.zeros((spoke_count, 400))
    echo[np.abs(bearing_deg - 390) < 4.01, 190:210] = 1
    image = project_to_polar(Scan(echo, range_m=1400, inner_m=200, bearing_deg=bearing_deg))
    spokes, bins = np.indices(image.shape) + 0.5
    assert np.average(spokes, weights=image) * 360 / len(image) == pytest.approx(30, abs=0.25)
    assert np.average(bins, weights=image) * 1400 / image.shape[1] == pytest.approx(800, abs=1)
