"""Export PyTorch networks to ONNX, and read their weights back for fine-tuning."""

import io
import math
import warnings

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

OPSET_VERSION = 18
TRACING_SIZE = (64, 64)  # (width, height) of the example input if the image size is dynamic
MAX_FLOAT32_ELEMENT_COUNT = 2048  # larger weight tensors are stored as float16
FLOAT16_SUFFIX = ".half"  # appended to the name of such a tensor


def export_onnx(
    network: torch.nn.Module,
    channel_count: int,
    output_names: list[str],
    image_size: tuple[int, int] | None = None,
) -> bytes:
    """Return `network` as an ONNX model for images of `image_size` (width, height), or any size.

    `network` is moved to the CPU and left in evaluation mode.
    """
    width, height = image_size or TRACING_SIZE
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter takes about a second and records no file system paths.
        torch.onnx.export(
            network.cpu().eval(),
            (torch.zeros(1, channel_count, height, width),),
            buffer,  # type: ignore[arg-type]
            input_names=["images"],
            output_names=output_names,
            dynamic_axes=None if image_size else {"images": {2: "rows", 3: "columns"}},
            opset_version=OPSET_VERSION,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    _store_weights_as_float16(model.graph)
    return bytes(model.SerializeToString())


def read_graph_weights(graph: onnx.GraphProto) -> dict[str, torch.Tensor]:
    """Return the float32 weights of an exported `graph` by name."""
    weights = {}
    for initializer in graph.initializer:
        name = initializer.name.removesuffix(FLOAT16_SUFFIX)
        weights[name] = torch.tensor(numpy_helper.to_array(initializer)).float()
    # The exporter stores equal tensors once, and references them through Identity nodes.
    for node in graph.node:
        if node.op_type == "Identity":
            weights[node.output[0]] = weights[node.input[0]]
    return weights


def _store_weights_as_float16(graph: onnx.GraphProto) -> None:
    """Convert the large weight tensors to float16, and insert nodes that cast them to float32."""
    for initializer in graph.initializer:
        is_large = math.prod(initializer.dims) > MAX_FLOAT32_ELEMENT_COUNT
        if is_large and initializer.data_type == onnx.TensorProto.FLOAT:
            name = initializer.name
            values = numpy_helper.to_array(initializer).astype(np.float16)
            initializer.CopyFrom(numpy_helper.from_array(values, name + FLOAT16_SUFFIX))
            cast = helper.make_node("Cast", [initializer.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)
