from pathlib import Path

import pytest

from slickscope.core.io.paths import list_files, make_unique_names


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["a/x.png", "a/y.pol.zst"], ["x", "y"]),
        (["a/x.png", "b/x.png", "b/y.png"], ["a_x", "b_x", "y"]),
        (["a/in/x.png", "b/in/x.png"], ["a_in_x", "b_in_x"]),
        (["a/x.png", "a/x.jpg"], ["x_png", "x_jpg"]),
        (["a/X.png", "b/x.png"], ["a_X", "b_x"]),
        (["a/12.30.01.png", "a/12.30.02.png"], ["12.30.01", "12.30.02"]),
    ],
)
def test_make_unique_names_resolves_collisions(paths, expected):
    assert make_unique_names([Path(path) for path in paths]) == expected


def test_list_files_sorts_naturally_and_skips_hidden_files(tmp_path):
    for name in ("s10.PNG", "s2.png", "._s1.png", "LICENSE"):
        (tmp_path / name).touch()
    assert [path.name for path in list_files(tmp_path, [".png"])] == ["s2.png", "s10.PNG"]


def test_list_files_visits_linked_directory_once(tmp_path):
    path = tmp_path / "scans" / "a.png"
    path.parent.mkdir()
    path.touch()
    (tmp_path / "link").symlink_to(path.parent)
    (path.parent / "cycle").symlink_to(tmp_path)
    assert list_files(tmp_path, [".png"], recursive=True) == [path]
