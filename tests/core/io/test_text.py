import json

import pytest

from slickscope.core.errors import InputError
from slickscope.core.io.text import decode_text, read_json, read_text
from slickscope.core.limits import NESTING

NUMERIC_ROWS = "".join(f"{300 + index / 2},{index * 1.37:.3f}\r\n" for index in range(400))
JAPANESE_HEADER = "サンプル名\t軽油\r\n励起波長\t350 nm\r\n波長(nm)\t蛍光強度\r\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        pytest.param("", "ascii", id="empty"),
        pytest.param("400;\N{MINUS SIGN}0.48\n", "utf-8", id="utf8_minus_sign"),
        pytest.param(NUMERIC_ROWS + "500,\N{MINUS SIGN}1\r\n", "utf-8", id="utf8_table"),
        pytest.param("波长,µm\n", "utf-8-sig", id="utf8_bom"),
        pytest.param("波长,µm\n", "utf-16", id="utf16_bom"),
        pytest.param("nm,µm\r\n" + NUMERIC_ROWS, "utf-16-le", id="utf16_without_bom"),
        pytest.param("Öl \N{EN DASH} référence, 5 µm\n", "cp1252", id="cp1252_short"),
        pytest.param("nm,5 µm\r\n" + NUMERIC_ROWS, "cp1252", id="cp1252_table"),
        pytest.param("file,oil\na.csv,Heizöl\nb.csv,Rohöl\n", "cp1252", id="cp1252_sample_sheet"),
        pytest.param(JAPANESE_HEADER + NUMERIC_ROWS, "shift_jis", id="shift_jis_table"),
        pytest.param("ファイル,油種\nday\\a.csv,軽油①\n", "cp932", id="cp932_sample_sheet"),
    ],
)
def test_read_text_detects_encoding(tmp_path, text, encoding):
    path = tmp_path / "table.txt"
    path.write_bytes(text.encode(encoding))
    assert read_text(path) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_decode_text_detects_non_ascii_character_at_end_of_large_table(encoding):
    text = NUMERIC_ROWS * 200 + "5 µm\r\n"
    assert decode_text(text.encode(encoding)) == text


def test_read_json_rejects_excessive_nesting(tmp_path):
    path = tmp_path / "nested.json"
    depth = NESTING.maximum + 1
    path.write_text("[" * depth + "]" * depth)
    with pytest.raises(InputError, match="nesting"):
        read_json(path)


def test_read_json_ignores_brackets_in_strings(tmp_path):
    path = tmp_path / "strings.json"
    document = ["\\", '"' + "[" * (NESTING.maximum + 1)]
    path.write_text(json.dumps(document))
    assert read_json(path) == document
