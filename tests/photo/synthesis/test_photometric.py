import cv2
import numpy as np
import pytest
from photo_builders import compute_max_difference, make_sea_image, make_smooth_spill
from PIL import Image, ImageEnhance

from slickscope.photo.synthesis.photometric import (
    add_noise,
    adjust_sharpness,
    adjust_tones,
    apply_photometric_transforms,
)

PIXELS = make_smooth_spill()


@pytest.mark.parametrize("factor", [0.5, 1.7, 3])
def test_contrast_matches_pillow(factor):
    adjusted = adjust_tones(PIXELS, factor, white_balance=False, equalize=False)
    expected = ImageEnhance.Contrast(Image.fromarray(PIXELS)).enhance(factor)
    assert compute_max_difference(adjusted, expected) <= 2


@pytest.mark.parametrize("factor", [0.5, 1.7, 3])
def test_sharpness_matches_pillow(factor):
    expected = ImageEnhance.Sharpness(Image.fromarray(PIXELS)).enhance(factor)
    assert compute_max_difference(adjust_sharpness(PIXELS, factor), expected) <= 2


@pytest.mark.parametrize("sigma_px", [0.8, 2.5, 7, 20])
def test_blur_matches_full_resolution_gaussian(rng, sigma_px):
    pixels = PIXELS[:237, :315]
    expected = cv2.GaussianBlur(pixels, (0, 0), sigma_px, borderType=cv2.BORDER_REPLICATE)
    blurred = apply_photometric_transforms(rng, pixels, (315, 237), blur=sigma_px)
    assert np.abs(blurred.astype(int) - expected).mean() < 0.8


def test_downsampling_preserves_amplitude_of_blurred_noise(rng):
    gray = np.full((600, 800, 3), 128, np.uint8)
    expected = cv2.GaussianBlur(rng.normal(0, 40, gray.shape), (0, 0), 3)
    result = apply_photometric_transforms(rng, gray, (800, 600), noise=40, blur=3)
    assert result.std() == pytest.approx(expected.std(), rel=0.1)


def test_noise_has_requested_deviation_and_is_uncorrelated(rng):
    gray = np.full_like(PIXELS, 100)
    first_noise = add_noise(rng, gray, 12) - 100.0
    second_noise = add_noise(rng, gray, 12) - 100.0
    assert (first_noise.mean(), first_noise.std()) == pytest.approx((0, 12), abs=0.2)
    assert abs(np.corrcoef(first_noise.ravel(), second_noise.ravel())[0, 1]) < 0.02


def test_white_balance_equalizes_channel_means():
    balanced = adjust_tones(PIXELS, 1, white_balance=True, equalize=False)
    assert balanced.mean(axis=(0, 1)) == pytest.approx([PIXELS.mean()] * 3, abs=1)


def test_equalization_flattens_histogram():
    gray = cv2.cvtColor(make_sea_image()[..., 1], cv2.COLOR_GRAY2RGB)
    equalized = adjust_tones(gray, 1, white_balance=False, equalize=True)
    assert np.percentile(equalized, (25, 50, 75)) == pytest.approx((64, 128, 191), abs=8)
