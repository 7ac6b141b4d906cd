"""Conversion of frames to the enhanced image that the networks read (the paper's section 2.2)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from slickscope.core.arrays import BoolArray, Float32Array, UInt8Array
from slickscope.radar.preprocessing import clutter, polar
from slickscope.radar.preprocessing.antenna import estimate_antenna_profile
from slickscope.radar.preprocessing.averaging import AveragedEcho, average_echoes, interpolate_fixes
from slickscope.radar.preprocessing.denoise import remove_interference, remove_speckle
from slickscope.radar.preprocessing.geometry_check import is_invalid_geometry
from slickscope.radar.preprocessing.projection import project_valid_echo
from slickscope.radar.structures.frames import Fix, Frame
from slickscope.radar.structures.stage_callback import StageCallback, ignore_stage

# Stored in models. A change to the output of `preprocess_frames` requires an additional version.
PREPROCESSING_VERSION = "azimuth-range-1"

# Clutter above the noise floor, in noise sigmas. Below the first, oil is invisible. Below the
# second, one scan would miss even a wide slick; an average requires less.
MIN_VISIBLE_CLUTTER_SIGMAS = 2.5
MIN_RELIABLE_CLUTTER_SIGMAS = 8.0
# Lower limit on the clutter relative to its maximum, for displays that suppress their noise.
MIN_RELATIVE_CLUTTER = 0.02
MIN_WATER_BLOCK_COUNT = 32  # to fit the clutter model
MAX_CALM_ECHO_RATIO = 0.6

ECHO_RATIO_OFFSET = 0.3  # keeps noise below the noise floor on the gray scale
# The inverse of `enhance_contrast`, as a lookup table.
ECHO_RATIO_BY_GRAY_LEVEL = np.arange(256) / (255 - np.arange(256)).clip(1) - ECHO_RATIO_OFFSET


@dataclass(frozen=True, eq=False)
class PreprocessedScan:
    """One scan or an average of scans, as (spokes, bins) around the last frame's antenna."""

    enhanced_image: UInt8Array
    visible_mask: BoolArray  # where oil could be detected
    # Shadows, calms and weak clutter: oil may be detected, but a negative result is unreliable.
    low_sensitivity_mask: BoolArray
    is_shadowed: BoolArray  # (spokes,): the mast shadows only
    background_image: UInt8Array  # the last scan, denoised, for display outside `visible_mask`
    is_invalid_geometry: bool  # the input does not resemble a radar scan
    last_frame: Frame
    fix: Fix


class NormalizedEcho(NamedTuple):
    """The result of the paper's gray correction."""

    echo_ratio: Float32Array  # the echo divided by that of oil-free sea; 1 where not visible
    visible_mask: BoolArray
    mean_clutter: Float32Array  # the modeled mean echo of oil-free sea


def preprocess_frames(
    frames: Iterable[Frame], show_stage: StageCallback = ignore_stage
) -> PreprocessedScan:
    """Denoise and average `frames`, mask what is not visible, normalize and enhance contrast."""
    frames = _drop_blank_frames(list(frames))
    last_frame = frames[-1]
    fixes = interpolate_fixes([frame.fix for frame in frames])
    echoes, valid_mask = _project_and_denoise(frames, show_stage)

    antenna = estimate_antenna_profile(np.mean(echoes, axis=0), echoes[-1], valid_mask)
    averaged_echo = average_echoes(echoes, fixes, antenna, last_frame.max_range_m)
    show_stage("Denoising", averaged_echo.cubic_mean)
    noise_sigma = antenna.noise_floor.sigma
    echo_ratio, visible_mask, mean_clutter = normalize_echo(averaged_echo, noise_sigma)
    show_stage("Grey correction", echo_ratio)
    enhanced_image = enhance_contrast(echo_ratio)
    show_stage("Contrast enhancement", enhanced_image)

    is_weak = mean_clutter < MIN_RELIABLE_CLUTTER_SIGMAS * noise_sigma / np.cbrt(len(echoes))
    is_calm = find_calms(echo_ratio, visible_mask)
    is_invalid = is_invalid_geometry(last_frame, antenna.decay_fraction, echo_ratio, visible_mask)
    return PreprocessedScan(
        enhanced_image=enhanced_image,
        visible_mask=np.zeros_like(visible_mask) if is_invalid else visible_mask,
        low_sensitivity_mask=antenna.is_attenuated[:, None] | is_weak | is_calm,
        is_shadowed=antenna.is_shadowed,
        background_image=cv2.normalize(echoes[-1], None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U),
        is_invalid_geometry=is_invalid,
        last_frame=last_frame,
        fix=fixes[-1],
    )


def normalize_echo(echo: AveragedEcho, noise_sigma: float) -> NormalizedEcho:
    """Divide the echo by the clutter model, and mask land and sea with too little clutter."""
    coverage_mask = echo.coverage_mask
    blocks, is_covered_block = clutter.compute_block_means(echo.mean, coverage_mask)
    is_land_block = clutter.find_land(blocks, is_covered_block, noise_sigma)
    is_water_block = is_covered_block & ~is_land_block
    water_blocks = blocks[is_water_block]
    if water_blocks.size < MIN_WATER_BLOCK_COUNT or water_blocks.max() <= 0:
        return NormalizedEcho(
            np.ones_like(echo.mean), np.zeros_like(coverage_mask), np.zeros_like(echo.mean)
        )

    min_clutter = max(
        MIN_VISIBLE_CLUTTER_SIGMAS * noise_sigma, MIN_RELATIVE_CLUTTER * float(water_blocks.max())
    )
    mean_clutter = clutter.fit_clutter(blocks, is_water_block, min_clutter)
    land_fraction = polar.resize_polar(is_land_block.astype(np.float32), *coverage_mask.shape)
    visible_mask = coverage_mask & (mean_clutter > min_clutter) & (land_fraction < 0.5)

    cubic_clutter = mean_clutter
    if echo.cubic_mean is not echo.mean:  # for a single scan, they are the same array
        cubic_blocks, _ = clutter.compute_block_means(echo.cubic_mean, coverage_mask)
        cubic_clutter = clutter.fit_clutter(cubic_blocks, is_water_block, min_clutter)
    echo_ratio = echo.cubic_mean / cubic_clutter.clip(min_clutter)
    echo_ratio = np.where(visible_mask, echo_ratio, np.float32(1))
    return NormalizedEcho(echo_ratio, visible_mask, mean_clutter)


def find_calms(echo_ratio: Float32Array, visible_mask: BoolArray) -> BoolArray:
    """Return the wide dark areas. Those that are not oil are too smooth for oil to be visible."""
    blocks, is_visible_block = clutter.compute_block_means(echo_ratio, visible_mask)
    smoothed = clutter.blur_masked(blocks, is_visible_block, 3, 5)
    smoothed = np.where(is_visible_block, smoothed, np.float32(1))
    is_calm: BoolArray = polar.resize_polar(smoothed, *echo_ratio.shape) < MAX_CALM_ECHO_RATIO
    return is_calm


def enhance_contrast(echo_ratio: Float32Array) -> UInt8Array:
    """Map ratios to gray levels with more resolution at the dark end: 0, 0.5, 1 to 59, 113, 144.

    The curve is fixed, so that a gray level means the same damping in every image.
    """
    offset_ratio = np.maximum(echo_ratio + ECHO_RATIO_OFFSET, 0)
    enhanced_image: UInt8Array = cv2.convertScaleAbs(offset_ratio / (offset_ratio + 1), alpha=255)
    return enhanced_image


def _drop_blank_frames(frames: list[Frame]) -> list[Frame]:
    """Drop the constant frames that a radar on standby writes, unless all are constant."""
    return [frame for frame in frames if np.ptp(frame.echo[::8, ::8]) > 0] or frames


def _project_and_denoise(
    frames: Sequence[Frame], show_stage: StageCallback
) -> tuple[list[Float32Array], BoolArray]:
    """Return each frame's denoised azimuth-range image, and the cells that are valid in all."""
    echoes = []
    valid_masks = []
    for frame in frames:
        raw_echo, valid_mask = project_valid_echo(frame, reference=frames[-1])
        show_stage("Azimuth-range image", raw_echo)
        echoes.append(remove_speckle(remove_interference(raw_echo)))
        valid_masks.append(valid_mask)
    return echoes, np.all(valid_masks, axis=0)
