import io
import json
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose

from slickscope.core.errors import InputError
from slickscope.fluorescence import read

WAVELENGTH_NM = np.arange(300, 400, 10.0)
VALUES = np.array([3, 1, 4, 1.5, 9, 2.25, 6, 5, 3.5, 8])
EXPOSURE_MS = 50


def test_values_match_lightr(vendor_directory):
    directory = vendor_directory / "lightr"
    snapshots = json.loads((directory / "expected_from_lightr_snapshots.json").read_text())
    for name, snapshot in snapshots.items():
        spectra = read(directory / name)
        values = spectra.intensity[-1]
        for row in (snapshot["row_100"], snapshot["last"]):
            expected_nm = float(row[0])
            band = np.abs(spectra.wavelength_nm - expected_nm).argmin()
            assert spectra.wavelength_nm[band] == pytest.approx(expected_nm, abs=0.006), name
            assert values[band] == pytest.approx(float(row[-1]), abs=1e-3), name
        assert np.isfinite(values).sum() == pytest.approx(snapshot["n_rows_printed"], abs=12), name


def test_avasoft_8_file_matches_its_text_export(vendor_directory):
    actual = read(vendor_directory / "lightr/30849.RFL8")
    expected = read(vendor_directory / "lightr/30849.csv")
    assert_allclose(actual.intensity, expected.intensity, rtol=1e-3, atol=1e-3)


def test_read_avasoft_7_transmittance(write_file):
    header = np.zeros(100)
    header[0] = 70  # version
    header[74:76] = 280, 10  # wavelength polynomial
    header[79:81] = 2, 11  # pixel range
    dark = np.full(10, 5)
    pixels = np.column_stack([VALUES + dark, 100 + dark, dark])
    words = np.concatenate([header, pixels.ravel(), [EXPOSURE_MS, 1, 0]])

    spectra = read(write_file("a.TRM", words.astype("<f4").tobytes()), scale_exposure=True)

    assert_allclose(spectra.wavelength_nm, WAVELENGTH_NM)
    assert_allclose(spectra.intensity, [VALUES / EXPOSURE_MS])


def test_read_procspec_with_control_character(write_file):
    xml = f"\x01<integrationTime>{EXPOSURE_MS * 1000}</integrationTime>"
    for tag, numbers in (("channelWavelengths", WAVELENGTH_NM), ("processedPixels", VALUES)):
        elements = "".join(f"<double>{number}</double>" for number in numbers)
        xml += f"<{tag}>{elements}</{tag}>"
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("ps_1.xml", xml)

    spectra = read(write_file("b.ProcSpec", buffer.getvalue()), scale_exposure=True)

    assert_allclose(spectra.wavelength_nm, WAVELENGTH_NM)
    assert_allclose(spectra.intensity, [VALUES / EXPOSURE_MS])


@pytest.mark.parametrize("name", ["CRAIC.spc", "feather.RFL8"])
def test_truncated_binary_file_is_rejected(vendor_directory, write_file, name):
    content = (vendor_directory / "lightr" / name).read_bytes()
    with pytest.raises(InputError, match="truncated"):
        read(write_file(name, content[:9000]))
