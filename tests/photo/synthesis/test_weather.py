import numpy as np
from photo_builders import make_sea_image, make_smooth_spill

from slickscope.photo.synthesis.weather import add_fog, add_glint, add_rain, apply_low_light

PIXELS = make_smooth_spill()


def test_fog_reduces_contrast(rng):
    assert add_fog(rng, PIXELS)[..., 0].std() < 0.9 * PIXELS[..., 0].std()


def test_low_light_reduces_brightness(rng):
    assert apply_low_light(rng, PIXELS).mean() < 0.7 * PIXELS.mean()


def test_glint_brightens_only_water(rng):
    all_water = np.full((8, 8), 255, np.uint8)
    assert add_glint(rng, make_sea_image(), all_water).min(axis=2).max() > 180
    assert np.array_equal(
        add_glint(rng, make_sea_image(), np.zeros_like(all_water)), make_sea_image()
    )


def test_rain_adds_streaks_to_uniform_image(rng):
    assert add_rain(rng, np.full_like(PIXELS, 50)).std() > 3
