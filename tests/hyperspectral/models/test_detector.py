from dataclasses import replace

import numpy as np
import pytest
from hyperspectral_builders import (
    compute_f1,
    make_aviris_cube,
    make_sea,
    make_spill,
    simulate_flight,
)

from slickscope import hyperspectral
from slickscope.core.errors import InputError, UsageError
from slickscope.hyperspectral.presets import DEFAULT_METHOD, PRESETS


def test_saved_default_model_gives_identical_mask(default_model, tmp_path):
    values, _ = simulate_flight(4, has_seaweed=True)
    cube = make_aviris_cube(values)
    default_model.save(tmp_path / "model.zip")
    np.testing.assert_array_equal(
        hyperspectral.detect(cube, model=tmp_path / "model.zip").mask,
        hyperspectral.detect(cube, model=default_model).mask,
    )


def test_saved_paper_model_detects_spill(paper_model, tmp_path):
    values, target_mask = make_spill()
    paper_model.save(tmp_path / "model.zip")
    detection = hyperspectral.detect(make_aviris_cube(values), model=tmp_path / "model.zip")
    assert compute_f1(detection.mask, target_mask) > 0.9
    assert detection.settings["method"] == "paper"


def test_method_must_match_model(paper_model):
    with pytest.raises(UsageError, match="paper") as error_info:
        hyperspectral.detect(make_aviris_cube(make_sea()), model=paper_model, method="default")
    assert error_info.value.parameter == "method"


def test_paper_method_requires_model():
    with pytest.raises(UsageError) as error_info:
        hyperspectral.detect(make_aviris_cube(make_sea()), method="paper")
    assert error_info.value.parameter == "model"


@pytest.mark.parametrize(
    ("model_fixture", "field_name", "invalid_entries"),
    [
        ("default_model", "members", {"forest1.txt": b"no trees"}),
        ("default_model", "parameters", {"seas": [[1, 2, 3]]}),
        ("default_model", "preprocessing", {"windows_nm": []}),
        ("default_model", "preprocessing", {"used_bands": [1]}),
        ("paper_model", "preprocessing", {"used_bands": [1] * 224}),
    ],
)
def test_inconsistent_model_is_rejected(request, model_fixture, field_name, invalid_entries):
    model = request.getfixturevalue(model_fixture)
    corrupt_model = replace(model, **{field_name: getattr(model, field_name) | invalid_entries})
    values, _ = make_spill()
    with pytest.raises(InputError, match="corrupt"):
        hyperspectral.detect(make_aviris_cube(values), model=corrupt_model)


def test_model_without_parameters_is_rejected(default_model):
    corrupt_model = replace(default_model, parameters={})
    with pytest.raises(InputError, match="corrupt"):
        hyperspectral.detect(make_aviris_cube(make_sea()), model=corrupt_model)


def test_network_scores_do_not_depend_on_tile_size(monkeypatch):
    values, _ = simulate_flight(2, size_px=224)
    cube = make_aviris_cube(values)
    expected_scores = hyperspectral.detect(cube).chart.score
    small_tile_preset = replace(PRESETS[DEFAULT_METHOD], network_tile_px=64)
    monkeypatch.setitem(PRESETS, DEFAULT_METHOD, small_tile_preset)
    scores = hyperspectral.detect(cube).chart.score
    assert np.abs(scores.astype(int) - expected_scores).max() <= 1
