import pytest

from slickscope.core.errors import InputError, add_error_context, strip_context_directories
from slickscope.core.io.paths import make_unique_names


def test_stored_error_names_files_without_directories(tmp_path):
    with (
        pytest.raises(InputError) as error,
        add_error_context(tmp_path / "day 1/spill.txt"),
        add_error_context(tmp_path / "dark.txt"),
    ):
        raise InputError("it has 3/4 of the points.")
    expected = "spill.txt: dark.txt: it has 3/4 of the points."
    assert strip_context_directories(str(error.value)) == expected


def test_result_name_cannot_refer_to_the_parent_directory(tmp_path):
    assert make_unique_names([tmp_path / "...hdr"], lambda path: "..") == ["result"]
