import os

import pytest

from slickscope.core.errors import InputError, SlickscopeError
from slickscope.segmentation.networks.pretrained import (
    MAX_TIMEOUT_S,
    fetch_weights,
    load_pretrained_model,
)

hub_constants = pytest.importorskip("huggingface_hub.constants")

MODEL_NAMES = ("vit_small_patch14_reg4_dinov2.lvd142m", "vit_small_patch14_dinov2.lvd142m")
OVERFLOWING_TIMEOUT_S = 1_500_000_000


@pytest.fixture(autouse=True)
def hub_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(hub_constants, "HF_HUB_CACHE", str(tmp_path))
    return tmp_path


def get_hub_settings():
    return {
        "disable_telemetry": hub_constants.HF_HUB_DISABLE_TELEMETRY,
        "etag_timeout": hub_constants.HF_HUB_ETAG_TIMEOUT,
        "download_timeout": hub_constants.HF_HUB_DOWNLOAD_TIMEOUT,
    }


def test_fetch_weights_logs_before_each_download(monkeypatch, caplog):
    messages_by_repository = {}

    def fail_download(repository, file_name):
        messages_by_repository[repository] = caplog.messages[-1]
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", fail_download)
    with pytest.raises(SlickscopeError, match="ConnectionError") as raised:
        fetch_weights(MODEL_NAMES)
    assert raised.value.parameter == "weights"
    assert list(messages_by_repository) == [f"timm/{name}" for name in MODEL_NAMES]
    for repository, message in messages_by_repository.items():
        assert repository in message


def test_cached_weights_are_used_without_request(monkeypatch, hub_cache):
    requests = []
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *args: requests.append(args))
    repository_directory = hub_cache / f"models--timm--{MODEL_NAMES[1]}"
    for relative_path, text in {"refs/main": "1", "snapshots/1/model.safetensors": ""}.items():
        path = repository_directory / relative_path
        path.parent.mkdir(parents=True)
        path.write_text(text)

    # The cached file is empty, so the error shows which file was loaded.
    with pytest.raises(InputError, match=r"snapshots.1.model\.safetensors"):
        load_pretrained_model(MODEL_NAMES, None, (28, 28))
    assert not requests


@pytest.mark.parametrize(
    ("timeout_s", "expected_timeout_s"), [(OVERFLOWING_TIMEOUT_S, MAX_TIMEOUT_S), (7, 7)]
)
def test_fetch_weights_overrides_hub_settings_only_during_download(
    monkeypatch, timeout_s, expected_timeout_s
):
    monkeypatch.setattr(hub_constants, "HF_HUB_DISABLE_TELEMETRY", False)
    monkeypatch.setattr(hub_constants, "HF_HUB_ETAG_TIMEOUT", timeout_s)
    monkeypatch.setattr(hub_constants, "HF_HUB_DOWNLOAD_TIMEOUT", timeout_s)
    original_settings = get_hub_settings()
    original_environment = os.environ.copy()
    download_settings = []

    def download_second_model(repository, file_name):
        download_settings.append(get_hub_settings())
        if repository.endswith(MODEL_NAMES[0]):
            raise ConnectionError
        return "weights.safetensors"

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download_second_model)
    assert fetch_weights(MODEL_NAMES) == (MODEL_NAMES[1], "weights.safetensors")
    expected_settings = {
        "disable_telemetry": True,
        "etag_timeout": expected_timeout_s,
        "download_timeout": expected_timeout_s,
    }
    assert download_settings == [expected_settings] * 2
    assert get_hub_settings() == original_settings
    assert os.environ == original_environment
