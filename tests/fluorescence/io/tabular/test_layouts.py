import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from slickscope.core.errors import InputError
from slickscope.fluorescence import read

WAVELENGTH_NM = np.arange(300, 400, 10.0)
VALUES = np.array([3, 1, 4, 1.5, 9, 2.25, 6, 5, 3.5, 8])
POINTS = list(zip(WAVELENGTH_NM, VALUES, strict=True))
DOUBLED_POINTS = [(nm, 2 * value) for nm, value in POINTS]
LONG_ROWS = [
    *((nm, "a", value) for nm, value in POINTS),
    *((nm, "b", value) for nm, value in DOUBLED_POINTS),
]
INDEXED_LONG_ROWS = [(index, *row) for index, row in enumerate(LONG_ROWS)]

SINGLE_SPECTRUM_LAYOUTS = {
    "descending": POINTS[::-1],
    "metadata": [
        ["Integration time", 500],
        [2048],
        ["Wavelength", "µW"],
        *POINTS,
        ["End of run 7"],
    ],
    "pixel_column": [
        ["Pixel", "nm", "Counts"],
        *((index, *point) for index, point in enumerate(POINTS)),
    ],
    "axis_last": [["Counts", "Wavelength"], *(point[::-1] for point in POINTS)],
    "micrometers": [["波長 (µm)", "強度"], *((nm / 1000, value) for nm, value in POINTS)],
    "wavenumbers": [["Wavenumber (cm-1)", "I"], *((1e7 / nm, value) for nm, value in POINTS)],
    "peak_table": [["No.", "Apex", "Height"], [1, 340, 9], [2, 390, 8], ["nm", "Data"], *POINTS],
    "comment": [*POINTS[:4], ["# lamp changed"], *POINTS[4:]],
    "rows": [WAVELENGTH_NM, VALUES],
    "named_rows": [["id", *WAVELENGTH_NM], ["x", *VALUES]],
}
TWO_SPECTRA_LAYOUTS = {
    "columns": [
        ["Wavelength", "a", "b"],
        ["nm", "cps", "cps"],
        *((nm, value, 2 * value) for nm, value in POINTS),
    ],
    "column_pairs": [
        ["a", "", "b", ""],
        ["nm", "I"] * 2,
        *((nm, value, nm, 2 * value) for nm, value in POINTS),
    ],
    "rows": [["name", *WAVELENGTH_NM], ["a", *VALUES], ["b", *2 * VALUES]],
    "long_interleaved": [
        ["sample", "wavelength", "value"],
        *((name, nm, value) for nm, name, value in sorted(LONG_ROWS)),
    ],
    "long_by_sample": [["", "wavelength", "sample", "value"], *INDEXED_LONG_ROWS],
    "long_by_variable": [["", "wavelength", "variable", "value"], *INDEXED_LONG_ROWS],
    "long_by_unknown_key": [["", "wavelength", "oil", "value"], *INDEXED_LONG_ROWS],
    "titled_blocks": [["a"], ["nm", "I"], *POINTS, [], ["b"], ["nm", "I"], *DOUBLED_POINTS],
    "sample_fields": [["Monday"], ["Sample", "a"], *POINTS, ["Sample", "b"], *DOUBLED_POINTS],
    "repeated_headers": [["nm", "a"], *POINTS, ["nm", "b"], *DOUBLED_POINTS],
}


@pytest.mark.parametrize("layout", SINGLE_SPECTRUM_LAYOUTS)
@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_single_spectrum_is_independent_of_layout(write_file, layout, delimiter):
    spectra = read(write_file("Öl.csv", SINGLE_SPECTRUM_LAYOUTS[layout], delimiter=delimiter))
    assert_allclose(spectra.wavelength_nm, WAVELENGTH_NM)
    assert_array_equal(spectra.intensity, [VALUES])
    assert list(spectra.sample) == list(spectra.measurement) == ["Öl"]


@pytest.mark.parametrize("layout", TWO_SPECTRA_LAYOUTS)
def test_sample_names_are_independent_of_layout(write_file, layout):
    spectra = read(write_file("day.csv", TWO_SPECTRA_LAYOUTS[layout]))
    assert list(spectra.sample) == ["a", "b"]
    assert list(spectra.measurement) == ["day_a", "day_b"]
    assert_array_equal(spectra.intensity, [VALUES, 2 * VALUES])


@pytest.mark.parametrize(
    ("rows", "expected_samples"),
    [
        ([(nm, {"a": 7, "b": 8}[name], value) for nm, name, value in LONG_ROWS], ["7", "8"]),
        ([(nm + {"a": 0, "b": 1}[name], name, value) for nm, name, value in LONG_ROWS], ["a", "b"]),
    ],
    ids=["numeric_sample_names", "different_wavelengths"],
)
def test_long_table_is_split_by_sample_column(write_file, rows, expected_samples):
    spectra = read(write_file("day.csv", [["nm", "sample", "value"], *rows]))
    assert list(spectra.sample) == expected_samples
    assert_array_equal(np.nansum(spectra.intensity, axis=1), [VALUES.sum(), 2 * VALUES.sum()])


@pytest.mark.parametrize(
    ("title", "excitation"),
    [("Ex {} nm", None), ("Excitation (nm): {}", None), ("Scan {}", "250,260,10")],
)
def test_titled_blocks_with_known_excitations_form_one_matrix(write_file, title, excitation):
    rows = [[title.format(250)], *POINTS, [title.format(260)], *DOUBLED_POINTS]
    spectra = read(write_file("eem.csv", rows), excitation=excitation)
    assert list(spectra.excitation_nm) == [250, 260]
    assert spectra.measurement_count == 1


@pytest.mark.parametrize("layout", ["emission_rows", "transposed", "offset", "no_corner", "long"])
def test_matrix_orientation_follows_stokes_shift(write_file, layout):
    excitation_nm = np.arange(290, 400, 12.0)
    intensity = np.where(excitation_nm[:, None] < WAVELENGTH_NM, 100, 0) + VALUES
    matrix = [["EX/EM", *excitation_nm], *np.column_stack([WAVELENGTH_NM, intensity.T]).tolist()]
    offset_matrix = [["", "", *row] for row in matrix]
    offset_matrix[3][0] = "note"
    long_rows = [
        (excitation_nm[row], WAVELENGTH_NM[band], value)
        for (row, band), value in np.ndenumerate(intensity)
    ]
    layouts = {
        "emission_rows": matrix,
        "transposed": zip(*matrix, strict=True),
        "offset": [["Notes"], *offset_matrix],
        "no_corner": [excitation_nm, *matrix[1:]],
        "long": [["Excitation", "Emission", "Intensity"], *long_rows],
    }

    spectra = read(write_file("eem.csv", layouts[layout]))

    assert_array_equal(spectra.excitation_nm, excitation_nm)
    assert_array_equal(spectra.intensity, intensity)


@pytest.mark.parametrize(
    ("name", "shape", "first_excitation_nm", "first_value"),
    [
        ("cran_EEM/JASCO_FP-8500.csv", (31, 48), 200, -0.328881),
        ("cran_EEM/hitachi_F-7000.txt", (61, 141), 200, 150.9),
        ("cran_EEM/hitachi_F-7000_Japanese.TXT", (21, 31), 200, 3827),
        ("cran_EEM/horiba_aqualog.dat", (121, 125), 240, 0),
        ("cran_EEM/shimadzu_RF-6000.txt", (61, 301), 200, 161.72),
        ("eemR/f1.dat", (43, 116), 240, 5665.56186),
        ("eemR/sample1.csv", (47, 186), 220, 0.2283365577),
        ("staRdom/d423sf_eem.csv", (46, 104), 230, 102227.09),
    ],
)
def test_vendor_matrix_is_one_measurement(
    vendor_directory, name, shape, first_excitation_nm, first_value
):
    spectra = read(vendor_directory / name)
    assert spectra.intensity.shape == shape
    assert spectra.intensity[0, 0] == first_value
    assert spectra.excitation_nm[0] == first_excitation_nm
    assert spectra.measurement_count == 1
    assert not spectra.saturated.any()


def test_cary_multicell_export_has_one_sample_per_cell(vendor_directory):
    spectra = read(vendor_directory / "cary_multicell")
    assert list(spectra.sample[:5]) == ["X0", "S0", "V2", "W2", "X0"]
    assert np.bincount(spectra.measurement_indices).tolist() == [35] * 4


def test_stacked_scans_take_excitations_from_setting(vendor_directory):
    path = vendor_directory / "eemR/shimadzu.TXT"
    with pytest.warns(UserWarning, match="45 scans"):
        read(path)
    spectra = read(path, excitation="230,450,5")
    assert spectra.excitation_nm[1] == 235
    assert spectra.intensity[1, 0] == 0.000121


@pytest.mark.parametrize("first_cell", ["{}", "diesel"])
@pytest.mark.parametrize("footer", ["Peak;455.1;880", "Integration time (ms);500\nAverages;3"])
def test_numeric_footer_is_excluded(write_file, first_cell, footer):
    rows = "".join(
        f"{first_cell.format(index + 1)};{400 + index}.5;{100 + index % 7}\n"
        for index in range(150)
    )
    spectra = read(write_file("a.csv", f"Pixel;Wavelength (nm);Intensity\n{rows}\n{footer}\n"))
    assert_array_equal(spectra.wavelength_nm, 400.5 + np.arange(150))
    assert spectra.intensity.max() == 106


@pytest.mark.parametrize(
    ("rows", "pattern"),
    [
        ([*POINTS[:4], (340, "x"), *POINTS[5:]], "row 5.*'x'"),
        ([*POINTS[:4], ("34O", 9), *POINTS[5:]], "row 5.*'34O'"),
        ([("Wavelength", "I"), ("3OO", 3), *POINTS[1:]], "row 2.*'3OO'"),
        ([("Raman shift (cm-1)", "I"), *POINTS], "not wavelength"),
        ([(nm / 100, value) for nm, value in POINTS], "3 to 3.9"),
        ([("nm", "I", "nm", "I"), *((nm, "", nm, "") for nm in WAVELENGTH_NM)], "no values"),
    ],
)
def test_invalid_cell_or_axis_is_rejected(write_file, rows, pattern):
    with pytest.raises(InputError, match=f"scan.txt: .*{pattern}"):
        read(write_file("scan.txt", rows))
