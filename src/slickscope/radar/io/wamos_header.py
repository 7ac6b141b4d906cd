"""The Latin-1 text header of a WaMoS polar file: lines of `KEY value CC comment`, up to `EOH`."""

import math
import re
from codecs import BOM_UTF8
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import IO

from slickscope.core.errors import InputError
from slickscope.radar.structures.frames import MAX_SIDE_PX, Fix

SPEED_OF_LIGHT_M_S = 299_792_458
M_S_PER_KNOT = 1852 / 3600
MISSING_VALUE = -9
SAMPLE_BIT_COUNT = 12
RECOPY_ADVICE = "Copy the file again, or omit it."

# Limits that reject corrupt headers.
MAX_LINE_COUNT = 5000
MAX_LINE_BYTES = 1000
MAX_FIELD_VALUE = 1e6
MIN_SAMPLING_RATE_MHZ = 0.1
MAX_SAMPLING_RATE_MHZ = 1e4
MAX_FIRST_BIN_M = 1e5

# A header with one of these keys but no `EOH` is truncated, rather than of another format.
IDENTIFYING_KEYS = frozenset({"OWNER", "VINFO", "TOWER", "FIFO"})
FALLBACK_FIX_KEYS = ("DATE", "TIME", "GYROC", "SHIPS", "LAT", "LONG")
FRAME_KEY_PATTERN = re.compile(r"F\d{4}")
COMMENT_PATTERN = re.compile(r"(?:^|\s)CC(?:\s|$)")
DECIMAL_COMMA_PATTERN = re.compile(r"(?<=\d),(?=\d)")  # as written under a German Windows locale
ZONE_HOURS_PATTERN = re.compile(r"[-+]?1?\d(\.\d+)?")
# Degrees, a degree sign in any encoding, minutes and hemisphere.
COORDINATE_PATTERN = re.compile(
    r"(?<![-\d])(\d{1,3})[^\d.\s]{1,3}\s*([0-5]?\d(?:\.\d+)?)\s*([NSEW])"
)


@dataclass(frozen=True)
class Header:
    """The range geometry and the navigation data of one file."""

    bin_count: int
    first_bin_m: float  # range of the center of the first bin
    bin_m: float
    bearing_offset_deg: float  # from the bow to the recorded bearing zero
    fixes: tuple[Fix, ...]  # one per scan in the file


def parse_header(file: IO[bytes]) -> Header:
    """Parse the header, and leave `file` positioned at the first scan."""
    fields = _read_fields(file)
    bin_count = _parse_number(fields.get("FIFO"))
    if bin_count is None or not 1 <= bin_count <= MAX_SIDE_PX:
        raise _create_field_error(fields, "FIFO", "the number of bins")
    rate_mhz = _parse_number(fields.get("SFREQ"))
    if rate_mhz is None or not MIN_SAMPLING_RATE_MHZ < rate_mhz < MAX_SAMPLING_RATE_MHZ:
        raise _create_field_error(fields, "SFREQ", "the sampling rate in MHz")
    first_bin_m = _parse_number(fields.get("SDRNG"))
    if first_bin_m is None or not 0 <= first_bin_m < MAX_FIRST_BIN_M:
        raise _create_field_error(fields, "SDRNG", "the range of the first bin in meters")
    if _parse_number(fields.get("DABIT")) not in (None, SAMPLE_BIT_COUNT):
        raise InputError(
            f"expected {SAMPLE_BIT_COUNT}-bit samples, got {fields['DABIT']}-bit samples. "
            "Export the scan as an array."
        )
    return Header(
        bin_count=int(bin_count),
        first_bin_m=first_bin_m,
        bin_m=SPEED_OF_LIGHT_M_S / (2e6 * rate_mhz),
        bearing_offset_deg=sum(_parse_number(fields.get(key)) or 0 for key in ("BO2RA", "HDGDL")),
        fixes=_parse_fixes(fields),
    )


def format_header(header: Header) -> bytes:
    """Format the header of a simulated file. Every fix must have a position, heading and time."""
    lines = [
        "OWNER Slickscope   CC SIMULATED DATA",
        f"SDRNG {header.first_bin_m:.3f}",
        f"SFREQ {SPEED_OF_LIGHT_M_S / (2e6 * header.bin_m):.6f}",
        f"FIFO {header.bin_count}",
        f"DABIT {SAMPLE_BIT_COUNT}",
        *(f"F{number:04d} {_format_fix(fix)}" for number, fix in enumerate(header.fixes, 1)),
        "EOH",
    ]
    return "".join(f"{line}\r\n" for line in lines).encode("latin-1")


def _format_fix(fix: Fix) -> str:
    assert fix.position is not None
    latitude, longitude = fix.position
    speed_knots = (fix.speed_m_s or 0) / M_S_PER_KNOT
    return (
        f"{fix.time:%m-%d-%Y %H:%M:%S.%f} {fix.heading_deg:.2f} {speed_knots:.2f} {MISSING_VALUE} "
        f"{_format_coordinate(latitude, 'N', 'S')} {_format_coordinate(longitude, 'E', 'W')}"
    )


def _format_coordinate(angle_deg: float, positive_suffix: str, negative_suffix: str) -> str:
    degrees, minutes = divmod(round(abs(angle_deg) * 60, 4), 60)
    return (
        f"{degrees:03.0f}°{minutes:07.4f} {negative_suffix if angle_deg < 0 else positive_suffix}"
    )


def _read_fields(file: IO[bytes]) -> dict[str, str]:
    """Return the values by key, in upper case and without comments."""
    fields: dict[str, str] = {}
    for _ in range(MAX_LINE_COUNT):
        line = file.readline(MAX_LINE_BYTES).removeprefix(BOM_UTF8).upper().decode("latin-1")
        if line.startswith("EOH"):
            return fields
        if not line:
            break
        content = COMMENT_PATTERN.split(DECIMAL_COMMA_PATTERN.sub(".", line))[0]
        key, *value = content.split(maxsplit=1) or [""]
        fields[key] = "".join(value).strip()
    if not fields or fields.keys() & IDENTIFYING_KEYS:
        raise InputError(f"the scan is truncated: its header has no EOH line. {RECOPY_ADVICE}")
    raise InputError("not radar data: it has no WaMoS header. Expected a .pol file as recorded.")


def _create_field_error(fields: dict[str, str], key: str, meaning: str) -> InputError:
    return InputError(f"invalid header field {key}: expected {meaning}, got {fields.get(key)!r}.")


def _parse_number(text: str | None) -> float | None:
    """Parse the first word. Return None if it is absent, invalid or `MISSING_VALUE`."""
    try:
        value = float((text or "").split()[0])
    except IndexError, ValueError:
        return None
    return value if abs(value) < MAX_FIELD_VALUE and value != MISSING_VALUE else None


def _parse_fixes(fields: dict[str, str]) -> tuple[Fix, ...]:
    """Parse each scan's line (`F0001`, ...), or else the less precise fields of the file."""
    zone_match = ZONE_HOURS_PATTERN.fullmatch(fields.get("ZONE", ""))
    utc_offset = timedelta(hours=float(zone_match[0]) if zone_match else 0)
    lines = [value for key, value in fields.items() if FRAME_KEY_PATTERN.fullmatch(key)]
    if not lines:
        lines = [" ".join(fields.get(key) or str(MISSING_VALUE) for key in FALLBACK_FIX_KEYS)]
    return tuple(_parse_fix(line, utc_offset) for line in lines)


def _parse_fix(line: str, utc_offset: timedelta) -> Fix:
    """Parse `date time heading knots ... latitude longitude ...`. Its flags are unreliable."""
    words = line.split() + [""] * 4
    date_text, time_text, heading_text, knots_text = words[:4]
    speed_knots = _parse_number(knots_text)
    return Fix(
        position=_parse_position(line),
        heading_deg=_parse_number(heading_text),
        time=_parse_time(date_text, time_text, utc_offset),
        speed_m_s=None if speed_knots is None else speed_knots * M_S_PER_KNOT,
    )


def _parse_time(date_text: str, time_text: str, utc_offset: timedelta) -> datetime | None:
    time_format = "%H:%M:%S.%f" if "." in time_text else "%H:%M:%S"
    try:
        local_time = datetime.strptime(f"{date_text} {time_text}", f"%m-%d-%Y {time_format}")
        return local_time.replace(tzinfo=UTC) - utc_offset
    except ValueError, OverflowError:
        return None


def _parse_position(line: str) -> tuple[float, float] | None:
    latitude = math.inf
    longitude = math.inf
    for degrees, minutes, hemisphere in COORDINATE_PATTERN.findall(line):
        sign = -1 if hemisphere in "SW" else 1
        angle_deg = sign * (int(degrees) + float(minutes) / 60)
        if hemisphere in "NS":
            latitude = angle_deg
        else:
            longitude = angle_deg
    is_placeholder = latitude == longitude == 0  # written by a recorder without GPS
    if is_placeholder or abs(latitude) > 90 or abs(longitude) > 180:
        return None
    return latitude, longitude
