"""WaMoS polar files: a text header, then a byte count and 16-bit words for each scan.

The low 12 bits of a word are the echo. The high 4 bits of bins 18, 19 and 20 encode the spoke's
bearing in integer degrees.
"""

import gzip
import zlib
from collections.abc import Iterator
from compression import zstd
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

import cv2
import numpy as np

from slickscope.core import limits
from slickscope.core.arrays import AnyArray, Float64Array
from slickscope.core.errors import InputError, add_error_context
from slickscope.radar.io.wamos_header import (
    RECOPY_ADVICE,
    SAMPLE_BIT_COUNT,
    Header,
    format_header,
    parse_header,
)
from slickscope.radar.structures.frames import MAX_SIDE_PX, Fix, Scan

SUFFIX = ".pol"
WORD_DTYPE = np.dtype("<u2")
ECHO_MASK = 2**SAMPLE_BIT_COUNT - 1
BEARING_BINS = slice(18, 21)
BEARING_DIGIT_WEIGHTS = (256, 16, 1)
BYTE_COUNT_WIDTH = 10  # characters

# Recorded bearings are used if they span a plausible angle and rarely decrease.
MIN_BEARING_SPAN_DEG = 10
MAX_BEARING_SPAN_DEG = 400
MAX_DECREASING_FRACTION = 0.02
SMOOTHING_SIGMAS_PER_SCAN = 150  # the sigma is 2.4 degrees of a full rotation
MAX_ROUNDING_ERROR_DEG = 0.5


def read_header(path: Path) -> Header:
    """Read the header of a plain or compressed file."""
    with _open_decompressed(path) as file:
        return parse_header(file)


def read_scans(path: Path) -> list[Scan]:
    """Read all scans of a plain or compressed file."""
    with _open_decompressed(path) as file:
        header = parse_header(file)
        scans: list[Scan] = []
        total_bytes = 0
        for fix in header.fixes:
            byte_count = _read_byte_count(file, header.bin_count)
            remaining_scan_count = len(header.fixes) - len(scans)
            limits.SCAN_FILE_BYTES.check(total_bytes + byte_count * remaining_scan_count)
            scans.append(_read_scan(file, byte_count, header, fix, str(path)))
            total_bytes += byte_count
        file.read(1)  # a compressed file's checksum is verified when its end is reached
        return scans


def encode_scan(scan: Scan) -> bytes:
    """Encode a simulated scan, with evenly spaced spokes and a complete fix, as a WaMoS file."""
    assert scan.range_m is not None
    spoke_count, bin_count = scan.echo.shape
    bin_m = (scan.range_m - scan.inner_m) / bin_count
    header = Header(
        bin_count=bin_count,
        first_bin_m=scan.inner_m + bin_m / 2,
        bin_m=bin_m,
        bearing_offset_deg=0,
        fixes=(scan.fix,),
    )
    words = scan.echo.clip(0, ECHO_MASK).astype(WORD_DTYPE)
    bearing_deg = np.linspace(0, 360, spoke_count, endpoint=False).round().astype(WORD_DTYPE)
    bearing_digits = bearing_deg[:, None] // np.array(BEARING_DIGIT_WEIGHTS, WORD_DTYPE) % 16
    words[:, BEARING_BINS] |= bearing_digits << SAMPLE_BIT_COUNT
    return format_header(header) + f"{words.nbytes:{BYTE_COUNT_WIDTH}}".encode() + words.tobytes()


@contextmanager
def _open_decompressed(path: Path) -> Iterator[IO[bytes]]:
    with add_error_context(path), path.open("rb") as file:
        try:
            match path.suffix.lower():
                case ".gz":
                    yield cast(IO[bytes], gzip.GzipFile(fileobj=file))
                case ".zst":
                    yield cast(IO[bytes], zstd.ZstdFile(file))
                case _:
                    yield file
        except EOFError:
            raise InputError(
                f"the scan is truncated: its compressed stream is incomplete. {RECOPY_ADVICE}"
            ) from None
        except (gzip.BadGzipFile, zlib.error, zstd.ZstdError) as error:
            raise InputError(f"cannot be decompressed ({error}). {RECOPY_ADVICE}") from None


def _read_byte_count(file: IO[bytes], bin_count: int) -> int:
    field = file.read(BYTE_COUNT_WIDTH)
    if len(field) < BYTE_COUNT_WIDTH:
        raise InputError(f"the scan is truncated: no data follows its header. {RECOPY_ADVICE}")
    byte_count = int(field) if field.strip().isdigit() else 0
    spoke_bytes = WORD_DTYPE.itemsize * bin_count
    if not 0 < byte_count <= spoke_bytes * MAX_SIDE_PX or byte_count % spoke_bytes:
        raise InputError(
            f"invalid byte count {field!r} for a scan of {bin_count} bins. {RECOPY_ADVICE}"
        )
    return byte_count


def _read_scan(file: IO[bytes], byte_count: int, header: Header, fix: Fix, source: str) -> Scan:
    content = file.read(byte_count)
    if len(content) < byte_count:
        raise InputError(
            f"the scan is truncated: expected {byte_count:,} bytes, got {len(content):,}. "
            f"{RECOPY_ADVICE}"
        )
    words = np.frombuffer(content, WORD_DTYPE).reshape(-1, header.bin_count)
    inner_m = header.first_bin_m - header.bin_m / 2
    return Scan(
        echo=words & ECHO_MASK,
        range_m=inner_m + header.bin_count * header.bin_m,
        inner_m=inner_m,
        bearing_deg=_decode_bearings_deg(words) + header.bearing_offset_deg,
        fix=fix,
        source=source,
    )


def _decode_bearings_deg(words: AnyArray) -> Float64Array:
    """Return the recorded bearings, smoothed, or evenly spaced ones if none are recorded."""
    spoke_count, bin_count = words.shape
    uniform_deg = np.linspace(0, 360, spoke_count, endpoint=False)
    if bin_count < BEARING_BINS.stop:
        return uniform_deg
    bearing_digits = words[:, BEARING_BINS] >> SAMPLE_BIT_COUNT
    recorded_deg = np.unwrap(bearing_digits @ BEARING_DIGIT_WEIGHTS, period=360)
    if not MIN_BEARING_SPAN_DEG < recorded_deg[-1] - recorded_deg[0] < MAX_BEARING_SPAN_DEG:
        return uniform_deg
    if np.mean(np.diff(recorded_deg) < 0) > MAX_DECREASING_FRACTION:
        return uniform_deg

    trend_deg = np.linspace(recorded_deg[0], recorded_deg[-1], spoke_count)
    residual_deg = (recorded_deg - trend_deg)[None]
    sigma = spoke_count / SMOOTHING_SIGMAS_PER_SCAN
    smoothed_deg = trend_deg + cv2.GaussianBlur(residual_deg, (0, 1), sigma)[0]
    # A correction beyond the rounding error would spread spokes over a sector without data.
    smoothed_deg = smoothed_deg.clip(
        recorded_deg - MAX_ROUNDING_ERROR_DEG, recorded_deg + MAX_ROUNDING_ERROR_DEG
    )
    increasing_deg: Float64Array = np.maximum.accumulate(smoothed_deg)
    return increasing_deg
