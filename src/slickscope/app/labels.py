"""Display text for parameter names and units."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from slickscope.core.errors import format_parameters

# The symbol of each unit suffix of a name. `_m_s` precedes `_s`, which it ends with.
UNIT_SYMBOLS = {
    "m_s": "m/s",
    "m": "m",
    "m2": "m²",
    "m3": "m³",
    "px": "px",
    "deg": "°",
    "s": "s",
    "nm": "nm",
    "um": "µm",
}
# An ASCII unit after a number, as in "40 m2" and "1.2 km2", or in the phrase "nm or um".
ASCII_UNIT = re.compile(r"(?:(?<=\d )|(?<=\d k)|(?<=nm or ))(m2|m3|um)\b")


@dataclass(frozen=True)
class ParameterLabels:
    """The labels of one tab's controls: `overrides`, or else derived from the parameter name."""

    overrides: Mapping[str, str] = field(default_factory=dict)

    def get_label(self, name: str) -> str:
        return self.overrides.get(name) or format_label(name)

    def format_message(self, message: str) -> str:
        """Replace each parameter in backticks with the quoted label of its control."""
        return format_parameters(message, self._format_reference)

    def format_help(self, help_text: str) -> str:
        return typeset_units(self.format_message(help_text))

    def _format_reference(self, name: str, value: str | None) -> str:
        label = f"“{self.get_label(name)}”"
        return label if value in (None, "True") else f"{label} = {value}"


def format_label(name: str) -> str:
    """Convert a snake_case name to a label: `range_m` becomes `Range (m)`."""
    for suffix, symbol in UNIT_SYMBOLS.items():
        if name.endswith(f"_{suffix}"):
            return f"{_to_sentence_case(name.removesuffix(f'_{suffix}'))} ({symbol})"
    return _to_sentence_case(name)


def typeset_units(text: str) -> str:
    """Replace the ASCII units of library messages, such as `m2`, with their symbols."""
    return ASCII_UNIT.sub(lambda match: UNIT_SYMBOLS[match[0]], text)


def _to_sentence_case(name: str) -> str:
    return name.replace("_", " ").capitalize()
