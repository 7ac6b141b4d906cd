"""The stages before the forest: band selection, background estimation and optional PCA."""

from dataclasses import dataclass

import numpy as np

from slickscope.core.arrays import Float32Array
from slickscope.core.errors import InputError
from slickscope.hyperspectral.preprocessing.background import WaterBackground
from slickscope.hyperspectral.preprocessing.background_estimation import estimate_background
from slickscope.hyperspectral.preprocessing.band_matching import BandSet, require_wavelengths
from slickscope.hyperspectral.preprocessing.candidates import ModelInputs
from slickscope.hyperspectral.preprocessing.channels import Channels
from slickscope.hyperspectral.preprocessing.pca import PrincipalComponents
from slickscope.hyperspectral.preprocessing.scene_features import (
    DEFAULT_ANOMALY_THRESHOLD,
    SceneFeatures,
    compute_scene_features,
)
from slickscope.hyperspectral.spectra.radiometry import estimate_reflectance_scale
from slickscope.hyperspectral.structures import Cube


@dataclass(frozen=True, eq=False)
class FeatureExtractor:
    """The defaults are those of unsupervised detection, which accepts any cube with color."""

    bands: BandSet | None = None
    quantity: str | None = None  # of the training data
    components: PrincipalComponents | None = None  # if set, they replace the spectral indices
    anomaly_threshold: float = DEFAULT_ANOMALY_THRESHOLD  # pixels at or below it skip the forest

    def estimate_background(self, cube: Cube) -> WaterBackground | None:
        """Return None if `cube` has too little water, and raise if it does not match the model."""
        if not cube.has_data:
            return None
        channels = self.bands.match_channels(cube) if self.bands else _require_color_channels(cube)
        if self.quantity and cube.quantity and cube.quantity != self.quantity:
            raise InputError(
                f"the cube contains {cube.quantity}, but the model was trained on {self.quantity}. "
                f"Specify `quantity` if this is incorrect. Otherwise train on {cube.quantity}, or "
                "detect without a model."
            )
        return estimate_background(cube, channels)

    def extract_features(self, cube: Cube) -> tuple[SceneFeatures, ModelInputs] | None:
        """Return None if `cube` has too little water."""
        background = self.estimate_background(cube)
        if background is None:
            return None
        scene = compute_scene_features(cube, background, self.anomaly_threshold)
        if self.components is None:
            return scene, scene.model_inputs
        return scene, self.components.transform_cube(cube, self.compute_band_weights(cube))

    def compute_band_weights(self, cube: Cube) -> Float32Array:
        """Return weights that resample `cube` to the model's bands, with reflectance in [0, 1]."""
        assert self.bands is not None
        weights = self.bands.compute_resampling_weights(cube)
        if self.quantity != "radiance":
            resampled_spectra = Channels(weights).bin_spectra(cube.sample_spectra)
            weights /= estimate_reflectance_scale(resampled_spectra)
        return weights


def _require_color_channels(cube: Cube) -> Channels:
    wavelengths_nm = require_wavelengths(cube)
    channels = Channels.from_windows(wavelengths_nm, cube.usable_bands)
    if channels.has_color:
        return channels
    remedy = "Train a model on labelled scenes from this sensor."
    if Channels.from_windows(wavelengths_nm, np.ones(cube.band_count, bool)).has_color:
        remedy = "These bands are marked bad or empty. Check the header's 'bbl' and 'byte order'."
    raise InputError(
        f"unsupervised detection requires usable bands throughout 450 to 850 nm. {remedy}"
    )
