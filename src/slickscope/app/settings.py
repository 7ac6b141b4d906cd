"""Settings of `slickscope app`. This module has no third-party imports, so `--help` is fast."""

import os
from dataclasses import dataclass
from ipaddress import ip_address

from slickscope.core.io.paths import PathLike
from slickscope.core.settings import Settings, declare_option

PASSWORD_VARIABLE = "SLICKSCOPE_PASSWORD"


@dataclass(frozen=True, kw_only=True)
class AppSettings(Settings):
    """The server's address, directories and upload limit."""

    host: str = declare_option(
        "127.0.0.1",
        "The address to listen on. A non-loopback address requires a password, from "
        f"{PASSWORD_VARIABLE} or a prompt.",
        metavar="ADDRESS",
    )
    port: int = declare_option(
        7860, "The TCP port. 0 selects a free port.", low=0, high=65_535, metavar="P"
    )
    data: PathLike | None = declare_option(
        None,
        "A directory of cubes that users can select without uploading them.",
        parse=os.fspath,
        metavar="DIR",
    )
    root: PathLike = declare_option(
        "slickscope-output",
        "The parent of the studio's output directories.",
        parse=os.fspath,
        metavar="DIR",
    )
    upload_mb: int = declare_option(
        2000, "Maximum decompressed size of one client's uploads, in MB.", low=1, metavar="N"
    )


def is_loopback(host: str) -> bool:
    """Return whether `host` is `localhost` or a loopback address. Names are not resolved."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
