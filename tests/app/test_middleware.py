"""Authentication, origin checks and the route allowlist."""

from http import HTTPStatus

import pytest

from .app_page import AppPage

PASSWORD = "sjö:fart"


def test_non_loopback_host_header_is_rejected(app, server):
    response = app.context.request.get(server.url, headers={"Host": "elsewhere.test"})
    assert response.status == HTTPStatus.FORBIDDEN


def test_cross_site_post_is_rejected(app, server):
    url = f"{server.url}/gradio_api/queue/join"
    response = app.context.request.post(url, headers={"Sec-Fetch-Site": "cross-site"})
    assert response.status == HTTPStatus.FORBIDDEN


@pytest.mark.parametrize(
    "route", ["monitoring", "runs", "gradio_api/monitoring", "gradio_api/upload"]
)
def test_unlisted_gradio_route_is_not_found(app, server, route):
    assert app.context.request.get(f"{server.url}/{route}").status == HTTPStatus.NOT_FOUND


def test_password_protects_all_routes_and_shutdown_deletes_uploads(start_server, browser):
    """One test covers both, because starting a server takes seconds."""
    server = start_server("--port", "0", SLICKSCOPE_PASSWORD=PASSWORD)
    with browser.new_context(http_credentials={"username": "x", "password": "wrong"}) as context:
        for route in ("", "config", "gradio_api/queue/data", "files/a/b"):
            assert context.request.get(f"{server.url}/{route}").status == HTTPStatus.UNAUTHORIZED

    app = AppPage(browser, server, http_credentials={"username": "x", "password": PASSWORD})
    with app.context:
        app.upload_bytes("scans", "a.pol", b"scan")
        assert list(server.temporary_directory.rglob("a.pol"))
        assert app.violations == []
        server.stop()
    assert server.process.returncode == 0
    assert not list(server.temporary_directory.iterdir())
    assert server.log_path.read_text() == ""
