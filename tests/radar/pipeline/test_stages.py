"""Verdicts, masks and measurements of the marine radar pipeline."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from radar_builders import (
    compute_dice,
    compute_pixel_offsets_m,
    make_disc_shape,
    simulate_oil_free_scene,
    simulate_scans_with_slick,
)

from slickscope import radar
from slickscope.core.geo.georeference import compute_offset_m
from slickscope.core.masks import NOT_OBSERVED, WATER
from slickscope.core.settings import METHODS
from slickscope.radar.models.detector import select_detector
from slickscope.radar.simulation.marine import compute_ground_offsets_m, render_ppi

SLICK_RADIUS_M = 160
SLICK_AREA_M2 = np.pi * SLICK_RADIUS_M**2
SLICK_SHAPE = make_disc_shape(600, 0, SLICK_RADIUS_M)
REAL_SCANS_HEADING_DEG = 230.8


@pytest.fixture(scope="module")
def ppi_image():
    """A north-up PPI of 1024 px with a range of 1500 m, which contains `SLICK_SHAPE`."""
    return render_ppi(simulate_scans_with_slick(SLICK_SHAPE)[-1], 1024).echo


def fill_with_nan(mask, echo):
    return np.where(mask, np.nan, echo)


@pytest.mark.parametrize("method", METHODS)
def test_detect_measures_slick_from_moving_ship(method):
    scans = simulate_scans_with_slick(SLICK_SHAPE, speed_m_s=7, yaw_rate_deg_s=1.5)
    last_fix = scans[-1].fix
    (slick,) = radar.detect(scans, method=method).slicks
    assert slick.area_m2 == pytest.approx(SLICK_AREA_M2, rel=0.15)
    assert slick.length_m == pytest.approx(2 * SLICK_RADIUS_M, rel=0.15)
    assert slick.range_m == pytest.approx(600, abs=20)
    assert slick.bearing_deg == pytest.approx(90, abs=2)
    assert slick.damping == pytest.approx(0.6, abs=0.12)
    centroid_offset_m = compute_offset_m(last_fix.position, slick.centroid[::-1])
    assert centroid_offset_m == pytest.approx((600, 0), abs=20)
    assert slick.time == last_fix.time


def test_slick_across_azimuth_zero_is_not_split():
    heading = np.radians(simulate_oil_free_scene().scans[-1].fix.heading_deg)
    slick_shape = make_disc_shape(700 * np.sin(heading), 700 * np.cos(heading), 170)
    detection = radar.detect(simulate_scans_with_slick(slick_shape))
    assert len(detection.slicks) == 1
    assert compute_dice(detection.mask, slick_shape(*compute_pixel_offsets_m(detection))) > 0.9


@pytest.mark.parametrize(
    "slick_shape",
    [
        lambda east_m, north_m: np.abs(north_m - 500) < 70,
        lambda east_m, north_m: (np.abs(north_m) < 70) & (east_m > 350),
        lambda east_m, north_m: np.abs(np.hypot(east_m, north_m) - 700) < 80,
        make_disc_shape(-700, 300, 550),
    ],
    ids=["full-width band", "radial band", "ring", "large disc"],
)
def test_detect_segments_extended_shapes(slick_shape):
    detection = radar.detect(simulate_scans_with_slick(slick_shape))
    east_m, north_m = compute_pixel_offsets_m(detection)
    target_mask = slick_shape(east_m, north_m) & (np.hypot(east_m, north_m) < 1500)
    assert compute_dice(detection.mask, target_mask) > 0.8


@pytest.mark.parametrize("gain", [0.6, 0.15])
@pytest.mark.parametrize(("width_m", "start_m"), [(200, -1500), (200, 0), (90, 0)])
def test_constant_width_band_at_ship_is_not_classified_as_shadow(width_m, start_m, gain):
    def is_inside_band(east_m, north_m):
        return (np.abs(north_m) < width_m / 2) & (east_m > start_m)

    scans = simulate_scans_with_slick(is_inside_band, gain)
    for data in (scans, render_ppi(scans[-1], 1024)):
        detection = radar.detect(data)
        band_mask = is_inside_band(*compute_pixel_offsets_m(detection))
        assert detection.verdict == "oil"
        assert (detection.mask[band_mask] == WATER).mean() < 0.15


@pytest.mark.parametrize("gain", [0.6, 0.1])
def test_dark_wedge_is_classified_as_shadow(gain):
    scans = simulate_scans_with_slick(lambda east_m, north_m: np.abs(north_m) < 0.1 * east_m, gain)
    detection = radar.detect(scans)
    east_m, north_m = compute_pixel_offsets_m(detection)
    assert detection.verdict == "clear"
    assert (detection.mask[np.abs(north_m) < 0.08 * east_m] == NOT_OBSERVED).all()


def test_large_low_confidence_region_prevents_clear_verdict(ppi_image):
    detector = select_detector(None, "default", "marine", "cpu")
    strict_segmenter = replace(detector.segmenter, min_peak_probability=1.01)
    strict_detector = replace(detector, segmenter=strict_segmenter)
    detection = radar.detect(ppi_image, range_m=1500, model=strict_detector)
    slick_center_px = (512, 717)
    assert detection.verdict == "cannot_assess"
    assert detection.mask[slick_center_px] == NOT_OBSERVED


@pytest.mark.parametrize(
    "scenario", [{}, {"ship_count": 3, "speed_m_s": 6}, {"calm_count": 1}, {"has_land": True}]
)
def test_oil_free_sea_is_clear(scenario):
    detection = radar.detect(simulate_oil_free_scene(**scenario).scans)
    assert detection.verdict == "clear"
    assert detection.oil_area_m2 == 0


@pytest.mark.parametrize("seed", range(4))
def test_land_is_not_observed(seed):
    scene = simulate_oil_free_scene(seed, has_land=True)
    mask = radar.detect(scene.scans).mask
    land_mask = replace(scene, oil_mask=scene.land_mask).render_ppi_oil_mask(len(mask))
    assert land_mask.sum() > 3000
    assert (mask[land_mask] == NOT_OBSERVED).mean() > 0.95


def test_sea_beyond_clutter_range_is_not_observed():
    detection = radar.detect(simulate_oil_free_scene(range_m=4000, clutter_db=3).scans)
    distance_m = np.hypot(*compute_pixel_offsets_m(detection))
    assert (detection.mask[distance_m > 3000] == NOT_OBSERVED).all()
    assert (detection.mask[(distance_m > 300) & (distance_m < 600)] == WATER).mean() > 0.8


@pytest.mark.parametrize("method", METHODS)
def test_input_without_clutter_is_not_assessed(rng, method):
    calm_scans = simulate_oil_free_scene(clutter_db=-25).scans
    noise = rng.normal(60, 10, (800, 800)).astype(np.uint8)
    for data in (calm_scans, noise, np.zeros((500, 500), np.uint8), np.full((500, 500), 9.0)):
        detection = radar.detect(data, range_m=1500, method=method)
        assert detection.verdict == "cannot_assess"
        assert detection.oil_area_m2 is None


def test_ppi_without_visible_rim_is_assessed(ppi_image):
    assert radar.detect(ppi_image[170:-170, 170:-170]).verdict == "oil"


@pytest.mark.parametrize(("top_px", "bottom_px"), [(150, 150), (230, 230), (200, 0)])
def test_cropped_disc_is_read_to_its_rim(top_px, bottom_px):
    scans = simulate_scans_with_slick(make_disc_shape(1200, 0, SLICK_RADIUS_M))
    cropped_image = render_ppi(scans[-1], 1024).echo[top_px : 1024 - bottom_px]
    (slick,) = radar.detect(cropped_image, range_m=1500 * (512 - top_px) / 512).slicks
    assert slick.area_m2 == pytest.approx(SLICK_AREA_M2, rel=0.2)
    assert slick.range_m == pytest.approx(1200, abs=30)


@pytest.mark.parametrize("geometry", ["ppi", "polar"])
@pytest.mark.parametrize("apply_nodata", [np.ma.masked_where, fill_with_nan])
def test_masked_and_nan_cells_are_not_observed(ppi_image, geometry, apply_nodata):
    if geometry == "ppi":
        echo = ppi_image
        inner_m = 0
        east_m, north_m = compute_pixel_offsets_m(radar.detect(ppi_image, range_m=1500))
    else:
        scan = simulate_scans_with_slick(SLICK_SHAPE)[-1]
        echo = scan.echo
        inner_m = scan.inner_m
        east_m, north_m = compute_ground_offsets_m(scan, scan.fix)
    for nodata_mask, expected_verdict in (
        (make_disc_shape(600, 0, 220)(east_m, north_m), "clear"),
        (east_m < -300, "oil"),
        (np.ones(echo.shape, bool), "cannot_assess"),
    ):
        masked_echo = apply_nodata(nodata_mask, echo)
        detection = radar.detect(masked_echo, geometry=geometry, range_m=1500, inner_m=inner_m)
        assert detection.verdict == expected_verdict
        assert (detection.mask[nodata_mask] == NOT_OBSERVED).all()


def test_gps_outlier_does_not_change_area():
    scans = simulate_scans_with_slick(SLICK_SHAPE, speed_m_s=5)
    outlier_scan = replace(scans[-1], fix=replace(scans[-1].fix, position=(56.55, 3.2)))
    area_m2 = radar.detect([*scans[:-1], outlier_scan]).oil_area_m2
    assert area_m2 == pytest.approx(radar.detect(scans).oil_area_m2, rel=0.02)


def test_blank_scan_is_excluded_from_average():
    *scans, last_scan = simulate_scans_with_slick(SLICK_SHAPE, speed_m_s=5)
    blank_scan = replace(last_scan, echo=np.zeros_like(last_scan.echo))
    assert np.array_equal(radar.detect([*scans, blank_scan]).mask, radar.detect(scans).mask)


def test_min_area_applies_only_with_scale(ppi_image):
    assert radar.detect(ppi_image, min_area_m2=1e7).verdict == "oil"
    assert radar.detect(ppi_image, min_area_m2=1e7, range_m=1500).verdict == "clear"


def test_area_and_range_are_unknown_without_scale(ppi_image):
    detection = radar.detect(ppi_image)
    assert detection.verdict == "oil"
    assert detection.oil_area_m2 is None
    assert detection.slicks[0].area_m2 is None
    assert detection.slicks[0].range_m is None


def test_area_is_invariant_to_bit_depth_size_and_margins(ppi_image):
    expected_area_m2 = radar.detect(ppi_image, range_m=1500).oil_area_m2
    assert expected_area_m2 == pytest.approx(SLICK_AREA_M2, rel=0.2)
    for image, center_px in (
        (ppi_image.astype(np.uint16) * 16, None),
        (ppi_image / 255.0, None),
        (np.dstack([ppi_image] * 3), None),
        (cv2.resize(ppi_image, (600, 600), interpolation=cv2.INTER_AREA), None),
        (cv2.resize(ppi_image, (2500, 2500)), None),
        (np.pad(ppi_image, ((0, 0), (200, 200))), None),
        (np.pad(ppi_image, ((30, 0), (0, 340))), None),
        (np.pad(ppi_image, ((0, 90), (300, 0))), (811.5, 511.5)),
    ):
        detection = radar.detect(image, range_m=1500, centre=center_px)
        assert detection.mask.shape == image.shape[:2]
        assert detection.oil_area_m2 == pytest.approx(expected_area_m2, rel=0.07)


def test_head_up_image_is_georeferenced_by_heading(ppi_image):
    position = (10, 20)
    (slick,) = radar.detect(np.rot90(ppi_image), heading=90, range_m=1500, position=position).slicks
    assert compute_offset_m(position, slick.centroid[::-1]) == pytest.approx((600, 0), abs=25)
    assert slick.bearing_deg == pytest.approx(90, abs=3)


def test_polar_array_gets_mask_on_input_grid():
    scan = simulate_scans_with_slick(SLICK_SHAPE)[-1]
    detection = radar.detect(
        scan.echo,
        geometry="polar",
        heading=scan.fix.heading_deg,
        range_m=scan.range_m,
        inner_m=scan.inner_m,
    )
    target_mask = SLICK_SHAPE(*compute_ground_offsets_m(scan, scan.fix))
    assert compute_dice(detection.mask, target_mask) > 0.85
    assert detection.slicks[0].bearing_deg == pytest.approx(90, abs=3)


def test_result_is_not_georeferenced_without_heading():
    scans = [
        replace(scan, fix=replace(scan.fix, heading_deg=None))
        for scan in simulate_scans_with_slick(SLICK_SHAPE)
    ]
    detection = radar.detect(scans)
    assert detection.oil_area_m2 > 0
    assert not detection.is_georeferenced


def test_long_recording_gives_series_with_drift():
    scans = simulate_scans_with_slick(SLICK_SHAPE, drift_m_s=(0, 1.0), scan_count=48, speed_m_s=2)
    series = radar.detect(scans, window=8)
    (track,) = series.tracks
    assert len(series) == len(track.points) == 6
    assert series.verdict == "oil"
    assert track.drift_m_s == pytest.approx((0, 1.0), abs=0.25)


@pytest.mark.parametrize("method", METHODS)
def test_real_recording_is_clear_and_blind_sector_is_not_observed(shared_directory, method):
    detection = radar.detect(radar.read(shared_directory / "data/radar/wamos"), method=method)
    east_m, north_m = compute_pixel_offsets_m(detection)
    relative_bearing_deg = (np.degrees(np.arctan2(east_m, north_m)) - REAL_SCANS_HEADING_DEG) % 360
    blind_sector = (relative_bearing_deg > 147) & (relative_bearing_deg < 213)
    assert detection.verdict == "clear"
    assert (detection.mask[blind_sector] == NOT_OBSERVED).all()
    assert 0.3 < detection.observed_fraction < 0.81


def test_single_real_scans_are_clear(shared_directory):
    verdicts = [
        radar.detect(scan).verdict for scan in radar.read(shared_directory / "data/radar/wamos")
    ]
    assert verdicts == ["clear"] * 6
