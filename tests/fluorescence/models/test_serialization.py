import zipfile
from dataclasses import replace

import numpy as np
import pytest

from slickscope import fluorescence
from slickscope.core.errors import InputError

FORMAT_1_ARRAYS = {
    *("measurement", "sample", "label", "thickness_um", "proportion", "excitation_nm"),
    *("intensity", "guessed"),
}
FORMAT_1_DESIGN_KEYS = {
    "default": ["bins", "slope", "level", "floor", "sharpness", "ridge"],
    "paper": ["pair", "views"],
}


def test_model_file_round_trips_without_pickle(model, query, tmp_path):
    path = tmp_path / "model.zip"
    model.save(path)
    with zipfile.ZipFile(path) as archive:
        for name in set(archive.namelist()) - {"card.json"}:
            np.load(archive.open(name), allow_pickle=False)
    assert (
        fluorescence.identify(query, path).get_rows()
        == fluorescence.identify(query, model).get_rows()
    )


def test_model_keeps_names_of_format_1(model):
    assert set(model.members) == {f"{name}.npy" for name in FORMAT_1_ARRAYS}
    assert list(model.parameters["design"]) == FORMAT_1_DESIGN_KEYS[model.method]


@pytest.mark.parametrize("field_name", ["members", "bands", "parameters"])
def test_corrupt_model_is_rejected(model, query, field_name):
    corrupt_values = {
        "members": {**model.members, "sample.npy": b"invalid"},
        "bands": model.bands[1:],
        "parameters": {**model.parameters, "design": {"unknown_key": 1}},
    }
    corrupt_model = replace(model, **{field_name: corrupt_values[field_name]})
    with pytest.raises(InputError, match="corrupt"):
        fluorescence.identify(query, corrupt_model)
