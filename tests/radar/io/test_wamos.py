import gzip
from compression import zstd
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from radar_builders import simulate_oil_free_scene

from slickscope import radar
from slickscope.core.errors import InputError
from slickscope.radar.io import wamos

COMPRESSORS = {".pol": bytes, ".pol.gz": gzip.compress, ".POL.ZST": zstd.compress}
SOUTHWEST_POSITION = (-33.25, -70.5)


@pytest.fixture
def small_scan():
    scan = simulate_oil_free_scene(position=SOUTHWEST_POSITION).scans[0]
    return replace(scan, echo=scan.echo[::8, :40], range_m=scan.inner_m + 40 * 3.75)


def test_read_scans_decodes_real_file(shared_directory):
    (scan,) = wamos.read_scans(shared_directory / "data/radar/wamos/20220328030000rrv.pol.zst")
    assert scan.echo.shape == (808, 752)
    assert scan.echo[5, :3].tolist() == [1840, 1634, 1912]
    assert scan.fix.time == datetime(2022, 3, 28, 2, 59, 59, 699000, UTC)
    assert scan.fix.position == pytest.approx((21 + 33.954 / 60, 142 + 39.290 / 60))
    assert scan.fix.heading_deg == 230.4
    assert scan.range_m == pytest.approx(180 + 751.5 * 3.7474, abs=0.1)
    assert scan.bearing_deg[[0, -1]] == pytest.approx([0.7, 359.6], abs=0.5)
    assert np.diff(scan.bearing_deg) == pytest.approx(0.445, abs=0.25)


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_encoded_scan_round_trips(tmp_path, small_scan, suffix):
    path = tmp_path / f"scan{suffix}"
    path.write_bytes(COMPRESSORS[suffix](wamos.encode_scan(small_scan)))
    (scan,) = radar.read(path)
    assert np.array_equal(scan.echo, small_scan.echo)
    assert scan.inner_m == pytest.approx(small_scan.inner_m, abs=0.01)
    assert scan.range_m == pytest.approx(small_scan.range_m, abs=0.01)
    assert scan.fix.position == pytest.approx(SOUTHWEST_POSITION)
    assert scan.fix.time == small_scan.fix.time


@pytest.mark.parametrize("suffix", COMPRESSORS)
@pytest.mark.parametrize("length_fraction", [0, 0.005, 0.5, 0.99])
def test_read_scans_rejects_truncated_file(tmp_path, small_scan, suffix, length_fraction):
    content = COMPRESSORS[suffix](wamos.encode_scan(small_scan))
    path = tmp_path / f"partial{suffix}"
    path.write_bytes(content[: int(length_fraction * len(content))])
    with pytest.raises(InputError, match=r"partial\.\S+: .*truncated"):
        wamos.read_scans(path)


def test_read_handles_second_scan_without_navigation_data(tmp_path, small_scan):
    header, payload = wamos.encode_scan(small_scan).split(b"EOH\r\n")
    frame_line = b"F0002 06-01-2026 12:00:01.5 -009.00 -9 -9 000\xb000.000 N 000\xb000.000 E\r\n"
    (tmp_path / "a.pol").write_bytes(b"ZONE 2\n" + header + frame_line + b"EOH\r\n" + payload * 2)
    _, second_scan = radar.read(tmp_path)
    expected_time = datetime(2026, 6, 1, 10, 0, 1, 500000, UTC)
    assert second_scan.fix == radar.Fix(None, None, expected_time, None)


def test_header_without_frame_lines_uses_file_level_fix(tmp_path, small_scan):
    header, payload = wamos.encode_scan(small_scan).split(b"EOH")
    geometry_lines = header.partition(b"F0001")[0]
    fix_lines = (
        b"DATE 06-01-2026\nTIME 12:00:07\nGYROC 230\nLAT 021\xb030.0 S\nLONG 142\xb015.0 E\n"
    )
    (tmp_path / "a.pol").write_bytes(geometry_lines + fix_lines + b"EOH" + payload)
    (scan,) = radar.read(tmp_path)
    assert scan.fix == radar.Fix((-21.5, 142.25), 230, datetime(2026, 6, 1, 12, 0, 7, tzinfo=UTC))


@pytest.mark.parametrize(
    "reformat_header",
    [
        lambda header: header.replace(b".", b","),
        lambda header: header.lower(),
        lambda header: header.replace(b"\r\n", b"\n\n").replace(b" ", b"\t"),
        lambda header: header.partition(b"\n")[2].decode("latin-1").encode("utf-8-sig"),
    ],
    ids=["decimal comma", "lower case", "tabs and blank lines", "UTF-8 with BOM"],
)
def test_read_header_ignores_text_formatting(tmp_path, small_scan, reformat_header):
    header, terminator, payload = wamos.encode_scan(small_scan).partition(b"EOH")
    (tmp_path / "a.pol").write_bytes(header + terminator + payload)
    (tmp_path / "b.pol").write_bytes(reformat_header(header) + terminator + payload)
    assert wamos.read_header(tmp_path / "b.pol") == wamos.read_header(tmp_path / "a.pol")
