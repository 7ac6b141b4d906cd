"""Sanitization of user-supplied text, such as file names and class labels."""

import re

# Control characters, lone surrogates and noncharacters: legal in a file name, but not in XML or
# UTF-8.
UNPRINTABLE_PATTERN = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def replace_unprintable(text: str) -> str:
    """Replace each character that XML or UTF-8 cannot encode with U+FFFD."""
    return UNPRINTABLE_PATTERN.sub("\N{REPLACEMENT CHARACTER}", text)
