import numpy as np
import pytest

from slickscope.core.geo.geometry import make_track_geometry


def test_track_geometry_is_split_at_antimeridian():
    geometry = make_track_geometry(np.array([[179.99, 1], [-179.99, 1]]))
    assert geometry.geom_type == "MultiLineString"
    assert geometry.length == pytest.approx(0.02)


def test_stationary_track_geometry_is_point():
    assert make_track_geometry(np.array([[3.0, 56], [3.0, 56]])).wkt == "POINT (3 56)"
