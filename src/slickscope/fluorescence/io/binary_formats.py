"""Parsers of binary formats: Galactic SPC, Avantes' AvaSoft files, and Ocean Optics' ProcSpec."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from slickscope.core.errors import InputError
from slickscope.fluorescence.io.scans import (
    Scan,
    SignalMode,
    compute_processed_signal,
    convert_to_nanometers,
)

SPC_1996_VERSION = b"K"  # the second byte of the file
SPC_FLOAT_EXPONENT = -128  # marks IEEE floats instead of scaled integers
SPC_AXIS_UNITS = {"XARB": "", "XNMETR": "nm", "XUMETR": "um", "XWAVEN": "1/cm", "XEV": "eV"}
# The mode is taken from the suffix, because its header code differs between versions of AvaSoft.
AVASOFT_MODES: dict[str, SignalMode] = {
    ".raw": "counts",
    ".roh": "counts",
    ".drk": "counts",
    ".ref": "counts",
    ".rfl": "ratio",
    ".trm": "ratio",
    ".rwd": "net",
    ".abs": "absorbance",
}
AVASOFT_COEFFICIENT_COUNT = 5  # of the wavelength calibration polynomial
MAX_XML_BYTES = 50_000_000


class LegacyAvasoftLayout(NamedTuple):
    """Offsets in an AvaSoft 6 or 7 file, in float32 words."""

    coefficients: int
    pixel_range: int
    data: int


# By the first four bytes, which hold the version.
LEGACY_AVASOFT_LAYOUTS = {
    np.float32(60).tobytes(): LegacyAvasoftLayout(coefficients=1, pixel_range=15, data=19),
    np.float32(70).tobytes(): LegacyAvasoftLayout(coefficients=74, pixel_range=79, data=100),
}


def parse_spc(data: bytes) -> list[Scan]:
    from spc_io.low_level.spc_raw import SpcRaw

    if data[1:2] != SPC_1996_VERSION:
        raise InputError("Only Galactic's SPC format of 1996 is supported. Export it as text.")
    exposure_match = re.search(rb"Int Time: ([0-9]+)", data)  # Ocean Optics logs microseconds
    exposure_ms = int(exposure_match[1]) / 1000 if exposure_match else np.nan
    has_overflow_flag = b"Detector saturated: yes" in data
    scans = []
    with _translate_parser_errors("SPC"):
        file = SpcRaw.from_bytes_io(io.BytesIO(data))
        header = file.main_header
        unit = SPC_AXIS_UNITS.get(str(header.fxtype))
        if unit is None:
            raise InputError(
                f"The axis is {header.fxtype}, not wavelength. Export it in nanometers."
            )
        has_excitation_axis = header.ftflgs.TMULTI and str(header.fztype) == "XNMETR"
        for subfile in file.subs:
            if not header.ftflgs.TMULTI and header.fexp != SPC_FLOAT_EXPONENT:
                subfile.header.subexp = header.fexp  # a single subfile's exponent is undefined
            axis = subfile.xarray if header.ftflgs.TXYXYS else file.xarray
            if not header.ftflgs.TXVALS:
                axis = np.linspace(header.ffirst, header.flast, header.fnpts)
            scan = Scan(
                convert_to_nanometers(np.asarray(axis), unit),
                subfile.yarray,
                excitation_nm=subfile.z if has_excitation_axis and subfile.z > 0 else np.nan,
                exposure_ms=exposure_ms,
                has_overflow_flag=has_overflow_flag,
            )
            scans.append(scan)
    return scans


def parse_avasoft(path: Path) -> list[Scan]:
    """Parse an AvaSoft 8 file into one scan per spectrometer channel."""
    from avaread.reader import AvaReadException, AVSFile

    mode = _get_avasoft_mode(path)
    with _translate_parser_errors("AvaSoft", AvaReadException):
        channels = AVSFile(path).channels
        if not channels or any(len(channel.data) != channel.pixels for channel in channels):
            raise ValueError("fewer pixels than the header declares")
        return [
            Scan(
                convert_to_nanometers(channel.wavelength, "nm"),
                compute_processed_signal(mode, channel.scope, channel.dark, channel.ref),
                exposure_ms=channel.exposure,
                raw_counts=channel.scope,
            )
            for channel in channels
        ]


def parse_legacy_avasoft(path: Path, data: bytes) -> list[Scan]:
    """Parse an AvaSoft 6 or 7 file."""
    mode = _get_avasoft_mode(path)
    layout = LEGACY_AVASOFT_LAYOUTS[data[:4]]
    with _translate_parser_errors("AvaSoft"):
        words = np.frombuffer(data, "<f4", len(data) // 4).astype(float)
        first_pixel, last_pixel = words[layout.pixel_range : layout.pixel_range + 2]
        pixel_count = int(last_pixel - first_pixel) + 1
        values_per_pixel = 1 if mode == "counts" else 3
        data_end = layout.data + pixel_count * values_per_pixel
        signals = words[layout.data : data_end].reshape(pixel_count, values_per_pixel).T
        counts, reference, dark = np.broadcast_to(signals, (3, pixel_count))
        coefficients = words[layout.coefficients : layout.coefficients + AVASOFT_COEFFICIENT_COUNT]
        axis = np.polynomial.polynomial.polyval(first_pixel + np.arange(pixel_count), coefficients)
        scan = Scan(
            convert_to_nanometers(axis, "nm"),
            compute_processed_signal(mode, counts, dark, reference),
            exposure_ms=words[data_end],
            raw_counts=counts,
        )
    return [scan]


def parse_procspec(data: bytes) -> list[Scan]:
    """Parse a ProcSpec file: zipped XML, with control characters that XML parsers reject."""
    with _translate_parser_errors("ProcSpec"), zipfile.ZipFile(io.BytesIO(data)) as archive:
        member = next(name for name in archive.namelist() if re.fullmatch(r"ps_.*\.xml", name))
        xml = archive.open(member).read(MAX_XML_BYTES).decode("latin-1")
        axis, values = (
            np.array(re.findall(r"<double>([^<]*)", _get_element_content(xml, tag)), float)
            for tag in ("channelWavelengths", "processedPixels")
        )
        values = values.reshape(axis.shape)  # raises if the lengths differ
        exposure_ms = float(_get_element_content(xml, "integrationTime")) / 1000
        return [Scan(convert_to_nanometers(axis, "nm"), values, exposure_ms=exposure_ms)]


def _get_element_content(xml: str, tag: str) -> str:
    return xml[xml.index(f"<{tag}") : xml.index(f"</{tag}>")].partition(">")[2]


def _get_avasoft_mode(path: Path) -> SignalMode:
    mode = AVASOFT_MODES.get(path.suffix.lower()[:4])
    if mode is None:
        raise InputError(
            f"Unsupported AvaSoft suffix {path.suffix!r}: expected a scope, absorbance, "
            "transmittance or reflectance file. Export it as ASCII."
        )
    return mode


@contextmanager
def _translate_parser_errors(format_name: str, *extra_types: type[BaseException]) -> Iterator[None]:
    """Convert any exception to `InputError`: the parsers raise arbitrary ones for corrupt files."""
    error_types: tuple[type[BaseException], ...] = (Exception, *extra_types)
    try:
        with np.errstate(all="ignore"):
            yield
    except InputError:
        raise
    except error_types as error:
        raise InputError(
            f"The {format_name} file is truncated or of an unsupported kind. Export it as text."
        ) from error
