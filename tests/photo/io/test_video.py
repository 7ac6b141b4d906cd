import json
import os
import re
from datetime import UTC, datetime

import pytest
from label_builders import apply_edits, write_file
from photo_builders import write_video

from slickscope import photo
from slickscope.core.errors import InputError

MPEG4_FRAME_START_CODE = b"\0\0\1\xb6"


def test_detect_samples_one_frame_per_second(tmp_path, detector):
    write_video(tmp_path / "a.mp4", "mp4v", frame_count=30, oil_frames=range(15, 30))
    series = photo.detect(tmp_path / "a.mp4", model=detector, time="2026-06-01T12:00Z")

    for _ in range(2):  # the second pass seeks backward
        assert [detection.verdict for detection in series] == ["clear", "clear", "oil"]
    assert series.last.time == datetime(2026, 6, 1, 12, 0, 2, tzinfo=UTC)
    assert [input_file.name for input_file in series.last.inputs] == ["a.mp4"]


def test_read_leaves_environment_unchanged(tmp_path, monkeypatch):
    monkeypatch.delenv("OPENCV_FFMPEG_LOGLEVEL", raising=False)
    write_video(tmp_path / "a.mp4", "mp4v", frame_count=5)
    environment = dict(os.environ)
    photo.read(tmp_path / "a.mp4").read_frame(0)
    assert dict(os.environ) == environment


def test_read_rejects_mp4_without_index(tmp_path):
    content = write_video(tmp_path / "complete.mp4", "mp4v", frame_count=30)
    with pytest.raises(InputError, match=r"a\.mp4: .*truncated"):
        photo.read(write_file(tmp_path / "a.mp4", content[:3000]))


@pytest.mark.parametrize(("name", "codec"), [("a.avi", "MJPG"), ("a.mkv", "mp4v")])
def test_truncated_video_gives_valid_windows(tmp_path, run_cli, model_path, name, codec):
    path = tmp_path / name
    content = write_video(path, codec)
    write_file(path, content[: len(content) * 6 // 10])

    status, out, err = run_cli(
        "photo", "detect", path, "--model", model_path, "-o", tmp_path / "out", "--json"
    )

    *valid_verdicts, last_verdict = json.loads(out)["windows"]
    assert status == 0
    assert valid_verdicts[:3] == ["clear", "oil", "clear"]
    assert last_verdict == "cannot_assess"
    assert f"{len(valid_verdicts)}.0 s of 6.0 s" in err
    assert len(list(tmp_path.glob("out/a/*/result.json"))) == len(valid_verdicts) + 1


def test_detect_continues_after_corrupt_frames(tmp_path, detector):
    path = tmp_path / "a.mp4"
    content = write_video(path, "mp4v")
    offsets = [match.start() for match in re.finditer(MPEG4_FRAME_START_CODE, content)]
    write_file(path, apply_edits(content, [(offsets[24], bytes(offsets[31] - offsets[24]))]))

    series = photo.detect(path, model=detector)

    expected_verdicts = ["clear", "oil", "clear", "cannot_assess", "clear", "clear"]
    assert series.get_summary()["windows"] == expected_verdicts
    assert "corrupt at 3.0 s" in series.last.warnings[0]
