"""The Hyperspectral tab."""

import csv
import io
import shutil

import numpy as np
import pytest
from PIL import Image

from slickscope import hyperspectral
from slickscope.core.masks import OIL

COLUMN_COUNT = 192
ROW_COUNT = 128
DROPDOWN_LABEL = "Or a cube from the data directory"


@pytest.fixture(scope="module")
def cube_directory(server, tmp_path_factory):
    """A simulated cube outside the server's data directory, which has a copy and two symlinks."""
    directory = tmp_path_factory.mktemp("hyperspectral") / "flights"
    hyperspectral.simulate(directory, count=1, size=(COLUMN_COUNT, ROW_COUNT), seed=1)
    data_directory = server.directory / "data"
    (data_directory / "north").mkdir()
    for suffix in (".hdr", ".img"):
        shutil.copy(directory / f"scene001{suffix}", data_directory / f"north/line{suffix}")
    shutil.copy(directory / "scene001.hdr", data_directory / "linked.hdr")
    (data_directory / "linked.img").symlink_to(directory / "scene001.img")
    (data_directory / "external").symlink_to(directory)
    return directory


def test_uploaded_and_selected_cubes_are_mapped(app, cube_directory, run_commands):
    app.open_tab("Hyperspectral")
    app.upload_files("cube", cube_directory / "scene001.hdr")
    app.click_button("Map oil")
    app.expect_text("#layers .s-error", "Error: scene001.hdr: ")
    assert "data file" in app.read_text("#layers .s-error")
    app.upload_files("cube", cube_directory / "scene001.img")
    app.upload_bytes("cube", "notes.txt", b"Calm.")
    app.click_button("Map oil")
    app.expect_text("#layers", "Oil at threshold 0.4")
    default_mask = app.download_image("mask.png")

    check_pixel_spectrum(app, cube_directory, column=150, row=20)

    app.get_slider("Threshold").fill("0.9")
    app.expect_text("#hyperspectral .s-command", "--threshold 0.9")
    mask_png = app.download_file("mask.png")
    results = run_commands(app.read_commands("hyperspectral"), cube_directory)
    assert mask_png == (results / "hyperspectral/scene001/mask.png").read_bytes()
    strict_mask = np.asarray(Image.open(io.BytesIO(mask_png)))
    assert 0 < np.count_nonzero(strict_mask == OIL) < np.count_nonzero(default_mask == OIL)

    app.get_field(DROPDOWN_LABEL).click()
    choice = app.page.get_by_role("option", name="north/line.hdr")
    choice.wait_for()
    assert app.page.get_by_role("option", name="external").count() == 0
    choice.click()
    app.click_button("Map oil")
    app.expect_text("#hyperspectral .s-command", "detect north/line.hdr")
    np.testing.assert_array_equal(app.download_image("mask.png"), default_mask)


def check_pixel_spectrum(app, cube_directory, column, row):
    app.drag_on_image(".s-layers img", ((column + 0.5) / COLUMN_COUNT, (row + 0.5) / ROW_COUNT))
    lines = app.download_file(f"spectrum-{column}-{row}.csv").decode().splitlines()
    spectrum = [float(band["value"] or "nan") for band in csv.DictReader(lines)]
    expected_spectrum = hyperspectral.read(cube_directory).read()[row, column]
    assert spectrum == pytest.approx(expected_spectrum, nan_ok=True)


@pytest.mark.parametrize(
    "name_template", ["linked.hdr", "external/scene001.hdr", "../../{}/flights/scene001.hdr"]
)
def test_cube_outside_data_directory_is_rejected(app, server, cube_directory, name_template):
    name = name_template.format(cube_directory.parent.name)
    assert (server.directory / "data" / name).is_file()
    app.open_tab("Hyperspectral")
    dropdown = app.get_field(DROPDOWN_LABEL)
    dropdown.fill(name)
    dropdown.press("Enter")
    app.click_button("Map oil")
    app.expect_text("#layers .s-error", f"{name}: not a cube in the data directory")


def test_example_is_marked_simulated(app):
    app.open_tab("Hyperspectral")
    app.click_button("Try an example")
    app.expect_text("#layers .s-verdict", "simulated")
