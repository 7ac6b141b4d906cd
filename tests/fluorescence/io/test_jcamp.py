import numpy as np
import pytest
from numpy.testing import assert_array_equal

from slickscope.core.errors import InputError
from slickscope.fluorescence import read

HEADER = "##TITLE=t\n##XUNITS=NANOMETERS\n##FIRSTX=300\n##LASTX=390\n##NPOINTS=10\n##YFACTOR=0.5\n"
XYDATA = "##XYDATA=(X++(Y..Y))\n"
XYPOINTS = "##XYPOINTS=(XY..XY)\n"
WAVELENGTH_NM = np.arange(300, 400, 10)
ORDINATES = [1, 2, 3, 3, 2, 1, 0, -1, -2, -30]
POINTS = list(zip(WAVELENGTH_NM, ORDINATES, strict=True))
DATA_RECORDS = {
    "plain": XYDATA + "300 1 2 3 3 2 $$ comment\n350 1.0E+00 0 -1 -2 -3e1",
    "decimal_commas": XYDATA + "300,0 1,0 2,0 3,0 3,0 2,0 1,0 0,0 -1,0 -2,0 -30,0",
    "pac": XYDATA + "300+1+2+3+3+2+1+0-1-2-30",
    "sqz_dup": XYDATA + "300ABCTBA@abc0",
    "dif_dup": XYDATA + "300AJT\n320C%jWk8\n390c0",
    "pairs": XYPOINTS + "; ".join(f"{x},{y}" for x, y in POINTS),
    "pairs_with_decimal_commas": XYPOINTS + "\n".join(f"{x},0, {y},0" for x, y in POINTS),
}


@pytest.mark.parametrize("encoding", DATA_RECORDS)
def test_all_data_encodings_give_same_spectrum(write_file, encoding):
    spectra = read(write_file("scan.jdx", f"{HEADER}{DATA_RECORDS[encoding]}\n##END=\n"))
    assert_array_equal(spectra.wavelength_nm, WAVELENGTH_NM)
    assert_array_equal(2 * spectra.intensity, [ORDINATES])


def test_block_titles_become_sample_names(write_file):
    block = f"{HEADER}{DATA_RECORDS['sqz_dup']}\n##END=\n"
    text = "##TITLE=all\n##BLOCKS=2\n" + block + block.replace("=t", "=u") + "##END="
    assert list(read(write_file("scan.jdx", text)).sample) == ["t", "u"]


@pytest.mark.parametrize(
    ("record", "pattern"),
    [
        (XYDATA + "300 1 2 3", "NPOINTS .*10.* 3"),
        (XYDATA + "300AJT\n320I%jWk8", "Y-value check"),
        ("##PEAK TABLE=(XY..XY)\n300,1", "peak table"),
    ],
)
def test_invalid_data_record_is_rejected(write_file, record, pattern):
    with pytest.raises(InputError, match=f"scan.txt: .*{pattern}"):
        read(write_file("scan.txt", f"{HEADER}{record}\n##END="))
