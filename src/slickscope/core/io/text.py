"""Decoding of text files, and reading and writing of JSON."""

import hashlib
import json
import os
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import Path
from typing import Any

from slickscope.core.errors import InputError
from slickscope.core.limits import NESTING, TEXT_BYTES

# The candidates for detection; cp932 is Shift JIS as Windows writes it.
# Each further code page makes it less accurate on short texts.
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp932")
# The errors from accessing a parsed JSON document of an unexpected structure.
MALFORMED_JSON_ERRORS = (AttributeError, LookupError, OverflowError, TypeError, ValueError)
JSON_DIGEST_LENGTH = 32

# Translation tables that reduce JSON to its quotes, and to +1 or -1 (as int8) for each bracket.
_BRACKETS_TO_DEPTH_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NON_STRUCTURAL_BYTES = bytes(set(range(256)) - set(b'[{]}"'))


def decode_text(data: bytes) -> str:
    """Decode `data` in the one of `ENCODINGS` that chardet detects. Invalid bytes become U+FFFD."""
    import chardet

    result = chardet.detect(data, include_encodings=ENCODINGS, max_bytes=TEXT_BYTES.maximum)
    # chardet reports no encoding for binary data, which the caller's parser then rejects.
    return data.decode(result["encoding"] or "utf-8", errors="replace")


def read_text(path: Path) -> str:
    """Read a text file of at most `TEXT_BYTES` with `decode_text`."""
    TEXT_BYTES.check(path.stat().st_size)
    return decode_text(path.read_bytes())


def read_json(path: Path) -> Any:  # noqa: ANN401 (the return type of json.loads)
    """Parse a JSON file, or raise `InputError` if it is invalid or exceeds a limit."""
    try:
        text = read_text(path)
        NESTING.check(_compute_nesting_depth(text))
        return json.loads(text)
    except ValueError as error:
        raise InputError(f"not valid JSON ({error}). Export the file again.") from None
    except MemoryError:
        raise InputError("the JSON does not fit in memory. Split it into smaller files.") from None


def to_json(value: object, indent: int | None = None) -> str:
    """Serialize `value`, which may contain times, paths and NumPy values, but no NaN."""
    return json.dumps(value, indent=indent, default=_convert_to_builtin, allow_nan=False)


def write_json(path: Path, value: object, indent: int | None = 2) -> None:
    """Write `value` with `to_json`, as UTF-8 with a final newline."""
    path.write_text(to_json(value, indent) + "\n", encoding="utf-8")


def compute_json_digest(*values: object) -> str:
    """Return a truncated SHA-256 digest of the JSON form of `values`."""
    return hashlib.sha256(to_json(values).encode()).hexdigest()[:JSON_DIGEST_LENGTH]


def _compute_nesting_depth(text: str) -> int:
    """Return the maximum nesting depth of JSON `text`, without recursing into it."""
    unescaped = text.encode().replace(b"\\\\", b"").replace(b'\\"', b"")
    tokens = unescaped.translate(_BRACKETS_TO_DEPTH_STEPS, _NON_STRUCTURAL_BYTES)
    # Segments between quotes alternate between outside and inside a string.
    segments = tokens.replace(b'""', b"").split(b'"')
    depth_steps = memoryview(b"".join(segments[::2])).cast("b")
    return max(accumulate(depth_steps), default=0)


def _convert_to_builtin(value: object) -> object:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat().replace("+00:00", "Z")
    if isinstance(value, Path):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{type(value).__name__} is not JSON serializable")
