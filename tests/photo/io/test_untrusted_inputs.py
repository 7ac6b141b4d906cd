"""Files that declare excessive sizes, or that refer to code, URLs or other files."""

import json
import socket
import struct
import zlib
from base64 import b64encode

import numpy as np
import pytest
from label_builders import (
    CORNERS,
    OIL,
    SHAPE,
    build_coco_document,
    build_labelme_document,
    write_file,
)
from photo_builders import encode_image, write_video
from resource_limits import run_with_resource_limits

from slickscope import photo
from slickscope.core.errors import InputError

YOLO_LINE = "0 .1 .1 .5 .1 .5 .5\n"
TIFF_SIZE_TAGS = (256, 257, 278)  # ImageWidth, ImageLength and RowsPerStrip


@pytest.fixture
def unused_url():
    """The URL of a local listener. The test fails if anything connects to it."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.getsockname()[1]}"
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def encode_oversized_image(image_format, side_px):
    """Return a small image whose header declares a square of `side_px`."""
    content = bytearray(encode_image(image_format))
    if image_format == "png":
        content[16:24] = struct.pack(">II", side_px, side_px)
        content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    elif image_format == "jpeg":
        struct.pack_into(">HH", content, content.index(b"\xff\xc0") + 5, side_px, side_px)
    elif image_format == "webp":
        struct.pack_into("<HH", content, 26, side_px, side_px)
    else:
        for tag in TIFF_SIZE_TAGS:
            value_offset = content.index(struct.pack("<HHI", tag, 4, 1)) + 8
            struct.pack_into("<I", content, value_offset, side_px)
    return bytes(content)


def list_oversized_labels():
    """Return cases of a file name, its content, and a keyword of the expected error."""
    aliases = "".join(f"a{level + 1}: &a{level + 1} [{f'*a{level},' * 9}]\n" for level in range(30))
    merges = "".join(
        f"a{level + 1}: &a{level + 1} {{<<: [*a{level}, *a{level}]}}\n" for level in range(60)
    )
    long_outline = np.random.default_rng(0).integers(0, 40, 200_000).tolist()
    mask_shape = {
        "points": CORNERS,
        "shape_type": "mask",
        "mask": b64encode(encode_oversized_image("png", 13_000)).decode(),
    }
    embedded_image = {"imageData": b64encode(encode_oversized_image("png", 10**5)).decode()}
    many_classes = "".join(f"{number}{YOLO_LINE[1:]}" for number in range(999))
    return [
        ("data.yaml", f"a0: &a0 [oil]\n{aliases}names: [*a30]", "names"),
        ("data.yaml", f"a0: &a0 {{0: oil}}\n{merges}names: *a60", "names"),
        ("data.yaml", "names: " + "[" * 1000, "names"),
        ("data.yaml", "names: [" + "oil," * 10**6 + "]", "bytes of YAML"),
        ("labels/a.txt", YOLO_LINE * 1_100_000, "1,000,000 polygons"),
        ("labels/a.txt", "0" + " 0 1" * 21_000_000, "20,000,000 vertices"),
        ("labels/a.txt", many_classes, "255 classes"),
        ("labels/a.txt", "0 0 0 1e30 0 1 1", "normalized"),
        ("masks/a.png", encode_oversized_image("png", 13_000), "13000 x 13000"),
        ("a.json", '{"shapes": ' + "[" * 10**6, "100 levels of nesting"),
        ("a.json", build_labelme_document(size=(10**6, 10**6)), "1000000 x 1000000"),
        ("a.json", build_labelme_document(mask_shape), "larger than the image"),
        ("b.json", build_labelme_document(image="b.png") | embedded_image, "180,000,000 pixels"),
        ("a.json", build_labelme_document({"points": [[0, 0], [1e30, 0], [5, 5]]}), "coordinate"),
        ("a.json", build_coco_document([[0, 0, 1e30, 0, 5, 5]]), "coordinate"),
        ("a.json", build_coco_document([[]] * 1_100_000), "1,000,000 polygons"),
        ("a.json", build_coco_document([long_outline]), "outline"),
        ("a.json", build_coco_document({"size": [10**6] * 2, "counts": [0, 10**12]}), "1000000 x"),
        ("a.json", build_coco_document({"size": SHAPE, "counts": [0, 10**12]}), "malformed"),
        ("a.json", build_coco_document({"size": SHAPE, "counts": "o" * 10**6}), "malformed"),
    ]


def test_oversized_images_are_rejected_within_resource_limits(tmp_path, model_path):
    declared_sides_px = {"png": 10**6, "jpeg": 14_000, "tiff": 40_000, "webp": 16_000}
    paths = [
        write_file(tmp_path / f"a.{image_format}", encode_oversized_image(image_format, side_px))
        for image_format, side_px in declared_sides_px.items()
    ]
    # XML entities that would expand to 10**12 characters.
    entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(12))
    xmp = f'<!DOCTYPE x [<!ENTITY e0 "a">{entities}]><x drone-dji:GimbalPitchDegree="&e12;"/>'
    paths.append(write_file(tmp_path / "xmp.jpg", encode_image("jpeg", xmp=xmp.encode())))

    *outcomes, (webp_status, _), xmp_outcome = run_with_resource_limits(
        *(
            ["photo", "detect", path, "--model", model_path, "-o", tmp_path / "out"]
            for path in paths
        )
    )

    for path, (status, stderr) in zip(paths[:3], outcomes, strict=True):
        assert status == 1
        assert stderr.startswith(f"error: {path}: ")
        assert "180,000,000 pixels" in stderr
    assert xmp_outcome == (0, "")
    # libwebp reserves its canvas before it reports a size, so under the limit the error differs.
    assert webp_status == 1
    with pytest.raises(InputError, match="180,000,000 pixels"):
        photo.read(tmp_path / "a.webp")


def test_oversized_labels_are_rejected_within_resource_limits(tmp_path):
    cases = list_oversized_labels()
    directories = [tmp_path / str(index) for index in range(len(cases))]
    for directory, (name, content, _) in zip(directories, cases, strict=True):
        write_file(directory / ("a.png" if name.endswith("json") else "images/a.png"), OIL)
        if name == "data.yaml":
            write_file(directory / "labels/a.txt", YOLO_LINE)
        write_file(directory / name, json.dumps(content) if isinstance(content, dict) else content)

    outcomes = run_with_resource_limits(
        *(["photo", "audit", directory] for directory in directories)
    )

    unexpected_outcomes = [
        (keyword, status, stderr)
        for (name, _, keyword), (status, stderr) in zip(cases, outcomes, strict=True)
        if status != 1 or keyword not in stderr.partition(name)[2]
    ]
    assert unexpected_outcomes == []


def test_data_yaml_is_neither_executed_nor_followed(tmp_path, run_cli, unused_url):
    marker_path = tmp_path / "executed"
    write_file(tmp_path / "dataset/images/a.png", OIL)
    write_file(tmp_path / "dataset/labels/a.txt", YOLO_LINE)
    write_file(
        tmp_path / "dataset/data.yaml",
        f"train: {unused_url}/dataset.zip\ndownload: open('{marker_path}', 'w')\n"
        f"nc: !!python/object/apply:os.mkdir ['{marker_path}']\nnames: [sheen]\n",
    )

    status, out, _ = run_cli("photo", "audit", tmp_path / "dataset", "--json")

    assert status == 0
    assert list(json.loads(out)["classes"]) == ["sheen"]
    assert not marker_path.exists()


def test_image_urls_in_labels_are_not_fetched(tmp_path, run_cli, unused_url):
    url = f"{unused_url}/a.png"
    documents = [
        build_labelme_document(image=url),
        build_coco_document([[0, 0, 9, 0, 9, 9]], files=[url]),
    ]
    for document in documents:
        path = write_file(tmp_path / "dataset/a.json", json.dumps(document))
        status, _, err = run_cli("photo", "audit", path)
        assert status == 1
        assert "missing" in err


@pytest.mark.parametrize(
    "playlist",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}/a.ts\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile {url}/a.mp4\nduration 1\n",
        "ffconcat version 1.0\nfile private.avi\nduration 1\n",
    ],
    ids=["hls", "concat_url", "concat_file"],
)
def test_playlist_is_rejected_as_video(tmp_path, run_cli, model_path, unused_url, playlist):
    write_video(tmp_path / "private.avi", "MJPG", frame_count=10)
    path = write_file(tmp_path / "a.mp4", playlist.format(url=unused_url))

    status, _, err = run_cli("photo", "detect", path, "--model", model_path, "-o", tmp_path / "out")

    assert status == 1
    assert "unknown container" in err
