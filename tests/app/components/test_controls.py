"""Conversions between the values of controls and of settings."""

import pytest

controls = pytest.importorskip("slickscope.app.components.controls", reason="requires Gradio")


@pytest.mark.parametrize(
    ("component_values", "expected_range"),
    [
        pytest.param((10, 2), (8, 12), id="inside"),
        pytest.param((19, -3), (16, 20), id="clipped"),
        pytest.param((10, None), (10, 10), id="empty-radius"),
        pytest.param((25, 10), (25, 25), id="center-outside"),
        pytest.param((10, 2, True), None, id="checkbox"),
    ],
)
def test_range_is_computed_from_center_and_radius(component_values, expected_range):
    converter = controls.RangeConverter(0, 20, is_optional=True)
    assert converter.to_setting(*component_values) == expected_range


@pytest.mark.parametrize("value", [(0.5, 3), (2, 2), None])
def test_range_round_trips_through_component_values(value):
    converter = controls.RangeConverter(0, 20, is_optional=True)
    assert converter.to_setting(*converter.to_component_values(value)) == value
