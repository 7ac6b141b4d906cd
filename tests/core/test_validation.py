from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pytest

from slickscope.core.errors import UsageError
from slickscope.core.execution.progress import ProgressCallback, ignore_progress
from slickscope.core.io.paths import PathLike
from slickscope.core.validation import validate_arguments


@validate_arguments
def echo_path(
    path: PathLike,
    *,
    overwrite: bool = False,
    workers: int | None = None,
    box: Sequence[float] | None = None,
    progress: ProgressCallback = ignore_progress,
):
    return path


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("path", 3),
        ("overwrite", "no"),
        ("workers", 1.5),
        ("box", 4),
        ("box", object()),
        ("progress", "bar"),
    ],
)
def test_wrong_type_raises_error_with_parameter_name(name, value):
    with pytest.raises(UsageError) as error:
        echo_path(**{"path": "a.png", name: value})
    assert error.value.parameter == name


def test_positional_argument_is_validated():
    with pytest.raises(UsageError, match="`path` must be a string or a path, got None"):
        echo_path(None)


def test_numpy_values_are_accepted():
    path = Path("a.png")
    assert echo_path(path, overwrite=np.True_, workers=np.int32(2), box=np.zeros(4)) == path


def test_iterator_is_passed_as_a_list():
    get_items = validate_arguments(lambda items: items)
    assert get_items(iter("ab")) == get_items(items=iter("ab")) == ["a", "b"]


def test_misspelled_keyword_names_the_public_function():
    with pytest.raises(TypeError, match=r"echo_path\(\).*overwite"):
        echo_path("a.png", overwite=True)
