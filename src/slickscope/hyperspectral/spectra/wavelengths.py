"""Wavelengths of known sensors, and the parsing of user-supplied wavelengths."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from slickscope.core.arrays import Float64Array


class Spectrometer(NamedTuple):
    band_count: int
    polynomial: tuple[float, float, float]  # maps a band index to its wavelength in nm


# Adjacent spectrometers overlap, so the wavelengths are not monotonic.
AVIRIS_SPECTROMETERS = (
    Spectrometer(32, (2.195081e-3, 9.661990, 365.9298)),
    Spectrometer(64, (-2.604796e-3, 9.809690, 654.7923)),
    Spectrometer(64, (-1.206167e-4, 9.972859, 1252.773)),
    Spectrometer(64, (-1.153499e-3, 10.062702, 1865.9637)),
)
AVIRIS_NM: Float64Array = np.concatenate(
    [np.polyval(polynomial, range(band_count)) for band_count, polynomial in AVIRIS_SPECTROMETERS]
)
SENSOR_WAVELENGTHS_NM = {"aviris": AVIRIS_NM}

# The overlap of AVIRIS's first two spectrometers.
AVIRIS_OVERLAP_NM = 660
AVIRIS_OVERLAP_TOLERANCE_NM = 25

MIN_WAVELENGTH_NM = 100
MAX_WAVELENGTH_NM = 15_000

# A wavelength in a GDAL band tag, with a unit, or as the entire band name.
DESCRIPTION_WAVELENGTH_PATTERN = re.compile(
    r"wavelength(?:_um)?=([\d.]+)|([\d.]+) ?(?:n|u|µ|nano|micro)m|name=(\d{3}[\d.]*|\d\.\d+)$",
    re.IGNORECASE,
)


def convert_to_nanometers(wavelengths: ArrayLike | None) -> Float64Array | None:
    """Return `wavelengths` in nm, or None if they are not wavelengths (band numbers, for example).

    The unit is inferred from the magnitude, because headers omit or misstate it.
    """
    try:
        values = np.asarray(wavelengths, float).ravel()
    except ValueError:
        return None
    is_micrometers = (values < MIN_WAVELENGTH_NM).all()
    if is_micrometers:
        values = values * 1000
    is_in_range = (values > MIN_WAVELENGTH_NM) & (values < MAX_WAVELENGTH_NM)
    return values if len(values) and is_in_range.all() else None


def parse_band_descriptions(descriptions: Iterable[str]) -> Float64Array | None:
    """Return the wavelengths in nm, or None unless every band description contains one."""
    wavelengths = []
    for description in descriptions:
        match = DESCRIPTION_WAVELENGTH_PATTERN.search(description)
        if match is None:
            return None
        wavelengths.append("".join(match.groups("")))  # exactly one group participates
    return convert_to_nanometers(wavelengths)


def is_aviris(wavelengths_nm: Float64Array) -> bool:
    """Return whether the wavelengths decrease once near `AVIRIS_OVERLAP_NM`."""
    overlap_starts_nm = wavelengths_nm[1:][np.diff(wavelengths_nm) < 0]
    is_near = np.abs(overlap_starts_nm - AVIRIS_OVERLAP_NM) < AVIRIS_OVERLAP_TOLERANCE_NM
    return bool(np.count_nonzero(is_near) == 1)
