"""The meaning of an ENVI header: wavelengths, calibration, georeference and acquisition time."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from slickscope.core.arrays import Float64Array
from slickscope.core.errors import InputError
from slickscope.core.geo.georeference import Georeference
from slickscope.core.settings import parse_time
from slickscope.hyperspectral.io.envi_header import DECIMAL_COMMA_PATTERN, Header
from slickscope.hyperspectral.spectra.wavelengths import (
    convert_to_nanometers,
    parse_band_descriptions,
)
from slickscope.hyperspectral.structures import Cube

REFLECTANCE_GAIN_KEY = "data reflectance gain values"
REFLECTANCE_SCALE_KEY = "reflectance scale factor"
CRS_KEYS = ("projection info", "coordinate system string")
QUANTITY_PATTERNS = {"radiance": r"radiance|rdn", "reflectance": r"refl|rfl|_corr(?![a-z])"}
NASA_FILE_TIME_PATTERN = re.compile(r"(?:ang|prm|av[35])(\d{8}t\d{6})")

# After the projection name: the tie point's column, row, x and y, and the pixel width and height.
MAP_INFO_NUMBER_COUNT = 6
MAP_INFO_DELIMITER_PATTERN = re.compile("[,;]")


def apply_header_metadata(cube: Cube, header: Header, file_name: str) -> Cube:
    """Return `cube` with the metadata of `header`, which overrides that of a TIFF data file."""
    wavelengths_nm = _parse_wavelengths(header)
    bad_band_list = header.parse_numbers("bbl")
    gain, offset = _parse_calibration(header)
    nodata = parse_nodata(header)
    return replace(
        cube,
        wavelengths_nm=cube.wavelengths_nm if wavelengths_nm is None else wavelengths_nm,
        good_bands=None if bad_band_list is None else bad_band_list != 0,
        gain=cube.gain if gain is None else gain,
        offset=cube.offset if offset is None else offset,
        nodata=cube.nodata if nodata is None else nodata,
        quantity_hint=_infer_quantity_hint(header, file_name),
        georeference=parse_georeference(header) or cube.georeference,
        time=_parse_acquisition_time(header, file_name),
    )


def parse_nodata(header: Header) -> float | None:
    return header.parse_number("data ignore value")


def parse_georeference(header: Header) -> Georeference | None:
    if "map info" not in header:
        return None
    from slickscope.core.io.geotiff import parse_envi_georeference

    projection_name, *items = _split_map_info(header["map info"])
    tie_column, tie_row = _parse_tie_point(items)
    # GDAL expects the units last, and rotates about the image corner instead of the tie point.
    map_items = [item.replace(" =", "=").replace("= ", "=") for item in items[2:]]
    map_items.sort(key=lambda item: item.lower().startswith("units"))
    entries = {"map info": ", ".join([projection_name, "1", "1", *map_items])}
    entries |= {key: header[key] for key in CRS_KEYS if key in header}
    georeference = parse_envi_georeference(entries)
    return georeference and georeference.shift_origin(1 - tie_column, 1 - tie_row)


def _split_map_info(text: str) -> list[str]:
    """Commas between digits are decimal separators if enough items remain without them."""
    if "." not in text:
        decimal_text = DECIMAL_COMMA_PATTERN.sub(".", text)
        if len(MAP_INFO_DELIMITER_PATTERN.split(decimal_text)) > 1 + MAP_INFO_NUMBER_COUNT:
            text = decimal_text
    return [item.strip() for item in MAP_INFO_DELIMITER_PATTERN.split(text)]


def _parse_tie_point(items: list[str]) -> tuple[float, float]:
    """Validate the numbers of 'map info', and return the tie point's 1-based column and row."""
    with suppress(ValueError):
        numbers = [float(item) for item in items[:MAP_INFO_NUMBER_COUNT]]
        column, row, _, _, pixel_width, pixel_height = numbers
        if all(map(math.isfinite, numbers)) and pixel_width and pixel_height:
            return column, row
    raise InputError(
        "the header's 'map info' is incomplete: expected a tie point and a nonzero pixel size. "
        "Correct or remove it."
    )


def _parse_wavelengths(header: Header) -> Float64Array | None:
    wavelengths = header.parse_numbers("wavelength")
    if wavelengths is not None:
        return convert_to_nanometers(wavelengths)
    return parse_band_descriptions(f"name={name}" for name in header.parse_names("band names"))


def _parse_calibration(header: Header) -> tuple[Float64Array | float | None, Float64Array | None]:
    """Return the gain and the offset, both divided by the reflectance scale factor."""
    prefix = "data reflectance" if REFLECTANCE_GAIN_KEY in header else "data"
    gain = header.parse_numbers(f"{prefix} gain values")
    offset = header.parse_numbers(f"{prefix} offset values")
    scale = header.parse_number(REFLECTANCE_SCALE_KEY)
    if scale is None or not scale > 0:
        return gain, offset
    scaled_gain = 1 / scale if gain is None else gain / scale
    scaled_offset = None if offset is None else offset / scale
    return scaled_gain, scaled_offset


def _infer_quantity_hint(header: Header, file_name: str) -> str | None:
    """Return the quantity that the header and the file name mention, if they mention only one."""
    text = f"{file_name} {header.get('description', '')} {header.get('data units', '')}".lower()
    quantities = {name for name, pattern in QUANTITY_PATTERNS.items() if re.search(pattern, text)}
    if REFLECTANCE_GAIN_KEY in header or REFLECTANCE_SCALE_KEY in header:
        quantities.add("reflectance")
    return quantities.pop() if len(quantities) == 1 else None


def _parse_acquisition_time(header: Header, file_name: str) -> datetime | None:
    with suppress(ValueError):
        return parse_time(header.get("acquisition time", ""))
    if match := NASA_FILE_TIME_PATTERN.match(file_name.lower()):
        with suppress(ValueError):
            return datetime.strptime(match[1], "%Y%m%dt%H%M%S").replace(tzinfo=UTC)
    return None
