import json
import os
from pathlib import Path

import pytest

from slickscope.core.errors import OutputError
from slickscope.core.io import staging
from slickscope.core.io.atomic import write_directory, write_files
from slickscope.core.io.manifest import build_document, write_manifest

MANIFEST = "evaluation.json"


def write_output(directory, text, *, overwrite=False, manifest_name=MANIFEST, on_staged=None):
    with write_directory(directory, manifest_name, overwrite=overwrite) as staged:
        (staged / "data.txt").write_text(text)
        (staged / "mask.tif").write_text(text)
        write_manifest(staged / manifest_name, build_document(None, {"score": 0.5}, {}))
        if on_staged:
            on_staged()


def write_pair(directory, text, *, overwrite=False):
    paths = [directory / "page.html", directory / "table.csv"]
    with write_files(paths, overwrite=overwrite) as staged_paths:
        for path in staged_paths:
            path.write_text(text)


def make_raiser(error):
    def raise_error(*arguments):
        raise error

    return raise_error


def list_names(directory):
    return sorted(path.name for path in directory.iterdir())


def test_failed_write_leaves_no_files_or_parents(tmp_path):
    disk_full = make_raiser(OSError(28, "No space left on device"))
    with pytest.raises(OutputError, match="No space"):
        write_output(tmp_path / "new/out", "partial", on_staged=disk_full)
    assert list_names(tmp_path) == []


def test_interrupted_overwrite_keeps_previous_output(tmp_path):
    write_output(tmp_path / "out", "old")
    interrupt = make_raiser(KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        write_output(tmp_path / "out", "new", overwrite=True, on_staged=interrupt)
    assert (tmp_path / "out/data.txt").read_text() == "old"
    assert list_names(tmp_path) == ["out"]


def test_replacing_requires_overwrite(tmp_path):
    write_output(tmp_path / "out", "old")
    with pytest.raises(OutputError) as error:
        write_output(tmp_path / "out", "new")
    assert error.value.parameter == "overwrite"
    write_output(tmp_path / "out", "new", overwrite=True)
    assert (tmp_path / "out/data.txt").read_text() == "new"


@pytest.mark.parametrize(
    ("name", "old_text", "new_text"),
    [
        ("data.txt", "old", "odd"),
        ("data.txt", "old", ""),
        (MANIFEST, "0.5", "0.6"),
        ("notes.txt", "", "notes"),
    ],
    ids=["same-length edit", "emptied text", "edited manifest", "added file"],
)
def test_overwrite_rejects_modified_output(tmp_path, name, old_text, new_text):
    write_output(tmp_path / "out", "old")
    path = tmp_path / "out" / name
    path.touch()
    edited_text = path.read_text().replace(old_text, new_text)
    path.write_text(edited_text)
    with pytest.raises(OutputError, match=name):
        write_output(tmp_path / "out", "new", overwrite=True)
    assert path.read_text() == edited_text


def test_overwrite_rejects_edit_made_during_the_run(tmp_path):
    write_output(tmp_path / "out", "old")
    path = tmp_path / "out/data.txt"
    with pytest.raises(OutputError, match=r"data\.txt"):
        write_output(path.parent, "new", overwrite=True, on_staged=lambda: path.write_text("odd"))
    assert path.read_text() == "odd"


def test_overwrite_rejects_output_of_another_command(tmp_path):
    write_output(tmp_path / "out", "old", manifest_name="simulation.json")
    with pytest.raises(OutputError, match="not in the manifest"):
        write_output(tmp_path / "out", "new", overwrite=True)


def test_overwrite_rejects_manifest_without_digests(tmp_path):
    (tmp_path / "data.txt").write_text("old")
    document = build_document(None, {"files": {"data.txt": 3}}, {})
    (tmp_path / MANIFEST).write_text(json.dumps(document))
    with pytest.raises(OutputError, match="without digests"):
        write_output(tmp_path, "new", overwrite=True)


def test_overwrite_replaces_caches_and_truncated_images(tmp_path):
    write_output(tmp_path / "out", "old")
    (tmp_path / "out/mask.tif.aux.xml").write_text("statistics")
    (tmp_path / "out/mask.tif").write_text("")
    write_output(tmp_path / "out", "new", overwrite=True)
    assert list_names(tmp_path / "out") == ["data.txt", MANIFEST, "mask.tif"]


def test_working_directory_is_refilled_in_place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    inode = tmp_path.stat().st_ino
    write_output(Path(), "old")
    with pytest.raises(KeyboardInterrupt):
        write_output(Path(), "new", overwrite=True, on_staged=make_raiser(KeyboardInterrupt()))
    assert Path("data.txt").read_text() == "old"
    write_output(Path(), "new", overwrite=True)
    assert list_names(tmp_path) == ["data.txt", MANIFEST, "mask.tif"]
    assert Path("data.txt").read_text() == "new"
    assert tmp_path.stat().st_ino == inode


@pytest.mark.parametrize("name", ["lost+found", "lost+found-photos"])
def test_lost_and_found_in_a_movable_directory_is_user_data(tmp_path, name):
    (tmp_path / name).mkdir()
    (tmp_path / name / "a.txt").touch()
    with pytest.raises(OutputError, match=r"a\.txt"):
        write_output(tmp_path, "new", overwrite=True)


def test_write_succeeds_without_a_working_directory(tmp_path, monkeypatch):
    (tmp_path / "deleted").mkdir()
    monkeypatch.chdir(tmp_path / "deleted")
    (tmp_path / "deleted").rmdir()
    write_output(tmp_path / "out", "old")
    write_output(tmp_path / "out", "new", overwrite=True)
    assert (tmp_path / "out/data.txt").read_text() == "new"


def test_permissions_of_replaced_directory_are_preserved(tmp_path):
    (tmp_path / "out").mkdir(mode=0o700)
    write_output(tmp_path / "out", "secret")
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("name", ["data.txt", MANIFEST])
def test_named_pipe_is_rejected_without_reading(tmp_path, name):
    os.mkfifo(tmp_path / name)
    with pytest.raises(OutputError, match=name):
        write_output(tmp_path, "new", overwrite=True)


def test_files_are_synced_before_the_rename(tmp_path, monkeypatch):
    names_synced_before_rename = []

    def record_sync(path):
        if not (tmp_path / "out").exists():
            names_synced_before_rename.append(path.name)

    monkeypatch.setattr(staging, "sync_path", record_sync)
    write_output(tmp_path / "out", "new")
    assert {"data.txt", MANIFEST} <= set(names_synced_before_rename)


def test_stale_staging_directory_is_removed(tmp_path):
    staging.get_staging_path(tmp_path / "out", "killed").mkdir()
    other_staging = staging.get_staging_path(tmp_path / "other", "running")
    other_staging.mkdir()
    write_output(tmp_path / "out", "new")
    assert list_names(tmp_path) == [other_staging.name, "out"]


def test_concurrent_writers_never_commit_a_partial_output(tmp_path):
    output = tmp_path / "out"
    with pytest.raises(OutputError):
        write_output(output, "slow", overwrite=True, on_staged=lambda: write_output(output, "fast"))
    assert (output / "data.txt").read_text() == "fast"
    assert list_names(tmp_path) == ["out"]


def test_write_files_rejects_edited_file_and_replaces_none(tmp_path):
    write_pair(tmp_path, "old")
    write_pair(tmp_path, "new", overwrite=True)
    (tmp_path / "table.csv").write_text("odd")
    with pytest.raises(OutputError, match=r"table\.csv"):
        write_pair(tmp_path, "newer", overwrite=True)
    assert (tmp_path / "page.html").read_text() == "new"
    assert list_names(tmp_path) == [".page.html.manifest", "page.html", "table.csv"]


def test_write_files_recovers_from_interruption_between_renames(tmp_path, monkeypatch):
    write_pair(tmp_path, "old")
    replace_file = staging.replace_file

    def replace_only_page(source, output):
        if output.name != "page.html":
            raise KeyboardInterrupt
        replace_file(source, output)

    with monkeypatch.context() as patch:
        patch.setattr(staging, "replace_file", replace_only_page)
        with pytest.raises(KeyboardInterrupt):
            write_pair(tmp_path, "new", overwrite=True)
    write_pair(tmp_path, "newer", overwrite=True)
    assert (tmp_path / "table.csv").read_text() == "newer"
