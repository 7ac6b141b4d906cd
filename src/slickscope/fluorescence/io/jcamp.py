"""Parser of JCAMP-DX (McDonald and Wilks 1988), in its plain and compressed forms."""

import math
import re
from dataclasses import replace

import numpy as np

from slickscope.core.arrays import Float64Array
from slickscope.core.errors import InputError
from slickscope.core.limits import SHEET_CELLS
from slickscope.fluorescence.io.scans import (
    Scan,
    SignalMode,
    compute_processed_signal,
    convert_to_nanometers,
)

SIGNATURE = re.compile(r"(\s|\$\$.*\n)*+##\s*(TITLE|JCAMP)[^\n]*=", re.IGNORECASE)
MAX_POINT_COUNT = 2_000_000
UNCOMPRESSED_TOKEN = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[^\s,;]")
COMPRESSED_TOKEN = re.compile(r"[-+@%A-Za-s]?[0-9]+\.?[0-9]*|[-+]?\.[0-9]+|[^\s,;]")
# An E is a pseudo-digit too, unless it starts a short exponent.
COMPRESSION_MARKER = re.compile(
    r"[@%A-DF-Za-df-s]|[eE](?![-+]?[0-9]{1,3}(?:[-+\s,;]|$))|[eE][0-9]{3}"
)
# A pseudo-digit encodes a token's kind (SQZ, DIF or DUP), its sign and its first digit.
PSEUDO_DIGITS = {
    character: (kind, f"{sign}{digit}")
    for kind, sign, characters in (
        ("value", "", "@ABCDEFGHI"),
        ("value", "-", " abcdefghi"),
        ("difference", "", "%JKLMNOPQR"),
        ("difference", "-", " jklmnopqr"),
        ("repeat", "", " STUVWXYZs"),
    )
    for digit, character in enumerate(characters)
}
OCEAN_OPTICS_TITLE = re.compile(r"(PROCESSED|DARK|REFERENCE) SPECTRUM$")

type Block = dict[str, str]  # the records of one block, by normalized label


def parse_jcamp(text: str) -> list[Scan]:
    """Return one scan per data block, or one for an Ocean Optics spectrum with its dark."""
    blocks = [block for block in _split_blocks(text) if block.keys() & {"XYDATA", "XYPOINTS"}]
    if not blocks:
        raise InputError(
            "Found no XYDATA or XYPOINTS record. A peak table or NTUPLES is not supported: "
            "export the spectrum itself."
        )
    SHEET_CELLS.check(sum(abs(_parse_number_record(block, "NPOINTS", 0)) for block in blocks))
    scans = [_parse_block(block) for block in blocks]
    scans_by_role = {
        match[1]: scan for scan in scans if (match := OCEAN_OPTICS_TITLE.search(scan.name))
    }
    if "PROCESSED" in scans_by_role and len(scans_by_role) == len(scans):
        return [_combine_ocean_optics_scans(scans_by_role, blocks[0])]
    return scans


def _split_blocks(text: str) -> list[Block]:
    text_without_comments = re.sub(r"\$\$.*", "", text)
    blocks: list[Block] = [{}]
    for record in re.split(r"(?m)^[ \t]*##", text_without_comments)[1:]:
        label, _, value = record.partition("=")
        label = re.sub(r"[-\s/_]", "", label).upper()
        if label == "TITLE":
            blocks.append({})
        blocks[-1][label] = value.strip()
    return blocks


def _parse_number_record(block: Block, label: str, default: float | None = None) -> float:
    """Parse the number at the start of a record. Without `default`, the record is required."""
    if not block.get(label) and default is not None:
        return default
    match = UNCOMPRESSED_TOKEN.match(block.get(label, "").replace(",", "."))
    if not match or not re.search("[0-9]", match[0]):
        raise InputError(f"##{label} is missing or not a number. Export the file again.")
    return float(match[0])


def _parse_block(block: Block) -> Scan:
    label = "XYDATA" if "XYDATA" in block else "XYPOINTS"
    variable_list, _, data = block[label].partition("\n")
    has_pairs = "++" not in variable_list
    values = _decode_data(block, data, has_pairs=has_pairs)
    with np.errstate(all="ignore"):
        if has_pairs:
            axis = values[:, 0] * _parse_number_record(block, "XFACTOR", 1)
            values = values[:, 1]
        else:
            first_x = _parse_number_record(block, "FIRSTX")
            last_x = _parse_number_record(block, "LASTX")
            axis = np.linspace(first_x, last_x, len(values))
        values = values * _parse_number_record(block, "YFACTOR", 1)
    wavelength_nm = convert_to_nanometers(axis, block.get("XUNITS", ""))
    return Scan(wavelength_nm, values, block.get("TITLE", ""))


def _decode_data(block: Block, data: str, *, has_pairs: bool) -> Float64Array:
    """Decode a data table, and check its length against ##NPOINTS.

    A comma is either a delimiter or a decimal separator. The header's numbers decide which is
    tried first, and the point count decides whether to try the other.
    """
    expected_count = _parse_number_record(block, "NPOINTS", math.nan if has_pairs else None)
    variants = [data, re.sub(r"(?<=[0-9]),(?=[0-9])", ".", data)]
    if any("," in block.get(label, "") for label in ("FIRSTX", "LASTX", "FIRSTY", "YFACTOR")):
        variants.reverse()
    decode_table = _decode_pairs if has_pairs else _decode_ordinates
    values = decode_table(variants[0])
    if len(values) != expected_count and "," in data and "." not in data:
        alternative_values = decode_table(variants[1])
        if len(alternative_values) == expected_count:
            values = alternative_values
    if len(values) != expected_count and not math.isnan(expected_count):
        raise InputError(
            f"##NPOINTS declares {expected_count:.10g} points, but the file has {len(values)}. "
            "It is corrupt or truncated: export it again."
        )
    return values


def _parse_token(token: str) -> float:
    try:
        return math.nan if token == "?" else float(token)
    except ValueError:
        raise InputError(f"Expected a number, got {token!r}. Export the file again.") from None


def _decode_pairs(data: str) -> Float64Array:
    """Decode (XY..XY) data to an array of shape (points, 2)."""
    numbers = [
        _parse_token(token) for token in UNCOMPRESSED_TOKEN.findall(re.sub(r"[()]", " ", data))
    ]
    return np.reshape(numbers[: len(numbers) // 2 * 2], (-1, 2))


def _decode_ordinates(data: str) -> Float64Array:
    """Decode (X++(Y..Y)) data. A line has an abscissa, then values, differences and repeats."""
    token_pattern = COMPRESSED_TOKEN if COMPRESSION_MARKER.search(data) else UNCOMPRESSED_TOKEN
    lines = [tokens for line in data.split("\n") if (tokens := token_pattern.findall(line)[1:])]
    values: list[float] = []
    difference = None  # the last difference, unless a value has followed it
    for tokens in lines:
        for index, token in enumerate(tokens):
            kind, leading_digit = PSEUDO_DIGITS.get(token[0], ("value", token[0]))
            number = _parse_token(leading_digit + token[1:])
            if kind == "value":
                if index == 0 and difference is not None:
                    _verify_check_value(number, values[-1], is_last_line=tokens is lines[-1])
                else:
                    values.append(number)
                difference = None
            elif not values or (kind == "repeat" and len(values) + number > MAX_POINT_COUNT):
                raise InputError("The compressed data is invalid. Export the file again.")
            elif kind == "difference":
                difference = number
                values.append(values[-1] + difference)
            else:
                last_value = values[-1]
                values += [
                    last_value + (difference or 0) * count for count in range(1, int(number))
                ]
    return np.array(values)


def _verify_check_value(check_value: float, last_value: float, *, is_last_line: bool) -> None:
    """Check the value that repeats the previous line's last one. A last line may have 0 instead."""
    if is_last_line and check_value == 0:
        return
    if abs(check_value - last_value) > 1:
        raise InputError("The compressed data fails its Y-value check. Export the file again.")


def _combine_ocean_optics_scans(scans_by_role: dict[str, Scan], block: Block) -> Scan:
    """Apply the dark and reference: SpectraSuite writes raw counts under the title PROCESSED."""
    scan = scans_by_role["PROCESSED"]
    if any(len(other.values) != len(scan.values) for other in scans_by_role.values()):
        raise InputError("The dark or the reference differs in length from the spectrum.")
    unit = block.get("YUNITS", "").lower()
    mode: SignalMode = "net" if "DARK" in scans_by_role else "counts"
    if "REFERENCE" in scans_by_role and re.search("trans|refl|absorb", unit):
        mode = "absorbance" if "absorb" in unit else "ratio"
    dark = scans_by_role["DARK"].values if "DARK" in scans_by_role else np.zeros(len(scan.values))
    reference = scans_by_role.get("REFERENCE", scan).values
    return replace(
        scan,
        values=compute_processed_signal(mode, scan.values, dark, reference),
        raw_counts=scan.values,
        exposure_ms=_parse_number_record(block, ".ACQUISITIONTIME", math.nan),
    )
