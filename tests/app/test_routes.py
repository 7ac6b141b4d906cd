"""Uploads from a browser."""


def test_upload_above_limit_is_rejected(app, server, tmp_path):
    path = tmp_path / "large.pol"
    with path.open("wb") as file:
        file.truncate(41_000_000)
    app.open_tab("Radar")
    app.upload_files("scans", path)
    app.expect_text("#upload-scans .s-error", "40 MB")
    assert "large.pol" in app.read_text("#upload-scans .s-error")
    assert not list(server.temporary_directory.rglob("large.pol"))


def test_dropped_directory_is_uploaded_and_failed_file_reported(app, server, tmp_path):
    directory = tmp_path / "watch/day"
    directory.mkdir(parents=True)
    for number in range(101):  # the browser lists 100 entries per call
        (directory / f"{number}.dropped").write_text("scan")
    app.open_tab("Radar")
    app.page.route("**/uploads/**100.dropped", lambda route: route.abort(), times=1)
    app.drop_path("scans", directory.parent)
    app.expect_text("#upload-scans .s-error", "watch/day/100.dropped")
    assert len(list(server.temporary_directory.rglob("watch/day/*.dropped"))) == 100
