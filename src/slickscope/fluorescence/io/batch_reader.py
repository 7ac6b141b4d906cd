"""Reads and corrects the files of one call, which share a sample sheet, darks and blanks."""

import hashlib
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from slickscope.core.arrays import BoolArray, Float64Array
from slickscope.core.errors import InputError, add_error_context
from slickscope.core.execution.progress import WarningCallback
from slickscope.core.io.paths import make_unique_names
from slickscope.core.limits import TEXT_BYTES
from slickscope.fluorescence.io.corrections import align_background, mask_scatter
from slickscope.fluorescence.io.formats import parse_file
from slickscope.fluorescence.io.sample_sheet import (
    BACKGROUND_KINDS,
    FileResolver,
    SheetEntry,
    apply_entries,
    parse_sample_sheet,
)
from slickscope.fluorescence.io.scans import FileContents
from slickscope.fluorescence.io.spectra_table import parse_data_frame
from slickscope.fluorescence.settings import ReadSettings, expand_range
from slickscope.fluorescence.structures import SourceFile, Spectra

if TYPE_CHECKING:
    from pandas import DataFrame

EXPOSURE_TOLERANCE = 0.01  # relative, between a spectrum and its background
MAX_LISTED_ENTRIES = 8


class Background(NamedTuple):
    kind: str  # one of `BACKGROUND_KINDS`
    path: Path


type BackgroundRows = dict[Background, BoolArray]  # the rows from which each one is subtracted


class BatchReader:
    """Reads any of `paths`. The sample sheet is parsed and validated on construction."""

    def __init__(self, paths: list[Path], settings: ReadSettings, warn: WarningCallback) -> None:
        self._settings = settings
        self._warn = warn
        self._source_files: dict[Path, SourceFile] = {}
        self._background_cache: dict[Path, FileContents] = {}
        self._previous_steps: set[tuple[Any, ...]] = set()  # (measurement, sample, *series values)
        self._entries: dict[Path, list[SheetEntry]] = defaultdict(list)  # by resolved path
        self._sheet_backgrounds: dict[str, Path] = {}  # by the name that the sheet uses

        setting_paths = settings.get_paths()
        self._sheet_path = setting_paths.get("samples")
        self._default_backgrounds = {
            kind: setting_paths[kind] for kind in BACKGROUND_KINDS if kind in setting_paths
        }
        paths_by_target = {path.resolve(): path for path in paths}
        unique_paths = list(paths_by_target.values())
        self._names = dict(zip(paths_by_target, make_unique_names(unique_paths), strict=True))
        if self._sheet_path:
            with add_error_context(self._sheet_path):
                self._load_sheet(self._sheet_path, unique_paths)
        self._auxiliary_paths = {
            path.resolve() for path in (*setting_paths.values(), *self._sheet_backgrounds.values())
        }
        self._sheet_has_exposures = any(
            "exposure_ms" in entry.values for entries in self._entries.values() for entry in entries
        )

    def is_auxiliary_file(self, path: Path) -> bool:
        """Return whether `path` is the sample sheet, a dark or a blank."""
        return path.resolve() in self._auxiliary_paths

    def get_entries(self, path: Path) -> list[SheetEntry]:
        return self._entries.get(path.resolve(), [])

    def read_file(self, path: Path) -> Spectra:
        warn = self._make_file_warner(path)
        entries = self.get_entries(path)
        with add_error_context(path):
            contents = self._parse_file(path)
            backgrounds = self._assign_backgrounds(contents.spectra, entries)
            if entries:
                contents = apply_entries(contents, entries, warn)
            elif self._sheet_path:
                warn(f"{self._sheet_path} has no row for this file, so its own names are used.")
            scale_exposure = self._settings.scale_exposure or (
                self._sheet_has_exposures and bool(entries)
            )
            spectra = self._apply_corrections(
                contents, backgrounds, warn, scale_exposure=scale_exposure
            )
            if not any("measurement" in entry.values for entry in entries):
                spectra = self._rename_collisions(spectra, self._names[path.resolve()], warn)
        input_paths = [path, self._sheet_path, *(background.path for background in backgrounds)]
        unique_paths = dict.fromkeys(filter(None, input_paths))
        return replace(spectra, inputs=tuple(map(self._source_files.__getitem__, unique_paths)))

    def read_data_frame(self, frame: DataFrame) -> Spectra:
        with add_error_context("the DataFrame"):
            contents = parse_data_frame(frame, self._settings, self._warn)
            backgrounds = self._assign_backgrounds(contents.spectra, [])
            spectra = self._apply_corrections(
                contents, backgrounds, self._warn, scale_exposure=self._settings.scale_exposure
            )
        return replace(spectra, inputs=tuple(self._source_files.values()))

    def _load_sheet(self, sheet_path: Path, paths: list[Path]) -> None:
        warn = self._make_file_warner(sheet_path)
        entries = parse_sample_sheet(self._read_bytes(sheet_path), warn)
        resolver = FileResolver(sheet_path.parent, paths)
        for entry in entries:
            for name in entry.background_files.values():
                path = resolver.find_path(name) or resolver.join_to_sheet_directory(name)
                self._sheet_backgrounds[name] = path

        # A row may also describe a dark or a blank.
        background_paths = [*self._default_backgrounds.values(), *self._sheet_backgrounds.values()]
        resolver = FileResolver(sheet_path.parent, [*background_paths, *paths])
        unmatched = []
        for entry in entries:
            if matched_path := resolver.find_path(entry.file):
                self._entries[matched_path.resolve()].append(entry)
            else:
                unmatched.append(f"{entry.file} (row {entry.row_number})")
        if not self._entries:
            raise InputError("No row matches an input file. Check the 'file' column.")
        if unmatched:
            listing = ", ".join(unmatched[:MAX_LISTED_ENTRIES])
            if len(unmatched) > MAX_LISTED_ENTRIES:
                listing += f" and {len(unmatched) - MAX_LISTED_ENTRIES} more"
            warn(f"Not among the input files: {listing}.")

    def _make_file_warner(self, path: Path) -> WarningCallback:
        return lambda message: self._warn(f"{path}: {message}")

    def _read_bytes(self, path: Path) -> bytes:
        """Read a file, and record its digest."""
        TEXT_BYTES.check(path.stat().st_size)
        data = path.read_bytes()
        self._source_files[path] = SourceFile(path, hashlib.sha256(data).hexdigest())
        return data

    def _parse_file(self, path: Path) -> FileContents:
        name = self._names.get(path.resolve(), path.stem)
        data = self._read_bytes(path)
        return parse_file(path, data, name, self._settings, self._make_file_warner(path))

    def _rename_collisions(self, spectra: Spectra, prefix: str, warn: WarningCallback) -> Spectra:
        """Prefix the measurements that repeat a step from an earlier file.

        Without a repeated step, an equal name continues the same measurement.
        """
        names = list(zip(spectra.measurement.tolist(), spectra.sample.tolist(), strict=True))
        series_values = np.nan_to_num(spectra.series_values, nan=-1).tolist()
        steps = [(*name, *values) for name, values in zip(names, series_values, strict=True)]
        collisions = {
            (measurement, sample)
            for (measurement, sample), step in zip(names, steps, strict=True)
            if measurement and step in self._previous_steps
        }
        self._previous_steps.update(steps)
        if not collisions:
            return spectra
        example_name, _ = min(collisions)
        warn(
            f"An earlier file also has the measurement {example_name}, so duplicate names get the "
            f"prefix '{prefix}_'. If these are another oil, use another 'sample' name."
        )
        measurements = [
            f"{prefix}_{measurement}" if (measurement, sample) in collisions else measurement
            for measurement, sample in names
        ]
        return replace(spectra, measurement=np.array(measurements))

    def _assign_backgrounds(self, spectra: Spectra, entries: list[SheetEntry]) -> BackgroundRows:
        """Return the darks and then the blanks. A sheet entry's override those of the settings."""
        backgrounds: BackgroundRows = defaultdict(lambda: np.zeros(len(spectra), bool))
        for kind in BACKGROUND_KINDS:
            uses_default = np.ones(len(spectra), bool)
            for entry in entries:
                if name := entry.background_files.get(kind):
                    row_mask = entry.select_rows(spectra)
                    backgrounds[Background(kind, self._sheet_backgrounds[name])] |= row_mask
                    uses_default &= ~row_mask
            if kind in self._default_backgrounds and uses_default.any():
                backgrounds[Background(kind, self._default_backgrounds[kind])] |= uses_default
        return dict(backgrounds)

    def _apply_corrections(
        self,
        contents: FileContents,
        backgrounds: BackgroundRows,
        warn: WarningCallback,
        *,
        scale_exposure: bool,
    ) -> Spectra:
        """Resample, subtract the backgrounds, divide by the exposure, and mask scatter."""
        if scale_exposure and not (contents.exposure_ms > 0).all():
            raise InputError("The exposure is unknown. Specify 'exposure_ms' in a sample sheet.")
        if self._settings.grid:
            contents = replace(
                contents, spectra=_resample_to_grid(contents.spectra, self._settings.grid)
            )
        spectra = contents.spectra
        if backgrounds:
            intensity = self._subtract_backgrounds(
                contents, backgrounds, warn, scale_exposure=scale_exposure
            )
            spectra = replace(spectra, intensity=intensity)
        if scale_exposure:
            spectra = replace(spectra, intensity=spectra.intensity / contents.exposure_ms[:, None])
        if self._settings.scatter_nm:
            if np.isnan(spectra.excitation_nm).any():
                raise InputError("`scatter_nm` requires a known excitation. Specify `excitation`.")
            spectra = mask_scatter(spectra, self._settings.scatter_nm)
        return spectra

    def _subtract_backgrounds(
        self,
        contents: FileContents,
        backgrounds: BackgroundRows,
        warn: WarningCallback,
        *,
        scale_exposure: bool,
    ) -> Float64Array:
        intensity = contents.spectra.intensity.copy()
        dark = np.zeros(intensity.shape)
        for background, rows in backgrounds.items():
            kind, path = background
            background_contents = self._load_background(background)
            try:
                baseline = align_background(contents.spectra[rows], background_contents.spectra)
            except InputError as error:
                raise InputError(f"the {kind}, {path}, {error}") from None
            background_ms = float(background_contents.exposure_ms[0]) or np.nan
            exposure_ratios = np.nan_to_num(contents.exposure_ms[rows, None] / background_ms, nan=1)

            if kind == "dark":
                dark[rows] = baseline
            else:  # a blank includes the dark, which must not be subtracted twice
                baseline = baseline - dark[rows]
            if kind == "blank" and scale_exposure:
                baseline = baseline * exposure_ratios
            elif not np.allclose(exposure_ratios, 1, rtol=EXPOSURE_TOLERANCE):
                warn(f"The exposure differs from the {background_ms:g} ms of the {kind}, {path}.")
            intensity[rows] -= baseline
        return intensity

    def _load_background(self, background: Background) -> FileContents:
        kind, path = background
        if path in self._background_cache:
            return self._background_cache[path]
        warn = self._make_file_warner(path)
        with add_error_context(f"the {kind}, {path}"):
            contents = self._parse_file(path)
            if entries := self.get_entries(path):
                contents = apply_entries(contents, entries, warn)
            if len(set(contents.spectra.label) - {""}) > 1:
                raise InputError(
                    f"The file contains several classes of oil. Expected only the {kind}."
                )
        if contents.spectra.saturated.any():
            warn(f"This {kind} is saturated, so it is undersubtracted.")
        self._background_cache[path] = contents
        return contents


def _resample_to_grid(spectra: Spectra, grid: tuple[float, ...]) -> Spectra:
    resampled = spectra.resample(np.array(expand_range(grid)))
    if np.isnan(resampled.intensity).all():
        first_nm, last_nm = spectra.wavelength_nm[[0, -1]]
        raise InputError(f"The file spans {first_nm:g} to {last_nm:g} nm, which is outside `grid`.")
    return resampled
