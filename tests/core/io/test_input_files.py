import hashlib

import pytest

from slickscope.core.errors import InputError
from slickscope.core.io import input_files
from slickscope.core.io.input_files import FileSnapshot, InputFile, describe_inputs
from slickscope.core.simulation import write_simulated_dataset


def test_input_is_described_by_name_and_digest(tmp_path):
    (tmp_path / "scan.pol").write_bytes(b"echo")
    (described,) = describe_inputs([tmp_path / "scan.pol", None, tmp_path / "scan.pol"])
    expected = {"name": "scan.pol", "size": 4, "sha256": hashlib.sha256(b"echo").hexdigest()}
    assert described.serialize() == expected


def test_large_input_has_a_digest_of_sampled_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(input_files, "MAX_FULLY_HASHED_BYTES", 6)
    monkeypatch.setattr(input_files, "SAMPLE_BLOCK_COUNT", 3)
    monkeypatch.setattr(input_files, "SAMPLE_BLOCK_BYTES", 2)
    (tmp_path / "cube.img").write_bytes(b"0123456789")
    serialized = InputFile.from_path(tmp_path / "cube.img").serialize()
    assert serialized["sampled_sha256"] == hashlib.sha256(b"014589").hexdigest()
    assert "sha256" not in serialized


def test_only_listed_files_are_simulated(tmp_path):
    def write_content(directory):
        (directory / "scene.png").write_bytes(b"simulated")
        return {}

    write_simulated_dataset(tmp_path / "data", write_content, "radar", {}, overwrite=False)
    (tmp_path / "data/real.png").write_bytes(b"real")
    assert InputFile.from_path(tmp_path / "data/scene.png").is_simulated
    assert not InputFile.from_path(tmp_path / "data/real.png").is_simulated


def test_snapshot_detects_replacement_of_equal_size(tmp_path):
    (tmp_path / "cube.img").write_bytes(b"first")
    snapshot = FileSnapshot.from_paths([tmp_path / "cube.img"])
    snapshot.check_unchanged()
    (tmp_path / "other.img").write_bytes(b"other")
    (tmp_path / "other.img").replace(tmp_path / "cube.img")
    with pytest.raises(InputError, match=r"cube\.img changed"):
        snapshot.check_unchanged()
