import pytest
from photo_builders import MAGENTA, YELLOW, make_color_detector, make_sea_image

from slickscope import photo
from slickscope.core.errors import UsageError


def estimate_volume_m3(appearance):
    """Return the volume of 10,000 m2 of the class "Sheen" and 5,000 m2 of the class "brown"."""
    pixels = make_sea_image(size=(800, 600))
    pixels[100:300, 100:300] = MAGENTA
    pixels[350:450, 400:600] = YELLOW
    camera = photo.Camera(focal_px=500, centre_px=(400, 300), altitude_m=250, pitch_deg=-90)
    detector = make_color_detector(("Sheen", "brown"))
    detection = photo.detect(
        photo.Photo(pixels, camera=camera), model=detector, appearance=appearance
    )
    assert [slick.kind for slick in detection.slicks] == ["Sheen", "brown"]
    return detection.oil_volume_m3


def test_volume_sums_bonn_agreement_ranges():
    assert estimate_volume_m3("sheen=1,brown=metallic") == pytest.approx((0.0254, 0.253), rel=0.03)


def test_continuous_oil_has_no_maximum_volume():
    assert estimate_volume_m3({"sheen": 2, "brown": 5}) == (pytest.approx(1.003, rel=0.03), None)


def test_total_volume_requires_code_for_every_slick():
    assert estimate_volume_m3("sheen=1") is None


def test_appearance_rejects_unknown_class():
    with pytest.raises(UsageError, match="black") as raised:
        estimate_volume_m3("black=5")
    assert raised.value.parameter == "appearance"
