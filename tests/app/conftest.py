"""The server, the browser and the pages that the app's tests share."""

import shlex
import shutil
from contextlib import ExitStack

import pytest

from slickscope.app.clients import ClientRegistry
from slickscope.app.settings import AppSettings
from slickscope.app.uploads import UploadField

from .app_page import AppPage
from .server_process import ServerProcess

CHROMIUM_OPTIONS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
]


@pytest.fixture
def clients(tmp_path):
    """A client registry without a server, with the upload field `spills`."""
    registry = ClientRegistry(tmp_path / "tmp", AppSettings(root=tmp_path / "root", upload_mb=400))
    registry.upload_fields.append(UploadField("spills", "Spills"))
    return registry


@pytest.fixture
def client(clients):
    return clients.open_client("browser-id", "page-id")


@pytest.fixture
def start_server(tmp_path):
    """A function that starts a server for one test."""
    with ExitStack() as stack:

        def start_process(*options, **keywords):
            server = ServerProcess(tmp_path, *options, **keywords)
            stack.callback(server.stop)
            return server

        yield start_process


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("server")
    (directory / "data").mkdir()
    options = ["--port", "0", "--data", "data", "--root", "datasets", "--upload-mb", "40"]
    server = ServerProcess(directory, *options)
    yield server
    server.stop()


@pytest.fixture(scope="package")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="requires Playwright")
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        pytest.skip("requires Chromium on the PATH, such as Debian's package `chromium`")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=executable, args=CHROMIUM_OPTIONS)
        yield browser
        browser.close()


@pytest.fixture(scope="package")
def shared_page(server, browser):
    app_page = AppPage(browser, server)
    yield app_page
    app_page.context.close()


@pytest.fixture
def app(shared_page):
    """The shared page. Loading one takes seconds, so tests reuse it unless they need isolation."""
    shared_page.violations.clear()
    yield shared_page
    assert shared_page.violations == []


@pytest.fixture
def open_page(server, browser):
    """A function that opens the app in a new browser context."""
    app_pages = []

    def create_page(tab_name):
        app_page = AppPage(browser, server)
        app_pages.append(app_page)
        app_page.open_tab(tab_name)
        return app_page

    yield create_page
    for app_page in app_pages:
        app_page.context.close()
    assert [violation for app_page in app_pages for violation in app_page.violations] == []


@pytest.fixture
def run_commands(run_cli, tmp_path, monkeypatch):
    """A function that runs displayed command lines in the directory of the uploaded files."""

    def run_in_directory(commands, directory=tmp_path):
        monkeypatch.chdir(directory)
        for command in commands.splitlines():
            status, _, stderr = run_cli(*shlex.split(command)[1:])
            assert status == 0, stderr
        return directory / "new-results"

    return run_in_directory
