"""Display text for parameter names and units."""

import pytest

from slickscope.app.labels import ParameterLabels, format_label, typeset_units


@pytest.mark.parametrize(
    ("name", "expected_label"),
    [
        ("range_m", "Range (m)"),
        ("min_area_m2", "Min area (m²)"),
        ("speed_m_s", "Speed (m/s)"),
        ("interval_s", "Interval (s)"),
        ("low_light", "Low light"),
    ],
)
def test_format_label_shows_unit_suffix_as_symbol(name, expected_label):
    assert format_label(name) == expected_label


def test_format_message_replaces_parameters_with_labels():
    labels = ParameterLabels({"blur": "Blur radius"})
    message = labels.format_message("`blur` requires `method='paper'` and `recording=True`.")
    assert message == "“Blur radius” requires “Method” = paper and “Recording”."


def test_typeset_units_changes_only_units_after_numbers():
    text = "tank m2: 1.2 km2, 40 m2, 2 to 3 m3, 5 um, 7 umbrellas"
    assert typeset_units(text) == "tank m2: 1.2 km², 40 m², 2 to 3 m³, 5 µm, 7 umbrellas"
