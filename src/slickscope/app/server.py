"""The HTTP server: startup, shutdown and the lifetime of its temporary directory."""

import os
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import override

import gradio as gr
import uvicorn
from fastapi import FastAPI

from slickscope.app.clients import ClientRegistry
from slickscope.app.middleware import AccessControlMiddleware
from slickscope.app.page import build_page, build_theme
from slickscope.app.rendering import STATIC_DIRECTORY, read_static_file
from slickscope.app.routes import FileRoutes
from slickscope.app.settings import AppSettings
from slickscope.core.errors import SlickscopeError

SHUTDOWN_TIMEOUT_S = 2  # for open connections; running jobs are awaited without a timeout
WILDCARD_HOSTS = ("0.0.0.0", "::")


def run_server(
    settings: AppSettings, password: str | None, on_start: Callable[[str], object]
) -> None:
    """Serve until interrupted, wait for running jobs, and delete the clients' files.

    This sets environment variables for Gradio. The caller restores them.
    """
    with (
        _open_listener(settings.host, settings.port) as listener,
        TemporaryDirectory(prefix="slickscope-") as temporary_directory,
        _configure_gradio(temporary_directory),
    ):
        clients = ClientRegistry(Path(temporary_directory), settings)
        page = build_page(clients)
        config = uvicorn.Config(
            AccessControlMiddleware(_build_application(page, clients), password),
            log_level="critical",
            ws="none",
            timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_S,
        )
        url = _format_url(settings.host, port=listener.getsockname()[1])
        server = _AppServer(config, page, clients, on_start=lambda: on_start(url))
        try:
            with suppress(KeyboardInterrupt), _stop_on_hangup(server):
                server.run([listener])
        finally:
            clients.close_all_clients()
            clients.wait_until_empty()


class _AppServer(uvicorn.Server):
    """A Uvicorn server that reports its startup and disconnects open pages on shutdown."""

    def __init__(
        self,
        config: uvicorn.Config,
        page: gr.Blocks,
        clients: ClientRegistry,
        on_start: Callable[[], object],
    ) -> None:
        super().__init__(config)
        self._page = page
        self._clients = clients
        self._on_start = on_start

    @override
    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_start()

    @override
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._clients.close_all_clients()
        self._page.app.stop_event.set()  # ends the heartbeat streams, which would block shutdown
        await super().shutdown(sockets)


def _build_application(page: gr.Blocks, clients: ClientRegistry) -> FastAPI:
    application = FastAPI(openapi_url=None)
    application.include_router(FileRoutes(clients).build_router())
    gr.mount_gradio_app(
        application,
        page,
        "/",
        footer_links=[],
        run_history=False,
        enable_monitoring=False,
        show_error=False,
        ssr_mode=False,
        mcp_server=False,
        theme=build_theme(),
        css=read_static_file("app.css"),
        favicon_path=str(STATIC_DIRECTORY / "icon.svg"),
    )
    return application


@contextmanager
def _configure_gradio(temporary_directory: str) -> Iterator[None]:
    """Disable Gradio's analytics and redirect its files to `temporary_directory`."""
    os.environ.update(GRADIO_TEMP_DIR=temporary_directory, GRADIO_ANALYTICS_ENABLED="False")
    # `gradio.routes` read GRADIO_TEMP_DIR into this global when it was imported.
    module_globals = vars(gr.routes)
    previous_directory = module_globals["DEFAULT_TEMP_DIR"]
    module_globals["DEFAULT_TEMP_DIR"] = temporary_directory
    try:
        yield
    finally:
        module_globals["DEFAULT_TEMP_DIR"] = previous_directory


@contextmanager
def _stop_on_hangup(server: uvicorn.Server) -> Iterator[None]:
    """Treat SIGHUP as Ctrl-C, so that closing the terminal also deletes the temporary files."""
    with ExitStack() as stack:
        # Windows has no SIGHUP, and only the main thread can set a handler.
        with suppress(AttributeError, ValueError):
            previous_handler = signal.signal(
                signal.SIGHUP, lambda *_: server.handle_exit(signal.SIGINT, None)
            )
            stack.callback(signal.signal, signal.SIGHUP, previous_handler)
        yield


def _open_listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise SlickscopeError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Change `port` or `host`."
        ) from None
    # Nagle's algorithm would delay every update of the studio's preview.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _format_url(host: str, port: int) -> str:
    hostname = socket.gethostname() if host in WILDCARD_HOSTS else host
    is_ipv6 = ":" in hostname
    return f"http://[{hostname}]:{port}" if is_ipv6 else f"http://{hostname}:{port}"
