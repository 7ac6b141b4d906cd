"""The Synthesis studio tab."""

import io
import json
import shutil
from http import HTTPStatus

import numpy as np
from photo_builders import (
    MAGENTA,
    YELLOW,
    make_ring_mask,
    make_sea_image,
    make_spill_image,
    save_image,
    write_dataset,
)
from PIL import Image

from ..app_page import VIEWPORT, wait_until

TAB_NAME = "Synthesis studio"
PHONE_VIEWPORT = {"width": 390, "height": 800}
DOWNLOAD_LINK = "#studio a[download]"
TABLE_6_BOUNDS = {
    "Number of images": (1, 1000),
    "Target image x-axis": (0, 1500),
    "Target image y-axis": (0, 1500),
    "Contrast factor": (0.5, 3),
    "Sharpness factor": (0.5, 3),
    "Blur radius": (0, 20),
    "Rotation angle": (-360, 360),
    "Random crop width": (10, 500),
    "Random crop height": (10, 500),
}


def get_preview_url(app):
    return app.page.locator("#preview img").get_attribute("src")


def generate_dataset(app, image_count, output_name):
    app.get_slider("Number of images").fill(str(image_count))
    app.get_field("Output directory").fill(output_name)
    app.click_button("Generate")


def test_sliders_have_bounds_of_table_6(app):
    app.open_tab(TAB_NAME)
    for label, (minimum, maximum) in TABLE_6_BOUNDS.items():
        slider = app.get_slider(label)
        assert float(slider.get_attribute("min")) == minimum
        assert float(slider.get_attribute("max")) == maximum


def test_example_preview_starts_on_first_phone_screen(app):
    app.open_tab(TAB_NAME)
    app.click_button("Try an example")
    app.wait_for_image("#preview img")
    app.page.set_viewport_size(PHONE_VIEWPORT)
    preview_top = app.page.locator("#preview-pane").bounding_box()["y"]
    app.page.set_viewport_size(VIEWPORT)
    assert preview_top < PHONE_VIEWPORT["height"]


def test_generated_dataset_equals_command_output(app, server, tmp_path, run_commands):
    write_dataset(tmp_path / "labelled", [make_spill_image(), make_spill_image(1)])
    save_image(tmp_path / "calm/sea.png", make_sea_image())
    app.open_tab(TAB_NAME)
    archive_path = shutil.make_archive(tmp_path / "labelled", "zip", tmp_path, "labelled")
    app.upload_files("spills", archive_path)
    app.upload_directory("backgrounds", tmp_path / "calm")
    app.expect_text("#preview .s-warning", "split")
    configure_paper_method(app)

    generate_dataset(app, 5, "../outside")
    app.expect_text("#studio .s-error", "“Output directory” “../outside”")
    generate_dataset(app, 5, "thick oil")
    archive = app.download_archive("thick oil.zip")
    assert app.page.locator("#studio .s-gallery img").count() == 5
    command = app.read_commands("studio")
    assert command == (
        "slickscope photo synthesize labelled --backgrounds calm -o 'thick oil' --method paper "
        "--x 40 --white-balance 0 --equalize 0 --crop 0 --count 5"
    )
    run_commands(command)
    root = server.directory / "datasets"
    for name in ("images/train/0000005.jpg", "labels/train/0000001.txt", "manifest.jsonl"):
        expected_content = (tmp_path / "thick oil" / name).read_bytes()
        assert archive.read(f"thick oil/{name}") == expected_content
        assert (root / "thick oil" / name).read_bytes() == expected_content

    check_cancellation(app, root)


def configure_paper_method(app):
    app.page.get_by_label("paper", exact=True).filter(visible=True).check()
    wait_until(lambda: app.get_slider("Blur radius").input_value() == "10")
    # An error names the control by its label in Table 6.
    app.get_slider("Target image x-axis").fill("1000")
    app.expect_text("#preview .s-error", "“Target image x-axis”")
    app.get_slider("Target image x-axis").fill("80")
    previous_url = get_preview_url(app)
    app.get_slider("Target image x-axis").fill("40")
    wait_until(lambda: get_preview_url(app) != previous_url)
    for label in ("Equalize histogram", "Apply white balance", "Apply random crop"):
        app.page.locator("fieldset", has_text=label).get_by_label("no").check()


def check_cancellation(app, root):
    generate_dataset(app, 1000, "cancelled")
    app.page.locator("#studio").get_by_text("Synthesizing").wait_for()  # the progress bar's step
    app.click_button("Cancel")
    app.expect_text("#studio .s-note", "Cancelled")
    assert not [path for path in root.iterdir() if path.name.startswith((".", "cancelled"))]


def test_clients_are_isolated_and_only_datasets_persist(open_page, server, tmp_path):
    first = open_page(TAB_NAME)
    second = open_page(TAB_NAME)
    for app in (first, second):
        app.upload_files("backgrounds", save_image(tmp_path / "sea.png", make_sea_image()))
    cutout = np.dstack([np.full((240, 320, 3), YELLOW), np.where(make_ring_mask(), 255, 0)]).astype(
        np.uint8
    )
    first.upload_files("spills", save_image(tmp_path / "private.png", cutout))
    extract_magenta_cutout(second, tmp_path)
    assert "private.png" not in second.page.content()

    for app in (first, second):
        generate_dataset(app, 2, "shared")
    first_name = check_oil_color(first, YELLOW)
    second_name = check_oil_color(second, MAGENTA)
    assert {first_name, second_name} == {"shared", "shared-2"}

    (upload_path,) = server.temporary_directory.rglob("private.png")
    check_file_access(first, second, upload_path)

    first.page.close()
    client_directory = upload_path.parents[3]
    wait_until(lambda: not client_directory.exists())
    manifest_path = server.directory / "datasets" / first_name / "synthesis.json"
    assert json.loads(manifest_path.read_text())["images"]
    assert second.download_file(f"{second_name}.zip")


def extract_magenta_cutout(app, directory):
    pixels, _ = make_spill_image()
    app.click_button("Extract a spill from a photo")
    app.upload_files("cutout-source", save_image(directory / "source.png", pixels))
    app.drag_on_image("#annotator-cutout-source img", (0.12, 0.16), (0.95, 0.92))
    app.click_button("Add the cutout")
    app.expect_text("#upload-spills", "cutouts/")


def check_oil_color(app, expected_color):
    """Check the first image of the generated dataset, and return the dataset's name."""
    archive_name = app.page.locator(DOWNLOAD_LINK).inner_text()
    archive = app.download_archive(archive_name)
    name = archive_name.removesuffix(".zip")
    pixels, mask = (
        np.asarray(Image.open(io.BytesIO(archive.read(f"{name}/{member}"))))
        for member in ("images/train/0000001.jpg", "masks/train/0000001.png")
    )
    assert 0 < mask.mean() < 0.8
    assert np.abs(np.median(pixels[mask > 0], axis=0) - expected_color).max() < 100
    return name


def check_file_access(owner, other, upload_path):
    """Check that only `owner` can download its outputs, and that no other file is served."""
    server = owner.server
    relative_url = owner.page.locator(DOWNLOAD_LINK).get_attribute("href")
    page_id = relative_url.split("/")[1]
    download_url = f"{server.url}/{relative_url}"
    upload_url = f"{server.url}/uploads/{page_id}/spills"
    assert owner.context.request.get(download_url).ok
    assert other.context.request.get(download_url).status == HTTPStatus.NOT_FOUND
    assert other.context.request.delete(upload_url).status == HTTPStatus.NOT_FOUND

    private_paths = [upload_path, server.log_path, server.directory / "datasets/shared/data.yaml"]
    routes = ["gradio_api/file=", f"files/{page_id}/", f"files/{page_id}/{'..%2F' * 12}"]
    for path in private_paths:
        for route in routes:
            response = owner.context.request.get(f"{server.url}/{route}{path}")
            assert response.status == HTTPStatus.NOT_FOUND
