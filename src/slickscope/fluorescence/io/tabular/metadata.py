"""Parses instrument settings from the text around an export's block of numbers."""

import re

import numpy as np

from slickscope.fluorescence.io.tabular.blocks import NUMBER_PATTERN, NumericBlock
from slickscope.fluorescence.io.tabular.stacks import parse_decimal

EXCITATION_FIELD = re.compile(
    rf"\bex(?:citation)?\.? *(?:wl|wavelength)(?:[ :=]|\(nm\))*{NUMBER_PATTERN}", re.IGNORECASE
)
# The unit precedes the number, as in "Integration Time (msec): 5", or follows it, as in "5 ms".
EXPOSURE_FIELD = re.compile(
    r"integra[^\n0-9(\[]{0,20}"
    rf"(?:[(\[]([uµμm]?)s(?:ec)?[)\]][ :]*{NUMBER_PATTERN}|{NUMBER_PATTERN} ?([uµμm]?)s\b)",
    re.IGNORECASE,
)
POINT_COUNT_FIELD = re.compile(
    r"^(?:NPOINTS|Number of Pixels in [a-z ]+:) ([0-9]{1,9})\b", re.IGNORECASE | re.MULTILINE
)
AXIS_UNIT_FIELD = re.compile(r"^(?:XUNITS|XAxis mode:) (.+)", re.IGNORECASE | re.MULTILINE)
MILLISECONDS_PER_UNIT = {"": 1e3, "m": 1, "u": 1e-3, "µ": 1e-3, "μ": 1e-3}  # by SI prefix
HITACHI_OVERFLOW_VALUE = 9999.9
CARY_ECLIPSE_FULL_SCALE = 999.9


def parse_excitation_nm(text: str) -> float:
    """Return the excitation wavelength if `text` specifies exactly one, and otherwise NaN."""
    excitations_nm = {parse_decimal(number) for number in EXCITATION_FIELD.findall(text)}
    if len(excitations_nm) != 1:
        return np.nan
    return excitations_nm.pop() or np.nan


def parse_exposure_ms(text: str) -> float:
    """Return the integration time, or NaN."""
    match = EXPOSURE_FIELD.search(text)
    if not match:
        return np.nan
    leading_prefix, trailing_number, leading_number, trailing_prefix = match.groups(default="")
    prefix = (leading_prefix or trailing_prefix).lower()
    return parse_decimal(trailing_number or leading_number) * MILLISECONDS_PER_UNIT[prefix]


def parse_point_count(text: str) -> int | None:
    match = POINT_COUNT_FIELD.search(text)
    return int(match[1]) if match else None


def parse_axis_unit(text: str) -> str | None:
    match = AXIS_UNIT_FIELD.search(text)
    return match[1].strip() if match else None


def detect_full_scale(block: NumericBlock) -> float | None:
    """Return the value at which a recognized instrument saturates."""
    text = block.metadata_text
    if "Cary Eclipse" in text:
        return CARY_ECLIPSE_FULL_SCALE
    is_hitachi = "PMT" in text or "F-7" in text
    if is_hitachi and np.count_nonzero(block.values == HITACHI_OVERFLOW_VALUE) > 1:
        return HITACHI_OVERFLOW_VALUE
    return None
