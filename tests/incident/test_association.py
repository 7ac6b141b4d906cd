"""Corroboration across sensors, and the selection of current slicks."""

import pytest
from result_builders import EAST_M, make_square_mask, write_detection

from slickscope.incident.association import associate_slicks
from slickscope.incident.loading import open_incident


def associate_directory(directory):
    with open_incident(directory) as incident:
        return associate_slicks(incident)


def get_result_names(slicks):
    return sorted(item.observation.name for item in slicks)


def test_slick_detected_repeatedly_by_two_sensors_counts_once(tmp_path):
    for minutes, sensor in ((0, "radar"), (1, "photo"), (30, "radar"), (31, "photo")):
        oil_mask = make_square_mask(east_m=3 * minutes) | make_square_mask(north_m=400)
        write_detection(tmp_path / f"{sensor}{minutes}", oil_mask, sensor=sensor, minutes=minutes)

    associations = associate_directory(tmp_path)

    latest_views = [
        [view.observation.name for view in views] for views in associations.multisensor_slicks
    ]
    assert latest_views == [["radar30", "photo31"], ["radar30", "photo31"]]
    assert len(associations.corroborated) == 8


@pytest.mark.parametrize(
    ("oil_mask", "sensor", "minutes"),
    [
        pytest.param(make_square_mask(300), "photo", 0, id="disjoint"),
        pytest.param(make_square_mask(190, 190), "photo", 0, id="corner_overlap"),
        pytest.param(make_square_mask(), "photo", 24 * 60, id="next_day"),
        pytest.param(make_square_mask(), "photo", None, id="unknown_time"),
        pytest.param(make_square_mask(), "radar", 0, id="same_sensor"),
    ],
)
def test_corroboration_requires_overlap_recent_time_and_another_sensor(
    tmp_path, oil_mask, sensor, minutes
):
    write_detection(tmp_path / "first", make_square_mask(), sensor="radar")
    write_detection(tmp_path / "second", oil_mask, sensor=sensor, minutes=minutes)

    associations = associate_directory(tmp_path)

    assert not associations.multisensor_slicks
    assert not associations.corroborated


@pytest.mark.parametrize(
    ("later_arguments", "expected_names"),
    [
        pytest.param({}, [], id="clear"),
        pytest.param({"observed_mask": EAST_M > 300}, ["first"], id="position_unobserved"),
        pytest.param({"reason": "too calm"}, ["first"], id="cannot_assess"),
        pytest.param({"sensor": "photo"}, ["first"], id="other_sensor_clear"),
        pytest.param(
            {"sensor": "photo", "oil_mask": make_square_mask(side_m=60)},
            ["first"],
            id="smaller_duplicate",
        ),
        pytest.param(
            {"sensor": "photo", "oil_mask": make_square_mask(side_m=60), "minutes": 600},
            ["later"],
            id="much_newer_duplicate",
        ),
        pytest.param(
            {"oil_mask": make_square_mask(300), "settings": {"points": []}},
            ["first", "later"],
            id="prompted_elsewhere",
        ),
        pytest.param({"oil_mask": make_square_mask(300)}, ["later"], id="drifted"),
    ],
)
def test_slick_is_current_until_its_position_is_reobserved(
    tmp_path, later_arguments, expected_names
):
    write_detection(tmp_path / "first", make_square_mask())
    write_detection(tmp_path / "later", **({"minutes": 10} | later_arguments))

    assert get_result_names(associate_directory(tmp_path).current) == expected_names
