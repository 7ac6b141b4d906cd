import hashlib
import inspect
from dataclasses import fields

import numpy as np
import pytest
from affine import Affine
from radar_builders import simulate_oil_free_scene, write_scans

from slickscope import radar
from slickscope.core.errors import InputError, UsageError
from slickscope.radar import settings

UTM_TRANSFORM = Affine(10, 0, 500_000, 0, -10, 6_000_000)
UTM_CRS = "EPSG:32631"
BLANK_IMAGE = np.zeros((64, 64), np.uint8)


@pytest.fixture
def sar_power(rng):
    """Speckle with a slick of radius 40 px at row 100 and column 250."""
    rows, columns = np.indices((300, 400))
    oil_mask = np.hypot(rows - 100, columns - 250) < 40
    return rng.gamma(5, 0.004, oil_mask.shape) * np.where(oil_mask, 0.2, 1)


@pytest.mark.parametrize(
    ("function_name", "settings_type"),
    [
        ("read", settings.ReadSettings),
        ("detect", settings.DetectSettings),
        ("watch", settings.WatchSettings),
        ("train", settings.TrainSettings),
        ("evaluate", settings.EvaluateSettings),
        ("simulate", settings.SimulateSettings),
    ],
)
def test_signature_declares_every_setting_with_its_default(function_name, settings_type):
    function = inspect.unwrap(getattr(radar, function_name))
    expected_defaults = {setting.name: setting.default for setting in fields(settings_type)}
    assert expected_defaults.items() <= function.__kwdefaults__.items()


@pytest.mark.parametrize(
    ("parameter", "value"),
    [
        ("window", 2.5),
        ("window", 0),
        ("recording", "no"),
        ("range_m", "1500"),
        ("position", (95, 0)),
        ("method", "best"),
        ("device", "tpu"),
        ("model", 3),
        ("show", True),
        ("crs", UTM_CRS),
        ("inner_m", 100),
    ],
)
def test_detect_names_invalid_parameter(parameter, value):
    with pytest.raises(UsageError) as error:
        radar.detect(BLANK_IMAGE, **{parameter: value})
    assert error.value.parameter == parameter


def test_watch_validates_arguments_before_iteration(tmp_path):
    with pytest.raises(UsageError) as error:
        radar.watch(tmp_path, geometry="map")
    assert error.value.parameter == "geometry"
    with pytest.raises(InputError, match="missing"):
        radar.watch(tmp_path / "missing")


def test_detect_georeferences_sar_array_and_file_with_transform(sar_power, tmp_path):
    np.save(tmp_path / "scene.npy", sar_power)
    for data in (sar_power, tmp_path / "scene.npy"):
        (slick,) = radar.detect(data, transform=UTM_TRANSFORM, crs=UTM_CRS).slicks
        assert slick.area_m2 == pytest.approx(np.pi * 400**2, rel=0.06)
        assert slick.centroid == pytest.approx((3.0384, 54.1391), abs=3e-4)


def test_transform_requires_crs(sar_power):
    with pytest.raises(UsageError) as error:
        radar.detect(sar_power, transform=(1e-4, 0, -92, 0, -1e-4, 19))
    assert error.value.parameter == "crs"


@pytest.mark.parametrize("arguments", [{"geometry": "ppi"}, {"range_m": 900}, {"heading": 0}])
def test_transform_rejects_conflicting_settings(arguments):
    with pytest.raises(UsageError) as error:
        radar.detect(BLANK_IMAGE, transform=UTM_TRANSFORM, crs=32631, **arguments)
    assert error.value.parameter == "transform"


def test_transform_rejects_marine_frame_and_georeferenced_image(sar_power):
    for data in (radar.Ppi(BLANK_IMAGE), radar.read(sar_power, transform=UTM_TRANSFORM, crs=32631)):
        with pytest.raises(UsageError) as error:
            radar.detect(data, transform=UTM_TRANSFORM, crs=32631)
        assert error.value.parameter == "transform"


def test_detection_records_digest_of_content_that_was_read(sar_power, tmp_path):
    path = tmp_path / "scene.npy"
    np.save(path, sar_power)
    expected_digest = hashlib.sha256(path.read_bytes()).hexdigest()
    image = radar.read(path, geometry="map")
    np.save(path, BLANK_IMAGE)
    (input_file,) = radar.detect(image).inputs
    assert input_file.name == "scene.npy"
    assert input_file.sha256 == expected_digest


def test_detect_rejects_scan_replaced_after_its_header_was_read(tmp_path):
    paths = write_scans(simulate_oil_free_scene().scans[:2], tmp_path)
    recording = radar.read(tmp_path)
    paths[1].write_bytes(paths[0].read_bytes() + b"\n")
    with pytest.raises(InputError, match=r"scan1\.pol changed"):
        radar.detect(recording)
