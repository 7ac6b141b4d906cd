import hashlib

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from slickscope.core.errors import InputError
from slickscope.fluorescence import read
from slickscope.fluorescence.structures import SourceFile

TABLE = "sample,label,thickness_um,300,301.5,303\n007,NA,1.5,1.25,,3\n1e3,Öl,,4,5.5,-6\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TABLE, "utf-8"),
        (TABLE, "utf-8-sig"),
        (TABLE.replace("-6", "\N{MINUS SIGN}6"), "utf-8"),
        (TABLE.replace("\n", "\r\n"), "cp1252"),
        (TABLE.replace(",", "\t"), "utf-16"),
        (TABLE.replace(",", ";").replace(".", ","), "utf-8"),
        ("Our oils\n\n" + TABLE.replace("\n", ",\n\n").replace(",,3", ",n/a,3"), "utf-8"),
        (TABLE.replace("sample,label,thickness_um", "SAMPLE, Label ,Thickness (µm)"), "utf-8"),
    ],
)
def test_table_is_independent_of_encoding_and_dialect(write_file, text, encoding):
    path = write_file("table.csv", text, encoding)
    spectra = read(path)
    assert list(spectra.sample) == ["007", "1e3"]
    assert list(spectra.label) == ["NA", "Öl"]
    assert list(spectra.measurement) == ["", ""]
    assert_array_equal(spectra.thickness_um, [1.5, np.nan])
    assert_array_equal(spectra.wavelength_nm, [300, 301.5, 303])
    assert_array_equal(spectra.intensity, [[1.25, np.nan, 3], [4, 5.5, -6]])
    assert spectra.inputs == (SourceFile(path, hashlib.sha256(path.read_bytes()).hexdigest()),)


def test_read_workbook_with_descending_wavelengths(write_workbook):
    rows = [["sample", 302, 301.5], [7, 1.5, 2], ["007", 3, 4]]
    spectra = read(write_workbook("oils.xlsx", notes=[["Our oils"]], data=rows))
    assert list(spectra.sample) == ["7", "007"]
    assert_array_equal(spectra.intensity, [[2, 1.5], [4, 3]])


@pytest.mark.parametrize(
    ("original", "replacement", "pattern"),
    [
        ("5.5", "five", "row 3: .*301.5 nm.*'five'"),
        ("1.5,1.25", "thin,1.25", "row 2: 'thickness_um'.*'thin'"),
        ("Öl", "Öl, heavy", "row 3: .*6 cells, got 7"),
        (",-6\n", "", "row 3: .*6 cells, got 5"),
        ("301.5", "300", "2 columns .*'300'"),
        ("301.5", "", "column 5"),
    ],
)
def test_invalid_table_error_names_location(write_file, original, replacement, pattern):
    with pytest.raises(InputError, match=f"table.csv: {pattern}"):
        read(write_file("table.csv", TABLE.replace(original, replacement)))


def test_data_frame_is_parsed_and_corrected_like_file(write_file):
    frame = pd.DataFrame({"sample": ["007", "b"], "label": ["x", None], 300: [938, 1.503], 301: 4})
    dark = write_file("dark.csv", "300,1\n301,2\n302,4\n")
    for variant in (frame, frame.set_index("sample"), frame.rename(columns=str)):
        spectra = read(variant, dark=dark)
        assert list(spectra.sample) == ["007", "b"]
        assert list(spectra.label) == ["x", ""]
        assert_allclose(spectra.intensity, [[937, 2], [0.503, 2]])


def test_proportion_unit_is_inferred_per_file(write_file):
    template = "sample,proportion,300,301\na,{},1,2\nb,{},3,4\n"
    paths = [
        write_file("a.csv", template.format(0.2, 1)),
        write_file("b.csv", template.format(1, 20)),
    ]
    assert read(paths).proportion.tolist() == [0.2, 1, 0.01, 0.2]
    sheet = write_file("sheet.csv", "file,proportion\na,1\nb,50\nTotal,151\n")
    assert read(paths, samples=sheet).proportion.tolist() == [0.01, 0.01, 0.5, 0.5]


def test_summary_row_is_skipped(write_file):
    path = write_file("table.csv", "sample,label,400,410\na,x,1,2\nb,y,3,4\nTotal,,4,6\n")
    with pytest.warns(UserWarning, match="Skipped 1"):
        assert read(path).sample.tolist() == ["a", "b"]
