import sys
from types import SimpleNamespace

import pytest
from photo_builders import make_sea_image

from slickscope import photo
from slickscope.core.errors import SlickscopeError
from slickscope.photo.preprocessing.matting import predict_alpha_matte


def test_missing_rembg_names_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "rembg", None)
    with pytest.raises(SlickscopeError, match=r"\[matting\]"):
        photo.outline(make_sea_image(), method="paper")


@pytest.mark.parametrize(("cached_path", "expected_message_count"), [(None, 1), ("u2net.onnx", 0)])
def test_download_is_logged_before_it_starts(
    monkeypatch, caplog, cached_path, expected_message_count
):
    def fail_to_connect(_name):
        assert len(caplog.messages) == expected_message_count
        raise ConnectionError

    rembg = SimpleNamespace(new_session=fail_to_connect, remove=None)
    u2net = SimpleNamespace(U2netSession=SimpleNamespace(resolve_existing=lambda _: cached_path))
    monkeypatch.setitem(sys.modules, "rembg", rembg)
    monkeypatch.setitem(sys.modules, "rembg.sessions.u2net", u2net)
    with pytest.raises(SlickscopeError, match="download"):
        predict_alpha_matte(make_sea_image())
