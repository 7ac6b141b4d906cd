"""The adapter for rembg, which the paper uses to extract a spill (its equations 1 to 3)."""

import logging
from collections.abc import Callable
from functools import cache
from importlib import import_module
from threading import Lock

import numpy as np

from slickscope.core.arrays import UInt8Array
from slickscope.core.errors import SlickscopeError, require_extra
from slickscope.photo.presets import get_preset

MODEL_NAME = "u2net"  # the license of rembg's default model forbids commercial use
_SESSION_LOCK = Lock()  # prevents concurrent downloads

logger = logging.getLogger(__name__)


def get_matting_function(method: str) -> Callable[[UInt8Array], UInt8Array] | None:
    """Return the function with which `method` labels an unlabelled photo, if it has one."""
    return predict_alpha_matte if get_preset(method).uses_rembg else None


def predict_alpha_matte(pixels: UInt8Array) -> UInt8Array:
    """Predict an alpha matte from 0 to 255. rembg reports a foreground even on oil-free water."""
    # rembg imports ONNX Runtime, whose telemetry is disabled only if our adapter imports it first.
    import_module("slickscope.segmentation.inference.runtime")
    with require_extra("matting"):
        from rembg import remove
    with _SESSION_LOCK:
        session = _load_session()
    return np.asarray(remove(pixels, session=session, only_mask=True), np.uint8)


@cache
def _load_session() -> object:
    from rembg import new_session
    from rembg.sessions.u2net import U2netSession

    if not U2netSession.resolve_existing(f"{MODEL_NAME}.onnx"):
        logger.warning("Downloading rembg's %s from GitHub, once.", MODEL_NAME)
    try:
        return new_session(MODEL_NAME)
    except OSError as error:
        raise SlickscopeError(
            f"rembg could not download its {MODEL_NAME} model ({type(error).__name__}). Connect to "
            "the internet once, or outline the spill from a box with the default method."
        ) from error
