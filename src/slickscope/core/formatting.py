"""Rounding and formatting of numbers, areas and percentages."""

import numpy as np

M2_PER_KM2 = 1e6
# The smallest area that rounds to 1 km² at three significant digits.
MIN_KM2_AREA_M2 = 999_500
MAX_DISPLAYED_CONFIDENCE = 0.99
# Keeps a product such as 100 * 0.29 = 28.999999999999996 from being truncated to 28.
TRUNCATION_TOLERANCE = 1e-9


def round_quantity(value: float) -> float:
    """Round to one decimal, but keep three significant digits so that no value becomes zero."""
    if value >= 10:
        return round(value, 1)
    return _round_significant(value, 3)


def format_significant(value: float) -> str:
    """Format with three significant digits and thousands separators, without an exponent."""
    rounded = _round_significant(value, 3)
    if rounded >= 100:
        return f"{rounded:,.0f}"
    return np.format_float_positional(rounded, trim="-")


def format_area(area_m2: float, squared: str = "²") -> str:
    """Format an area in m² or km². `squared` is the text of the exponent."""
    if area_m2 >= MIN_KM2_AREA_M2:
        return f"{format_significant(area_m2 / M2_PER_KM2)} km{squared}"
    return f"{format_significant(area_m2)} m{squared}"


def format_percentage(fraction: float) -> str:
    """Format `fraction` as a percentage with two significant digits."""
    return f"{format_significant(_round_significant(100 * fraction, 2))}%"


def format_confidence(confidence: float) -> str:
    """Format as a percentage, rounded down so that it never appears to reach a higher threshold."""
    if confidence > MAX_DISPLAYED_CONFIDENCE:
        return f"over {MAX_DISPLAYED_CONFIDENCE:.0%}"
    return f"{int(100 * confidence + TRUNCATION_TOLERANCE)}%"


def _round_significant(value: float, digit_count: int) -> float:
    return float(f"{value:.{digit_count}g}")
