"""Row-wise reading of a flat binary raster. A memory map would count as resident memory."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from slickscope.core.arrays import AnyArray
from slickscope.core.errors import InputError

# Trailing bytes are allowed, but these exact size ratios indicate a wrong data type.
WRONG_DTYPE_SIZE_RATIOS = (2, 4, 8)


@dataclass(frozen=True)
class RawFile:
    path: Path
    shape: tuple[int, int, int]  # rows, columns, bands
    dtype: np.dtype[np.generic]
    interleave: str  # "bsq", "bil" or "bip"
    header_bytes: int = 0

    def __post_init__(self) -> None:
        expected_bytes = math.prod(self.shape) * self.dtype.itemsize
        file_bytes = self.path.stat().st_size
        data_bytes = file_bytes - self.header_bytes
        has_wrong_dtype = any(
            data_bytes == ratio * expected_bytes for ratio in WRONG_DTYPE_SIZE_RATIOS
        )
        if data_bytes < expected_bytes or has_wrong_dtype:
            raise InputError(
                f"{self.path.name} has {file_bytes} bytes, but its header specifies "
                f"{self.header_bytes + expected_bytes}. Copy the file again, or correct the header."
            )

    def read_rows(self, rows: slice) -> AnyArray:
        """Return a view of shape (rows, columns, bands), for any interleave."""
        row_count, column_count, band_count = self.shape
        start, stop, _ = rows.indices(row_count)
        # BSQ stores one plane per band. BIL and BIP store a single plane.
        plane_count = band_count if self.interleave == "bsq" else 1
        values_per_row = column_count * band_count // plane_count
        bytes_per_row = values_per_row * self.dtype.itemsize
        planes = np.empty((plane_count, stop - start, values_per_row), self.dtype)
        with self.path.open("rb") as file:
            for plane_index, plane in enumerate(planes):
                file.seek(self.header_bytes + (plane_index * row_count + start) * bytes_per_row)
                if file.readinto(plane.data) < plane.nbytes:
                    raise InputError(f"{self.path.name} was truncated while it was being read.")
        if self.interleave == "bsq":
            return planes.transpose(1, 2, 0)
        if self.interleave == "bil":
            return planes.reshape(-1, band_count, column_count).transpose(0, 2, 1)
        return planes.reshape(-1, column_count, band_count)
