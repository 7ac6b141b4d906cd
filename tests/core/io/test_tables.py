import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slickscope.core.io.tables import escape_formula, unescape_formula, write_csv


def write_and_read_csv(directory, table):
    path = directory / "table.csv"
    write_csv(path, table)
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_write_csv_accepts_rows_and_columns(tmp_path):
    rows = [{"name": 'Öl, "A"', "score": np.float64(-0.25)}, {"score": np.nan, "valid": np.True_}]
    columns = {"name": ['Öl, "A"', None], "score": np.array([-0.25, np.nan]), "valid": [None, True]}
    expected = [["name", "score", "valid"], ['Öl, "A"', "-0.25", ""], ["", "", "true"]]
    assert write_and_read_csv(tmp_path, rows) == expected
    assert write_and_read_csv(tmp_path, columns) == expected


@pytest.mark.parametrize("text", ["=cmd()", "@x", "+A1", " =1", "\t1", "-2+3", "-1|' /C calc'!A0"])
def test_write_csv_escapes_formulas_in_headers_and_cells(tmp_path, text):
    escaped = "'" + text
    assert write_and_read_csv(tmp_path, {text: [text]}) == [[escaped], [escaped]]


@pytest.mark.parametrize("name", ["-35# diesel", "0# diesel", "'s-Gravenhage", "007"])
def test_names_that_are_not_formulas_are_unchanged(name):
    assert escape_formula(name) == name
    assert unescape_formula(name) == name


@given(st.text("'=-+@ 3#a(\t", max_size=6))
def test_unescape_formula_inverts_escape_formula(text):
    assert unescape_formula(escape_formula(text)) == text
