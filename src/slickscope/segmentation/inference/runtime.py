"""The adapter for ONNX Runtime."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from threading import Lock

import numpy as np

from slickscope.core.arrays import AnyArray, Float32Array
from slickscope.core.errors import InputError
from slickscope.core.execution.devices import select_gpu_index
from slickscope.core.execution.thread_limits import get_cpu_count


@contextmanager
def _set_default_environment_variable(name: str, value: str) -> Iterator[None]:
    """Set the variable `name` to `value` within the context, unless it is already set."""
    if name in os.environ:
        yield
        return
    os.environ[name] = value
    try:
        yield
    finally:
        del os.environ[name]


# ONNX Runtime starts its telemetry on import, before `disable_telemetry_events` can be called.
with _set_default_environment_variable("ORT_DISABLE_TELEMETRY", "1"):
    import onnxruntime

type GraphRunner = Callable[[Float32Array], list[AnyArray]]

CUDA_PROVIDER = "CUDAExecutionProvider"
CPU_PROVIDER = "CPUExecutionProvider"
NO_GPU_REMEDY = "ONNX Runtime cannot use a GPU. Install onnxruntime-gpu instead of onnxruntime."
LOG_SEVERITY_FATAL = 4
MAX_CACHED_SESSIONS = 4
MIN_OUTPUT_DIMENSIONS = 3  # a batch axis and two more

_SESSION_LOCK = Lock()


def load_graph(graph: bytes, device: str = "auto") -> GraphRunner:
    """Return a function that runs the ONNX `graph` on (batch, channels, rows, columns) images.

    The function uses the CPU budget of the thread that calls it.
    """
    input_name = _get_session(graph, device).get_inputs()[0].name

    def run_graph(images: Float32Array) -> list[AnyArray]:
        session = _get_session(graph, device)
        try:
            outputs = list(session.run(None, {input_name: images}))
        except Exception as error:  # ONNX Runtime's errors have no narrower base class
            raise InputError(
                f"the model's network cannot be run on an input of shape {images.shape} ({error})."
            ) from None
        if np.ndim(outputs[0]) < MIN_OUTPUT_DIMENSIONS:
            raise InputError(
                f"the model's network returns shape {np.shape(outputs[0])}, expected a score map. "
                "Train it again."
            )
        return outputs

    return run_graph


def _get_session(graph: bytes, device: str) -> onnxruntime.InferenceSession:
    with _SESSION_LOCK:
        return _create_session(graph, get_cpu_count(), device)


@lru_cache(maxsize=MAX_CACHED_SESSIONS)
def _create_session(graph: bytes, thread_count: int, device: str) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    has_cuda = CUDA_PROVIDER in onnxruntime.get_available_providers()
    gpu_index = select_gpu_index(device, is_available=has_cuda, remedy=NO_GPU_REMEDY)
    gpu_providers = [] if gpu_index is None else [(CUDA_PROVIDER, {"device_id": gpu_index})]
    options = _build_session_options(thread_count)
    try:
        session = onnxruntime.InferenceSession(graph, options, [*gpu_providers, CPU_PROVIDER])
    except Exception as error:  # ONNX Runtime's errors have no narrower base class
        raise InputError(f"the model's network is corrupt ({error}). Train it again.") from None
    if not session.get_inputs():
        raise InputError("the model's network is corrupt (it has no input). Train it again.")
    # ONNX Runtime falls back to the CPU without an error, so check the provider that it selected.
    uses_cuda = CUDA_PROVIDER in session.get_providers()
    select_gpu_index(device, is_available=uses_cuda, remedy=NO_GPU_REMEDY)
    return session


def _build_session_options(thread_count: int) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count
    options.log_severity_level = LOG_SEVERITY_FATAL
    # Threads that spin between runs would starve OpenCV's threads.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # A graph can reference external weight files. No path resolves under the null device.
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", os.devnull
    )
    return options
