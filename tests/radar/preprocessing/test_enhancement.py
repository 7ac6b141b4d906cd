from dataclasses import replace

import cv2
import numpy as np
import pytest
from radar_builders import (
    make_disc_shape,
    simulate_oil_free_scene,
    simulate_scans_with_slick,
)

from slickscope import radar
from slickscope.radar.preprocessing import polar
from slickscope.radar.preprocessing.enhancement import ECHO_RATIO_BY_GRAY_LEVEL, preprocess_frames
from slickscope.radar.simulation.marine import render_ppi

RANGE_M = 1500


def compute_mean_echo_ratio(scan, shape):
    east, north = polar.compute_cell_centers(scan.enhanced_image.shape, scan.fix.heading_deg)
    gray_levels = scan.enhanced_image[shape(RANGE_M * east, RANGE_M * north)]
    return ECHO_RATIO_BY_GRAY_LEVEL[gray_levels].mean()


def find_visible_bins(image):
    return preprocess_frames([radar.Ppi(image)]).visible_mask.any(axis=0)


def test_normalization_removes_range_and_wind_trends_but_not_slick():
    scan = preprocess_frames(simulate_scans_with_slick(make_disc_shape(0, 700, 250), gain=0.5))
    slick_ratio = compute_mean_echo_ratio(scan, make_disc_shape(0, 700, 200))
    assert slick_ratio == pytest.approx(0.5, abs=0.1)
    for east_m, north_m in ((0, -400), (0, -1200), (900, 0), (-900, 0)):
        water_ratio = compute_mean_echo_ratio(scan, make_disc_shape(east_m, north_m, 200))
        assert water_ratio == pytest.approx(1, abs=0.15)


def test_averaging_compensates_translation_and_rotation():
    scans = simulate_scans_with_slick(
        make_disc_shape(500, 300, 60), gain=0.1, scan_count=16, speed_m_s=8, yaw_rate_deg_s=1.5
    )
    uncompensated_scans = [replace(scan, fix=scans[-1].fix) for scan in scans]
    slick_interior = make_disc_shape(500, 300, 45)
    assert compute_mean_echo_ratio(preprocess_frames(scans), slick_interior) < 0.3
    assert compute_mean_echo_ratio(preprocess_frames(uncompensated_scans), slick_interior) > 0.6


@pytest.mark.parametrize("margin_px", [0, 40])
def test_jpeg_ringing_does_not_extend_visible_range(margin_px):
    lossless_image = np.pad(render_ppi(simulate_oil_free_scene().scans[0], 700).echo, margin_px)
    _, jpeg = cv2.imencode(".jpg", lossless_image, [cv2.IMWRITE_JPEG_QUALITY, 80])
    lossy_image = cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)
    assert (
        np.count_nonzero(find_visible_bins(lossless_image) != find_visible_bins(lossy_image)) <= 2
    )
    assert radar.detect(lossy_image).verdict == "clear"


def test_real_blind_sector_and_mast_shadow_are_masked(shared_directory):
    scan = preprocess_frames(radar.read(shared_directory / "data/radar/wamos"))
    bearing_deg = np.arange(polar.SPOKE_COUNT) * 360 / polar.SPOKE_COUNT
    near_bins = slice(60, 250)
    assert not scan.visible_mask[(bearing_deg > 146) & (bearing_deg < 213)].any()
    assert scan.visible_mask[(bearing_deg < 140) | (bearing_deg > 220), near_bins].all()
    assert scan.low_sensitivity_mask[(bearing_deg > 99) & (bearing_deg < 106), near_bins].all()
    assert scan.low_sensitivity_mask[:, near_bins].mean() < 0.1
