import hashlib
import inspect
import shutil
from annotationlib import Format
from dataclasses import fields, replace

import numpy as np
import pytest
from affine import Affine
from hyperspectral_builders import CRS, SMALL_CUBE, SMALL_CUBE_NM, TRANSFORM, make_spill

from slickscope import hyperspectral
from slickscope.core.errors import InputError, UsageError
from slickscope.hyperspectral import settings, structures
from slickscope.hyperspectral.spectra.wavelengths import AVIRIS_NM

PNG_SIGNATURE = b"\x89PNG"


@pytest.mark.parametrize(
    ("function_name", "settings_type"),
    [
        ("read", settings.ReadSettings),
        ("oil_evidence", settings.ReadSettings),
        ("detect", settings.DetectSettings),
        ("examine", settings.DetectSettings),
        ("train", settings.TrainSettings),
        ("evaluate", settings.EvaluateSettings),
        ("simulate", settings.SimulateSettings),
    ],
)
def test_signature_has_keyword_for_each_setting(function_name, settings_type):
    function = getattr(hyperspectral, function_name)
    parameters = inspect.signature(function, annotation_format=Format.FORWARDREF).parameters
    for setting in fields(settings_type):
        assert parameters[setting.name].kind is inspect.Parameter.KEYWORD_ONLY
        assert parameters[setting.name].default == setting.default


@pytest.mark.parametrize(
    ("parameter", "value"),
    [
        ("seed", 2.5),
        ("threshold", "high"),
        ("threshold", 2),
        ("sensor", "hyperion"),
        ("wavelengths", ["red"]),
        ("model", 3),
        ("device", "gpu"),
        ("transform", (1, 2)),
        ("crs", CRS),
    ],
)
def test_detect_rejects_invalid_argument(parameter, value):
    with pytest.raises(UsageError) as error_info:
        hyperspectral.detect(SMALL_CUBE, **{parameter: value})
    assert error_info.value.parameter == parameter


def test_array_with_transform_equals_georeferenced_file(spill_path):
    values, _ = make_spill()
    detection = hyperspectral.detect(values, sensor="aviris", transform=Affine(*TRANSFORM), crs=CRS)
    expected = hyperspectral.detect(spill_path)
    assert detection.oil_area_m2 == expected.oil_area_m2
    assert detection.slicks[0].centroid == pytest.approx(expected.slicks[0].centroid)


def test_transform_is_rejected_for_georeferenced_file(spill_path):
    with pytest.raises(UsageError) as error_info:
        hyperspectral.read(spill_path, transform=Affine(*TRANSFORM), crs=CRS)
    assert error_info.value.parameter == "transform"


def test_detection_records_digests_of_header_and_data(spill_path):
    paths = [spill_path.with_suffix(".hdr"), spill_path]
    detection = hyperspectral.detect(paths[0])
    assert [(file.name, file.sha256) for file in detection.inputs] == [
        (path.name, hashlib.sha256(path.read_bytes()).hexdigest()) for path in paths
    ]


def test_detection_records_wavelength_file_without_directory(tmp_path):
    values, _ = make_spill()
    np.savetxt(tmp_path / "bands.txt", AVIRIS_NM)
    detection = hyperspectral.detect(values, wavelengths=tmp_path / "bands.txt")
    assert detection.settings["wavelengths"] == "bands.txt"


@pytest.mark.parametrize("function_name", ["detect", "oil_evidence"])
@pytest.mark.parametrize("suffix", [".img", ".hdr"])
def test_file_replaced_during_pass_is_rejected(spill_path, monkeypatch, function_name, suffix):
    monkeypatch.setattr(structures, "BLOCK_VALUE_COUNT", 2**20)
    cube = hyperspectral.read(spill_path)
    last_rows, _ = cube.get_blocks()[-1]
    replaced_path = spill_path.with_suffix(suffix)
    copy_path = shutil.copy2(replaced_path, spill_path.with_name("copy"))

    def replace_file_before_last_block(rows):
        if rows == last_rows:
            copy_path.replace(replaced_path)
        return cube.read_raw_rows(rows)

    instrumented_cube = replace(cube, read_raw_rows=replace_file_before_last_block)
    with pytest.raises(InputError, match=f"{replaced_path.name} changed"):
        getattr(hyperspectral, function_name)(instrumented_cube)


@pytest.mark.parametrize("source_type", ["array", "cube", "path"])
def test_spectrum_functions_accept_source_type(tmp_path, source_type):
    np.save(tmp_path / "a.npy", SMALL_CUBE)
    sources = {
        "array": SMALL_CUBE,
        "cube": hyperspectral.read(SMALL_CUBE),
        "path": str(tmp_path / "a.npy"),
    }
    table = hyperspectral.pixel_spectrum(sources[source_type], 5, 2, wavelengths=SMALL_CUBE_NM)
    assert table["band"].tolist() == [1, 2, 3, 4, 5, 6]
    assert table["wavelength_nm"].tolist() == SMALL_CUBE_NM
    assert table["value"].tolist() == SMALL_CUBE[2, 5].tolist()
    assert hyperspectral.plot_spectrum(sources[source_type], 5, 2).startswith(PNG_SIGNATURE)


@pytest.mark.parametrize(("column", "row", "parameter"), [(9, 0, "column"), (0, -1, "row")])
def test_pixel_spectrum_rejects_out_of_range_index(column, row, parameter):
    with pytest.raises(UsageError) as error_info:
        hyperspectral.pixel_spectrum(SMALL_CUBE, column, row)
    assert error_info.value.parameter == parameter
