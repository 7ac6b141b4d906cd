"""`Scan`, the output of the instrument file parsers, and its conversion to named spectra."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Literal, NamedTuple

import numpy as np

from slickscope.core.arrays import AnyArray, Float64Array
from slickscope.core.errors import InputError
from slickscope.fluorescence.io.corrections import detect_saturation
from slickscope.fluorescence.settings import ReadSettings, expand_range
from slickscope.fluorescence.structures import Spectra

MIN_WAVELENGTH_NM = 100
MAX_WAVELENGTH_NM = 3000  # for an axis without a unit
MAX_WAVELENGTH_WITH_UNIT_NM = 1e6
NO_VALUES_MESSAGE = "The file has wavelengths, but no values. Export it again."

type SignalMode = Literal["counts", "net", "ratio", "absorbance"]


class AxisUnit(NamedTuple):
    """A value in this unit is `factor * value**exponent` nanometers."""

    factor: float
    exponent: int  # -1 for a unit of energy


NANOMETERS = AxisUnit(1, 1)
# By the pattern that is searched in the axis header.
AXIS_UNITS = {
    r"\bnm\b|nanomet": NANOMETERS,
    r"\b[uµμ]m\b|micro(met|n)": AxisUnit(1e3, 1),
    r"å|angstr": AxisUnit(0.1, 1),
    r"1/cm|cm\W{0,2}1|cm⁻¹|wavenumber": AxisUnit(1e7, -1),
    r"\bev\b": AxisUnit(1239.841984, -1),
}
NON_WAVELENGTH_AXIS = re.compile(
    r"raman|shift|pixel|channel|\btime\b|second|minute|hz\b|ppm|m/z|arbitrary", re.IGNORECASE
)


@dataclass(frozen=True)
class Scan:
    """One spectrum, as the instrument processed it. Infinity marks an overflow."""

    wavelength_nm: AnyArray
    values: AnyArray
    name: str = ""
    excitation_nm: float = np.nan
    exposure_ms: float = np.nan
    raw_counts: AnyArray | None = None  # the unprocessed detector counts, if the file has them
    full_scale: float | None = None
    has_overflow_flag: bool = False  # set in the file's metadata
    is_stacked: bool = False  # part of a matrix whose excitations the file does not specify
    title: str = ""  # of a stacked scan, if the scans have distinct titles


@dataclass(frozen=True)
class FileContents:
    """The spectra of one file, before any correction."""

    spectra: Spectra
    exposure_ms: Float64Array  # per row; NaN if the file does not specify it


def convert_to_nanometers(axis: AnyArray, unit_text: str) -> Float64Array:
    """Convert and validate an axis. `unit_text` is the file's description of it, or empty."""
    axis = _convert_to_float64(axis)
    if not axis.size:
        raise InputError("The file has no data points. Export it again.")
    description = unit_text.lower().replace("_", " ")
    units = (unit for pattern, unit in AXIS_UNITS.items() if re.search(pattern, description))
    unit = next(units, None)
    if unit != NANOMETERS and NON_WAVELENGTH_AXIS.search(description):
        raise InputError(f"The axis is {unit_text!r}, not wavelength. Export it in nanometers.")
    factor, exponent = unit or NANOMETERS
    with np.errstate(all="ignore"):
        wavelength_nm: Float64Array = np.round(factor * axis**exponent, 8)
    max_nm = MAX_WAVELENGTH_WITH_UNIT_NM if unit else MAX_WAVELENGTH_NM
    if not ((wavelength_nm >= MIN_WAVELENGTH_NM) & (wavelength_nm <= max_nm)).all():
        raise InputError(
            f"The axis spans {axis.min():g} to {axis.max():g}, which is not a range of optical "
            "wavelengths. Export it in nanometers."
        )
    return wavelength_nm


def compute_processed_signal(
    mode: SignalMode, counts: AnyArray, dark: AnyArray, reference: AnyArray
) -> Float64Array:
    """Return the values that the instrument displays in `mode`, with NaN where not finite."""
    with np.errstate(all="ignore"):
        signal = counts.astype(float)
        if mode != "counts":
            signal = signal - dark
        if mode in ("ratio", "absorbance"):
            ratio = signal / (reference.astype(float) - dark)
            signal = 100 * ratio if mode == "ratio" else -np.log10(ratio)
    return np.asarray(np.where(np.isfinite(signal), signal, np.nan))


def flag_saturation(spectra: Spectra, full_scale: float | None) -> Spectra:
    """Set the `saturated` column, and replace overflows with NaN."""
    spectra = replace(spectra, saturated=spectra.saturated | detect_saturation(spectra, full_scale))
    is_overflow = np.isinf(spectra.intensity)
    if is_overflow.any():
        return replace(spectra, intensity=np.where(is_overflow, np.nan, spectra.intensity))
    return spectra


def combine_scans(scans: Sequence[Scan], file_name: str, settings: ReadSettings) -> FileContents:
    """Combine a file's scans. A single sample is named `file_name`; several keep their names."""
    if settings.excitation and all(np.isnan(scan.excitation_nm) for scan in scans):
        scans = _assign_excitations(scans, expand_range(settings.excitation))
    has_several_samples = len({scan.name for scan in scans}) > 1
    # The excitation is a string, so that NaN equals NaN.
    step_keys = [(scan.name, str(scan.excitation_nm)) for scan in scans]
    replicated_names = {name for (name, _), count in Counter(step_keys).items() if count > 1}

    replicate_counts = Counter[tuple[str, str]]()
    rows = []
    for scan, step_key in zip(scans, step_keys, strict=True):
        replicate_counts[step_key] += 1
        sample = scan.name if has_several_samples else ""
        is_replicate = scan.name in replicated_names and not scan.is_stacked
        replicate = str(replicate_counts[step_key]) if is_replicate else ""
        measurement = "_".join(filter(None, (file_name, sample, replicate)))
        row = _convert_scan(scan, settings.saturation or scan.full_scale)
        rows.append(
            replace(
                row, sample=np.array([sample or file_name]), measurement=np.array([measurement])
            )
        )
    spectra = Spectra.concatenate(rows)
    if np.isnan(spectra.intensity).all():
        raise InputError(NO_VALUES_MESSAGE)
    return FileContents(spectra, np.array([scan.exposure_ms for scan in scans]))


def _assign_excitations(scans: Sequence[Scan], excitations_nm: list[float]) -> list[Scan]:
    if len(excitations_nm) not in (1, len(scans)):
        raise InputError(
            f"`excitation` has {len(excitations_nm)} wavelengths for {len(scans)} scans."
        )
    return [
        replace(scan, excitation_nm=excitation_nm)
        for scan, excitation_nm in zip(scans, cycle(excitations_nm))
    ]


def _convert_scan(scan: Scan, full_scale: float | None) -> Spectra:
    """Convert a scan to one row. Saturation is detected on the raw counts if there are any."""
    # After rounding or digitizing a chart, points can share a wavelength. They are averaged.
    wavelength_nm, band_indices, point_counts = np.unique(
        scan.wavelength_nm, return_inverse=True, return_counts=True
    )
    if len(wavelength_nm) < 2:
        raise InputError("The file has only one wavelength. Export the complete spectrum.")

    def build_row(values: AnyArray) -> Spectra:
        with np.errstate(all="ignore"):
            means = np.bincount(band_indices, _convert_to_float64(values)) / point_counts
        row = Spectra.of(
            wavelength_nm, means, excitation_nm=scan.excitation_nm, saturated=scan.has_overflow_flag
        )
        return flag_saturation(row, full_scale)

    row = build_row(scan.values)
    if scan.raw_counts is None:
        return row
    return replace(row, saturated=build_row(scan.raw_counts).saturated)


def _convert_to_float64(values: AnyArray) -> Float64Array:
    """Convert float32 through its decimal form, so that 176.36 does not become 176.36000061."""
    return np.asarray(values.astype(str) if values.dtype == np.float32 else values, float)
