"""Formatting of quantities, times, positions and lists for the report's text."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from slickscope.core.formatting import format_area, format_significant
from slickscope.incident.records import LonLat, VolumeRange

UNKNOWN = "unknown"
MAX_LISTED_ITEMS = 3
# The smallest length that rounds to 1,000 m at three significant digits.
MIN_KILOMETER_LENGTH_M = 999.5

type Hemispheres = Literal["NS", "EW"]  # the suffixes of positive and negative angles


def format_optional_area(area_m2: float | None) -> str:
    return UNKNOWN if area_m2 is None else format_area(area_m2)


def format_length(length_m: float | None) -> str:
    if length_m is None:
        return UNKNOWN
    if length_m >= MIN_KILOMETER_LENGTH_M:
        return f"{format_significant(length_m / 1000)} km"
    return f"{format_significant(length_m)} m"


def format_volume(volume_m3: VolumeRange) -> str:
    min_m3, max_m3 = volume_m3
    if max_m3 is None:
        return f"at least {format_significant(min_m3)} m³"
    return f"{format_significant(min_m3)} to {format_significant(max_m3)} m³"


def format_fraction(fraction: float) -> str:
    """Format as an integer percentage, without rounding to exactly 0% or 100%."""
    if 0 < fraction < 0.01:
        return "under 1%"
    if 0.99 < fraction < 1:
        return "over 99%"
    return f"{fraction:.0%}"


def format_time(time: datetime | None) -> str:
    return UNKNOWN if time is None else f"{time:%Y-%m-%d %H:%M}"


def format_time_range(start: datetime, end: datetime) -> str:
    """Format two UTC times, omitting the parts of `end` that repeat `start`."""
    if format_time(start) == format_time(end):
        return f"{format_time(start)} UTC"
    end_text = f"{end:%H:%M}" if start.date() == end.date() else format_time(end)
    return f"{format_time(start)} to {end_text} UTC"


def format_degrees(angle_deg: float, hemispheres: Hemispheres, decimals: int = 4) -> str:
    """Format a latitude or longitude, wrapped to [-180, 180], with its hemisphere."""
    wrapped_deg = round((float(angle_deg) + 180) % 360 - 180, decimals)
    magnitude = f"{abs(wrapped_deg):.{decimals}f}°"
    if abs(wrapped_deg) in (0, 180):
        return magnitude
    return magnitude + (hemispheres[0] if wrapped_deg > 0 else hemispheres[1])


def format_position(lonlat: LonLat | None) -> str:
    """Format (longitude, latitude) in the conventional order, latitude first."""
    if lonlat is None:
        return UNKNOWN
    longitude, latitude = lonlat
    return f"{format_degrees(latitude, 'NS')} {format_degrees(longitude, 'EW')}"


def format_count(count: int, noun: str) -> str:
    """Format as "1 slick" or "1,200 slicks"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def format_list(items: Iterable[object]) -> str:
    """Join the distinct items as "a, b and c", or as "a, b, c and 4 more"."""
    texts = list(dict.fromkeys(map(str, items)))
    omitted_count = len(texts) - MAX_LISTED_ITEMS
    if omitted_count > 1:  # "1 more" would be no shorter than the item
        texts[MAX_LISTED_ITEMS:] = [f"{omitted_count:,} more"]
    if len(texts) < 2:
        return "".join(texts)
    return f"{', '.join(texts[:-1])} and {texts[-1]}"


def format_sentence(text: str) -> str:
    """Capitalize the first letter and end with exactly one period."""
    return text[:1].upper() + text[1:].rstrip(".") + "."
