from itertools import product

import pytest
from numpy.testing import assert_allclose

from slickscope.core.errors import InputError
from slickscope.fluorescence import read

COUNTS = [6, 120, 938, 1503, 1497, 12040, 1234567, 2000, 701]
# (wavelength step, its decimal places, intensities, their decimal places)
SERIES = [
    (2.5, 1, [count + 0.402 for count in COUNTS], 3),
    (2.5, 1, [count + 1000.25 for count in COUNTS], 2),
    (2.5, 1, COUNTS, 0),
    (2, 0, [min(count, 9000) for count in COUNTS], 0),
]
# (delimiter, thousands separator and decimal separator)
NUMBER_STYLES = [
    *product((";", "\t", " ", ","), (",.", ".,", "'.")),
    *product((";", " ; ", "\t", ","), (" ,", "\xa0,", "\u202f,")),
]


@pytest.mark.parametrize(("delimiter", "separators"), NUMBER_STYLES)
@pytest.mark.parametrize("layout", ["columns", "rows", "table"])
def test_thousands_separators_do_not_change_values(write_file, delimiter, separators, layout):
    def format_number(value, decimal_places):
        text = f"{value:,.{decimal_places}f}".translate(str.maketrans(",.", separators))
        needs_quotes = delimiter == "," and ("," in text or " " in text)
        return f'"{text}"' if needs_quotes else text

    for step_nm, wavelength_decimals, intensity, intensity_decimals in SERIES:
        if delimiter == "," and separators == ".," and wavelength_decimals == 0:
            continue  # in a comma-separated file with no other evidence, 1.503 is a fraction
        wavelength_nm = [400 + step_nm * index for index in range(len(intensity))]
        axis_cells = [format_number(value, wavelength_decimals) for value in wavelength_nm]
        value_cells = [format_number(value, intensity_decimals) for value in intensity]
        layouts = {
            "columns": [("nm", "I"), *zip(axis_cells, value_cells, strict=True)],
            "rows": [axis_cells, value_cells],
            "table": [["sample", *axis_cells], ["a", *value_cells]],
        }
        spectra = read(write_file("a.csv", layouts[layout], delimiter=delimiter))
        assert_allclose(spectra.wavelength_nm, wavelength_nm)
        assert_allclose(spectra.intensity, [intensity])


@pytest.mark.parametrize(
    ("row_format", "cells", "expected_last_value"),
    [
        ("{};{}", ["6,146", "700,815"], 700.815),
        ("{}\t{}", ["6.146", "700.815"], 700.815),
        ("{},{}", ["938", "1.503"], 1.503),
        ("{},5 {}", ["123,4", "456,7"], 456.7),
        ("{},5;{}", ["0.503", "1.503"], 1.503),
        ("{};{}", ["0"] * 200 + ["0,25", "1,503"], 1.503),
        ("{};{}", ["938"] * 200 + ["1.503"], 1503),
    ],
)
def test_ambiguous_number_is_resolved_from_context(
    write_file, row_format, cells, expected_last_value
):
    text = "\n".join(row_format.format(300 + index, cell) for index, cell in enumerate(cells * 2))
    assert read(write_file("a.csv", text)).intensity[0, -1] == expected_last_value


def test_workbook_numbers_are_unambiguous(write_workbook):
    spectra = read(write_workbook("a.xlsx", data=[[300, 938], [301, 1.503], [302, 2]]))
    assert spectra.intensity.tolist() == [[938, 1.503, 2]]


@pytest.mark.parametrize("text", ["300;2\n301;1,503\n302;3\n", "sample;300;301\na;2;1,503\n"])
def test_unresolvable_number_is_rejected(write_file, text):
    with pytest.raises(InputError, match=r"'1,503' is ambiguous.* 1503"):
        read(write_file("a.csv", text))


def test_sample_sheet_number_needs_evidence_of_decimal_separator(write_file):
    scan = write_file("a.csv", "300,1\n301,2\n302,4\n")
    ambiguous_sheet = write_file("ambiguous.csv", 'file,exposure_ms\na.csv,"1,000"\n')
    with pytest.raises(InputError, match="row 2: '1,000' is ambiguous"):
        read(scan, samples=ambiguous_sheet)
    resolvable_sheet = write_file("sheet.csv", "file;exposure_ms;thickness_um\na.csv;1.000;2,5\n")
    assert read(scan, samples=resolvable_sheet).intensity[0, 0] == 0.001
