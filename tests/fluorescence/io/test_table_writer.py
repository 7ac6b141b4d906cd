import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal

from slickscope.fluorescence import Spectra, convert, read, write_table
from slickscope.fluorescence.structures import METADATA_COLUMNS


def test_table_round_trips_and_escapes_formulas(tmp_path, rng):
    expected = Spectra.of(
        [300, 300.123456789, 301, 302],
        rng.normal(size=(3, 4)) * [1e-9, 1, 1e6, np.nan],
        sample=["=cmd()", "-35# diesel", 'nan, "重油"\nB'],
        proportion=[0, 0.5, np.nan],
        saturated=[False, True, False],
    )
    path = tmp_path / "table.csv"

    write_table(expected, path)

    text = path.read_text("utf-8")
    assert text.startswith("sample,label,proportion,saturated,300,300.1234")
    assert '\n"\'=cmd()",' in text
    actual = read(path)
    assert_allclose(actual.intensity, expected.intensity, rtol=1e-9)
    for name in ("wavelength_nm", *METADATA_COLUMNS):
        assert_array_equal(getattr(actual, name), getattr(expected, name))


def test_write_table_and_convert_agree_on_data_frame(tmp_path):
    frame = pd.DataFrame({"sample": ["007", "b"], "label": ["x", None], 300: [938, 1.503], 301: 4})
    convert(frame, tmp_path / "a.csv")
    write_table(frame, tmp_path / "b.csv")
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()
