"""The `slickscope app` command, including the manual's examples."""

import os
import re
import shlex
import socket
import subprocess
import sys
from base64 import b64encode
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from unittest.mock import Mock
from urllib.parse import urlsplit

import pytest

from slickscope.app.settings import AppSettings

from .app_page import wait_until

MANUAL = (Path(__file__).parents[2] / "docs/app.md").read_text(encoding="utf-8")
LOCAL_COMMAND, SHARING_COMMAND = re.findall(r"^slickscope app\b.*", MANUAL, re.MULTILINE)
# Blocks until it has loaded the page, as a text-mode browser does.
FAKE_BROWSER_SCRIPT = f"""#!{sys.executable}
import http.client, sys
connection = http.client.HTTPConnection(sys.argv[1].removeprefix("http://"), timeout=30)
connection.request("GET", "/")
print("browser status", connection.getresponse().status)
"""


def request_status(port, password):
    credentials = b64encode(f"user:{password}".encode()).decode()
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("HEAD", "/", headers={"Authorization": f"Basic {credentials}"})
        return connection.getresponse().status


@pytest.fixture
def run_server_mock(monkeypatch):
    """Replaces the server, so that a test with a non-loopback host never listens on it."""
    pytest.importorskip("uvicorn", reason="requires the `app` extra")
    mock = Mock()
    monkeypatch.setattr("slickscope.app.server.run_server", mock)
    return mock


def test_manual_command_serves_page_and_opens_browser(start_server, tmp_path):
    try:
        socket.create_server(("127.0.0.1", AppSettings.port)).close()
    except OSError:
        pytest.skip("the default port is in use")
    browser_path = tmp_path / "browser"
    browser_path.write_text(FAKE_BROWSER_SCRIPT)
    browser_path.chmod(0o700)
    assert "--open" in LOCAL_COMMAND
    server = start_server(*shlex.split(LOCAL_COMMAND)[2:], BROWSER=str(browser_path))
    assert server.url == "http://127.0.0.1:7860"
    assert server.process.stdout.readline() == "browser status 200\n"


def test_manual_sharing_command_passes_settings_and_password(run_cli, monkeypatch):
    serve_mock = Mock()
    monkeypatch.setattr("slickscope.app.serve", serve_mock)
    monkeypatch.setenv("SLICKSCOPE_PASSWORD", "secret")
    status, _, _ = run_cli(*shlex.split(SHARING_COMMAND)[1:])
    assert status == 0
    keywords = serve_mock.call_args.kwargs
    assert keywords["host"] == "0.0.0.0"
    assert keywords["data"] == "/srv/flights"
    assert keywords["password"] == "secret"


def test_non_loopback_host_requires_password(run_cli, run_server_mock, monkeypatch):
    monkeypatch.delenv("SLICKSCOPE_PASSWORD", raising=False)
    status, _, stderr = run_cli("app", "--host", "0.0.0.0")
    assert status == 2
    assert "--host" in stderr
    assert "password" in stderr
    run_server_mock.assert_not_called()


def test_password_prompt_does_not_echo(start_server):
    controller_fd, terminal_fd = os.openpty()
    # The system resolves 127.1 to 127.0.0.1, but the app does not recognize it as loopback.
    options = ["--host", "127.1", "--port", "0"]
    server = start_server(*options, stdin=terminal_fd, SLICKSCOPE_PASSWORD="")
    wait_until(lambda: "Password" in server.log_path.read_text(), server.log_path.read_text)
    os.write(controller_fd, "sjö fart\n".encode())

    port = urlsplit(server.url).port
    assert request_status(port, "sjö fart") == HTTPStatus.OK
    assert request_status(port, "") == HTTPStatus.UNAUTHORIZED
    # An echoed password would precede this marker in the terminal's output.
    os.write(terminal_fd, b"marker")
    assert os.read(controller_fd, 100) == b"marker"
    os.close(controller_fd)
    os.close(terminal_fd)


def test_missing_extra_reports_install_command():
    script = (
        "import sys; sys.modules['gradio'] = None; from slickscope.cli import main; main(['app'])"
    )
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert process.returncode == 1
    assert 'pip install ".[app]"' in process.stderr


def test_help_imports_neither_gradio_nor_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "slickscope", "app", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--upload-mb" in process.stdout
    assert not {"gradio", "numpy"} & set(process.stderr.split())
