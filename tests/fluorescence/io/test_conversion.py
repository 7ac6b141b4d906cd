import numpy as np
import pandas as pd
import pytest

from slickscope.core.errors import InputError, OutputError
from slickscope.fluorescence import convert, read

TABLE = "sample,label,thickness_um,300,301.5,303\n007,NA,1.5,1.25,,3\n1e3,Öl,,4,5.5,-6\n"
SCAN = "300,1\n301,2\n302,4\n"


@pytest.fixture
def source_path(write_file):
    return write_file("source.csv", TABLE)


@pytest.fixture
def existing_output(source_path, tmp_path):
    output_path = tmp_path / "output.csv"
    convert(source_path, output_path)
    return output_path


def test_convert_replaces_unmodified_output_only_with_overwrite(
    write_file, source_path, existing_output
):
    inputs = [source_path, write_file("scan.csv", SCAN)]
    original_content = existing_output.read_bytes()
    with pytest.raises(OutputError) as error:
        convert(inputs, existing_output)
    assert error.value.parameter == "overwrite"
    assert existing_output.read_bytes() == original_content

    convert(inputs, existing_output, overwrite=True)
    assert existing_output.read_text("utf-8").endswith('"scan","scan","",,1,2,,4,\n')


@pytest.mark.parametrize(
    ("original", "replacement"),
    [("5.5", "6.5"), ("\n", "\r\n"), ("-6\n", "-6\nextra,x,,1,2,3\n"), ('"', "")],
    ids=["same_length_edit", "line_endings", "appended_row", "quotes_removed"],
)
def test_convert_preserves_modified_output(source_path, existing_output, original, replacement):
    content = existing_output.read_bytes().replace(original.encode(), replacement.encode())
    existing_output.write_bytes(content)
    with pytest.raises(OutputError):
        convert(source_path, existing_output, overwrite=True)
    assert existing_output.read_bytes() == content


@pytest.mark.parametrize("text", [SCAN, TABLE])
def test_convert_preserves_user_file(write_file, source_path, text):
    user_path = write_file("user.csv", text)
    with pytest.raises(OutputError):
        convert(source_path, user_path, overwrite=True)
    assert user_path.read_text("utf-8") == text


def test_convert_rejects_output_that_is_an_input(existing_output):
    with pytest.raises(OutputError, match="one of the inputs"):
        convert(existing_output, existing_output, overwrite=True)


def test_convert_writes_valid_files_before_raising(write_file, source_path, tmp_path):
    with pytest.raises(InputError, match=r"invalid.txt: .*\n.*out.csv was written"):
        convert([write_file("invalid.txt", "words"), source_path], tmp_path / "out.csv")
    assert read(tmp_path / "out.csv").sample.tolist() == ["007", "1e3"]


@pytest.mark.parametrize(
    "inputs",
    [
        np.ones((9, 2)),
        np.array(3),
        {"sample": [1]},
        [[300, 301], [1, 2]],
        ([300, 301], ["a", "b"]),
        ([[300], [301, 302]], [1, 2]),
        pd.Series([1.0, 2.0]),
        pd.DataFrame(),
        pd.DataFrame({"wavelength": [300, 301, 302], "intensity": [1, 2, 3]}),
    ],
)
def test_convert_rejects_unsupported_object(inputs, tmp_path):
    with pytest.raises(InputError, match=r"wavelength_nm.*intensity"):
        convert(inputs, tmp_path / "a.csv")
