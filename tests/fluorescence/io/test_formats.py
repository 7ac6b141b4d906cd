import contextlib
import zipfile

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from resource_limits import run_with_resource_limits

from slickscope.core.errors import InputError
from slickscope.fluorescence import read

JCAMP_HEADER = "##TITLE=t\n##XUNITS=NANOMETERS\n##FIRSTX=300\n##LASTX=390\n##NPOINTS=10\n"
VALID_FILES = [
    "sample,label,proportion,300,301,302\na,b,0.5,1,2,3\nc,d,1,4,5,6\n",
    "a_EX_250,,a_EX_260,\nnm,I,nm,I\n300,1,300,2\n301,3,301,1\n302,2,302,5\n",
    ";250;260\n300;1,5;2\n310;3;4\n320;2;1\n",
    "300 1\n301 3\n302 2\n300 4\n301 1\n302 5\n",
    JCAMP_HEADER + "##YFACTOR=0.5\n##XYDATA=(X++(Y..Y))\n300AJT\n320C%jWk8\n390c0\n##END=",
    JCAMP_HEADER + "##XYPOINTS=(XY..XY)\n" + "\n".join(f"{300 + 10 * y},{y}" for y in range(10)),
]
INSERTIONS = ["", *',;\t\n" .-0#=?sJ\0é', "1e999", "1e308", "nan", "OVER", "300", "s999999999"]
EDITS = st.tuples(st.integers(0, 200), st.integers(0, 9), st.sampled_from(INSERTIONS))


@pytest.mark.parametrize(
    ("content", "keyword"),
    [
        ("file,sample\na.csv,a\n", "sample sheet"),
        ("Dear colleague,\n", "no column of wavelengths"),
        (bytes(range(256)), "binary format"),
        (b"", "empty"),
    ],
)
def test_file_without_spectrum_is_rejected(write_file, content, keyword):
    with pytest.raises(InputError, match=f"scan.txt: .*{keyword}"):
        read(write_file("scan.txt", content))


def test_worksheet_names_become_sample_names(write_workbook):
    points = [(300 + 10 * index, index % 4) for index in range(10)]
    spectra = read(write_workbook("day.xlsx", a=points, notes=[["Nothing"]], b=points[:5]))
    assert list(spectra.sample) == ["a", "b"]
    assert np.isfinite(spectra.intensity).sum(axis=1).tolist() == [10, 5]


def test_shift_jis_export_preserves_sample_names(write_file):
    metadata = "測定日時\t2026/06/01 10:15\r\n測定モード\t蛍光スペクトル\r\n\r\n"
    header = "波長 (nm)\t軽油\tＡ重油\r\n"  # noqa: RUF001 (a full-width letter, as typed in Japanese)
    points = "".join(f"{300 + index}\t{index % 7}.5\t{index % 5}.25\r\n" for index in range(200))

    spectra = read(write_file("scan.txt", metadata + header + points, "cp932"))

    assert list(spectra.sample) == header.split()[-2:]
    assert spectra.intensity[:, :2].tolist() == [[0.5, 1.5], [0.25, 1.25]]


@settings(max_examples=250, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(VALID_FILES), st.lists(EDITS, max_size=5))
def test_corrupt_text_gives_valid_spectra_or_input_error(write_file, text, edits):
    for position, deleted_length, insertion in edits:
        start = position % (len(text) + 1)
        text = text[:start] + insertion + text[start + deleted_length :]
    with contextlib.suppress(InputError):
        spectra = read(write_file("scan.txt", text), warn=print)
        assert (np.diff(spectra.wavelength_nm) > 0).all()
        assert not np.isinf(spectra.intensity).any()


def test_small_files_with_huge_extent_hit_size_limit(tmp_path, write_file, write_workbook):
    distant_cell = b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'
    sparse_workbook = tmp_path / "sparse.xlsx"
    with (
        zipfile.ZipFile(write_workbook("plain.xlsx", data=[[400, 1]])) as source,
        zipfile.ZipFile(sparse_workbook, "w") as target,
    ):
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"</sheetData>", distant_cell))
    jcamp_block = (
        "##TITLE=a\n##FIRSTX=400\n##LASTX=500\n##NPOINTS=1900000\n"
        "##XYDATA=(X++(Y..Y))\n400AS900000\n"
    )
    long_row = f"399,{'1,' * 30_000}1\n"
    short_rows = "".join(f"{400 + index / 100},1\n" for index in range(30_000))
    paths = [
        sparse_workbook,
        write_file("repeats.jdx", jcamp_block * 1000),
        write_file("ragged.csv", long_row + short_rows),
    ]

    commands = [["fluorescence", "convert", path, "-o", tmp_path / "table.csv"] for path in paths]
    for status, stderr in run_with_resource_limits(*commands):
        assert status == 1
        assert "limit" in stderr
