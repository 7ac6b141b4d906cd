"""The Radar tab, and the report of its results."""

import json
import shutil

import pytest

from slickscope import radar

# Special in HTML, JavaScript and Jinja templates, Markdown, the shell and option parsing.
SPECIAL_NAME = "-it's <b>${1+1} {{x}} *a*; $(id)"
STAGE_COUNT = 7


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """The directory of a simulated scene, and its oil area in square meters."""
    directory = tmp_path_factory.mktemp("radar") / "simulated"
    (scene,) = radar.simulate(directory, count=1, seed=2)
    return directory, scene["oil_area_m2"]


def test_scans_and_images_are_detected_and_reported(open_page, dataset, tmp_path, run_commands):
    dataset_directory, oil_area_m2 = dataset
    app = open_page("Radar")
    app.click_button("Detect oil")
    app.expect_text("#radar .s-error", "“Scans or images”")
    app.click_button("Try an example")
    app.expect_text("#radar .s-verdict", "simulated")

    scan_slick_count = check_scans(app, dataset_directory, oil_area_m2, tmp_path)
    run_commands(app.read_commands("radar"))

    detect_image_beside_corrupt_file(app, dataset_directory, tmp_path)
    results = run_commands(app.read_commands("radar").replace("corrupt.png", ""))
    image_result = results / "radar-2" / SPECIAL_NAME
    assert app.download_file("slicks.geojson") == (image_result / "slicks.geojson").read_bytes()
    image_slick_count = len(json.loads((image_result / "result.json").read_text())["slicks"])

    check_report(app, scan_slick_count + image_slick_count, tmp_path, run_commands)


def check_scans(app, dataset_directory, oil_area_m2, directory):
    """Detect oil in the scans, which are copied to `directory`, and return the slick count."""
    scans = sorted(dataset_directory.glob("recordings/scene001/*.pol"))
    app.upload_files("scans", [shutil.copy(scan, directory) for scan in scans])
    app.expect_text("#radar", "Upload scans")  # the previous verdict is cleared
    app.click_button("Detect oil")
    app.expect_text("#radar .s-command", "detect scan0001.pol")
    result = json.loads(app.download_archive("radar-results.zip").read("scans/result.json"))
    assert result["oil_area_m2"] == pytest.approx(oil_area_m2, rel=0.2)
    assert result["inputs"] == [f"scan{number:04d}.pol" for number in range(1, 7)]
    assert app.page.locator("#radar tbody tr").count() == len(result["slicks"])
    assert app.page.locator("#radar .s-gallery img").count() == STAGE_COUNT
    assert " m² (" in app.read_text("#radar .s-verdict")
    return len(result["slicks"])


def detect_image_beside_corrupt_file(app, dataset_directory, directory):
    image_path = directory / f"{SPECIAL_NAME}.png"
    shutil.copy(dataset_directory / "pictures/images/scene001.png", image_path)
    corrupt_path = directory / "corrupt.png"
    corrupt_path.write_text("not an image")
    app.upload_files("scans", [image_path, corrupt_path])
    app.click_button("Image geometry and position")
    app.fill_field("Range (m)", "1500")
    app.fill_field("Position", "-33.5,151.5")
    app.fill_field("Time", "2026-06-01 12:00 ")
    app.click_button("Detect oil")
    app.expect_text("#radar .s-error", "Error: corrupt.png: ")
    app.expect_text("#radar .s-verdict", SPECIAL_NAME)


def check_report(app, slick_count, directory, run_commands):
    app.open_tab("Report")
    app.get_field("radar/scans").wait_for()
    assert not app.get_field("simulated-radar/scene001").is_checked()
    app.click_button("Create report")
    assert len(json.loads(app.download_file("report.geojson"))["features"]) == slick_count
    assert "report/report.html" in app.download_archive("incident-report.zip").namelist()
    app.page.frame_locator("#report iframe").get_by_text(SPECIAL_NAME).first.wait_for(
        state="attached"
    )
    run_commands(app.read_commands("report"))
    assert len(json.loads((directory / "report.geojson").read_text())["features"]) == slick_count


def test_messages_show_parameters_as_labels(app, dataset):
    dataset_directory, _ = dataset
    app.open_tab("Radar")
    app.clear_upload("scans")
    app.upload_files("scans", dataset_directory / "pictures/images/scene001.png")
    app.click_button("Image geometry and position")

    for range_text, keyword in (("1,500", "2.5"), ("15", "200")):  # malformed, and out of range
        app.fill_field("Range (m)", range_text)
        app.click_button("Detect oil")
        app.expect_text("#radar .s-error", keyword)
        assert app.read_text("#radar .s-error").startswith("Error: “Range (m)”")

    app.fill_field("Range (m)", "")
    app.fill_field("Inner (m)", "100")
    app.click_button("Detect oil")
    app.expect_text("#radar .s-error", "“Inner (m)”")
    assert "“Range (m)”" in app.read_text("#radar .s-error")

    # A position without a range gives a warning that is stored in the result.
    app.fill_field("Inner (m)", "0")
    app.fill_field("Position", "56.5,3.2")
    app.click_button("Detect oil")
    app.expect_text("#radar .s-warning", "“Range (m)”")
    messages = app.read_text("#radar .s-message, #radar .s-verdict")
    assert "--" not in messages
    assert "`" not in messages
