import numpy as np
import pytest

from slickscope.core.errors import InputError
from slickscope.hyperspectral.io.wavelength_files import read_wavelengths
from slickscope.hyperspectral.spectra.wavelengths import AVIRIS_NM


def write_table(directory, text):
    path = directory / "wavelengths.csv"
    path.write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize(
    "text",
    [
        "450.5\n550\n650.25\n",
        "0.4505 0.55 0.65025",
        "450.5,550,650.25\n",
        "\ufeffBand;Wellenlänge;FWHM\r\n1;450,5;9,8\r\n2;550;9,7\r\n3;650,25;9,9\r\n",
        "# 3 bands\n\nband,nm\n0,450.5\n1,550\n2,650.25\n,\n",
        "450,5\n550\n650,25\n",
        '"450,5","9,8"\n"550","9,7"\n"650,25","9,9"\n',
        "4.505e2\t9.8\t\n5.5e2\t9.7\t\n6.5025e2\t9.9\t\n",
    ],
)
def test_read_wavelengths_parses_table_variants(tmp_path, text):
    np.testing.assert_allclose(read_wavelengths(write_table(tmp_path, text)), [450.5, 550, 650.25])


@pytest.mark.parametrize(
    "text",
    [
        "950,5\n1.000\n1.250,5\n",
        "1;950,5;9,8\n2;1.000;9,7\n3;1.250,5;10\n",
        "0.9505\n1.000\n1.2505\n",
        "1,950.5\n2,1000\n3,1250.500\n",
    ],
)
def test_point_is_thousands_separator_only_with_decimal_commas(tmp_path, text):
    np.testing.assert_allclose(read_wavelengths(write_table(tmp_path, text)), [950.5, 1000, 1250.5])


@pytest.mark.parametrize(
    ("text", "message_pattern"),
    [
        ("", "no wavelengths"),
        ("2\n3\n4\n", "no wavelengths"),
        ("1,450.5\n2,n/a\n3,650.5\n", "2,n/a"),
    ],
)
def test_read_wavelengths_rejects_incomplete_table(tmp_path, text, message_pattern):
    with pytest.raises(InputError, match=message_pattern):
        read_wavelengths(write_table(tmp_path, text))


def test_aviris_polynomials_match_real_table(shared_directory):
    table_nm = read_wavelengths(shared_directory / "data/hyperspectral/aviris_wavelength_fwhm.dat")
    mismatched_bands = np.flatnonzero(np.abs(table_nm - AVIRIS_NM) > 0.01)
    assert mismatched_bands.tolist() == [159]  # a water vapor band, which no channel uses
