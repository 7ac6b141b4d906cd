import hashlib
import json

import numpy as np
import pytest
from hyperspectral_builders import (
    FAST_TRAINING_SETTINGS,
    SLICK_BOX,
    compute_f1,
    make_aviris_cube,
    make_sea,
    make_spill,
    simulate_flight,
    simulate_flights,
    write_polygons,
)

from slickscope import hyperspectral
from slickscope.core.errors import InputError
from slickscope.core.io.images import write_png
from slickscope.core.masks import OIL, WATER
from slickscope.hyperspectral.spectra import optics
from slickscope.hyperspectral.spectra.wavelengths import AVIRIS_NM

OIL_POLYGON = ((35, 45, 50, 60), {"class": "oil"})
WATER_POLYGON = ((0, 80, 128, 128), {"class": "water"})
OUT_OF_BOUNDS_POLYGON = ((900, 900, 950, 950), {})


def make_dark_film_cube(seed):
    """Return a film that only darkens the water, which the spectral indices treat as shadow."""
    values = make_sea(seed=seed)
    values[SLICK_BOX] -= 0.5 * optics.compute_water_reflectance(AVIRIS_NM)
    return make_aviris_cube(values)


def test_model_generalizes_to_new_flights(default_model):
    arrays, target_masks = simulate_flights(range(4, 7))
    masks = [
        hyperspectral.detect(make_aviris_cube(values), model=default_model).mask
        for values in arrays
    ]
    assert compute_f1(masks, target_masks) > 0.75  # in two scenes, the oil is near the noise floor


def test_training_is_deterministic(default_model):
    arrays, target_masks = simulate_flights(range(4))
    model = hyperspectral.train(
        arrays, labels=target_masks, sensor="aviris", **FAST_TRAINING_SETTINGS
    )
    assert model.identity == default_model.identity


def test_model_card_records_input_names_and_digests(spill_path):
    _, target_mask = make_spill()
    write_png(spill_path.with_name("line_mask.png"), target_mask)
    card = hyperspectral.train(spill_path, epochs=1, device="cpu").get_card()
    (scene,) = card["training_data"]
    assert {entry["name"]: entry["sha256"] for entry in scene["inputs"]} == {
        name: hashlib.sha256(spill_path.with_name(name).read_bytes()).hexdigest()
        for name in ("line.img", "line.hdr", "line_mask.png")
    }
    assert str(spill_path.parent) not in json.dumps(card)


def test_model_without_wavelengths_requires_same_band_count():
    arrays = [make_spill(seed=seed)[0] for seed in range(2)]
    test_values, target_mask = make_spill(seed=2)
    model = hyperspectral.train(arrays, labels=[target_mask, target_mask], epochs=15)
    assert model.bands is None
    assert compute_f1(hyperspectral.detect(test_values, model=model).mask, target_mask) > 0.95
    with pytest.raises(InputError, match=r"200 bands.*224"):
        hyperspectral.detect(test_values[..., :200], model=model)


def test_labels_override_spectral_indices():
    _, target_mask = make_spill()
    *training_cubes, test_cube = map(make_dark_film_cube, range(3))
    assert hyperspectral.detect(test_cube).verdict == "clear"
    model = hyperspectral.train(training_cubes, labels=[target_mask, target_mask], epochs=20)
    assert compute_f1(hyperspectral.detect(test_cube, model=model).mask, target_mask) > 0.95


@pytest.mark.parametrize(
    "polygons", [[OIL_POLYGON, WATER_POLYGON], [OIL_POLYGON]], ids=["oil and water", "oil only"]
)
def test_train_from_sparse_polygons(spill_path, polygons):
    label_path = write_polygons(spill_path.with_name("sparse.geojson"), *polygons)
    model = hyperspectral.train(spill_path, labels=label_path)
    values, target_mask = make_spill(seed=5)
    detection = hyperspectral.detect(make_aviris_cube(values), model=model)
    assert compute_f1(detection.mask, target_mask) > 0.95


@pytest.mark.parametrize(
    ("mask", "message_pattern"),
    [
        (np.zeros((128, 128)), "no oil"),
        (np.ones((128, 128)), "no water"),
        (np.zeros((64, 100)), "100 x 64.*128 x 128"),
    ],
)
def test_train_rejects_unusable_mask(spill_path, mask, message_pattern):
    with pytest.raises(InputError, match=message_pattern):
        hyperspectral.train(spill_path, labels=mask)


@pytest.mark.parametrize(
    ("polygon", "message_pattern"), [(OUT_OF_BOUNDS_POLYGON, "overlaps"), (WATER_POLYGON, "no oil")]
)
def test_train_rejects_unusable_polygons(spill_path, polygon, message_pattern):
    label_path = write_polygons(spill_path.with_name("a.geojson"), polygon)
    with pytest.raises(InputError, match=message_pattern):
        hyperspectral.train(spill_path, labels=label_path)


def test_train_rejects_mixed_quantities():
    reflectance, target_mask = simulate_flight(0)
    radiance, _ = simulate_flight(0, is_radiance=True)
    with pytest.raises(InputError, match=r"radiance.*reflectance"):
        hyperspectral.train([reflectance, radiance], labels=[target_mask] * 2, sensor="aviris")


def test_train_unsupervised_model_from_simulation():
    model = hyperspectral.train(simulated=12, epochs=12)
    assert "forest1.txt" not in model.members
    values, target_mask = make_spill()
    scores = hyperspectral.detect(make_aviris_cube(values), model=model).chart.score
    assert scores[target_mask == OIL].mean() > 5 * scores[target_mask == WATER].mean()
