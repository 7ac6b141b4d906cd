"""The public function of the web app."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from slickscope.app.settings import PASSWORD_VARIABLE, AppSettings, is_loopback
from slickscope.core.errors import InputError, UsageError, require_extra
from slickscope.core.io.paths import PathLike
from slickscope.core.validation import validate_arguments


@validate_arguments
def serve(
    *,
    host: str = AppSettings.host,
    port: int = AppSettings.port,
    data: PathLike | None = AppSettings.data,
    root: PathLike = AppSettings.root,
    upload_mb: int = AppSettings.upload_mb,
    password: str | None = None,
    on_start: Callable[[str], object] = print,
) -> None:
    """Serve the web app until the process is interrupted.

    Environment variables that the server sets are restored on return.

    Parameters
    ----------
    host
        The address to listen on. A non-loopback address requires `password`.
    port
        The TCP port. 0 selects a free port.
    data
        A directory of hyperspectral cubes that users can select without uploading them.
    root
        The parent of the synthesis studio's output directories.
    upload_mb
        Maximum decompressed size of one client's uploads, in MB.
    password
        The password that every request must send by HTTP Basic authentication, with any user name.
    on_start
        Called with the app's URL once the server accepts connections. It must not block.

    Raises
    ------
    UsageError
        If an argument is invalid, or `host` requires a password and there is none.
    InputError
        If `data` is not a directory.
    SlickscopeError
        If the `app` extra is not installed, or the address is unavailable.
    """
    settings = AppSettings.from_arguments(locals())
    if not password and not is_loopback(settings.host):
        # Not in backticks, which the CLI would render as an option that does not exist.
        raise UsageError(
            f"`host` {settings.host} is not a loopback address, so it requires a password. Set "
            f"{PASSWORD_VARIABLE} or enter one at the prompt; in Python, pass it to serve()."
        )
    if settings.data and not Path(settings.data).is_dir():
        raise InputError(f"`data`: expected a directory, got {settings.data}.")
    with _preserve_environment():
        with require_extra("app"):
            from slickscope.app.server import run_server

        run_server(settings, password, on_start)


@contextmanager
def _preserve_environment() -> Iterator[None]:
    """Restore `os.environ` on exit. Gradio and other libraries modify it, some on import."""
    original_environment = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - original_environment.keys():
            del os.environ[name]
        os.environ.update(original_environment)
