import pytest

from slickscope.core.errors import UsageError


@pytest.mark.parametrize(
    ("parameter", "value"),
    [
        ("blur", 21),
        ("contrast", "3,1"),
        ("crop", "maybe"),
        ("x", 400),
        ("split", "0,1,1"),
        ("count", 0),
        ("count", 2.5),
        ("noise", "nan"),
        ("method", "unknown"),
    ],
)
def test_invalid_setting_is_named(make_synthetic_set, parameter, value):
    with pytest.raises(UsageError) as raised:
        make_synthetic_set(**{parameter: value})
    assert raised.value.parameter == parameter
