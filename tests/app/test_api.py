"""`slickscope.app.serve`."""

import os
import signal
import socket

import pytest

from slickscope import app
from slickscope.core.errors import InputError, SlickscopeError, UsageError


@pytest.mark.parametrize(
    ("parameter", "value"),
    [
        ("host", None),
        ("port", "7860"),
        ("port", 70_000),
        ("data", 3),
        ("upload_mb", 2.5),
        ("password", 1234),
        ("on_start", "print"),
    ],
)
def test_serve_rejects_invalid_argument(parameter, value):
    with pytest.raises(UsageError) as error:
        app.serve(**{parameter: value})
    assert error.value.parameter == parameter


def test_serve_rejects_missing_data_directory(tmp_path):
    with pytest.raises(InputError) as error:
        app.serve(data=tmp_path / "missing")
    assert error.value.parameter == "data"


def test_serve_reports_port_in_use():
    pytest.importorskip("uvicorn", reason="requires the `app` extra")
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        pytest.raises(SlickscopeError) as error,
    ):
        app.serve(port=listener.getsockname()[1])
    assert error.value.parameter == "port"


def test_serve_restores_environment_and_signal_handler(tmp_path, monkeypatch):
    uvicorn = pytest.importorskip("uvicorn", reason="requires the `app` extra")
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    monkeypatch.delenv("GRADIO_ANALYTICS_ENABLED", raising=False)
    original_environment = dict(os.environ)
    original_handler = signal.getsignal(signal.SIGHUP)
    environment_while_serving = {}

    def interrupt_server(server, sockets):
        environment_while_serving.update(os.environ)
        raise KeyboardInterrupt

    # The real `run` cannot start its event loop in a thread that already runs Playwright's.
    monkeypatch.setattr(uvicorn.Server, "run", interrupt_server)
    app.serve(port=0, root=tmp_path)

    assert environment_while_serving["GRADIO_ANALYTICS_ENABLED"] == "False"
    assert environment_while_serving["GRADIO_TEMP_DIR"] != str(tmp_path)
    assert dict(os.environ) == original_environment
    assert signal.getsignal(signal.SIGHUP) is original_handler
