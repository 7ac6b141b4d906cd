import pytest

from slickscope.cli.console import format_message


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("`inner_m` requires `range_m`.", "--inner-m requires --range-m."),
        ("Train with `method='paper'`.", "Train with --method paper."),
        ("Use `overwrite=True`.", "Use --overwrite."),
        ("Specify `points` or `output_directory`.", "Specify --point or --output."),
        ("a `Quoted name`.png", "a `Quoted name`.png"),
    ],
)
def test_parameters_are_rendered_as_options(message, expected):
    assert format_message(message) == expected
