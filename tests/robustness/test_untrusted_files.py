"""No model or data file can execute code, or cause another file or URL to be read."""

import io
import json
import re
from dataclasses import replace

import h5py
import numpy as np
import pytest
import rasterio
from hyperspectral_builders import write_mat73

from slickscope import hyperspectral, radar
from slickscope.core.errors import InputError
from slickscope.core.io.geojson import read_polygons
from slickscope.core.model_files import load_model
from slickscope.hyperspectral.io import envi
from slickscope.hyperspectral.models.forest import Forest
from slickscope.radar.models.detector import WEIGHTS_DIRECTORY

VALUES = np.random.default_rng(0).integers(1, 255, (40, 40, 6)).astype("u1")
VRT_TEMPLATE = """<VRTDataset rasterXSize="40" rasterYSize="40">
<VRTRasterBand dataType="Byte" band="1">
<SimpleSource><SourceFilename>{}</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>"""


def write_tiff(path, **overview_tags):
    georeference = {"crs": "EPSG:32631", "transform": rasterio.Affine(5, 0, 5e5, 0, -5, 6e6)}
    with rasterio.open(path, "w", "GTiff", 40, 40, 6, dtype="uint8", **georeference) as file:
        file.write(VALUES.transpose(2, 0, 1))
        file.update_tags(ns="OVERVIEWS", **overview_tags)
    return path


def test_object_array_is_never_unpickled(tmp_path):
    class FileCreatingPickle:
        def __reduce__(self):
            return open, (str(tmp_path / "unpickled"), "w")

    file = io.BytesIO()
    np.save(file, np.full((40, 40, 6), FileCreatingPickle()))
    (tmp_path / "a.npy").write_bytes(file.getvalue())
    model = load_model(WEIGHTS_DIRECTORY / "map.zip", "radar")
    replace(model, members={"a.npy": file.getvalue()}).save(tmp_path / "model.zip")
    for read_file in (radar.read, hyperspectral.read):
        with pytest.raises(InputError, match="array of numbers"):
            read_file(tmp_path / "a.npy")
    with pytest.raises(InputError, match=r"member a\.npy"):
        load_model(tmp_path / "model.zip", "radar")
    assert not (tmp_path / "unpickled").exists()


@pytest.mark.parametrize("defect", ["external data", "custom operator", "other input", "no image"])
def test_unsupported_network_is_rejected(tmp_path, monkeypatch, defect):
    onnx = pytest.importorskip("onnx")
    monkeypatch.chdir(tmp_path)
    model = load_model(WEIGHTS_DIRECTORY / "map.zip", "radar")
    network = onnx.load_from_string(model.members["network.onnx"])
    if defect == "external data":
        onnx.save(network, "external.onnx", save_as_external_data=True, location="weights")
    elif defect == "custom operator":
        network.graph.node[-1].domain = "ai.onnx.contrib"
        network.graph.node[-1].op_type = "PyOp"
    else:
        element_type = onnx.TensorProto.INT64 if defect == "other input" else onnx.TensorProto.FLOAT
        inputs_and_outputs = [
            [onnx.helper.make_tensor_value_info(name, element_type, None)] for name in "xy"
        ]
        node = onnx.helper.make_node("ReduceSum", ["x"], ["y"], keepdims=0)
        network.graph.CopyFrom(onnx.helper.make_graph([node], "sum", *inputs_and_outputs))
    modified_model = replace(model, members={"network.onnx": network.SerializeToString()})
    with pytest.raises(InputError, match="network"):
        radar.detect(VALUES[..., 0], model=modified_model)


@pytest.mark.parametrize(
    "invalid_field",
    ["left_child=0", "right_child=99999999", "split_feature=99999999", "decision_type=1"],
)
def test_forest_with_invalid_index_is_rejected(rng, invalid_field):
    features = rng.random((200, 3))
    is_oil = features[:, 0] > 0.5
    forest = Forest.fit(features, is_oil, "scene", 0)
    assert np.mean((forest.predict_scores(features) > 127) == is_oil) > 0.8
    text = re.sub(invalid_field.partition("=")[0] + r"=-?\d+", invalid_field, forest.parts[0])
    with pytest.raises(InputError, match="corrupt"):
        Forest((text,)).predict_scores(features)


@pytest.mark.parametrize("reference_type", ["link", "storage"])
def test_mat_file_cannot_reference_another_file(tmp_path, reference_type):
    external_path = tmp_path / "other.mat"
    write_mat73(external_path, img=VALUES)
    external_dataset = {"shape": (6, 4, 4), "dtype": "u1", "external": str(external_path)}
    write_mat73(
        tmp_path / "a.mat",
        img=h5py.ExternalLink(external_path, "img")
        if reference_type == "link"
        else external_dataset,
    )
    with pytest.raises(InputError, match="no numbers"):
        hyperspectral.read(tmp_path / "a.mat")


@pytest.mark.parametrize("read_file", [radar.read, hyperspectral.read])
@pytest.mark.parametrize("name", ["a.tif", "a.tif.ovr", "a.tif.msk", "a.tif.MSK"])
def test_vrt_named_as_tiff_or_sidecar_is_rejected(tmp_path, name, read_file):
    write_tiff(tmp_path / "a.tif")
    (tmp_path / name).write_text(VRT_TEMPLATE.format(write_tiff(tmp_path / "other.tif")))
    with pytest.raises(InputError, match=f"not a TIFF.*{name}"):
        read_file(tmp_path / "a.tif")


def test_tiff_mask_sidecar_is_read_but_external_overviews_are_rejected(tmp_path):
    path = write_tiff(tmp_path / "a.tif")
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False), rasterio.open(path, "r+") as file:
        file.write_mask(VALUES[..., 1] > 100)
    assert (radar.read(path).valid_mask == (VALUES[..., 1] > 100)).all()
    with pytest.raises(InputError, match="names another file"):
        radar.read(write_tiff(tmp_path / "b.tif", OVERVIEW_FILE=path))


def test_envi_header_cannot_select_its_data_file(tmp_path):
    envi.write_cube(tmp_path / "other.img", VALUES // 2, {})
    external_paths = dict.fromkeys(["data file", "dem file", "geo points"], tmp_path / "other.img")
    envi.write_cube(tmp_path / "a.img", VALUES, external_paths)
    assert (hyperspectral.read(tmp_path / "a.hdr").read() == VALUES).all()


@pytest.mark.parametrize(
    "crs", ["+proj=longlat +ellps=bessel +nadgrids={}", "+init={}:1", "+proj=tinshift +file={}"]
)
def test_crs_cannot_reference_a_file(tmp_path, crs):
    polygon = {"type": "Polygon", "coordinates": [[[0, 0], [1, 0], [1, 1], [0, 0]]]}
    crs_member = {"properties": {"name": crs.format(tmp_path / "grid")}}
    (tmp_path / "a.json").write_text(json.dumps({**polygon, "crs": crs_member}))
    with pytest.raises(InputError, match="names another file"):
        read_polygons(tmp_path / "a.json")
