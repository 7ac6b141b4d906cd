"""The Report tab. `test_radar.py` covers a report of the page's own results."""

import shutil

from result_builders import make_square_mask, write_detection


def test_uploaded_results_with_same_name_are_reported(open_page, tmp_path):
    app = open_page("Report")
    for day, oil_mask in (("monday", make_square_mask()), ("tuesday", None)):
        results = write_detection(tmp_path / day / "results/scans", oil_mask).parent
        app.upload_files("earlier", shutil.make_archive(results, "zip", results))
    app.get_field("Title").fill("Exercise 7")
    app.click_button("Create report")
    app.expect_text("#report .s-command", "results results-2 -o report.html --title 'Exercise 7'")
    app.expect_text("#report .s-primary a", "report.html")
    html = app.download_file("report.html").decode()
    assert "<title>Exercise 7</title>" in html
    assert "oil in 1 of 2" in html


def test_example_report_is_marked_simulated(app):
    app.open_tab("Report")
    app.click_button("Try an example")
    app.expect_text("#report .s-command", "slickscope demo")
    assert "This incident is simulated" in app.download_file("report.html").decode()
