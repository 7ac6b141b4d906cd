import numpy as np
import pytest
from hyperspectral_builders import compute_f1, make_aviris_cube, make_sea, make_spill

from slickscope import hyperspectral
from slickscope.hyperspectral.io.envi_header import Header

USGS_EMULSION_ROWS = range(2580, 2606)  # the Deepwater Horizon samples
MIN_THICK_EMULSION_MM = 0.5


@pytest.mark.parametrize(
    ("thickness_mm", "expected_kind", "expected_fraction"),
    [
        (2.0, "thick_emulsion", pytest.approx(1, abs=0.1)),
        (0.05, "thin_oil", pytest.approx(0, abs=0.01)),
    ],
)
def test_slick_class_follows_thickness(thickness_mm, expected_kind, expected_fraction):
    values, _ = make_spill(thickness_mm=thickness_mm)
    slick = hyperspectral.detect(make_aviris_cube(values)).slicks[0]
    assert slick.kind == expected_kind
    assert slick.emulsion_share == expected_fraction


def test_thickness_is_unknown_without_swir_bands():
    wavelengths_nm = np.arange(400.0, 1000, 4)
    values, target_mask = make_spill(wavelengths_nm=wavelengths_nm, thickness_mm=0.1)
    detection = hyperspectral.detect(values, wavelengths=wavelengths_nm)
    assert compute_f1(detection.mask, target_mask) > 0.9
    assert detection.slicks[0].kind == "oil"
    assert detection.slicks[0].emulsion_share is None


def test_implanted_usgs_emulsions_are_classified_by_thickness(shared_directory):
    directory = shared_directory / "data/hyperspectral/usgs"
    header = Header.from_file(directory / "s07_AV95_envi.hdr")
    wavelengths_nm = 1000 * header.parse_numbers("wavelength")
    sample_names = header.parse_names("spectra names")
    library = np.fromfile(directory / "s07_AV95_envi.sli", "<f4").reshape(-1, 224)
    library[library < -1] = 0  # deleted channels

    thick_kinds = []
    thin_kinds = []
    for row in USGS_EMULSION_ROWS:
        values = make_sea((96, 96), wavelengths_nm)
        values[30:50, 30:60] += 0.5 * library[row]
        slicks = hyperspectral.detect(values, wavelengths=wavelengths_nm).slicks
        thickness_mm = float(sample_names[row].split("DWH10-3")[1].split("mm")[0])
        kinds = thick_kinds if thickness_mm >= MIN_THICK_EMULSION_MM else thin_kinds
        kinds.append(slicks[0].kind if slicks else None)

    assert set(thick_kinds) == {"thick_emulsion"}
    assert "thick_emulsion" not in thin_kinds
    assert thin_kinds.count("thin_oil") >= 8
