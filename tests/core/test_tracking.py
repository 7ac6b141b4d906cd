from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from slickscope.core.detection import Detection, RasterLayers, Slick
from slickscope.core.geo.georeference import Georeference
from slickscope.core.masks import compose_mask
from slickscope.core.regions import find_regions
from slickscope.core.tracking import Tracker

# The scene contains the antimeridian.
GEOREFERENCE = Georeference.from_position((50.0, 179.999), (200, 200), pixel_m=5.0)
START_TIME = datetime(2026, 1, 1, tzinfo=UTC)
WINDOW_DURATION = timedelta(seconds=20)


def make_detection(window_index, *squares):
    """Return a detection with one slick for each square (top, left, side), in pixels."""
    is_oil = np.zeros((400, 400), bool)
    for top, left, side in squares:
        is_oil[top : top + side, left : left + side] = True
    mask = compose_mask(is_oil)
    layers = RasterLayers(mask, mask, mask, GEOREFERENCE)
    time = START_TIME + window_index * WINDOW_DURATION
    slicks = Slick.from_regions(find_regions(is_oil), layers, time)
    return Detection(sensor="radar", slicks=slicks, observed_fraction=1, mask=mask, chart=layers)


def test_tracks_persist_when_size_order_changes():
    tracker = Tracker()
    for index in range(6):
        drifting_square = (50, 170 + 2 * index, 30)
        growing_square = (300 - index, 50, 25 + 2 * index)
        tracks = tracker.update(make_detection(index, drifting_square, growing_square))

    assert [(track.number, len(track.points)) for track in tracks] == [(2, 6), (1, 6)]
    properties = tracks[1].get_properties()
    assert properties["drift_m_s"] == pytest.approx(0.5, abs=0.01)
    assert properties["drift_towards_deg"] == pytest.approx(90, abs=1)


def test_track_with_one_point_has_no_drift():
    (track,) = Tracker().update(make_detection(0, (50, 50, 30)))
    assert track.drift_m_s is None


def test_track_continues_after_missed_window():
    tracker = Tracker()
    tracker.update(make_detection(0, (50, 50, 30)))
    assert tracker.update(make_detection(1)) == []
    (track,) = tracker.update(make_detection(2, (52, 50, 30)))
    assert track.number == 1


def test_slick_beyond_max_drift_starts_new_track():
    tracker = Tracker()
    tracker.update(make_detection(0, (50, 50, 30)))
    (track,) = tracker.update(make_detection(1, (300, 300, 30)))
    assert track.number == 2


def test_max_points_bounds_track_length():
    tracker = Tracker(max_points=3)
    for index in range(8):
        (track,) = tracker.update(make_detection(index, (50, 50, 30)))
    assert len(track.points) == 3
