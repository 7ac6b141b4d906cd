"""The selection of maps, and their scale and graticule."""

import numpy as np
import pytest
from result_builders import (
    ANTIMERIDIAN,
    ARCTIC_ANTIMERIDIAN,
    NEAR_NORTH_POLE,
    NORTH_SEA,
    make_square_mask,
    write_detection,
)

from slickscope.incident.association import associate_slicks
from slickscope.incident.loading import open_incident
from slickscope.report.maps.layout import build_maps
from slickscope.report.maps.viewport import MAX_SITE_COUNT, WIDTH_PX


def build_maps_from_directory(directory):
    with open_incident(directory) as incident:
        return list(build_maps(incident, associate_slicks(incident)))


def measure_path_size_px(path_data):
    """Return the width and height of an SVG path with one subpath of relative coordinates."""
    _start, deltas_text = path_data.split("l")
    deltas = np.array(deltas_text.replace("-", " -").split(), int).reshape(-1, 2)
    return np.ptp(deltas.cumsum(axis=0), axis=0)


@pytest.mark.parametrize(
    "position", [NORTH_SEA, ANTIMERIDIAN, ARCTIC_ANTIMERIDIAN, NEAR_NORTH_POLE]
)
def test_scale_bar_matches_slick_size(tmp_path, position):
    write_detection(tmp_path, make_square_mask(north_m=-200, side_m=400), position=position)

    (site_map,) = build_maps_from_directory(tmp_path)

    slick_path = site_map.layers[0].slick_path
    assert slick_path.count("M") == 1  # the result files split it at the antimeridian
    bar_length_m = float(site_map.scale_bar.label.removesuffix(" m"))
    pixel_m = bar_length_m / (site_map.scale_bar.width_percent / 100 * WIDTH_PX)
    assert measure_path_size_px(slick_path) * pixel_m == pytest.approx(400, rel=0.04)
    assert site_map.graticule.meridian_ticks
    assert site_map.graticule.parallel_ticks


def test_meridians_are_continuous_across_antimeridian(tmp_path):
    write_detection(tmp_path, make_square_mask(side_m=400), position=ANTIMERIDIAN)

    (site_map,) = build_maps_from_directory(tmp_path)

    ticks = site_map.graticule.meridian_ticks
    assert [tick.label for tick in ticks] == ["179.995°E", "180.000°", "179.995°W"]
    assert ticks[1].position_percent == pytest.approx(50, abs=0.1)


@pytest.mark.parametrize(
    ("site_count", "expected_map_count"), [(2, 2), (MAX_SITE_COUNT + 2, MAX_SITE_COUNT)]
)
def test_distant_sites_have_separate_maps(tmp_path, site_count, expected_map_count):
    oil_mask = make_square_mask(side_m=600)
    for index in range(site_count):
        write_detection(tmp_path / f"site{index}", oil_mask, position=(10, 2.0**index))

    overviews = build_maps_from_directory(tmp_path)

    assert len(overviews) == expected_map_count


def test_small_slick_has_detail_map(tmp_path):
    write_detection(tmp_path, make_square_mask(side_m=40))

    overview, detail = build_maps_from_directory(tmp_path)

    assert overview.scale_bar.label == "200 m"
    assert detail.scale_bar.label == "20 m"


def test_site_with_oil_is_mapped_first(tmp_path):
    write_detection(tmp_path / "early")
    write_detection(
        tmp_path / "late", make_square_mask(side_m=600), position=ANTIMERIDIAN, minutes=5
    )

    first_map, second_map = build_maps_from_directory(tmp_path)

    assert first_map.layers[0].slick_path
    assert not second_map.layers[0].slick_path
