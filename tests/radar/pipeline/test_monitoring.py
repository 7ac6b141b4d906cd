import gzip
import hashlib
import json
import os
import time
from dataclasses import replace
from datetime import timedelta

import pytest
from radar_builders import (
    make_disc_shape,
    simulate_oil_free_scene,
    simulate_scans_with_slick,
    write_scans,
)

from slickscope import radar
from slickscope.core.errors import OutputError
from slickscope.core.io.images import write_png
from slickscope.core.io.manifest import DIGESTS_KEY, MANIFEST_DIGEST_KEY
from slickscope.core.io.staging import get_staging_path
from slickscope.radar.io import directory_watcher, wamos
from slickscope.radar.pipeline import monitoring
from slickscope.radar.simulation.marine import render_ppi

SLICK_SHAPE = make_disc_shape(600, 0, 160)


class FakeClock:
    """Replaces the `time` module. Its monotonic time advances only in `sleep`."""

    def __init__(self):
        self.elapsed_s = 0.0
        self.time = time.time

    def monotonic(self):
        return self.elapsed_s

    def sleep(self, duration_s):
        self.elapsed_s += duration_s


@pytest.fixture(autouse=True)
def install_fake_clock(monkeypatch):
    clock = FakeClock()
    monkeypatch.setattr(directory_watcher, "time", clock)
    monkeypatch.setattr(monitoring, "time", clock)


@pytest.fixture
def input_directory(tmp_path):
    """A directory with one oil-free scan."""
    write_scans(simulate_oil_free_scene().scans[:1], tmp_path / "input")
    return tmp_path / "input"


@pytest.fixture
def output_directory(tmp_path):
    return tmp_path / "output"


def shift_time(scan, offset):
    return replace(scan, fix=replace(scan.fix, time=scan.fix.time + offset))


def list_input_names(update):
    return [input_file.name for input_file in update.detection.inputs]


def read_log(output_directory):
    lines = (output_directory / "verdicts.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def test_window_slides_and_waits_for_incomplete_file(input_directory, output_directory):
    scans = simulate_scans_with_slick(SLICK_SHAPE)
    write_scans(scans[:3], input_directory)
    (input_directory / "scan3.pol").write_bytes(wamos.encode_scan(scans[3])[:5000])
    warnings = []
    updates = radar.watch(
        input_directory, output_directory, window=4, every=1, idle_s=0.5, warn=warnings.append
    )
    assert list_input_names(next(updates)) == ["scan0.pol", "scan1.pol", "scan2.pol"]
    overview_path = output_directory / "latest/overview.png"
    first_overview = overview_path.read_bytes()

    write_scans(scans, input_directory)
    (last_update,) = updates
    assert list_input_names(last_update) == ["scan2.pol", "scan3.pol", "scan4.pol", "scan5.pol"]
    assert overview_path.read_bytes() != first_overview
    records = read_log(output_directory)
    assert [record["verdict"] for record in records] == ["oil", "oil"]
    assert [record["slicks"][0]["track"] for record in records] == [1, 1]
    assert not warnings


def test_log_identifies_input_by_name_and_digest(input_directory, output_directory):
    list(radar.watch(input_directory, output_directory, idle_s=0))
    (record,) = read_log(output_directory)
    expected_digest = hashlib.sha256((input_directory / "scan0.pol").read_bytes()).hexdigest()
    assert record["input"] == "scan0.pol"
    assert record["input_file"]["sha256"] == expected_digest
    assert str(input_directory) not in json.dumps(record)


@pytest.mark.parametrize("idle_s", [0.5, 2 * directory_watcher.CORRUPT_FILE_TIMEOUT_S])
def test_watch_continues_after_corrupt_file_and_range_change(tmp_path, idle_s):
    scans = simulate_oil_free_scene().scans
    long_range_scans = [replace(scan, range_m=2000) for scan in scans[4:]]
    paths = write_scans(scans[:4] + long_range_scans, tmp_path)
    paths[1].write_bytes(paths[1].read_bytes()[:-10])
    warnings = []
    updates = list(radar.watch(tmp_path, idle_s=idle_s, warn=warnings.append))
    assert [len(update.detection.inputs) for update in updates] == [3, 2]
    assert sorted(warning.split(": ")[0] for warning in warnings) == [str(paths[1]), str(paths[4])]


def test_watch_rereads_image_rewritten_under_same_name(tmp_path):
    path = tmp_path / "radar.png"
    write_png(path, render_ppi(simulate_oil_free_scene().scans[0], 512).echo)
    updates = radar.watch(tmp_path, window=1, idle_s=0.3)
    assert next(updates).detection.verdict == "clear"
    write_png(path, render_ppi(simulate_scans_with_slick(SLICK_SHAPE)[0], 512).echo)
    assert [update.detection.verdict for update in updates] == ["oil"]


def test_image_times_count_from_first_file_in_directory(tmp_path):
    image = render_ppi(simulate_oil_free_scene().scans[0], 256).echo
    for index in range(5):
        write_png(tmp_path / f"{index}.png", image)
    (update,) = radar.watch(tmp_path, window=2, idle_s=0, time="2026-01-01", interval_s=2)
    assert update.detection.time.second == 8


def test_late_scan_is_sorted_and_duplicate_scan_is_replaced(tmp_path):
    scans = simulate_oil_free_scene().scans[:3]
    first_path, late_path, _ = write_scans(scans, tmp_path)
    late_path.unlink()
    updates = radar.watch(tmp_path, every=1, idle_s=0.3)
    next(updates)

    late_path.write_bytes(wamos.encode_scan(scans[1]))
    first_path.with_suffix(".pol.gz").write_bytes(gzip.compress(first_path.read_bytes(), 1))
    first_path.unlink()
    (last_update,) = updates
    assert last_update.detection.acquisition["scans"] == 3
    assert last_update.detection.time == scans[2].fix.time


def test_watch_skips_archived_scan_but_not_scan_after_clock_reset(tmp_path):
    scan = simulate_oil_free_scene().scans[0]
    old_path, _ = write_scans([shift_time(scan, timedelta(days=-1)), scan], tmp_path)
    os.utime(old_path, (0, 0))
    warnings = []
    updates = radar.watch(tmp_path, window=1, idle_s=0.3, warn=warnings.append)
    next(updates)

    (tmp_path / "archive").mkdir()
    old_path.rename(tmp_path / "archive" / old_path.name)
    (tmp_path / "scan2.pol").write_bytes(wamos.encode_scan(shift_time(scan, timedelta(hours=-1))))
    assert [list_input_names(update) for update in updates] == [["scan2.pol"]]
    assert "older" in warnings[0]


def test_restart_recovers_from_truncated_log_and_staging_files(input_directory, output_directory):
    get_staging_path(output_directory / "latest", "0" * 12).mkdir(parents=True)
    log_path = output_directory / "verdicts.jsonl"
    log_path.write_text('{"sensor": "ra')
    (update,) = radar.watch(input_directory, output_directory, idle_s=0)
    assert log_path.read_text().splitlines()[1:] == [update.to_json_line()]
    assert {path.name for path in output_directory.iterdir()} == {"latest", "verdicts.jsonl"}


def test_restart_appends_to_log_and_replaces_latest(input_directory, output_directory):
    list(radar.watch(input_directory, output_directory, idle_s=0))
    write_scans(simulate_scans_with_slick(SLICK_SHAPE), input_directory)
    list(radar.watch(input_directory, output_directory, idle_s=0))
    assert [record["verdict"] for record in read_log(output_directory)] == ["clear", "oil"]
    assert json.loads((output_directory / "latest/result.json").read_text())["verdict"] == "oil"


def test_restart_renames_latest_without_digests(input_directory, output_directory):
    list(radar.watch(input_directory, output_directory, idle_s=0))
    result_path = output_directory / "latest/result.json"
    unsealed_result = json.loads(result_path.read_text())
    del unsealed_result[DIGESTS_KEY], unsealed_result[MANIFEST_DIGEST_KEY]
    result_path.write_text(json.dumps(unsealed_result))
    warnings = []
    list(radar.watch(input_directory, output_directory, idle_s=0, warn=warnings.append))
    assert json.loads((output_directory / "previous-1/result.json").read_text()) == unsealed_result
    assert DIGESTS_KEY in json.loads(result_path.read_text())
    assert "previous-1" in warnings[0]


@pytest.mark.parametrize("file_name", ["result.json", "observed.geojson"])
def test_edited_latest_is_never_replaced(input_directory, output_directory, file_name):
    warnings = []
    updates = radar.watch(
        input_directory, output_directory, every=1, idle_s=1, warn=warnings.append
    )
    next(updates)
    edited_path = output_directory / "latest" / file_name
    edited_text = edited_path.read_text().replace("2026", "2025")
    edited_path.write_text(edited_text)

    write_scans(simulate_oil_free_scene().scans[:2], input_directory)
    assert len(list(updates)) == 1
    assert len(read_log(output_directory)) == 2
    assert file_name in warnings[0]
    with pytest.raises(OutputError, match=file_name):
        next(radar.watch(input_directory, output_directory, idle_s=0))
    assert edited_path.read_text() == edited_text
