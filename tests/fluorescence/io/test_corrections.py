import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from slickscope.core.errors import InputError
from slickscope.fluorescence import Spectra, read
from slickscope.fluorescence.io.corrections import detect_clipped_peaks, mask_scatter

WAVELENGTH_NM = np.arange(300.0, 600)
PEAK = np.exp(-(((WAVELENGTH_NM - 450.3) / 50) ** 2))


def make_export_rows(values, wavelength_nm=WAVELENGTH_NM, exposure_ms=100):
    points = np.column_stack([wavelength_nm, np.broadcast_to(values, wavelength_nm.shape)])
    return [[f"Integration Time (msec): {exposure_ms}"], *points]


@pytest.fixture
def noisy_peaks(rng):
    return 1000 * PEAK + rng.normal(0, 5, (50, len(WAVELENGTH_NM)))


def test_detect_clipped_peaks_flags_clipping(noisy_peaks):
    clipped = np.minimum(PEAK, 0.9)
    clipped_with_gaps = np.where(WAVELENGTH_NM % 2, np.nan, clipped)
    clipped_with_noise = np.minimum(noisy_peaks[0], 900).round()
    full_scale = np.full(len(WAVELENGTH_NM), 4095)
    assert detect_clipped_peaks([clipped, clipped_with_gaps, clipped_with_noise, full_scale]).all()


def test_detect_clipped_peaks_ignores_rounding_and_masked_pixels(noisy_peaks):
    rounded = [(PEAK * height).round() / unit for height in range(3, 400, 7) for unit in (1, 3, 10)]
    two_digits = [
        [float(f"{value:.2g}") for value in PEAK * height] for height in (0.5, 1.04, 1.2, 97)
    ]
    masked_pixels = np.r_[2, 2, 2, PEAK[3:]]
    empty_rows = [np.zeros_like(PEAK), np.full_like(PEAK, np.nan)]
    rows = [*rounded, *two_digits, *noisy_peaks.round(), masked_pixels, *empty_rows]
    assert not detect_clipped_peaks(rows).any()


def test_real_spectra_are_not_flagged_as_saturated(shared_directory):
    assert not read(
        sorted((shared_directory / "data/fluorescence").glob("kiost_*.csv"))
    ).saturated.any()


def test_saturation_is_detected_before_dark_subtraction(write_file, rng):
    dark = write_file("dark.csv", make_export_rows(rng.random(len(WAVELENGTH_NM))))
    clipped = write_file("a.csv", make_export_rows(np.minimum(PEAK, 0.8)))
    intact = write_file("b.csv", make_export_rows(PEAK))
    overflowed = write_file("c.csv", [(300, 1), (301, "OVER"), (302, 2), (303, 1)])
    assert read([clipped, intact, overflowed], dark=dark).saturated.tolist() == [True, False, True]
    assert read(intact, dark=dark, saturation=0.99).saturated.all()


def test_clipping_at_scatter_line_is_not_saturation(write_file):
    values = np.where(abs(WAVELENGTH_NM - 320) < 5, 9, PEAK)
    rows = [["sample", "excitation_nm", *WAVELENGTH_NM], ["a", 320, *values], ["a", 250, *values]]
    assert read(write_file("table.csv", rows)).saturated.tolist() == [False, True]


def test_mask_scatter_masks_rayleigh_and_raman_lines():
    spectra = Spectra.of(np.arange(250, 700), np.ones((2, 450)), excitation_nm=[300, np.nan])
    is_masked = np.isnan(mask_scatter(spectra, 1).intensity)
    assert spectra.wavelength_nm[is_masked[0]].tolist() == [299, 300, 301, 334, 335, 599, 600, 601]
    assert not is_masked[1].any()


def test_dark_is_subtracted_once_and_blank_is_scaled_by_exposure(write_file):
    coarse_nm = np.arange(290.0, 620, 7)
    oil = write_file("oil.txt", make_export_rows(50 + 100 * (PEAK + WAVELENGTH_NM / 100)))
    dark = write_file("dark.txt", make_export_rows(50, coarse_nm))
    blank_rows = make_export_rows(50 + 200 * coarse_nm / 100, coarse_nm, exposure_ms=200)
    blank = write_file("blank.txt", blank_rows)

    spectra = read(oil.parent, dark=dark, blank=str(blank), scale_exposure=True)

    assert_allclose(spectra.intensity, [PEAK], atol=1e-9)
    assert [source.path for source in spectra.inputs] == [oil, dark, blank]
    with pytest.warns(UserWarning, match="200 ms"):
        read(oil, blank=blank)


def test_blank_must_cover_wavelength_range(write_file):
    oil = write_file("oil.txt", make_export_rows(WAVELENGTH_NM))
    blank = write_file("blank.txt", make_export_rows(1, WAVELENGTH_NM[:200]))
    with pytest.raises(InputError, match=r"oil\.txt: .*blank\.txt.* 100 .* 500 nm") as error:
        read(oil, blank=blank)
    assert error.value.parameter == "grid"
    assert_array_equal(read(oil, blank=blank, grid="400,401,0.5").intensity, [[399, 399.5, 400]])


def test_blank_is_matched_by_excitation(write_file):
    emission_nm = WAVELENGTH_NM[:5]
    oil = write_file("oil.csv", [["", 250, 260], *([nm, 10, 20] for nm in emission_nm)])
    blank = write_file("blank.csv", [["", 270, 260, 250], *([nm, 3, 2, 1] for nm in emission_nm)])
    assert read(oil, blank=blank).intensity[:, 0].tolist() == [9, 18]
    with pytest.raises(InputError, match="270 nm"):
        read(blank, blank=oil)


def test_blank_subtraction_matches_eemr(vendor_directory):
    spectra = read(vendor_directory / "eemR/sample1.csv", blank=vendor_directory / "eemR/nano.csv")
    assert spectra.intensity.sum() == pytest.approx(14020.8, abs=0.05)


@pytest.mark.parametrize(
    ("settings", "keyword"),
    [
        ({"scale_exposure": True}, "exposure_ms"),
        ({"scatter_nm": 5}, "`excitation`"),
        ({"grid": (700, 800, 1)}, "`grid`"),
    ],
)
def test_inapplicable_correction_is_rejected(write_file, settings, keyword):
    path = write_file("oil.txt", np.column_stack([WAVELENGTH_NM, PEAK]))
    with pytest.raises(InputError, match=keyword):
        read(path, **settings)


def test_dark_with_several_classes_is_rejected(write_file):
    dark = write_file("oils.csv", "label,300,600\na,1,2\nb,2,1\n")
    with pytest.raises(InputError, match="several classes"):
        read(write_file("oil.txt", make_export_rows(PEAK)), dark=dark)
