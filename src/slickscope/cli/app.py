"""The `slickscope app` command."""

import os
import sys
import webbrowser
from dataclasses import asdict
from getpass import getpass
from threading import Thread
from typing import Annotated

import typer

from slickscope import app
from slickscope.app.settings import PASSWORD_VARIABLE, AppSettings, is_loopback
from slickscope.cli.options import with_settings


@with_settings(AppSettings)
def serve(
    *,
    open_browser: Annotated[
        bool, typer.Option("--open", help="Open the app in a browser.")
    ] = False,
    settings: AppSettings,
) -> None:

    def announce_url(url: str) -> None:
        print(f"Slickscope is running at {url}  (press Ctrl-C to stop)", flush=True)
        if open_browser:
            # With some browsers, `webbrowser.open` blocks until they exit.
            Thread(target=webbrowser.open, args=[url], daemon=True).start()

    app.serve(password=_read_password(settings.host), on_start=announce_url, **asdict(settings))


def _read_password(host: str) -> str | None:
    """Read the password from the environment, or prompt for it if `host` requires one.

    There is no option for it, because other users can read a process's arguments.
    """
    password = os.environ.get(PASSWORD_VARIABLE)
    if not password and not is_loopback(host) and sys.stdin.isatty():
        return getpass("Password for the app's users: ")
    return password
