import numpy as np
import pytest
from radar_builders import (
    make_disc_shape,
    simulate_oil_free_scene,
    simulate_scans_with_slick,
)

from slickscope import radar
from slickscope.radar.simulation.marine import render_ppi
from slickscope.radar.simulation.sar import simulate_sar_tile


def test_sar_tile_read_as_ppi_is_not_assessed(rng):
    tile, _ = simulate_sar_tile(rng, slick_count=4)
    assert radar.detect(tile).verdict == "cannot_assess"


def test_photos_are_not_assessed(shared_directory):
    paths = sorted((shared_directory / "data/photo/seas").rglob("*.jpg"))[:40]
    assert [radar.detect(path).verdict for path in paths] == ["cannot_assess"] * 40


@pytest.mark.parametrize("spoke_shift", range(0, 800, 160))
def test_transposed_array_is_not_assessed_for_any_blind_sector(spoke_shift):
    echo = simulate_oil_free_scene(has_blind_sector=True).scans[0].echo
    echo = np.pad(np.roll(echo, spoke_shift, axis=0), ((0, 0), (40, 0)))
    assert radar.detect(echo, geometry="polar").verdict == "clear"
    assert radar.detect(echo.T, geometry="polar").verdict == "cannot_assess"


@pytest.mark.parametrize("geometry", ["polar", "map"])
def test_ppi_read_with_other_geometry_is_not_assessed(geometry):
    scans = simulate_scans_with_slick(make_disc_shape(600, 0, 160))
    detection = radar.detect(render_ppi(scans[-1], 1024).echo, geometry=geometry)
    assert detection.verdict == "cannot_assess"
    assert detection.observed_fraction == 0
    assert "`geometry`" in detection.reason
