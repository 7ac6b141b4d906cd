import pytest
from radar_builders import compute_dice, simulate_oil_free_scene

from slickscope import radar
from slickscope.core.errors import InputError, UsageError
from slickscope.core.settings import METHODS
from slickscope.radar.models.detector import PRESETS, WEIGHTS_DIRECTORY, load_bundled_model
from slickscope.radar.simulation.sar import simulate_sar_tile

MAX_BUNDLED_BYTES = 12_000_000


def test_detect_rejects_method_that_contradicts_model():
    model = load_bundled_model("paper", "marine")
    with pytest.raises(UsageError, match="paper") as error:
        radar.detect(simulate_oil_free_scene().scans, model=model, method="default")
    assert error.value.parameter == "method"


def test_sar_model_rejects_marine_scans():
    with pytest.raises(InputError, match="SAR") as error:
        radar.detect(simulate_oil_free_scene().scans, model=load_bundled_model("default", "map"))
    assert error.value.parameter == "geometry"


def test_sar_model_implies_map_geometry(rng):
    tile, oil_mask = simulate_sar_tile(rng, slick_count=4)
    detection = radar.detect(tile, model=load_bundled_model("default", "map"))
    assert compute_dice(detection.mask, oil_mask) > 0.8


@pytest.mark.parametrize("input_kind", ["marine", "map"])
@pytest.mark.parametrize("method", METHODS)
def test_bundled_model_matches_preset_and_used_only_simulated_data(method, input_kind):
    model = load_bundled_model(method, input_kind)
    assert model.parameters["network"] == PRESETS[method].network
    assert {entry["kind"] for entry in model.training_data} == {"simulated"}


def test_bundled_models_are_within_size_limit():
    total_bytes = sum(path.stat().st_size for path in WEIGHTS_DIRECTORY.glob("*.zip"))
    assert 0 < total_bytes <= MAX_BUNDLED_BYTES
