import numpy as np
import pytest
from hyperspectral_builders import SLICK_AREA_PX, read_target_mask, write_polygons

from slickscope.core.errors import InputError
from slickscope.core.masks import NOT_OBSERVED, OIL, WATER


@pytest.mark.parametrize(
    ("oil_properties", "water_properties"),
    [
        ({"Class": "Oil"}, {"Class": "sea water"}),
        ({"id": 1, "Art": "slick"}, {"id": 2, "Art": "weed"}),
        ({"oil": 1}, {"oil": 0}),
        ({"class_id": 1}, {"class_id": 0}),
        ({"is_oil": True}, {"is_oil": False}),
    ],
)
def test_polygons_label_only_covered_pixels(spill_path, oil_properties, water_properties):
    write_polygons(
        spill_path.with_suffix(".geojson"),
        ((35, 45, 50, 60), oil_properties),
        ((0, 0, 60, 20), water_properties),
    )
    expected = np.full((128, 128), NOT_OBSERVED)
    expected[45:60, 35:50] = OIL
    expected[:20, :60] = WATER
    np.testing.assert_array_equal(read_target_mask(spill_path), expected)


@pytest.mark.parametrize(
    ("field_name", "oil_class", "water_class"), [("clase", "petroleo", "agua"), ("id", 1, 0)]
)
def test_unknown_classes_require_parameter_and_nested_polygon_has_priority(
    spill_path, field_name, oil_class, water_class
):
    label_path = write_polygons(
        spill_path.with_name("a.geojson"),
        ((40, 50, 44, 54), {field_name: water_class}),
        ((30, 40, 90, 70), {field_name: oil_class}),
    )
    with pytest.raises(InputError) as error_info:
        read_target_mask(spill_path, label_path)
    assert error_info.value.parameter == "classes"

    target_mask = read_target_mask(spill_path, label_path, classes=str(oil_class))
    assert np.count_nonzero(target_mask == WATER) == 16
    assert np.count_nonzero(target_mask == OIL) == SLICK_AREA_PX - 16
