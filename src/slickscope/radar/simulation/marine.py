"""Simulated marine radar recordings with the ground truth of their oil.

Numbers in random draws are the parameters of empirical distributions.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self

import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import AnyArray, BoolArray, Float32Array
from slickscope.core.geo.georeference import (
    Georeference,
    Position,
    compute_offset_m,
    offset_position,
)
from slickscope.radar.preprocessing import polar
from slickscope.radar.preprocessing.projection import DiscProjection
from slickscope.radar.simulation import surface
from slickscope.radar.simulation.backscatter import SeaClutter
from slickscope.radar.simulation.receiver import Radar
from slickscope.radar.simulation.surface import GRID_EXTENT_RATIO, GRID_SIDE_PX, SurfaceGrid
from slickscope.radar.structures.frames import Fix, Ppi, Scan
from slickscope.segmentation.datasets.simulated_shapes import ThicknessField, draw_log_uniform

DEFAULT_START_TIME = datetime(2026, 6, 1, 12, tzinfo=UTC)
MAX_DAMPING_DB = 21.0
COUNTS_PER_GRAY_LEVEL = 16  # from 12 bits to 8
MIN_WAKE_SPEED_M_S = 2
SHIP_WAKE_PROBABILITY = 0.6
NATURAL_LOG_PER_DB = 0.23  # ln(10) / 10, for the attenuation behind land and ships

# Slick centers lie between this margin beyond the first bin and this fraction of the range.
SLICK_INNER_MARGIN_M = 100
MAX_SLICK_RANGE_FRACTION = 0.95
# They also lie within the range of usable clutter, which is VISIBLE_RANGE_M at VISIBLE_CLUTTER_DB
# and increases tenfold with every CLUTTER_DB_PER_DECADE.
VISIBLE_RANGE_M = 1300
VISIBLE_CLUTTER_DB = 11
CLUTTER_DB_PER_DECADE = 40


@dataclass(frozen=True)
class Scenario:
    """The specified properties of a simulated scene. All others are random."""

    scan_count: int = 6
    range_m: float = 1500.0
    slick_count: int = 2
    clutter_db: float = 17.0  # mean clutter-to-noise ratio at 1 km: about 17 in a moderate breeze
    speed_m_s: float = 0.0
    yaw_rate_deg_s: float = 0.0
    has_blind_sector: bool = True
    ship_count: int = 0
    calm_count: int = 0
    has_land: bool = False
    drift_m_s: tuple[float, float] = (0.0, 0.0)  # of the slicks, east and north
    position: Position = (56.5, 3.2)  # of the ship at the last scan
    heading_deg: float | None = None  # at the last scan; random by default
    start_time: datetime = DEFAULT_START_TIME

    @classmethod
    def draw_random(cls, rng: Generator, scan_count: int, slick_count: int) -> Self:
        """Draw a scenario with the specified numbers of scans and slicks."""
        is_under_way = rng.random() < 0.5
        is_short_range = rng.random() < 0.8
        range_m = rng.triangular(900, 1300, 2000) if is_short_range else rng.uniform(2000, 3000)
        clutter_db = rng.triangular(9, 14, 24)
        speed_m_s = rng.uniform(1, 8)
        # A recording of over 16 scans has a lower yaw rate, which limits its total rotation.
        yaw_rate_deg_s = rng.uniform(-1.5, 1.5) * min(1, 16 / scan_count)
        return cls(
            scan_count=scan_count,
            range_m=range_m,
            slick_count=slick_count,
            clutter_db=clutter_db,
            speed_m_s=speed_m_s if is_under_way else 0.0,
            yaw_rate_deg_s=yaw_rate_deg_s if is_under_way else 0.0,
            has_blind_sector=rng.random() < 0.6,
            ship_count=int(rng.poisson(0.6)),
            calm_count=1 if rng.random() < 0.08 else 0,
            has_land=rng.random() < 0.12,
        )


@dataclass(frozen=True, eq=False)
class Scene:
    """Scans, with the oil in view and the land at the last scan, on a grid centered on the ship."""

    scans: list[Scan]
    grid: SurfaceGrid
    oil_mask: BoolArray
    land_mask: BoolArray

    @property
    def georeference(self) -> Georeference:
        """Georeference of `oil_mask` and `land_mask`."""
        center_px = (GRID_SIDE_PX / 2, GRID_SIDE_PX / 2)
        return Georeference.from_position(self.scans[-1].fix.position, center_px, self.grid.pixel_m)

    def render_polar_oil_mask(self, shape: tuple[int, ...], heading_deg: float) -> BoolArray:
        """Return the oil on an azimuth-range image whose azimuth zero is at `heading_deg`."""
        return self._sample_oil_mask(*polar.compute_cell_centers(shape, heading_deg))

    def render_ppi_oil_mask(self, side_px: int) -> BoolArray:
        """Return the oil on the pixels of `render_ppi`."""
        offsets = ((np.arange(side_px) + 0.5) * 2 / side_px - 1).astype(np.float32)
        return self._sample_oil_mask(*np.meshgrid(offsets, -offsets))

    def _sample_oil_mask(self, east: Float32Array, north: Float32Array) -> BoolArray:
        """Sample at offsets in units of the radar's range."""
        range_m = np.float32(self.scans[-1].range_m)
        oil_fraction = self.grid.sample_raster(
            self.oil_mask.astype(np.float32), east * range_m, north * range_m
        )
        oil_mask: BoolArray = oil_fraction > 0.5
        return oil_mask


@dataclass(frozen=True, eq=False)
class _Environment:
    """The rasters of a scene, at the time of its last scan."""

    grid: SurfaceGrid
    oil_mask: BoolArray
    land_mask: BoolArray
    damping: Float32Array  # by oil, from 0 to 1
    roughness_db: Float32Array  # from wind and wakes
    target_power: Float32Array  # of land and ships, as if at 1 km
    target_attenuation_db_m: float


def simulate_scene(rng: Generator, scenario: Scenario, film: ThicknessField | None = None) -> Scene:
    """Simulate a recording. A `film`, relative to the last position, replaces the random slicks."""
    radar = Radar.draw_random(rng, scenario.range_m, has_blind_sector=scenario.has_blind_sector)
    fixes = _simulate_trajectory(rng, scenario, radar.rotation_period_s)
    last_fix = fixes[-1]
    wind_from_deg = rng.uniform(0, 360)
    clutter = SeaClutter(rng, radar, wind_from_deg, scenario.clutter_db)
    environment = _draw_environment(rng, scenario, radar, last_fix, film)

    scans = []
    blank_echo = np.zeros((radar.spoke_count, radar.bin_count), np.uint8)
    for index, fix in enumerate(fixes):
        blank_scan = Scan(blank_echo, radar.range_m, radar.inner_m, fix=fix)
        east_m, north_m = compute_ground_offsets_m(blank_scan, last_fix)
        age_s = (len(fixes) - 1 - index) * radar.rotation_period_s
        roughness_db = _sample_roughness_db(environment, east_m, north_m, scenario.drift_m_s, age_s)
        power = clutter.draw_power(rng, east_m, north_m, fix.heading_deg or 0, -age_s, roughness_db)
        if scenario.has_land or scenario.ship_count:
            power = _add_targets(power, environment, radar, east_m, north_m)
        counts = radar.digitize_power(rng, power, clutter.max_power)
        scans.append(Scan(counts, radar.range_m, radar.inner_m, fix=fix))

    coverage_mask = _compute_coverage_mask(radar, environment.grid, last_fix)
    visible_oil_mask = environment.oil_mask & ~environment.land_mask & coverage_mask
    return Scene(scans, environment.grid, visible_oil_mask, environment.land_mask)


def compute_ground_offsets_m(scan: Scan, origin: Fix) -> tuple[Float32Array, Float32Array]:
    """Return the east and north offsets from `origin` of each cell. `scan` must have a range."""
    assert scan.range_m is not None
    antenna_east_m = 0.0
    antenna_north_m = 0.0
    if origin.position and scan.fix.position:
        antenna_east_m, antenna_north_m = compute_offset_m(origin.position, scan.fix.position)
    east, north = polar.compute_scan_cell_centers(scan, scan.fix.heading_deg or 0)
    range_m = np.float32(scan.range_m)
    return antenna_east_m + east * range_m, antenna_north_m + north * range_m


def render_ppi(scan: Scan, side_px: int) -> Ppi:
    """Render a simulated scan as an 8-bit north-up image."""
    assert scan.range_m is not None
    spoke_count, bin_count = scan.echo.shape
    blank_bin_count = round(scan.inner_m / (scan.range_m - scan.inner_m) * bin_count)
    gray_levels = (scan.echo / COUNTS_PER_GRAY_LEVEL).clip(0, 255).astype(np.uint8)
    polar_image = np.pad(gray_levels, ((0, 0), (blank_bin_count, 0)))
    # A scan's first spoke is centered on the heading, half a spoke before that of a polar image.
    rotation_deg = (scan.fix.heading_deg or 0) - 180 / spoke_count
    image = DiscProjection.from_side_length(side_px, rotation_deg).project_to_cartesian(polar_image)
    return Ppi(image, scan.range_m, fix=Fix(scan.fix.position, 0.0, scan.fix.time))


def _simulate_trajectory(rng: Generator, scenario: Scenario, rotation_period_s: float) -> list[Fix]:
    """Return one fix per scan, by dead reckoning backwards from the last."""
    heading_deg = rng.uniform(0, 360)  # always drawn, so that later draws do not depend on it
    if scenario.heading_deg is not None:
        heading_deg = scenario.heading_deg
    position = scenario.position
    step_m = scenario.speed_m_s * rotation_period_s
    fixes = []
    for index in reversed(range(scenario.scan_count)):
        time = scenario.start_time + timedelta(seconds=round(index * rotation_period_s, 3))
        fixes.append(Fix(position, heading_deg % 360, time, scenario.speed_m_s))
        course = np.radians(heading_deg)
        position = offset_position(position, -step_m * np.sin(course), -step_m * np.cos(course))
        heading_deg -= scenario.yaw_rate_deg_s * rotation_period_s
    return fixes[::-1]


def _draw_environment(
    rng: Generator, scenario: Scenario, radar: Radar, last_fix: Fix, film: ThicknessField | None
) -> _Environment:
    grid = SurfaceGrid(GRID_EXTENT_RATIO * radar.range_m)
    range_decades = (scenario.clutter_db - VISIBLE_CLUTTER_DB) / CLUTTER_DB_PER_DECADE
    max_range_m = min(MAX_SLICK_RANGE_FRACTION * radar.range_m, VISIBLE_RANGE_M * 10**range_decades)
    min_range_m = radar.inner_m + SLICK_INNER_MARGIN_M
    oil_mask, damping = surface.draw_slicks(
        rng, grid, scenario.slick_count, min_range_m, max_range_m
    )
    if film:
        oil_mask, damping = surface.rasterize_film(grid, film)
    land_mask = surface.draw_land_mask(rng, grid) if scenario.has_land else np.zeros_like(oil_mask)

    roughness_db = surface.draw_wind_db(rng, grid, scenario.calm_count)
    if scenario.speed_m_s > MIN_WAKE_SPEED_M_S:
        antenna_px = grid.convert_to_pixel(0, 0)
        roughness_db += surface.draw_wake_db(rng, grid, antenna_px, last_fix.heading_deg or 0)

    land_texture = np.exp(1.5 * grid.draw_field(rng, scale_m=60))
    land_power = np.float32(draw_log_uniform(rng, 3e3, 1e5))
    target_power = np.where(land_mask, land_texture * land_power, 0)
    for _ in range(scenario.ship_count):
        ship_px = grid.draw_pixel(rng, min_distance_m=300, max_distance_m=radar.range_m)
        course_deg = rng.uniform(0, 360)
        ship_power = draw_log_uniform(rng, 1e4, 1e7)
        target_power[surface.draw_ship_mask(rng, grid, ship_px, course_deg)] = ship_power
        if rng.random() < SHIP_WAKE_PROBABILITY:
            roughness_db += surface.draw_wake_db(rng, grid, ship_px, course_deg)
    attenuation_db_m = draw_log_uniform(rng, 0.05, 0.5)
    return _Environment(
        grid, oil_mask, land_mask, damping, roughness_db, target_power, attenuation_db_m
    )


def _sample_roughness_db(
    environment: _Environment,
    east_m: Float32Array,
    north_m: Float32Array,
    drift_m_s: tuple[float, float],
    age_s: float,
) -> AnyArray:
    """Return the roughness, including the damping by oil, `age_s` before the last scan."""
    grid = environment.grid
    damping = grid.sample_raster(
        environment.damping, east_m + drift_m_s[0] * age_s, north_m + drift_m_s[1] * age_s
    )
    roughness_db = grid.sample_raster(environment.roughness_db, east_m, north_m)
    return np.asarray(roughness_db - MAX_DAMPING_DB * damping)


def _add_targets(
    power: Float32Array,
    environment: _Environment,
    radar: Radar,
    east_m: Float32Array,
    north_m: Float32Array,
) -> Float32Array:
    """Add the echo of land and ships, and attenuate everything behind them."""
    target_power = environment.grid.sample_raster(environment.target_power, east_m, north_m)
    obstructed_m = np.cumsum(target_power > 1, axis=1, dtype=np.float32) * radar.bin_m
    transmission = np.exp(-NATURAL_LOG_PER_DB * environment.target_attenuation_db_m * obstructed_m)
    return np.asarray((power + target_power * np.square(1000 / radar.bin_ranges_m)) * transmission)


def _compute_coverage_mask(radar: Radar, grid: SurfaceGrid, fix: Fix) -> BoolArray:
    """Return the pixels of `grid` that are within range and outside the blind sector."""
    east_m = (np.arange(GRID_SIDE_PX) - surface.GRID_CENTER_PX) * grid.pixel_m
    north_m = -east_m[:, None]
    revolutions = np.arctan2(east_m, north_m) / (2 * np.pi) - (fix.heading_deg or 0) / 360
    spokes = np.round(revolutions * radar.spoke_count).astype(int)
    is_open = (radar.spoke_gains > 0).take(spokes, mode="wrap")
    distance_m = np.hypot(east_m, north_m)
    coverage_mask: BoolArray = is_open & (distance_m > radar.inner_m) & (distance_m < radar.range_m)
    return coverage_mask
