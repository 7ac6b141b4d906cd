import inspect
import json
from dataclasses import fields

import pytest

from slickscope import fluorescence
from slickscope.core.errors import UsageError
from slickscope.core.settings import METHODS
from slickscope.fluorescence import settings


@pytest.mark.parametrize(
    ("function_name", "settings_type"),
    [
        ("read", settings.ReadSettings),
        ("convert", settings.ReadSettings),
        ("train", settings.TrainSettings),
        ("identify", settings.IdentifySettings),
        ("match", settings.MatchSettings),
        ("evaluate", settings.EvaluateSettings),
        ("simulate", settings.SimulateSettings),
    ],
)
def test_signature_has_keyword_for_every_setting(function_name, settings_type):
    function = getattr(fluorescence, function_name)
    defaults = inspect.unwrap(function).__kwdefaults__
    expected = {setting.name: setting.default for setting in fields(settings_type)}
    assert expected.items() <= defaults.items()


def test_every_method_has_preset():
    assert set(settings.PRESETS) == set(METHODS)


@pytest.mark.parametrize(
    ("parameter", "value"),
    [
        ("grid", "600,300,1"),
        ("scale_exposure", "no"),
        ("seed", 2.5),
        ("method", "other"),
        ("pair", "tree-knn"),  # requires the paper's method
        ("views", "thickness,proportion"),  # requires the paper's method
        ("dark", "dark.txt"),  # applies only to files
    ],
)
def test_train_error_names_invalid_parameter(library, parameter, value):
    with pytest.raises(UsageError) as error:
        fluorescence.train(library, **{parameter: value})
    assert error.value.parameter == parameter


def test_convert_rejects_none(tmp_path):
    with pytest.raises(UsageError) as error:
        fluorescence.convert(None, tmp_path / "a.csv")
    assert error.value.parameter == "inputs"


def test_write_rejects_other_result_type(library, tmp_path):
    with pytest.raises(UsageError) as error:
        fluorescence.write(library, tmp_path / "result")
    assert error.value.parameter == "result"


def test_outputs_store_input_names_without_directories(library, tmp_path):
    table_path = tmp_path / "library.csv"
    dark_path = tmp_path / "dark.csv"
    fluorescence.write_table(library, table_path)
    dark_path.write_text("340,0.1\n500,0.2\n660,0.1\n")

    model = fluorescence.train(table_path, dark=dark_path)
    fluorescence.write(
        fluorescence.identify(table_path, model, dark=dark_path), tmp_path / "result"
    )
    evaluation = fluorescence.evaluate(table_path, model, dark=dark_path)

    result = json.loads((tmp_path / "result/result.json").read_text())
    for inputs in (model.training_data, result["inputs"], evaluation.scores["inputs"]):
        assert [entry["path"] for entry in inputs] == ["library.csv", "dark.csv"]
    assert result["settings"]["dark"] == evaluation.settings["dark"] == "dark.csv"
