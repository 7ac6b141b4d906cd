"""A simulated X-band radar: from sea backscatter to the counts that its digitizer records.

Numbers in random draws are the parameters of empirical distributions.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.random import Generator

from slickscope.core.arrays import AnyArray, Float32Array, Float64Array
from slickscope.radar.preprocessing import polar
from slickscope.segmentation.datasets.simulated_shapes import draw_log_uniform

MAX_COUNT = 4095  # of a 12-bit digitizer
MAX_CLUTTER_SCALE_FRACTION = 0.85  # of MAX_COUNT, which the strongest clutter may use
CLUTTER_TABLE_SIZE = 2**15
NOISE_TABLE_SIZE = 2**12
SIGMAS_PER_FWHM = 2.355  # of a Gaussian
DB_PER_NATURAL_LOG = 4.343  # 10 / ln(10)
MIN_BOX_COX_EXPONENT = 1e-3  # approximates the logarithm
BEAM_MARGIN_SPOKES = 8


@dataclass(frozen=True, eq=False)
class Radar:
    """The geometry and receiver characteristics of one radar."""

    spoke_count: int
    bin_count: int
    inner_m: float
    bin_m: float
    antenna_height_m: float
    rotation_period_s: float
    beamwidth_deg: float  # two-way, at half power
    pulse_length_m: float
    look_count: float  # pulses integrated into one spoke
    box_cox_exponent: float  # of the detector: 0 is logarithmic, 0.5 is linear in amplitude
    floor_counts: float
    counts_per_db: float  # at the noise floor
    spoke_gains: Float32Array  # 0 in blind sectors, between 0 and 1 in mast shadows

    @classmethod
    def draw_random(cls, rng: Generator, range_m: float, *, has_blind_sector: bool) -> Self:
        """Draw a radar from the range of types that ships carry."""
        spoke_count = int(rng.integers(640, 1024))
        bin_m = float(rng.choice([3.75, 3.75, 4.6875, 7.5]))
        inner_m = float(rng.integers(60, 240))
        spoke_gains = _draw_spoke_gains(rng, spoke_count, has_blind_sector=has_blind_sector)
        antenna_height_m = rng.uniform(15, 40)
        max_rotation_period_s = 2.5 if rng.random() < 0.5 else 1.5
        rotation_period_s = rng.uniform(1.25, max_rotation_period_s)
        beamwidth_deg = rng.triangular(0.5, 0.85, 1.6)
        pulse_length_m = rng.triangular(6, 9.5, 17)
        look_count = rng.uniform(3, 8)
        is_logarithmic = rng.random() < 0.8
        return cls(
            spoke_count=spoke_count,
            bin_count=round((range_m - inner_m) / bin_m),
            inner_m=inner_m,
            bin_m=bin_m,
            antenna_height_m=antenna_height_m,
            rotation_period_s=rotation_period_s,
            beamwidth_deg=beamwidth_deg,
            pulse_length_m=pulse_length_m,
            look_count=look_count,
            box_cox_exponent=rng.uniform(0, 0.08) if is_logarithmic else rng.uniform(0.08, 0.4),
            floor_counts=rng.uniform(180, 320),
            counts_per_db=rng.uniform(48, 66),
            spoke_gains=spoke_gains.astype(np.float32),
        )

    @property
    def range_m(self) -> float:
        """Range of the outer edge of the last bin."""
        return self.inner_m + self.bin_count * self.bin_m

    @property
    def bin_ranges_m(self) -> Float32Array:
        """Range of the center of each bin."""
        return (self.inner_m + (np.arange(self.bin_count) + 0.5) * self.bin_m).astype(np.float32)

    def digitize_power(self, rng: Generator, power: Float32Array, max_power: float) -> AnyArray:
        """Add noise and interference to `power`, in units of the noise power, and return counts.

        The gain is limited so that `max_power` does not saturate the digitizer.
        """
        noise_table = rng.gamma(self.look_count / 2, 2 / self.look_count, NOISE_TABLE_SIZE)
        noise = cv2.blur(sample_from_table(rng, noise_table, power.shape), (2, 1))
        received_power = self._apply_point_spread(power) * self.spoke_gains[:, None] + noise
        self._add_interference(rng, received_power)
        max_output = self._compress_power(np.float32(max_power))
        scale = min(self.counts_per_db, MAX_CLUTTER_SCALE_FRACTION * MAX_COUNT / max_output)
        counts: AnyArray = self.floor_counts + scale * self._compress_power(received_power)
        return counts.clip(0, MAX_COUNT).astype(np.uint16)

    def _apply_point_spread(self, power: Float32Array) -> Float32Array:
        """Blur by the beam in azimuth and by the pulse in range."""
        spoke_sigma = self.beamwidth_deg / SIGMAS_PER_FWHM * self.spoke_count / 360
        bin_sigma = self.pulse_length_m / SIGMAS_PER_FWHM / self.bin_m
        padded = polar.pad_azimuth(power, BEAM_MARGIN_SPOKES)
        blurred: Float32Array = cv2.GaussianBlur(padded, (0, 0), bin_sigma, sigmaY=spoke_sigma)
        return blurred[BEAM_MARGIN_SPOKES:-BEAM_MARGIN_SPOKES]

    def _add_interference(self, rng: Generator, power: Float32Array) -> None:
        """Add the pulses of other radars in place, as exponentially decaying radial streaks."""
        for _ in range(rng.poisson(rng.uniform(0, 14))):
            start = rng.integers(self.bin_count)
            length = rng.integers(30, 400)
            bin_offsets = np.arange(min(length, self.bin_count - start))
            decay = np.exp(-bin_offsets * rng.uniform(0, 12) / length)
            spoke = rng.integers(self.spoke_count)
            power[spoke, start : start + length] += draw_log_uniform(rng, 30, 1e6) * decay

    def _compress_power(self, power: AnyArray | np.float32) -> AnyArray:
        """Apply the detector's Box-Cox transform, scaled to decibels at the noise floor."""
        exponent = max(self.box_cox_exponent, MIN_BOX_COX_EXPONENT)
        return np.asarray(np.expm1(np.log(power) * exponent) * (DB_PER_NATURAL_LOG / exponent))


def sample_from_table(rng: Generator, table: AnyArray, shape: tuple[int, ...]) -> Float32Array:
    """Resample a table of variates, which is much faster than drawing from their distribution."""
    return table.astype(np.float32).take(rng.integers(len(table), size=shape, dtype=np.uint16))


def draw_k_distribution_table(rng: Generator, shape_parameter: float) -> AnyArray:
    """Draw K-distributed powers with mean 1: gamma texture times exponential speckle."""
    texture = rng.gamma(shape_parameter, 1 / shape_parameter, CLUTTER_TABLE_SIZE)
    return texture * rng.exponential(1, CLUTTER_TABLE_SIZE)


def _draw_spoke_gains(rng: Generator, spoke_count: int, *, has_blind_sector: bool) -> Float64Array:
    """Draw up to three mast shadows and, optionally, a blind sector astern."""
    bearing_deg = np.linspace(0, 360, spoke_count, endpoint=False)
    gain_db = np.zeros(spoke_count)
    for _ in range(rng.integers(0, 4)):
        offset_deg = (bearing_deg - rng.uniform(0, 360) + 180) % 360 - 180
        half_width_deg = rng.uniform(1.5, 10)
        edge_exponent = rng.uniform(2, 5)
        profile = np.exp(-(np.abs(offset_deg / half_width_deg) ** edge_exponent))
        gain_db -= draw_log_uniform(rng, 2, 14) * profile
    gains: Float64Array = 10 ** (gain_db / 10)
    if has_blind_sector:
        center_deg = rng.uniform(150, 210)
        half_width_deg = rng.uniform(10, 50)
        gains[np.abs(bearing_deg - center_deg) < half_width_deg] = 0
    return gains
