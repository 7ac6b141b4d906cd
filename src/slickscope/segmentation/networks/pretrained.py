"""Download pretrained timm models from the Hugging Face Hub, and load them."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple, cast

from slickscope.core.errors import InputError, SlickscopeError

if TYPE_CHECKING:
    from timm.models import VisionTransformer

WEIGHTS_FILE = "model.safetensors"
# The Hub's HTTP client passes its timeout to epoll, which raises OverflowError above 2**31 ms.
MAX_TIMEOUT_S = 3600

_HUB_SETTINGS_LOCK = Lock()
_logger = logging.getLogger(__name__)


class PretrainedWeights(NamedTuple):
    model_name: str  # in timm's registry
    path: str


def load_pretrained_model(
    model_names: Sequence[str], weights_path: str | None, image_shape: tuple[int, int]
) -> tuple[str, VisionTransformer]:
    """Return the name and the model of the first of `model_names` whose weights can be loaded.

    The weights are read from `weights_path`, or by default from the Hub or its local cache.
    `image_shape` is the (rows, columns) of the model's input.
    """
    import timm

    if weights_path:
        candidates = [PretrainedWeights(name, weights_path) for name in model_names]
    else:
        candidates = [fetch_weights(model_names)]
    for model_name, path in candidates:
        # The errors of PyTorch and safetensors have no narrower base class. timm unpickles only
        # tensors, so the file cannot execute code.
        with suppress(Exception):
            model = timm.create_model(
                model_name,
                pretrained=True,
                pretrained_cfg_overlay={"file": path},
                img_size=image_shape,
            )
            return model_name, cast("VisionTransformer", model)
    raise InputError(f"{path}: not the weights of timm/{model_names[0]}. Download them again.")


def fetch_weights(model_names: Sequence[str]) -> PretrainedWeights:
    """Return the first cached weights of `model_names`, or else download the first available.

    Unlike timm's own loader, this sends no request if the weights are cached.
    """
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    for model_name in model_names:
        cached_path = try_to_load_from_cache(f"timm/{model_name}", WEIGHTS_FILE)
        if isinstance(cached_path, str):
            return PretrainedWeights(model_name, cached_path)

    for model_name in model_names:
        _logger.warning("Downloading timm/%s from Hugging Face, once.", model_name)
        try:
            with _override_hub_settings():
                path = hf_hub_download(f"timm/{model_name}", WEIGHTS_FILE)
        except Exception as error:  # the Hub's and its HTTP client's errors share no base class
            last_error = error
        else:
            return PretrainedWeights(model_name, path)
    raise SlickscopeError(
        f"timm/{model_names[0]} could not be downloaded from Hugging Face "
        f"({type(last_error).__name__}). Connect to the internet once, or set `weights` to a copy "
        f"of its {WEIGHTS_FILE}."
    ) from last_error


@contextmanager
def _override_hub_settings() -> Iterator[None]:
    """Disable the Hub's telemetry and bound its timeouts within the context.

    The Hub copies its environment variables into module constants on import, and these take
    precedence over function arguments.
    """
    from huggingface_hub import constants

    with _HUB_SETTINGS_LOCK:
        overrides = {
            "HF_HUB_DISABLE_TELEMETRY": True,
            "HF_HUB_ETAG_TIMEOUT": min(constants.HF_HUB_ETAG_TIMEOUT, MAX_TIMEOUT_S),
            "HF_HUB_DOWNLOAD_TIMEOUT": min(constants.HF_HUB_DOWNLOAD_TIMEOUT, MAX_TIMEOUT_S),
        }
        original_values = {name: getattr(constants, name) for name in overrides}
        vars(constants).update(overrides)
        try:
            yield
        finally:
            vars(constants).update(original_values)
