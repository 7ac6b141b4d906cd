"""Exports that exceed the size limit for embedding."""

import io
import zipfile
from base64 import b64decode

import pytest

from slickscope.report import embedding
from slickscope.report.exports import EXPORTS

GEOJSON_FORMAT = EXPORTS[0]


@pytest.fixture(autouse=True)
def small_size_limit(monkeypatch):
    monkeypatch.setattr(embedding, "MAX_EMBEDDED_BYTES", 1000)


def test_large_export_is_embedded_as_zip():
    content = b"0" * 2000

    download = embedding.build_download(GEOJSON_FORMAT, "a b.geojson", content)

    assert download.file_name == "a b.geojson.zip"
    _media_type, payload = download.url.split(",")
    with zipfile.ZipFile(io.BytesIO(b64decode(payload))) as archive:
        assert archive.read("a b.geojson") == content


def test_export_too_large_to_compress_is_linked():
    download = embedding.build_download(GEOJSON_FORMAT, "a b.geojson", b"0" * 9000)

    assert download.url == "./a%20b.geojson"
    assert not download.is_embedded
