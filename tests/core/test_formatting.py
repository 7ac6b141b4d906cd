import pytest

from slickscope.core.formatting import (
    format_area,
    format_confidence,
    format_percentage,
    round_quantity,
)


@pytest.mark.parametrize(("value", "expected"), [(1234.56, 1234.6), (0.0036123, 0.00361)])
def test_round_quantity_keeps_three_significant_digits(value, expected):
    assert round_quantity(value) == expected


@pytest.mark.parametrize(
    ("area_m2", "expected"),
    [(0.00004, "0.00004 m²"), (12_345, "12,300 m²"), (999_499, "999,000 m²"), (999_500, "1 km²")],
)
def test_format_area_selects_unit_without_exponent(area_m2, expected):
    assert format_area(area_m2) == expected


def test_format_percentage_has_two_significant_digits():
    assert format_percentage(0.001234) == "0.12%"


@pytest.mark.parametrize(
    ("confidence", "expected"), [(0.899, "89%"), (0.29, "29%"), (0.995, "over 99%")]
)
def test_format_confidence_rounds_down(confidence, expected):
    assert format_confidence(confidence) == expected
