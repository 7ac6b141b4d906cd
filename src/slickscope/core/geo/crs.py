"""Coordinate reference systems: transformations to and from WGS 84 that never use the network."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING

from slickscope.core.errors import InputError

if TYPE_CHECKING:
    import pyproj

# A CRS definition can contain a file path or a URL, which PROJ would open.
_PATH_REFERENCE = re.compile(
    r"""(?:(?:grids|init|file|model)\s*=|PARAMETERFILE|PROJ4_GRIDS)[^+\])]{0,500}[/\\]""",
    re.IGNORECASE,
)
_EXPORT_HINT = "Export the data in WGS 84 (EPSG:4326) or UTM."
_network_lock = threading.Lock()


def has_path_reference(crs: str) -> bool:
    """Return whether the definition `crs` would make PROJ open a file or a URL."""
    return _PATH_REFERENCE.search(crs) is not None


@contextmanager
def open_wgs84_transformer(crs: str) -> Iterator[pyproj.Transformer]:
    """Yield a transformer from `crs` to (longitude, latitude), for use inside the block only.

    PROJ downloads datum grids on demand if its network access is enabled, which is the default
    of the Conda build. The block runs without that access.
    """
    with _disable_proj_network():
        yield _create_wgs84_transformer(crs)


@contextmanager
def _disable_proj_network() -> Iterator[None]:
    """Disable PROJ's network access in this thread, and restore it on exit."""
    from pyproj import network

    if not network.is_network_enabled():  # type: ignore[attr-defined]
        yield
        return
    # pyproj has no setting per transformer, and its setter also changes the default for new
    # threads. The lock keeps one thread from restoring that default while another depends on it.
    with _network_lock:
        network.set_network_enabled(False)  # type: ignore[attr-defined]
        try:
            yield
        finally:
            network.set_network_enabled(True)  # type: ignore[attr-defined]


@lru_cache(maxsize=8)
def _create_wgs84_transformer(crs: str) -> pyproj.Transformer:
    import pyproj

    if has_path_reference(crs):
        raise InputError(
            f"the coordinate system names another file, which is not read. {_EXPORT_HINT}"
        )
    try:
        return pyproj.Transformer.from_crs(crs, "OGC:CRS84", always_xy=True)
    except pyproj.exceptions.ProjError:
        raise InputError(
            f"the coordinate system is unknown or does not describe Earth. {_EXPORT_HINT}"
        ) from None
