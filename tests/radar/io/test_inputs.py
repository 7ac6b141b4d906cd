from dataclasses import replace

import numpy as np
import pytest
from radar_builders import (
    make_disc_shape,
    simulate_oil_free_scene,
    simulate_scans_with_slick,
    write_scans,
)

from slickscope import radar
from slickscope.core.errors import InputError
from slickscope.radar.simulation.marine import render_ppi

SLICK_RADIUS_M = 160


@pytest.fixture(scope="module")
def ppi_image():
    scans = simulate_scans_with_slick(make_disc_shape(600, 0, SLICK_RADIUS_M))
    return render_ppi(scans[-1], 1024).echo


def test_read_sorts_scans_by_header_time(tmp_path):
    scans = simulate_oil_free_scene().scans[:3]
    recording = radar.read(write_scans(scans[::-1], tmp_path))
    assert [scan.fix.time for scan in recording] == [scan.fix.time for scan in scans]


@pytest.mark.parametrize("window", [2, 16])
def test_detect_rejects_mixed_range_settings(tmp_path, window):
    scans = simulate_oil_free_scene().scans
    long_range_scans = [replace(scan, range_m=2 * scan.range_m) for scan in scans[2:4]]
    write_scans(scans[:2] + long_range_scans, tmp_path)
    with pytest.raises(InputError, match=r"scan2\.pol: .*range setting.*scan0\.pol"):
        radar.detect(tmp_path, window=window).format_summary()


def test_npy_file_with_disc_is_read_as_ppi(ppi_image, tmp_path):
    for values in (ppi_image, ppi_image[..., None], np.dstack([ppi_image / 255] * 3)):
        np.save(tmp_path / "a.npy", values)
        detection = radar.detect(tmp_path / "a.npy", range_m=1500)
        assert detection.oil_area_m2 == pytest.approx(np.pi * SLICK_RADIUS_M**2, rel=0.2)


def test_image_stack_is_averaged_as_recording(ppi_image):
    stack = np.stack([ppi_image] * 3)
    detection = radar.detect(stack, recording=True, time="2026-01-01T00:00", interval_s=2)
    assert detection.verdict == "oil"
    assert detection.acquisition["scans"] == 3
    assert detection.time.second == 4


def test_detect_rejects_recording_inside_list():
    scans = simulate_oil_free_scene().scans
    with pytest.raises(InputError, match="Recording"):
        radar.detect([scans[0], radar.Recording.from_frames(scans)])
