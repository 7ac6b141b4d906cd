"""The syntax of an ENVI header."""

import re
from pathlib import Path
from typing import Self

import numpy as np

from slickscope.core import limits
from slickscope.core.arrays import Float64Array
from slickscope.core.errors import InputError
from slickscope.core.io.text import read_text

# A key, then a braced or a bare value. Possessive quantifiers keep the matching time linear.
ENTRY_PATTERN = re.compile(r"^([^=\n{}]++)=(?:\s*+\{([^}]*+)|(.*))", re.MULTILINE)
DECIMAL_COMMA_PATTERN = re.compile(r"(?<=\d),(?=\d)")
LIST_ITEM_PATTERN = re.compile(r"[^\s,;]+")
INTEGER_PATTERN = re.compile(r"[0-9]{1,12}(\.0*)?")
COMMENT_PREFIX = ";"


class Header(dict[str, str]):
    """The text of each nonempty entry, by its key in lower case."""

    @classmethod
    def from_file(cls, path: Path) -> Self:
        limits.HEADER_BYTES.check(path.stat().st_size)
        text = read_text(path)
        if not text.lstrip("\ufeff \t\r\n").upper().startswith("ENVI"):
            raise InputError(
                "not an ENVI header: expected 'ENVI' on the first line. "
                "Export the cube as ENVI or GeoTIFF."
            )
        lines = [line for line in text.splitlines() if not line.lstrip().startswith(COMMENT_PREFIX)]
        entries = {}
        for key, braced_value, bare_value in ENTRY_PATTERN.findall("\n".join(lines)):
            value = braced_value or bare_value.partition(COMMENT_PREFIX)[0]
            entries[" ".join(key.lower().split())] = value.strip()
        return cls({key: value for key, value in entries.items() if value})

    @property
    def file_type(self) -> str:
        return self.get("file type", "").lower()

    def parse_integer(self, key: str, default: int | None = None) -> int:
        """Parse a non-negative integer. The entry is required unless there is a `default`."""
        if key not in self:
            if default is None:
                raise InputError(f"the header has no '{key}' entry. Add it.")
            return default
        if not INTEGER_PATTERN.fullmatch(self[key]):
            raise InputError(
                f"the header has '{key} = {self[key][:20]}', expected a non-negative integer."
            )
        return int(float(self[key]))

    def parse_numbers(self, key: str, expected_count: int | None = None) -> Float64Array | None:
        """Parse a list, or return None if it is absent.

        Commas are decimal separators if that yields `expected_count`, by default the band count.
        """
        text = self.get(key, "")
        items = LIST_ITEM_PATTERN.findall(text)
        if "." not in text:
            decimal_items = LIST_ITEM_PATTERN.findall(DECIMAL_COMMA_PATTERN.sub(".", text))
            if len(decimal_items) == (expected_count or self.parse_integer("bands", 0)):
                items = decimal_items
        try:
            return np.array(items, float) if items else None
        except ValueError:
            raise InputError(f"the header's '{key}' is not a list of numbers.") from None

    def parse_number(self, key: str) -> float | None:
        numbers = self.parse_numbers(key, expected_count=1)
        return None if numbers is None else float(numbers[0])

    def parse_names(self, key: str) -> list[str]:
        return [name.strip() for name in self.get(key, "").split(",")]
