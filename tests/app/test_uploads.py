"""Validation, extraction and merging of uploaded files."""

import json
import stat
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import pytest

from slickscope.app.archives import RATIO_EXEMPT_BYTES
from slickscope.core.errors import InputError

CENTRAL_DIRECTORY_SIGNATURE = b"PK\x01\x02"
COMPRESSION_METHOD_OFFSET = 10
DEFLATE64 = 9


@pytest.fixture
def upload(client):
    return client.uploads["spills"]


@pytest.fixture
def source(tmp_path):
    """The path of a received request body."""
    return tmp_path / "upload"


def write_archive(path, members):
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def upload_batch(upload, source, files):
    """Upload `files` by name. A string is a file's text, and a dict is a ZIP's members."""
    upload.begin_batch()
    for name, content in files.items():
        if isinstance(content, dict):
            write_archive(source, content)
        else:
            source.write_text(content)
        upload.add_file(source, name)
    upload.end_batch()


def read_stored_files(upload):
    return {
        path.relative_to(upload.directory).as_posix(): path.read_text()
        for path in upload.directory.rglob("*")
        if path.is_file()
    }


@pytest.mark.parametrize(
    "member", ["../out.png", "a/../../../out.png", "..\\out.png", "C:/out.png"]
)
def test_archive_member_with_path_traversal_is_rejected(upload, source, tmp_path, member):
    with pytest.raises(InputError, match=r"set\.zip: Unsafe"):
        upload_batch(upload, source, {"set.zip": {"valid.png": "x", member: "x"}})
    assert not list(tmp_path.rglob("*.png"))


@pytest.mark.parametrize("name", ["...zip", "..zip", ".zip", ".. .ZIP"])
def test_archive_whose_stem_is_only_dots_is_rejected(upload, source, name):
    with pytest.raises(InputError, match="Unsafe"):
        upload_batch(upload, source, {name: {"a": "1"}})


def test_zip_bomb_is_rejected(upload, source):
    with pytest.raises(InputError, match="ratio"):
        upload_batch(upload, source, {"bomb.zip": {"zeros.img": bytes(RATIO_EXEMPT_BYTES + 1)}})
    upload.end_batch()
    assert upload.list_input_paths() == []


def test_quota_applies_to_decompressed_size(upload, source):
    upload.quota.limit_mb = 1
    with pytest.raises(InputError, match="1 MB"):
        upload_batch(upload, source, {"large.zip": {"zeros.img": bytes(2_000_000)}})
    upload.end_batch()
    assert upload.list_input_paths() == []


def test_truncated_archive_is_rejected(upload, source):
    with pytest.raises(InputError, match=r"short\.zip: .*truncated"):
        upload_batch(upload, source, {"short.zip": "PK"})
    upload.end_batch()
    assert upload.list_input_paths() == []


def test_unsupported_compression_is_not_reported_as_corruption(upload, source):
    content = bytearray(write_archive(source, {"a.img": "1"}).read_bytes())
    content[content.index(CENTRAL_DIRECTORY_SIGNATURE) + COMPRESSION_METHOD_OFFSET] = DEFLATE64
    source.write_bytes(content)
    with pytest.raises(InputError, match=r"a\.img .*unsupported"):
        upload.add_file(source, "r.zip")


def test_archives_from_macos_and_powershell_are_extracted(upload, source):
    members = {"r\\": "", "r\\sj__.csv": "1", "r/bl_.csv": "2"}
    content = write_archive(source, members).read_bytes()
    # Patching the names leaves the UTF-8 flag unset.
    content = content.replace(b"sj__", "sjø".encode()).replace(b"bl_", "blå".encode("cp437"))
    source.write_bytes(content)
    upload.add_file(source, "r.zip")
    upload.end_batch()
    assert read_stored_files(upload) == {"r/sjø.csv": "1", "r/blå.csv": "2"}


def test_symlink_in_archive_becomes_regular_file(upload, source, tmp_path):
    symlink = ZipInfo("link")
    symlink.external_attr = (stat.S_IFLNK | 0o777) << 16
    upload_batch(upload, source, {"r.zip": {symlink: str(tmp_path)}})
    assert read_stored_files(upload) == {"r/link": str(tmp_path)}


@pytest.mark.parametrize(
    ("batches", "expected_files"),
    [
        pytest.param(
            [{"r.zip": {"a": text}} for text in ("oil", "sea", "oil", "sea")],
            {"r/a": "oil", "r-2/a": "sea"},
            id="archives",
        ),
        pytest.param(
            [{"r/a": "1", "r/b": "2"}, {"r/a": "1", "r/b": "3"}, {"r.zip": {"a": "1", "b": "2"}}],
            {"r/a": "1", "r/b": "2", "r-2/a": "1", "r-2/b": "3"},
            id="directories",
        ),
        pytest.param(
            [{"s.csv": "1"}, {"t.csv": "0"}, {"s.csv": "2", "t.csv": "0"}, {"s.csv": "1"}],
            {"spills/s.csv": "1", "spills/t.csv": "0", "spills-2/s.csv": "2"},
            id="loose-files",
        ),
        pytest.param(
            [{"a": "1"}, {"spills.zip": {"a": "2"}}],
            {"spills/a": "1", "spills-2/a": "2"},
            id="archive-after-loose-file",
        ),
        pytest.param(
            [{"spills.zip": {"a": "2"}}, {"a": "1"}],
            {"spills/a": "2", "spills-2/a": "1"},
            id="loose-file-after-archive",
        ),
        pytest.param(
            [{"new-results.zip": {"a": "1"}}], {"new-results-2/a": "1"}, id="reserved-name"
        ),
    ],
)
def test_collisions_are_renamed_and_duplicates_skipped(upload, source, batches, expected_files):
    for batch in batches:
        upload_batch(upload, source, batch)
    assert read_stored_files(upload) == expected_files
    assert upload.size_bytes == sum(map(len, expected_files.values()))


@pytest.mark.parametrize(
    "second_cube_batches", [[{"a.hdr": "h", "a.img": "2"}], [{"a.img": "2"}, {"a.hdr": "h"}]]
)
def test_duplicate_header_is_stored_with_new_data_file(upload, source, second_cube_batches):
    for batch in ({"a.hdr": "h"}, {"a.img": "1"}, *second_cube_batches):
        upload_batch(upload, source, batch)
    assert [(path.parent.name, path.read_text()) for path in upload.list_input_paths()] == [
        ("spills", "h"),
        ("spills", "1"),
        ("spills-2", "h"),
        ("spills-2", "2"),
    ]


def test_labelme_image_paths_are_confined_to_archive(upload, source, tmp_path):
    image_paths = {"a": "../images/a.png", "b": "../../../b.png", "c": str(tmp_path / "c.png")}
    members = {
        f"set/labels/{stem}.json": json.dumps({"imagePath": image_path})
        for stem, image_path in image_paths.items()
    }
    upload_batch(upload, source, {"set.zip": {**members, "__MACOSX/._a": ""}})
    stored_paths = {
        name: json.loads(text)["imagePath"] for name, text in read_stored_files(upload).items()
    }
    assert stored_paths == {
        "set/labels/a.json": "../images/a.png",
        "set/labels/b.json": "b.png",
        "set/labels/c.json": "c.png",
    }


@pytest.mark.parametrize("name", ["a.json", "a.JSON", "..json", "set/a.json"])
def test_labelme_image_path_is_confined_without_archive(upload, source, name):
    upload_batch(upload, source, {name: json.dumps({"imagePath": "../../a.png"})})
    (text,) = read_stored_files(upload).values()
    assert json.loads(text) == {"imagePath": "a.png"}
