"""The single pass over a cube, which retains a few bytes per pixel for the later stages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slickscope.core.arrays import AnyArray, BoolArray, Float32Array, UInt8Array
from slickscope.core.execution.parallel import map_parallel
from slickscope.core.execution.thread_limits import limit_blas_threads
from slickscope.hyperspectral.preprocessing import masking
from slickscope.hyperspectral.preprocessing.absorptions import classify_absorptions
from slickscope.hyperspectral.preprocessing.background import WaterBackground
from slickscope.hyperspectral.preprocessing.candidates import ModelInputs
from slickscope.hyperspectral.preprocessing.channels import BLUE, Channels
from slickscope.hyperspectral.preprocessing.false_color import (
    compute_display_weights,
    render_reflectance,
)
from slickscope.hyperspectral.preprocessing.spectral_indices import SpectralIndices
from slickscope.hyperspectral.structures import Box, Cube

# The network's input channels, in order. All are 0 on nodata and land.
INPUT_CHANNEL_NAMES = ("forest_score", "anomaly_score", *SpectralIndices._fields)

# Reflectance is quantized to uint8 through arcsinh, which is linear near 0 and then logarithmic.
QUANTIZATION_ZERO_POINT = 128
QUANTIZATION_LINEAR_RANGE = 0.002  # in reflectance
QUANTIZATION_STEPS_PER_E_FOLD = 22.0

# The anomaly score is the squared Mahalanobis distance per channel. Its mean over water is 1.
DEFAULT_ANOMALY_THRESHOLD = 1.7
# No surface is this much darker than the sea, so some of the pixel's bands contain -9999.
MIN_VALID_RESIDUAL = -0.4


class PixelFlags(NamedTuple):
    """Per-pixel classifications, all of one shape."""

    is_nodata: BoolArray
    is_white: BoolArray
    is_bright: BoolArray
    is_land: BoolArray
    is_anomaly: BoolArray
    is_confident_oil: BoolArray
    is_confident_water: BoolArray
    is_emulsion: BoolArray

    @classmethod
    def allocate(cls, shape: Sequence[int]) -> PixelFlags:
        return cls(*(np.zeros(shape, bool) for _ in cls._fields))


class BlockFeatures(NamedTuple):
    input_channels: UInt8Array  # (channels, pixels)
    flags: PixelFlags
    anomaly_indices: AnyArray
    anomaly_features: UInt8Array  # (anomalies, features)


@dataclass(frozen=True, eq=False)
class SceneFeatures:
    background: WaterBackground
    model_inputs: ModelInputs  # the candidates are the observed anomalies
    false_color_image: UInt8Array
    observed_mask: BoolArray
    anomaly_mask: BoolArray
    confident_oil_mask: BoolArray
    confident_water_mask: BoolArray
    emulsion_mask: BoolArray


def compute_scene_features(
    cube: Cube,
    background: WaterBackground,
    anomaly_threshold: float = DEFAULT_ANOMALY_THRESHOLD,
    worker_count: int | None = None,
) -> SceneFeatures:
    """Read `cube` in parallel blocks, and compute its features and masks."""
    shape = cube.shape[:2]
    input_channels = np.empty((len(INPUT_CHANNEL_NAMES), *shape), np.uint8)
    flags = PixelFlags.allocate(shape)
    image = np.empty((*shape, 3), np.uint8)
    display_weights = compute_display_weights(background.channels)
    water_color = (display_weights @ background.reflectance).astype(np.float32)[:, None]

    def process_block(box: Box) -> tuple[AnyArray, UInt8Array]:
        """Fill `box` of the outputs, and return its anomalies' flat indices and features."""
        residuals = background.read_residuals(cube, box)
        block_shape = residuals.shape[1:]
        residuals = residuals.reshape(len(residuals), -1)
        colors = display_weights @ residuals + water_color
        image[box] = render_reflectance(colors.reshape(-1, *block_shape))

        block = _compute_block_features(background, residuals, anomaly_threshold)
        input_channels[:, *box] = block.input_channels.reshape(-1, *block_shape)
        for scene_flag, block_flag in zip(flags, block.flags, strict=True):
            scene_flag[box] = block_flag.reshape(block_shape)
        rows, columns = np.divmod(block.anomaly_indices, block_shape[1])
        return (rows + box[0].start) * shape[1] + columns + box[1].start, block.anomaly_features

    with limit_blas_threads():
        block_results = map_parallel(process_block, cube.get_blocks(), worker_count)
        anomaly_indices, anomaly_features = map(np.concatenate, zip(*block_results, strict=True))

    sea_mask = ~(flags.is_nodata | masking.compute_land_mask(flags.is_land, flags.is_bright))
    input_channels *= sea_mask  # cloud remains visible to the network: oil can glint as brightly
    observed_mask = sea_mask & ~masking.compute_cloud_mask(flags.is_white)
    order = np.argsort(anomaly_indices, kind="stable")  # independent of the block layout
    order = order[observed_mask.ravel()[anomaly_indices[order]]]
    return SceneFeatures(
        background=background,
        model_inputs=ModelInputs(
            input_channels, sea_mask, anomaly_indices[order], anomaly_features.take(order, axis=0)
        ),
        false_color_image=image,
        observed_mask=observed_mask,
        anomaly_mask=flags.is_anomaly,
        confident_oil_mask=flags.is_confident_oil,
        confident_water_mask=flags.is_confident_water,
        emulsion_mask=flags.is_emulsion,
    )


def _compute_block_features(
    background: WaterBackground, residuals: Float32Array, anomaly_threshold: float
) -> BlockFeatures:
    """Compute the features of (channels, pixels). Nodata in `residuals` is set to 0 in place."""
    channel_count, pixel_count = residuals.shape
    flags = PixelFlags.allocate([pixel_count])
    np.logical_not(residuals.min(axis=0) > MIN_VALID_RESIDUAL, out=flags.is_nodata)  # includes NaN
    if flags.is_nodata.any():
        np.copyto(residuals, 0, where=flags.is_nodata)

    whitened = background.whitening_matrix @ residuals
    anomaly_scores = np.einsum("ij,ij->j", whitened, whitened) / channel_count
    np.greater(anomaly_scores, anomaly_threshold, out=flags.is_anomaly)
    anomaly_indices = np.flatnonzero(flags.is_anomaly)
    anomaly_spectra = residuals.take(anomaly_indices, axis=1)

    if background.channels.has_color:
        indices = SpectralIndices.from_residuals(background, residuals)
        flags.is_white[:] = masking.classify_white_pixels(indices)
        _classify_anomalies(background, indices, anomaly_indices, anomaly_spectra, flags)
        index_layers = list(indices)
    else:
        anomaly_spectra -= anomaly_spectra.mean(axis=0)
        index_layers = list(_compute_colorless_index_weights(channel_count) @ residuals)

    input_channels = np.zeros((len(INPUT_CHANNEL_NAMES), pixel_count), np.uint8)
    layers = [QUANTIZATION_LINEAR_RANGE * np.sqrt(anomaly_scores), *index_layers]
    for channel, layer in zip(input_channels[1:], layers, strict=True):
        channel[:] = _quantize_reflectance(layer)
    features = np.vstack(
        [input_channels[1:].take(anomaly_indices, axis=1), _quantize_reflectance(anomaly_spectra)]
    )
    return BlockFeatures(input_channels, flags, anomaly_indices, features.T.copy())


def _classify_anomalies(
    background: WaterBackground,
    indices: SpectralIndices,
    anomaly_indices: AnyArray,
    anomaly_spectra: Float32Array,
    flags: PixelFlags,
) -> None:
    """Set `flags` at `anomaly_indices`, and subtract the glint from `anomaly_spectra` in place."""
    channels = background.channels
    has_hydrocarbons, is_emulsion = classify_absorptions(channels, anomaly_spectra)
    # Oil is dark in the blue, so the blue residual is glint.
    anomaly_spectra -= channels.get_range_weights(BLUE) @ anomaly_spectra
    indices = indices.select_pixels(anomaly_indices)
    is_land = masking.classify_land_pixels(channels, indices, anomaly_spectra, has_hydrocarbons)
    is_confident_oil, is_confident_water = indices.select_confident_pixels(background)

    flags.is_emulsion[anomaly_indices] = is_emulsion
    flags.is_bright[anomaly_indices] = masking.classify_bright_pixels(indices)
    flags.is_land[anomaly_indices] = is_land
    flags.is_confident_oil[anomaly_indices] = is_confident_oil
    flags.is_confident_water[anomaly_indices] = is_confident_water


def _compute_colorless_index_weights(channel_count: int) -> Float32Array:
    """Substitute for `SpectralIndices`: each channel group minus the first, and then the first."""
    index_count = len(SpectralIndices._fields)
    first_group, *other_groups = Channels.from_groups(channel_count, index_count).weights
    return np.array([*(group - first_group for group in other_groups), first_group])


def _quantize_reflectance(reflectance: Float32Array) -> UInt8Array:
    """Map reflectance to [1, 255]. The value 0 is reserved for nodata and land."""
    values: Float32Array = reflectance * np.float32(1 / QUANTIZATION_LINEAR_RANGE)
    np.arcsinh(values, out=values)
    values *= QUANTIZATION_STEPS_PER_E_FOLD
    values += QUANTIZATION_ZERO_POINT + 0.5  # the cast truncates
    return values.clip(1, 255, out=values).astype(np.uint8)
