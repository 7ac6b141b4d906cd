"""Simulated ocean waves, and the sea clutter that they modulate at grazing angles.

Numbers in random draws are the parameters of empirical distributions.
"""

import cv2
import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import Float32Array
from slickscope.radar.simulation.receiver import (
    Radar,
    draw_k_distribution_table,
    sample_from_table,
)
from slickscope.segmentation.datasets.simulated_shapes import draw_log_uniform

GRAVITY_M_S2 = 9.81
NATURAL_LOG_PER_DB = 0.2303  # ln(10) / 10
# The wave field is periodic, with a period of 1.8 km.
WAVE_TILE_SIDE_PX = 256
WAVE_PIXEL_M = 7.0
REFERENCE_BIN_M = 3.75  # of the 4 m x 6 m cell for which the K distribution's shape is drawn
MAX_SHADOW_ATTENUATION = 6  # natural logarithm of the power that a wave shadow can remove
PEAK_TO_MEAN_POWER_RATIO = 4


class WaveField:
    """Linear deep-water waves: a wind sea and a swell."""

    def __init__(self, rng: Generator, wind_from_deg: float) -> None:
        axis_wavenumbers = np.fft.fftfreq(WAVE_TILE_SIDE_PX, WAVE_PIXEL_M) * 2 * np.pi
        east, north = np.meshgrid(axis_wavenumbers, axis_wavenumbers)
        wavenumber = np.hypot(east, north).clip(1e-4)
        direction = np.arctan2(east, north)

        # Each system is a peak wavelength in meters, a direction and a relative energy.
        wind_sea = (rng.triangular(45, 75, 150), wind_from_deg, 1.0)
        swell = (
            rng.triangular(100, 130, 300),
            wind_from_deg + rng.normal(0, 60),
            draw_log_uniform(rng, 0.03, 1.5),
        )
        spectrum = np.zeros_like(wavenumber)
        for wavelength_m, from_deg, energy in (wind_sea, swell):
            # Pierson-Moskowitz spectrum in wavenumber, with cosine-power directional spreading.
            density = wavenumber**-4 * np.exp(-1.25 * (2 * np.pi / wavelength_m / wavenumber) ** 2)
            spreading_exponent = rng.uniform(6, 30)
            density *= np.abs(np.sin((direction - np.radians(from_deg)) / 2)) ** spreading_exponent
            spectrum += energy * density / density.sum()

        real_shape = (WAVE_TILE_SIDE_PX, 2 * WAVE_TILE_SIDE_PX)
        complex_noise = rng.standard_normal(real_shape, np.float32).view(np.complex64)
        self._amplitudes = complex_noise * np.sqrt(spectrum / spectrum.sum()).astype(np.float32)
        self._angular_frequencies = np.sqrt(GRAVITY_M_S2 * wavenumber).astype(np.float32)

    def compute_elevation(
        self, east_m: Float32Array, north_m: Float32Array, time_s: float
    ) -> Float32Array:
        """Return the surface elevation, scaled to unit standard deviation."""
        phases = self._angular_frequencies * np.float32(time_s)
        amplitudes = self._amplitudes * (np.cos(phases) - 1j * np.sin(phases))
        tile = np.ascontiguousarray(np.fft.ifft2(amplitudes, norm="forward").real)
        x_map = east_m / WAVE_PIXEL_M
        y_map = north_m / WAVE_PIXEL_M
        elevation: Float32Array = cv2.remap(
            tile, x_map, y_map, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP
        )
        return elevation


class SeaClutter:
    """Sea backscatter in units of the receiver's noise power."""

    def __init__(
        self, rng: Generator, radar: Radar, wind_from_deg: float, clutter_db: float
    ) -> None:
        self._radar = radar
        self._wind_from_deg = wind_from_deg
        self._waves = WaveField(rng, wind_from_deg)
        self._upwind_db = rng.uniform(1.5, 5)
        self._crosswind_db = rng.uniform(0, 1.8)
        self._elevation_sigma_m = rng.uniform(0.35, 0.9)  # a quarter of the significant height
        self._crest_weight = rng.uniform(0.2, 1.0)
        self._tilt_weight = rng.uniform(0.2, 0.9)
        self._diffraction_m = draw_log_uniform(rng, 0.07, 0.35)
        # The shape parameter of the K distribution is proportional to the area of a cell.
        reference_shape = np.exp(rng.triangular(*np.log([0.01, 0.02, 0.2])))
        self._speckle_table = draw_k_distribution_table(
            rng, reference_shape * radar.bin_m / REFERENCE_BIN_M
        )
        self._range_profile = _draw_range_profile(rng, radar, clutter_db)
        self.max_power = PEAK_TO_MEAN_POWER_RATIO * float(self._range_profile[0])

    def draw_power(
        self,
        rng: Generator,
        east_m: Float32Array,
        north_m: Float32Array,
        heading_deg: float,
        time_s: float,
        roughness_db: Float32Array,
    ) -> Float32Array:
        """Draw the power of one scan whose cells are at `east_m` and `north_m`."""
        modulation = self._compute_wave_modulation(east_m, north_m, time_s)
        modulation *= self._range_profile / modulation.mean()
        gain_db = roughness_db + self._compute_wind_db(heading_deg)[:, None]
        mean_power = modulation * np.exp(NATURAL_LOG_PER_DB * gain_db)
        speckle = sample_from_table(rng, self._speckle_table, mean_power.shape)
        power: Float32Array = mean_power * speckle
        return power

    def _compute_wave_modulation(
        self, east_m: Float32Array, north_m: Float32Array, time_s: float
    ) -> Float32Array:
        """Return the relative power due to wave crests, tilt and shadowing."""
        ranges_m = self._radar.bin_ranges_m
        elevation = self._waves.compute_elevation(east_m, north_m, time_s)
        slope = np.gradient(elevation, axis=1)
        # A trough is shadowed by any nearer crest that is above its line of sight.
        sight_slope = (
            elevation * self._elevation_sigma_m - self._radar.antenna_height_m
        ) / ranges_m
        shadow_depth_m = (np.maximum.accumulate(sight_slope, axis=1) - sight_slope) * ranges_m
        attenuation = np.minimum(shadow_depth_m / self._diffraction_m, MAX_SHADOW_ATTENUATION)
        tilt = slope * (self._tilt_weight / float(slope[::8].std()))
        modulation: Float32Array = np.exp(self._crest_weight * elevation + tilt - attenuation)
        return modulation

    def _compute_wind_db(self, heading_deg: float) -> Float32Array:
        """Return the gain of each spoke due to its angle to the wind."""
        angle = np.linspace(0, 2 * np.pi, self._radar.spoke_count, endpoint=False, dtype=np.float32)
        angle += np.radians(heading_deg - self._wind_from_deg)
        return self._upwind_db * np.cos(angle) + self._crosswind_db * np.cos(2 * angle)


def _draw_range_profile(rng: Generator, radar: Radar, clutter_db: float) -> Float32Array:
    """Draw the mean power of each bin, which is about `clutter_db` at 1 km.

    The radar equation gives the inverse cube of range. Grazing incidence steepens the decay at
    long range.
    """
    plateau_range_m = rng.uniform(80, 250)
    range_km = np.maximum(radar.bin_ranges_m, plateau_range_m) / 1000
    decay_exponent = rng.uniform(2.0, 3.5)
    profile: Float32Array = 10 ** (clutter_db / 10) * range_km**-decay_exponent
    transition_range_km = rng.uniform(2, 6)
    profile /= (1 + (range_km / transition_range_km) ** 2) ** 0.5
    return profile
