"""The Fluorescence tab."""

import csv
import json
import shutil

from slickscope import fluorescence

from ..app_page import wait_until

FIRST_VERDICT = "#fluorescence .s-verdict >> nth=0"
INPUT_FILES = ("spills/spill4.txt", "spills/dark.txt", "library.csv", "ships/suspects.csv")


def test_spectra_are_identified_and_matched(app, tmp_path, run_commands):
    app.open_tab("Fluorescence")
    app.click_button("Try an example")
    dataset_directory = tmp_path / "simulated"
    spills = fluorescence.simulate(dataset_directory, count=3)
    query, dark, library, suspects = (
        shutil.copy(dataset_directory / name, tmp_path) for name in INPUT_FILES
    )
    app.expect_text(FIRST_VERDICT, "class of oil")
    assert json.loads(app.download_file("result.json"))["data"] == "simulated"

    # A real upload removes the example's files from the other fields.
    app.upload_files("spectra", query)
    wait_until(lambda: "library.csv" not in app.read_text("#upload-library"))
    app.upload_files("library", library)
    app.click_button("Corrections")
    app.upload_files("dark", dark)
    check_identification(app, spills[3]["label"], run_commands)

    app.clear_upload("library")
    app.click_button("Match against suspects")
    app.upload_files("suspects", suspects)
    check_matching(app, len(spills), run_commands)

    for number in (1, 2):  # different files with the same name
        content = (dataset_directory / f"spills/spill{number}.txt").read_bytes()
        app.upload_bytes("spectra", "s.txt", content)
    app.upload_files("spectra", query)
    app.upload_bytes("spectra", "corrupt.txt", b"not a spectrum")
    app.click_button("Match", exact=True)
    app.expect_text(FIRST_VERDICT, "3 measurements")
    app.expect_text("#fluorescence .s-error", "corrupt.txt")
    (message,) = json.loads(app.download_file("result.json"))["refused"]
    assert "corrupt.txt" in message


def check_identification(app, expected_label, run_commands):
    app.click_button("Identify")
    expected_command = "identify spill4.txt --model library.zip --dark dark.txt"
    app.expect_text("#fluorescence .s-command", expected_command)
    table = app.download_file("identifications.csv")
    assert next(csv.DictReader(table.decode().splitlines()))["label"] == expected_label
    assert "identify/result.json" in app.download_archive("fluorescence-results.zip").namelist()
    app.wait_for_image("#fluorescence img")
    results = run_commands(app.read_commands("fluorescence"))
    assert table == (results / "fluorescence/identify/identifications.csv").read_bytes()


def check_matching(app, suspect_count, run_commands):
    app.click_button("Match", exact=True)
    table = app.download_file("matches.csv")
    assert len(list(csv.DictReader(table.decode().splitlines()))) == suspect_count
    assert "match/result.json" in app.download_archive("fluorescence-results.zip").namelist()
    app.wait_for_image("#fluorescence img")
    results = run_commands(app.read_commands("fluorescence"))
    assert table == (results / "fluorescence/match/matches.csv").read_bytes()
