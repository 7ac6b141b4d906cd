"""The chart of oil area against time."""

from result_builders import make_detection, make_square_mask

from slickscope.core.io.results import write
from slickscope.core.series import Series
from slickscope.incident.loading import open_incident
from slickscope.report.timeline import build_timeline


def test_unassessed_window_is_a_gap_and_not_zero_area(tmp_path):
    windows = [
        make_detection(make_square_mask()),
        make_detection(minutes=1, reason="too calm"),
        make_detection(minutes=2),
        make_detection(minutes=3),
    ]
    write(Series(len(windows), windows.__getitem__), tmp_path / "watch")

    with open_incident(tmp_path) as incident:
        timeline = build_timeline(incident)

    assert [point.y_percent for point in timeline.points] == [20, None, 100, 100]
    assert timeline.area_ticks[-1].label == "50,000"
    assert timeline.segments == [(timeline.points[2], timeline.points[3])]
