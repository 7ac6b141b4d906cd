import json
from contextlib import suppress

import cv2
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from label_builders import EDITS, apply_edits, write_file
from photo_builders import encode_image, make_spill_image, render_disc, save_dji_photo

from slickscope import photo
from slickscope.core.errors import InputError
from slickscope.core.io.text import to_json

CALIBRATION_TAGS = {
    "GimbalPitchDegree": -45,
    "GimbalRollDegree": 0,
    "CalibratedFocalLength": 60,
    "CalibratedOpticalCenterX": 40,
    "CalibratedOpticalCenterY": 30,
    "DewarpFlag": 0,
    "DewarpData": "2020-01-01;60,60,0.5,-0.5,-0.26,0.11,0.001,0,-0.03",
}
TAG_NAMES = st.sampled_from([*CALIBRATION_TAGS, "RelativeAltitude"])
TAG_VALUES = st.floats() | st.floats(-400, 400) | st.sampled_from([0, 90, -90, 1e-30, 1e8, "", "a"])
DISTORTIONS = st.lists(st.floats(-1, 1) | st.floats(), min_size=5, max_size=5)
TIFF_SIGNATURE = b"MM\0*"


def save_calibrated_photo(path, **tags):
    pixels = cv2.resize(make_spill_image()[0], (80, 60))
    return save_dji_photo(path, pixels, declared_size=(80, 60), **CALIBRATION_TAGS | tags)


def test_real_dji_tags_give_camera(shared_directory):
    photos = {
        path.stem: photo.read(path) for path in (shared_directory / "data/photo/dji").glob("*.*")
    }
    assert photos["NAFTA-508"].camera is None
    assert photos["NAFTA-1050"].camera.focal_px == pytest.approx(3032.26 * 599 / 4000)

    nadir_photo = photos["DJI_0025"]
    focal_px = 3.61 / 6.17 * 4000  # from the focal length and the sensor's width, in mm
    assert nadir_photo.camera.focal_px == pytest.approx(focal_px, rel=0.02)
    assert nadir_photo.camera.position == pytest.approx((46.84277, -91.99383), abs=1e-5)
    assert nadir_photo.time is None  # its timestamp has no zone

    calibrated_camera = photos["100_0005_0140"].camera
    assert calibrated_camera.pitch_deg == -60
    assert calibrated_camera.distortion[0] == -0.267098
    assert round(calibrated_camera.focal_px) == 913


@pytest.mark.parametrize(("row_count", "declared_size"), [(450, (800, 600)), (500, (800, 500))])
def test_cropped_photo_has_no_area(tmp_path, detector, row_count, declared_size):
    pixels = render_disc((0, 100), 25, -45)[:row_count]
    path = tmp_path / "a.jpg"
    save_dji_photo(path, pixels, declared_size=declared_size, GimbalPitchDegree=-45)

    detection = photo.detect(path, model=detector)

    assert detection.verdict == "oil"
    assert detection.oil_area_m2 is None
    assert not detection.is_georeferenced
    assert "cropped" in detection.warnings[0]


@pytest.mark.filterwarnings("ignore:::PIL", "ignore:Dataset has no geotransform")
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@given(edits=EDITS)
def test_corrupt_header_gives_finite_result_or_input_error(
    tmp_path_factory, detector, suffix, edits
):
    path = tmp_path_factory.getbasetemp() / f"corrupt.{suffix}"
    content = encode_image("tiff") if suffix == "tif" else save_calibrated_photo(path).read_bytes()
    tags_offset = max(content.find(TIFF_SIGNATURE) - 60, 0)
    tag_edits = [(tags_offset + offset % 400, replacement) for offset, replacement in edits]
    write_file(path, apply_edits(content, tag_edits))
    with suppress(InputError):
        to_json(photo.detect(path, model=detector).get_summary())  # raises ValueError for NaN


@given(tags=st.dictionaries(TAG_NAMES, TAG_VALUES, max_size=3), distortion=DISTORTIONS)
@example(tags={}, distortion=[0, 0, 0, 0.75, 0.5])
def test_arbitrary_tags_give_finite_result(tmp_path_factory, detector, tags, distortion):
    tags = {"DewarpData": ";60,60,0,0," + ",".join(map(str, distortion))} | tags
    path = save_calibrated_photo(tmp_path_factory.getbasetemp() / "tagged.jpg", **tags)
    summary = json.loads(to_json(photo.detect(path, model=detector).get_summary()))
    assert (summary["oil_area_m2"] or 0) >= 0
