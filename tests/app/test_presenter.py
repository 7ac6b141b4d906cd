"""Storage of a run's results."""

from unittest.mock import Mock

import pytest

from slickscope.core.errors import InputError

presenter = pytest.importorskip("slickscope.app.presenter", reason="requires Gradio")


@pytest.mark.parametrize("name", [".", ".."])  # the stems of the cubes `..hdr` and `...hdr`
def test_result_name_cannot_escape_run_directory(client, name):
    context = Mock(client=client)
    result_presenter = presenter.ResultPresenter(context, "hyperspectral", client.uploads["spills"])
    write_result = Mock()
    with pytest.raises(InputError, match="Unsafe"):
        result_presenter.store_result(name, write_result)
    write_result.assert_not_called()
