"""Reservation of the studio's output directories."""

import pytest

from slickscope.app.naming import OutputRoot
from slickscope.core.errors import UsageError


@pytest.mark.parametrize("name", ["", "..", "../x", "/tmp/x", "a\\b", ".hidden", "nul", "x" * 300])
def test_invalid_directory_name_is_rejected(tmp_path, name):
    with pytest.raises(UsageError) as error, OutputRoot(tmp_path).reserve_directory(name):
        pass
    assert error.value.parameter == "output_directory"


def test_existing_and_reserved_names_are_skipped(tmp_path):
    (tmp_path / "set").mkdir()
    root = OutputRoot(tmp_path)
    with root.reserve_directory("set") as first, root.reserve_directory("set") as second:
        assert first == tmp_path / "set-2"
        assert second == tmp_path / "set-3"
