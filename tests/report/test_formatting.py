"""Formatting of quantities, positions and lists."""

import pytest

from slickscope.report import formatting


@pytest.mark.parametrize(
    ("area_m2", "expected"),
    [(0.5, "0.5 m²"), (1234, "1,230 m²"), (999_900, "1 km²"), (None, "unknown")],
)
def test_format_optional_area(area_m2, expected):
    assert formatting.format_optional_area(area_m2) == expected


def test_format_volume_uses_no_exponent():
    assert formatting.format_volume((4e-5, 3e-4)) == "0.00004 to 0.0003 m³"


@pytest.mark.parametrize(
    ("fraction", "expected"), [(0, "0%"), (0.001, "under 1%"), (0.999, "over 99%"), (1, "100%")]
)
def test_format_fraction_does_not_round_to_the_extremes(fraction, expected):
    assert formatting.format_fraction(fraction) == expected


def test_format_position_wraps_longitude():
    assert formatting.format_position((180.5, -17)) == "17.0000°S 179.5000°W"


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ("", ""),
        ("aa", "a"),
        ("ab", "a and b"),
        ("abcd", "a, b, c and d"),
        ("abcdef", "a, b, c and 3 more"),
    ],
)
def test_format_list_deduplicates_and_truncates(items, expected):
    assert formatting.format_list(items) == expected
