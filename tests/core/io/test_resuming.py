import pytest

from slickscope.core.errors import OutputError
from slickscope.core.io.manifest import SYNTHESIS_MANIFEST, build_document, write_manifest
from slickscope.core.io.resuming import Run, write_resumable_directory

RUN = Run({"seed": 0}, "inputs")


def open_area(directory, run=RUN):
    return write_resumable_directory(
        directory, SYNTHESIS_MANIFEST, run, overwrite=False, resume=True
    )


def write_checkpoints_and_interrupt(directory):
    with open_area(directory) as area:
        for name in ("first", "second"):
            (area.content_path / name).write_text(name)
            area.save_checkpoint(name, [name], [name])
        raise KeyboardInterrupt


@pytest.fixture
def interrupted_output(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        write_checkpoints_and_interrupt(tmp_path / "out")
    return tmp_path / "out"


def test_checkpoint_with_truncated_file_is_discarded(interrupted_output):
    with open_area(interrupted_output) as area:
        (area.content_path / "second").write_text("")
        assert area.load_checkpoint("first") == ["first"]
        assert area.load_checkpoint("second") is None
        write_manifest(area.content_path / SYNTHESIS_MANIFEST, build_document("photo", {}, {}))
    assert list(interrupted_output.parent.iterdir()) == [interrupted_output]


def test_resume_rejects_other_settings(interrupted_output):
    other_run = Run({"seed": 1}, "inputs")
    with pytest.raises(OutputError) as error, open_area(interrupted_output, other_run):
        pass
    assert error.value.parameter == "seed"


def test_second_process_is_locked_out(tmp_path):
    output = tmp_path / "out"
    with open_area(output) as area:
        with pytest.raises(OutputError, match="Another process"), open_area(output):
            pass
        assert area.content_path.is_dir()
