import numpy as np
import pytest
from numpy.testing import assert_equal

from slickscope.core.errors import InputError
from slickscope.fluorescence import read

ROW_COUNT = 300  # spans three parse batches
pytestmark = pytest.mark.parametrize("row_index", [0, 100, ROW_COUNT - 1])


def make_rows(row_index, cell):
    rows = [[300 + index, "2,5"] for index in range(ROW_COUNT)]
    rows[row_index][1] = cell
    return rows


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("1,5", 1.5),
        ("1.234,5", 1234.5),
        ("\N{MINUS SIGN}0,48", -0.48),
        ("1e3", 1000),
        ("", np.nan),
        ("inf", np.nan),
        ("-nan", np.nan),
    ],
)
def test_cell_value_is_independent_of_row_index(write_file, row_index, cell, expected):
    spectra = read(write_file("long.csv", make_rows(row_index, cell), delimiter=";"))
    assert_equal(spectra.intensity[0, row_index], expected)


def test_underscore_in_number_is_rejected(write_file, row_index):
    with pytest.raises(InputError, match=f"row {row_index + 1}:.*'1_0'"):
        read(write_file("long.csv", make_rows(row_index, "1_0"), delimiter=";"))
