import contextlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from slickscope.core.errors import InputError
from slickscope.fluorescence import read

SCAN = "300,10\n301,40\n302,20\n"
SHEET_FRAGMENTS = [*'ab,,,\n"/.;%1-', "nan", "1e999", "x" * 300]


@pytest.fixture
def scan_directory(write_file):
    """A directory with the spectra a.txt and b.txt."""
    write_file("day/b.txt", SCAN)
    return write_file("day/a.txt", SCAN).parent


def test_sheet_sets_metadata_exposure_and_blank(write_file, scan_directory):
    write_file("day/water.txt", "300,2\n301,4\n302,6\n")
    text = (
        "Our oils\n"
        "File;Sample;Label;Thickness (µm);exposure_ms;blank\n"
        "A.TXT;007;Öl;0,5;2;water\n"
        "day\\b;007;Öl;1,5;10;\n"
    )

    spectra = read(scan_directory, samples=write_file("day/sheet.csv", text, "cp1252"))

    assert list(spectra.sample) == ["007", "007"]
    assert list(spectra.label) == ["Öl", "Öl"]
    assert spectra.thickness_um.tolist() == [0.5, 1.5]
    assert spectra.measurement_count == 1
    assert spectra.intensity.tolist() == [[4, 18, 7], [1, 4, 2]]
    assert len(spectra.inputs) == 4


def test_shift_jis_sheet_matches_japanese_file_names(write_file):
    paths = [write_file("試料1.txt", SCAN), write_file("試料2.txt", SCAN)]
    text = "file,sample,label\r\n試料1.txt,第一タンク,軽油\r\n試料2.txt,機関室ビルジ,潤滑油\r\n"

    spectra = read(paths, samples=write_file("sheet.csv", text, "cp932"))

    assert list(spectra.sample) == ["第一タンク", "機関室ビルジ"]
    assert list(spectra.label) == ["軽油", "潤滑油"]


def test_replicates_remain_separate_measurements(write_workbook, scan_directory):
    sheet = write_workbook("sheet.xlsx", oils=[["file", "sample"], ["a.txt", 7], ["b.txt", 7]])
    spectra = read(scan_directory, samples=sheet)
    assert list(spectra.sample) == ["7", "7"]
    assert list(spectra.measurement) == ["a", "b"]


def test_unmatched_rows_and_files_produce_warnings(write_file, scan_directory):
    sheet = write_file("sheet.csv", "file,label\na.txt,crude\nz.txt,diesel\n")
    warnings = []

    spectra = read(scan_directory, samples=sheet, warn=warnings.append)

    assert list(spectra.label) == ["crude", ""]
    unmatched_row_warning, unmatched_file_warning = warnings
    assert "z.txt (row 3)" in unmatched_row_warning
    assert "b.txt" in unmatched_file_warning
    assert "no row" in unmatched_file_warning


def test_multi_sample_file_requires_spectrum_column(write_file):
    path = write_file("wide.csv", "nm,A,B\n300,1,2\n301,4,3\n302,2,1\n")
    sheet = write_file("sheet.csv", "file,spectrum,sample\nwide,B,ship\nwide,A,slick\n")
    assert list(read(path, samples=sheet).sample) == ["slick", "ship"]
    with pytest.raises(InputError, match="merge"):
        read(path, samples=write_file("sheet.csv", "file,sample\nwide,ship\n"))


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("file,label\na.txt,x\n", "ambiguous"),
        ("file,label\nb.txt,x\nb,y\n", "duplicate"),
        ("file,label\nz.txt,x\n", "No row"),
        ("file,label\n,x\n", "row 2: .*'file'"),
        ("file,exposure_ms\nb.txt,0\n", "row 2: 'exposure_ms'.*'0'"),
        ("file,dark\nb.txt,missing.txt\n", "the dark, .*missing.txt"),
        ("name,label\nb.txt,x\n", "'file' column"),
    ],
)
def test_invalid_sheet_is_rejected(write_file, scan_directory, text, pattern):
    inputs = [scan_directory, write_file("night/a.txt", SCAN)]
    with pytest.raises(InputError, match=pattern):
        read(inputs, samples=write_file("sheet.csv", text), warn=print)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(SHEET_FRAGMENTS), max_size=14))
def test_corrupt_sheet_gives_all_spectra_or_input_error(write_file, scan_directory, fragments):
    sheet = write_file("sheet.csv", "file,dark,proportion,exposure_ms\na," + "".join(fragments))
    paths = [scan_directory / "a.txt", scan_directory / "b.txt"]
    with contextlib.suppress(InputError):
        assert len(read(paths, samples=sheet, warn=print)) == 2
